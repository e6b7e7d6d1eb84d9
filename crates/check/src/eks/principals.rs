//! Rules for the IAM identities that the file names.

use keelyard_spec::eks::{Arn, Eks};
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Spanned, rules};

use crate::findings::invalid;

const SSO_PATH: &str = "role/aws-reserved/sso.amazonaws.com/";

pub(super) fn check(file: &Cluster, eks: &Eks, report: &mut Diagnostics) {
    let node_roles = file.pools.values().map(|pool| &pool.eks.role).chain([&eks.node_role]);
    let node_roles: Vec<_> = node_roles.filter_map(|it| it.role.arn.as_ref()).collect();
    let principals = file.eks_principals();
    let assumed = eks.assume_role.as_ref().map(|it| &it.arn);
    report.extend(principals.iter().filter_map(admin));
    for arn in principals.iter().filter(|arn| node_roles.iter().any(|it| it.value == arn.value)) {
        let message =
            "a principal can have only one access entry, and this role needs its own for the nodes";
        report.push(refused(arn, message, "give the nodes a role of their own"));
    }
    for arn in principals.iter().chain(assumed).chain(node_roles.iter().copied()) {
        if arn.resource().starts_with("role/aws-service-role/")
            || name(arn).starts_with("AWSServiceRoleFor")
        {
            let message = "only its own AWS service can use a service-linked role";
            report.push(refused(arn, message, "use a role of your own"));
        }
    }
    if let Some(account) = &eks.account {
        let own = node_roles.into_iter().chain(assumed).chain(&eks.role.arn);
        for arn in own.filter(|arn| arn.account() != account.as_str()) {
            let found = refused(
                arn,
                "this role is not in the cluster's account",
                "use a role of that account",
            );
            report.push(found.related(account.span, "the account"));
        }
    }
    let for_plans = eks.assume_role.as_ref().and_then(|it| it.plan_arn.as_ref());
    if let Some((arn, other)) = for_plans.zip(assumed).filter(|(a, b)| a.account() != b.account()) {
        let message = "`plan` would look at another account than `apply`";
        let found = refused(arn, message, "use a role of the same account");
        report.push(found.related(other.span, "the role for `apply`"));
    }
    let is_external_id = |id: &str| {
        (2..=1224).contains(&id.len())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "_+=,.@:/-".contains(c))
    };
    if eks.assume_role.iter().flat_map(|it| &it.external_id).any(|it| !is_external_id(it)) {
        report.push(invalid(
            file.position_of(["eks", "assumeRole", "externalId"]),
            "STS does not accept such an external ID",
            "use 2 to 1224 letters, digits and `_+=,.@:/-`",
        ));
    }
}

/// What an access entry refuses. See
/// <https://docs.aws.amazon.com/eks/latest/userguide/creating-access-entries.html>.
fn admin(arn: &Spanned<Arn>) -> Option<Diagnostic> {
    let is_sso = arn.resource().starts_with("role/") && name(arn).starts_with("AWSReservedSSO_");
    (is_sso && !arn.resource().starts_with(SSO_PATH)).then(|| {
        let help = format!(
            "the path starts with `{SSO_PATH}`; `aws iam get-role --role-name {}` prints the full ARN",
            name(arn)
        );
        refused(arn, "the ARN of an IAM Identity Center role must include the role's path", help)
    })
}

/// Explains an ARN that users often mistake for that of a role or a user.
pub(super) fn mistaken(arn: &Spanned<Arn>) -> Option<Diagnostic> {
    let mut parts = arn.resource().split('/');
    let (what, help) = match (arn.service(), parts.next()?) {
        ("sts", "assumed-role") => (
            "an STS session",
            format!(
                "use the ARN of its role, which `aws iam get-role --role-name {}` prints",
                parts.next()?
            ),
        ),
        ("sts", _) => {
            ("an STS session", "use the ARN of the role or user that started it".to_owned())
        }
        ("iam", "group") => {
            ("an IAM group", "use a role that the group's users can assume".to_owned())
        }
        ("iam", "instance-profile") => {
            ("an instance profile", "use the ARN of the role in it".to_owned())
        }
        _ => return None,
    };
    Some(refused(arn, format!("this is the ARN of {what}, which cannot be used here"), help))
}

fn name(arn: &Arn) -> &str {
    arn.resource().rsplit('/').next().unwrap_or_default()
}

fn refused(arn: &Spanned<Arn>, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error(rules::INVALID_PRINCIPAL, arn.span, message).help(help)
}
