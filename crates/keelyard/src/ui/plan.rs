//! Renders a plan as text.

use anstyle::Style;
use keelyard_engine::{Action, Change, DisplayValue, FieldChange, ObjectChange, Plan};
use keelyard_redact::printable;
use keelyard_run::Proposal;

use super::style::{BAD, CAUTION, GOOD, STRONG};
use super::{consequences, fields, safe_line};

const ACTIONS: [Action; 4] = [Action::Create, Action::Update, Action::Replace, Action::Delete];
/// A label that changes in at least this many objects of a release is shown only once.
const MIN_OBJECTS_FOR_SHARED_LABEL: usize = 3;
/// A file whose `name` or location has changed describes a new cluster, which may surprise its
/// author.
pub(super) const OTHER_CLUSTERS: &str =
    "It does not replace these other keelyard clusters, which keep running:";

pub(crate) fn render(proposal: &Proposal) -> String {
    let cost = super::cost::sentences(proposal).join("\n");
    let cost = if cost.is_empty() { cost } else { format!("{STRONG}Cost:{STRONG:#} {cost}\n") };
    let uncompared = proposal.uncompared_by_reason().into_iter().map(|(resources, reason)| {
        format!(
            "{CAUTION}?{CAUTION:#} {}",
            safe_line(&format!("{resources}: not fully compared, because {reason}"))
        )
    });
    if proposal.plan.is_empty() {
        let verdict = if proposal.uncompared.is_empty() {
            "No changes."
        } else {
            "No changes in what could be compared."
        };
        let lines: Vec<_> = heading(proposal).into_iter().chain(uncompared).collect();
        return format!("{}\n{verdict}\n{cost}", lines.join("\n"));
    }
    let mut lines = [heading(proposal), vec![String::new()], lines(&proposal.plan)].concat();
    lines.extend(uncompared);
    if !proposal.upgrade_steps.is_empty() {
        lines.push(format!("\n{STRONG}The upgrade, one minor version at a time:{STRONG:#}"));
        lines.extend(
            proposal
                .upgrade_steps
                .iter()
                .map(|it| format!("  {}  {}", it.kubernetes, it.components.join(", then "))),
        );
    }
    format!("{}\n\n{STRONG}Plan:{STRONG:#} {}.\n{cost}", lines.join("\n"), total(&proposal.plan))
}

/// Says where the plan acts, and with whose credentials.
fn heading(proposal: &Proposal) -> Vec<String> {
    let Proposal { cluster, run_context, other_clusters, .. } = proposal;
    let caller = run_context.caller.as_deref().unwrap_or("an unknown identity");
    let location = printable(&format!("in {}, as {caller}.", run_context.location));
    if !proposal.creates_cluster() {
        return vec![format!("Cluster {STRONG}{cluster}{STRONG:#} {location}")];
    }
    let others = (!other_clusters.is_empty())
        .then(|| format!("{OTHER_CLUSTERS} {}.", other_clusters.join(", ")));
    [format!(
        "{CAUTION}This creates a new cluster{CAUTION:#}, {STRONG}{cluster}{STRONG:#}, {location}"
    )]
    .into_iter()
    .chain(others)
    .collect()
}

fn lines(plan: &Plan) -> Vec<String> {
    plan.changes.iter().flat_map(change).chain(deferred(plan)).collect()
}

/// Says that part of the cluster cannot be planned yet, and why, unless a change already shows that
/// cause.
pub(super) fn deferred(plan: &Plan) -> Option<String> {
    const LINE: &str = "? the objects inside the cluster will be planned after these changes";
    let reason = &plan.deferred.first()?.reason;
    let mut fields = plan.changes.iter().flat_map(|change| &change.fields);
    let is_shown = fields.any(|field| field.from == DisplayValue::text(reason));
    Some(if is_shown { LINE.to_owned() } else { format!("{LINE}: {}", safe_line(reason)) })
}

pub(super) fn total(plan: &Plan) -> String {
    let counts = ACTIONS.into_iter().filter_map(|action| {
        let count = plan.changes.iter().filter(|change| change.action == action).count();
        (count > 0).then(|| format!("{count} to {}", appearance(action).2))
    });
    counts.reduce(|all, next| format!("{all}, {next}")).unwrap_or_else(|| "nothing yet".to_owned())
}

fn appearance(action: Action) -> (Style, char, &'static str) {
    match action {
        Action::Create => (GOOD, '+', "create"),
        Action::Update => (CAUTION, '~', "update"),
        Action::Replace => (BAD, '±', "replace"),
        Action::Delete => (BAD, '-', "delete"),
    }
}

pub(super) fn change(change: &Change) -> Vec<String> {
    let Change { action, key, generation, fields, objects, .. } = change;
    let (style, sign, _) = appearance(*action);
    let generation = generation.map(|it| format!(", generation {it}")).unwrap_or_default();
    let harms = consequences::harms(change)
        .into_iter()
        .map(|(label, what)| (BAD, format!("{label}: {}", printable(&what))));
    let mut warnings = consequences::of_nodes(change)
        .into_iter()
        .chain(harms)
        .map(|(style, text)| format!("  {style}{text}{style:#}"));
    let (kind, name, first) = (key.kind, printable(&key.name), warnings.next().unwrap_or_default());
    let title =
        format!("{style}{sign}{style:#} {kind} {STRONG}{name}{STRONG:#}{generation}{first}");
    let fields = fields.iter().flat_map(|it| fields::lines(*action, it, "    "));
    let details = warnings.map(|it| format!("  {it}")).chain(fields).chain(object_lines(objects));
    [title].into_iter().chain(details).collect()
}

/// Renders a release's objects. A new chart version changes the same labels in every object, which
/// would bury the other changes, so those labels are shown once.
fn object_lines(objects: &[ObjectChange]) -> Vec<String> {
    let mut labels = Vec::<(&FieldChange, usize)>::new();
    let updated = objects.iter().filter(|it| it.action == Action::Update);
    for field in updated.flat_map(|it| &it.fields).filter(|it| it.path.starts_with("labels.")) {
        match labels.iter_mut().find(|(known, _)| *known == field) {
            Some((_, count)) => *count += 1,
            None => labels.push((field, 1)),
        }
    }
    labels.retain(|(_, count)| *count >= MIN_OBJECTS_FOR_SHARED_LABEL);
    let (style, sign, _) = appearance(Action::Update);
    let mut lines = Vec::new();
    for alike in labels.chunk_by(|one, next| one.1 == next.1) {
        lines.push(format!("    {style}{sign}{style:#} in {} objects", alike[0].1));
        lines
            .extend(alike.iter().flat_map(|(it, _)| fields::lines(Action::Update, it, "        ")));
    }
    for ObjectChange { action, name, fields } in objects {
        let own: Vec<_> =
            fields.iter().filter(|it| labels.iter().all(|(label, _)| label != it)).collect();
        if *action != Action::Update || !own.is_empty() {
            let (style, sign, _) = appearance(*action);
            lines.push(format!("    {style}{sign}{style:#} {}", printable(name)));
            lines.extend(own.into_iter().flat_map(|it| fields::lines(*action, it, "        ")));
        }
    }
    lines
}
