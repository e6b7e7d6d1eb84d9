//! Rules for `serviceAccounts`, and for the permissions of IAM roles.

use keelyard_addons::{Bundle, StatedPermissions};
use keelyard_spec::addons::WorkloadRole;
use keelyard_spec::eks::Permissions;
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Target, rules};
use serde_json::{Value, json};

use crate::findings::{Exclusive, Positioned, invalid};

/// The most characters that IAM allows in a role's inline policies, not counting white space.
const MAX_POLICY_LENGTH: usize = 10_240;

pub(crate) fn check(file: &Cluster, report: &mut Diagnostics) {
    for settings in file.service_accounts().map(|it| it.settings) {
        if !*settings.create && settings.eks.is_none() && settings.gke.is_none() {
            let help = "give the ServiceAccount an identity, or remove it from the file";
            report.push(invalid(settings.create.span, "this entry does nothing", help));
        }
        let Some(WorkloadRole { role, permissions, .. }) = settings.eks.as_deref() else {
            continue;
        };
        let reason = "keelyard never changes an existing role";
        Exclusive { key: "arn", position: role.arn.position(), reason }.excludes(
            [
                ("cloudName", role.cloud_name.position()),
                ("policies", role.policies.first().map(|it| it.span)),
                ("permissionsBoundary", role.permissions_boundary.position()),
                ("inlinePolicy", permissions.inline_policy.position()),
                ("presets", permissions.presets.position()),
            ],
            report,
        );
    }
}

pub(crate) fn check_bundle(file: &Cluster, bundle: &Bundle, report: &mut Diagnostics) {
    let Target::Eks(eks) = &file.target else { return };
    for account in file.service_accounts() {
        let path = account.path();
        let mut others = bundle.identities().filter(|it| it.purpose != path);
        if others.any(|it| format!("{}/{}", it.namespace, it.service_account) == path) {
            let message = format!("the ServiceAccount {path} belongs to an add-on");
            report.push(
                Diagnostic::error(rules::CONFLICTING_SETTINGS, account.name.span, message)
                    .help("remove this entry, and add the permissions to the add-on's `role`"),
            );
        }
    }
    for identity in bundle.identities() {
        let settings = &identity.settings.permissions;
        report.extend(too_long(settings, &identity.statements, &identity.stated));
    }
    for (name, pool) in file.pools.iter() {
        let stated = &bundle.node_permissions[name.as_str()];
        report.extend(too_long(&eks.role_of(&pool.eks).permissions, &[], stated));
    }
}

fn too_long(
    settings: &Permissions,
    own: &[Value],
    stated: &StatedPermissions,
) -> Option<Diagnostic> {
    let span = settings.inline_policy.position().or(settings.presets.position())?;
    let statements = [own, &stated.statements].concat();
    let policy = json!({"Version": "2012-10-17", "Statement": statements}).to_string();
    let length = policy.chars().filter(|it| !it.is_whitespace()).count();
    let message = format!(
        "the role's inline policy would have {length} characters, and IAM allows {MAX_POLICY_LENGTH}"
    );
    let help = "move some statements to a managed policy, and list that in `policies`";
    (length > MAX_POLICY_LENGTH)
        .then(|| Diagnostic::error(rules::INVALID_POLICY, span, message).help(help))
}
