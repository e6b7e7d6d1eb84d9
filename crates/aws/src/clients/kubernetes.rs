//! Connects to the cluster's Kubernetes API, and writes its kubeconfig.

use std::path::Path;

use anyhow::Result;
use keelyard_engine::{Outage, retry_read};
use keelyard_target::{ApiAccess, Coverage, Kubeconfig};

use super::eks::cluster::LiveCluster;
use crate::access::Access;
use crate::account::Account;
use crate::token::sign_token;

pub(crate) async fn connect(account: &Account) -> Result<ApiAccess> {
    account.api.access(async || probe(account).await).await
}

/// A client, for a caller that can do without one.
pub(crate) async fn if_reachable(
    account: &Account,
    coverage: Coverage,
) -> Result<Option<kube::Client>> {
    Ok(match coverage {
        Coverage::CloudOnly => None,
        Coverage::Full => connect(account).await?.if_connected(),
    })
}

async fn probe(account: &Account) -> Result<ApiAccess> {
    let Some(cluster) = retry_read(async || LiveCluster::read(account).await).await? else {
        return Ok(ApiAccess::NoCluster);
    };
    if !cluster.is_running() {
        return Ok(ApiAccess::Unreachable(Outage::temporary(format!(
            "the cluster's status is {}",
            cluster.status
        ))));
    }
    let token = sign_token(&account.config, &account.names.region, &cluster.name).await?;
    let refusal = "the Kubernetes API does not accept these AWS credentials; add their IAM role or user to `eks.admins`";
    cluster.endpoint()?.probe(&token, refusal).await
}

pub(crate) fn kubeconfig(
    cluster: &LiveCluster,
    access: &Access,
    program: &Path,
) -> Result<Kubeconfig> {
    let mut arguments =
        vec!["token", "eks", "--region", access.region.as_str(), "--cluster", &cluster.name];
    if let Some(role) = &access.role {
        arguments.extend(["--role-arn", &role.arn]);
        arguments.extend(role.external_id.iter().flat_map(|id| ["--external-id", id]));
    }
    cluster.endpoint()?.kubeconfig_for_users(program, &arguments, "AWS_PROFILE")
}
