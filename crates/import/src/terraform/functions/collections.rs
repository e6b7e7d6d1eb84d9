//! Collection functions and type conversion functions.

use super::invalid;
use crate::budget::Budget;
use crate::terraform::convert::{
    self, EvalError, EvalResult, boolean, integer, known, list, map, string, strings,
};
use crate::value::Value;

pub(super) fn call(name: &str, arguments: &[Value], _: &Budget) -> EvalResult<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("tostring" | "tonumber" | "tobool" | "toset" | "tolist" | "tomap", [Value::Null]) => {
            Value::Null
        }
        // A sensitive or ephemeral value is unknown, and stays so.
        ("nonsensitive" | "ephemeralasnull", [value]) => value.clone(),
        ("issensitive", [value]) => known(value).map(|_| false)?.into(),
        // Terraform had these two until version 0.15.
        ("list", _) => arguments.to_vec().into(),
        ("map", _) if arguments.len().is_multiple_of(2) => {
            let members = arguments.chunks(2).map(|it| Ok((string(&it[0])?, it[1].clone())));
            Value::object(members.collect::<EvalResult<_>>()?)
        }
        ("tostring", [value]) => string(value)?.into(),
        ("tonumber", [value]) => convert::to_number(value)?,
        ("tobool", [value]) => boolean(value)?.into(),
        ("tolist", [items]) => convert::unified(list(items)?).into(),
        ("tomap", [members]) => {
            let (keys, values): (Vec<_>, Vec<_>) = map(members)?.iter().cloned().unzip();
            Value::Map(keys.into_iter().zip(convert::unified(&values)).collect())
        }
        ("toset", [items]) => convert::set(list(items)?),
        ("concat", _) => {
            arguments.iter().map(list).collect::<EvalResult<Vec<_>>>()?.concat().into()
        }
        ("merge", _) => {
            let maps = arguments.iter().filter(|it| **it != Value::Null).map(map);
            Value::object(maps.collect::<EvalResult<Vec<_>>>()?.concat())
        }

        ("coalesce", _) => {
            first(name, &convert::unified(arguments), |it| *it != Value::Null && !it.is(""))?
        }
        ("coalescelist", _) => first(name, arguments, |it| !it.is_empty())?,
        ("compact", [items]) => Value::from(list(items)?.to_vec()).each(|it| it.unless("")),
        ("distinct", [items]) => convert::distinct(list(items)?).into(),
        ("flatten", [items]) => {
            let mut flat = Vec::new();
            flatten(list(items)?, &mut flat);
            flat.into()
        }
        ("reverse", [items]) => Value::List(list(items)?.iter().rev().cloned().collect()),
        ("sort", [items]) => {
            let mut items = strings(items)?;
            items.sort();
            items.into()
        }
        ("slice", [items, start, end]) => (countable(items)?
            .get(integer::<usize>(start)?..integer(end)?))
        .ok_or_else(|| invalid(name, "has an index that is out of range"))?
        .to_vec()
        .into(),
        ("one", [items]) => match list(items)? {
            [] => Value::Null,
            [only] => only.clone(),
            _ => {
                return known(items)
                    .and(Err(invalid(name, "is given a list with more than one element")));
            }
        },

        ("alltrue" | "anytrue", [items]) => {
            let flags = list(items)?.iter().map(|it| boolean(&it.clone().or(false)));
            let flags = flags.collect::<EvalResult<Vec<_>>>()?;
            (if name == "alltrue" { !flags.contains(&false) } else { flags.contains(&true) }).into()
        }
        ("keys" | "values", [members]) => {
            let (keys, values): (Vec<_>, Vec<_>) =
                convert::sorted(map(members)?).into_iter().cloned().unzip();
            if name == "keys" { keys.into() } else { values.into() }
        }
        ("zipmap", [keys, values]) => {
            let (keys, values) = (strings(keys)?, list(values)?);
            if keys.len() != values.len() {
                return Err(invalid(name, "is given lists of different lengths"));
            }
            Value::object(keys.into_iter().zip(values.iter().cloned()).collect())
        }
        _ => return Ok(None),
    }))
}

fn first(name: &str, values: &[Value], is_present: impl Fn(&Value) -> bool) -> EvalResult {
    let found = values.iter().find(|it| is_present(it));
    found.cloned().ok_or_else(|| invalid(name, "is given only empty values"))
}

/// The items of a list whose length is known. `compact` and `flatten` let an unknown item through, and it
/// may stand for no item or for many.
pub(super) fn countable(items: &Value) -> EvalResult<&[Value]> {
    let items = list(items)?;
    match items.iter().find(|it| matches!(it, Value::Unknown(_))) {
        Some(unknown) => Err(EvalError::expected("an item", unknown)),
        None => Ok(items),
    }
}

fn flatten(items: &[Value], flat: &mut Vec<Value>) {
    for item in items {
        match item {
            Value::List(inner) => flatten(inner, flat),
            other => flat.push(other.clone()),
        }
    }
}
