//! Reads the values that the file leaves to Google Cloud, and checks the existing resources that the
//! file names. It changes nothing.

pub(crate) mod exclusions;
mod hardware;
mod network;

use google_cloud_container_v1::model::NodePool;
use keelyard_cloud::sorted;
use keelyard_cloud::tags::OWNER;
use keelyard_engine::Result;
use keelyard_spec::gke::Gke;
use keelyard_spec::{Cluster, Diagnostic, quoted, rules};
use keelyard_target::LiveVersions;

use crate::channel::Offerings;
use crate::live_cluster::LiveCluster;
use crate::project::Project;
use crate::{labels, quota, version};

/// The results of the look-ups. A look-up in an API that is not enabled yet is skipped.
pub(crate) struct Lookups {
    pub(crate) cluster_exists: bool,
    /// The file's release channel, or else the live cluster's, or else the one that keelyard has
    /// chosen. keelyard cannot choose while GKE's API is disabled.
    pub(crate) channel: Option<String>,
    /// The build in that channel that the control plane must be upgraded to, if it is behind.
    pub(crate) upgrade: Option<String>,
    /// The versions that the channel offers for node pools.
    pub(crate) node_versions: Vec<String>,
    /// The pools whose maintenance exclusion must end.
    pub(crate) exclusions_to_end: Vec<String>,
    pub(crate) live_versions: Option<LiveVersions>,
    pub(crate) findings: Vec<Diagnostic>,
}

impl Lookups {
    pub(crate) async fn of(project: &Project, file: &Cluster, gke: &Gke) -> Result<Self> {
        let offerings =
            async { project.default_if_disabled(Offerings::read(project).await.map(Some)).await };
        let (cluster, offerings, mut findings) = futures::try_join!(
            LiveCluster::read(project),
            Box::pin(offerings),
            Box::pin(network::findings(project, file, gke))
        )?;
        let (cluster, offerings) = (cluster.as_ref(), offerings.as_ref());
        // An existing cluster already has its ranges, which GKE may manage itself, and they cannot
        // change.
        findings.retain(|it| cluster.is_none() || it.rule != rules::SECONDARY_RANGE_MISSING);
        // The file does not say which pools take their pods' addresses from another range.
        if cluster.is_some_and(LiveCluster::has_several_pod_ranges) {
            findings.retain(|it| it.rule != rules::POD_RANGE_TOO_SMALL);
        }
        let mut channel =
            gke.channel.map(|it| it.as_str().to_owned()).or(cluster.map(LiveCluster::channel));
        let mut upgrade = None;
        let needs_version = cluster.is_none_or(|it| {
            version::is_behind(&it.model.current_master_version, *file.kubernetes)
        });
        if let Some(offerings) = offerings.filter(|_| needs_version) {
            match offerings.select(channel.as_deref(), file.kubernetes) {
                Ok((name, build)) => (channel, upgrade) = (Some(name.to_owned()), Some(build)),
                Err(finding) => findings.push(*finding),
            }
        }
        findings.extend(offerings.map_or_else(Vec::new, |it| image_types(it, file, cluster)));
        let (exclusions_to_end, hardware, quotas) = futures::join!(
            Box::pin(exclusions::to_end(project, file, cluster)),
            Box::pin(hardware::findings(project, file, gke, cluster)),
            Box::pin(quota::of_new_pools(project, file, gke, cluster)),
        );
        findings.extend(hardware?.into_iter().chain(quotas));
        let node_versions = offerings.zip(channel.as_deref());
        Ok(Self {
            cluster_exists: cluster.is_some(),
            node_versions: node_versions
                .map_or_else(Vec::new, |(all, name)| all.node_versions(name).to_vec()),
            channel,
            upgrade,
            exclusions_to_end: exclusions_to_end?,
            live_versions: cluster
                .filter(|it| it.is_running())
                .map(|it| live_versions(project, it)),
            findings,
        })
    }
}

fn live_versions(project: &Project, cluster: &LiveCluster) -> LiveVersions {
    let is_ours = |pool: &&NodePool| labels::of_pool(pool).get(OWNER) == Some(&project.names.owner);
    let pools = cluster.model.node_pools.iter().filter(is_ours);
    LiveVersions {
        control_plane: version::minor_and_patch(&cluster.model.current_master_version).0,
        oldest_pool: pools.map(|pool| version::minor_and_patch(&pool.version).0).min(),
    }
}

/// Reports the image types that GKE does not offer, and that no node pool has already.
fn image_types(
    offerings: &Offerings,
    file: &Cluster,
    cluster: Option<&LiveCluster>,
) -> Vec<Diagnostic> {
    let offered = offerings.image_types();
    let in_use = cluster.into_iter().flat_map(LiveCluster::node_configs).map(|it| &it.image_type);
    let known: Vec<_> = offered.iter().chain(in_use).collect();
    let wanted = file.pools.values().filter_map(|pool| pool.gke.image_type.as_ref());
    let unknown = wanted.filter(|image| !known.iter().any(|it| it.eq_ignore_ascii_case(image)));
    let findings = unknown.filter(|_| !offered.is_empty()).map(|image| {
        let message = format!("GKE does not offer the image type {}", quoted(image));
        Diagnostic::error(rules::UNKNOWN_IMAGE_TYPE, image.span, message)
            .help(format!("the available image types are {}", sorted(offered).join(", ")))
    });
    findings.collect()
}
