//! The settings of a `provider` block that decide who acts, and what is tagged.

use super::{Inputs, section};
use crate::call::Provider;
use crate::value::Value;

/// The arguments that become settings.
const TRANSLATED: [&str; 7] = [
    "region",
    "assume_role",
    "allowed_account_ids",
    "default_tags",
    "project",
    "zone",
    "default_labels",
];
/// The arguments that change only how Terraform itself sends requests. So do those that start with `skip_`.
const IRRELEVANT: [&str; 10] = [
    "alias",
    "version",
    "for_each",
    "max_retries",
    "retry_mode",
    "s3_use_path_style",
    "batching",
    "request_timeout",
    "add_terraform_attribution_label",
    "terraform_attribution_label_addition_strategy",
];

/// The settings under `eks` that come from the AWS provider.
pub(super) fn aws_identity(inputs: &Inputs<'_>) -> Value {
    let Some(provider) = inputs.call.providers.first() else { return Value::Null };
    note_other_arguments(inputs, provider);
    section([
        ("account", account(inputs, provider)),
        ("assumeRole", assumed_role(inputs, provider)),
    ])
}

fn account(inputs: &Inputs<'_>, provider: &Provider) -> Value {
    provider.settings.get("allowed_account_ids").when_known(|allowed| {
        let allowed = allowed.items();
        let live =
            inputs.call.live_node_group()["arn"].as_str().and_then(|it| it.split(':').nth(4));
        let acting = Provider::aws_account(|name| provider.settings.get(name));
        match Value::from(acting).or(live) {
            _ if allowed.is_empty() => Value::Null,
            account if allowed.iter().any(|it| it.string() == account.string()) => account,
            _ => Value::unknown(
                &provider.location,
                "`allowed_account_ids` lists several accounts, but a cluster file allows only one",
            ),
        }
    })
}

/// The provider assumes each role of a chain with the credentials of the one before.
fn assumed_role(inputs: &Inputs<'_>, provider: &Provider) -> Value {
    let mut chain = provider.settings.get("assume_role").items();
    chain.retain(|it| it.get("role_arn").unless("") != Value::Null);
    let Some(role) = chain.pop() else { return Value::Null };
    if !chain.is_empty() {
        let what = "is a chain of roles, and keelyard assumes only the last; run keelyard with an AWS \
                    profile that assumes the others";
        inputs.note_at(&provider.location, "assume_role", what);
    }
    for (key, value) in role.as_members() {
        if !["role_arn", "external_id"].contains(&key.as_str()) && is_set(value) {
            let what = format!("has `{key}`, which has no setting and is left out");
            inputs.note_at(&provider.location, "assume_role", &what);
        }
    }
    section([("arn", role.get("role_arn")), ("externalId", role.get("external_id").unless(""))])
}

/// The region that the AWS provider sets, or else that of the node group in the state.
pub(super) fn aws_region(inputs: &Inputs<'_>) -> Value {
    let arn = inputs.call.live_node_group()["arn"].as_str();
    let live = Value::from(arn.and_then(|it| it.split(':').nth(3)));
    setting(inputs, "region").or_live(&live).or(live).or(unset(inputs, "region"))
}

/// The `default_labels` of the Google providers. This also notes their arguments that have no setting.
pub(super) fn google_labels(inputs: &Inputs<'_>) -> Value {
    let providers = &inputs.call.providers;
    for provider in providers {
        note_other_arguments(inputs, provider);
    }
    Value::merged(providers.iter().map(|it| it.settings.get("default_labels")))
}

/// Without a `region`, the Google provider takes that of its `zone`.
pub(super) fn google_region(inputs: &Inputs<'_>) -> Value {
    let of_zone =
        setting(inputs, "zone").with_string(|it| it.rsplit_once('-').map(|it| it.0.to_owned()));
    setting(inputs, "region").or(of_zone).or(unset(inputs, "region"))
}

/// The cluster is created by `google-beta`, so its project comes first.
pub(super) fn google_project(inputs: &Inputs<'_>) -> Value {
    first_set(inputs.call.providers.iter().rev(), "project")
}

pub(super) fn unset(inputs: &Inputs<'_>, argument: &str) -> Value {
    inputs.missing(format!("no provider block sets `{argument}`"))
}

fn setting(inputs: &Inputs<'_>, argument: &str) -> Value {
    first_set(inputs.call.providers.iter(), argument)
}

fn first_set<'a>(providers: impl Iterator<Item = &'a Provider>, argument: &str) -> Value {
    providers.map(|it| it.settings.get(argument)).find(is_set).into()
}

fn is_set(value: &Value) -> bool {
    !value.is_empty() && !value.is("")
}

/// No note has the value of an argument that can hold credentials.
fn note_other_arguments(inputs: &Inputs<'_>, provider: &Provider) {
    for (name, value) in provider.settings.as_members() {
        let is_covered = TRANSLATED.iter().chain(&IRRELEVANT).any(|it| it == name);
        if is_covered || name.starts_with("skip_") || !is_set(value) {
            continue;
        }
        let shown = |placeholder| value.as_str().unwrap_or(placeholder);
        let advice = match name.as_str() {
            "profile" => format!("run keelyard with AWS_PROFILE set to {}", shown("that profile")),
            "impersonate_service_account" => format!(
                "run keelyard with credentials that impersonate {}",
                shown("that service account")
            ),
            "forbidden_account_ids" => {
                "set `eks.account` to the one account that is allowed".to_owned()
            }
            "ignore_tags" => "keelyard changes only the tags that it has set".to_owned(),
            "access_key"
            | "secret_key"
            | "token"
            | "shared_config_files"
            | "shared_credentials_file"
            | "shared_credentials_files"
            | "assume_role_with_web_identity"
            | "credentials"
            | "access_token"
            | "external_credentials"
            | "impersonate_service_account_delegates" => {
                "give keelyard the same credentials through its environment".to_owned()
            }
            _ => "it has no setting".to_owned(),
        };
        let what = format!("of the provider `{}` is left out: {advice}", provider.name);
        inputs.note_at(&provider.location, name, &what);
    }
}
