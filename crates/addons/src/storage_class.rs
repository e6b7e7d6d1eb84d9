//! The default StorageClass that keelyard gives a cluster.

use keelyard_spec::{Cluster, Target};
use serde_json::Value;

use crate::Bundle;
use crate::context::Context;

#[derive(Clone, Copy)]
pub struct StorageClass {
    pub name: &'static str,
    pub provisioner: &'static str,
    pub parameters: &'static [(&'static str, &'static str)],
}

impl StorageClass {
    /// EKS has had no default class since 1.30, and the one that the add-on can create is not
    /// encrypted: <https://docs.aws.amazon.com/eks/latest/userguide/kubernetes-versions-standard.html>
    pub const EBS: Self = Self {
        name: "keelyard-gp3",
        provisioner: "ebs.csi.aws.com",
        parameters: &[("type", "gp3"), ("encrypted", "true")],
    };
    /// GKE creates this class itself, so only a rehearsal gets it from keelyard.
    pub const PERSISTENT_DISK: Self = Self {
        name: "standard-rwo",
        provisioner: "pd.csi.storage.gke.io",
        parameters: &[("type", "pd-balanced")],
    };
    pub const LOCAL: Self =
        Self { name: "keelyard-local", provisioner: "keelyard/local", parameters: &[] };

    /// The annotation that makes a class the default.
    pub const DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";
    /// The label of a volume that a rehearsal has provisioned although its class does not exist.
    pub const ASSUMED: &str = "keelyard/assumed";
    /// The API server still honours the annotation's former name.
    const BETA_DEFAULT: &str = "storageclass.beta.kubernetes.io/is-default-class";

    /// The class of the volume provisioner that keelyard runs or installs for `file`, if any.
    pub fn of_provisioner(file: &Cluster) -> Option<Self> {
        if !file.has_local_nodes() {
            let driver = file.addons.managed.ebs_csi.as_ref();
            return driver.filter(|it| it.storage_class).map(|_| Self::EBS);
        }
        Some(match file.rehearsed().map(|it| &it.target) {
            Some(Target::Eks(_)) => Self::EBS,
            Some(Target::Gke(_)) => Self::PERSISTENT_DISK,
            Some(Target::Ignition(_) | Target::Local(_)) | None => Self::LOCAL,
        })
    }

    /// Whether the StorageClass `object` is marked as the default.
    pub fn is_default(object: &Value) -> bool {
        let annotations = &object["metadata"]["annotations"];
        [Self::DEFAULT, Self::BETA_DEFAULT].into_iter().any(|key| annotations[key] == "true")
    }
}

/// The class to create, unless the file brings a default class or one of the same name.
pub(crate) fn default_for(context: Context<'_>, bundle: &Bundle) -> Option<StorageClass> {
    let class = StorageClass::of_provisioner(context.file)?;
    let mut stated = context.contents.manifests.iter().filter(|it| it.kind == "StorageClass");
    let is_replaced = stated
        .any(|it| it.name == class.name || StorageClass::is_default(&it.object))
        || bundle.managed.iter().any(|it| it.values["defaultStorageClass"]["enabled"] == true);
    (!is_replaced).then_some(class)
}
