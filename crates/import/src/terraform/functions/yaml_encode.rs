//! `yamlencode`. The text has to be exactly Terraform's, because it may be hashed or become user data.

use crate::budget::Budget;
use crate::terraform::convert::{self, EvalResult};
use crate::value::Value;

/// A quoted string is folded at its first space past this column.
const WIDTH: usize = 80;
/// A longer key is written after `?`, with its value on the next line.
const LONGEST_SIMPLE_KEY: usize = 128;
const LINE_BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

pub(super) fn encode(value: &Value, budget: &Budget) -> EvalResult<String> {
    // Every two characters can become a line with the deepest indentation.
    budget.require(convert::known(value)?.size(), 8 + value.depth())?;
    let mut writer = Writer::default();
    writer.value(value, 0);
    writer.end_line();
    if matches!(value, Value::Null | Value::Bool(_) | Value::Number(_)) {
        writer.write("...\n");
    }
    Ok(writer.text)
}

#[derive(Default)]
struct Writer {
    text: String,
    column: usize,
}

impl Writer {
    fn write(&mut self, text: &str) {
        self.text += text;
        self.column = match text.rsplit_once('\n') {
            Some((_, last)) => last.chars().count(),
            None => self.column + text.chars().count(),
        };
    }

    fn end_line(&mut self) {
        if self.column > 0 {
            self.write("\n");
        }
    }

    fn start_line(&mut self, indent: usize) {
        self.end_line();
        self.write(&" ".repeat(indent));
    }

    /// Writes `value` at the current position. Its further lines are indented by `indent`.
    fn value(&mut self, value: &Value, indent: usize) {
        match value {
            Value::List(items) if items.is_empty() => self.write("[]"),
            Value::Map(members) if members.is_empty() => self.write("{}"),
            Value::List(items) => {
                for (position, item) in items.iter().enumerate() {
                    if position > 0 {
                        self.start_line(indent);
                    }
                    self.write("- ");
                    self.value(item, indent + 2);
                }
            }
            Value::Map(members) => {
                for (position, (key, member)) in convert::sorted(members).into_iter().enumerate() {
                    if position > 0 {
                        self.start_line(indent);
                    }
                    self.member(key, member, indent);
                }
            }
            Value::String(text) => self.string(text, indent.max(2)),
            other => self.write(other.string().as_deref().unwrap_or("null")),
        }
    }

    fn member(&mut self, key: &str, value: &Value, indent: usize) {
        if key.len() > LONGEST_SIMPLE_KEY || key.contains(LINE_BREAKS) {
            self.write("? ");
            self.string(key, indent + 2);
            self.start_line(indent);
            self.write(": ");
            return self.value(value, indent + 2);
        }
        self.quoted(key, None);
        self.write(":");
        let is_block = |it: &Value| !it.is_empty() && it.string().is_none();
        let indent =
            if is_block(value) && matches!(value, Value::List(_)) { indent } else { indent + 2 };
        if is_block(value) {
            self.start_line(indent);
        } else {
            self.write(" ");
        }
        self.value(value, indent);
    }

    fn string(&mut self, text: &str, indent: usize) {
        let suits_block = text.contains('\n')
            && text.chars().all(is_printable)
            && !text.split('\n').any(|line| line.ends_with(' '));
        if !suits_block {
            return self.quoted(text, Some(indent));
        }
        self.write(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        self.write(match text.strip_suffix('\n') {
            None => "-\n",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+\n",
            Some(_) => "\n",
        });
        for line in text.split_inclusive('\n') {
            if line != "\n" {
                self.start_line(indent);
            }
            self.write(line);
        }
    }

    /// A long string is folded only if it has an `indent` for its further lines.
    fn quoted(&mut self, text: &str, indent: Option<usize>) {
        self.write("\"");
        for (at, character) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
            let is_gap = character == ' '
                && !before.is_empty()
                && !before.ends_with(' ')
                && !after.is_empty();
            match indent.filter(|_| is_gap && self.column > WIDTH) {
                Some(indent) => {
                    self.start_line(indent);
                    self.write(if after.starts_with(' ') { "\\" } else { "" });
                }
                None => self.write(&escaped(character)),
            }
        }
        self.write("\"");
    }
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && character != '\u{feff}'
}

fn escaped(character: char) -> String {
    const SHORT: [(char, char); 14] = [
        ('\0', '0'),
        ('\x07', 'a'),
        ('\x08', 'b'),
        ('\t', 't'),
        ('\n', 'n'),
        ('\x0b', 'v'),
        ('\x0c', 'f'),
        ('\r', 'r'),
        ('\x1b', 'e'),
        ('"', '"'),
        ('\\', '\\'),
        ('\u{85}', 'N'),
        ('\u{2028}', 'L'),
        ('\u{2029}', 'P'),
    ];
    if let Some((_, letter)) = SHORT.iter().find(|(it, _)| *it == character) {
        return format!("\\{letter}");
    }
    match u32::from(character) {
        _ if is_printable(character) => character.into(),
        code @ ..=0xff => format!("\\x{code:02X}"),
        code @ ..=0xffff => format!("\\u{code:04X}"),
        code => format!("\\U{code:08X}"),
    }
}
