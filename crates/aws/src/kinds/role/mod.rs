//! An IAM role, with its policies and its permissions boundary.

mod changes;
mod cni;
mod live;
mod statements;

use std::rc::Rc;
use std::time::Duration;

use keelyard_addons::CNI_POLICY;
use keelyard_cloud::AdoptionName;
use keelyard_engine::waiting::read_concurrently;
use keelyard_engine::{
    Consequences, Diff, DisplayValue, Effect, Found, Inputs, Job, Kind, Listing, Ownership, Policy,
    Result,
};
use keelyard_target::Coverage;
use serde_json::{Value, json};

pub(crate) use self::live::LiveRole;
use super::node_access_entry;
use super::trust_policy::TrustPolicy;
use crate::account::Account;
use crate::clients::iam::tag_list;
use crate::errors::{IfFound, WithAction, required};
use crate::names::Names;
use crate::tags::{NAME, OWNER, Tags, ownership};

pub(crate) const KIND: &str = "role";
pub(crate) struct Roles {
    pub(crate) account: Rc<Account>,
    pub(crate) tags: Tags,
    pub(crate) coverage: Coverage,
    /// Whether the file gives the VPC CNI plugin a role of its own.
    pub(crate) has_cni_role: bool,
}

pub(crate) struct RoleSpec {
    /// What the role is for, which is also its name in plans.
    pub(crate) purpose: String,
    pub(crate) adoption_name: AdoptionName,
    pub(crate) trust: TrustPolicy,
    pub(crate) policies: Vec<String>,
    /// The statements of the inline policy that keelyard writes for an add-on or a node.
    pub(crate) own_statements: Vec<Value>,
    /// Those of the file's presets and its `inlinePolicy`.
    pub(crate) stated_statements: Vec<Value>,
    pub(crate) boundary: Option<String>,
}

impl RoleSpec {
    pub(crate) fn inline_policy(&self) -> Option<Value> {
        let statements = [&self.own_statements[..], &self.stated_statements].concat();
        (!statements.is_empty()).then(|| json!({"Version": "2012-10-17", "Statement": statements}))
    }

    fn diff_of_inline_policy(&self, current: Option<&LiveRole>) -> Diff {
        let wanted = self.inline_policy();
        if current.is_some() || self.own_statements.len() < 2 {
            let live = current.and_then(|it| it.inline.as_ref());
            return statements::diff(statements::of(live), statements::of(wanted.as_ref()));
        }
        // A new add-on's own statements would fill the screen.
        let (mut diff, count) =
            (Diff::default(), format!("{} statements", self.own_statements.len()));
        diff.changed(
            "inlinePolicy",
            DisplayValue::UNSET,
            DisplayValue::text(count),
            Effect::InPlace,
        );
        diff.extend(statements::diff(&[], &self.stated_statements));
        diff
    }
}

impl Roles {
    fn tags(&self, spec: &RoleSpec) -> Tags {
        self.tags.clone().with(NAME, &spec.purpose)
    }

    fn trust(&self, spec: &RoleSpec, inputs: Inputs<'_>) -> Option<String> {
        Some(spec.trust.trusted(inputs)?.document(&self.account.names.region).to_string())
    }

    fn lacks_trust(&self, spec: &RoleSpec, role: &LiveRole, inputs: Inputs<'_>) -> bool {
        !spec
            .trust
            .trusted(inputs)
            .is_some_and(|it| it.matches(&role.trust, &self.account.names.region))
    }

    /// Writes the owner into an adopted role's description, so that the role can still be found
    /// after it has left the file.
    async fn mark_description(&self, role: &LiveRole) -> Result<()> {
        if !may_be_ours(&self.account.names, &role.name, &role.description) {
            let description = format!("{} {}", role.description, owner_marker(&self.account.names));
            // `UpdateRole` resets a session duration that is left out to one hour:
            // https://botocore.amazonaws.com/v1/documentation/api/latest/reference/services/iam/client/update_role.html
            let request = (self.account.iam.update_role())
                .role_name(&role.name)
                .set_max_session_duration(role.session_seconds);
            request.description(description.trim()).send().await.action("iam:UpdateRole")?;
        }
        Ok(())
    }
}

fn owner_marker(names: &Names) -> String {
    format!("{OWNER}={}", names.owner)
}

/// `ListRoles` returns no tags, so the name or the description must show which roles may be
/// keelyard's:
/// <https://docs.aws.amazon.com/sdk-for-python/v4/reference/clients/iam/operations/list_roles/>
fn may_be_ours(names: &Names, name: &str, description: &str) -> bool {
    name.starts_with(names.role_prefix()) || description.contains(&owner_marker(names))
}

/// Lists keelyard's roles by their purposes, and the foreign roles that `wanted` would adopt.
pub(crate) async fn all(
    account: &Account,
    wanted: &[(&str, &RoleSpec)],
) -> Result<Vec<Found<LiveRole>>> {
    let names = &account.names;
    let all = LiveRole::list(account).await?;
    let adopter = |name: &str| {
        wanted.iter().find(|(purpose, spec)| spec.adoption_name.is(name, &names.role(purpose)))
    };
    let candidates = all.iter().filter(|role| {
        may_be_ours(names, &role.name, &role.description) || adopter(&role.name).is_some()
    });
    let roles =
        read_concurrently(candidates.map(|role| LiveRole::read(account, &role.name))).await?;
    let found = roles.into_iter().flatten().filter_map(|role| {
        let ownership = ownership(names, &role.tags);
        let name = match ownership {
            Ownership::Ours => role.tags.get(NAME).unwrap_or(&role.name).as_str(),
            Ownership::Foreign => adopter(&role.name)?.0,
        };
        Some(Found { ownership, ..Found::new(name, &role.arn, role.clone()) })
    });
    Ok(found.collect())
}

impl Kind for Roles {
    type Spec = RoleSpec;
    type Observed = LiveRole;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(5))
    }

    async fn list(&self, wanted: &[(&str, &RoleSpec)]) -> Result<Listing<LiveRole>> {
        all(&self.account, wanted).await.map(Listing::Complete)
    }

    fn diff(&self, spec: &RoleSpec, current: Option<&LiveRole>, inputs: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        if current.is_none() {
            let name = self.account.names.role(&spec.purpose);
            diff.changed("name", DisplayValue::UNSET, DisplayValue::text(name), Effect::InPlace);
            spec.adoption_name.note_absence(KIND, &mut diff);
        }
        let attached = current.map_or(&[][..], |role| &role.policies);
        for policy in spec.policies.iter().filter(|policy| !attached.contains(policy)) {
            diff.changed(
                "policies",
                DisplayValue::UNSET,
                DisplayValue::text(policy),
                Effect::InPlace,
            );
        }
        for policy in attached.iter().filter(|policy| !spec.policies.contains(policy)) {
            diff.revoke("policies", policy);
        }
        diff.extend(spec.diff_of_inline_policy(current));
        let boundary = current.and_then(|role| role.boundary.clone());
        diff.field("permissionsBoundary", boundary, spec.boundary.clone(), Effect::InPlace);
        if let Some(role) = current {
            if self.lacks_trust(spec, role, inputs) {
                let (from, to) = (role.trust.to_string(), self.trust(spec, inputs));
                diff.input("trust", Some(from), to, Effect::InPlace);
            }
            self.tags(spec).diff("tags", &role.tags, &mut diff);
        }
        diff
    }

    fn deletion_consequences(&self, _: &LiveRole) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, spec: &RoleSpec, job: &Job<'_>) -> Result<LiveRole> {
        let request = (self.account.iam.create_role())
            .role_name(self.account.names.role(&spec.purpose))
            .set_assume_role_policy_document(self.trust(spec, job.inputs()))
            .set_permissions_boundary(spec.boundary.clone())
            .set_tags(Some(tag_list(self.tags(spec).to_map())?));
        let role = LiveRole::new(
            required(request.send().await.action("iam:CreateRole")?.role, "role")?,
            Vec::new(),
            None,
        );
        role.put_inline(&self.account, spec.inline_policy().as_ref()).await?;
        role.set_policies(&self.account, &spec.policies).await?;
        Ok(role)
    }

    async fn update(&self, spec: &RoleSpec, role: &LiveRole, job: &Job<'_>) -> Result<LiveRole> {
        let (iam, name) = (&self.account.iam, &role.name);
        self.mark_description(role).await?;
        role.retag(&self.account, self.tags(spec).changes(&role.tags)).await?;
        if self.lacks_trust(spec, role, job.inputs()) {
            let request = iam
                .update_assume_role_policy()
                .role_name(name)
                .set_policy_document(self.trust(spec, job.inputs()));
            request.send().await.action("iam:UpdateAssumeRolePolicy")?;
        }
        match &spec.boundary {
            same if *same == role.boundary => {}
            Some(boundary) => {
                let request = iam
                    .put_role_permissions_boundary()
                    .role_name(name)
                    .permissions_boundary(boundary);
                request.send().await.action("iam:PutRolePermissionsBoundary")?;
            }
            None => {
                let request = iam.delete_role_permissions_boundary().role_name(name);
                request.send().await.action("iam:DeleteRolePermissionsBoundary").if_found()?;
            }
        }
        let cni_policy = self.account.names.managed_policy(CNI_POLICY);
        if self.has_cni_role
            && role.policies.contains(&cni_policy)
            && !spec.policies.contains(&cni_policy)
        {
            cni::await_own_role(&self.account, self.coverage, job).await?;
        }
        role.put_inline(&self.account, spec.inline_policy().as_ref()).await?;
        role.set_policies(&self.account, &spec.policies).await?;
        Ok(role.clone())
    }

    /// There is nothing to wait for here: only the service that uses a role can tell whether it has
    /// propagated.
    async fn await_ready(&self, role: &LiveRole, _: &Job<'_>) -> Result<LiveRole> {
        Ok(role.clone())
    }

    async fn delete(&self, role: &LiveRole, _: &Job<'_>) -> Result<()> {
        let Some(role) = LiveRole::read(&self.account, &role.name).await? else { return Ok(()) };
        role.require_unused(&self.account).await?;
        node_access_entry::delete(&self.account, &role.arn).await?;
        role.set_policies(&self.account, &[]).await?;
        role.remove_dependents(&self.account).await?;
        self.account
            .iam
            .delete_role()
            .role_name(&role.name)
            .send()
            .await
            .action("iam:DeleteRole")
            .if_found()?;
        Ok(())
    }
}
