//! Rules for the Google service account of the nodes.

use keelyard_facts::google::ROLES;
use keelyard_spec::gke::ServiceAccount;
use keelyard_spec::rules;
use keelyard_spec::{Diagnostic, Diagnostics, Spanned, Tracked, quoted};

use crate::findings::{Exclusive, Positioned, invalid, keys_of};

/// keelyard records the roles in the account's description, which has room for no more.
const MAX_ROLES: usize = 30;
/// The subdomains of the accounts that Google creates. Any other account is under `PROJECT.iam`.
const DEFAULT_DOMAINS: [&str; 5] =
    ["appspot", "cloudbuild", "cloudservices", "developer", "system"];

pub(super) fn check(account: &Tracked<ServiceAccount>, report: &mut Diagnostics) {
    let given = Exclusive {
        key: "email",
        position: account.email.position(),
        reason: "keelyard never changes an existing service account",
    };
    given.excludes(keys_of(account).filter(|(key, _)| *key != "email"), report);
    report.extend(account.email.as_ref().and_then(of_nodes));
    if let Some(name) = &account.name {
        super::starts_with_a_letter(name, report);
        if !(6..=30).contains(&name.as_str().len()) {
            let message = format!("this service account ID has {} characters", name.as_str().len());
            report.push(
                Diagnostic::error(rules::GKE_NAME_LENGTH, name.span, message)
                    .help("use 6 to 30 characters"),
            );
        }
    }
    if let Some(role) = account.roles.get(MAX_ROLES) {
        report.push(invalid(
            role.span,
            format!("keelyard can grant at most {MAX_ROLES} roles"),
            "combine some of them into a custom role",
        ));
    }
    for role in &account.roles {
        if role.as_str() == "roles/owner" {
            let help = "list only the roles that nodes need, and give workloads their own roles through \
             Workload Identity";
            report.push(invalid(
                role.span,
                "anyone who compromised a node would own the project",
                help,
            ));
        } else {
            report.extend(role_name(role));
        }
    }
}

pub(super) fn role_name(role: &Spanned<String>) -> Option<Diagnostic> {
    let parts: Vec<_> = role.split('/').collect();
    if matches!(parts[..], ["roles", name] | ["projects" | "organizations", _, "roles", name] if !name.is_empty())
    {
        return super::unknown_name(rules::UNKNOWN_IAM_ROLE, role, "roles/", (ROLES, "IAM roles"));
    }
    let help = "write a role such as `roles/artifactregistry.reader`";
    Some(invalid(role.span, format!("{} is not a valid IAM role name", quoted(role)), help))
}

pub(super) fn of_nodes(account: &Spanned<String>) -> Option<Diagnostic> {
    email(account).filter(|_| account.as_str() != "default")
}

pub(super) fn email(email: &Spanned<String>) -> Option<Diagnostic> {
    let help = "write an address such as `nodes@demo-project.iam.gserviceaccount.com`";
    let message = "this is not the email address of a service account";
    (!is_email(email)).then(|| invalid(email.span, message, help))
}

fn is_email(text: &str) -> bool {
    let is_plain = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
    };
    let parts = text.strip_suffix(".gserviceaccount.com").and_then(|rest| rest.split_once('@'));
    parts.is_some_and(|(id, domain)| {
        is_plain(id)
            && (DEFAULT_DOMAINS.contains(&domain)
                || domain.strip_suffix(".iam").is_some_and(is_plain))
    })
}
