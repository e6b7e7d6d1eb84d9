//! The versions of a module, and which of them a call allows.

use std::fmt;

/// A release number of up to four parts, as getamis's module has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub(crate) [u32; 4]);

pub(crate) const fn v(major: u32, minor: u32, patch: u32) -> Version {
    Version([major, minor, patch, 0])
}

impl Version {
    pub(crate) const OLDEST: Self = Self([0; 4]);
    pub(crate) const NEWEST: Self = Self([u32::MAX; 4]);

    pub(crate) fn parse(text: &str) -> Option<Self> {
        Self::with_length(text).map(|(version, _)| version)
    }

    /// Also returns how many parts are written. A suffix such as `-rc1` is ignored.
    fn with_length(text: &str) -> Option<(Self, usize)> {
        let numbers = text.trim().trim_start_matches('v').split(['-', '+']).next()?;
        let (mut parts, mut length) = ([0; 4], 0);
        for number in numbers.split('.') {
            *parts.get_mut(length)? = number.parse().ok()?;
            length += 1;
        }
        Some((Self(parts), length))
    }

    /// The highest version that starts with the same `length` parts.
    fn last_of_series(mut self, length: usize) -> Self {
        self.0[length..].fill(u32::MAX);
        self
    }

    /// The highest version below this one.
    pub(crate) fn previous(mut self) -> Option<Self> {
        let last = self.0.iter().rposition(|it| *it > 0)?;
        self.0[last] -= 1;
        Some(self.last_of_series(last + 1))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [major, minor, patch, 0] => write!(formatter, "{major}.{minor}.{patch}"),
            [major, minor, patch, build] => write!(formatter, "{major}.{minor}.{patch}.{build}"),
        }
    }
}

/// A range of versions, with both of its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Versions {
    pub(crate) oldest: Version,
    pub(crate) newest: Version,
}

impl Versions {
    pub(crate) const ALL: Self = Self { oldest: Version::OLDEST, newest: Version::NEWEST };

    pub(super) fn exactly(version: Version) -> Self {
        Self { oldest: version, newest: version }
    }

    pub(super) fn contains(self, version: Version) -> bool {
        (self.oldest..=self.newest).contains(&version)
    }

    /// <https://developer.hashicorp.com/terraform/language/expressions/version-constraints>
    pub(super) fn of_constraint(text: &str) -> Option<Self> {
        text.split(',').map(str::trim).try_fold(Self::ALL, |range, condition| {
            let (operator, number) = condition.split_at(condition.find(char::is_alphanumeric)?);
            let (version, length) = Version::with_length(number)?;
            let (oldest, newest) = match operator.trim() {
                "" | "=" => (version, version),
                "~>" => (version, version.last_of_series(length.max(2) - 1)),
                ">" | ">=" => (version, Version::NEWEST),
                "<=" => (Version::OLDEST, version),
                "<" => (Version::OLDEST, version.previous()?),
                "!=" => return Some(range),
                _ => return None,
            };
            Some(Self { oldest: range.oldest.max(oldest), newest: range.newest.min(newest) })
        })
    }

    /// A tag such as `v2` moves with each release of its series. A branch or a commit gives `None`.
    pub(super) fn of_git_ref(reference: &str) -> Option<Self> {
        let tag = reference.trim_start_matches("refs/").trim_start_matches("tags/");
        match Version::with_length(tag)? {
            (version, 3..) => Some(Self::exactly(version)),
            (oldest, length) => (length > 1 || tag.starts_with('v'))
                .then(|| Self { oldest, newest: oldest.last_of_series(length) }),
        }
    }
}
