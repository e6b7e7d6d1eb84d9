//! Date and time functions, on timestamps in the format of RFC 3339.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::invalid;
use crate::budget::{Budget, STEP};
use crate::terraform::convert::{EvalError, EvalResult, string};
use crate::value::Value;

pub(super) fn call(name: &str, arguments: &[Value], budget: &Budget) -> EvalResult<Option<Value>> {
    let time = |value: &Value| {
        Time::parse(&string(value)?).ok_or_else(|| EvalError::expected("a timestamp", value))
    };
    Ok(Some(match (name, arguments) {
        ("formatdate", [pattern, value]) => {
            let pattern = string(pattern)?;
            budget.charge_each(pattern.len(), STEP)?;
            time(value)?.format(&pattern).ok_or_else(|| invalid(name, "has an invalid format"))?
        }
        ("timeadd", [value, text]) => {
            let start = time(value)?;
            (duration(&string(text)?).and_then(|it| start.instant.checked_add(it).ok()))
                .and_then(|instant| Time { instant, ..start }.format("YYYY-MM-DD'T'hh:mm:ssZ"))
                .ok_or_else(|| invalid(name, "is given an invalid duration"))?
        }
        ("timecmp", [left, right]) => {
            (time(left)?.instant.cmp(&time(right)?.instant) as i32).into()
        }
        _ => return Ok(None),
    }))
}

/// Parses a duration such as `-1h30m`: <https://pkg.go.dev/time#ParseDuration>.
fn duration(text: &str) -> Option<SignedDuration> {
    let is_digit = |it: char| it.is_ascii_digit() || it == '.';
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let mut total = SignedDuration::ZERO;
    if rest == "0" {
        return Some(total);
    }
    loop {
        let (amount, after) = rest.split_at(rest.find(|it| !is_digit(it))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_digit).unwrap_or(after.len()));
        let seconds = match unit {
            "h" => 3600.0,
            "m" => 60.0,
            "s" => 1.0,
            "ms" => 1e-3,
            "us" | "µs" | "μs" => 1e-6,
            "ns" => 1e-9,
            _ => return None,
        };
        let part = SignedDuration::try_from_secs_f64(amount.parse::<f64>().ok()? * seconds).ok()?;
        total = total.checked_add(part)?;
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
    }
}

#[derive(Clone, Copy)]
struct Time {
    instant: Timestamp,
    offset: Offset,
}

impl Time {
    fn parse(text: &str) -> Option<Self> {
        // The `jiff` crate also accepts the looser forms of ISO 8601.
        let bytes = text.as_bytes();
        if bytes.get(10) != Some(&b'T') || bytes.get(16) != Some(&b':') {
            return None;
        }
        let instant: Timestamp = text.parse().ok()?;
        let local: DateTime = text.strip_suffix('Z').unwrap_or(text).parse().ok()?;
        let offset = Offset::UTC.to_timestamp(local).ok()?.duration_since(instant);
        Some(Self { instant, offset: offset.try_into().ok()? })
    }

    /// <https://developer.hashicorp.com/terraform/language/functions/formatdate>
    fn format(self, mut rest: &str) -> Option<Value> {
        let (time, mut output) = (self.instant.to_zoned(self.offset.to_time_zone()), String::new());
        let mut is_quoted = false;
        while let Some(next) = rest.chars().next() {
            let mut length = next.len_utf8();
            match next {
                '\'' if rest.starts_with("''") => {
                    length = 2;
                    output.push(next);
                }
                '\'' => is_quoted = !is_quoted,
                'a'..='z' | 'A'..='Z' if !is_quoted => {
                    length = rest.len() - rest.trim_start_matches(next).len();
                    output += &time.strftime(self.specifier(&rest[..length])?).to_string();
                }
                _ => output.push(next),
            }
            rest = &rest[length..];
        }
        (!is_quoted).then(|| output.into())
    }

    /// The equivalent of `verb` in the format of `strftime`.
    fn specifier(self, verb: &str) -> Option<&'static str> {
        Some(match verb {
            "YYYY" => "%Y",
            "YY" => "%y",
            "MMMM" => "%B",
            "MMM" => "%b",
            "MM" => "%m",
            "M" => "%-m",
            "DD" => "%d",
            "D" => "%-d",
            "EEEE" => "%A",
            "EEE" => "%a",
            "hh" => "%H",
            "h" => "%-H",
            "HH" => "%I",
            "H" => "%-I",
            "AA" => "%p",
            "aa" => "%P",
            "mm" => "%M",
            "m" => "%-M",
            "ss" => "%S",
            "s" => "%-S",
            "Z" if self.offset == Offset::UTC => "Z",
            "ZZZ" if self.offset == Offset::UTC => "UTC",
            "ZZZZZ" | "Z" => "%:z",
            "ZZZZ" | "ZZZ" => "%z",
            _ => return None,
        })
    }
}
