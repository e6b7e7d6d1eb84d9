//! The clusters that keelyard has created in a project, for `keelyard list`.

use google_cloud_container_v1::model::Cluster;
use keelyard_cloud::tags::OWNER;
use keelyard_engine::waiting::read_concurrently;
use keelyard_engine::{Kind, Listing, Ownership, Result, retry_read};
use keelyard_facts::Date;
use keelyard_spec::gke;
use keelyard_target::ClusterSummary;

use crate::kinds::pool;
use crate::kinds::vpc::VpcKind;
use crate::kinds::vpc::router::Router;
use crate::live_cluster::{self, LiveCluster};
use crate::names::Names;
use crate::project::Project;

pub async fn clusters(id: &gke::Project, today: Date) -> anyhow::Result<Vec<ClusterSummary>> {
    let anywhere = Project::new(Names::of_live(id.as_str(), "-", ""), today);
    retry_read(async || {
        let mut all = live_cluster::all_in_project(&anywhere).await?;
        all.retain(|it| it.resource_labels.contains_key(OWNER));
        let each = all.iter().map(|Cluster { name, location, .. }| {
            Box::pin(summary(anywhere.for_cluster(Names::of_live(id.as_str(), location, name))))
        });
        Ok(read_concurrently(each).await?.into_iter().flatten().collect())
    })
    .await
}

async fn summary(project: Project) -> Result<Option<ClusterSummary>> {
    let project = &std::rc::Rc::new(project);
    let routers = VpcKind::<Router>::new(project);
    let (cluster, pools, found) =
        futures::try_join!(LiveCluster::read(project), pool::all(project, &[]), routers.list(&[]))?;
    let Some(cluster) = cluster else { return Ok(None) };
    let mut charges = cluster.charges(&project.prices);
    charges.extend(pools.iter().flat_map(|it| it.observed.charges(&project.prices)));
    if let Listing::Complete(found) = found {
        let ours = found.iter().filter(|it| it.ownership == Ownership::Ours);
        charges.extend(ours.flat_map(|it| routers.charges_of(&it.observed)));
    }
    Ok(Some(ClusterSummary {
        local: None,
        name: project.names.cluster.clone(),
        location: project.names.location.clone(),
        kubernetes: cluster.model.current_master_version.clone(),
        nodes: pools.iter().filter_map(|it| it.observed.size).sum(),
        charges,
    }))
}
