//! Masks secrets in the source lines that diagnostics quote.
//!
//! The file may not parse, so this works on the raw text, and masks too much rather than too
//! little.

use serde_json::Value;

use crate::context::names_a_secret;
use crate::{KeyContext, RedactionLevel, Sensitivity};

/// Anything under these keys may be secret, in addition to anything under a key that names a
/// secret.
const SECRET_KEYS: [&str; 9] = [
    "afterJoin",
    "beforeJoin",
    "binaryData",
    "bottlerocket",
    "content",
    "data",
    "stringData",
    "userData",
    "value",
];
/// These keys hold the settings of other programs, which may have any name.
const FREE_KEYS: [&str; 3] = ["env", "metadata", "values"];
/// These keelyard settings sound as if they held a secret, but at most refer to one.
const NON_SECRET_KEYS: [&str; 7] =
    ["bootstrapToken", "key", "kmsKey", "passwordSecret", "private", "requireTokens", "sshKeys"];
/// This limit keeps a huge file fast. A line whose parent keys are further away is masked.
const MAX_LINES_SEARCHED: usize = 10_000;

/// How much of a line is shown, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quoting {
    /// Everything is shown, except for what follows a key that holds secrets.
    Settings,
    /// The key is shown, and so is a value that cannot be a secret.
    HarmlessValues,
    /// Only the key is shown.
    Keys,
}

/// Returns the offset and text of the line that contains `position`, cut `after` bytes past that
/// position. Each masked byte becomes a `*`, so that offsets stay valid.
pub fn masked_line(text: &str, position: usize, after: usize, quoting: Quoting) -> (usize, String) {
    let start = text[..position].rfind('\n').map_or(0, |newline| newline + 1);
    let line = &text[start..text.floor_char_boundary(position + after)];
    let line = line.lines().next().unwrap_or_default().trim_end_matches('\r');
    let shown = match quoting.max(quoting_under_parents(&text[..start], line)) {
        Quoting::Settings => first_guarded_key(line).map_or(line.len(), |(end, _)| end),
        Quoting::HarmlessValues if has_harmless_value(line) || is_markdown_fence(line) => {
            line.len()
        }
        Quoting::HarmlessValues | Quoting::Keys => shown_among_secrets(line),
    };
    let hidden = shown + indentation(&line[shown..])..line.len();
    let mut masked = line.to_owned();
    for range in crate::find(line, RedactionLevel::Setting).into_iter().chain([hidden]) {
        masked.replace_range(range.clone(), &"*".repeat(range.len()));
    }
    // A CI runner interprets this marker anywhere in a line.
    (start, masked.replace("##[", "##*"))
}

/// Judges `line` by the block that contains the previous line, since its own indentation may be the
/// mistake.
fn quoting_under_parents(before: &str, line: &str) -> Quoting {
    if indentation(line) == 0 && key_of(line).is_some() {
        return Quoting::Settings;
    }
    let (mut depth, mut parents, mut quoting) = (usize::MAX, Vec::new(), Quoting::Settings);
    for (distance, earlier) in before.lines().rev().enumerate() {
        if distance > MAX_LINES_SEARCHED {
            return Quoting::Keys;
        }
        if indentation(earlier) < depth && earlier.trim_start().starts_with(|first| first != '#') {
            quoting = quoting.max(first_guarded_key(earlier).map_or(quoting, |(_, it)| it));
            depth = indentation(earlier);
            parents.extend(key_of(earlier).filter(|_| depth < indentation(line)).map(str::trim));
        }
        if depth == 0 {
            break;
        }
    }
    match parents[..] {
        // At this depth in a namespace, a value under any other key may be a secret whose `secrets:`
        // key was forgotten.
        [.., key, _, "namespaces"] if !["labels", "serviceAccounts"].contains(&key) => {
            Quoting::Keys
        }
        // The file may contain nothing but a token.
        [] if !line.contains([':', '`']) => Quoting::Keys,
        _ => quoting,
    }
}

/// Whether `line` opens or closes a Markdown code block, as in YAML that was pasted from a web page.
fn is_markdown_fence(line: &str) -> bool {
    let language = line.trim().strip_prefix("```");
    language.is_some_and(|language| ["", "yaml", "yml", "json"].contains(&language))
}

fn has_harmless_value(line: &str) -> bool {
    key_of(line).is_some_and(|key| {
        let value = Value::from(line[key.len() + 1..].trim().trim_matches(['"', '\'']));
        let context = KeyContext::default().below(key.trim_matches([' ', '\t', '"', '\'']));
        first_guarded_key(line).is_none() && context.sensitivity(&value) <= Sensitivity::Name
    })
}

/// The length of the prefix that is shown: the key, and the value too if it only refers to a
/// secret.
fn shown_among_secrets(line: &str) -> usize {
    let Some(key) = key_of(line) else { return 0 };
    let value = line[key.len() + 1..].trim();
    let is_reference = (value.starts_with("{env: ") || value.starts_with("{file: "))
        && value.find([',', '}', '#']) == Some(value.len() - 1);
    if is_reference { line.len() } else { key.len() + 1 }
}

/// The line's key, including its indentation.
fn key_of(line: &str) -> Option<&str> {
    let (key, value) = line.split_once(':')?;
    let is_word = key.trim_start().chars().all(|c| c.is_alphanumeric() || "-_.\"'".contains(c));
    (is_word && value.chars().next().is_none_or(char::is_whitespace)).then_some(key)
}

/// Finds the end of the first key that may hold secrets, and how much may be shown under that key.
fn first_guarded_key(line: &str) -> Option<(usize, Quoting)> {
    line.match_indices(':').find_map(|(colon, _)| {
        let before = line[..colon].trim_end_matches(['"', '\'', ' ']);
        let key =
            before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next()?;
        let is_typo_of_secrets = key.to_lowercase().starts_with("sec")
            && (6..=8).contains(&key.len())
            && key.ends_with(['s', 't']);
        let is_secret = names_a_secret(key) && !NON_SECRET_KEYS.contains(&key);
        // A typo in a long key must not expose its value.
        let is_meant = |known: &&str| {
            *known == key || known.len() > 7 && strsim::damerau_levenshtein(known, key) <= 2
        };
        if is_secret || is_typo_of_secrets || SECRET_KEYS.iter().any(is_meant) {
            return Some((colon + 1, Quoting::Keys));
        }
        FREE_KEYS.contains(&key).then_some((colon + 1, Quoting::HarmlessValues))
    })
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_markdown_fence_is_shown_but_other_text_after_backticks_is_masked() {
        let quoted = |text| masked_line(text, 0, 100, Quoting::HarmlessValues).1;
        assert_eq!(quoted("```yaml\nkind: Secret"), "```yaml");
        assert_eq!(quoted("```"), "```");
        assert_eq!(quoted("```hunter"), "*********");
    }
}
