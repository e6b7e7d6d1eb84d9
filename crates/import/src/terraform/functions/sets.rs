//! Functions that combine or regroup several collections.

use std::collections::{BTreeMap, HashSet};

use super::collections::countable;
use super::invalid;
use crate::budget::{Budget, STEP};
use crate::terraform::convert::{self, EvalResult, integer, list, map, strings, to_json};
use crate::value::Value;

pub(super) fn call(name: &str, arguments: &[Value], budget: &Budget) -> EvalResult<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("setunion", [_, ..]) => {
            convert::set(&arguments.iter().map(list).collect::<EvalResult<Vec<_>>>()?.concat())
        }
        ("setintersection", [first, others @ ..]) => {
            let mut items = list(first)?.to_vec();
            for other in others {
                items = select(items.iter().zip(&items), list(other)?, true)?;
            }
            convert::set(&items)
        }
        ("setsubtract", [items, others]) => {
            let items = list(items)?;
            convert::set(&select(items.iter().zip(items), list(others)?, false)?)
        }
        ("matchkeys", [values, keys, wanted]) => {
            let (values, keys) = (list(values)?, list(keys)?);
            if values.len() != keys.len() {
                return Err(invalid(name, "is given lists of different lengths"));
            }
            select(keys.iter().zip(values), list(wanted)?, true)?.into()
        }
        ("setproduct", [_, _, ..]) => product(arguments, budget)?,
        ("chunklist", [items, size]) => match (countable(items)?, integer(size)?) {
            ([], _) => Value::List(Vec::new()),
            (_, 0) => vec![items.clone()].into(),
            (items, size) => items.chunks(size).map(<[_]>::to_vec).collect::<Vec<_>>().into(),
        },
        ("transpose", [members]) => {
            let mut transposed = BTreeMap::<_, Vec<Value>>::new();
            for (key, items) in convert::sorted(map(members)?) {
                let items = strings(items)?;
                budget.charge_each(items.len(), key.len())?;
                for item in items {
                    transposed.entry(item).or_default().push(key.as_str().into());
                }
            }
            Value::Map(transposed.into_iter().map(|(key, it)| (key, it.into())).collect())
        }
        _ => return Ok(None),
    }))
}

/// Keeps each value whose key is among `others`, or is not if `is_among` is false.
fn select<'a>(
    pairs: impl Iterator<Item = (&'a Value, &'a Value)>,
    others: &[Value],
    is_among: bool,
) -> EvalResult<Vec<Value>> {
    // Terraform converts both sides to one type, so the number 1 matches the string "1".
    let identity = |it: &Value| to_json(&it.clone().with_string(str::to_owned));
    let others = others.iter().map(identity).collect::<EvalResult<HashSet<_>>>()?;
    let mut kept = Vec::new();
    for (key, value) in pairs {
        if others.contains(&identity(key)?) == is_among {
            kept.push(value.clone());
        }
    }
    Ok(kept)
}

fn product(factors: &[Value], budget: &Budget) -> EvalResult {
    let mut rows = vec![Value::List(Vec::new())];
    for factor in factors {
        let (items, mut longer) = (convert::unified(countable(factor)?), Vec::new());
        for (row, item) in rows.iter().flat_map(|row| items.iter().map(move |it| (row, it))) {
            budget.charge(STEP)?;
            let mut row = budget.copy(row)?.items();
            row.push(budget.copy(item)?);
            longer.push(Value::List(row));
        }
        rows = longer;
    }
    Ok(rows.into())
}
