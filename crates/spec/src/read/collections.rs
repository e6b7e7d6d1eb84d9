//! Reads lists, and maps whose keys the user chooses. An invalid entry is reported and left out.

use super::{Setting, mismatch};
use crate::rules;
use crate::shape::Shape;
use crate::yaml::{Node, Value};
use crate::{Diagnostic, Diagnostics, Spanned};

/// A single value stands for a list of one.
impl<T: Setting> Setting for Vec<T> {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        match &node.value {
            Value::List(items) => {
                let valid: Self = items.iter().filter_map(|item| T::read(item, report)).collect();
                // If every item is invalid, rules must not see an empty list and report that too.
                (items.is_empty() || !valid.is_empty()).then_some(valid)
            }
            Value::Scalar { .. } => T::read(node, report).map(|item| vec![item]),
            Value::Null | Value::Map(_) => mismatch::<Self, _>(node, report),
        }
    }

    fn shape() -> Shape {
        Shape::List(Box::new(T::shape()))
    }

    fn absent() -> Option<Self> {
        Some(Self::new())
    }
}

/// The things that a permission is limited to. There is at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Narrowed<T>(pub Vec<T>);

impl<T: Setting> Setting for Narrowed<T> {
    /// A key whose items are commented out must not widen the permission.
    const READS_NULL: bool = true;

    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        let items = if node.is_null() { Vec::new() } else { Vec::read(node, report)? };
        if items.is_empty() {
            report.push(
                Diagnostic::error(rules::INVALID_VALUE, node.span, "this list is empty")
                    .help("add an item; only without this key is there no limit"),
            );
            return None;
        }
        Some(Self(items))
    }

    fn shape() -> Shape {
        Vec::<T>::shape()
    }
}

/// A map whose keys the user chooses. It is sorted by key, so the order in the file never matters.
#[derive(Clone, Debug, PartialEq)]
pub struct Map<K, V>(Vec<(Spanned<K>, V)>);

/// A later entry replaces an earlier one with the same key.
impl<K: Ord, V> FromIterator<(Spanned<K>, V)> for Map<K, V> {
    fn from_iter<I: IntoIterator<Item = (Spanned<K>, V)>>(entries: I) -> Self {
        let by_key: std::collections::BTreeMap<_, _> =
            entries.into_iter().map(|(key, it)| (key.value, (key.span, it))).collect();
        Self(by_key.into_iter().map(|(value, (span, it))| (Spanned { value, span }, it)).collect())
    }
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K, V> Map<K, V> {
    pub fn iter(&self) -> impl Iterator<Item = (&Spanned<K>, &V)> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Spanned<K>> {
        self.0.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.0.iter().map(|(_, value)| value)
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (&K, &mut V)> {
        self.0.iter_mut().map(|(key, value)| (&key.value, value))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<K: ToString, V: Clone> Map<K, Spanned<V>> {
    /// The entries without their positions in the file.
    pub fn to_plain<Plain: FromIterator<(String, V)>>(&self) -> Plain {
        self.iter().map(|(key, value)| (key.value.to_string(), value.value.clone())).collect()
    }
}

impl<K: Setting + Ord, V: Setting> Setting for Map<K, V> {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        let entries = match &node.value {
            Value::Map(entries) => &entries[..],
            Value::Null => &[],
            Value::Scalar { .. } | Value::List(_) => return mismatch::<Self, _>(node, report),
        };
        let mut pairs: Vec<(Spanned<K>, V)> = entries
            .iter()
            .filter_map(|entry| {
                let key = Spanned::read(&Node::scalar(&entry.key, entry.key.span), report);
                key.zip(V::read(&entry.node, report))
            })
            .collect();
        pairs.sort_by(|(left, _), (right, _)| left.value.cmp(&right.value));
        // Keys that differ in the YAML may be equal once they are trimmed, as `a` and `"a "` are.
        pairs.dedup_by(|(second, _), (first, _)| {
            let same = first.value == second.value;
            if same {
                report.push(
                    Diagnostic::error(rules::DUPLICATE_KEY, second.span, "duplicate name")
                        .related(first.span, "first set here")
                        .help("remove one of the two"),
                );
            }
            same
        });
        Some(Self(pairs))
    }

    fn shape() -> Shape {
        Shape::Map(Box::new(V::shape()))
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }
}
