//! `yamldecode`, which reads a mixture of YAML 1.1 and 1.2:
//! <https://developer.hashicorp.com/terraform/language/functions/yamldecode>.

use std::collections::HashMap;
use std::sync::LazyLock;

use granit_parser::{Event, Parser, ScalarStyle, Tag};
use jiff::civil::DateTime;
use regex::Regex;

use super::{invalid, unsupported};
use crate::budget::{Budget, STEP};
use crate::terraform::convert::{self, EvalError, EvalResult, string};
use crate::terraform::files::without_bom;
use crate::value::Value;

const MAX_DEPTH: usize = 128;
const MERGE_KEY: &str = "<<";

pub(super) fn decode(text: &str, budget: &Budget) -> EvalResult {
    // The lists and maps that are still open, each with its anchor. A map's keys and values alternate.
    let mut open: Vec<(usize, Vec<Value>)> = Vec::new();
    let (mut anchors, mut document) = (HashMap::new(), None);
    budget.charge_each(text.len(), 8)?;
    for event in Parser::new_from_str(without_bom(text)) {
        budget.charge(2 * STEP)?;
        let (anchor, value) = match event.map_err(|_| malformed())?.0 {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push((anchor_id, Vec::new()));
                if open.len() > MAX_DEPTH {
                    return Err(EvalError::too_deep());
                }
                continue;
            }
            end @ (Event::SequenceEnd { .. } | Event::MappingEnd { .. }) => {
                let (anchor, items) = open.pop().ok_or_else(malformed)?;
                let is_list = matches!(end, Event::SequenceEnd { .. });
                (anchor, if is_list { items.into() } else { mapping(items)? })
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                (anchor_id, scalar(&value, style, tag.as_deref())?)
            }
            Event::Alias { anchor_id, .. } => {
                let value = budget.copy(anchors.get(&anchor_id).ok_or_else(malformed)?)?;
                if open.len() + value.depth() > MAX_DEPTH {
                    return Err(EvalError::too_deep());
                }
                (0, value)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, budget.copy(&value)?);
        }
        match open.last_mut() {
            Some((_, items)) => items.push(value),
            None if document.is_none() => document = Some(value),
            None => return Err(invalid("yamldecode", "is given more than one document")),
        }
    }
    document.ok_or_else(malformed)
}

fn malformed() -> EvalError {
    invalid("yamldecode", "is given invalid YAML")
}

fn mapping(items: Vec<Value>) -> EvalResult {
    let (mut items, mut members) = (items.into_iter(), Vec::new());
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        match string(&key)? {
            key if key != MERGE_KEY => members.push((key, value)),
            _ => {
                // Of several maps to merge, the first takes precedence.
                for merged in value.items().iter().rev() {
                    members.extend_from_slice(convert::map(merged)?);
                }
            }
        }
    }
    Ok(Value::object(members))
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> EvalResult {
    let is_plain = matches!(style, ScalarStyle::Plain { .. });
    match tag.map(|it| it.is_yaml_core_schema().then(|| it.suffix())) {
        None | Some(Some("int" | "float" | "bool" | "null" | "timestamp")) if is_plain => {}
        None | Some(Some("str" | "binary")) => return Ok(text.into()),
        Some(_) => return Err(unsupported("yamldecode", "a value with this tag")),
    }
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            false.into()
        }
        _ => number(text).or_else(|| timestamp(text)).unwrap_or_else(|| text.into()),
    })
}

fn number(text: &str) -> Option<Value> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix).filter(|it| !it.starts_with('+')) {
            return u64::from_str_radix(digits, radix).ok().map(|it| Value::Number(it.into()));
        }
    }
    convert::to_number(&text.into()).ok()
}

/// Terraform rewrites a date or a time in the format of RFC 3339.
fn timestamp(text: &str) -> Option<Value> {
    // A time after a `T` has an offset, and a time after a space has none.
    const FORMS: &str = r"(?x-u) ^ (\d{4}) - (\d\d?) - (\d\d?) (?:
        ([Tt\ ]) (\d\d?) : (\d\d?) : (\d\d?) (?: \.\d+ )? (Z | [+-] \d\d : \d\d)? )? $";
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(FORMS).ok());
    // Most strings do not start like a date, and need not wait for the pattern to compile.
    text.get(4..).filter(|it| it.starts_with('-'))?;
    let parts = PATTERN.as_ref()?.captures(text)?;
    let part = |index| parts.get(index).map_or("", |it| it.as_str());
    if matches!(part(4), "T" | "t") == part(8).is_empty() {
        return None;
    }
    let [month, day, hour, minute, second] = [2, 3, 5, 6, 7].map(|it| format!("{:0>2}", part(it)));
    let local = format!("{}-{month}-{day}T{hour}:{minute}:{second}", part(1));
    let offset = if matches!(part(8), "" | "+00:00" | "-00:00") { "Z" } else { part(8) };
    local.parse::<DateTime>().is_ok().then(|| (local + offset).into())
}
