//! Google Cloud identifiers. Each is validated so that it is safe in the path of a URL.

use std::fmt;

use crate::read::{Setting, parsed};
use crate::shape::Shape;
use crate::yaml::Node;
use crate::{Diagnostics, Name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project(String);

impl Project {
    /// Legacy project IDs start with a domain, as in `example.com:shop`.
    pub(crate) fn new(text: &str) -> Option<Self> {
        let is_id = text.starts_with(|c: char| c.is_ascii_lowercase())
            && text.split(['.', ':']).all(|part| Name::new(part).is_some());
        is_id.then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::str::FromStr for Project {
    /// The help text for an invalid ID.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::new(text)
            .ok_or("write the project's ID, such as `demo-project`, and not its name or number")
    }
}

impl Setting for Project {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, str::parse)
    }

    fn shape() -> Shape {
        Shape::Text("a project ID")
    }

    fn placeholder() -> Option<Self> {
        Self::new("unnamed")
    }
}

/// A region or a zone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location(String);

impl Location {
    pub fn new(text: &str) -> Option<Self> {
        let parts: Vec<_> = text.split('-').collect();
        let is_region =
            |place: &str| place.ends_with(|c: char| c.is_ascii_digit()) && place.len() > 1;
        let is_location = match parts[..] {
            [_, place] => is_region(place),
            [_, place, zone] => {
                is_region(place) && zone.starts_with(|c: char| c.is_ascii_lowercase())
            }
            _ => false,
        };
        (is_location && text.len() < 32 && Name::new(text).is_some()).then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn region(&self) -> &str {
        self.0.match_indices('-').nth(1).map_or(&self.0, |(end, _)| &self.0[..end])
    }

    /// The zone, or `None` if this location is a region.
    pub fn zone(&self) -> Option<&str> {
        (self.region() != self.0).then_some(&self.0)
    }
}

impl Setting for Location {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |text| {
            Self::new(text)
                .ok_or("write a region such as `us-west1`, or a zone such as `us-west1-b`")
        })
    }

    fn shape() -> Shape {
        Shape::Text("a region or zone")
    }
}

/// A reference to a network or a subnet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub project: Option<Project>,
    pub region: Option<String>,
    pub name: Name,
}

impl Reference {
    fn parse(text: &str) -> Option<Self> {
        let parts: Vec<_> = text.split('/').collect();
        let (project, region, name) = match parts[..] {
            [name] => (None, None, name),
            [.., "projects", project, "global", "networks", name] => {
                (Some(Project::new(project)?), None, name)
            }
            [.., "projects", project, "regions", region, "subnetworks", name] => {
                (Some(Project::new(project)?), Some(region.to_owned()), name)
            }
            _ => return None,
        };
        Some(Self { project, region, name: Name::new(name)? })
    }
}

impl Setting for Reference {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |text| {
            Self::parse(text)
                .ok_or("write its name, or its full resource path starting at `projects/`")
        })
    }

    fn shape() -> Shape {
        Shape::Text("a name, resource path or self link")
    }
}

impl fmt::Display for Project {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
