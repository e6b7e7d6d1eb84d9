//! keelyard's default StorageClass. It is created only if the cluster has no default class,
//! and then stays, because PVCs refer to it.

use std::time::Duration;

use k8s_openapi::api::storage::v1;
use keelyard_addons::StorageClass;
use keelyard_engine::{
    Consequences, Diff, Effect, Found, Inputs, Job, Kind, Listing, Ownership, Policy, Result,
};
use kube::ResourceExt;
use kube::api::{Api, DeleteParams, ListParams, Patch, PatchParams};
use serde_json::{Map, Value, json};

use crate::errors::{failure, if_found};
use crate::{InCluster, OWNER_LABEL, is_ours};

/// Under keelyard's usual field manager, the class would be taken for one of the file's manifests.
const FIELD_MANAGER: &str = "keelyard-storage";
/// This label tells the class from the file's manifests.
const DEFAULT_LABEL: &str = "keelyard-default";

pub(crate) struct StorageClasses {
    pub(crate) in_cluster: InCluster,
    /// Whether the file has a provisioner, which still needs the class if the file has come to
    /// define a default class of its own.
    pub(crate) has_driver: bool,
}

impl StorageClasses {
    async fn api(&self) -> Result<Api<v1::StorageClass>> {
        Ok(Api::all(self.in_cluster.client().await?))
    }

    /// Any default class serves in place of keelyard's, except one from the file's manifests. The
    /// file no longer has that one, or keelyard's would not be desired.
    fn is_substitute(&self, class: &v1::StorageClass) -> bool {
        StorageClass::is_default(&json!(class))
            && !is_ours(&class.metadata, &self.in_cluster.target.owner())
    }

    fn is_own_default(&self, class: &v1::StorageClass) -> bool {
        let labels = class.labels();
        labels.contains_key(DEFAULT_LABEL)
            && labels.get(OWNER_LABEL) == Some(&self.in_cluster.target.owner())
    }
}

fn parameters(class: &StorageClass) -> Map<String, Value> {
    class.parameters.iter().map(|(key, value)| ((*key).to_owned(), json!(value))).collect()
}

impl Kind for StorageClasses {
    type Spec = StorageClass;
    type Observed = ();

    fn name(&self) -> &'static str {
        "storage-class"
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(2))
    }

    async fn list(&self, desired: &[(&str, &StorageClass)]) -> Result<Listing<()>> {
        let list = async |client| {
            let api = Api::<v1::StorageClass>::all(client);
            let all = api.list(&ListParams::default()).await.map_err(failure)?;
            let ours = all.iter().filter(|it| self.is_own_default(it)).map(ResourceExt::name_any);
            let mut found: Vec<_> = ours.map(|name| (name, Ownership::Ours)).collect();
            if let ([], [(name, _)]) = (&found[..], desired) {
                if all.iter().any(|it| self.is_substitute(it)) {
                    found.push(((*name).to_owned(), Ownership::Ours));
                } else if all.iter().any(|it| it.name_any() == *name) {
                    found.push(((*name).to_owned(), Ownership::Foreign));
                }
            }
            let found = found.into_iter().map(|(name, ownership)| Found {
                ownership,
                ..Found::new(&name, format!("storage-class {name}"), ())
            });
            Ok(found.collect())
        };
        self.in_cluster.listing(list).await
    }

    fn diff(&self, class: &StorageClass, current: Option<&()>, _: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        if current.is_none() {
            diff.field("default", None::<bool>, Some(true), Effect::InPlace);
            for (key, value) in parameters(class) {
                diff.field(format!("parameters.{key}"), None::<&str>, Some(value), Effect::InPlace);
            }
        }
        diff
    }

    fn deletion_consequences(&self, (): &()) -> Consequences {
        Consequences::default()
    }

    fn reason_to_keep(&self, (): &()) -> Option<String> {
        self.has_driver.then(|| "for the PVCs that refer to it".to_owned())
    }

    async fn create(&self, class: &StorageClass, _: &Job<'_>) -> Result<()> {
        let object = json!({
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {
                "name": class.name,
                "labels": {OWNER_LABEL: self.in_cluster.target.owner(), DEFAULT_LABEL: "true"},
                "annotations": {StorageClass::DEFAULT: "true"},
            },
            "provisioner": class.provisioner,
            "parameters": parameters(class),
            "allowVolumeExpansion": true,
            // A volume is in one zone, so it is created only once its pod has a node.
            "volumeBindingMode": "WaitForFirstConsumer",
        });
        let (api, params) = (self.api().await?, PatchParams::apply(FIELD_MANAGER).force());
        api.patch(class.name, &params, &Patch::Apply(object)).await.map(drop).map_err(failure)
    }

    async fn update(&self, class: &StorageClass, (): &(), job: &Job<'_>) -> Result<()> {
        self.create(class, job).await
    }

    async fn await_ready(&self, (): &(), _: &Job<'_>) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, (): &(), job: &Job<'_>) -> Result<()> {
        if_found(self.api().await?.delete(job.name(), &DeleteParams::default()).await)
    }
}
