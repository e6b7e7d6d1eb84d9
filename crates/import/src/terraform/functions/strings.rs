//! String functions.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::budget::{Budget, STEP};
use crate::terraform::convert::{EvalResult, integer, string, strings};
use crate::value::Value;

pub(super) fn call(name: &str, arguments: &[Value], budget: &Budget) -> EvalResult<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("lower", [it]) => string(it)?.chars().map(lower).collect::<String>().into(),
        ("upper", [it]) => string(it)?.chars().map(upper).collect::<String>().into(),
        ("title", [it]) => title(&string(it)?).into(),
        ("trimspace", [it]) => string(it)?.trim().into(),
        ("chomp", [it]) => string(it)?.trim_end_matches(['\r', '\n']).into(),
        ("startswith", [it, part]) => string(it)?.starts_with(&string(part)?).into(),
        ("endswith", [it, part]) => string(it)?.ends_with(&string(part)?).into(),
        ("strcontains", [it, part]) => string(it)?.contains(&string(part)?).into(),
        ("trim" | "trimprefix" | "trimsuffix", [it, part]) => {
            let (it, part) = (string(it)?, string(part)?);
            match name {
                "trim" => {
                    let cutset: HashSet<_> = part.chars().collect();
                    it.trim_matches(|character| cutset.contains(&character))
                }
                "trimprefix" => it.strip_prefix(&part).unwrap_or(&it),
                _ => it.strip_suffix(&part).unwrap_or(&it),
            }
            .into()
        }
        ("split", [separator, it]) => split(&string(separator)?, &string(it)?, budget)?,
        ("join", [separator, lists @ ..]) if !lists.is_empty() => {
            let separator = string(separator)?;
            let items = lists.iter().map(strings).collect::<EvalResult<Vec<_>>>()?.concat();
            budget.join(&items, &separator)?.into()
        }
        ("substr", [it, offset, length]) => {
            let (it, offset) = (string(it)?, integer::<isize>(offset)?);
            budget.charge_each(it.len(), cost_of_characters(&it))?;
            let from_end = || characters(&it).count().saturating_add_signed(offset);
            let start = usize::try_from(offset).unwrap_or_else(|_| from_end());
            let length = usize::try_from(integer::<isize>(length)?).unwrap_or(usize::MAX);
            characters(&it).skip(start).take(length).collect::<String>().into()
        }
        ("strrev", [it]) => {
            let it = string(it)?;
            budget.charge_each(it.len(), size_of::<&str>() + cost_of_characters(&it))?;
            characters(&it).collect::<Vec<_>>().into_iter().rev().collect::<String>().into()
        }
        ("indent", [spaces, it]) => {
            let (spaces, it) = (integer(spaces)?, string(it)?);
            budget.charge_each(1 + it.matches('\n').count(), spaces)?;
            it.replace('\n', &format!("\n{}", " ".repeat(spaces))).into()
        }
        _ => return Ok(None),
    }))
}

/// Splits `text` into grapheme clusters, which are what Terraform counts as characters:
/// <https://www.unicode.org/reports/tr29/#Regex_Definitions>.
pub(super) fn characters(mut text: &str) -> impl Iterator<Item = &str> {
    const CLUSTER: &str = r"(?xs) ^(?: \r\n | [\r\n\p{gcb=Control}]
        | (?: \p{gcb=RI}{2} | \p{ExtPict} (?: \p{gcb=Extend}* \p{gcb=ZWJ} \p{ExtPict} )* | . )
          [\p{gcb=Extend}\p{gcb=ZWJ}\p{gcb=SpacingMark}]* )";
    static FIRST: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(CLUSTER).ok());
    std::iter::from_fn(move || {
        let length = match text.as_bytes() {
            [] => return None,
            [b'\r', b'\n', ..] => 2,
            [_] | [..=0x7f, ..=0x7f, ..] => 1,
            _ => FIRST.as_ref()?.find(text)?.end(),
        };
        let first;
        (first, text) = text.split_at(length);
        Some(first)
    })
}

/// The charge for each byte that [`characters`] reads.
pub(super) fn cost_of_characters(text: &str) -> usize {
    if text.is_ascii() { 1 } else { 32 }
}

/// Go changes the case of each character on its own, and never turns one into several.
fn upper(character: char) -> char {
    let mut upper = character.to_uppercase();
    upper.next().filter(|_| upper.len() == 0).unwrap_or(character)
}

fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

pub(in crate::terraform) fn title(text: &str) -> String {
    let words = text.split_inclusive(|it: char| {
        it.is_whitespace() || it.is_ascii() && !it.is_alphanumeric() && it != '_'
    });
    let characters = words.flat_map(|word| {
        let mut characters = word.chars();
        characters.next().map(upper).into_iter().chain(characters)
    });
    characters.collect()
}

fn split(separator: &str, text: &str, budget: &Budget) -> EvalResult {
    // Each character can become a string of its own, which takes far more than one byte.
    if separator.is_empty() {
        budget.charge_each(text.chars().count(), STEP)?;
        return Ok(Value::List(text.chars().map(|it| it.to_string().into()).collect()));
    }
    budget.charge_each(text.split(separator).count(), STEP)?;
    Ok(Value::List(text.split(separator).map(Value::from).collect()))
}
