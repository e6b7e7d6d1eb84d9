//! A YAML tree that keeps the position and the spelling of each value.

mod json;
mod parse;

use std::rc::Rc;

pub use json::go_integer;
pub(crate) use parse::{documents, layer};

use crate::budget::Budget;
use crate::{Diagnostics, Span, Spanned};

/// The documents of `text` that are not empty. Returns `None` after an error that stops the parser.
pub fn parse(text: &str, report: &mut Diagnostics) -> Option<Vec<Node>> {
    documents(text, &mut Budget::default(), report)
}

/// A node is cheap to clone, so an alias uses no memory until it is converted.
#[derive(Clone)]
pub struct Node {
    pub value: Value,
    /// A collection or an empty value under a key has the span of that key, because users look for
    /// the key.
    pub span: Span,
}

#[derive(Clone)]
pub enum Value {
    Null,
    /// A scalar is kept as text, so that `1.30` is not 1.3. Only a `plain` scalar, which has no
    /// quotes, can be a number or a boolean.
    Scalar {
        text: Rc<str>,
        plain: bool,
    },
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Clone)]
pub struct Entry {
    pub key: Spanned<Rc<str>>,
    pub node: Node,
    /// Whether the value has the tag `!reset`. No entry has it once the files are merged.
    pub(crate) resets: bool,
}

impl Node {
    pub(crate) fn scalar(text: &str, span: Span) -> Self {
        Self { value: Value::Scalar { text: text.into(), plain: true }, span }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// A copy of this map with one more entry.
    pub(crate) fn with(&self, key: &str, node: Self) -> Self {
        let Value::Map(entries) = &self.value else { return self.clone() };
        let key = Spanned { value: key.into(), span: node.span };
        let added = Entry { key, node, resets: false };
        Self {
            value: Value::Map(entries.iter().cloned().chain([added]).collect()),
            span: self.span,
        }
    }

    /// The entries of a map. Any other node has none.
    pub(crate) fn entries(&self) -> &[Entry] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|entry| &*entry.key.value == key).map(|entry| &entry.node)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The kind of this node, for a message. It omits the text, which may be a secret.
    pub(crate) fn description(&self) -> &'static str {
        match self.value {
            Value::Null => "nothing",
            Value::Scalar { .. } => "a single value",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }
}

/// Parses the booleans of YAML 1.1, which is the version that Kubernetes reads.
pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => {
            Some(true)
        }
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => {
            Some(false)
        }
        _ => None,
    }
}
