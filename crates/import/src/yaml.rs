//! Writes YAML as a person would: short values on one line, scripts as block scalars, and few quotes.

use keelyard_spec::missing;

use crate::value::Value;

const WIDTH: usize = 100;
/// A value that takes more memory than this is certain not to fit on one line.
const MAX_ONE_LINE_SIZE: usize = 8 << 10;

pub(crate) fn document(file: &Value) -> String {
    let mut text = String::new();
    let mut was_long = false;
    for (key, value) in file.as_members() {
        let entry = entry(key, value, 0);
        let is_long = entry.lines().count() > 1;
        text += if is_long || was_long { "\n" } else { "" };
        text += &entry;
        was_long = is_long;
    }
    text
}

fn entry(key: &str, value: &Value, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let head = format!("{indent}{}:", scalar(key));
    let fits = value.size() < MAX_ONE_LINE_SIZE && head.len() + flow(value).len() < WIDTH;
    match value {
        Value::Map(members)
            if !members.is_empty()
                && (!fits
                    || value.first_unknown().is_some()
                    || members.iter().any(|(_, it)| is_nested(it))) =>
        {
            let entries: Vec<_> =
                members.iter().map(|(key, value)| entry(key, value, depth + 1)).collect();
            format!("{head}\n{}", entries.concat())
        }
        Value::List(items) if !items.is_empty() && (!fits || value.first_unknown().is_some()) => {
            let lines: Vec<_> =
                items.iter().map(|item| format!("{indent}  - {}\n", with_comment(item))).collect();
            format!("{head}\n{}", lines.concat())
        }
        Value::String(text) if suits_block_scalar(text) => {
            let lines: Vec<_> = text
                .lines()
                .map(|it| if it.is_empty() { "\n".to_owned() } else { format!("{indent}  {it}\n") })
                .collect();
            format!("{head} |{}\n{}", if text.ends_with('\n') { "" } else { "-" }, lines.concat())
        }
        _ => format!("{head} {}\n", with_comment(value)),
    }
}

fn is_nested(value: &Value) -> bool {
    match value {
        Value::Map(_) => true,
        Value::String(text) => suits_block_scalar(text),
        _ => false,
    }
}

fn suits_block_scalar(text: &str) -> bool {
    text.trim_end().contains('\n')
        && !text.starts_with(char::is_whitespace)
        && text.trim_end() == text.strip_suffix('\n').unwrap_or(text)
        && text.chars().all(|it| it == '\n' || it == '\t' || !needs_escape(it))
}

fn with_comment(value: &Value) -> String {
    let comment = value.first_unknown().map(|cause| {
        format!("  # {}: {}", cause.location, cause.reason).replace(needs_escape, " ")
    });
    flow(value) + &comment.unwrap_or_default()
}

fn flow(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(boolean) => boolean.to_string(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => scalar(text),
        Value::List(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Map(members) => {
            let members: Vec<_> = members
                .iter()
                .map(|(key, value)| format!("{}: {}", scalar(key), flow(value)))
                .collect();
            format!("{{{}}}", members.join(", "))
        }
        Value::Unknown(_) => format!("{} value", missing::TAG),
    }
}

fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_word = text.chars().all(|it| it.is_ascii_alphanumeric() || "-_./".contains(it));
    // A CIDR range or a duration starts with a digit, but YAML does not read it as a number.
    let is_not_number = text.starts_with(|it: char| it.is_ascii_alphabetic() || it == '/')
        || text.starts_with(|it: char| it.is_ascii_digit())
            && (text.contains('/') || text.ends_with(['h', 'm', 's']));
    if is_word && is_not_number && !KEYWORDS.contains(&&*text.to_ascii_lowercase()) {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
            _ if needs_escape(character) => {
                quoted.extend([format!("\\u{:04x}", u32::from(character))]);
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

fn needs_escape(character: char) -> bool {
    character.is_control()
        || ['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'].contains(&character)
}
