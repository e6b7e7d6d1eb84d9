//! Numeric functions.

use std::num::IntErrorKind;

use super::{invalid, unsupported};
use crate::budget::Budget;
use crate::terraform::convert::{
    EvalResult, from_float, from_rounded, integer, list, number, string,
};
use crate::value::Value;

/// Terraform has the same limit: <https://developer.hashicorp.com/terraform/language/functions/range>.
const MAX_RANGE_LENGTH: usize = 1024;

pub(super) fn call(name: &str, arguments: &[Value], _: &Budget) -> EvalResult<Option<Value>> {
    let numbers = || arguments.iter().map(number).collect::<EvalResult<Vec<_>>>();
    Ok(Some(match (name, arguments) {
        ("min", _) => from_float(numbers()?.into_iter().fold(f64::INFINITY, f64::min))?,
        ("max", _) => from_float(numbers()?.into_iter().fold(f64::NEG_INFINITY, f64::max))?,
        ("abs", [it]) => from_float(number(it)?.abs())?,
        ("ceil", [it]) => from_float(number(it)?.ceil())?,
        ("floor", [it]) => from_float(number(it)?.floor())?,
        ("pow", [base, power]) => from_float(number(base)?.powf(number(power)?))?,
        ("log", [it, base]) => from_float(number(it)?.ln() / number(base)?.ln())?,
        ("signum", [it]) => Value::Number(integer::<i64>(it)?.signum().into()),
        ("sum", [items]) => match list(items)? {
            [] => return Err(invalid(name, "is given an empty list")),
            items => from_rounded(items.iter().map(number).sum::<EvalResult<_>>()?)?,
        },
        ("parseint", [text, base]) => parse_integer(&string(text)?, integer(base)?)?,
        ("range", [end]) => range(0.0, number(end)?, None)?,
        ("range", [start, end]) => range(number(start)?, number(end)?, None)?,
        ("range", [start, end, step]) => range(number(start)?, number(end)?, Some(number(step)?))?,
        _ => return Ok(None),
    }))
}

fn parse_integer(text: &str, base: u32) -> EvalResult {
    let result = match base {
        2..=36 => i64::from_str_radix(text, base),
        37..=62 => return Err(unsupported("parseint", "a base above 36")),
        _ => return Err(invalid("parseint", "is given a base that is not from 2 to 62")),
    };
    result.map(|it| Value::Number(it.into())).map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => {
            unsupported("parseint", "a number of more than 63 bits")
        }
        _ => invalid("parseint", "is given an invalid digit"),
    })
}

fn range(start: f64, end: f64, step: Option<f64>) -> EvalResult {
    let step = step.unwrap_or(if end < start { -1.0 } else { 1.0 });
    let numbers = std::iter::successors(Some(start), |it| Some(it + step))
        .take_while(|it| if step < 0.0 { *it > end } else { *it < end });
    let numbers =
        numbers.take(MAX_RANGE_LENGTH + 1).map(from_float).collect::<EvalResult<Vec<_>>>()?;
    if numbers.len() > MAX_RANGE_LENGTH {
        return Err(invalid("range", "would produce more than 1024 numbers"));
    }
    Ok(numbers.into())
}
