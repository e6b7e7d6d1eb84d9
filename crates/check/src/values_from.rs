//! Rules for `valuesFrom`.

use keelyard_spec::addons::Addon;
use keelyard_spec::{
    Cluster, Diagnostic, Diagnostics, Name, Release, ValueReference, ValueSource, closest,
    is_typo_of, outputs, quoted, rules,
};
use serde_json::Value;

pub(crate) fn check(file: &Cluster, report: &mut Diagnostics) {
    let addons = file.addons.managed().chain(file.addons.charts()).map(|(_, it)| it.clone());
    for addon in addons.chain(file.charts.values().map(Release::common)) {
        overlaps(&addon, report);
    }
    report.extend(file.values_from().filter_map(|it| output(file, it)));
}

fn overlaps(Addon { chart, values_from, .. }: &Addon, report: &mut Diagnostics) {
    if values_from.is_empty() {
        return;
    }
    let inline: Value = chart.values.to_plain();
    for path in values_from.keys() {
        let name = quoted(&path.to_string());
        if let Some(outer) = values_from.keys().find(|it| *it != path && path.is_within(it)) {
            let message = format!("{name} is inside another entry of `valuesFrom`");
            report.push(
                Diagnostic::error(rules::CONFLICTING_SETTINGS, path.span, message)
                    .related(outer.span, "the other entry")
                    .help("remove one of the two"),
            );
        } else if path.get(&inline).is_some() {
            let message = format!("{name} is also under `values`, where it has no effect");
            let help = "remove one of the two, with `!reset` if it is inherited";
            report
                .push(Diagnostic::warning(rules::OVERRIDDEN_VALUE, path.span, message).help(help));
        }
    }
}

fn output(file: &Cluster, reference: ValueReference<'_>) -> Option<Diagnostic> {
    let ValueSource::Output(name) = &**reference.source else { return None };
    let error = |message: String, help: String| {
        Some(Diagnostic::error(rules::UNKNOWN_OUTPUT, reference.source.span, message).help(help))
    };
    let known = file.outputs();
    if known.contains(name) {
        let is_too_late = reference.is_managed_addon && name.starts_with(outputs::POOLS);
        let message = "an EKS managed add-on may be created before the pools";
        return error(message.to_owned(), "use an output of the cluster".to_owned())
            .filter(|_| is_too_late);
    }
    // Any other name can only be that of a Service, in a release that is installed earlier.
    let chart = file.charts.iter().find(|(it, _)| it.as_str() == reference.name).map(|(_, it)| it);
    let may_be_service = chart
        .is_some_and(|it| !it.after.is_empty() || file.addons.charts().next().is_some())
        && Name::new(name).is_some()
        && !known.iter().any(|it| it.len() > 3 && is_typo_of(name, it));
    if may_be_service {
        return None;
    }
    let help = closest(name, known.iter().map(String::as_str)).map_or_else(
        || {
            "`keelyard status` shows the outputs; for a load balancer's address, name its chart in \
             `after`"
                .to_owned()
        },
        |meant| format!("did you mean `{meant}`?"),
    );
    error(format!("there is no output {}", quoted(name)), help)
}
