//! Evaluates the arguments of a `provider`, `resource` or `data` block, with the blocks nested in it.

use std::rc::Rc;

use super::convert::{self, EvalError, EvalResult};
use super::expression::Bindings;
use super::files::Block;
use super::repetition::Element;
use super::scope::Scope;
use crate::budget::STEP;
use crate::value::Value;

impl Scope {
    /// The value of an argument, or a list with a map for each nested block of this type. It is `Null` if
    /// `block` has neither.
    pub(super) fn argument(
        self: &Rc<Self>,
        block: &Block,
        name: &str,
        bindings: &Bindings,
    ) -> Value {
        self.try_argument(block, name, bindings).unwrap_or_else(|it| it.at(&block.location))
    }

    /// A map of everything that `block` sets.
    pub(super) fn arguments(self: &Rc<Self>, block: &Block, bindings: &Bindings) -> Value {
        let mut names: Vec<_> = block.nested.iter().map(Block::nested_type).collect();
        names.sort_unstable();
        names.dedup();
        let names = block.attributes.iter().map(|it| it.name.as_str()).chain(names);
        Value::Map(names.map(|it| (it.to_owned(), self.argument(block, it, bindings))).collect())
    }

    fn try_argument(self: &Rc<Self>, block: &Block, name: &str, bindings: &Bindings) -> EvalResult {
        self.run.budget.charge(STEP * (1 + bindings.len()) + name.len())?;
        if let Some(attribute) = block.get(name) {
            return Ok(self.evaluate(attribute, bindings.clone()));
        }
        self.run.budget.charge_search(block.nested.len(), name)?;
        let mut all = Vec::new();
        for nested in block.nested.iter().filter(|it| it.nested_type() == name) {
            if nested.kind == "dynamic" {
                all.extend(self.expand(nested, bindings)?);
            } else {
                all.push(self.arguments(nested, bindings));
            }
        }
        Ok(if all.is_empty() { Value::Null } else { all.into() })
    }

    /// <https://developer.hashicorp.com/terraform/language/expressions/dynamic-blocks>
    fn expand(self: &Rc<Self>, dynamic: &Block, bindings: &Bindings) -> EvalResult<Vec<Value>> {
        let content = dynamic.nested.iter().find(|it| it.kind == "content");
        let content = content.ok_or_else(|| EvalError::Invalid("`content` is missing".into()))?;
        let iterator = dynamic.get("iterator").and_then(|it| it.expression.as_variable());
        let iterator = iterator.map_or(dynamic.name.as_str(), |it| it.as_str());
        let each = self.argument(dynamic, "for_each", bindings);
        let pairs: Vec<_> = match &each {
            Value::List(items) => (0..).map(convert::from_count).zip(items).collect(),
            other => {
                let members = convert::sorted(convert::map(other)?).into_iter();
                members.map(|(key, value)| (key.as_str().into(), value)).collect()
            }
        };
        let blocks = pairs.into_iter().map(|(key, value)| {
            let own = Element::named(iterator, key, value, &self.run.budget)?.bindings;
            Ok(self.arguments(content, &[bindings.clone(), own].concat()))
        });
        blocks.collect()
    }
}
