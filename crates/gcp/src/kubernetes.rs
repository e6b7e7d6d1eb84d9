//! Connects to the cluster's Kubernetes API.

use anyhow::Result;
use keelyard_engine::{Outage, retry_read};
use keelyard_target::ApiAccess;

use crate::live_cluster::LiveCluster;
use crate::project::Project;

pub(crate) async fn connect(project: &Project) -> Result<ApiAccess> {
    project.api.access(async || probe(project).await).await
}

async fn probe(project: &Project) -> Result<ApiAccess> {
    let Some(cluster) = retry_read(async || LiveCluster::read(project).await).await? else {
        return Ok(ApiAccess::NoCluster);
    };
    if !cluster.is_running() {
        return Ok(ApiAccess::Unreachable(Outage::temporary(cluster.status_message())));
    }
    let token = project.credentials.access_token().await?;
    let refusal =
        "the Kubernetes API rejects these Google credentials; grant them `roles/container.admin`";
    cluster.endpoint(&project.names)?.probe(&token, refusal).await
}
