//! Finds the `provider` block that configures a module call or a resource.

use std::rc::Rc;

use hcl_edit::expr::{Expression, TraversalOperator};

use super::expression::bare_key;
use super::files::Block;
use super::instance::Instance;
use super::scope::Scope;
use crate::budget::STEP;
use crate::call::Provider;
use crate::value::Value;

/// A `provider` block, and the scope in which its arguments are evaluated.
pub(super) struct ProviderBlock<'a> {
    scope: &'a Rc<Scope>,
    block: &'a Block,
}

impl<'a> ProviderBlock<'a> {
    /// The provider that is called `name` in `scope`, such as `aws` or `aws.west`.
    pub(super) fn in_scope(scope: &'a Rc<Scope>, name: &str) -> Option<Self> {
        // A provider block without settings is a placeholder for the caller's configuration.
        let own = scope.folder.block("provider", name).filter(|block| {
            !block.nested.is_empty()
                || block.attributes.iter().any(|it| it.name != "alias" && it.name != "version")
        });
        own.map(|block| Self { scope, block })
            .or_else(|| Self::of_call(scope.caller.as_ref()?, name))
    }

    /// The provider that the module of `instance` gets from its caller as `name`.
    pub(super) fn of_call(instance: &'a Instance, name: &str) -> Option<Self> {
        let passed = name_in_caller(instance, name);
        Self::in_scope(&instance.parent, passed.as_deref().unwrap_or(name))
    }

    /// The provider of a `resource` or `data` block.
    pub(super) fn of_resource(scope: &'a Rc<Scope>, resource: &Block) -> Option<Self> {
        match resource.get("provider") {
            Some(chosen) => Self::in_scope(scope, &provider_name(&chosen.expression)?),
            None => Self::in_scope(scope, resource.name.split('_').next()?),
        }
    }

    pub(super) fn setting(&self, name: &str) -> Value {
        self.scope.argument(self.block, name, &Vec::new())
    }

    /// `name` is the provider's name without an alias.
    pub(super) fn evaluate(&self, name: &'static str) -> Provider {
        let settings = self.scope.arguments(self.block, &Vec::new());
        Provider { name, location: self.block.location.clone(), settings }
    }
}

/// Looks `name` up in the call's `providers = { aws = aws.west }`.
fn name_in_caller(instance: &Instance, name: &str) -> Option<String> {
    let passed = instance.block()?.get("providers")?.expression.as_object()?;
    let budget = &instance.parent.run.budget;
    for (inner, outer) in passed {
        let inner = bare_key(inner).map(str::to_owned).or_else(|| provider_name(inner.as_expr()?));
        budget.charge(STEP + inner.as_ref().map_or(0, String::len)).ok()?;
        if inner.as_deref() == Some(name) {
            return provider_name(outer.expr()).filter(|it| budget.charge(it.len()).is_ok());
        }
    }
    None
}

/// The text of a reference such as `aws` or `aws.west`.
fn provider_name(reference: &Expression) -> Option<String> {
    match reference {
        Expression::Variable(name) => Some(name.as_str().to_owned()),
        Expression::Traversal(it) => match it.operators.first()?.value() {
            TraversalOperator::GetAttr(alias) => {
                Some(format!("{}.{}", it.expr.as_variable()?.as_str(), alias.as_str()))
            }
            _ => None,
        },
        other => other.as_str().map(str::to_owned),
    }
}
