//! Prints the merged settings, without their secrets and with the origin of each value.

use keelyard_redact::{KeyContext, MASK, RedactionLevel, mask_values, printable, redact};
use serde_json::Value as Json;

use crate::shape::Shape;
use crate::yaml::{Node, Value};
use crate::{Source, Span};

/// The keys of scripts and files that are passed to a machine verbatim, and so may hold secrets.
const OPAQUE: [&str; 6] =
    ["beforeJoin", "afterJoin", "userData", "bottlerocket", "content", "gke.metadata"];
/// The comments start in this column, unless a line is longer.
const COMMENT_COLUMN: usize = 56;

/// Whether the setting at the dotted `path` is, or is part of, a text that may hold anything.
pub fn is_opaque(path: &str) -> bool {
    OPAQUE.iter().any(|key| format!(".{path}.").contains(&format!(".{key}.")))
}

pub(super) fn yaml(merged: &Node, shape: &Shape, files: &[Source]) -> String {
    let mut printer =
        Printer { files: files.iter().map(Origin::of).collect(), text: String::new() };
    printer.children(merged, &masked(merged, shape, ""), "", "");
    printer.text
}

/// The JSON of `node`, with each secret masked. `path` has only the keys that keelyard defines.
fn masked(node: &Node, shape: &Shape, path: &str) -> Json {
    let is_free_form = match shape {
        Shape::Map(each) => matches!(**each, Shape::Any | Shape::Text(_)),
        other => matches!(other, Shape::Any),
    };
    match &node.value {
        _ if is_free_form => {
            let context = if is_opaque(path) { KeyContext::SECRETS } else { KeyContext::default() };
            mask_values(&node.to_json_as_written(), context, &|_| true)
        }
        Value::Null => Json::Null,
        Value::Scalar { text, .. } => {
            // A text that could be a reference instead is a secret that the file spells out.
            let is_literal = shape.is_single_value();
            let is_reference = matches!(path.rsplit('.').next(), Some("env" | "file"));
            if is_literal || is_opaque(path) && !is_reference {
                return MASK.into();
            }
            redact(text, RedactionLevel::Message).into()
        }
        Value::List(items) => items.iter().map(|it| masked(it, shape.item(), path)).collect(),
        Value::Map(entries) => {
            let members = entries.iter().map(|it| {
                if let Some(r#type) = crate::Secret::type_in(it) {
                    return (it.key.to_string(), r#type.into());
                }
                let name = shape.key(&it.key).map_or("", |key| key.name);
                let path = format!("{path}.{name}");
                (it.key.to_string(), masked(&it.node, shape.member(&it.key), &path))
            });
            members.collect()
        }
    }
}

/// A file's name, and the offset at which each of its lines starts.
struct Origin {
    name: String,
    line_starts: Vec<usize>,
}

impl Origin {
    fn of(file: &Source) -> Self {
        let later = file.text().match_indices('\n').map(|(newline, _)| newline + 1);
        Self { name: file.name(), line_starts: [0].into_iter().chain(later).collect() }
    }
}

struct Printer {
    files: Vec<Origin>,
    text: String,
}

impl Printer {
    /// Prints the members of a map or a list. The first line starts with `first` instead of `indent`.
    fn children(&mut self, node: &Node, shown: &Json, first: &str, indent: &str) {
        let starts = || [first].into_iter().chain(std::iter::repeat(indent));
        let deeper = format!("{indent}  ");
        if let Value::List(items) = &node.value {
            for ((index, item), start) in items.iter().enumerate().zip(starts()) {
                match inline(item, &shown[index]) {
                    Some(text) => self.line(&format!("{start}- {text}"), item.span),
                    None => self.children(item, &shown[index], &format!("{start}- "), &deeper),
                }
            }
        }
        for (entry, start) in node.entries().iter().zip(starts()) {
            let (key, shown) = (key(&entry.key), &shown[&**entry.key]);
            if let Some(text) = inline(&entry.node, shown) {
                self.line(&format!("{start}{key}: {text}"), entry.node.span);
            } else {
                self.text.extend([start, &key, ":\n"]);
                self.children(&entry.node, shown, &deeper, &deeper);
            }
        }
    }

    fn line(&mut self, text: &str, span: Span) {
        let Origin { name, line_starts } = &self.files[span.file];
        let line = line_starts.partition_point(|start| *start <= span.start);
        self.text.extend([format!("{text:COMMENT_COLUMN$} # {name}:{line}\n")]);
    }
}

/// The text of a value that fits on its key's line.
fn inline(node: &Node, shown: &Json) -> Option<String> {
    match &node.value {
        Value::Null => Some("null".to_owned()),
        Value::Scalar { text, plain } => {
            let shown = shown.as_str().unwrap_or(text);
            let is_unchanged = shown == &**text && printable(text) == **text;
            Some(if *plain && is_unchanged { shown.to_owned() } else { in_quotes(shown) })
        }
        Value::List(items) => items.is_empty().then(|| "[]".to_owned()),
        Value::Map(entries) => entries.is_empty().then(|| "{}".to_owned()),
    }
}

fn key(text: &str) -> String {
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || "._-/".contains(it))
        && !matches!(text, "" | "-" | "null" | "Null" | "NULL");
    if is_plain { text.to_owned() } else { in_quotes(&redact(text, RedactionLevel::FreeText)) }
}

fn in_quotes(text: &str) -> String {
    printable(&Json::from(text).to_string())
}
