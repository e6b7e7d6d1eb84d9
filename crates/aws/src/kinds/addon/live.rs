//! An add-on as EKS describes it.

use aws_sdk_eks::types::{AddonHealth, AddonIssueCode, AddonStatus};
use keelyard_engine::Result;
use keelyard_engine::waiting::read_concurrently;
use keelyard_spec::eks::CoreAddon;
use keelyard_target::Health;
use serde_json::{Value, json};

use crate::account::Account;
use crate::errors::{IfFound, WithAction, required};
use crate::kinds::pod_identity::LiveAssociation;
use crate::tags::TagMap;

#[derive(Clone)]
pub(crate) struct LiveAddon {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) tags: TagMap,
    pub(super) arn: String,
    pub(super) status: AddonStatus,
    pub(super) issues: Vec<String>,
    /// EKS's message about the fields that it would have to overwrite, if there is one.
    pub(super) conflicts: Option<String>,
    pub(crate) values: Value,
    pub(crate) roles: PodRoles,
    /// The namespace of its Pod Identity associations, if it has any.
    pub(crate) namespace: Option<String>,
    /// The version that the add-on is due to be updated to, if the file pins none.
    pub(super) next_version: Option<String>,
}

/// The IAM roles of an add-on's pods.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct PodRoles {
    pub(crate) irsa: Option<String>,
    /// Pairs of a service account and its role's ARN.
    pub(crate) pod_identity: Vec<(String, String)>,
}

impl PodRoles {
    pub(crate) fn arns(&self) -> impl Iterator<Item = &String> {
        self.irsa.iter().chain(self.pod_identity.iter().map(|(_, role)| role))
    }

    pub(super) fn describe(&self) -> Option<String> {
        let irsa = self.irsa.iter().map(|role| format!("{role} by IRSA"));
        let others = self
            .pod_identity
            .iter()
            .map(|(service_account, role)| format!("{role} for {service_account}"));
        irsa.chain(others).reduce(|all, next| format!("{all}, {next}"))
    }
}

impl LiveAddon {
    pub(crate) async fn all(account: &Account) -> Result<Vec<Self>> {
        let pages = account.eks.list_addons().cluster_name(&account.names.cluster).into_paginator();
        let names = pages.items().send().try_collect().await.action("eks:ListAddons").if_found()?;
        let all =
            read_concurrently(names.iter().flatten().map(|name| Self::read(account, name))).await?;
        Ok(all.into_iter().flatten().collect())
    }

    pub(crate) async fn read(account: &Account, name: &str) -> Result<Option<Self>> {
        let request =
            account.eks.describe_addon().cluster_name(&account.names.cluster).addon_name(name);
        let Some(reply) = request.send().await.action("eks:DescribeAddon").if_found()? else {
            return Ok(None);
        };
        let addon = required(reply.addon, "add-on")?;
        let ids = addon.pod_identity_associations().iter().filter_map(|arn| arn.rsplit('/').next());
        let associations =
            read_concurrently(ids.map(|id| LiveAssociation::read(account, id))).await?;
        let issues = addon.health().map(AddonHealth::issues).unwrap_or_default().iter();
        let conflict =
            issues.clone().find(|it| it.code == Some(AddonIssueCode::ConfigurationConflict));
        let values =
            addon.configuration_values().and_then(|text| serde_saphyr::from_str(text).ok());
        Ok(Some(Self {
            name: name.to_owned(),
            next_version: None,
            conflicts: conflict.map(|issue| issue.message.clone().unwrap_or_default()),
            issues: issues.filter_map(|issue| issue.message.clone()).collect(),
            values: values.filter(Value::is_object).unwrap_or(json!({})),
            namespace: associations.iter().flatten().next().map(|it| it.namespace.clone()),
            roles: PodRoles {
                irsa: addon.service_account_role_arn,
                pod_identity: associations
                    .into_iter()
                    .flatten()
                    .map(|it| (it.service_account, it.role))
                    .collect(),
            },
            version: required(addon.addon_version, "version")?,
            arn: required(addon.addon_arn, "ARN")?,
            status: required(addon.status, "status")?,
            tags: addon.tags.into_iter().flatten().collect(),
        }))
    }

    pub(super) fn is_busy(&self) -> bool {
        matches!(self.status, AddonStatus::Creating | AddonStatus::Updating)
    }

    /// Whether this is CoreDNS, and too few of its pods are running.
    pub(crate) fn is_dns_without_replicas(&self) -> bool {
        self.name == CoreAddon::Coredns.as_str() && self.status == AddonStatus::Degraded
    }

    pub(crate) fn has_role(&self) -> bool {
        self.roles != PodRoles::default()
    }

    pub(crate) fn health(&self) -> Health {
        let status_message = [format!("the add-on's status is {}", self.status)]
            .into_iter()
            .chain(self.issues.clone());
        let status_message = status_message.collect::<Vec<_>>().join(": ");
        match self.status {
            AddonStatus::Active => Health::Ready,
            AddonStatus::Creating | AddonStatus::Updating | AddonStatus::Degraded => {
                Health::Waiting(status_message)
            }
            _ => Health::Broken(status_message),
        }
    }
}

/// Marks an add-on that has had a secret among its values. Running clusters have this tag, so its
/// name must never change.
pub(crate) const SECRET_VALUES_TAG: &str = "keelyard-secret-values";

impl LiveAddon {
    /// The values, with a mask in place of each text that may be a secret and is not in `wanted`.
    /// The file no longer says where a secret was once its reference has been removed.
    pub(super) fn values_to_show(&self, wanted: &Value) -> Value {
        let may_have_secrets = self.tags.contains_key(SECRET_VALUES_TAG);
        if may_have_secrets { masked(&self.values, wanted) } else { self.values.clone() }
    }
}

fn masked(live: &Value, wanted: &Value) -> Value {
    match live {
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.clone(), masked(it, &wanted[key]))).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, it)| masked(it, &wanted[index])).collect()
        }
        Value::String(_) if live != wanted => keelyard_redact::MASK.into(),
        _ => live.clone(),
    }
}
