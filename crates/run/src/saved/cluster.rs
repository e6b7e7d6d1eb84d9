//! The part of a saved plan that is about one cluster.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use keelyard_engine::{Action, Change};
use keelyard_redact::printable;
use keelyard_spec::Cluster;
use serde::{Deserialize, Serialize};

use super::work::Work;
use super::{FORMAT, inputs};
use crate::approval::Risk;
use crate::run::Run;
use crate::{Proposal, Scope, UpgradeStep};

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct ClusterPlan {
    format: u64,
    cluster: Identity,
    flags: Flags,
    salt: String,
    inputs: String,
    /// The sources of the secrets that `inputs` does not cover.
    #[serde(default, rename = "unreadSecrets", skip_serializing_if = "BTreeSet::is_empty")]
    unread_secrets: BTreeSet<String>,
    /// The kind and name of each resource that could not be fully compared.
    #[serde(default, rename = "notCompared", skip_serializing_if = "BTreeSet::is_empty")]
    uncompared: BTreeSet<(String, String)>,
    changes: Vec<SavedChange>,
    #[serde(rename = "hops")]
    upgrade_steps: Vec<UpgradeStep>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Identity {
    name: String,
    owner: String,
    /// The AWS account. `owner` already identifies the region and the Google Cloud project.
    #[serde(skip_serializing_if = "Option::is_none")]
    account: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
struct Flags {
    cloud_only: bool,
    no_drain: bool,
    adopt: bool,
    update: bool,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct SavedChange {
    #[serde(flatten)]
    work: Work,
    data_loss: bool,
    removes_nodes: bool,
    restarts_nodes: bool,
    risks: Option<BTreeSet<Risk>>,
}

impl SavedChange {
    fn of(change: &Change) -> Self {
        let risks = Risk::all(change);
        Self {
            work: Work::of(change),
            data_loss: change.consequences.lose_data(),
            removes_nodes: risks.contains(&Risk::RemovesNodes),
            restarts_nodes: change.consequences.terminate_nodes(),
            risks: Some(risks),
        }
    }

    fn accepts(&self, risk: &Risk) -> bool {
        match (&self.risks, risk) {
            (Some(risks), _) => risks.contains(risk),
            (None, Risk::DeletesData(_)) => self.data_loss,
            // The other risks either follow from the work, which is unchanged, or need a flag of
            // their own.
            (None, _) => true,
        }
    }
}

impl ClusterPlan {
    pub(crate) fn new(run: &Run, proposal: &Proposal) -> Result<Self> {
        let mut salt = [0; 16];
        aws_lc_rs::rand::fill(&mut salt)?;
        let (salt, unread_secrets) = (hex::encode(salt), inputs::unread_secrets(run));
        let Scope { cloud_only, no_drain, adopt, update } = run.options().scope;
        Ok(Self {
            format: FORMAT,
            cluster: Identity {
                name: run.cluster.name.to_string(),
                owner: run.target.owner(),
                account: proposal.run_context.location.account().map(str::to_owned),
            },
            flags: Flags { cloud_only, no_drain, adopt, update },
            inputs: inputs::hash(run, &salt, &unread_secrets)?,
            salt,
            unread_secrets,
            uncompared: proposal
                .uncompared
                .iter()
                .map(|it| (it.key.kind.to_owned(), it.key.name.clone()))
                .collect(),
            changes: proposal.plan.changes.iter().map(SavedChange::of).collect(),
            upgrade_steps: proposal.upgrade_steps.clone(),
        })
    }

    /// Format 1 calls an EKS access entry `admin`.
    pub(super) fn migrated(mut self) -> Self {
        for change in self.changes.iter_mut().filter(|it| it.work.kind == "admin") {
            "access".clone_into(&mut change.work.kind);
        }
        self
    }

    pub(crate) fn scope(&self) -> Scope {
        let Flags { cloud_only, no_drain, adopt, update } = self.flags;
        Scope { cloud_only, no_drain, adopt, update }
    }

    pub(super) fn is_named(&self, cluster: &Cluster) -> bool {
        self.cluster.name == cluster.name.as_str()
    }

    pub(super) fn has_owner_of(&self, run: &Run) -> bool {
        self.is_named(&run.cluster) && self.cluster.owner == run.target.owner()
    }

    pub(super) async fn require_same_account(&self, run: &Run) -> Result<()> {
        let Some(saved) = &self.cluster.account else { return Ok(()) };
        match run.run_context().await?.location.account() {
            Some(now) if saved != now => bail!(
                "the saved plan is for account {saved}, and these credentials are for account {now}; nothing was changed"
            ),
            _ => Ok(()),
        }
    }

    pub(super) fn require_same_inputs(&self, run: &Run) -> Result<()> {
        ensure!(
            inputs::hash(run, &self.salt, &self.unread_secrets)? == self.inputs,
            "the cluster file, or something that it refers to, has changed since the plan was \
             saved; plan again"
        );
        Ok(())
    }

    pub(crate) fn require_same_work(&self, proposal: &Proposal) -> Result<()> {
        let now: Vec<_> = proposal.plan.changes.iter().map(Work::of).collect();
        let (saved, keys) = (self.by_key(), now.iter().map(Work::key).collect::<HashSet<_>>());
        let is_uncompared =
            |it: &Work| self.uncompared.contains(&(it.kind.clone(), it.name.clone()));
        let is_saved = |now: &Work| {
            let saved = saved.get(&now.key()).map(|it| &it.work);
            saved.is_some_and(|it| it.is(now, self.format))
                || is_uncompared(now) && now.completes(saved)
        };
        // Without a dry run, a plan may see an update where the API server would change nothing.
        let may_vanish = |it: &Work| it.action == Action::Update && is_uncompared(it);
        let mut saved_work = self.changes.iter().map(|it| &it.work);
        let differing = (now.iter().find(|it| !is_saved(it)))
            .or_else(|| saved_work.find(|it| !keys.contains(&it.key()) && !may_vanish(it)));
        let what = differing.map(|it| printable(&format!("{} {}", it.kind, it.name)));
        match what.or_else(|| {
            (proposal.upgrade_steps != self.upgrade_steps).then(|| "the upgrade".to_owned())
        }) {
            Some(what) => bail!("the changes to {what} differ from the saved plan; plan again"),
            None => Ok(()),
        }
    }

    fn by_key(&self) -> HashMap<(Action, &str, &str, Option<u32>), &SavedChange> {
        self.changes.iter().map(|it| (it.work.key(), it)).collect()
    }

    pub(crate) fn require_no_new_risks(&self, proposal: &Proposal) -> Result<()> {
        let saved = self.by_key();
        for change in &proposal.plan.changes {
            let Change { action, key, generation, .. } = change;
            let saved = saved.get(&(*action, key.kind, &key.name, *generation));
            let is_accepted = |risk: &Risk| saved.is_some_and(|it| it.accepts(risk));
            ensure!(
                Risk::all(change).iter().all(is_accepted),
                "the changes to {} have become more dangerous than the saved plan says; plan \
                 again",
                change.key
            );
        }
        Ok(())
    }
}
