//! The desired state of a cluster, and how a live cluster differs from it.

use google_cloud_container_v1::model;
use google_cloud_container_v1::model::cluster::Status;
use google_cloud_container_v1::model::workload_metadata_config::Mode;
use keelyard_cloud::sorted;
use keelyard_engine::{Consequence, Diff, Effect, VersionedComponent};
use keelyard_spec::gke::Gke;
use keelyard_spec::{Cluster, KubernetesVersion, Spanned, Strategy};
use serde_json::Value;

use super::fields::{self, Change, Field};
use super::{kept, maintenance, request};
use crate::kinds::pool::{PoolSpec, is_added_later};
use crate::live_cluster::LiveCluster;
use crate::lookup::Lookups;
use crate::names::Names;
use crate::{channel, labels, version};

pub(crate) struct ClusterSpec {
    /// The body of the create request, except for the labels, and for a release channel that keelyard
    /// has chosen.
    pub(super) model: model::Cluster,
    pub(super) min_version: Spanned<KubernetesVersion>,
    /// See [`Lookups::channel`].
    pub(super) channel: Option<String>,
    /// The version to request if the control plane is behind.
    pub(super) upgrade: String,
    /// Whether no pool has `zones` of its own.
    shares_zones: bool,
    /// The consequence to declare for a change that recreates every node.
    restart_consequence: Consequence,
    pub(super) is_protected: bool,
}

impl ClusterSpec {
    pub(crate) fn of(
        names: &Names,
        file: &Cluster,
        gke: &Gke,
        lookups: &Lookups,
        pools: &[PoolSpec],
    ) -> Self {
        let initial_pools = pools
            .iter()
            .filter(|pool| !is_added_later(file, &pool.settings))
            .map(PoolSpec::initial_model);
        let is_opted_in = file.pools.values().all(|pool| *pool.rollout.strategy == Strategy::Cloud);
        Self {
            model: request::of(names, file, gke).set_node_pools(initial_pools),
            min_version: file.kubernetes,
            channel: lookups.channel.clone(),
            upgrade: lookups.upgrade.clone().unwrap_or_else(|| file.kubernetes.to_string()),
            shares_zones: file.pools.values().all(|pool| pool.zones.is_none()),
            restart_consequence: Consequence::RestartsAllNodes { is_opted_in },
            is_protected: gke.deletion_protection,
        }
    }

    pub(super) fn desired_model(&self, cluster: &LiveCluster) -> model::Cluster {
        kept::desired_model(&self.model, &cluster.model)
    }

    /// The live value and the desired value, if they differ and GKE would accept the change now.
    /// Workload Identity cannot be disabled while a node pool uses it.
    pub(super) fn difference(
        &self,
        field: &Field,
        cluster: &LiveCluster,
    ) -> Option<(Value, Value)> {
        let (live, wanted) =
            ((field.read)(&cluster.model), (field.read)(&self.desired_model(cluster)));
        let mut modes = cluster
            .model
            .node_pools
            .iter()
            .filter_map(|it| it.config.as_ref()?.workload_metadata_config.as_ref());
        let must_wait = field.path == fields::WORKLOAD_IDENTITY
            && wanted == false
            && modes.any(|it| it.mode == Mode::GkeMetadata);
        let is_same = wanted.is_null() || live == wanted || live.is_null() && wanted == "none";
        (!is_same && !must_wait).then_some((live, wanted))
    }

    /// The zones to set on the cluster next, if any.
    ///
    /// The update overwrites the zones of every node pool, so it is sent only when the pools need the
    /// same change. New zones are added first, and old zones are dropped once the pools have left them.
    /// See `ClusterUpdate.desired_locations`.
    /// <https://github.com/googleapis/googleapis/blob/master/google/container/v1/cluster_service.proto>
    pub(super) fn next_zones(&self, cluster: &LiveCluster) -> Option<Vec<String>> {
        let (live, wanted) = (sorted(&cluster.model.locations), sorted(&self.model.locations));
        let both = sorted(live.iter().chain(&wanted));
        let (next, pools) = if both == live { (wanted.clone(), &wanted) } else { (both, &live) };
        let is_harmless = self.shares_zones
            && cluster.model.node_pools.iter().all(|pool| sorted(&pool.locations) == *pools);
        (is_harmless && !wanted.is_empty() && next != live).then_some(next)
    }

    pub(super) fn restarts_nodes(&self, cluster: &LiveCluster) -> bool {
        fields::ALL.iter().any(|it| {
            matches!(it.change, Change::RecreatesNodes(_)) && self.difference(it, cluster).is_some()
        })
    }

    /// Whether the only remaining changes are those that GKE allows after the node pools have changed.
    pub(super) fn only_has_follow_up_changes(&self, cluster: &LiveCluster) -> bool {
        let mut caught_up = (*cluster.model).clone();
        if self.model.workload_identity_config.as_ref().is_none_or(|it| it.workload_pool.is_empty())
        {
            caught_up.workload_identity_config = None;
        }
        if self.model.locations.iter().all(|zone| caught_up.locations.contains(zone)) {
            caught_up.locations.clone_from(&self.model.locations);
        }
        self.diff(Some(&LiveCluster { model: caught_up.into() })).is_empty()
    }

    pub(super) fn diff(&self, current: Option<&LiveCluster>) -> Diff {
        let mut diff = Diff::default();
        let is_protected = current.is_some_and(|it| it.has_flag(labels::DELETION_PROTECTION));
        diff.field(
            "deletionProtection",
            Some(is_protected),
            Some(self.is_protected),
            Effect::InPlace,
        );
        let Some(cluster) = current else {
            diff.declare(Consequence::CreatesCluster);
            diff.field(
                "kubernetes",
                None::<&str>,
                Some(self.min_version.to_string()),
                Effect::InPlace,
            );
            for field in &fields::API_ACCESS {
                diff.field(
                    field.path,
                    None::<&str>,
                    Some((field.read)(&self.model)),
                    Effect::InPlace,
                );
            }
            let channel = self.channel.clone().unwrap_or_else(|| channel::DEFAULTS.join(" or "));
            diff.field("channel", None::<&str>, Some(channel), Effect::InPlace);
            diff.field(
                "maintenance",
                None::<&str>,
                maintenance::summary(&self.model),
                Effect::InPlace,
            );
            return diff;
        };
        self.diff_version(&cluster.model.current_master_version, &mut diff);
        for field in fields::ALL {
            let Some((live, wanted)) = self.difference(field, cluster) else { continue };
            let effect = if let Change::Immutable = field.change {
                keelyard_cloud::fixed_at_creation()
            } else {
                Effect::InPlace
            };
            diff.field(field.path, Some(live), Some(wanted), effect);
        }
        if cluster.has_flag(labels::NODES_OUTDATED) {
            diff.field("nodes", Some("out of date"), Some("recreated"), Effect::InPlace);
        }
        if cluster.has_flag(labels::NODES_OUTDATED) || self.restarts_nodes(cluster) {
            diff.declare(self.restart_consequence.clone());
        }
        if fields::API_ACCESS.iter().any(|it| self.difference(it, cluster).is_some()) {
            diff.declare(Consequence::ChangesApiAccess);
        }
        if let Some(zones) = self.next_zones(cluster) {
            diff.field(
                "zones",
                Some(sorted(&cluster.model.locations)),
                Some(zones),
                Effect::InPlace,
            );
        }
        diff.field(
            "maintenance",
            maintenance::summary(&cluster.model),
            maintenance::summary(&self.desired_model(cluster)),
            Effect::InPlace,
        );
        if cluster.model.status == Status::Error {
            let remedy = format!(
                "fix the cause, or destroy it and apply again. {}",
                cluster.status_message()
            );
            diff.field("status", Some("ERROR"), Some("RUNNING"), Effect::Forbidden(remedy));
        }
        diff
    }

    fn diff_version(&self, live: &str, diff: &mut Diff) {
        let min_version = *self.min_version;
        if version::is_behind(live, min_version) {
            let versions = [Some(live.to_owned()), Some(min_version.to_string())];
            diff.version("kubernetes", VersionedComponent::ControlPlane, versions, Effect::InPlace);
        } else if !version::matches(live, min_version) {
            diff.note(format!(
                "the cluster runs {live}; the file's {min_version} is only a minimum, so the version does not change"
            ));
        }
    }
}
