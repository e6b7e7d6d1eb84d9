use std::time::Duration;

use keelyard_spec_derive::Setting;
use serde_json::Value;

use super::addons::Addon;
use crate::{Cluster, Map, Name, Spanned, ValuePath, ValueSource};

pub type ValuesFrom = Map<ValuePath, Spanned<ValueSource>>;

/// One entry of a `valuesFrom`.
#[derive(Clone, Copy)]
pub struct ValueReference<'a> {
    /// The key of the add-on or the chart.
    pub name: &'a str,
    pub is_managed_addon: bool,
    pub path: &'a Spanned<ValuePath>,
    pub source: &'a Spanned<ValueSource>,
}

impl Cluster {
    pub fn values_from(&self) -> impl Iterator<Item = ValueReference<'_>> {
        let managed = self.addons.managed().map(|(key, it)| (key.value, true, &it.values_from));
        let addons = self.addons.charts().map(|(key, it)| (key.value, false, &it.values_from));
        let charts = self.charts.iter().map(|(name, it)| (name.as_str(), false, &it.values_from));
        managed.chain(addons).chain(charts).flat_map(|(name, is_managed_addon, entries)| {
            let entries = entries.iter();
            entries.map(move |(path, source)| ValueReference {
                name,
                is_managed_addon,
                path,
                source,
            })
        })
    }
}

/// Where a Helm chart that keelyard installs comes from, and its values.
#[derive(Clone, Debug, Default, PartialEq, Setting)]
#[setting(shared = "Helm chart")]
pub struct Chart {
    /// A chart to use instead of the upstream one: a path, an `oci://` reference, or the name of a
    /// chart in `repo`.
    #[setting(targets(all), path)]
    pub chart: Option<Spanned<String>>,
    /// The URL of a chart repository to use instead of the upstream one.
    #[setting(targets(all))]
    pub repo: Option<Spanned<String>>,
    /// The chart's version. If unset, the version that keelyard pins.
    #[setting(targets(all))]
    pub version: Option<Spanned<String>>,
    /// Helm values. They override the values that keelyard sets.
    #[setting(targets(all))]
    pub values: Map<String, Spanned<Value>>,
}

impl Chart {
    /// The chart's directory or archive, if `chart` is a local path.
    pub fn path(&self) -> Option<&Spanned<String>> {
        self.chart.as_ref().filter(|it| Self::is_path(it, self.repo.is_some()))
    }

    pub(crate) fn is_path(chart: &str, has_repo: bool) -> bool {
        !has_repo && !chart.starts_with("oci://")
    }
}

/// An entry of `charts`.
#[derive(Clone, Debug, PartialEq, Setting)]
pub struct Release {
    /// The chart: a path, an `oci://` reference, or the name of a chart in `repo`.
    #[setting(targets(all), path)]
    pub chart: Spanned<String>,
    /// The URL of a chart repository.
    #[setting(targets(all))]
    pub repo: Option<Spanned<String>>,
    /// The chart's version. If unset, keelyard installs the newest version and then stays on it.
    #[setting(targets(all))]
    pub version: Option<Spanned<String>>,
    /// The release's namespace, which keelyard creates if it does not exist. Changing it reinstalls
    /// the release.
    #[setting(default = "default", targets(all))]
    pub namespace: Spanned<Name>,
    /// Helm values files. Each file overrides the files before it.
    #[setting(targets(all), path)]
    pub values_files: Vec<Spanned<String>>,
    /// Helm values. They override `valuesFiles`.
    #[setting(targets(all))]
    pub values: Map<String, Spanned<Value>>,
    /// Helm values that [come from elsewhere](references.md), by their path in the values. They
    /// override `values`.
    #[setting(targets(all))]
    pub values_from: ValuesFrom,
    /// Other entries of `charts` that must be ready before this release is installed. Add-ons
    /// always come first.
    #[setting(targets(all))]
    pub after: Vec<Spanned<Name>>,
    /// How long to wait for the release to become ready, or to be uninstalled.
    #[setting(default = "10m", targets(all))]
    pub timeout: Spanned<Duration>,
}

impl Release {
    /// The settings that a release has in common with an add-on.
    pub fn common(&self) -> Addon {
        let Self { chart, repo, version, values_files, values, values_from, timeout, .. } =
            self.clone();
        let chart = Chart { chart: Some(chart), repo, version, values };
        Addon { chart, values_files, values_from, pool: None, timeout }
    }
}

/// Merges `top` into `base`. A null is kept, because Helm uses it to remove a chart's default.
pub fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            top.into_iter()
                .for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value));
        }
        (base, top) => *base = top,
    }
}
