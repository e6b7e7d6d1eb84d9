//! Functions that look into a collection without copying it.

use super::collections::countable;
use super::invalid;
use super::strings::{characters, cost_of_characters};
use crate::budget::{Budget, Exhausted};
use crate::terraform::convert::{self, EvalResult, integer, known, list, map, string};
use crate::terraform::shared::Shared;
use crate::value::Value;

pub(super) fn call(name: &str, arguments: &[Shared], budget: &Budget) -> EvalResult<Option<Value>> {
    let items = |value| -> EvalResult<&[Value]> {
        budget.charge(list(value)?.len())?;
        countable(value)
    };
    let arguments: Vec<&Value> = arguments.iter().map(|it| &**it).collect();
    Ok(Some(match (name, &arguments[..]) {
        ("lookup", [members, key, default @ ..]) => {
            let members = map(members)?;
            let found = position_of(members, &string(key)?, budget)?.map(|it| &members[it].1);
            let found = found.or(default.first().copied());
            budget.copy(found.ok_or_else(|| invalid(name, "finds no such key"))?)?
        }
        ("length", [Value::String(text)]) => {
            budget.charge_each(text.len(), cost_of_characters(text))?;
            convert::from_count(characters(text).count())
        }
        ("length", [Value::Map(members)]) => convert::from_count(members.len()),
        ("length", [value]) => convert::from_count(items(value)?.len()),
        ("element", [value, index]) => {
            budget.charge(index.size())?;
            let (items, index) = (items(value)?, integer::<isize>(index)?);
            let index = index.checked_rem_euclid(items.len().cast_signed());
            let index = index.ok_or_else(|| invalid(name, "is given an empty list"))?;
            budget.copy(&items[index.cast_unsigned()])?
        }
        ("contains", [items, wanted]) => {
            // Comparing is several times faster than copying.
            budget.charge(items.size() / 8 + wanted.size())?;
            let (haystack, wanted) = (list(items)?, known(wanted)?);
            let found = haystack.iter().any(|it| convert::identical(it, wanted));
            if !found {
                known(items)?;
            }
            found.into()
        }
        ("index", [items, wanted]) => {
            budget.charge(items.size() / 8 + wanted.size())?;
            let wanted = known(wanted)?;
            for (position, item) in list(items)?.iter().enumerate() {
                if convert::identical(known(item)?, wanted) {
                    return Ok(Some(convert::from_count(position)));
                }
            }
            return Err(invalid(name, "finds no such element"));
        }
        _ => return Ok(None),
    }))
}

/// Finds a key of a map, and charges for the search.
pub(in crate::terraform) fn position_of(
    members: &[(String, Value)],
    key: &str,
    budget: &Budget,
) -> Result<Option<usize>, Exhausted> {
    let position = members.iter().position(|(it, _)| it == key);
    budget.charge(key.len())?;
    budget.charge_search(position.unwrap_or(members.len()), key)?;
    Ok(position)
}
