//! How a module's inputs and defaults have changed between its versions.
//!
//! A translation is written for the newest version. It gets the older defaults from [`History`], and asks
//! for the version where the module behaved differently.

use std::ops::Range;

use crate::call::ModuleCall;
use crate::terraform::version::{Version, Versions};
use crate::value::Value;

pub(super) struct History {
    /// The first version that can be imported.
    pub(super) oldest: Version,
    /// Versions that are an earlier version under another number. The other tables do not list them.
    pub(super) reissues: &'static [(Range<Version>, Version)],
    /// The names of the inputs that only some versions have, and those versions.
    pub(super) inputs: &'static [(&'static [&'static str], Range<Version>)],
    /// An input, a version, and in JSON the default that the input had before that version. The rows of
    /// one input are in the order of their versions.
    pub(super) defaults: &'static [(&'static str, Version, &'static str)],
}

/// The versions from `first` on.
pub(super) const fn since(first: Version) -> Range<Version> {
    first..Version::NEWEST
}

/// The versions before `end`.
pub(super) const fn before(end: Version) -> Range<Version> {
    Version::OLDEST..end
}

impl History {
    pub(super) const UNCHANGED: Self =
        Self { oldest: Version::OLDEST, reissues: &[], inputs: &[], defaults: &[] };

    /// The newest version that `call` allows and whose inputs fit it best, and a note if that is in doubt.
    pub(super) fn version_of(&self, call: &ModuleCall) -> (Version, Option<String>) {
        let allowed = call.versions.unwrap_or(Versions::ALL);
        let ranges = self.inputs.iter().map(|it| &it.1).chain(self.reissues.iter().map(|it| &it.0));
        let mut ends: Vec<_> = ranges.flat_map(|it| [it.start, it.end]).collect();
        ends.retain(|it| allowed.oldest.max(self.oldest) < *it && *it <= allowed.newest);
        ends.sort_unstable_by(|left, right| right.cmp(left));
        let earlier = ends.into_iter().filter_map(|end| Some((end.previous()?, Some(end))));
        let (version, end) = ([(allowed.newest, None)].into_iter().chain(earlier))
            .map(|(version, end)| (self.original(version), end))
            .min_by_key(|(version, _)| self.misfits(call, *version).len())
            .unwrap_or((allowed.newest, None));
        let oldest = self.original(allowed.oldest);
        let has_other_defaults =
            self.defaults.iter().any(|(_, until, _)| (oldest < *until) != (version < *until));
        let note = match end {
            _ if call.variables.is_some() => None,
            Some(end) => Some(format!(
                "the module's defaults are taken from the last version before {end}, because later \
                 versions lack some of these inputs"
            )),
            None => (call.versions.is_some() && has_other_defaults).then(|| {
                "the module's version is not exact, so its defaults are taken from the newest version \
                 that is allowed; if another is in use, state that version or run `terraform init`"
                    .to_owned()
            }),
        };
        (version, note)
    }

    fn original(&self, version: Version) -> Version {
        self.reissues.iter().find(|(all, _)| all.contains(&version)).map_or(version, |it| it.1)
    }

    /// The inputs which show that the call is not one of `version`.
    pub(super) fn misfits(&self, call: &ModuleCall, version: Version) -> Vec<&'static str> {
        let all = self.inputs.iter().flat_map(|(names, range)| {
            let exists =
                range.start <= version && (version < range.end || range.end == Version::NEWEST);
            names.iter().map(move |name| (*name, exists))
        });
        let is_misfit = |&(name, exists): &(&str, bool)| match &call.variables {
            Some(variables) => variables.contains_key(name) != exists,
            None => !exists && *call.input(name) != Value::Null,
        };
        all.filter(is_misfit).map(|(name, _)| name).collect()
    }

    /// Returns `Null` if the default is that of the newest version.
    pub(super) fn default(&self, input: &str, version: Version) -> Value {
        let row = self.defaults.iter().find(|(name, until, _)| *name == input && version < *until);
        row.and_then(|(.., json)| serde_json::from_str::<Value>(json).ok()).into()
    }
}
