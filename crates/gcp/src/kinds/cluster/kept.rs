//! Completes the desired cluster with the live values that have no setting. An update replaces a whole
//! section, so it would otherwise reset them.

use google_cloud_container_v1::model::database_encryption::State;
use google_cloud_container_v1::model::master_authorized_networks_config::CidrBlock;
use google_cloud_container_v1::model::{
    Cluster, ControlPlaneEndpointsConfig, MasterAuthorizedNetworksConfig,
};

use super::maintenance;
use crate::live_cluster::ip_endpoints;

pub(super) fn desired_model(from_file: &Cluster, live: &Cluster) -> Cluster {
    let mut model =
        from_file.clone().set_control_plane_endpoints_config(endpoints(from_file, live));
    if let Some((wanted, live)) =
        model.database_encryption.as_mut().zip(live.database_encryption.as_ref())
        && (&wanted.state, &live.state) == (&State::Encrypted, &State::AllObjectsEncryptionEnabled)
    {
        wanted.state = State::AllObjectsEncryptionEnabled;
    }
    if maintenance::policy(live).is_some_and(|it| maintenance::settings(it).is_none()) {
        model.maintenance_policy = model.maintenance_policy.or(live.maintenance_policy.clone());
    }
    model
}

fn endpoints(from_file: &Cluster, live: &Cluster) -> ControlPlaneEndpointsConfig {
    let (wanted, current) = (ip_endpoints(from_file), ip_endpoints(live));
    let networks = authorized_networks(
        wanted.authorized_networks_config.unwrap_or_default(),
        current.authorized_networks_config.clone().unwrap_or_default(),
        wanted.enable_public_endpoint == Some(true),
    );
    let ip = (current.set_public_endpoint("").set_private_endpoint(""))
        .set_or_clear_enabled(wanted.enabled)
        .set_or_clear_enable_public_endpoint(wanted.enable_public_endpoint)
        .set_authorized_networks_config(networks);
    let mut endpoints = live.control_plane_endpoints_config.clone().unwrap_or_default();
    endpoints.dns_endpoint_config = endpoints.dns_endpoint_config.map(|it| it.set_endpoint(""));
    endpoints.set_ip_endpoints_config(ip)
}

fn authorized_networks(
    wanted: MasterAuthorizedNetworksConfig,
    live: MasterAuthorizedNetworksConfig,
    is_public: bool,
) -> MasterAuthorizedNetworksConfig {
    if !wanted.enabled || !live.enabled {
        return wanted;
    }
    // A range that the file does not name keeps its names.
    let with_names = |block: CidrBlock| {
        let same = live.cidr_blocks.iter().filter(|it| it.cidr_block == block.cidr_block);
        let same: Vec<_> = same.filter(|_| block.display_name.is_empty()).cloned().collect();
        if same.is_empty() { vec![block] } else { same }
    };
    let blocks: Vec<_> = wanted.cidr_blocks.into_iter().flat_map(with_names).collect();
    let admits_google_cloud = is_public && live.gcp_public_cidrs_access_enabled == Some(true);
    live.set_cidr_blocks(blocks).set_gcp_public_cidrs_access_enabled(admits_google_cloud)
}
