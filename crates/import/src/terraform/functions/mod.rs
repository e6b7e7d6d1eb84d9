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

/// The groups that need nothing but their arguments, apart from [`TEXT_GROUPS`].
const GROUPS: [Group; 5] =
    [collections::call, numbers::call, sets::call, network::call, time::call];
/// The groups that can turn a secret into a text in which the redactor no longer finds it.
const TEXT_GROUPS: [Group; 5] =
    [strings::call, format::call, encoding::call, patterns::call, hashes::call];
/// These keep each string whole, so the parts of their result that are not secret remain usable.
const PARSERS: [&str; 3] = ["jsondecode", "yamldecode", "csvdecode"];
/// The charge for searching one byte for secrets.
const SECRET_SEARCH: usize = 8;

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
    let size = arguments.iter().map(Value::size).sum();
    budget.require(size, MAX_GROWTH)?;
    if let ("sensitive", [value]) = (name, arguments) {
        return Ok(conceal(value.clone(), &evaluator.attribute.location, "this value", budget)?);
    }
    for group in GROUPS {
        if let Some(value) = group(name, arguments, budget)? {
            return Ok(value);
        }
    }
    for group in TEXT_GROUPS {
        let Some(value) = group(name, arguments, budget)? else { continue };
        // A sensitive value is unknown already, but a state can have copies of it that are not marked.
        if !matches!(value, Value::Bool(_)) && !PARSERS.contains(&name) {
            budget.charge_each(size, SECRET_SEARCH)?;
            if arguments.iter().any(Value::contains_secret) {
                let reason = format!("an argument of `{name}` contains a secret");
                return Err(EvalError::Unsupported(reason));
            }
        }
        return Ok(value);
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
