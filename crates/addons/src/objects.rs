//! Kubernetes objects that keelyard derives from the cluster file's settings.

use keelyard_spec::contents::Manifest;
use serde_json::Value;

use crate::ResourceOutput;

#[derive(Clone)]
pub struct GeneratedObject {
    pub manifest: Manifest,
    /// The IAM role to annotate a `ServiceAccount` with, for IRSA.
    pub role: Option<ResourceOutput>,
}

impl GeneratedObject {
    /// `object` is the object without its type and its name.
    pub(crate) fn new(
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
        mut object: Value,
    ) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
        object["metadata"]["name"] = name.into();
        let [group, version, kind, name] = [group, version, kind, name].map(str::to_owned);
        let namespace = namespace.map(str::to_owned);
        Self { manifest: Manifest { group, version, kind, namespace, name, object }, role: None }
    }
}
