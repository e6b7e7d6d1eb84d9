//! Reads sections, which are maps with a fixed set of keys.

use super::{Map, Setting, closest, mismatch, normalized};
use crate::rules;
use crate::shape::Key;
use crate::yaml::{Node, Value};
use crate::{Diagnostic, Diagnostics, Span, Spanned, quoted};

pub(crate) trait Section: Sized {
    fn from_keys(keys: &mut Keys<'_>) -> Option<Self>;

    fn keys() -> Vec<Key>;
}

/// A section that is being read. Any key that no field asks for is reported as unknown.
pub(crate) struct Keys<'a> {
    node: &'a Node,
    asked: Vec<&'static str>,
    /// Whether the section accepts other keys as names that the user chooses.
    is_open: bool,
    pub(crate) report: &'a mut Diagnostics,
}

impl Keys<'_> {
    pub(crate) fn node(&self) -> &Node {
        self.node
    }

    pub(crate) fn span(&self) -> Span {
        self.node.span
    }

    /// The position of `key`, if the file sets it. Its value is not read.
    pub(crate) fn mention(&mut self, key: &'static str) -> Option<Span> {
        self.asked.push(key);
        self.node.get(key).map(|node| node.span)
    }

    /// Reads a group of keys, and also returns the keys that the file sets.
    pub(super) fn group<T: Section>(&mut self) -> Option<(T, Vec<Spanned<&'static str>>)> {
        let first = self.asked.len();
        let group = T::from_keys(self)?;
        let explicit_keys = self.asked[first..].iter().filter_map(|&key| {
            let node = self.node.get(key).filter(|node| !node.is_null())?;
            Some(Spanned { value: key, span: node.span })
        });
        Some((group, explicit_keys.collect()))
    }

    /// Reads the remaining keys as names that the user chooses, except for likely typos of known
    /// keys.
    pub(crate) fn rest<T: Setting>(&mut self) -> Option<Map<String, T>> {
        self.is_open = true;
        let Value::Map(entries) = &self.node.value else { return Map::absent() };
        let rest =
            entries.iter().filter(|entry| !is_known_or_typo(&entry.key, &self.asked)).cloned();
        Map::read(&Node { value: Value::Map(rest.collect()), span: self.span() }, self.report)
    }

    pub(crate) fn take<T: Setting>(
        &mut self,
        key: &'static str,
        default: Option<&str>,
    ) -> Option<T> {
        self.asked.push(key);
        // `local:` with no value selects that section, but `maxPods:` with no value sets nothing.
        let explicit_keys = self
            .node
            .get(key)
            .filter(|node| !node.is_null() || T::READS_NULL || T::shape().is_selected_by_null());
        if let Some(value) = explicit_keys.and_then(|node| T::read(node, self.report)) {
            return Some(value);
        }
        let unstated = match default {
            Some(text) => T::read(&Node::scalar(text, self.span()), self.report),
            None => T::absent(),
        };
        if explicit_keys.is_none() && unstated.is_none() {
            self.report.push(
                Diagnostic::error(rules::MISSING_KEY, self.span(), format!("`{key}` is missing"))
                    .help(format!("add `{key}` with {}", T::shape().description())),
            );
        }
        unstated.or_else(T::placeholder)
    }
}

pub(crate) fn section<T: Section + Setting>(node: &Node, report: &mut Diagnostics) -> Option<T> {
    let entries = match &node.value {
        Value::Map(entries) => &entries[..],
        Value::Null => &[],
        Value::Scalar { .. } | Value::List(_) => return mismatch::<T, _>(node, report),
    };
    let mut keys = Keys { node, asked: Vec::new(), is_open: false, report };
    let section = T::from_keys(&mut keys);
    let Keys { asked, is_open, .. } = keys;
    let is_unknown =
        |key: &str| !asked.contains(&key) && (!is_open || is_known_or_typo(key, &asked));
    for entry in entries.iter().filter(|entry| is_unknown(&entry.key)) {
        // A full report only counts findings, so the costly search for a suggestion is skipped.
        let known = if report.is_full() { Vec::new() } else { T::keys() };
        report.push(unknown_key(&entry.key, entry.key.span, &known));
    }
    section
}

/// Whether `typed` is one of `keys`, or is so similar that it must be a typo.
fn is_known_or_typo(typed: &str, keys: &[&str]) -> bool {
    // Another acronym before the same words is another name, as `efs-csi` is beside `ebs-csi`.
    let has_other_acronym = |key: &str| {
        let words = key.split_once('-').zip(typed.split_once('-'));
        words.is_some_and(|(key, typed)| key.0.len() <= 3 && key.0 != typed.0 && key.1 == typed.1)
    };
    let is_near =
        |key: &str| strsim::damerau_levenshtein(&normalized(typed), &normalized(key)) <= 2;
    keys.iter().any(|key| is_near(key) && !has_other_acronym(key))
}

fn unknown_key(typed: &str, span: Span, known: &[Key]) -> Diagnostic {
    let names = || known.iter().map(|key| key.name).filter(|name| *name != Key::ANY);
    let suggestion =
        closest(typed, names()).map(|name| format!(", did you mean `{name}`?")).unwrap_or_default();
    // Text with spaces may be a line of a script that has lost its indentation. It may hold a
    // secret, so it is not quoted.
    let is_text = suggestion.is_empty() && typed.contains([' ', '=']);
    let message = if is_text {
        "expected a key here, found other text".to_owned()
    } else {
        format!("unknown key {}{suggestion}", quoted(typed))
    };
    Diagnostic::error(rules::UNKNOWN_KEY, span, message)
        .help(format!("the keys here are {}", names().collect::<Vec<_>>().join(", ")))
}
