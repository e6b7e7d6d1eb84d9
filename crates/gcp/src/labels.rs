//! The labels that record which resources keelyard owns. A resource that cannot have labels carries the
//! same pairs in its description.

use std::collections::HashMap;

use google_cloud_container_v1::model::NodePool;
use keelyard_cloud::record::RecordLimits;
use keelyard_cloud::tags::{CLUSTER, GENERATION, NAME, OWNER, POOL, TagMap, Tags};
use keelyard_spec::{Cluster, Pool};

use crate::names::Names;

/// The space for the record of which labels came from the file. A resource may have 64 labels, and a
/// value may have 63 characters.
/// <https://cloud.google.com/kubernetes-engine/docs/how-to/creating-managing-labels>
const RECORD_LIMITS: RecordLimits = RecordLimits { parts: 5, characters: 63 };

/// A label on a protected cluster. GKE has no deletion protection of its own.
pub(crate) const DELETION_PROTECTION: &str = "keelyard-deletion-protection";
/// A label that is set on a cluster before a change that needs new nodes, and removed once the nodes of
/// every pool have been recreated.
pub(crate) const NODES_OUTDATED: &str = "keelyard-nodes-outdated";
/// A label on a node pool, with a hash of the metadata keys that keelyard gave it. It tells a key that
/// has left the file from a key that GKE has added.
pub(crate) const METADATA_KEYS: &str = "keelyard-metadata-keys";

/// The label that Config Connector puts on the resources that it manages.
pub(crate) const CONFIG_CONNECTOR: &str = "managed-by-cnrm";

/// The ownership labels, together with the file's `tags`.
pub(crate) fn from_file(names: &Names, file: &Cluster) -> Tags {
    let tags = file.tags.as_ref().map(|tags| tags.to_plain()).unwrap_or_default();
    Tags::new(&names.owner, &names.cluster, tags, RECORD_LIMITS)
}

/// The Kubernetes node label that records the owner of an adopted node pool. A resource label cannot be
/// used, because changing one recreates the nodes.
pub(crate) const ADOPTED_BY: &str = "keelyard/owner";

/// The ownership labels of a node pool, whether keelyard created it or adopted it.
pub(crate) fn of_pool(pool: &NodePool) -> TagMap {
    let Some(config) = &pool.config else { return TagMap::new() };
    match config.labels.get(ADOPTED_BY).zip(config.labels.get(Pool::LABEL)) {
        Some((owner, name)) => [(OWNER, &**owner), (POOL, name), (GENERATION, "1")]
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect(),
        None => to_tag_map(&config.resource_labels),
    }
}

/// Whether Google, keelyard or a tool that marks its resources has set the label `key`.
pub(crate) fn is_reserved(key: &str) -> bool {
    ["goog-", "keelyard-", "cnrm-lease-"].iter().any(|prefix| key.starts_with(prefix))
        || key == CONFIG_CONNECTOR
}

pub(crate) fn to_tag_map(labels: &HashMap<String, String>) -> TagMap {
    labels.clone().into_iter().collect()
}

/// Encodes the ownership labels as a description. `name` is the name that plans show for the resource.
pub(crate) fn to_description(names: &Names, name: &str) -> String {
    format!("{OWNER}={} {CLUSTER}={} {NAME}={name}", names.owner, names.cluster)
}

pub(crate) fn from_description(description: &str) -> TagMap {
    let pairs = description.split_whitespace().filter_map(|pair| pair.split_once('='));
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}
