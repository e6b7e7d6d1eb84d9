//! Finds the settings of a cluster file that a target does not support.
//!
//! The search compares the file's YAML with the declared [`Shape`], so it covers a field of any
//! type, and never mistakes a default for something that the user wrote.

use crate::read::{Document, Section};
use crate::shape::{Key, Restriction, Shape};
use crate::yaml::{self, Node, Value};
use crate::{Cluster, Diagnostic, Span, TargetKind, rules};

impl Cluster {
    /// An `unsupported-setting` error for each key or value that the target does not support.
    pub fn unsupported_settings(&self) -> Vec<Diagnostic> {
        let target = self.target.kind();
        let (_, removed) = Filter::for_target(target).run(&self.document);
        // The section of a second target is reported as `two-targets`.
        let removed = removed.into_iter().filter(|it| !it.is_target_section());
        let error = |Removed { key, value, span, reason, .. }| {
            let (setting, remedy) = match value {
                Some(value) => (format!("{key}: {value}"), "use another value, or remove it"),
                None => (key.to_owned(), "remove this setting"),
            };
            let message = format!("`{setting}` is not supported on `{target}`");
            Diagnostic::error(rules::UNSUPPORTED_SETTING, span, message)
                .help(format!("{reason}; {remedy}"))
        };
        removed.map(error).collect()
    }
}

/// A setting that a [`Filter`] has removed.
pub(crate) struct Removed {
    /// The path of the enclosing section, such as `pools.games`. It is empty at the top level.
    pub(crate) section: String,
    pub(crate) key: &'static str,
    /// The unsupported value, if the key itself is supported.
    value: Option<&'static str>,
    span: Span,
    reason: &'static str,
}

impl Removed {
    fn is_target_section(&self) -> bool {
        self.section.is_empty() && TargetKind::ALL.iter().any(|it| it.as_str() == self.key)
    }
}

/// Removes the settings that one target does not support from a document.
pub(crate) struct Filter {
    target: TargetKind,
    is_rehearsal: bool,
    path: Vec<String>,
    removed: Vec<Removed>,
}

impl Filter {
    fn for_target(target: TargetKind) -> Self {
        Self { target, is_rehearsal: false, path: Vec::new(), removed: Vec::new() }
    }

    /// A filter for `local` that also removes the settings marked `not_rehearsed`.
    pub(crate) fn for_rehearsal() -> Self {
        Self { is_rehearsal: true, ..Self::for_target(TargetKind::Local) }
    }

    pub(crate) fn run(mut self, Document { root, .. }: &Document) -> (Node, Vec<Removed>) {
        (self.node(root, &Shape::Section(Cluster::keys())), self.removed)
    }

    fn node(&mut self, node: &Node, shape: &Shape) -> Node {
        let value = match (shape, &node.value) {
            // A rehearsal keeps a reference to a cloud's secret, and gives it a placeholder.
            _ if self.is_rehearsal && shape.is_single_value() => node.value.clone(),
            (Shape::Section(keys), Value::Map(entries)) => {
                let mut kept = entries.to_vec();
                for key in keys.iter().filter(|key| key.name != Key::ANY) {
                    kept.retain_mut(|entry| {
                        *entry.key.value != *key.name || self.setting(key, &mut entry.node)
                    });
                }
                Value::Map(kept.into())
            }
            (Shape::Map(shape), Value::Map(entries)) => {
                let mut entries = entries.to_vec();
                for entry in &mut entries {
                    self.child(&entry.key, &mut entry.node, shape);
                }
                Value::Map(entries.into())
            }
            (Shape::List(shape), Value::List(items)) => {
                Value::List(items.iter().map(|item| self.node(item, shape)).collect())
            }
            (Shape::Either(shapes), _) => {
                // A setting with several forms counts as one value, so errors point at all of it.
                let before = self.removed.len();
                let kept = shapes.iter().fold(node.clone(), |kept, shape| self.node(&kept, shape));
                self.removed[before..].iter_mut().for_each(|removed| removed.span = node.span);
                return kept;
            }
            _ => node.value.clone(),
        };
        Node { value, span: node.span }
    }

    fn child(&mut self, name: &str, node: &mut Node, shape: &Shape) {
        self.path.push(name.to_owned());
        *node = self.node(node, shape);
        self.path.pop();
    }

    /// Filters the value of `key`, and returns whether the key stays.
    fn setting(&mut self, key: &Key, node: &mut Node) -> bool {
        let support = key.support;
        if !support.key.allows(self.target) || self.is_rehearsal && !support.is_rehearsed {
            if let Some(span) = self.span_of(key, node) {
                self.record(key, None, span, support.key);
            }
            return false;
        }
        let before = self.removed.len();
        for &(value, restriction) in support.values {
            if !restriction.allows(self.target) {
                for item in items(node).iter().filter(|item| is_value(item, value)) {
                    self.record(key, Some(value), item.span, restriction);
                }
            }
        }
        let stays = self.removed.len() == before;
        self.child(key.name, node, &key.shape);
        stays
    }

    /// Where to report the unsupported `key`, or `None` if its value sets nothing.
    fn span_of(&self, key: &Key, node: &Node) -> Option<Span> {
        if node.is_null() && !key.is_set_by_null {
            return None;
        }
        if !key.support.empty_on.contains(&self.target) {
            return Some(node.span);
        }
        match (&key.shape, &node.value) {
            (Shape::Section(keys), _) => {
                keys.iter().find_map(|key| self.span_of(key, node.get(key.name)?))
            }
            (Shape::Map(_), Value::Map(entries)) => {
                entries.iter().min_by_key(|entry| &entry.key.value).map(|entry| entry.key.span)
            }
            _ => None,
        }
    }

    fn record(&mut self, key: &Key, value: Option<&'static str>, span: Span, why: Restriction) {
        let section = self.path.join(".");
        self.removed.push(Removed { section, key: key.name, value, span, reason: why.reason });
    }
}

/// A single value stands for a list of one.
fn items(node: &Node) -> &[Node] {
    match &node.value {
        Value::List(items) => items,
        _ => std::slice::from_ref(node),
    }
}

/// Booleans are compared by meaning, because `yes` is `true`.
fn is_value(node: &Node, value: &str) -> bool {
    node.text().map(str::trim).is_some_and(|text| {
        text == value || yaml::boolean(value).is_some_and(|it| yaml::boolean(text) == Some(it))
    })
}
