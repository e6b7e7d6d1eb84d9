//! `format` and `formatlist`: <https://developer.hashicorp.com/terraform/language/functions/format>.

use super::strings::characters;
use super::{invalid, unsupported};
use crate::budget::{Budget, STEP};
use crate::terraform::convert::{self, EvalError, EvalResult, integer, number, string};
use crate::value::Value;

/// Rust's formatting panics at a precision near 65535.
const MAX_PRECISION: usize = 1000;
/// Beyond this precision, a float has other digits than Terraform's number, unless it is whole.
const MAX_FRACTION_PRECISION: usize = 15;

pub(super) fn call(name: &str, arguments: &[Value], budget: &Budget) -> EvalResult<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("format", [pattern, values @ ..]) => {
            format(&string(pattern)?, &Vec::from_iter(values), budget)?.into()
        }
        ("formatlist", [pattern, values @ ..]) => format_list(&string(pattern)?, values, budget)?,
        _ => return Ok(None),
    }))
}

pub(in crate::terraform) fn format(
    pattern: &str,
    values: &[&Value],
    budget: &Budget,
) -> EvalResult<String> {
    budget.charge(pattern.len() + values.len())?;
    let (mut output, mut rest, mut position, mut used) = (String::new(), pattern, 0, 0);
    while let Some((literal, after)) = rest.split_once('%') {
        budget.charge(STEP)?;
        output += literal;
        if let Some(after) = after.strip_prefix('%') {
            output.push('%');
            rest = after;
            continue;
        }
        let verb;
        (verb, rest) =
            Verb::parse(after).ok_or_else(|| invalid("format", "has an invalid verb"))?;
        position = verb.position.unwrap_or(position + 1);
        used = used.max(position);
        let value = position.checked_sub(1).and_then(|it| values.get(it));
        let value = value.ok_or_else(|| invalid("format", "has too few values"))?;
        budget.charge(value.size() + usize::from(verb.width))?;
        budget.charge(verb.precision.unwrap_or(0))?;
        output += &verb.apply(value)?;
    }
    if used < values.len() {
        return Err(invalid("format", "has too many values"));
    }
    Ok(output + rest)
}

/// A specification such as `%-8.2[1]f`.
struct Verb<'a> {
    flags: &'a str,
    width: u16,
    precision: Option<usize>,
    /// The value to format, counted from 1.
    position: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    /// Splits off the verb that `text` starts with, after its `%`.
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let digits = |text: &'a str| -> Option<(u16, &'a str)> {
            let (digits, rest) = text.split_at(text.find(|it: char| !it.is_ascii_digit())?);
            Some((if digits.is_empty() { 0 } else { digits.parse().ok()? }, rest))
        };
        let after = |mark, text: &'a str| match text.strip_prefix(mark) {
            Some(rest) => digits(rest).map(|(number, rest)| (Some(number.into()), rest)),
            None => Some((None, text)),
        };
        let (flags, rest) = text.split_at(text.find(|it| !"0#-+ ".contains(it))?);
        let (width, rest) = digits(rest)?;
        let (precision, rest) = after('.', rest)?;
        let (position, rest) = after('[', rest)?;
        let mut rest = if position.is_some() { rest.strip_prefix(']')? } else { rest }.chars();
        Some((Self { flags, width, precision, position, letter: rest.next()? }, rest.as_str()))
    }

    fn apply(&self, value: &Value) -> EvalResult<String> {
        let text = match (self.letter, value) {
            ('t', _) => return Ok(convert::boolean(value)?.to_string()),
            ('b' | 'd' | 'o' | 'x' | 'X', _) => return Ok(self.integer(integer(value)?)),
            ('e' | 'E' | 'f' | 'g' | 'G', _) => return self.float(number(value)?),
            ('s', _) => self.truncated(string(value)?),
            ('q', _) => convert::to_json(&self.truncated(string(value)?).into())?,
            ('v', Value::String(text)) if !self.flags.contains('#') => text.clone(),
            ('v', Value::Number(_)) if !self.flags.contains('#') => compact(number(value)?, None),
            ('v', _) => convert::to_json(value)?,
            _ => return Err(invalid("format", "has an invalid verb")),
        };
        Ok(self.pad(&text, if self.flags.contains('0') { "0" } else { " " }))
    }

    fn truncated(&self, text: String) -> String {
        match self.precision {
            Some(length @ 1..) => characters(&text).take(length).collect(),
            _ => text,
        }
    }

    fn pad(&self, text: &str, filler: &str) -> String {
        let width = usize::from(self.width);
        let padding = filler.repeat(width - characters(text).take(width).count());
        if self.flags.contains('-') { [text, &padding].concat() } else { padding + text }
    }

    fn integer(&self, number: i128) -> String {
        let size = number.unsigned_abs();
        let (base, digits) = match self.letter {
            'b' => ("0b", format!("{size:b}")),
            'o' => ("0", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            _ => ("", size.to_string()),
        };
        let digits = format!("{digits:0>0$}", self.precision.unwrap_or(0));
        let base = if self.flags.contains('#') { base } else { "" };
        self.signed(number < 0, base, &digits, self.precision.is_none())
    }

    fn float(&self, number: f64) -> EvalResult<String> {
        let (size, precision) = (number.abs(), self.precision.unwrap_or(6));
        if precision > if size.fract() == 0.0 { MAX_PRECISION } else { MAX_FRACTION_PRECISION } {
            return Err(unsupported("format", "this precision"));
        }
        let digits = match self.letter.to_ascii_lowercase() {
            'f' => format!("{size:.precision$}"),
            'e' => with_go_exponent(&format!("{size:.precision$e}")),
            _ => compact(size, self.precision),
        };
        let digits = if self.letter.is_uppercase() { digits.to_uppercase() } else { digits };
        Ok(self.signed(number < 0.0, "", &digits, true))
    }

    /// Adds the sign and the padding. Zeros go between the sign and the digits.
    fn signed(&self, is_negative: bool, base: &str, digits: &str, takes_zeros: bool) -> String {
        let positive = ["+", " "].into_iter().find(|it| self.flags.contains(it)).unwrap_or("");
        let start = [if is_negative { "-" } else { positive }, base].concat();
        let has_zeros = takes_zeros && self.flags.contains('0') && !self.flags.contains('-');
        let width = if has_zeros { usize::from(self.width).saturating_sub(start.len()) } else { 0 };
        self.pad(&format!("{start}{digits:0>width$}"), " ")
    }
}

/// Go's `%g`, which has an exponent only if the number is very large or very small.
fn compact(number: f64, digits: Option<usize>) -> String {
    let decimals = digits.map(|it| it.saturating_sub(1));
    let rounded = decimals.and_then(|it| format!("{number:.it$e}").parse().ok()).unwrap_or(number);
    let scientific = format!("{rounded:e}");
    let exponent = scientific.split_once('e').and_then(|(_, it)| it.parse().ok()).unwrap_or(0);
    let largest = decimals.unwrap_or(5).cast_signed();
    if (-4..=largest).contains(&exponent) {
        rounded.to_string()
    } else {
        with_go_exponent(&scientific)
    }
}

/// Go writes an exponent with a sign and at least two digits.
fn with_go_exponent(scientific: &str) -> String {
    let (digits, exponent) = scientific.split_once('e').unwrap_or((scientific, "0"));
    format!("{digits}e{:+03}", exponent.parse().unwrap_or(0))
}

fn format_list(pattern: &str, values: &[Value], budget: &Budget) -> EvalResult {
    let mut lengths = Vec::new();
    for value in values {
        match value {
            Value::List(items) => lengths.push(items.len()),
            Value::Unknown(_) => return Ok(value.clone()),
            _ => {}
        }
    }
    lengths.dedup();
    let length = match lengths[..] {
        [] => 1,
        [length] => length,
        _ => return Err(invalid("formatlist", "is given lists of different lengths")),
    };
    let lines = (0..length).map(|index| {
        let row =
            values.iter().map(|it| if let Value::List(items) = it { &items[index] } else { it });
        match format(pattern, &row.collect::<Vec<_>>(), budget) {
            Ok(line) => Ok(line.into()),
            Err(EvalError::Unknown(cause)) => Ok(Value::Unknown(cause)),
            Err(error) => Err(error),
        }
    });
    lines.collect::<EvalResult<_>>().map(Value::List)
}
