//! Edits IAM policies. Everyone shares a policy, so it is read, edited and written back with its etag.

use google_cloud_iam_v1::model::{Binding, GetPolicyOptions, Policy};
use keelyard_cloud::sorted;
use keelyard_engine::waiting::retry_until_propagated;
use keelyard_engine::{Job, Result};

use super::{NEW_ACCOUNT_ERRORS, NEW_ACCOUNT_TIMEOUT};
use crate::errors::CallResult;
use crate::names::account_path;
use crate::project::Project;

/// A lower policy version would drop the conditions of other people's bindings. See `Policy.version`.
/// <https://github.com/googleapis/googleapis/blob/master/google/iam/v1/policy.proto>
const VERSION: i32 = 3;

fn member(email: &str) -> String {
    format!("serviceAccount:{email}")
}

/// A project's identity pool appears some time after its first cluster.
const NEW_POOL_ERROR: &str = "Identity Pool does not exist";

/// The resource that a policy belongs to.
#[derive(Clone, Copy)]
pub(super) enum Holder<'a> {
    Project,
    /// A service account, by its email address.
    Account(&'a str),
}

impl Holder<'_> {
    pub(super) async fn read(self, project: &Project) -> CallResult<Policy> {
        let (names, options) =
            (&project.names, GetPolicyOptions::new().set_requested_policy_version(VERSION));
        match self {
            Self::Project => {
                let read = project.resource_manager().call(
                    "projects.getIamPolicy",
                    &names.project,
                    |it| {
                        it.get_iam_policy()
                            .set_resource(names.project_path())
                            .set_options(options.clone())
                            .send()
                    },
                );
                read.await
            }
            Self::Account(email) => {
                let read = project.iam().call("serviceAccounts.getIamPolicy", email, |it| {
                    it.get_iam_policy()
                        .set_resource(account_path(email))
                        .set_options(options.clone())
                        .send()
                });
                read.await
            }
        }
    }

    async fn write(self, project: &Project, policy: &Policy) -> CallResult<Policy> {
        let names = &project.names;
        match self {
            Self::Project => {
                let write = project.resource_manager().call(
                    "projects.setIamPolicy",
                    &names.project,
                    |it| {
                        it.set_iam_policy()
                            .set_resource(names.project_path())
                            .set_policy(policy.clone())
                            .send()
                    },
                );
                write.await
            }
            Self::Account(email) => {
                let write = project.iam().call("serviceAccounts.setIamPolicy", email, |it| {
                    it.set_iam_policy()
                        .set_resource(account_path(email))
                        .set_policy(policy.clone())
                        .send()
                });
                write.await
            }
        }
    }
}

pub(super) async fn read(project: &Project) -> CallResult<Policy> {
    Holder::Project.read(project).await
}

/// If someone else writes the policy in between, the engine retries the step from the read.
pub(super) async fn update(
    project: &Project,
    holder: Holder<'_>,
    edit: impl FnOnce(&mut Policy),
    job: &Job<'_>,
) -> Result<()> {
    let before = holder.read(project).await?;
    let mut policy = before.clone().set_version(VERSION);
    edit(&mut policy);
    policy.bindings.retain(|binding| !binding.members.is_empty());
    if policy.bindings != before.bindings {
        let errors = match holder {
            Holder::Project => [&NEW_ACCOUNT_ERRORS[..], &[NEW_POOL_ERROR]].concat(),
            // Every error about an account names it, so that does not show that it is new.
            Holder::Account(_) => vec![NEW_POOL_ERROR],
        };
        let write = async || holder.write(project, &policy).await;
        retry_until_propagated(job, NEW_ACCOUNT_TIMEOUT, &errors, write).await?;
    }
    Ok(())
}

/// The roles that the service account `email` has through unconditional bindings.
pub(super) fn roles(policy: &Policy, email: &str) -> Vec<String> {
    let held = policy
        .bindings
        .iter()
        .filter(|it| it.condition.is_none() && it.members.contains(&member(email)));
    sorted(held.map(|binding| &binding.role))
}

/// Removes the service account `email` from each binding that `is_stale` selects, and grants it the
/// roles in `wanted`.
pub(super) async fn edit(
    project: &Project,
    email: &str,
    is_stale: impl Fn(&Binding) -> bool,
    wanted: &[String],
    job: &Job<'_>,
) -> Result<()> {
    let member = member(email);
    let edit = |policy: &mut Policy| {
        for binding in policy.bindings.iter_mut().filter(|binding| is_stale(binding)) {
            binding.members.retain(|it| *it != member);
        }
        let held = roles(policy, email);
        for role in wanted.iter().filter(|role| !held.contains(role)) {
            match policy.bindings.iter_mut().find(|it| it.role == *role && it.condition.is_none()) {
                Some(binding) => binding.members.push(member.clone()),
                None => policy.bindings.push(Binding::new().set_role(role).set_members([&member])),
            }
        }
    };
    update(project, Holder::Project, edit, job).await
}
