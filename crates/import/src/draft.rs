//! The cluster file while the calls are merged into it, and the `--set` assignments.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use keelyard_redact::{RedactionLevel, redact, script_has_secret};
use keelyard_spec::MAX_FILE_SIZE;

use crate::budget::{Budget, Exhausted, STEP};
use crate::refusals::{self, Refusal};
use crate::value::Value;
use crate::{Imported, shape, yaml};

/// The order of the top-level keys. A key that is not listed comes last.
const ORDER: [&str; 14] = [
    "apiVersion",
    "name",
    "kubernetes",
    "stack",
    "tags",
    "eks",
    "gke",
    "ignition",
    "network",
    "api",
    "access",
    "pools",
    "firewall",
    "namespaces",
];

/// A longer path could overflow the stack.
const MAX_PATH_KEYS: usize = 64;

/// The argument of `--set`: `path=value`, where the value may be YAML. A dot in a key is written `\.`.
#[derive(Clone, Debug)]
pub struct Assignment {
    path: Vec<String>,
    value: serde_json::Value,
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (path, value) =
            text.split_once('=').ok_or("write `path=value`, as in `eks.region=us-east-1`")?;
        let path: Vec<_> =
            path.replace("\\.", "\n").split('.').map(|key| key.replace('\n', ".")).collect();
        if path.len() > MAX_PATH_KEYS {
            return Err(format!("the path has more than {MAX_PATH_KEYS} keys"));
        }
        if path.iter().any(String::is_empty) {
            return Err("the path has an empty key".to_owned());
        }
        // A plain value stays a string, or `1.30` would become the number 1.3.
        let value = if value.starts_with(['[', '{', '"', '\'']) || value == "null" {
            serde_saphyr::from_str::<serde_json::Value>(value)
                .map_err(|error| format!("the value is not valid YAML: {error}"))?
        } else {
            value.into()
        };
        Ok(Self { path, value })
    }
}

impl Assignment {
    /// Fails if a cluster file has no such key, or takes another type of value there.
    pub(crate) fn check(&self) -> Result<()> {
        let wrap = |value, key: &String| Value::Map(vec![(key.clone(), value)]);
        let mut file = self.path.iter().rfold(self.value.clone().into(), wrap);
        let result = shape::check(&mut file, |path, problem| bail!("`{path}` {problem}"));
        let path = self.path.iter().fold(String::new(), |path, key| child_path(&path, key));
        result.with_context(|| format!("--set {path}"))
    }
}

/// A setting whose value the import could not determine.
pub struct Missing {
    /// The setting's path, in the form that `--set` takes.
    pub path: String,
    pub location: String,
    pub reason: String,
}

pub(crate) struct Draft<'a> {
    file: Value,
    assignments: &'a [Assignment],
    notes: Vec<String>,
    budget: &'a Budget,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(assignments: &'a [Assignment], budget: &'a Budget) -> Self {
        Self {
            file: Value::map([("apiVersion", "keelyard/v1".into())]),
            assignments,
            notes: Vec::new(),
            budget,
        }
    }

    /// Merges one call's settings into the file. Fails if an earlier call gave a setting another value.
    pub(crate) fn add(&mut self, part: Value) -> Result<()> {
        self.budget.charge(part.size())?;
        merge(&mut self.file, part, "", self.budget)
    }

    /// The value that `--set` gives to `path`, or else the value so far. A translation derives other
    /// settings from it.
    pub(crate) fn get(&self, path: &str) -> Value {
        let given = self.assignments.iter().rfind(|it| it.path.join(".") == path);
        if let Some(given) = given {
            return given.value.clone().into();
        }
        let so_far = path.split('.').fold(&self.file, |value, key| &value[key]);
        self.budget.copy(so_far).unwrap_or_default()
    }

    /// The names of the pools that earlier calls have added.
    pub(crate) fn pool_names(&self) -> HashSet<&str> {
        self.file["pools"].as_members().iter().map(|(name, _)| name.as_str()).collect()
    }

    pub(crate) fn pool_count(&self) -> usize {
        self.file["pools"].as_members().len()
    }

    pub(crate) fn add_notes(&mut self, notes: Vec<String>) {
        self.notes.extend(notes);
    }

    pub(crate) fn finish(mut self) -> Result<Imported> {
        self.assemble()?;
        self.write()
    }

    /// Like [`Self::finish`], but each value that `check` would refuse becomes missing. `origin` gives the
    /// source of the pool at a position, or of the other settings.
    pub(crate) fn finish_checked(
        mut self,
        origin: impl Fn(Option<usize>) -> String,
    ) -> Result<Imported> {
        let names = self.file["pools"].as_members().iter().map(|(name, _)| name.clone());
        let pools: HashMap<_, usize> = names.zip(0..).collect();
        self.assemble()?;
        // While a value is missing, most errors would only follow from that.
        if self.file.first_unknown().is_some() {
            return self.write();
        }
        for Refusal { path, problem, .. } in refusals::of(&render(&self.file)?) {
            let is_assigned = self.assignments.iter().any(|it| path.starts_with(&it.path));
            let pool = path.get(1).filter(|_| path[0] == "pools").and_then(|it| pools.get(it));
            let problem = redact(&problem, RedactionLevel::Message);
            match find(&mut self.file, &path, self.budget)? {
                Some(Value::Unknown(_)) => {}
                Some(value) if !is_assigned && !path.is_empty() => {
                    *value = Value::unknown(origin(pool.copied()), problem);
                }
                _ => self.notes.push(format!("`check` will refuse the file: {problem}")),
            }
        }
        self.write()
    }

    fn assemble(&mut self) -> Result<()> {
        // The YAML writer visits a value once for each map that encloses it.
        self.budget.charge_each(self.file.size(), self.file.depth())?;
        conceal_secrets(&mut self.file);
        for Assignment { path, value } in self.assignments {
            assign(&mut self.file, path, &value.clone().into());
        }
        if let Value::Map(members) = &mut self.file {
            members.sort_by_key(|(key, _)| {
                ORDER.iter().position(|it| it == key).unwrap_or(ORDER.len())
            });
        }
        Ok(())
    }

    fn write(mut self) -> Result<Imported> {
        let text = render(&self.file)?;
        let mut missing = Vec::new();
        collect_missing(&self.file, "", &mut missing, self.budget)?;
        let mut seen = HashSet::new();
        self.notes.retain(|note| seen.insert(note.clone()));
        Ok(Imported { text, notes: self.notes, missing })
    }
}

fn render(file: &Value) -> Result<String> {
    // A value takes at most this many times as much memory as its YAML, so a larger one is not rendered.
    const OVERHEAD: usize = 32;
    let text = (file.size() <= OVERHEAD * MAX_FILE_SIZE).then(|| yaml::document(file));
    let limit = MAX_FILE_SIZE >> 20;
    text.filter(|it| it.len() <= MAX_FILE_SIZE).with_context(|| {
        format!(
            "the cluster file would exceed its limit of {limit} MiB; import fewer calls with \
             `--only`, or remove a large setting with `--set PATH=null`"
        )
    })
}

const SCRIPTS: [&str; 3] = ["beforeJoin", "afterJoin", "userData"];

/// Replaces each string that contains a known secret by an unknown value. This catches copies of a secret
/// that Terraform has not marked as sensitive.
fn conceal_secrets(value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(conceal_secrets),
        Value::Map(members) => {
            for (key, it) in members {
                if SCRIPTS.contains(&key.as_str())
                    && script_in(it).is_some_and(|it| script_has_secret(&it))
                {
                    *it = Value::unknown("the import", "this script appears to hold a secret");
                }
                conceal_secrets(it);
            }
        }
        Value::String(_) if value.contains_secret() => {
            *value = Value::unknown("the import", "this value contains a secret");
        }
        // A reason can quote an operand, and is written into the file as a comment.
        Value::Unknown(cause) => {
            *value =
                Value::unknown(&cause.location, redact(&cause.reason, RedactionLevel::Message));
        }
        _ => {}
    }
}

/// The text of a script, which `userData` may also give in base64.
fn script_in(setting: &Value) -> Option<String> {
    setting.string().or_else(|| {
        let bytes = BASE64_STANDARD.decode(setting["base64"].as_str()?).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    })
}

pub(crate) fn child_path(path: &str, key: &str) -> String {
    format!("{path}{}{}", if path.is_empty() { "" } else { "." }, key.replace('.', "\\."))
}

fn merge(old: &mut Value, new: Value, path: &str, budget: &Budget) -> Result<()> {
    match (old, new) {
        (Value::Map(members), Value::Map(more)) => {
            budget.charge(members.iter().map(|(key, _)| STEP + key.len()).sum())?;
            let positions: HashMap<_, usize> =
                members.iter().map(|(key, _)| key.clone()).zip(0..).collect();
            for (key, value) in more {
                budget.charge(path.len())?;
                match positions.get(&key) {
                    Some(&it) => merge(&mut members[it].1, value, &child_path(path, &key), budget)?,
                    None => members.push((key, value)),
                }
            }
        }
        (_, Value::Unknown(_)) => {}
        (old @ Value::Unknown(_), new) => *old = new,
        (old, new) if *old == new => {}
        _ => bail!(
            "this call and an earlier one differ in `{path}`, but a cluster file describes one cluster; select the calls of one cluster with `--only`"
        ),
    }
    Ok(())
}

/// The value at `path`, or the unknown value that has replaced one of its parents.
fn find<'a>(
    value: &'a mut Value,
    path: &[String],
    budget: &Budget,
) -> Result<Option<&'a mut Value>, Exhausted> {
    let Some((key, rest)) = path.split_first() else { return Ok(Some(value)) };
    budget.charge_search(value.as_members().len(), key)?;
    let child = match value {
        Value::Unknown(_) => return Ok(Some(value)),
        Value::Map(members) => members.iter_mut().find(|(it, _)| it == key).map(|(_, it)| it),
        Value::List(items) => key.parse().ok().and_then(|it: usize| items.get_mut(it)),
        _ => None,
    };
    child.map_or(Ok(None), |it| find(it, rest, budget))
}

/// Sets the value at `path`. Assigning `Null` removes the setting.
fn assign(target: &mut Value, path: &[String], value: &Value) {
    let Some((key, rest)) = path.split_first() else { return target.clone_from(value) };
    let mut members = std::mem::take(target).members();
    let at = members.iter().position(|(it, _)| it == key).unwrap_or_else(|| {
        members.push((key.clone(), Value::Null));
        members.len() - 1
    });
    assign(&mut members[at].1, rest, value);
    members.retain(|(_, it)| *it != Value::Null);
    *target = Value::Map(members);
}

fn collect_missing(
    value: &Value,
    path: &str,
    all: &mut Vec<Missing>,
    budget: &Budget,
) -> Result<(), Exhausted> {
    budget.charge(STEP + path.len())?;
    if let Value::Map(members) = value {
        for (key, member) in members {
            collect_missing(member, &child_path(path, key), all, budget)?;
        }
    } else if let Some(cause) = value.first_unknown() {
        all.push(Missing {
            path: path.to_owned(),
            location: cause.location.clone(),
            reason: cause.reason.clone(),
        });
    }
    Ok(())
}
