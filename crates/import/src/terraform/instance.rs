//! The instances of a `module` block, with their arguments and outputs.

use std::rc::Rc;

use super::convert::EvalResult;
use super::files::{Attribute, Block};
use super::folder::Folder;
use super::label::Label;
use super::repetition::Element;
use super::scope::{Scope, undeclared};
use super::shared::Shared;
use super::source::{self, Source};
use super::version::{Version, Versions};
use super::{outputs, sensitive};
use crate::budget::STEP;
use crate::value::Value;

#[derive(Clone)]
pub(super) struct Instance {
    /// The scope that holds the `module` block.
    pub(super) parent: Rc<Scope>,
    pub(super) name: String,
    pub(super) source: Source,
    pub(super) element: Element,
    pub(super) address: String,
}

/// The end of an instance's address, such as `["games"]` or `[0]`.
fn instance_key_suffix(key: &Value) -> String {
    match key {
        Value::String(text) => format!("[{}]", serde_json::Value::from(text.as_str())),
        Value::Number(number) => format!("[{number}]"),
        _ => String::new(),
    }
}

impl Instance {
    /// The instances of `module.NAME`.
    pub(super) fn all(parent: &Rc<Scope>, name: &str) -> EvalResult<Vec<Self>> {
        let elements = parent.repetition(call(parent, name)?.0)?.elements(&parent.run.budget)?;
        elements.into_iter().map(|it| Self::new(parent, name, it)).collect()
    }

    pub(super) fn new(parent: &Rc<Scope>, name: &str, element: Element) -> EvalResult<Self> {
        let source = call(parent, name)?.1.clone();
        let address =
            parent.address(&format!("module.{name}{}", instance_key_suffix(&element.key)));
        parent.run.budget.charge(4 * STEP + 4 * address.len())?;
        Ok(Self { parent: Rc::clone(parent), name: name.to_owned(), source, element, address })
    }

    /// The names of the `module` blocks that lead here, each after `prefix`, and joined by dots.
    pub(super) fn block_path(&self, prefix: &str) -> String {
        let outer = self.parent.caller.as_ref().map(|caller| caller.block_path(prefix) + ".");
        format!("{}{prefix}{}", outer.unwrap_or_default(), self.name)
    }

    /// The versions that the module can have. It is `None` if nothing states a version.
    pub(super) fn versions(&self) -> Option<Versions> {
        let address = self.block()?.literal("source")?;
        self.parent.run.budget.charge_each(address.len(), 8).ok()?;
        let stated = match self.argument("version").filter(|it| !it.is_empty()) {
            Some(constraint) => {
                Some(constraint.string().and_then(|it| Versions::of_constraint(&it)))
            }
            None => source::git_ref(address).map(Versions::of_git_ref),
        };
        let stated = stated.map(|it| it.unwrap_or(Versions::ALL));
        let installed = self.parent.run.installed.module(&self.block_path(""), address);
        let installed = installed.and_then(|it| it.version);
        let is_allowed = |version: &Version| stated.is_none_or(|it| it.contains(*version));
        installed.filter(is_allowed).map(Versions::exactly).or(stated)
    }

    pub(super) fn block(&self) -> Option<&Block> {
        self.parent.folder.block("module", &self.name)
    }

    pub(super) fn evaluate(&self, attribute: &Attribute) -> Value {
        self.parent.evaluate(attribute, self.element.bindings.clone())
    }

    pub(super) fn argument(&self, name: &str) -> Option<Value> {
        Some(self.evaluate(self.block()?.get(name)?))
    }

    /// The scope inside the module, if its source is a local folder.
    pub(super) fn inner_scope(&self) -> Option<Rc<Scope>> {
        let Source::Local(folder) = &self.source else { return None };
        Some(self.scope_in(folder))
    }

    /// The scope inside a supported module whose source code is at hand.
    pub(super) fn scope_of_copy(&self) -> Option<Rc<Scope>> {
        let Source::Supported { copy: Some(folder), .. } = &self.source else { return None };
        Some(self.scope_in(folder))
    }

    fn scope_in(&self, folder: &Rc<Folder>) -> Rc<Scope> {
        let (run, folder) = (Rc::clone(&self.parent.run), Rc::clone(folder));
        Rc::new(Scope { run, folder, caller: Some(self.clone()) })
    }

    /// A map with only the `wanted` output, or with all outputs if none is named. `location` is where the
    /// outputs are referenced.
    pub(super) fn outputs(&self, wanted: Option<&str>, location: &str) -> EvalResult {
        let budget = &self.parent.run.budget;
        budget.charge(location.len() + wanted.map_or(0, str::len))?;
        if let Some(scope) = self.inner_scope() {
            return local_outputs(&scope, wanted);
        }
        let Some(name) = wanted else {
            let reason = format!("the outputs of `{}` can be evaluated only by name", self.address);
            return Ok(Value::unknown(location, reason));
        };
        let output = self.memoized(&format!("outputs.{name}"), location, || match &self.source {
            Source::Supported { module, .. } => {
                self.remote_output(source::origin_of(*module), name)
            }
            Source::Remote(origin) => self.remote_output(origin, name),
            Source::Label | Source::Local(_) => {
                let context = self.memoized("context", location, || {
                    let version = self.versions().unwrap_or(Versions::ALL).newest;
                    Ok(Label::new(version, |name| self.argument(name).into(), budget).context)
                })?;
                Label { context: context.into_value(budget)?, budget }.output(name)
            }
        });
        let output = match output {
            Ok(value) => value.into_value(budget)?,
            Err(error) => error.at(location),
        };
        Ok(Value::Map(vec![(name.to_owned(), output)]))
    }

    fn memoized(
        &self,
        part: &str,
        location: &str,
        evaluate: impl FnOnce() -> EvalResult,
    ) -> EvalResult<Shared> {
        let address =
            format!("module.{}{}.{part}", self.name, instance_key_suffix(&self.element.key));
        self.parent.memoized(&address, location, evaluate)
    }

    fn remote_output(&self, origin: &str, written: &str) -> EvalResult {
        let (name, state) = (outputs::current_name(self, origin, written), &self.parent.run.state);
        if let Some(value) = state.as_ref().and_then(|it| it.output(&self.address, origin, name)) {
            return Ok(value);
        }
        match outputs::from_inputs(self, origin, name)? {
            Value::Null => Err(self.parent.not_in_state(&format!("{}.{written}", self.address))),
            value => Ok(value),
        }
    }
}

/// The block `module.NAME`, and its source.
pub(super) fn call<'a>(scope: &'a Scope, name: &str) -> EvalResult<(&'a Block, &'a Source)> {
    scope.folder.call(name).ok_or_else(|| undeclared(&format!("module.{name}")))
}

fn local_outputs(scope: &Rc<Scope>, wanted: Option<&str>) -> EvalResult {
    let blocks: Vec<_> = match wanted {
        Some(name) => scope.folder.block("output", name).into_iter().collect(),
        None => scope.folder.all("output").collect(),
    };
    let (mut outputs, budget) = (Vec::new(), &scope.run.budget);
    budget.charge_each(blocks.len(), STEP)?;
    for block in blocks {
        let Some(attribute) = block.get("value") else { continue };
        let address = format!("output.{}", block.name);
        let value = scope.memoized(&address, &block.location, || {
            let value = scope.evaluate(attribute, Vec::new());
            Ok(sensitive::conceal_if_marked(block, &address, value, budget)?)
        })?;
        outputs.push((block.name.clone(), value.into_value(budget)?));
    }
    Ok(Value::Map(outputs))
}
