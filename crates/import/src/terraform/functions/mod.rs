//! Terraform's pure functions. Each group's `call` returns `None` for a function of another group.

mod collections;
mod csv;
mod encoding;
mod files;
mod format;
mod hashes;
mod network;
mod numbers;
mod patterns;
mod queries;
mod sets;
mod strings;
mod time;
mod yaml_decode;
mod yaml_encode;

pub(super) use self::format::format;
pub(super) use self::hashes::md5_hex;
pub(super) use self::patterns::Search;
pub(super) use self::queries::position_of;
pub(super) use self::strings::title;
use super::convert::{EvalError, EvalResult};
use super::expression::Evaluator;
use super::sensitive::conceal;
use super::shared::Shared;
use crate::budget::Budget;
use crate::value::Value;

/// How many times larger than its arguments a function's result can be, as when `jsonencode` escapes every
/// character. A function that can exceed this charges the budget itself.
pub(super) const MAX_GROWTH: usize = 8;

type Group = fn(&str, &[Value], &Budget) -> EvalResult<Option<Value>>;

/// The groups that need nothing but their arguments.
const GROUPS: [Group; 10] = [
    collections::call,
    strings::call,
    format::call,
    numbers::call,
    encoding::call,
    sets::call,
    patterns::call,
    network::call,
    hashes::call,
    time::call,
];

/// Reads `text` as `yamldecode` does. Returns `None` if it is not YAML.
pub(crate) fn parse_yaml(text: &str, budget: &Budget) -> Option<Value> {
    yaml_decode::decode(text, budget).ok()
}

pub(super) fn call(name: &str, arguments: Vec<Shared>, evaluator: &Evaluator) -> EvalResult {
    let budget = evaluator.budget;
    if let Some(value) = queries::call(name, &arguments, budget)? {
        return Ok(value);
    }
    let arguments = arguments.into_iter().map(|it| it.into_value(budget));
    let arguments = &arguments.collect::<Result<Vec<_>, _>>()?[..];
    budget.require(arguments.iter().map(Value::size).sum(), MAX_GROWTH)?;
    if let ("sensitive", [value]) = (name, arguments) {
        return Ok(conceal(value.clone(), &evaluator.attribute.location, "this value", budget)?);
    }
    for group in GROUPS {
        if let Some(value) = group(name, arguments, budget)? {
            return Ok(value);
        }
    }
    files::call(name, arguments, evaluator)?.ok_or_else(|| {
        EvalError::Unsupported(match name {
            "timestamp" | "plantimestamp" | "uuid" | "bcrypt" => {
                format!("`{name}` gives a different result in each run of Terraform")
            }
            "rsadecrypt" => format!("the result of `{name}` is a secret"),
            _ => format!("keelyard cannot evaluate this call of `{name}`"),
        })
    })
}

fn invalid(name: &str, problem: &str) -> EvalError {
    EvalError::Invalid(format!("`{name}` {problem}"))
}

/// For an argument that Terraform may well accept.
fn unsupported(name: &str, argument: &str) -> EvalError {
    EvalError::Unsupported(format!("keelyard cannot evaluate `{name}` for {argument}"))
}
