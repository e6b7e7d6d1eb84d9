//! A role as IAM describes it.

use anyhow::anyhow;
use keelyard_cloud::sorted;
use keelyard_engine::{Failure, Result};
use serde_json::Value;

use super::statements;
use crate::account::Account;
use crate::errors::{IfFound, WithAction};
use crate::kinds::link::Output;
use crate::tags::{self, TagMap};

/// The name of the one inline policy that keelyard manages.
pub(super) const INLINE_POLICY: &str = "keelyard";

#[derive(Clone)]
pub(crate) struct LiveRole {
    pub(crate) name: String,
    pub(crate) arn: String,
    pub(super) description: String,
    pub(super) session_seconds: Option<i32>,
    pub(crate) tags: TagMap,
    pub(crate) trust: Value,
    pub(crate) policies: Vec<String>,
    pub(super) inline: Option<Value>,
    pub(crate) boundary: Option<String>,
    /// The region in which the role was last used.
    pub(crate) last_region: Option<String>,
}

impl Output for LiveRole {
    type Value = String;

    fn value(&self) -> &String {
        &self.arn
    }
}

/// IAM returns policy documents URL-encoded.
fn document(encoded: &str) -> Value {
    let bytes: Vec<_> = percent_encoding::percent_decode_str(encoded).collect();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

impl LiveRole {
    pub(super) fn new(
        role: aws_sdk_iam::types::Role,
        policies: Vec<String>,
        inline: Option<Value>,
    ) -> Self {
        Self {
            trust: document(role.assume_role_policy_document().unwrap_or_default()),
            inline,
            tags: tags::collect(role.tags().iter().map(|tag| (Some(tag.key()), Some(tag.value())))),
            boundary: role.permissions_boundary.and_then(|it| it.permissions_boundary_arn),
            last_region: role.role_last_used.and_then(|it| it.region),
            name: role.role_name,
            arn: role.arn,
            description: role.description.unwrap_or_default(),
            session_seconds: role.max_session_duration,
            policies,
        }
    }

    /// Every role in the account. IAM lists neither their tags nor their policies.
    pub(crate) async fn list(account: &Account) -> Result<Vec<Self>> {
        let pages = account.iam.list_roles().into_paginator().page_size(1000);
        let all = pages.items().send().try_collect().await.action("iam:ListRoles")?;
        Ok(all.into_iter().map(|role| Self::new(role, Vec::new(), None)).collect())
    }

    /// The statements of keelyard's inline policy that are not among `own`.
    pub(crate) fn statements_besides(&self, own: &[Value]) -> Vec<&Value> {
        let all = statements::of(self.inline.as_ref()).iter();
        all.filter(|it| !own.iter().any(|own| statements::is_same(it, own))).collect()
    }

    /// The names of the role's inline policies.
    pub(crate) async fn inline_policies(&self, account: &Account) -> Result<Vec<String>> {
        let pages = account.iam.list_role_policies().role_name(&self.name).into_paginator();
        let all = pages.items().send().try_collect().await;
        Ok(all.action("iam:ListRolePolicies").if_found()?.unwrap_or_default())
    }

    /// The names of the instance profiles that have the role.
    pub(crate) async fn instance_profiles(&self, account: &Account) -> Result<Vec<String>> {
        let request = account.iam.list_instance_profiles_for_role().role_name(&self.name);
        let all = request.into_paginator().items().send().try_collect().await;
        let all = all.action("iam:ListInstanceProfilesForRole").if_found()?.unwrap_or_default();
        Ok(all.into_iter().map(|it| it.instance_profile_name).collect())
    }

    pub(crate) async fn read(account: &Account, name: &str) -> Result<Option<Self>> {
        let iam = &account.iam;
        let role =
            async { iam.get_role().role_name(name).send().await.action("iam:GetRole").if_found() };
        let attached = async {
            let pages = iam.list_attached_role_policies().role_name(name).into_paginator();
            pages
                .items()
                .send()
                .try_collect()
                .await
                .action("iam:ListAttachedRolePolicies")
                .if_found()
        };
        let inline = async {
            let request = iam.get_role_policy().role_name(name).policy_name(INLINE_POLICY);
            request.send().await.action("iam:GetRolePolicy").if_found()
        };
        let (role, attached, inline) = futures::try_join!(role, attached, inline)?;
        let inline = inline.map(|reply| document(&reply.policy_document));
        let policies = attached.into_iter().flatten().filter_map(|policy| policy.policy_arn);
        match role.and_then(|reply| reply.role) {
            // Just after a role is created, IAM may return its unique id in place of its ARN:
            // https://github.com/hashicorp/terraform-provider-aws/issues/22018
            Some(role) if !role.arn.starts_with("arn:") => {
                Err(Failure::Transient(anyhow!("IAM has no ARN for {name} yet")))
            }
            role => Ok(role.map(|role| Self::new(role, sorted(policies), inline))),
        }
    }
}
