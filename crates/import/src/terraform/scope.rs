//! One instance of a module's folder. Its variables, locals and resources are evaluated on first use.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::convert::{EvalError, EvalResult};
use super::expression::{Bindings, Evaluator, constant};
use super::files::{Attribute, Block};
use super::folder::Folder;
use super::installed::Installed;
use super::instance::Instance;
use super::repetition::Repetition;
use super::resources::Configured;
use super::shared::Shared;
use super::state::State;
use super::{Environment, sensitive, types};
use crate::budget::{Budget, SYSTEM_CALL};
use crate::value::Value;

/// Ends the reason for a value that `--state` would supply.
pub(super) const NEEDS_STATE: &str = "is known only from the state";

/// What all scopes share.
pub(super) struct Run {
    pub(super) root: Rc<Folder>,
    pub(super) state: Option<State>,
    pub(super) installed: Installed,
    pub(super) environment: Environment,
    pub(super) budget: Budget,
    /// The values that the environment, files and flags give to the root module's variables.
    pub(super) variables: HashMap<String, Value>,
    /// The results of [`Scope::memoized`] by address. An entry is `None` while it is being evaluated.
    pub(super) values: RefCell<HashMap<String, Option<Shared>>>,
    pub(super) depth: Cell<usize>,
}

pub(super) struct Scope {
    pub(super) run: Rc<Run>,
    pub(super) folder: Rc<Folder>,
    /// The module instance that this is the scope of. The root module has none.
    pub(super) caller: Option<Instance>,
}

impl Scope {
    pub(super) fn root(run: Run) -> Rc<Self> {
        Rc::new(Self { folder: Rc::clone(&run.root), run: Rc::new(run), caller: None })
    }

    /// Prefixes an address in this scope with the address of the module instance.
    pub(super) fn address(&self, relative: &str) -> String {
        (self.caller.as_ref())
            .map_or_else(|| relative.to_owned(), |it| format!("{}.{relative}", it.address))
    }

    pub(super) fn evaluate(self: &Rc<Self>, attribute: &Attribute, bindings: Bindings) -> Value {
        self.evaluator(attribute, bindings).value_or_unknown(&attribute.expression)
    }

    fn evaluator<'a>(
        self: &'a Rc<Self>,
        attribute: &'a Attribute,
        bindings: Bindings,
    ) -> Evaluator<'a> {
        let Run { budget, depth, .. } = &*self.run;
        Evaluator { scope: Some(self), attribute, bindings, budget, depth }
    }

    /// Runs `evaluate` the first time that the address `relative` is asked for. If `evaluate` asks for the
    /// same address, it gets an unknown value that reports the cycle.
    pub(super) fn memoized(
        &self,
        relative: &str,
        location: &str,
        evaluate: impl FnOnce() -> EvalResult,
    ) -> EvalResult<Shared> {
        let address = self.address(relative);
        self.run.budget.charge(address.len())?;
        if let Some(found) = self.run.values.borrow().get(&address) {
            let cycle =
                || Value::unknown(location, format!("`{relative}` depends on itself")).into();
            return Ok(found.clone().unwrap_or_else(cycle));
        }
        self.run.values.borrow_mut().insert(address.clone(), None);
        let result = evaluate().map(Shared::from);
        let mut values = self.run.values.borrow_mut();
        match &result {
            Ok(value) => values.insert(address, Some(value.clone())),
            Err(_) => values.remove(&address),
        };
        result
    }

    pub(super) fn variable(self: &Rc<Self>, name: &str) -> EvalResult<Shared> {
        let (address, budget) = (format!("var.{name}"), &self.run.budget);
        let block = self.folder.block("variable", name).ok_or_else(|| undeclared(&address))?;
        self.memoized(&address, &block.location, || {
            let (given, supplier) = match &self.caller {
                Some(caller) => (caller.argument(name), "the module call"),
                None => (self.run.variables.get(name).cloned(), "--var or --var-file"),
            };
            let refuses_null =
                block.get("nullable").is_some_and(|it| constant(it, budget).is("false"));
            let value = given
                .filter(|it| !(refuses_null && *it == Value::Null))
                .or_else(|| block.get("default").map(|it| constant(it, budget)))
                .unwrap_or_else(|| {
                    Value::unknown(
                        &block.location,
                        format!("`{address}` needs a value from {supplier}"),
                    )
                });
            let value = match block.get("type") {
                Some(it) => {
                    types::convert_to_type(value, &it.expression, &self.evaluator(it, Vec::new()))?
                }
                None => value,
            };
            Ok(sensitive::conceal_if_marked(block, &address, value, budget)?)
        })
    }

    pub(super) fn local(self: &Rc<Self>, name: &str) -> EvalResult<Shared> {
        let address = format!("local.{name}");
        let attribute = self.folder.local(name).ok_or_else(|| undeclared(&address))?;
        self.memoized(&address, &attribute.location, || Ok(self.evaluate(attribute, Vec::new())))
    }

    /// The value of `path.NAME`, as if Terraform ran in the root folder.
    pub(super) fn path(&self, name: &str) -> EvalResult<Shared> {
        let absolute = |path: &Path| {
            self.run.budget.charge(SYSTEM_CALL)?;
            fs_err::canonicalize(path).map_err(|error| EvalError::Unsupported(error.to_string()))
        };
        let path = match name {
            "cwd" => absolute(&self.run.root.path)?,
            "root" => ".".into(),
            "module" if self.caller.is_none() => ".".into(),
            "module" => {
                let (root, folder) = (absolute(&self.run.root.path)?, absolute(&self.folder.path)?);
                folder.strip_prefix(root).unwrap_or(&folder).to_owned()
            }
            _ => return Err(undeclared(&format!("path.{name}"))),
        };
        Ok(Value::from(path.display().to_string()).into())
    }

    /// The value of a reference to a whole `resource` or `data` block.
    pub(super) fn resource(self: &Rc<Self>, block: &Block) -> EvalResult<Shared> {
        self.memoized(&format!("{}.{}", block.kind, block.name), &block.location, || {
            let address = self.address(&block.resource_address());
            if let Some(value) = self.run.state.as_ref().and_then(|it| it.value(&address)) {
                return Ok(value);
            }
            // A resource with no instances is in no state, and its value is known without one.
            match self.repetition(block)? {
                Repetition::Count(count) if count.is("0") => Ok(Value::List(Vec::new())),
                Repetition::ForEach(each) if each.is_empty() => Ok(Value::Map(Vec::new())),
                _ => Err(self.not_in_state(&address)),
            }
        })
    }

    /// Like [`Self::resource`], but from the block's arguments, and with only the attribute `name`.
    pub(super) fn configured(self: &Rc<Self>, block: &Block, name: &str) -> EvalResult<Shared> {
        self.memoized(&format!("{}.{}[*].{name}", block.kind, block.name), &block.location, || {
            self.repetition(block)?.value(&self.run.budget, |element| {
                let value = Configured { scope: self, block, element }.attribute(name)?;
                Ok(Value::Map(vec![(name.to_owned(), value)]))
            })
        })
    }

    pub(super) fn workspace(&self) -> EvalResult<Shared> {
        let reason =
            "`terraform.workspace` is known only to Terraform, unless you set TF_WORKSPACE";
        let name = self.run.installed.workspace.as_deref();
        Ok(Value::from(name.ok_or_else(|| EvalError::Unsupported(reason.into()))?).into())
    }

    pub(super) fn not_in_state(&self, address: &str) -> EvalError {
        EvalError::Unsupported(match self.run.state {
            Some(_) => format!("`{address}` is not found in the state"),
            None => format!("`{address}` {NEEDS_STATE}"),
        })
    }

    pub(super) fn repetition(self: &Rc<Self>, block: &Block) -> EvalResult<Repetition> {
        let evaluate =
            |attribute: &Attribute| {
                let address = format!("{}.{}.{}", block.kind, block.name, attribute.name);
                self.memoized(&address, &attribute.location, || {
                    Ok(self.evaluate(attribute, Vec::new()))
                })
            };
        Ok(match (block.get("count"), block.get("for_each")) {
            (Some(count), _) => Repetition::Count(evaluate(count)?),
            (None, Some(each)) => Repetition::ForEach(evaluate(each)?),
            (None, None) => Repetition::Single,
        })
    }
}

pub(super) fn undeclared(address: &str) -> EvalError {
    EvalError::Unsupported(format!("`{address}` is not declared"))
}
