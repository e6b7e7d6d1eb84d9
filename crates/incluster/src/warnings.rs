//! Warnings about what runs in the cluster, although the cluster itself is healthy.

use anyhow::Result;
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use keelyard_addons::{StorageClass, is_network_policy_enforcer};
use keelyard_engine::retry_read;
use keelyard_spec::rules::{self, Silenced};
use keelyard_spec::{Cluster, Target};
use kube::api::{Api, ApiResource, DynamicObject, ListParams};
use kube::{Client, Resource, ResourceExt};
use serde_json::json;

use crate::errors::failure;
use crate::objects::Address;
use crate::releases::Readiness;
use crate::{InCluster, OWNER_LABEL, is_ours, summarize_names};

impl InCluster {
    /// The warnings for the end of an apply, and for `status`.
    pub async fn warnings(&self, file: &Cluster) -> Result<Vec<String>> {
        let mut warnings = self.workloads_without_identity(file).await?;
        if file.has_local_nodes()
            && let Some(client) = self.target.connect().await?.if_connected()
        {
            warnings
                .extend(retry_read(async || self.unenforced_policies(&client, file).await).await?);
            warnings.extend(retry_read(async || missing_on_eks(&client, file).await).await?);
        }
        Ok(warnings)
    }

    /// The first cause for each workload in the file's manifests that is not ready. An apply does not
    /// wait for these.
    pub async fn unready_manifests(&self, file: &Cluster) -> Result<Vec<String>> {
        if file.manifests.is_empty() {
            return Ok(Vec::new());
        }
        let Some(client) = self.target.connect().await?.if_connected() else {
            return Ok(Vec::new());
        };
        let (owner, mut causes) = (self.target.owner(), Vec::new());
        let ours = ListParams::default().labels(&format!("{OWNER_LABEL}={owner}"));
        let kinds = [
            ApiResource::erase::<StatefulSet>,
            ApiResource::erase::<Deployment>,
            ApiResource::erase::<DaemonSet>,
        ];
        for kind in kinds.map(|erase| erase(&())) {
            let api = Api::<DynamicObject>::all_with(client.clone(), &kind);
            let all = retry_read(async || api.list(&ours).await.map_err(failure)).await?;
            for workload in all.iter().filter(|it| is_ours(&it.metadata, &owner)) {
                let readiness =
                    Readiness::of_workload(Address::of_object(&kind, workload), json!(workload));
                causes.extend(readiness.diagnose(&client).await.map(|it| it.summary));
            }
        }
        Ok(causes)
    }

    /// `check` reports the policies in a local file's manifests, but cannot see those of charts.
    async fn unenforced_policies(
        &self,
        client: &Client,
        file: &Cluster,
    ) -> keelyard_engine::Result<Option<String>> {
        if file.silence.contains(&Silenced(rules::NETWORK_POLICY_NOT_ENFORCED)) {
            return Ok(None);
        }
        let (all, owner) = (ListParams::default(), self.target.owner());
        let policies = Api::<NetworkPolicy>::all(client.clone()).list_metadata(&all).await;
        let unreported = (policies.map_err(failure)?.into_iter())
            .filter(|it| file.is_rehearsal() || !is_ours(&it.metadata, &owner));
        let titles: Vec<_> = unreported.map(|it| title(&it)).collect();
        if titles.is_empty() {
            return Ok(None);
        }
        let daemons = Api::<DaemonSet>::all(client.clone()).list_metadata(&all).await;
        let is_enforced =
            daemons.map_err(failure)?.iter().any(|it| is_network_policy_enforcer(&it.name_any()));
        Ok((!is_enforced).then(|| {
            format!(
                "a local cluster enforces no NetworkPolicy, so these block nothing: {}",
                summarize_names(&titles)
            )
        }))
    }
}

/// A rehearsal provisions EBS volumes even if the real cluster would lack their driver or their class.
async fn missing_on_eks(client: &Client, file: &Cluster) -> keelyard_engine::Result<Vec<String>> {
    let is_new = |it: &&Cluster| matches!(&it.target, Target::Eks(eks) if !*eks.existing);
    let Some(cloud) = file.rehearsed().filter(is_new) else { return Ok(Vec::new()) };
    let mut warnings = Vec::new();
    let has_driver = cloud.addons.managed.ebs_csi.is_some()
        || cloud.charts.values().any(|it| it.chart.contains("ebs-csi"));
    let api = Api::<PersistentVolumeClaim>::all(client.clone());
    let claims = api.list_metadata(&ListParams::default()).await.map_err(failure)?;
    let on_ebs = claims
        .iter()
        .filter(|it| it.annotations().values().any(|it| it == StorageClass::EBS.provisioner));
    let titles: Vec<_> = on_ebs.map(title).collect();
    if !has_driver && !titles.is_empty() {
        warnings.push(format!(
            "on EKS, these PVCs would get no volume, because the file lacks `addons.ebs-csi`: {}",
            summarize_names(&titles)
        ));
    }
    let assumed = ListParams::default().labels(StorageClass::ASSUMED).limit(1);
    let assumed =
        Api::<PersistentVolume>::all(client.clone()).list(&assumed).await.map_err(failure)?;
    warnings.extend(assumed.into_iter().filter_map(|it| it.spec?.storage_class_name).map(
        |class| {
            format!("a PVC names the StorageClass {class}, which EKS has only if you define it")
        },
    ));
    Ok(warnings)
}

fn title(object: &impl Resource) -> String {
    format!("{}/{}", object.namespace().unwrap_or_default(), object.name_any())
}
