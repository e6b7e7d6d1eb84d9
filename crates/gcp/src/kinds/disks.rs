//! The persistent disks of a cluster's PVCs.

use std::rc::Rc;

use anyhow::anyhow;
use keelyard_cloud::disks::{Disk, Provider, provisioned};
use keelyard_cloud::tags::ownership;
use keelyard_engine::{Job, Ownership, Result};

use crate::errors::IfFound;
use crate::live_cluster::LiveCluster;
use crate::names::resource_path;
use crate::project::Project;
use crate::{kubernetes, operations};

pub(crate) struct PersistentDisks(pub(crate) Rc<Project>);

impl Provider for PersistentDisks {
    const KIND: &str = "disk";

    async fn list(&self) -> Result<Vec<Disk>> {
        let (project, names) = (&*self.0, &self.0.names);
        let is_foreign =
            |it: LiveCluster| ownership(&names.owner, &it.labels()) == Ownership::Foreign;
        if LiveCluster::read(project).await?.is_some_and(is_foreign) {
            return Ok(Vec::new());
        }
        // GKE labels a disk only while it is attached, and up to an hour late. So the PersistentVolumes
        // are read too.
        let handles =
            provisioned(kubernetes::connect(project).await?, "pd.csi.storage.gke.io").await?;
        let filter =
            handles.is_empty().then(|| format!("labels.goog-k8s-cluster-name = {}", names.cluster));
        let scopes = project.disks().list("disks.aggregatedList", &names.project, |it, page| {
            let request = it.aggregated_list().set_project(&names.project);
            request.set_or_clear_filter(filter.as_ref()).set_page_token(page).send()
        });
        let scopes = project.default_if_disabled(scopes.await.if_found()).await?;
        let disks = scopes
            .iter()
            .flatten()
            .flat_map(|(scope, list)| list.disks.iter().map(move |disk| (scope, disk)));
        let ours = disks.filter_map(|(scope, disk)| {
            let (id, label) = (resource_path(&disk.self_link), |key: &str| disk.labels.get(key));
            let is_labelled = label("goog-k8s-cluster-name") == Some(&names.cluster)
                && label("goog-k8s-cluster-location") == Some(&names.location);
            let is_boot_disk = label("goog-gke-node").is_some();
            // A disk that something else has created gets the labels too, once a pod attaches it.
            let is_provisioned = handles.contains(&id)
                || disk
                    .description
                    .as_ref()
                    .is_some_and(|it| it.contains("kubernetes.io/created-for"));
            (is_labelled && !is_boot_disk || handles.contains(&id)).then(|| Disk {
                name: format!("{} in {scope}", disk.name.as_deref().unwrap_or_default()),
                id,
                description: format!("{} GiB", disk.size_gb.unwrap_or_default()),
                is_shared: !is_provisioned,
            })
        });
        Ok(ours.collect())
    }

    async fn delete(&self, disk: &Disk, job: &Job<'_>) -> Result<()> {
        let project = &*self.0;
        let started = match disk.id.split('/').collect::<Vec<_>>()[..] {
            ["projects", project_id, "zones", zone, "disks", name] => {
                project
                    .disks()
                    .call("disks.delete", name, |it| {
                        it.delete().set_project(project_id).set_zone(zone).set_disk(name).send()
                    })
                    .await
            }
            ["projects", project_id, "regions", region, "disks", name] => {
                project
                    .region_disks()
                    .call("regionDisks.delete", name, |it| {
                        it.delete().set_project(project_id).set_region(region).set_disk(name).send()
                    })
                    .await
            }
            _ => return Err(anyhow!("the disk {} is neither zonal nor regional", disk.id).into()),
        };
        operations::await_deletion(project, started, job).await
    }
}
