//! Finds secrets by their form, wherever they came from.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::context::{is_harmless, names_a_secret};
use crate::{MASK, RedactionLevel};

/// A regular expression whose capture groups are the secrets.
type Pattern = LazyLock<Regex>;

/// The credentials in a URL. In practice a password may contain `@`, `/` or `#`, although URLs
/// forbid it.
static LOGIN: Pattern =
    LazyLock::new(|| compile(r#"://(?:([^\s"/?#]+)@|([^\s"/?#:@]*:[0-9]*[^\s"0-9/][^\s"@]*)@)"#));
/// The credentials in a Go DSN, which has no scheme.
static BARE_LOGIN: Pattern =
    LazyLock::new(|| compile(r#"([A-Za-z0-9_.-]+:[^\s"]+)@(?:tcp|unix)?\("#));
static QUERY_PARAMETER: Pattern =
    LazyLock::new(|| compile(r#"[?&]([A-Za-z0-9_.-]+)=([^\s&"'`]+)"#));
static PRIVATE_KEY: Pattern = LazyLock::new(|| {
    compile(r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY(?:.*?-----END [A-Z ]*-----|.*))")
});
/// A key and the separator before its value, in YAML, JSON, a flag, or a config file like Redis's.
static ASSIGNMENT: Pattern = LazyLock::new(|| {
    compile(
        r#"(?m)([A-Za-z0-9_.-]+)\\?["']?[ \t]*[:=][ \t]*|(--[A-Za-z0-9_.-]+)[ \t]+|^[ \t]*([A-Za-z_-]+)[ \t]+"#,
    )
});
/// A quoted string, or else the rest of the line.
static VALUE: Pattern = LazyLock::new(|| compile(r#"^(?:"(?:[^"\\]|\\.)*"|'[^'\n]*'|[^\n]*)"#));
static TOKEN: Pattern = LazyLock::new(|| {
    compile(concat!(
        r"(?:Bearer|Basic) ([A-Za-z0-9_.+/=~-]{6,})",
        r"|((?:AKIA|ASIA|AIza|gh[opsur]_|github_pat_|glpat-|xox[abprs]-|[sr]k_live_|eyJ)[A-Za-z0-9_.-]{12,})",
    ))
});
/// A password that a well-known command takes without a word such as `password` before it.
static COMMAND: Pattern = LazyLock::new(|| {
    compile(concat!(
        r"(?:\blogin|\bsshpass|\bmysql)\b[^\n|;&]*? -p[ =]?(\S+)",
        r"|\bcurl\b[^\n|;&]*? (?:-u|--user)[ =]?[^\s:]*:(\S+)",
        r"|\bamazon-ssm-agent\b[^\n|;&]*? -code[ =](\S+)",
        r"|\becho (?:-\w+ )?(?:[^\s:|]*:)?([^\n|]+?) *\|[^\n|]*(?:\b(?:ch)?passwd|--password-stdin)\b",
    ))
});
static LONG_WORD: Pattern = LazyLock::new(|| compile(r"[A-Za-z0-9+]{24,}[A-Za-z0-9+/]*=*"));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are valid constants")
}

pub(crate) fn find(text: &str, level: RedactionLevel) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    // These two checks avoid compiling the patterns in a run that prints no such text.
    if text.contains(['@', '?']) {
        ranges.extend(logins(text));
    }
    if text.contains("PRIVATE KEY") {
        ranges.extend(groups(&PRIVATE_KEY, text));
    }
    if level >= RedactionLevel::ExternalOutput {
        ranges.extend(
            groups(&TOKEN, text).chain(groups(&COMMAND, text)).chain(assigned(text, level)),
        );
    }
    if level >= RedactionLevel::FreeText {
        ranges.extend(opaque_words(text));
    }
    ranges
}

/// Finds the credentials in URLs, and the tokens in their query strings.
pub(crate) fn logins(text: &str) -> impl Iterator<Item = Range<usize>> {
    let tokens = QUERY_PARAMETER.captures_iter(text).filter_map(|found| {
        let is_secret = names_a_secret(&found[1]) || found[1].to_lowercase().ends_with("sig");
        found.get(2).filter(|_| is_secret).map(|value| value.range())
    });
    let logins = groups(&LOGIN, text).chain(groups(&BARE_LOGIN, text));
    logins.filter(|login| !text[login.end..].starts_with("@sha256:")).chain(tokens)
}

fn groups<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> {
    pattern
        .captures_iter(text)
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()))
}

/// Finds the values of keys that name a secret.
fn assigned(text: &str, level: RedactionLevel) -> impl Iterator<Item = Range<usize>> {
    ASSIGNMENT.captures_iter(text).filter_map(move |found| {
        // In a message, a word before a colon or at the start of a line is probably prose and not a
        // key.
        let is_certain = found[0].contains(['=', '"']) || found.get(2).is_some();
        let key = found.iter().skip(1).flatten().next().filter(|key| {
            (is_certain || level >= RedactionLevel::FreeText) && names_a_secret(key.as_str())
        })?;
        let (before, start) = (&text[..key.start()], found.get_match().end());
        let mut value = VALUE.find(&text[start..])?.as_str();
        let is_in_query = before.ends_with(['?', '&']);
        if (is_in_query || key.as_str().starts_with('-')) && !value.starts_with(['"', '\'']) {
            value = value.split(|it| it == ' ' || is_in_query && it == '&').next()?;
        }
        let ends_line = text[start + value.len()..].starts_with('\n');
        if ends_line && value.trim_end_matches(['|', '>', '-', '+', '\r']).is_empty() {
            let depth = before.len() - before.rfind('\n').map_or(0, |newline| newline + 1);
            return Some(start..end_of_block(text, start + value.len(), depth))
                .filter(|block| block.len() > value.len());
        }
        let is_boolean = is_harmless(value.trim_matches('"')) && !value.contains(char::is_numeric);
        (!is_boolean && value != MASK).then_some(start..start + value.len())
    })
}

/// Returns the end of the lines after `from` that are indented by more than `depth`.
fn end_of_block(text: &str, from: usize, depth: usize) -> usize {
    let lines = text[from..].split('\n').skip(1);
    let inside = lines.take_while(|line| line.len() - line.trim_start().len() > depth);
    from + inside.map(|line| line.len() + 1).sum::<usize>()
}

/// Finds tokens and hashes. A secret's hash lets anyone test guesses, but an image digest is only a
/// name.
fn opaque_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let words = LONG_WORD.find_iter(text).filter(|word| {
        word.as_str().bytes().filter(u8::is_ascii_digit).count() >= 2
            && !text[..word.start()].ends_with("@sha256:")
    });
    words.map(|word| word.range())
}
