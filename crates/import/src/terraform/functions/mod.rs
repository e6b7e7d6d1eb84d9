//! Terraform's common functions. Each family answers `None` to a name that is not its own.

mod collections;
mod encoding;
mod numbers;
mod strings;

pub(super) use self::strings::title;
use super::convert::{Outcome, Stop};
use super::expression::Evaluator;
use super::sensitive::concealed;
use crate::value::Value;

pub(super) fn call(name: &str, arguments: &[Value], evaluator: &Evaluator) -> Outcome {
    if let ("sensitive", [value]) = (name, arguments) {
        return Ok(concealed(value.clone(), &evaluator.attribute.place, "this value"));
    }
    for family in [collections::call, strings::call, numbers::call] {
        if let Some(value) = family(name, arguments)? {
            return Ok(value);
        }
    }
    encoding::call(name, arguments, evaluator)?.ok_or_else(|| {
        Stop::Unsupported(format!("the function `{name}` is not one that the import works out"))
    })
}

fn invalid(name: &str, problem: &str) -> Stop {
    Stop::Invalid(format!("`{name}` {problem}"))
}
