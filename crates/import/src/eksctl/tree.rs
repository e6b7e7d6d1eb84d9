//! The YAML of a config file, in which each node records whether the import has read it.

use std::cell::{Cell, OnceCell};

use anyhow::{Result, anyhow};
use keelyard_spec::{Diagnostics, yaml};

use super::variables;
use crate::budget::{Budget, STEP};

/// A path shows at most this many bytes of a key.
const LONGEST_KEY: usize = 128;
/// These private-use characters stand for the braces of a variable while the text is parsed.
/// `[${A}, ${B}]` is not valid YAML, and substituting first would let a value change the structure.
const MASKED_BRACES: [&str; 2] = ["\u{f0000}", "\u{f0001}"];

pub(super) struct Node {
    /// As in `nodeGroups[0].ssh.allow`.
    pub(super) path: String,
    pub(super) line: usize,
    pub(super) content: Content,
    pub(super) state: Cell<State>,
    /// The document that this scalar holds, once it has been parsed.
    pub(super) embedded: OnceCell<Box<Node>>,
}

pub(super) enum Content {
    Null,
    /// Only a plain scalar, which has no quotes, can be a number or a boolean.
    Scalar {
        text: String,
        is_plain: bool,
    },
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    Unread,
    /// The import has looked inside the node, so each child has a state of its own.
    Opened,
    /// The whole node is accounted for, in the cluster file or in a note.
    Read,
}

impl Node {
    pub(super) fn mark(&self, state: State) {
        self.state.set(self.state.get().max(state));
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Content::Scalar { text, .. } = &self.content { Some(text) } else { None }
    }

    /// eksctl ignores the case of a key, as Go's JSON decoder does.
    pub(super) fn member(&self, name: &str) -> Option<&Self> {
        let Content::Map(members) = &self.content else { return None };
        members.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, node)| node)
    }

    pub(super) fn children(&self) -> Vec<&Self> {
        match &self.content {
            Content::List(items) => items.iter().collect(),
            Content::Map(members) => members.iter().map(|(_, node)| node).collect(),
            _ => self.embedded.get().map(Box::as_ref).into_iter().collect(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        match &self.content {
            Content::Null => true,
            Content::Scalar { text, .. } => text.is_empty(),
            Content::List(items) => items.is_empty(),
            Content::Map(members) => members.is_empty(),
        }
    }
}

/// Parses `text`, which is a file or else the value of `holder`. An error starts with its line.
pub(super) fn documents(text: &str, holder: Option<&Node>, budget: &Budget) -> Result<Vec<Node>> {
    let [open, close] = MASKED_BRACES;
    let masked = variables::replace(text, |it| {
        Ok(Some(text[it.range.clone()].replace('{', open).replace('}', close)))
    });
    let masked = masked.map_err(anyhow::Error::msg)?;
    let line_ends = masked.match_indices('\n').map(|(at, _)| at).collect();
    let builder = Builder { line_ends, holder, budget };
    let mut report = Diagnostics::default();
    let documents = yaml::parse(&masked, &mut report);
    if let Some(error) = report.iter().next() {
        let line = builder.line(error.span.start);
        return Err(anyhow!("line {line}: {}; {}", unmasked(&error.message), error.help));
    }
    let path = holder.map_or("", |it| &it.path);
    documents.iter().flatten().map(|it| builder.node(it, path.to_owned(), it.span.start)).collect()
}

fn unmasked(text: &str) -> String {
    let [open, close] = MASKED_BRACES;
    text.replace(open, "{").replace(close, "}")
}

struct Builder<'a> {
    line_ends: Vec<usize>,
    holder: Option<&'a Node>,
    budget: &'a Budget,
}

impl Builder<'_> {
    fn line(&self, offset: usize) -> usize {
        1 + self.line_ends.partition_point(|end| *end < offset)
    }

    fn node(&self, node: &yaml::Node, path: String, offset: usize) -> Result<Node> {
        self.budget.charge(STEP + path.len())?;
        let content = match &node.value {
            yaml::Value::Null => Content::Null,
            yaml::Value::Scalar { text, plain } => {
                Content::Scalar { text: unmasked(text), is_plain: *plain }
            }
            yaml::Value::List(items) => {
                let each = items.iter().enumerate().map(|(index, item)| {
                    self.node(item, format!("{path}[{index}]"), item.span.start)
                });
                Content::List(each.collect::<Result<_>>()?)
            }
            yaml::Value::Map(entries) => {
                let dot = if path.is_empty() { "" } else { "." };
                let each = entries.iter().map(|entry| {
                    let key = unmasked(&entry.key);
                    let path =
                        format!("{path}{dot}{}", &key[..key.floor_char_boundary(LONGEST_KEY)]);
                    Ok((key, self.node(&entry.node, path, entry.key.span.start)?))
                });
                Content::Map(each.collect::<Result<_>>()?)
            }
        };
        let line = self.holder.map_or_else(|| self.line(offset), |it| it.line);
        Ok(Node { path, line, content, state: Cell::new(State::Unread), embedded: OnceCell::new() })
    }
}
