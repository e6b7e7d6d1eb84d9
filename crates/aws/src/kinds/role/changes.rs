//! The calls that change an existing role.

use anyhow::anyhow;
use keelyard_engine::Result;
use serde_json::Value;

use super::live::{INLINE_POLICY, LiveRole};
use crate::account::Account;
use crate::clients::eks::node_group::NodeGroup;
use crate::clients::iam::{role_name, tag_list};
use crate::errors::{IfFound, WithAction};
use crate::tags::Retag;

impl LiveRole {
    /// Attaches before it detaches, so that running nodes lose no permission in between.
    pub(super) async fn set_policies(&self, account: &Account, wanted: &[String]) -> Result<()> {
        let iam = &account.iam;
        for policy in wanted.iter().filter(|policy| !self.policies.contains(policy)) {
            iam.attach_role_policy()
                .role_name(&self.name)
                .policy_arn(policy)
                .send()
                .await
                .action("iam:AttachRolePolicy")?;
        }
        for policy in self.policies.iter().filter(|policy| !wanted.contains(policy)) {
            let request = iam.detach_role_policy().role_name(&self.name).policy_arn(policy);
            request.send().await.action("iam:DetachRolePolicy").if_found()?;
        }
        Ok(())
    }

    pub(super) async fn put_inline(&self, account: &Account, wanted: Option<&Value>) -> Result<()> {
        let iam = &account.iam;
        match wanted {
            same if same == self.inline.as_ref() => {}
            Some(document) => {
                let request =
                    iam.put_role_policy().role_name(&self.name).policy_name(INLINE_POLICY);
                request
                    .policy_document(document.to_string())
                    .send()
                    .await
                    .action("iam:PutRolePolicy")?;
            }
            None => {
                let request =
                    iam.delete_role_policy().role_name(&self.name).policy_name(INLINE_POLICY);
                request.send().await.action("iam:DeleteRolePolicy").if_found()?;
            }
        }
        Ok(())
    }

    pub(super) async fn retag(
        &self,
        account: &Account,
        Retag { remove, set }: Retag,
    ) -> Result<()> {
        let iam = &account.iam;
        if !remove.is_empty() {
            iam.untag_role()
                .role_name(&self.name)
                .set_tag_keys(Some(remove))
                .send()
                .await
                .action("iam:UntagRole")?;
        }
        if !set.is_empty() {
            iam.tag_role()
                .role_name(&self.name)
                .set_tags(Some(tag_list(set)?))
                .send()
                .await
                .action("iam:TagRole")?;
        }
        Ok(())
    }

    /// IAM deletes a role even while instances use it, and someone may have given this role to
    /// their own node group.
    pub(super) async fn require_unused(&self, account: &Account) -> Result<()> {
        let groups = NodeGroup::all(account).await?;
        match groups.iter().find(|group| role_name(&group.role) == self.name) {
            Some(group) => Err(anyhow!("the node group {} still has this role", group.name).into()),
            None => Ok(()),
        }
    }

    /// Deletes the role's inline policies and takes it out of instance profiles. Others may have
    /// added those, and IAM does not delete a role that has them.
    pub(super) async fn remove_dependents(&self, account: &Account) -> Result<()> {
        let (iam, name) = (&account.iam, &self.name);
        for policy in self.inline_policies(account).await? {
            let request = iam.delete_role_policy().role_name(name).policy_name(policy);
            request.send().await.action("iam:DeleteRolePolicy").if_found()?;
        }
        for profile in self.instance_profiles(account).await? {
            let request = iam
                .remove_role_from_instance_profile()
                .role_name(name)
                .instance_profile_name(profile);
            request.send().await.action("iam:RemoveRoleFromInstanceProfile").if_found()?;
        }
        Ok(())
    }
}
