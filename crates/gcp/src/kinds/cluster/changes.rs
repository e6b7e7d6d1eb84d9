//! Updates a running cluster. The cluster is read again after each change, because the next change needs
//! its current fingerprints. See `SetLabelsRequest` and `MaintenancePolicy`.
//! <https://github.com/googleapis/googleapis/blob/master/google/container/v1/cluster_service.proto>

use google_cloud_container_v1::model::{ClusterUpdate, Operation};
use keelyard_cloud::tags::Tags;
use keelyard_engine::{Checkpoint, Job, Result};

use super::fields::{self, Change};
use super::maintenance;
use super::spec::ClusterSpec;
use crate::live_cluster::LiveCluster;
use crate::project::Project;
use crate::{labels, operations, version};

pub(super) async fn apply(
    project: &Project,
    spec: &ClusterSpec,
    labels: &Tags,
    job: &Job<'_>,
) -> Result<LiveCluster> {
    let (client, name, path) =
        (project.container(), &project.names.cluster, project.names.cluster_path());
    let finish = async |started: Operation| {
        operations::await_gke(project, started, job).await?;
        LiveCluster::await_provisioned(project, job).await
    };
    let update = async |update: ClusterUpdate| {
        let started = client.call("clusters.update", name, |it| {
            it.update_cluster().set_name(&path).set_update(update.clone()).send()
        });
        finish(started.await?).await
    };

    let relabel = async |cluster: LiveCluster, are_nodes_outdated: bool| {
        let live = cluster.labels();
        let mut wanted = labels.merged(&live).unwrap_or_else(|| live.clone());
        for (label, is_set) in [
            (labels::DELETION_PROTECTION, spec.is_protected),
            (labels::NODES_OUTDATED, are_nodes_outdated),
        ] {
            wanted.remove(label);
            wanted.extend(is_set.then(|| (label.to_owned(), "true".to_owned())));
        }
        if wanted == live {
            return Ok(cluster);
        }
        let started = client.call("clusters.setResourceLabels", name, |it| {
            let request = it.set_labels().set_name(&path).set_resource_labels(wanted.clone());
            request.set_label_fingerprint(&cluster.model.label_fingerprint).send()
        });
        finish(started.await?).await
    };

    let mut cluster = LiveCluster::await_provisioned(project, job).await?;
    job.require_as_planned(&spec.diff(Some(&cluster)))?;
    // With a maintenance policy, GKE would recreate the nodes in a later window, when nothing protects
    // running matches.
    // <https://cloud.google.com/kubernetes-engine/docs/concepts/maintenance-windows-and-exclusions>
    let must_recreate_nodes = cluster.has_flag(labels::NODES_OUTDATED)
        || cluster.defers_restarts() && spec.restarts_nodes(&cluster);
    cluster = Box::pin(relabel(cluster, must_recreate_nodes)).await?;
    for field in fields::ALL {
        if let Change::InPlace(set_field) | Change::RecreatesNodes(set_field) = field.change
            && spec.difference(field, &cluster).is_some()
        {
            if let Change::RecreatesNodes(_) = field.change {
                job.confirm(Checkpoint::Step).await?;
            }
            let request = set_field(spec.desired_model(&cluster), ClusterUpdate::new());
            cluster = Box::pin(update(request)).await?;
        }
    }
    if must_recreate_nodes {
        // Upgrading a node pool to the version that it already has applies the pending changes at once.
        for pool in cluster.model.node_pools.clone() {
            job.confirm(Checkpoint::Step).await?;
            job.note(format!("GKE is recreating the nodes of {}", pool.name));
            let upgrade = ClusterUpdate::new()
                .set_desired_node_pool_id(pool.name)
                .set_desired_node_version(pool.version);
            cluster = Box::pin(update(upgrade)).await?;
        }
        cluster = Box::pin(relabel(cluster, false)).await?;
    }
    if let Some(zones) = spec.next_zones(&cluster) {
        cluster = Box::pin(update(ClusterUpdate::new().set_desired_locations(zones))).await?;
    }
    if version::is_behind(&cluster.model.current_master_version, *spec.min_version) {
        cluster = Box::pin(update(ClusterUpdate::new().set_desired_master_version(&spec.upgrade)))
            .await?;
    }
    if maintenance::summary(&cluster.model) != maintenance::summary(&spec.desired_model(&cluster)) {
        // The policy also holds the maintenance exclusions that others have added, so only its window is
        // replaced.
        let mut policy = cluster.model.maintenance_policy.clone().unwrap_or_default();
        policy.window.get_or_insert_default().policy = maintenance::policy(&spec.model).cloned();
        let started = client.call("clusters.setMaintenancePolicy", name, |it| {
            it.set_maintenance_policy()
                .set_name(&path)
                .set_maintenance_policy(policy.clone())
                .send()
        });
        cluster = finish(started.await?).await?;
    }
    Ok(cluster)
}
