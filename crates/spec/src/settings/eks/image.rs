//! The AMIs that EKS offers.

use std::fmt;

use crate::Diagnostics;
use crate::read::{Setting, choice, parsed};
use crate::shape::Shape;
use crate::yaml::Node;

/// A family of operating systems. All AMIs of a family take the same kind of user data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Al2023,
    Al2,
    Bottlerocket,
    Windows,
    Custom,
}

impl Family {
    pub const ALL: [Self; 5] =
        [Self::Al2023, Self::Al2, Self::Bottlerocket, Self::Windows, Self::Custom];

    /// The device that holds container images and pods, and its default size in GiB. Both are
    /// unknown for a custom AMI.
    pub fn main_disk(self) -> Option<(&'static str, u32)> {
        match self {
            Self::Al2023 | Self::Al2 => Some(("/dev/xvda", 20)),
            Self::Bottlerocket => Some(("/dev/xvdb", 20)),
            Self::Windows => Some(("/dev/sda1", 50)),
            Self::Custom => None,
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Al2023 => "AL2023",
            Self::Al2 => "AL2",
            Self::Bottlerocket => "Bottlerocket",
            Self::Windows => "Windows",
            Self::Custom => "a custom OS",
        })
    }
}

/// The properties of an instance type that decide which AMI it needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Processor {
    pub is_arm: bool,
    pub has_nvidia: bool,
    pub has_neuron: bool,
}

/// An operating system, independent of the CPU architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Os {
    pub family: Family,
    /// The prefix of the names of its AMI types.
    prefix: &'static str,
}

const SYSTEMS: [(&str, Os); 10] = [
    ("al2023", Os::DEFAULT),
    ("al2", Os::new(Family::Al2, "AL2")),
    ("bottlerocket", Os::new(Family::Bottlerocket, "BOTTLEROCKET")),
    ("windows-2019-core", Os::new(Family::Windows, "WINDOWS_CORE_2019")),
    ("windows-2019-full", Os::new(Family::Windows, "WINDOWS_FULL_2019")),
    ("windows-2022-core", Os::new(Family::Windows, "WINDOWS_CORE_2022")),
    ("windows-2022-full", Os::new(Family::Windows, "WINDOWS_FULL_2022")),
    ("windows-2025-core", Os::new(Family::Windows, "WINDOWS_CORE_2025")),
    ("windows-2025-full", Os::new(Family::Windows, "WINDOWS_FULL_2025")),
    ("custom", Os::new(Family::Custom, "CUSTOM")),
];

impl Os {
    pub const DEFAULT: Self = Self::new(Family::Al2023, "AL2023");

    const fn new(family: Family, prefix: &'static str) -> Self {
        Self { family, prefix }
    }

    /// A value of `os` that has this family.
    pub fn word_for(family: Family) -> Option<&'static str> {
        SYSTEMS.iter().rfind(|(_, os)| os.family == family).map(|(word, _)| *word)
    }

    /// The AMI type for `Processor`, with drivers for its accelerator if there is such a type.
    /// Windows exists only for x86-64.
    pub fn ami_type(self, Processor { is_arm, has_nvidia, has_neuron }: Processor) -> AmiType {
        let architecture = match self.family {
            Family::Custom => "",
            Family::Al2023 | Family::Al2 | Family::Bottlerocket if is_arm => "_ARM_64",
            _ => "_x86_64",
        };
        let variant = match self.family {
            Family::Al2023 | Family::Bottlerocket if has_nvidia => "_NVIDIA",
            Family::Al2023 if has_neuron => "_NEURON",
            Family::Al2023 => "_STANDARD",
            Family::Al2 if !is_arm && (has_nvidia || has_neuron) => "_GPU",
            _ => "",
        };
        AmiType { family: self.family, name: format!("{}{architecture}{variant}", self.prefix) }
    }
}

impl Setting for Os {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        choice(node, report, &SYSTEMS)
    }

    fn shape() -> Shape {
        Shape::Choice(SYSTEMS.map(|(word, _)| word).into())
    }
}

/// An AMI type as EKS names it, such as `AL2023_ARM_64_STANDARD`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AmiType {
    pub family: Family,
    name: String,
}

impl AmiType {
    /// Accepts any name in a known family, because EKS keeps adding types.
    pub fn new(name: &str) -> Option<Self> {
        let start = name.split('_').next();
        let (_, os) = SYSTEMS.iter().find(|(_, os)| os.prefix.split('_').next() == start)?;
        let is_name =
            name.len() < 48 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then(|| Self { family: os.family, name: name.to_owned() })
    }

    pub fn as_str(&self) -> &str {
        &self.name
    }

    /// The value of `os` that gives this type on `processor`, if there is one.
    pub fn os_on(&self, processor: Processor) -> Option<&'static str> {
        let found = SYSTEMS.iter().find(|(_, os)| os.ami_type(processor) == *self);
        found.map(|(word, _)| *word)
    }

    pub fn is_arm(&self) -> bool {
        self.name.contains("_ARM_64")
    }
}

impl fmt::Display for AmiType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(formatter)
    }
}

impl Setting for AmiType {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |text| {
            Self::new(text).ok_or(
                "write it as EKS does, such as `AL2023_ARM_64_STANDARD`, or use `os` instead",
            )
        })
    }

    fn shape() -> Shape {
        Shape::Text("an AMI type")
    }
}
