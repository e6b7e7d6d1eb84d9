//! The IAM role with which a principal in `access` can connect to the cluster. RBAC grants the rest.

use std::rc::Rc;
use std::time::Duration;

use keelyard_engine::{
    Consequence, Consequences, Diff, Effect, Found, Inputs, Job, Kind, Listing, Policy, Result,
};
use keelyard_spec::Cluster;

use super::grants::{self, Grant, Purpose};
use super::{IAM_POLICY_LANE, iam_policy};
use crate::project::Project;

/// It allows nothing inside a cluster:
/// <https://cloud.google.com/kubernetes-engine/docs/how-to/role-based-access-control#iam-interaction>
const ROLE: &str = "roles/container.clusterViewer";
/// Whoever has this permission can administer the cluster without any RBAC binding.
const ADMINISTER: &str = "container.clusterRoleBindings.create";

pub(crate) struct ClusterUsers {
    pub(crate) project: Rc<Project>,
    pub(crate) is_destroy: bool,
}

#[derive(Clone)]
pub(crate) struct ClusterUser {
    pub(crate) member: String,
    pub(crate) is_admin: bool,
}

#[derive(Clone)]
pub(crate) struct LiveUser {
    user: ClusterUser,
    /// The caller, if it would be no administrator without this user's rights.
    dependent_caller: Option<String>,
}

impl ClusterUser {
    /// Each principal of `access`, once. IAM ignores the case of an email address.
    pub(crate) fn all(file: &Cluster) -> Vec<Self> {
        let mut users = Vec::<Self>::new();
        for access in file.access.values() {
            for member in access.principals.iter().map(ToString::to_string) {
                let is_admin = access.is_cluster_admin();
                match users.iter_mut().find(|it| it.is(&member)) {
                    Some(user) => user.is_admin |= is_admin,
                    None => users.push(Self { member, is_admin }),
                }
            }
        }
        users
    }

    pub(crate) fn is(&self, member: &str) -> bool {
        self.member.eq_ignore_ascii_case(member)
    }

    fn has_email(&self, email: &str) -> bool {
        self.member.split_once(':').is_some_and(|(_, own)| own.eq_ignore_ascii_case(email))
    }

    fn grant(&self) -> Grant {
        let purpose = if self.is_admin { Purpose::Administrators } else { Purpose::Users };
        Grant { purpose, role: ROLE.to_owned(), member: self.member.clone() }
    }
}

/// The members that keelyard has let connect to the cluster.
pub(crate) async fn all(project: &Project) -> Result<Vec<ClusterUser>> {
    let policy = project.default_if_disabled(iam_policy::read(project).await).await?;
    let users = grants::all(&policy, &project.names).into_iter().filter_map(|grant| {
        let is_admin = match grant.purpose {
            Purpose::Administrators => true,
            Purpose::Users => false,
            Purpose::Pods | Purpose::RecordOf(_) => return None,
        };
        Some(ClusterUser { member: grant.member, is_admin })
    });
    Ok(users.collect())
}

impl ClusterUsers {
    /// The caller, if only RBAC lets it administer the cluster and `wanted` does not name it.
    async fn caller_at_risk(&self, wanted: &[&ClusterUser]) -> Result<Option<String>> {
        let Some(caller) = self.project.caller().await else { return Ok(None) };
        if wanted.iter().any(|it| it.is_admin && it.has_email(&caller)) {
            return Ok(None);
        }
        let names = &self.project.names;
        let test = self.project.resource_manager().call(
            "projects.testIamPermissions",
            &names.project,
            |it| {
                let request = it.test_iam_permissions().set_resource(names.project_path());
                request.set_permissions([ADMINISTER]).send()
            },
        );
        Ok(test.await?.permissions.is_empty().then_some(caller))
    }

    async fn write(&self, user: &ClusterUser, wanted: &[Grant], job: &Job<'_>) -> Result<()> {
        let names = &self.project.names;
        let edit = |policy: &mut _| grants::replace(policy, names, |it| user.is(it), wanted);
        iam_policy::update(&self.project, iam_policy::Holder::Project, edit, job).await
    }
}

impl Kind for ClusterUsers {
    type Spec = ClusterUser;
    type Observed = LiveUser;

    fn name(&self) -> &'static str {
        "access"
    }

    fn policy(&self, _: &str) -> Policy {
        Policy { lane: IAM_POLICY_LANE, ..Policy::within(Duration::from_mins(10)) }
    }

    async fn list(&self, wanted: &[(&str, &ClusterUser)]) -> Result<Listing<LiveUser>> {
        let (project, wanted) =
            (&self.project, wanted.iter().map(|(_, it)| *it).collect::<Vec<_>>());
        let mut found = Vec::new();
        for ClusterUser { member, is_admin } in all(project).await? {
            let next = wanted.iter().find(|it| it.is(&member));
            let user =
                ClusterUser { member: next.map_or(member, |it| it.member.clone()), is_admin };
            let is_demoted = is_admin && !self.is_destroy && next.is_none_or(|it| !it.is_admin);
            let caller = if is_demoted { self.caller_at_risk(&wanted).await? } else { None };
            // keelyard cannot see who is in a group.
            let is_group = ["group:", "principalSet:"].iter().any(|it| user.member.starts_with(it));
            let dependent_caller = caller.filter(|it| is_group || user.has_email(it));
            let (name, id) = (user.member.clone(), format!("access {}", user.member));
            found.push(Found::new(name, id, LiveUser { user, dependent_caller }));
        }
        Ok(Listing::Complete(found))
    }

    fn diff(&self, wanted: &ClusterUser, current: Option<&LiveUser>, _: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        diff.field("role", current.map(|_| ROLE), Some(ROLE), Effect::InPlace);
        let was_admin = current.map(|it| it.user.is_admin);
        diff.field("administrator", was_admin, Some(wanted.is_admin), Effect::InPlace);
        current
            .into_iter()
            .flat_map(|it| self.deletion_consequences(it))
            .for_each(|it| diff.declare(it));
        diff
    }

    fn deletion_consequences(&self, current: &LiveUser) -> Consequences {
        current.dependent_caller.clone().map(Consequence::LocksOutCaller).into_iter().collect()
    }

    async fn create(&self, user: &ClusterUser, job: &Job<'_>) -> Result<LiveUser> {
        self.write(user, &[user.grant()], job).await?;
        Ok(LiveUser { user: user.clone(), dependent_caller: None })
    }

    async fn update(&self, user: &ClusterUser, _: &LiveUser, job: &Job<'_>) -> Result<LiveUser> {
        self.create(user, job).await
    }

    async fn await_ready(&self, current: &LiveUser, _: &Job<'_>) -> Result<LiveUser> {
        Ok(current.clone())
    }

    async fn delete(&self, current: &LiveUser, job: &Job<'_>) -> Result<()> {
        self.write(&current.user, &[], job).await
    }
}
