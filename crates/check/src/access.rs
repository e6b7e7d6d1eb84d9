//! Rules for `access`.

use keelyard_addons::{Bundle, Release};
use keelyard_spec::contents::Contents;
use keelyard_spec::{
    AccessLevel, Cluster, Diagnostic, Diagnostics, Principal, Spanned, Target, closest, rules,
};

use crate::findings::{Exclusive, invalid};

const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

pub(crate) fn check(file: &Cluster, report: &mut Diagnostics) {
    for access in file.access.values() {
        if access.principals.is_empty() {
            let help = "list a principal, or remove the entry";
            report.push(invalid(access.principals.span, "`principals` is empty", help));
        }
        report.extend(access.principals.iter().filter_map(|it| principal(it, &file.target)));
        let position = (*access.level == AccessLevel::Plan).then_some(access.level.span);
        Exclusive { key: "level: plan", position, reason: "a plan reads the whole cluster" }
            .excludes([("namespaces", access.namespaces().first().map(|it| it.span))], report);
    }
}

fn principal(principal: &Spanned<Principal>, target: &Target) -> Option<Diagnostic> {
    let is_email = |text: &str| text.contains('@') && !text.contains(char::is_whitespace);
    let help = match (target, &**principal) {
        (Target::Eks(_), Principal::Aws(_)) => return None,
        (Target::Eks(_), _) => "write the ARN of an IAM role or user",
        (Target::Gke(_), Principal::WorkforceUser(_) | Principal::WorkforceGroup(_)) => {
            return None;
        }
        (
            Target::Gke(_),
            Principal::User(email) | Principal::Group(email) | Principal::ServiceAccount(email),
        ) if is_email(email) => return None,
        (Target::Gke(_), _) => "write `user:`, `group:` or `serviceAccount:` and an email address",
        (_, Principal::User(_) | Principal::Group(_)) => return None,
        _ => "write `user:NAME` or `group:NAME`, with the name that the API server knows",
    };
    let message = format!("this is not a principal on `{}`", target.kind());
    Some(Diagnostic::error(rules::INVALID_PRINCIPAL, principal.span, message).help(help))
}

pub(crate) fn check_namespaces(
    file: &Cluster,
    contents: &Contents,
    bundle: &Bundle,
    report: &mut Diagnostics,
) {
    let in_manifests = contents.manifests.iter().filter(|it| it.kind == "Namespace");
    let known: Vec<_> = (file.namespaces.keys().map(|it| it.as_str()))
        .chain(in_manifests.map(|it| it.name.as_str()))
        .chain(bundle.releases.iter().flat_map(Release::namespaces))
        .chain(BUILT_IN_NAMESPACES)
        .collect();
    let named = file.access.values().flat_map(keelyard_spec::Access::namespaces);
    for namespace in named.filter(|it| !known.contains(&it.as_str())) {
        let help = closest(namespace.as_str(), known.iter().copied()).map_or(
            "add it to `namespaces`, unless something else creates it first".to_owned(),
            |meant| format!("did you mean `{meant}`?"),
        );
        let message = format!("the file does not create the namespace `{namespace}`");
        report.push(
            Diagnostic::warning(rules::UNKNOWN_NAMESPACE, namespace.span, message).help(help),
        );
    }
}
