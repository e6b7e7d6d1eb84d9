//! The chart and values to pass to Helm, and how they differ from those of the last revision.

use keelyard_addons::Release;
use keelyard_engine::{
    Consequence, Diff, DisplayValue, Effect, Inputs, PublicText, VersionedComponent,
};
use keelyard_target::{ResourceOutputs, diff_of_values};
use keelyard_tools::{ChartSource, is_newer};
use serde_json::Value;

use super::Record;

/// The chart to install. If the cluster file pins no version, the installed version is kept, or
/// with `--update` moves forward.
pub(super) fn source(desired: &Release, current: Option<&Record>) -> ChartSource {
    let is_same = |it: &&Record| it.is_from(&desired.source) || !it.has_known_origin();
    let kept = current.filter(is_same).map(|record| record.chart.version.as_str());
    let default = desired.default_version.as_deref();
    let kept = kept.filter(|kept| {
        !(desired.upgrades_to_default && default.is_some_and(|it| is_newer(it, kept)))
    });
    desired.source.clone().or_version(kept).or_version(default)
}

pub(super) fn for_helm(
    desired: &Release,
    current: Option<&Record>,
    resolve: impl Fn(&keelyard_addons::ResourceOutput) -> Option<String>,
) -> keelyard_tools::Release {
    keelyard_tools::Release {
        name: desired.name.clone(),
        namespace: desired.namespace.clone(),
        source: source(desired, current),
        overrides: desired.overrides,
        values: desired.values(current.map(|it| &it.values), |output| {
            resolve(output).unwrap_or_else(|| DisplayValue::Unknown.to_string())
        }),
    }
}

/// Compares the chart, version and values with the last revision. If the diff is empty, Helm need
/// not run.
pub(super) fn of_inputs(
    desired: &Release,
    record: Option<&Record>,
    outputs: &ResourceOutputs,
    inputs: Inputs<'_>,
) -> Diff {
    let keelyard_tools::Release { namespace, source, values, .. } =
        for_helm(desired, record, |output| outputs.get(output, inputs));
    let mut diff = Diff::default();
    // A certificate may need the host name of a load balancer that this release creates.
    diff.declare(Consequence::NeedsFollowUp);
    diff.require(crate::objects::namespace_id(&namespace));
    diff.field("namespace", record.map(|it| &*it.namespace), Some(namespace), Effect::Replace);
    if record.is_none_or(|it| !it.is_from(&source) && !it.may_be_from(&source)) {
        let from = record.map_or(DisplayValue::UNSET, |it| {
            DisplayValue::text(format!("{} {}", it.chart.name, it.chart.version))
        });
        diff.changed(
            "chart",
            from,
            DisplayValue::text(title(&source.without_login())),
            Effect::InPlace,
        );
    }
    if let Some(version) = source.version() {
        let [from, to] = [record.map(|it| &*it.chart.version), Some(version)]
            .map(|version| version.map(|it| it.trim_start_matches('v').to_owned()));
        diff.version("version", VersionedComponent::AddOn, [from, to], Effect::InPlace);
    }
    let is_unpinned = desired.source.version().is_none();
    if let Some(warning) =
        source.version().filter(|_| is_unpinned).and_then(|it| desired.version_warning(it))
    {
        diff.note(format!("{warning}; `--update` upgrades it"));
    }
    let public =
        [desired.public_values(&values), record.map(Record::public_values).unwrap_or_default()];
    // A first install shows only the user's values, because those that keelyard sets would be
    // noise.
    let given = desired.user_values(|output| outputs.text(output, inputs));
    let given = Some(given).filter(|it| *it != Value::Object(serde_json::Map::new()));
    let sides = record
        .map_or([&Value::Null, given.as_ref().unwrap_or(&Value::Null)], |it| [&it.values, &values]);
    let earlier_secrets = record.map(Record::secret_paths).unwrap_or_default();
    let secret_paths = desired.values_from.secret_paths().chain(&earlier_secrets);
    diff.extend(diff_of_values(sides, secret_paths, &PublicText::of(&public)));
    if let Some(status) = record.and_then(|it| it.status.problem()) {
        diff.field("release", Some(status), Some("deployed"), Effect::InPlace);
    }
    diff
}

fn title(source: &ChartSource) -> String {
    match source {
        ChartSource::Path(path) => format!("the files of {}", path.display()),
        ChartSource::Remote { repository: Some(url), chart, .. } => format!("{chart} from {url}"),
        ChartSource::Remote { chart, .. } => chart.clone(),
    }
}
