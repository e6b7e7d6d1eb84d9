use std::fmt;
use std::str::FromStr;

use crate::Diagnostics;
use crate::read::{Setting, parsed};
use crate::shape::Shape;
use crate::yaml::Node;

/// A DNS label. It is safe in a path, a host name or a command line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(String);

impl Name {
    pub const LONGEST: usize = 63;

    pub fn new(text: &str) -> Option<Self> {
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        let valid = (1..=Self::LONGEST).contains(&text.len())
            && text.chars().all(allowed)
            && text.trim_matches('-') == text;
        valid.then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    /// The help text for an invalid name.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::new(text).ok_or(
            "use 1 to 63 lower-case letters, digits and hyphens, with no hyphen at either end",
        )
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Setting for Name {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, str::parse)
    }

    fn shape() -> Shape {
        Shape::Text("a name")
    }

    fn placeholder() -> Option<Self> {
        Self::new("unnamed")
    }
}
