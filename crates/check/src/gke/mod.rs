//! Rules for GKE.

mod cluster;
mod identities;
mod images;
mod labels;
mod machine_types;
mod maintenance;
mod network;
mod node_labels;
mod pools;
mod scopes;
mod service_account;

use keelyard_facts::google::Names;
use keelyard_spec::gke::Gke;
use keelyard_spec::rules::Rule;
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Name, Spanned, closest, quoted};

use crate::findings::invalid;

pub(crate) fn check(file: &Cluster, gke: &Gke, report: &mut Diagnostics) {
    cluster::check(file, gke, report);
    service_account::check(&gke.service_account, report);
    identities::check(file, gke, report);
    images::check(file, report);
    labels::check(file, report);
    machine_types::check(file, report);
    network::check(file, gke, report);
    gke.maintenance.iter().for_each(|window| maintenance::check(window, report));
    for (name, pool) in file.pools.iter() {
        pools::check(name, pool, gke, report);
        pools::disk(pool, *file.kubernetes, report);
        node_labels::check(name, pool, report);
        pool.gke.scopes.iter().flatten().for_each(|scope| scopes::check(scope, report));
    }
}

fn starts_with_a_letter(name: &Spanned<Name>, report: &mut Diagnostics) {
    if !name.as_str().starts_with(char::is_alphabetic) {
        report.push(invalid(
            name.span,
            format!("Google Cloud does not allow the name `{name}`"),
            "start the name with a letter",
        ));
    }
}

/// Warns if `setting` is `prefix` and then a name that `known` lacks.
fn unknown_name(
    rule: &'static Rule,
    setting: &Spanned<String>,
    prefix: &str,
    (known, plural): (Names, &str),
) -> Option<Diagnostic> {
    let name = setting.strip_prefix(prefix).filter(|name| !known.contains(name))?;
    let message = format!(
        "{} is not in keelyard's table of {plural}, dated {}",
        quoted(setting),
        known.as_of()
    );
    let help = closest(name, known.all())
        .map_or("check the spelling".to_owned(), |it| format!("did you mean `{prefix}{it}`?"));
    Some(Diagnostic::warning(rule, setting.span, message).help(help))
}
