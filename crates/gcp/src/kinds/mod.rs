//! The kinds of resource, each in its own file or folder.

pub(crate) mod access;
pub(crate) mod address;
pub(crate) mod cluster;
pub(crate) mod controller_resources;
pub(crate) mod disks;
mod grants;
mod iam_policy;
pub(crate) mod pool;
pub(crate) mod service;
pub(crate) mod service_account;
pub(crate) mod vpc;
pub(crate) mod workload_identity;

use std::time::Duration;

/// The name of the cluster's kind. There is only one cluster, so this is also its id.
pub(crate) const CLUSTER_ID: &str = "cluster";

/// The cluster and its node pools change one at a time, because GKE refuses an operation while an
/// incompatible one is running.
/// <https://github.com/hashicorp/terraform-provider-google/issues/3650>
const CLUSTER_LANE: Option<&str> = Some("cluster");

/// Of two concurrent writes to an IAM policy, one would fail and have to be retried.
const IAM_POLICY_LANE: Option<&str> = Some("iam-policy");

/// Fragments of the errors that Google returns for a service account that has not propagated yet, which
/// can take a minute or more.
/// <https://cloud.google.com/iam/docs/service-accounts-create>
const NEW_ACCOUNT_ERRORS: [&str; 2] = ["ervice account", "gserviceaccount.com"];
const NEW_ACCOUNT_TIMEOUT: Duration = Duration::from_mins(3);
