//! Rules for Workload Identity, and for the Google groups in `access`.

use keelyard_spec::gke::{Gke, WorkloadIdentity};
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Principal, Spanned, rules};

use super::service_account;
use crate::findings::{Exclusive, Positioned, invalid};

/// IAM allows no condition on these, and a condition is what marks a binding as one cluster's:
/// <https://cloud.google.com/iam/docs/conditions-overview>
const BASIC_ROLES: [&str; 3] = ["roles/owner", "roles/editor", "roles/viewer"];
const SECURITY_GROUP: &str = "gke-security-groups@";

pub(super) fn check(file: &Cluster, gke: &Gke, report: &mut Diagnostics) {
    for identity in file.service_accounts().filter_map(|it| it.settings.gke.as_ref()) {
        of_pods(identity, report);
        if !gke.workload_identity {
            let position = Some(file.position_of(["gke", "workloadIdentity"]));
            let reason = "pods get an identity of their own only through Workload Identity";
            Exclusive { key: "workloadIdentity: false", position, reason }
                .excludes([("gke", Some(identity.span))], report);
        }
    }
    let enabled = file.pools.values().filter_map(|it| it.gke.workload_identity).filter(|it| **it);
    for setting in enabled.filter(|_| !gke.workload_identity) {
        let message = "a pool cannot use Workload Identity while the cluster has it turned off";
        let error = Diagnostic::error(rules::CONFLICTING_SETTINGS, setting.span, message);
        report.push(error.help("remove this setting, or the cluster's `workloadIdentity: false`"));
    }
    if let Some(group) = gke.security_group.as_ref().filter(|it| !it.starts_with(SECURITY_GROUP)) {
        let help = format!("write `{SECURITY_GROUP}` and your domain");
        report.push(invalid(group.span, "GKE accepts no other name for this group", help));
    }
    for principal in file.access.values().flat_map(|it| it.principals.iter()) {
        if matches!(**principal, Principal::Group(_)) && gke.security_group.is_none() {
            let message = "RBAC does not know Google groups unless `gke.securityGroup` is set";
            report.push(
                Diagnostic::error(rules::INVALID_PRINCIPAL, principal.span, message).help(format!(
                    "add this group to `{SECURITY_GROUP}DOMAIN`, and set `gke.securityGroup` to that"
                )),
            );
        }
    }
}

fn of_pods(identity: &Spanned<WorkloadIdentity>, report: &mut Diagnostics) {
    let WorkloadIdentity { roles, account } = &**identity;
    let reason = "keelyard grants no roles to an existing service account";
    Exclusive { key: "account", position: account.position(), reason }
        .excludes([("roles", roles.first().map(|it| it.span))], report);
    report.extend(account.as_ref().and_then(service_account::email));
    report.extend(roles.iter().filter_map(|role| {
        if !BASIC_ROLES.contains(&role.as_str()) {
            return service_account::role_name(role);
        }
        let message = "keelyard cannot grant a basic role for one cluster alone";
        Some(invalid(
            role.span,
            message,
            "use a predefined role, or an `account` that has this one",
        ))
    }));
    if roles.is_empty() && account.is_none() {
        let error = Diagnostic::error(rules::MISSING_KEY, identity.span, "this grants nothing");
        report.push(error.help("add `roles` or `account`"));
    }
}
