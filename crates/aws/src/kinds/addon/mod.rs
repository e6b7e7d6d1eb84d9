//! An EKS managed add-on.

mod calls;
mod live;
mod schema;
mod self_managed;
mod spec;
mod takeover;
mod versions;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Context;
use aws_sdk_eks::types::{AddonStatus, ResolveConflicts};
use keelyard_addons::{Managed, ManagedStage};
use keelyard_engine::waiting::read_concurrently;
use keelyard_engine::{
    Consequence, Consequences, Diff, Effect, Found, Inputs, Job, Kind, Listing, Ownership, Phase,
    PlannedWrite, Policy, PublicText, Result, VersionedComponent, retry_read,
};
use keelyard_target::{Coverage, Health, diff_of_values, remember_secret_values};
use serde_json::json;

use self::calls::{Calls, Configuration};
pub(crate) use self::live::{LiveAddon, PodRoles, SECRET_VALUES_TAG};
use self::schema::Schema;
pub(crate) use self::spec::AddonSpec;
use self::versions::KUBERNETES_VERSION_TAG;
use super::ids;
use crate::account::Account;
use crate::clients::eks::tags::retag_eks;
use crate::clients::iam::role_name;
use crate::clients::kubernetes;
use crate::tags::{Tags, has_foreign_origin, ownership, with_origin};

/// The cluster, or other people's pods, would stop without these add-ons. Deleting one only ends
/// EKS's management of it, and preserves its objects in the cluster:
/// <https://docs.aws.amazon.com/eks/latest/userguide/removing-an-add-on.html>
const ESSENTIAL: [&str; 4] = ["coredns", "eks-pod-identity-agent", "kube-proxy", "vpc-cni"];
/// The add-ons of which every new cluster has a self-managed copy.
const PREINSTALLED: [&str; 3] = ["coredns", "kube-proxy", "vpc-cni"];
/// The API groups in which every EKS cluster has CRDs, whatever its add-ons.
const BUILT_IN_API_GROUPS: [&str; 3] =
    ["crd.k8s.amazonaws.com", "networking.k8s.aws", "vpcresources.k8s.aws"];
/// The timeout for deleting an add-on, whose own `timeout` has left the file with it.
const DELETE_TIMEOUT: Duration = Duration::from_mins(40);
const ROLE_UNKNOWN: &str = "the add-on's role does not exist";

pub(crate) struct Addons {
    pub(crate) account: Rc<Account>,
    pub(crate) tags: Tags,
    pub(crate) wanted: Vec<Managed>,
    pub(crate) coverage: Coverage,
    /// Whether an implied add-on that someone else has installed is adopted, as the cluster is.
    pub(crate) is_in_adopted_cluster: bool,
    pub(crate) has_node_for_dns: bool,
    /// Why the values of an add-on could not be checked, by its name.
    pub(crate) unchecked: RefCell<HashMap<String, String>>,
}

impl Addons {
    fn wanted(&self, name: &str) -> Option<&Managed> {
        self.wanted.iter().find(|it| it.name == name)
    }

    fn tags_for(&self, spec: &AddonSpec) -> Tags {
        let tags = self.tags.clone().with(KUBERNETES_VERSION_TAG, spec.kubernetes());
        let has_secrets = spec.wanted.values_from.secret_paths().next().is_some();
        if has_secrets { tags.with(SECRET_VALUES_TAG, "true") } else { tags }
    }

    fn is_reused(&self, addon: &LiveAddon) -> bool {
        !self.is_in_adopted_cluster
            && self.wanted(&addon.name).is_some_and(|it| it.is_implied)
            && ownership(&self.account.names, &addon.tags) == Ownership::Foreign
    }

    /// An add-on that pools wait for is usable while degraded. Otherwise it would block the
    /// replacement of the very node on which it is failing.
    fn is_usable(&self, addon: &LiveAddon) -> bool {
        let wanted = self.wanted(&addon.name);
        let precedes_nodes = wanted.is_some_and(|it| it.stage <= ManagedStage::BeforeNodes);
        let has_nowhere_to_run = wanted.is_some_and(|it| it.is_implied) && !self.has_node_for_dns;
        addon.status == AddonStatus::Active
            || precedes_nodes && addon.status == AddonStatus::Degraded
            || has_nowhere_to_run && addon.is_dns_without_replicas()
    }

    /// What `current` is to become, or `None` until apply, if its role does not exist yet. An
    /// implied add-on keeps its values, and any role that keelyard is not about to delete.
    fn configuration(
        &self,
        spec: &AddonSpec,
        current: Option<&LiveAddon>,
        inputs: Inputs<'_>,
    ) -> Option<Configuration> {
        let Managed { name, is_implied, .. } = &spec.wanted;
        let version = spec.version(current).cloned();
        let Some(addon) = current.filter(|_| *is_implied) else {
            return Some(Configuration {
                version,
                values: spec.values(current, inputs),
                roles: spec.pod_roles(inputs)?,
            });
        };
        let own_role = self.account.names.role(&format!("addon-{name}"));
        let has_own_role = addon.roles.arns().any(|arn| role_name(arn) == own_role);
        let roles = if has_own_role { PodRoles::default() } else { addon.roles.clone() };
        Some(Configuration { version, values: addon.values.clone(), roles })
    }

    /// Fails if EKS would refuse the values, and records a note if that cannot be told.
    async fn check_values(
        &self,
        spec: &AddonSpec,
        values: &serde_json::Value,
        version: &str,
    ) -> anyhow::Result<()> {
        let name = &spec.wanted.name;
        match retry_read(async || Schema::read(&self.account, name, version).await).await {
            Ok(schema) => {
                schema.finding(&spec.wanted, values, version).map_or(Ok(()), |it| Err(it.into()))
            }
            Err(error) => {
                let note = format!("cannot check the values of {name}: {error:#}");
                self.unchecked.borrow_mut().insert(name.clone(), note);
                Ok(())
            }
        }
    }
}

impl Kind for Addons {
    type Spec = AddonSpec;
    type Observed = LiveAddon;

    fn name(&self) -> &'static str {
        "addon"
    }

    fn policy(&self, name: &str) -> Policy {
        Policy::within(self.wanted(name).map_or(DELETE_TIMEOUT, |it| it.timeout))
    }

    async fn list(&self, wanted: &[(&str, &AddonSpec)]) -> Result<Listing<LiveAddon>> {
        let mut all = LiveAddon::all(&self.account).await?;
        let next_versions = all.iter().map(async |addon| {
            match wanted.iter().find(|(name, _)| *name == addon.name && !self.is_reused(addon)) {
                Some((_, spec)) => spec.next_version(&self.account, addon).await,
                None => Ok(None),
            }
        });
        let next_versions = read_concurrently(next_versions).await?;
        for (addon, version) in all.iter_mut().zip(next_versions) {
            addon.next_version = version;
        }
        let found = all.into_iter().map(|addon| Found {
            ownership: if self.is_reused(&addon) {
                Ownership::Ours
            } else {
                ownership(&self.account.names, &addon.tags)
            },
            phase: match addon.status {
                AddonStatus::Deleting | AddonStatus::DeleteFailed => Phase::Deleting,
                AddonStatus::Creating | AddonStatus::Updating | AddonStatus::Degraded
                    if !self.is_usable(&addon) =>
                {
                    Phase::Pending(addon.status.to_string())
                }
                _ => Phase::Ready,
            },
            uses: addon.roles.arns().cloned().chain([ids::CLUSTER.to_owned()]).collect(),
            ..Found::new(addon.name.clone(), addon.arn.clone(), addon)
        });
        Ok(Listing::Complete(found.collect()))
    }

    async fn preview(
        &self,
        spec: &AddonSpec,
        current: Option<&LiveAddon>,
        write: PlannedWrite<'_>,
    ) -> anyhow::Result<()> {
        let version = if let Some(version) = spec.version(current).filter(|_| current.is_some()) {
            version.clone()
        } else {
            let offers = retry_read(async || spec.offers(&self.account).await).await?;
            spec.wanted.version.clone().unwrap_or(offers.default)
        };
        if spec.keeps_settings() && current.is_none() {
            let (account, name) = (&self.account, &spec.wanted.name);
            let api = kubernetes::if_reachable(account, self.coverage).await?;
            retry_read(async || {
                self_managed::require_not_replaced(account, api.as_ref(), name).await
            })
            .await?;
        }
        let values_from = &spec.wanted.values_from;
        if write.earlier.is_empty() {
            spec.outputs.require(values_from, write.inputs)?;
        }
        // The schema may refuse a placeholder, and EKS itself checks the real value.
        let has_placeholders =
            values_from.has_placeholders(|it| spec.outputs.get(it, write.inputs).is_some());
        if spec.wanted.is_implied || has_placeholders {
            return Ok(());
        }
        self.check_values(spec, &spec.values(current, write.inputs), &version).await
    }

    fn diff(&self, spec: &AddonSpec, current: Option<&LiveAddon>, inputs: Inputs<'_>) -> Diff {
        let (mut diff, Managed { name, values_from, is_implied, .. }) =
            (Diff::default(), &spec.wanted);
        if current.is_some_and(|it| self.is_reused(it)) {
            return diff;
        }
        if let Some(version) = spec.version(current) {
            let versions = [current.map(|it| it.version.clone()), Some(version.clone())];
            diff.version("version", VersionedComponent::AddOn, versions, Effect::InPlace);
        }
        if !is_implied {
            let values = spec.values(current, inputs);
            let live = current.map_or(json!({}), |it| it.values_to_show(&values));
            current.inspect(|it| remember_secret_values(&it.values, values_from.secret_paths()));
            let (sides, public) = ([&live, &values], spec.wanted.public_values(&values));
            diff.extend(diff_of_values(
                sides,
                values_from.secret_paths(),
                &PublicText::of([&public]),
            ));
        }
        let roles = current.and_then(|it| it.roles.describe());
        match self.configuration(spec, current, inputs) {
            Some(wanted) => diff.field("role", roles, wanted.roles.describe(), Effect::InPlace),
            None => diff.input("role", roles, None::<String>, Effect::InPlace),
        }
        if let Some(note) = self.unchecked.borrow().get(name) {
            diff.note(note.clone());
        }
        match current {
            Some(addon) => {
                let effect = match addon.status {
                    AddonStatus::CreateFailed => Some(Effect::Replace),
                    AddonStatus::UpdateFailed => Some(Effect::InPlace),
                    AddonStatus::Creating if spec.keeps_settings() => Some(Effect::InPlace),
                    _ => None,
                };
                if let Some(effect) = effect {
                    diff.field("status", Some(addon.status.as_str()), Some("ACTIVE"), effect);
                }
                with_origin(self.tags_for(spec), &addon.tags).diff("tags", &addon.tags, &mut diff);
            }
            None if spec.is_in_running_cluster && PREINSTALLED.contains(&&**name) => {
                let outcome = if *is_implied {
                    "taken over with its settings"
                } else {
                    "taken over, and its settings reset"
                };
                diff.field("unmanagedCopy", None::<&str>, Some(outcome), Effect::InPlace);
            }
            None => {}
        }
        diff
    }

    fn deletion_consequences(&self, addon: &LiveAddon) -> Consequences {
        let deletes_no_crds =
            ESSENTIAL.contains(&&*addon.name) || addon.name.ends_with("csi-driver");
        // EKS applies the CRDs of all add-ons as one field manager, so they cannot be told apart.
        let crds = Consequence::DeletesCrds { manager: "eks", kept: &BUILT_IN_API_GROUPS };
        (!deletes_no_crds).then_some(crds).into_iter().collect()
    }

    async fn create(&self, spec: &AddonSpec, job: &Job<'_>) -> Result<LiveAddon> {
        let (calls, tags) = (Calls { account: &self.account, job }, self.tags_for(spec));
        if spec.keeps_settings() {
            let api = kubernetes::if_reachable(&self.account, self.coverage).await?;
            takeover::take_over(calls, spec, &tags, api).await?;
        } else {
            // A new cluster has self-managed copies of some add-ons, which would be a
            // `ConfigurationConflict`:
            // https://github.com/hashicorp/terraform-provider-aws/blob/main/internal/service/eks/addon.go
            let wanted = self.configuration(spec, None, job.inputs()).context(ROLE_UNKNOWN)?;
            calls.create(&wanted, &tags, ResolveConflicts::Overwrite).await?;
        }
        calls.wait_until(|_| true).await
    }

    async fn update(
        &self,
        spec: &AddonSpec,
        current: &LiveAddon,
        job: &Job<'_>,
    ) -> Result<LiveAddon> {
        let calls = Calls { account: &self.account, job };
        let tags = with_origin(self.tags_for(spec), &current.tags);
        if spec.keeps_settings() && current.status == AddonStatus::Creating {
            // An earlier run may have stopped during the first attempt of a takeover.
            let settled = calls.wait_until(|it| !it.is_busy()).await?;
            if settled.status != AddonStatus::CreateFailed {
                return Box::pin(self.update(spec, &settled, job)).await;
            }
            calls.delete(true).await?;
            return self.create(spec, job).await;
        }
        let retagged = LiveAddon { tags: tags.to_map(), ..current.clone() };
        if !self.diff(spec, Some(&retagged), job.inputs()).is_empty() {
            let wanted =
                self.configuration(spec, Some(current), job.inputs()).context(ROLE_UNKNOWN)?;
            // The file says nothing about an implied add-on, so manual edits to it are not drift.
            // Nor can it say what was edited before an adoption.
            let conflicts = if spec.wanted.is_implied || has_foreign_origin(&current.tags) {
                ResolveConflicts::Preserve
            } else {
                ResolveConflicts::Overwrite
            };
            calls.update(&wanted, conflicts).await?;
        }
        // The tags go last, because one of them records that the version fits the cluster's.
        retag_eks(&self.account.eks, &current.arn, &current.tags, &tags).await?;
        Ok(retagged)
    }

    async fn await_ready(&self, _: &LiveAddon, job: &Job<'_>) -> Result<LiveAddon> {
        Calls { account: &self.account, job }.wait_until(|addon| self.is_usable(addon)).await
    }

    async fn delete(&self, _: &LiveAddon, job: &Job<'_>) -> Result<()> {
        let Some(addon) = LiveAddon::read(&self.account, job.name()).await? else { return Ok(()) };
        let (calls, preserve) =
            (Calls { account: &self.account, job }, ESSENTIAL.contains(&job.name()));
        let runs = matches!(addon.health(), Health::Ready | Health::Waiting(_))
            || addon.status == AddonStatus::UpdateFailed;
        // A preserved add-on must not keep a role that is about to be deleted.
        if preserve && runs && addon.has_role() {
            let (version, values) = (Some(addon.version), addon.values);
            let wanted = Configuration { version, values, roles: PodRoles::default() };
            calls.update(&wanted, ResolveConflicts::Preserve).await?;
        }
        calls.delete(preserve).await
    }
}
