//! Keeps secrets out of the lines that diagnostics quote.
//!
//! It goes by the look of the text, because the file may not parse, and errs towards hiding.

use serde_json::Value;

use crate::place::names_a_secret;
use crate::{Place, Scrutiny, Sensitivity};

/// Whatever is under these may be secret, beside what is under a key that names a secret.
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
/// Under these are the settings of other programs, which may have any name.
const FREE_KEYS: [&str; 3] = ["env", "metadata", "values"];
/// Settings of keelyard's that sound like a secret's, and only name one.
const INNOCENT_KEYS: [&str; 7] =
    ["bootstrapToken", "key", "kmsKey", "passwordSecret", "private", "requireTokens", "sshKeys"];
/// Keeps a huge file quick. A line whose parents are further off is hidden.
const FARTHEST: usize = 10_000;

/// How much of a line shows, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quoting {
    /// All but what follows a key that holds secrets.
    Settings,
    /// The key, and a value that cannot be a secret.
    HarmlessValues,
    Keys,
}

/// The line of `text` that holds `position`, up to `after` bytes past it, and where that line starts.
/// Each hidden byte becomes a `*`, so that positions hold.
pub fn masked_line(text: &str, position: usize, after: usize, quoting: Quoting) -> (usize, String) {
    let start = text[..position].rfind('\n').map_or(0, |newline| newline + 1);
    let line = &text[start..text.floor_char_boundary(position + after)];
    let line = line.lines().next().unwrap_or_default().trim_end_matches('\r');
    let shown = match quoting.max(quoting_under_parents(&text[..start], line)) {
        Quoting::Settings => first_guarded_key(line).map_or(line.len(), |(end, _)| end),
        Quoting::HarmlessValues if has_harmless_value(line) => line.len(),
        Quoting::HarmlessValues | Quoting::Keys => shown_among_secrets(line),
    };
    let hidden = shown + indentation(&line[shown..])..line.len();
    let mut masked = line.to_owned();
    for range in crate::find(line, Scrutiny::Setting).into_iter().chain([hidden]) {
        masked.replace_range(range.clone(), &"*".repeat(range.len()));
    }
    // A CI runner obeys this anywhere in a line.
    (start, masked.replace("##[", "##*"))
}

/// By the block that the line above lies in, since this line's indentation may be the mistake.
fn quoting_under_parents(before: &str, line: &str) -> Quoting {
    if indentation(line) == 0 && key_of(line).is_some() {
        return Quoting::Settings;
    }
    let (mut depth, mut parents, mut quoting) = (usize::MAX, Vec::new(), Quoting::Settings);
    for (distance, earlier) in before.lines().rev().enumerate() {
        if distance > FARTHEST {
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
        // So deep in a namespace, anything but a label is a secret whose `secrets:` was forgotten.
        [.., key, _, "namespaces"] if key != "labels" => Quoting::Keys,
        // It may be a file with nothing but a token in it.
        [] if !line.contains([':', '`']) => Quoting::Keys,
        _ => quoting,
    }
}

fn has_harmless_value(line: &str) -> bool {
    key_of(line).is_some_and(|key| {
        let value = Value::from(line[key.len() + 1..].trim().trim_matches(['"', '\'']));
        let place = Place::default().below(key.trim_matches([' ', '\t', '"', '\'']));
        first_guarded_key(line).is_none() && place.sensitivity(&value) <= Sensitivity::Name
    })
}

/// A key is shown, and so is a value that only says where the secret is.
fn shown_among_secrets(line: &str) -> usize {
    let Some(key) = key_of(line) else { return 0 };
    let value = line[key.len() + 1..].trim();
    let is_reference = (value.starts_with("{env: ") || value.starts_with("{file: "))
        && value.find([',', '}', '#']) == Some(value.len() - 1);
    if is_reference { line.len() } else { key.len() + 1 }
}

/// With its indentation.
fn key_of(line: &str) -> Option<&str> {
    let (key, value) = line.split_once(':')?;
    let is_word = key.trim_start().chars().all(|c| c.is_alphanumeric() || "-_.\"'".contains(c));
    (is_word && value.chars().next().is_none_or(char::is_whitespace)).then_some(key)
}

/// Where the first key ends under which there may be secrets, and how much may show under it.
fn first_guarded_key(line: &str) -> Option<(usize, Quoting)> {
    line.match_indices(':').find_map(|(colon, _)| {
        let before = line[..colon].trim_end_matches(['"', '\'', ' ']);
        let key =
            before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next()?;
        let is_slip_for_secrets = key.to_lowercase().starts_with("sec")
            && (6..=8).contains(&key.len())
            && key.ends_with(['s', 't']);
        let is_secret = names_a_secret(key) && !INNOCENT_KEYS.contains(&key);
        // A slip in a long key must not leave its value in the open.
        let is_meant = |known: &&str| {
            *known == key || known.len() > 7 && strsim::damerau_levenshtein(known, key) <= 2
        };
        if is_secret || is_slip_for_secrets || SECRET_KEYS.iter().any(is_meant) {
            return Some((colon + 1, Quoting::Keys));
        }
        FREE_KEYS.contains(&key).then_some((colon + 1, Quoting::HarmlessValues))
    })
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
