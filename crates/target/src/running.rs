//! What `import` reads from a cloud.

use crate::ApiAccess;

/// A running cluster, whatever has created it.
pub struct RunningCluster {
    /// The keys and values of a cluster file. The importer leaves out each null, each empty section
    /// and each value that the schema gives as the default. An empty list is kept.
    pub settings: serde_json::Value,
    /// Sentences about what has no setting, and about other tools that claim the resources.
    pub notes: Vec<String>,
    /// The value of the `keelyard-owner` label for the file that `settings` describe.
    pub owner: String,
    /// Whether something else has created the cluster, so that the file is for `--adopt`.
    pub is_to_adopt: bool,
    pub api: ApiAccess,
}
