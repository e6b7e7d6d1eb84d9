//! Follows references such as `module.vpc.private_subnets[0]`.

use std::rc::Rc;

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, TraversalOperator as Operator};

use super::convert::{self, EvalError, EvalResult};
use super::expression::Evaluator;
use super::files::resource_address;
use super::functions::position_of;
use super::instance::{self, Instance};
use super::scope::{Scope, undeclared};
use super::shared::Shared;
use super::types;
use crate::budget::STEP;
use crate::value::Value;

type Steps = [Decorated<Operator>];

impl Evaluator<'_> {
    pub(super) fn traverse(&self, start: &Expression, steps: &Steps) -> EvalResult<Shared> {
        let Some(root) = start.as_variable().map(hcl_edit::Ident::as_str) else {
            return self.walk(self.shared(start)?, steps);
        };
        self.budget.charge_search(self.bindings.len(), root)?;
        if let Some((_, bound)) = self.bindings.iter().rfind(|(name, _)| **name == *root) {
            return self.walk(bound.clone(), steps);
        }
        let (Some(scope), Some(name)) = (self.scope, name_at(steps, 0)) else {
            return Err(EvalError::Unsupported(format!("`{root}` cannot be referenced here")));
        };
        let value = match (root, name_at(steps, 1)) {
            ("var", _) => scope.variable(name)?,
            ("local", _) => scope.local(name)?,
            ("path", _) => scope.path(name)?,
            ("module", _) => return self.module(scope, name, &steps[1..], start),
            ("data", Some(label)) => {
                return self.resource(scope, "data", &format!("{name}.{label}"), &steps[2..]);
            }
            ("terraform" | "tofu", _) if name == "workspace" => scope.workspace()?,
            ("terraform" | "each" | "count" | "self" | "ephemeral", _) => {
                let reason = format!("`{root}.{name}` is known only to Terraform");
                return Err(EvalError::Unsupported(reason));
            }
            _ => return self.resource(scope, "resource", &format!("{root}.{name}"), &steps[1..]),
        };
        self.walk(value, &steps[1..])
    }

    /// `kind` is `resource` or `data`, and `name` is as in `aws_subnet.private`.
    fn resource(
        &self,
        scope: &Rc<Scope>,
        kind: &'static str,
        name: &str,
        steps: &Steps,
    ) -> EvalResult<Shared> {
        let block = scope.folder.block(kind, name);
        let block = block.ok_or_else(|| undeclared(&resource_address(kind, name)))?;
        let address = scope.address(&block.resource_address());
        self.budget.charge(address.len())?;
        let is_in_state = scope.run.state.as_ref().is_some_and(|it| it.contains(&address));
        let position = usize::from(block.is_repeated());
        let Some(attribute) = name_at(steps, position).filter(|_| !is_in_state) else {
            return self.walk(scope.resource(block)?, steps);
        };
        let value = scope.configured(block, attribute)?;
        // A nested block also has the attributes that the provider computes, which the value lacks. So
        // it must not be passed on whole, and an absent attribute is no error for `try` to catch.
        let is_nested = block.nested.iter().any(|it| it.nested_type() == attribute);
        let is_whole = is_nested && name_at(steps, position + 2).is_none();
        match self.walk(value, steps) {
            Err(EvalError::Invalid(_)) if steps.len() > position + 1 => {
                Err(scope.not_in_state(&address))
            }
            Ok(value) if is_whole || is_nested && *value == Value::Null => {
                Err(scope.not_in_state(&address))
            }
            result => result,
        }
    }

    /// Evaluates only the instance and the output that `steps` select. Another output may depend on the
    /// expression that is being evaluated, which would look like a cycle.
    fn module(
        &self,
        scope: &Rc<Scope>,
        name: &str,
        steps: &Steps,
        at: &Expression,
    ) -> EvalResult<Shared> {
        let location = self.location_of(at);
        let (block, _) = instance::call(scope, name)?;
        let (repetition, output) =
            (scope.repetition(block)?, name_at(steps, block.is_repeated().into()));
        let outputs = |element| Instance::new(scope, name, element)?.outputs(output, &location);
        if block.is_repeated()
            && let Some((first, rest)) = steps.split_first()
            && let Some(key) = self.key(first)?
        {
            return self.walk(outputs(repetition.find(&key, self.budget)?)?.into(), rest);
        }
        self.walk(repetition.value(self.budget, outputs)?.into(), steps)
    }

    /// The key or index that a step selects. A splat has none.
    fn key(&self, step: &Operator) -> EvalResult<Option<Value>> {
        Ok(Some(match step {
            Operator::GetAttr(name) => name.as_str().into(),
            Operator::Index(key) => self.value(key)?,
            Operator::LegacyIndex(index) => Value::Number((*index.value()).into()),
            Operator::AttrSplat(_) | Operator::FullSplat(_) => return Ok(None),
        }))
    }

    fn walk(&self, mut value: Shared, steps: &Steps) -> EvalResult<Shared> {
        for (position, step) in steps.iter().enumerate() {
            let Some(key) = self.key(step)? else {
                return self.nested(|| self.splat(value, step, &steps[position + 1..]));
            };
            self.budget.charge(key.size())?;
            let found = match &*value {
                Value::List(items) => Some(convert::integer(&key)?).filter(|it| *it < items.len()),
                Value::Map(members) => position_of(members, &convert::string(&key)?, self.budget)?,
                other => return Err(EvalError::expected("a list or a map", other)),
            };
            value = value.child(found.ok_or_else(|| EvalError::no_element(&key))?);
        }
        Ok(value)
    }

    fn splat(&self, value: Shared, splat: &Operator, rest: &Steps) -> EvalResult<Shared> {
        // The legacy `.*` applies only the dotted steps after it to each item, and the others to the result:
        // https://github.com/hashicorp/hcl/blob/0751c4dd53b4457e48032205d14242eff76b4040/hclsyntax/spec.md
        let is_dotted = |it: &&Decorated<Operator>| {
            matches!(it.value(), Operator::GetAttr(_) | Operator::LegacyIndex(_))
        };
        self.budget.charge(rest.len())?;
        let (each, after) = rest.split_at(match splat {
            Operator::AttrSplat(_) => rest.iter().take_while(is_dotted).count(),
            _ => rest.len(),
        });
        let select = |item| {
            self.budget.charge(STEP)?;
            match self.walk(item, each) {
                Err(EvalError::Unknown(cause)) => Ok(Value::Unknown(cause)),
                selected => Ok(selected?.into_value(self.budget)?),
            }
        };
        let items: EvalResult<_> = match &*value {
            Value::Unknown(_) => return Ok(value),
            Value::Null => Ok(Vec::new()),
            Value::List(items) => {
                (0..items.len()).map(|it| select(value.clone().child(it))).collect()
            }
            _ => select(value).map(|only| vec![only]),
        };
        self.walk(self.charged(Value::List(items?))?, after)
    }

    /// A set is held as a list, so only the way in which an expression is written shows that it is a set.
    pub(super) fn is_set(&self, expression: &Expression) -> bool {
        match (expression, self.scope) {
            (Expression::FuncCall(call), _) => {
                let name = call.name.name.as_str();
                // The product of lists is a list.
                let is_of_lists =
                    name == "setproduct" && !call.args.iter().any(|it| self.is_set(it));
                matches!(name, "toset" | "fileset") || name.starts_with("set") && !is_of_lists
            }
            (Expression::Parenthesis(inner), _) => self.is_set(inner.inner()),
            (Expression::Conditional(it), _) => {
                self.is_set(&it.true_expr) || self.is_set(&it.false_expr)
            }
            (Expression::Traversal(it), Some(scope)) if it.operators.len() == 1 => {
                let name = name_at(&it.operators, 0).unwrap_or_default();
                match it.expr.as_variable().map(hcl_edit::Ident::as_str) {
                    _ if self.budget.charge(name.len()).is_err() => false,
                    Some("var") => (scope.folder.block("variable", name))
                        .and_then(|variable| variable.get("type"))
                        .is_some_and(|it| types::keyword(&it.expression) == "set"),
                    Some("local") => scope.folder.local(name).is_some_and(|it| {
                        self.nested(|| Ok(self.is_set(&it.expression))).unwrap_or(false)
                    }),
                    _ => false,
                }
            }
            _ => false,
        }
    }
}

fn name_at(steps: &Steps, position: usize) -> Option<&str> {
    match steps.get(position)?.value() {
        Operator::GetAttr(name) => Some(name.as_str()),
        Operator::Index(key) => key.as_str(),
        _ => None,
    }
}
