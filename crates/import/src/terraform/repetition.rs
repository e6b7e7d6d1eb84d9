//! The instances that `count` or `for_each` gives to a block.

use std::collections::BTreeSet;

use super::convert::{self, EvalError, EvalResult};
use super::expression::Bindings;
use super::functions::position_of;
use super::shared::Shared;
use crate::budget::{Budget, STEP};
use crate::value::Value;

const MAX_COUNT: usize = 10_000;

/// The value of a block's `count` or `for_each`.
pub(super) enum Repetition {
    Single,
    Count(Shared),
    ForEach(Shared),
}

/// One instance of a block.
#[derive(Clone, Default)]
pub(super) struct Element {
    /// A number under `count`, a string under `for_each`, and otherwise `Null`.
    pub(super) key: Value,
    /// `count` or `each`.
    pub(super) bindings: Bindings,
}

impl Element {
    fn at_index(index: usize, budget: &Budget) -> EvalResult<Self> {
        budget.charge(4 * STEP)?;
        let key = convert::from_count(index);
        let count = Value::map([("index", key.clone())]);
        Ok(Self { key, bindings: vec![("count".into(), count.into())] })
    }

    /// An element of a `for_each`, whose key and value are bound to `name`.
    pub(super) fn named(
        name: &str,
        key: Value,
        value: &Value,
        budget: &Budget,
    ) -> EvalResult<Self> {
        budget.charge(4 * STEP + name.len() + 2 * key.size())?;
        let each = vec![("key".into(), key.clone()), ("value".into(), budget.copy(value)?)];
        Ok(Self { key, bindings: vec![(name.into(), Value::Map(each).into())] })
    }

    fn at_key(key: &str, value: &Value, budget: &Budget) -> EvalResult<Self> {
        Self::named("each", key.into(), value, budget)
    }
}

impl Repetition {
    pub(super) fn elements(&self, budget: &Budget) -> EvalResult<Vec<Element>> {
        let each = match self {
            Self::Single => return Ok(vec![Element::default()]),
            Self::Count(count) => {
                return (0..limited(count, budget)?)
                    .map(|it| Element::at_index(it, budget))
                    .collect();
            }
            Self::ForEach(each) => each,
        };
        budget.charge(each.size())?;
        if let Value::List(_) = &**each {
            let keys = BTreeSet::from_iter(convert::strings(each)?);
            return keys
                .iter()
                .map(|it| Element::at_key(it, &it.as_str().into(), budget))
                .collect();
        }
        let members = convert::sorted(convert::map(each)?);
        members.into_iter().map(|(key, value)| Element::at_key(key, value, budget)).collect()
    }

    /// The element at `key`, without the cost of building the others.
    pub(super) fn find(&self, key: &Value, budget: &Budget) -> EvalResult<Element> {
        let found = match self {
            Self::Single => None,
            Self::Count(count) => {
                let (count, index) = (limited(count, budget)?, convert::integer(key)?);
                (index < count).then(|| Element::at_index(index, budget))
            }
            Self::ForEach(each) => {
                let name = convert::string(key)?;
                if let Value::List(items) = &**each {
                    budget.charge(each.size() / 8)?;
                    convert::known(each)?;
                    let is_there = items.iter().any(|it| it.is(&name));
                    is_there.then(|| Element::at_key(&name, &name.as_str().into(), budget))
                } else {
                    let members = convert::map(each)?;
                    position_of(members, &name, budget)?
                        .map(|it| Element::at_key(&name, &members[it].1, budget))
                }
            }
        };
        found.ok_or_else(|| EvalError::no_element(key))?
    }

    /// Arranges a value for each instance as a reference to the block does: alone, in a list or in a map.
    pub(super) fn value(&self, budget: &Budget, of: impl Fn(Element) -> EvalResult) -> EvalResult {
        let elements = self.elements(budget)?.into_iter();
        match self {
            Self::Single => of(Element::default()),
            Self::Count(_) => elements.map(of).collect::<EvalResult<_>>().map(Value::List),
            Self::ForEach(_) => {
                let members = elements.map(|it| Ok((convert::string(&it.key)?, of(it)?)));
                members.collect::<EvalResult<_>>().map(Value::Map)
            }
        }
    }
}

fn limited(count: &Value, budget: &Budget) -> EvalResult<usize> {
    budget.charge(count.size())?;
    match convert::integer(count)? {
        count @ ..=MAX_COUNT => Ok(count),
        _ => Err(EvalError::Unsupported(format!("`count` is over the limit of {MAX_COUNT}"))),
    }
}
