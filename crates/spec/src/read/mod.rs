//! Turns the YAML tree into settings. It continues after a mistake, so that one run finds all of
//! them.

mod collections;
mod document;
mod keys;
mod scalars;
mod tracked;

pub use collections::{Map, Narrowed};
pub(crate) use document::Document;
pub(crate) use keys::{Keys, Section, section};
pub(crate) use scalars::{choice, parsed};
pub use tracked::Tracked;

use crate::rules;
use crate::shape::Shape;
use crate::yaml::Node;
use crate::{Diagnostic, Diagnostics, Spanned};

/// A type that can be read from a cluster file.
pub(crate) trait Setting: Sized {
    /// Whether this is an `Option`, for which a key with no value differs from an absent key.
    const IS_OPTIONAL: bool = false;
    /// Whether a key with no value is passed to [`Self::read`], although this is not a section.
    const READS_NULL: bool = false;

    /// Returns `None` only after adding an error to `report`.
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self>;

    fn shape() -> Shape;

    /// The value to use if the key is absent. `None` makes the key required.
    fn absent() -> Option<Self> {
        None
    }

    /// A placeholder for a required value that is invalid, so that rules can still check the rest
    /// of the file.
    fn placeholder() -> Option<Self> {
        Self::absent()
    }
}

impl<T: Setting> Setting for Option<T> {
    const IS_OPTIONAL: bool = true;
    const READS_NULL: bool = T::READS_NULL;

    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        T::read(node, report).map(Some)
    }

    fn shape() -> Shape {
        T::shape()
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl<T: Setting> Setting for Box<T> {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        T::read(node, report).map(Self::new)
    }

    fn shape() -> Shape {
        T::shape()
    }
}

impl<T: Setting> Setting for Spanned<T> {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        T::read(node, report).map(|value| Self { value, span: node.span })
    }

    fn shape() -> Shape {
        T::shape()
    }

    fn placeholder() -> Option<Self> {
        T::placeholder().map(|value| Self { value, span: crate::Span::default() })
    }
}

/// Reports that `node` does not have the shape of a `T`.
pub(crate) fn mismatch<T: Setting, Any>(node: &Node, report: &mut Diagnostics) -> Option<Any> {
    let shape = T::shape();
    let message = format!("expected {}, found {}", shape.description(), node.description());
    report
        .push(Diagnostic::error(rules::WRONG_TYPE, node.span, message).help(shape.how_to_write()));
    None
}

/// The word in `known` that `typed` is most likely a typo of.
pub fn closest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = normalized(typed);
    known
        .map(|word| (strsim::damerau_levenshtein(&typed, &normalized(word)), word))
        .filter(|(distance, word)| *distance <= word.len().div_ceil(3))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, word)| word)
}

/// Whether `typed` is so near to `known` that it cannot be a new name of its own. A name with other
/// digits can be, as `gp4` is beside `gp3`.
pub fn is_typo_of(typed: &str, known: &str) -> bool {
    let digits = |word: &str| word.replace(|c: char| !c.is_ascii_digit(), "");
    let distance = strsim::damerau_levenshtein(&normalized(typed), &normalized(known));
    distance <= (known.len() / 4).min(2) && digits(typed) == digits(known)
}

fn normalized(word: &str) -> String {
    word[..word.floor_char_boundary(64)].to_lowercase().replace(['_', '-'], "")
}
