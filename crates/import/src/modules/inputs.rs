//! A call's inputs and resources, with a record of which ones the translation has used.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::history::History;
use crate::budget::{Budget, STEP};
use crate::call::{Input, ModuleCall};
use crate::terraform::version::Version;
use crate::value::Value;

/// Resources of these types leave nothing in the cloud that keelyard or the user would have to manage.
const LOGICAL_TYPE_PREFIXES: [&str; 7] =
    ["random_", "null_", "terraform_", "time_", "tls_", "local_", "google_project_service"];

/// Once the budget is exhausted, every method returns an empty result, and the import ends with an error.
pub(super) struct Inputs<'a> {
    pub(super) call: &'a ModuleCall,
    pub(super) budget: &'a Budget,
    history: &'static History,
    /// The version of the module that the call is taken to use.
    version: Version,
    by_name: HashMap<&'a str, &'a Input>,
    /// The indices of the call's resources that the cluster file adopts.
    adopted: RefCell<HashSet<usize>>,
    read: RefCell<HashSet<&'a str>>,
    notes: RefCell<Vec<String>>,
}

impl<'a> Inputs<'a> {
    pub(super) fn of(call: &'a ModuleCall, history: &'static History, budget: &'a Budget) -> Self {
        let (version, doubt) = history.version_of(call);
        let inputs = Self {
            call,
            budget,
            history,
            version,
            by_name: call.inputs.iter().map(|it| (it.name.as_str(), it)).collect(),
            adopted: RefCell::default(),
            read: RefCell::default(),
            notes: RefCell::new(Vec::from_iter(doubt.map(|it| format!("{}: {it}", call.location)))),
        };
        // A copy of the module may have inputs of its own.
        if call.variables.is_none() {
            for name in history.misfits(call, version) {
                let what = "is not an input of this version of the module, so check the version";
                inputs.note(name, what);
            }
        }
        inputs
    }

    pub(super) fn is_before(&self, version: Version) -> bool {
        self.version < version
    }

    /// The input's value. If the call does not set it, this is its default in an older version or in a copy
    /// of the module, and otherwise `Null`.
    pub(super) fn get(&self, name: &str) -> Value {
        let given = self.given(name);
        match self.call.variables.as_ref().and_then(|it| it.get(name)) {
            Some(value) => self.copy(value),
            None => given.or(self.older_default(name)),
        }
    }

    pub(super) fn older_default(&self, name: &str) -> Value {
        self.history.default(name, self.version)
    }

    /// The value that the call itself sets, or `Null`.
    pub(super) fn given(&self, name: &str) -> Value {
        self.mark_read(name);
        self.by_name.get(name).map(|it| self.copy(&it.value)).into()
    }

    pub(super) fn mark_read(&self, name: &str) {
        self.read.borrow_mut().extend(self.by_name.get_key_value(name).map(|(name, _)| *name));
    }

    /// Clones a value and charges for it. Use this wherever one value is repeated for each item of another.
    pub(super) fn copy(&self, value: &Value) -> Value {
        self.budget.copy(value).unwrap_or_default()
    }

    pub(super) fn required(&self, name: &str) -> Value {
        self.get(name).or(self.missing(format!("the input `{name}` is not set")))
    }

    /// An unknown value, for a setting that the inputs do not determine.
    pub(super) fn missing(&self, reason: impl Into<String>) -> Value {
        self.copy(&Value::unknown(&self.call.location, reason))
    }

    /// The attributes of each of the call's resources of this type in the state.
    pub(super) fn live(&self, r#type: &str) -> impl Iterator<Item = &Value> {
        self.call.resources.iter().filter(move |it| it.r#type == r#type).map(|it| &*it.attributes)
    }

    /// Like [`Self::live`], and records that the cluster file adopts the resources.
    pub(super) fn adopt(&self, r#type: &str) -> Vec<&Value> {
        self.adopt_where(r#type, |_| true)
    }

    /// Records the adoption of resources whose attributes are not needed, because keelyard finds them by
    /// a name in the cluster file or through another resource.
    pub(super) fn adopt_all(&self, types: &[&str]) {
        for r#type in types {
            self.adopt(r#type);
        }
    }

    /// Adopts the resource called `name`, and returns its attributes, or `Null` if there is none.
    pub(super) fn adopt_named(&self, r#type: &str, name: &Value) -> Value {
        let is_named = |attributes: &Value| {
            let cost = attributes.as_members().len() + name.size() / 16;
            self.budget.charge(cost).is_ok() && attributes["name"] == *name
        };
        self.adopt_where(r#type, is_named).pop().map(|it| self.copy(it)).into()
    }

    fn adopt_where(&self, r#type: &str, matches: impl Fn(&Value) -> bool) -> Vec<&Value> {
        if self.budget.charge_search(self.call.resources.len(), r#type).is_err() {
            return Vec::new();
        }
        let all = self.call.resources.iter().enumerate();
        let chosen = all.filter(|(_, it)| it.r#type == r#type && matches(&it.attributes));
        let (indices, attributes): (Vec<_>, _) =
            chosen.map(|(index, it)| (index, &*it.attributes)).unzip();
        self.adopted.borrow_mut().extend(indices);
        attributes
    }

    /// Adds a note at the input's line. `predicate` completes a sentence that starts with the input's name.
    pub(super) fn note(&self, name: &str, predicate: &str) {
        let location = self.by_name.get(name).map_or(&self.call.location, |it| &it.location);
        self.note_at(location, name, predicate);
    }

    pub(super) fn note_at(&self, location: &str, name: &str, predicate: &str) {
        let note = format!("{location}: `{name}` {predicate}");
        if self.budget.charge(STEP + 2 * note.len()).is_ok() {
            self.notes.borrow_mut().push(note);
        }
    }

    /// Notes that an input has no equivalent setting, if the call sets it.
    pub(super) fn leave_out(&self, name: &str, reason: &str) {
        if !self.given(name).is_empty() {
            self.note(name, &format!("is left out: {reason}"));
        }
    }

    /// Notes each member of the map `value`, from the input `name`, whose key is not among the `known`.
    pub(super) fn note_unknown_members(&self, name: &str, value: &Value, known: &[&str]) {
        for (key, member) in value.as_members() {
            if !known.contains(&key.as_str()) && !member.is_empty() && self.is_written(name, key) {
                self.note(name, &format!("has `{key}`, which has no setting and is left out"));
            }
        }
    }

    /// Whether the call itself has `key` somewhere in the input `name`. A copy of the module adds defaults.
    fn is_written(&self, name: &str, key: &str) -> bool {
        fn has(value: &Value, key: &str) -> bool {
            match value {
                Value::List(items) => items.iter().any(|it| has(it, key)),
                other => other.as_members().iter().any(|(own, it)| own == key || has(it, key)),
            }
        }
        self.call.variables.is_none() || has(&self.given(name), key)
    }

    /// The notes so far, one more for each unread input, and one for all resources that are not adopted.
    pub(super) fn into_notes(self) -> Vec<String> {
        let ModuleCall { module, location, address, inputs, resources, .. } = self.call;
        for input in inputs.iter().filter(|it| !self.read.borrow().contains(it.name.as_str())) {
            self.note(
                &input.name,
                &format!("is left out: keelyard knows no such input of {module}"),
            );
        }
        let unmanaged = resources.iter().enumerate().filter(|(index, it)| {
            !self.adopted.borrow().contains(index)
                && !LOGICAL_TYPE_PREFIXES.iter().any(|prefix| it.r#type.starts_with(prefix))
        });
        let unmanaged: BTreeSet<_> = unmanaged.map(|(_, it)| &*it.address).collect();
        let mut notes = self.notes.into_inner();
        if !unmanaged.is_empty() {
            let list = Vec::from_iter(unmanaged).join(", ");
            notes.push(format!(
                "{location}: keelyard will not manage these resources of {address}: {list}"
            ));
        }
        notes
    }
}
