//! Functions that take a regular expression. Terraform's syntax is Go's:
//! <https://github.com/google/re2/wiki/Syntax>.

use regex::{Captures, Regex, RegexBuilder};

use super::{invalid, unsupported};
use crate::budget::{Budget, STEP};
use crate::terraform::convert::{EvalResult, string};
use crate::value::Value;

/// The limits on a compiled expression, in bytes. Most fit the first, which is far cheaper.
const SIZE_LIMITS: [usize; 2] = [32 << 10, 2 << 20];

pub(super) fn call(name: &str, arguments: &[Value], budget: &Budget) -> EvalResult<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("regex" | "regexall", [pattern, text]) => {
            let (pattern, text) = (Pattern::new(&string(pattern)?, budget)?, string(text)?);
            let mut matches = pattern.matches(&text, budget)?.map(|it| pattern.value(&it?, budget));
            if name == "regex" {
                matches.next().ok_or_else(|| invalid(name, "finds no match"))??
            } else {
                Value::List(matches.collect::<EvalResult<_>>()?)
            }
        }
        ("replace", [text, old, new]) => {
            let (text, old, new) = (string(text)?, string(old)?, string(new)?);
            Search::new(&old, budget)?.replace(&text, &new, budget)?.into()
        }
        _ => return Ok(None),
    }))
}

/// What `replace` looks for.
pub(in crate::terraform) enum Search {
    Text(String),
    Pattern(Pattern),
}

impl Search {
    /// Text between two slashes is a regular expression.
    pub(in crate::terraform) fn new(text: &str, budget: &Budget) -> EvalResult<Self> {
        match text.strip_prefix('/').and_then(|it| it.strip_suffix('/')) {
            Some(pattern) => Pattern::new(pattern, budget).map(Self::Pattern),
            None => Ok(Self::Text(text.to_owned())),
        }
    }

    pub(in crate::terraform) fn replace(
        &self,
        text: &str,
        new: &str,
        budget: &Budget,
    ) -> EvalResult<String> {
        let pattern = match self {
            Self::Text(old) => {
                budget.charge_each(text.matches(old).count(), new.len() + 8)?;
                return Ok(text.replace(old, new));
            }
            Self::Pattern(pattern) => pattern,
        };
        let (mut output, mut copied) = (String::new(), 0);
        let references = new.matches('$').count();
        for captures in pattern.matches(text, budget)? {
            let captures = captures?;
            let whole = captures.get_match();
            budget.charge(new.len() + references.saturating_mul(whole.len()))?;
            output.push_str(&text[copied..whole.start()]);
            captures.expand(new, &mut output);
            copied = whole.end();
        }
        Ok(output + &text[copied..])
    }
}

pub(in crate::terraform) struct Pattern {
    regex: Regex,
    /// The charge for searching one byte, which grows with the size of the compiled expression.
    cost: usize,
}

impl Pattern {
    pub(super) fn new(go: &str, budget: &Budget) -> EvalResult<Self> {
        budget.charge_each(go.len(), 8 * STEP)?;
        let pattern = from_go(go);
        for limit in SIZE_LIMITS {
            budget.charge(limit)?;
            if let Ok(regex) = RegexBuilder::new(&pattern).size_limit(limit).build() {
                return Ok(Self { regex, cost: limit >> 8 });
            }
        }
        Err(unsupported("regex", "this regular expression"))
    }

    pub(super) fn matches<'a>(
        &'a self,
        text: &'a str,
        budget: &'a Budget,
    ) -> EvalResult<impl Iterator<Item = EvalResult<Captures<'a>>>> {
        budget.charge_each(text.len(), self.cost)?;
        Ok(self.regex.captures_iter(text).map(|captures| {
            // The search for the next match may read the rest of the text again.
            budget.charge(STEP + (text.len() - captures.get_match().end()) / 16)?;
            Ok(captures)
        }))
    }

    /// The whole match, a list of the groups, or a map of the named groups.
    fn value(&self, captures: &Captures<'_>, budget: &Budget) -> EvalResult {
        budget.charge_each(captures.len(), STEP + captures.get_match().len())?;
        let groups = captures.iter().skip(1).map(|it| Value::from(it.map(|it| it.as_str())));
        let names: Vec<_> = self.regex.capture_names().flatten().map(str::to_owned).collect();
        Ok(match (groups.len(), names.len()) {
            (0, _) => captures.get_match().as_str().into(),
            (_, 0) => Value::List(groups.collect()),
            (all, with_name) if all == with_name => {
                Value::Map(names.into_iter().zip(groups).collect())
            }
            _ => return Err(invalid("regex", "has both named and unnamed groups")),
        })
    }
}

/// Rewrites the parts of Go's syntax that the `regex` crate reads differently.
fn from_go(mut rest: &str) -> String {
    let (mut output, mut in_class) = (String::new(), false);
    while let Some(next) = rest.chars().next() {
        let through = |end: &str| rest.find(end).map(|at| at + end.len());
        let mut length = next.len_utf8();
        match next {
            '\\' if rest.starts_with(r"\Q") => {
                length = through(r"\E").unwrap_or(rest.len());
                let quoted = &rest[2..length];
                output += &regex::escape(quoted.strip_suffix(r"\E").unwrap_or(quoted));
            }
            '\\' if [r"\p{", r"\P{", r"\x{"].iter().any(|it| rest.starts_with(it)) => {
                length = through("}").unwrap_or(rest.len());
                output += &rest[..length];
            }
            '\\' => {
                length += rest[1..].chars().next().map_or(0, char::len_utf8);
                output += escape_from_go(&rest[..length]);
            }
            '[' if !in_class => {
                // A `]` at the start of a class is a literal.
                let starts = ["[^]", "[^", "[]"];
                length = starts.iter().find(|it| rest.starts_with(**it)).map_or(1, |it| it.len());
                output += &rest[..length];
                in_class = true;
            }
            '[' if starts_with_named_class(rest) => {
                length = through(":]").unwrap_or(length);
                output += &rest[..length];
            }
            // Go has neither nested classes nor operations on classes.
            '[' | '&' | '~' if in_class => output.extend(['\\', next]),
            '-' if in_class && rest.starts_with("--") => output += r"\-",
            '{' if !starts_with_repetition(rest) => output += r"\{",
            _ => {
                in_class &= next != ']';
                output.push(next);
            }
        }
        rest = &rest[length..];
    }
    output
}

/// Go's classes and word boundaries cover only ASCII.
fn escape_from_go(escape: &str) -> &str {
    match escape {
        r"\d" => "[0-9]",
        r"\D" => "[^0-9]",
        r"\w" => "[[:word:]]",
        r"\W" => "[[:^word:]]",
        r"\s" => r"[\t\n\f\r ]",
        r"\S" => r"[^\t\n\f\r ]",
        r"\b" => r"(?-u:\b)",
        r"\B" => r"(?-u:\B)",
        r"\<" => "<",
        r"\>" => ">",
        other => other,
    }
}

/// Whether `text` starts like `[:alpha:]`.
fn starts_with_named_class(text: &str) -> bool {
    let is_name = |it: char| it.is_ascii_lowercase() || it == '^';
    text.strip_prefix("[:").is_some_and(|it| it.trim_start_matches(is_name).starts_with(":]"))
}

/// Whether `text` starts like `{2}` or `{2,5}`. To Go, any other `{` is a literal.
fn starts_with_repetition(text: &str) -> bool {
    let counts = &text[1..];
    counts.starts_with(|it: char| it.is_ascii_digit())
        && counts.trim_start_matches(|it: char| it.is_ascii_digit() || it == ',').starts_with('}')
}
