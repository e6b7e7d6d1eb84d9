use std::fmt;
use std::str::FromStr;

use crate::Diagnostics;
use crate::read::{Setting, choice, parsed};
use crate::shape::Shape;
use crate::yaml::Node;

/// The version of the file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApiVersion {
    V1,
}

impl Setting for ApiVersion {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        choice(node, report, &[("keelyard/v1", Self::V1)])
    }

    fn shape() -> Shape {
        Shape::Choice(vec!["keelyard/v1"])
    }
}

/// `1.<minor>`, or `1.<minor>.<patch>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KubernetesVersion {
    pub minor: u64,
    pub patch: Option<u64>,
}

impl KubernetesVersion {
    /// The version that `init` writes. It is the newest minor version that the tests run.
    pub const RECOMMENDED: Self = Self { minor: 34, patch: None };

    fn parse(text: &str) -> Option<Self> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.")?;
        Some(match rest.split_once('.') {
            Some((minor, patch)) => {
                Self { minor: minor.parse().ok()?, patch: Some(patch.parse().ok()?) }
            }
            None => Self { minor: rest.parse().ok()?, patch: None },
        })
    }
}

impl FromStr for KubernetesVersion {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text)
            .ok_or("write a minor version such as `1.34`, or a patch version such as `1.34.3`")
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "1.{}", self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(formatter, ".{patch}"))
    }
}

impl Setting for KubernetesVersion {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, str::parse)
    }

    fn shape() -> Shape {
        Shape::Text("a Kubernetes version")
    }

    fn placeholder() -> Option<Self> {
        Some(Self::RECOMMENDED)
    }
}
