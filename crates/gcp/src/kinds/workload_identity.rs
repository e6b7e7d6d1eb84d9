//! What the pods of one Kubernetes `ServiceAccount` may do in Google Cloud.
//! <https://cloud.google.com/kubernetes-engine/docs/concepts/workload-identity>

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::bail;
use keelyard_addons::GoogleRights;
use keelyard_cloud::sorted;
use keelyard_engine::waiting::read_concurrently;
use keelyard_engine::{
    Consequences, Diff, DisplayValue, Effect, Found, Inputs, Job, Kind, Listing, PlannedWrite,
    Policy, Ref, Result,
};

use super::IAM_POLICY_LANE;
use super::cluster::Clusters;
use super::grants::{self, Grant, Purpose};
use super::iam_policy::{self, Holder};
use crate::errors::IfFound;
use crate::project::Project;

const ACT_AS_ACCOUNT: &str = "roles/iam.workloadIdentityUser";
/// A record grants nothing, and would grant next to nothing even without its condition.
const RECORD_ROLE: &str = "roles/browser";

pub(crate) struct WorkloadIdentities(pub(crate) Rc<Project>);

pub(crate) struct IdentitySpec {
    pub(crate) rights: GoogleRights,
    /// The cluster names the identity pool, which exists only once a cluster uses it.
    pub(crate) cluster: Ref<Clusters>,
}

#[derive(Clone, Default)]
pub(crate) struct LiveIdentity {
    /// The member by which IAM policies name the pods.
    pub(crate) principal: String,
    pub(crate) roles: Vec<String>,
    /// Each service account that is recorded, and whether the pods may act as it.
    pub(crate) accounts: BTreeMap<String, bool>,
}

/// The `NAMESPACE/NAME` of the `ServiceAccount` that `member` names, in either of its two forms.
fn service_account_of(member: &str) -> Option<String> {
    if let Some((_, subject)) = member.split_once("/subject/ns/") {
        return subject.split_once("/sa/").map(|(namespace, name)| format!("{namespace}/{name}"));
    }
    Some(member.strip_suffix(']')?.split_once('[')?.1.to_owned())
}

/// The cluster's identities, by `NAMESPACE/NAME`.
pub(crate) async fn all(project: &Project) -> Result<BTreeMap<String, LiveIdentity>> {
    let policy = project.default_if_disabled(iam_policy::read(project).await).await?;
    let mut identities = BTreeMap::<_, LiveIdentity>::new();
    for Grant { purpose, role, member } in grants::all(&policy, &project.names) {
        let Some(name) = service_account_of(&member) else { continue };
        let identity = identities.entry(name).or_default();
        identity.principal = member;
        match purpose {
            Purpose::RecordOf(email) => drop(identity.accounts.insert(email, false)),
            _ => identity.roles.push(role),
        }
    }
    let accounts = identities
        .iter_mut()
        .flat_map(|(name, it)| it.accounts.iter_mut().map(move |it| (name, it)));
    read_concurrently(accounts.map(async |(name, (email, is_granted))| {
        let policy = Holder::Account(email).read(project).await.if_found()?.unwrap_or_default();
        let grants = grants::all(&policy, &project.names);
        *is_granted = grants.iter().any(|it| service_account_of(&it.member).as_ref() == Some(name));
        Ok(())
    }))
    .await?;
    Ok(identities)
}

impl WorkloadIdentities {
    async fn principal(&self, spec: &IdentitySpec, job: &Job<'_>) -> Result<String> {
        let config = job.input(spec.cluster).model.workload_identity_config.clone();
        let (pool, names) = (config.unwrap_or_default().workload_pool, &self.0.names);
        if let GoogleRights::Account(_) = spec.rights {
            return Ok(format!("serviceAccount:{pool}[{}]", job.name()));
        }
        let project = self.0.resource_manager().call("projects.get", &names.project, |it| {
            it.get_project().set_name(names.project_path()).send()
        });
        // The name is `projects/NUMBER`.
        let (project, subject) = (project.await?.name, job.name().replacen('/', "/sa/", 1));
        Ok(format!(
            "principal://iam.googleapis.com/{project}/locations/global/workloadIdentityPools/{pool}/subject/ns/{subject}"
        ))
    }

    async fn write(&self, holder: Holder<'_>, wanted: &[Grant], job: &Job<'_>) -> Result<()> {
        let is_affected = |member: &str| service_account_of(member).as_deref() == Some(job.name());
        let edit = |policy: &mut _| grants::replace(policy, &self.0.names, is_affected, wanted);
        iam_policy::update(&self.0, holder, edit, job).await
    }

    /// A record goes only after its binding, so that an interrupted run still finds the binding.
    async fn revoke_accounts(
        &self,
        live: &LiveIdentity,
        kept: Option<&String>,
        job: &Job<'_>,
    ) -> Result<()> {
        let granted =
            live.accounts.iter().filter(|(email, is_granted)| **is_granted && Some(*email) != kept);
        for (email, _) in granted {
            self.write(Holder::Account(email), &[], job).await?;
        }
        Ok(())
    }
}

fn roles_and_account(rights: &GoogleRights) -> (Vec<String>, Option<&String>) {
    match rights {
        GoogleRights::Roles(roles) => (sorted(roles), None),
        GoogleRights::Account(email) => (Vec::new(), Some(email)),
    }
}

impl Kind for WorkloadIdentities {
    type Spec = IdentitySpec;
    type Observed = LiveIdentity;

    fn name(&self) -> &'static str {
        "workload-identity"
    }

    fn policy(&self, _: &str) -> Policy {
        Policy { lane: IAM_POLICY_LANE, ..Policy::within(Duration::from_mins(10)) }
    }

    async fn list(&self, _: &[(&str, &IdentitySpec)]) -> Result<Listing<LiveIdentity>> {
        let found = all(&self.0).await?.into_iter();
        let found =
            found.map(|(name, it)| Found::new(&name, format!("workload-identity {name}"), it));
        Ok(Listing::Complete(found.collect()))
    }

    async fn preview(
        &self,
        spec: &IdentitySpec,
        _: Option<&LiveIdentity>,
        _: PlannedWrite<'_>,
    ) -> anyhow::Result<()> {
        // Any other failure may only mean that these credentials cannot read the account.
        if let GoogleRights::Account(email) = &spec.rights
            && let Ok(None) = Holder::Account(email).read(&self.0).await.if_found()
        {
            bail!("the service account {email} does not exist");
        }
        Ok(())
    }

    fn diff(&self, spec: &IdentitySpec, current: Option<&LiveIdentity>, _: Inputs<'_>) -> Diff {
        let (mut diff, live) = (Diff::default(), current.cloned().unwrap_or_default());
        let (roles, account) = roles_and_account(&spec.rights);
        let new_roles = roles.iter().filter(|it| !live.roles.contains(it)).map(|it| ("roles", it));
        let new_account = account.filter(|it| live.accounts.get(*it) != Some(&true));
        for (path, added) in new_roles.chain(new_account.map(|it| ("account", it))) {
            diff.changed(path, DisplayValue::UNSET, DisplayValue::text(added), Effect::InPlace);
        }
        live.roles.iter().filter(|it| !roles.contains(it)).for_each(|it| diff.revoke("roles", it));
        live.accounts
            .keys()
            .filter(|it| Some(*it) != account)
            .for_each(|it| diff.revoke("account", it));
        diff
    }

    fn deletion_consequences(&self, _: &LiveIdentity) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, spec: &IdentitySpec, job: &Job<'_>) -> Result<LiveIdentity> {
        self.update(spec, &LiveIdentity::default(), job).await
    }

    async fn update(
        &self,
        spec: &IdentitySpec,
        live: &LiveIdentity,
        job: &Job<'_>,
    ) -> Result<LiveIdentity> {
        let (principal, (roles, account)) =
            (self.principal(spec, job).await?, roles_and_account(&spec.rights));
        let grant = |purpose, role: &str| Grant {
            purpose,
            role: role.to_owned(),
            member: principal.clone(),
        };
        let record = account.map(|email| grant(Purpose::RecordOf(email.clone()), RECORD_ROLE));
        let wanted: Vec<_> =
            roles.iter().map(|it| grant(Purpose::Pods, it)).chain(record).collect();
        // Nothing is revoked until all is granted, so that a failure leaves the pods their rights.
        let add = |policy: &mut _| grants::replace(policy, &self.0.names, |_| false, &wanted);
        iam_policy::update(&self.0, Holder::Project, add, job).await?;
        if let Some(email) = account {
            self.write(Holder::Account(email), &[grant(Purpose::Pods, ACT_AS_ACCOUNT)], job)
                .await?;
        }
        self.revoke_accounts(live, account, job).await?;
        self.write(Holder::Project, &wanted, job).await?;
        let accounts = account.map(|it| (it.clone(), true)).into_iter().collect();
        Ok(LiveIdentity { principal, roles, accounts })
    }

    async fn await_ready(&self, live: &LiveIdentity, _: &Job<'_>) -> Result<LiveIdentity> {
        Ok(live.clone())
    }

    async fn delete(&self, live: &LiveIdentity, job: &Job<'_>) -> Result<()> {
        self.revoke_accounts(live, None, job).await?;
        self.write(Holder::Project, &[], job).await
    }
}
