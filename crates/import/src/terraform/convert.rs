//! Terraform's automatic type conversions, and the errors of evaluation.

use std::collections::HashSet;
use std::rc::Rc;

use serde_json::Number;

use crate::budget::{Budget, Exhausted};
use crate::value::{UnknownCause, Value};

/// From this size on, a float no longer holds every whole number.
const INEXACT: f64 = 9_007_199_254_740_992.0;

pub(super) type EvalResult<T = Value> = Result<T, EvalError>;

/// `try` and `can` catch only `Invalid`. In the other cases Terraform may well compute a value.
pub(super) enum EvalError {
    /// An operand is unknown.
    Unknown(Rc<UnknownCause>),
    /// Terraform could evaluate the expression, but keelyard cannot.
    Unsupported(String),
    /// Terraform would fail too.
    Invalid(String),
    /// The run is over its budget. Every later step fails too, and the import ends with an error.
    OverBudget,
}

impl From<Exhausted> for EvalError {
    fn from(_: Exhausted) -> Self {
        Self::OverBudget
    }
}

impl EvalError {
    pub(super) fn too_deep() -> Self {
        Self::Unsupported("the expression is nested too deeply to evaluate".into())
    }

    fn too_many_digits() -> Self {
        Self::Unsupported("keelyard cannot calculate exactly with a number of this size".into())
    }

    pub(super) fn no_element(key: &Value) -> Self {
        Self::Invalid(format!(
            "the collection has no element `{}`",
            key.string().unwrap_or_default()
        ))
    }

    pub(super) fn expected(what: &str, found: &Value) -> Self {
        match found {
            Value::Unknown(cause) => Self::Unknown(Rc::clone(cause)),
            _ => Self::Invalid(format!("expected {what}, found {}", found.type_name())),
        }
    }

    pub(super) fn at(self, location: impl Into<String>) -> Value {
        match self {
            Self::Unknown(cause) => Value::Unknown(cause),
            Self::Unsupported(reason) | Self::Invalid(reason) => Value::unknown(location, reason),
            Self::OverBudget => Value::Null,
        }
    }
}

/// Fails if any part of the value is unknown.
pub(super) fn known(value: &Value) -> EvalResult<&Value> {
    value.first_unknown().map_or(Ok(value), |cause| Err(EvalError::Unknown(Rc::clone(cause))))
}

pub(super) fn string(value: &Value) -> EvalResult<String> {
    let text = match value {
        // Unlike JSON, Terraform writes neither an exponent nor `.0`.
        Value::Number(number) if number.is_f64() => number.as_f64().map(|it| it.to_string()),
        other => other.string(),
    };
    text.ok_or_else(|| EvalError::expected("a string", value))
}

pub(super) fn strings(value: &Value) -> EvalResult<Vec<String>> {
    list(value)?.iter().map(string).collect()
}

pub(super) fn boolean(value: &Value) -> EvalResult<bool> {
    match (value, value.as_str()) {
        (Value::Bool(boolean), _) => Ok(*boolean),
        (_, Some("true" | "1")) => Ok(true),
        (_, Some("false" | "0")) => Ok(false),
        _ => Err(EvalError::expected("a boolean", value)),
    }
}

pub(super) fn number(value: &Value) -> EvalResult<f64> {
    let text = value.string().unwrap_or_default();
    let number = text.parse::<f64>().ok().filter(|it| it.is_finite());
    let number = number.ok_or_else(|| EvalError::expected("a number", value))?;
    if text.parse::<i128>().is_ok_and(|whole| number.to_string().parse() != Ok(whole)) {
        return Err(EvalError::too_many_digits());
    }
    Ok(number)
}

pub(super) fn integer<T: std::str::FromStr>(value: &Value) -> EvalResult<T> {
    let integer = value.string().and_then(|it| it.parse().ok());
    integer.ok_or_else(|| EvalError::expected("a whole number in range", value))
}

pub(super) fn list(value: &Value) -> EvalResult<&[Value]> {
    if let Value::List(items) = value {
        Ok(items)
    } else {
        Err(EvalError::expected("a list", value))
    }
}

pub(super) fn map(value: &Value) -> EvalResult<&[(String, Value)]> {
    if let Value::Map(members) = value {
        Ok(members)
    } else {
        Err(EvalError::expected("a map", value))
    }
}

/// The members sorted by key, which is the order in which Terraform iterates over a map.
pub(super) fn sorted(members: &[(String, Value)]) -> Vec<&(String, Value)> {
    let mut members: Vec<_> = members.iter().collect();
    members.sort_by_key(|(key, _)| key);
    members
}

/// A whole number becomes an integer, so that it prints as `2` and not as `2.0`.
pub(super) fn from_float(number: f64) -> EvalResult {
    let integer = number.to_string().parse::<i64>().ok().map(Number::from);
    let number = integer.or_else(|| Number::from_f64(number));
    number
        .map(Value::Number)
        .ok_or_else(|| EvalError::Invalid("the result is not a finite number".into()))
}

/// Terraform calculates with far more digits than a float has, so that `0.1 + 0.2` is `0.3`. Rounding a
/// float that is next to a short decimal gives the same result. Any other keeps its digits, so that
/// `1 / 3 * 3` is `1`.
pub(super) fn from_rounded(number: f64) -> EvalResult {
    if number.is_finite() && number.abs() >= INEXACT {
        return Err(EvalError::too_many_digits());
    }
    let text = format!("{number:.14e}");
    let rounded = text.parse().ok().filter(|_| number.fract() != 0.0 && text.contains("000e"));
    from_float(rounded.unwrap_or(number))
}

/// Keeps every digit of a whole number that is too long for a float.
pub(super) fn to_number(value: &Value) -> EvalResult {
    integer::<i64>(value).map(|it| Value::Number(it.into())).or_else(|_| from_float(number(value)?))
}

pub(super) fn from_count(count: usize) -> Value {
    Value::Number(count.into())
}

/// Encodes as `jsonencode` does, with sorted keys, so equal values give equal JSON.
pub(super) fn to_json(value: &Value) -> EvalResult<String> {
    let mut json = String::new();
    write_json(value, &mut json)?;
    Ok(json)
}

fn write_json(value: &Value, json: &mut String) -> EvalResult<()> {
    let separator = |index| if index == 0 { "" } else { "," };
    match value {
        Value::Null => json.push_str("null"),
        Value::Bool(_) | Value::Number(_) => json.push_str(&string(value)?),
        Value::String(text) => write_json_string(text, json),
        Value::List(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                json.push_str(separator(index));
                write_json(item, json)?;
            }
            json.push(']');
        }
        Value::Map(members) => {
            json.push('{');
            for (index, (key, member)) in sorted(members).into_iter().enumerate() {
                json.push_str(separator(index));
                write_json_string(key, json);
                json.push(':');
                write_json(member, json)?;
            }
            json.push('}');
        }
        Value::Unknown(cause) => return Err(EvalError::Unknown(Rc::clone(cause))),
    }
    Ok(())
}

/// Terraform escapes five characters that JSON allows as they are:
/// <https://developer.hashicorp.com/terraform/language/functions/jsonencode>.
fn write_json_string(text: &str, json: &mut String) {
    for character in serde_json::Value::from(text).to_string().chars() {
        match character {
            '<' => json.push_str("\\u003c"),
            '>' => json.push_str("\\u003e"),
            '&' => json.push_str("\\u0026"),
            '\u{2028}' => json.push_str("\\u2028"),
            '\u{2029}' => json.push_str("\\u2029"),
            _ => json.push(character),
        }
    }
}

pub(super) fn equal(left: &Value, right: &Value, budget: &Budget) -> EvalResult<bool> {
    match (left, right) {
        // A list or a map is not null, even if it holds unknown values.
        (Value::Null, Value::List(_) | Value::Map(_))
        | (Value::List(_) | Value::Map(_), Value::Null) => Ok(false),
        _ => {
            budget.charge(left.size() + right.size())?;
            Ok(identical(known(left)?, known(right)?))
        }
    }
}

/// Compares two known values. The order of a map's keys does not matter.
pub(super) fn identical(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(one, other)| identical(one, other))
        }
        (Value::Map(left), Value::Map(right)) => {
            left.len() == right.len()
                && (sorted(left).into_iter().zip(sorted(right)))
                    .all(|(one, other)| one.0 == other.0 && identical(&one.1, &other.1))
        }
        _ => left == right,
    }
}

/// Removes duplicates. Every unknown item is kept, since it may differ from all the others.
pub(super) fn distinct(items: &[Value]) -> Vec<Value> {
    let mut seen = HashSet::new();
    let is_new = |item: &&Value| to_json(item).map_or(true, |json| seen.insert(json));
    items.iter().filter(is_new).cloned().collect()
}

/// The items of a collection have one type, so one string among them turns the others into strings.
pub(super) fn unified(items: &[Value]) -> Vec<Value> {
    let has_string = items.iter().any(|it| it.as_str().is_some());
    let convert = |it: Value| if has_string { it.with_string(str::to_owned) } else { it };
    items.iter().cloned().map(convert).collect()
}

/// Converts to a set, which is held as a sorted list without duplicates.
pub(super) fn set(items: &[Value]) -> Value {
    let mut items = distinct(&unified(items));
    if items.iter().all(|it| matches!(it, Value::Number(_))) {
        let size = |item: &Value| if let Value::Number(it) = item { it.as_f64() } else { None };
        items.sort_by(|left, right| {
            size(left).unwrap_or(0.0).total_cmp(&size(right).unwrap_or(0.0))
        });
    } else {
        items.sort_by_cached_key(|it| match it {
            Value::Null => (true, String::new()),
            other => (false, other.string().unwrap_or_else(|| sort_key(other))),
        });
    }
    Value::List(items)
}

/// Terraform sorts the lists and objects in a set by this text, so `[10]` comes before `[9]`.
fn sort_key(value: &Value) -> String {
    let of_parts = |parts: Vec<&Value>| {
        let parts: String = parts.into_iter().map(|it| sort_key(it) + ";").collect();
        format!("[{parts}]")
    };
    match value {
        Value::Null => "~".to_owned(),
        Value::String(text) => format!("{text:?}"),
        Value::List(items) => of_parts(items.iter().collect()),
        Value::Map(members) => of_parts(sorted(members).into_iter().map(|(_, it)| it).collect()),
        other => other.string().unwrap_or_default(),
    }
}
