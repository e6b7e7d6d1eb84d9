//! Translates the file's settings into GKE's model of a cluster.

use google_cloud_container_v1::model::control_plane_endpoints_config::IPEndpointsConfig;
use google_cloud_container_v1::model::master_authorized_networks_config::CidrBlock;
use google_cloud_container_v1::model::{self, database_encryption};
use keelyard_spec::gke::Gke;
use keelyard_spec::{AllowedRanges, Cluster};

use super::maintenance;
use crate::channel;
use crate::kinds::vpc::subnet::{PODS, SERVICES};
use crate::names::Names;

pub(super) fn of(names: &Names, file: &Cluster, gke: &Gke) -> model::Cluster {
    with_features(network(names, file, gke), names, gke)
        .set_initial_cluster_version(file.kubernetes.to_string())
}

fn network(names: &Names, file: &Cluster, gke: &Gke) -> model::Cluster {
    let has_services = file.network.as_ref().is_some_and(|it| it.services.is_some());
    let (pods, services) = match &gke.vpc {
        Some(vpc) => {
            [&vpc.pod_range, &vpc.service_range].map(|it| Some(it.as_ref()?.as_str())).into()
        }
        None => (Some(PODS), has_services.then_some(SERVICES)),
    };
    let ranges = (model::IPAllocationPolicy::new().set_use_ip_aliases(true))
        .set_cluster_secondary_range_name(pods.unwrap_or_default())
        .set_services_secondary_range_name(services.unwrap_or_default());
    let mut config = model::NetworkConfig::new().set_default_enable_private_nodes(true);
    if gke.dataplane_v2 {
        config = config.set_datapath_provider(model::DatapathProvider::AdvancedDatapath);
    }
    // The API reference forbids sending both fields, but Google's own Terraform provider does so. See
    // its `expandPrivateClusterConfigMasterIpv4CidrBlock`.
    // <https://github.com/hashicorp/terraform-provider-google/blob/main/google/services/container/resource_container_cluster.go>
    #[expect(
        deprecated,
        reason = "GKE reads a missing `enable_private_nodes` as false, and requires it to match the newer field"
    )]
    let control_plane = gke.control_plane_range.map(|range| {
        model::PrivateClusterConfig::new()
            .set_enable_private_nodes(true)
            .set_master_ipv4_cidr_block(range.to_string())
    });
    let max_pods = gke
        .default_max_pods
        .map(|count| model::MaxPodsConstraint::new().set_max_pods_per_node(count.value));
    (model::Cluster::new().set_name(&names.cluster))
        .set_locations(gke.default_zones().unwrap_or_default())
        .set_network(names.network_path())
        .set_subnetwork(names.subnet_path())
        .set_network_config(config)
        .set_ip_allocation_policy(ranges)
        .set_or_clear_private_cluster_config(control_plane)
        .set_or_clear_default_max_pods_constraint(max_pods)
        .set_control_plane_endpoints_config(
            model::ControlPlaneEndpointsConfig::new().set_ip_endpoints_config(endpoints(file)),
        )
}

fn endpoints(file: &Cluster) -> IPEndpointsConfig {
    let api = file.api.clone().unwrap_or_default();
    let names: Vec<_> = match api.allow.as_deref() {
        Some(AllowedRanges::Named(ranges)) => ranges.keys().map(|name| name.as_str()).collect(),
        _ => Vec::new(),
    };
    let blocks = api.allowed().into_iter().zip(names.into_iter().chain(std::iter::repeat("")));
    let blocks: Vec<_> = blocks
        .map(|(range, name)| {
            CidrBlock::new().set_cidr_block(range.to_string()).set_display_name(name)
        })
        .collect();
    let mut networks = model::MasterAuthorizedNetworksConfig::new();
    if !api.is_public() || api.allow.is_some() {
        // By default GKE also admits the public IP addresses of all Compute Engine VMs, whoever owns
        // them. See `MasterAuthorizedNetworksConfig`.
        // <https://github.com/googleapis/googleapis/blob/master/google/container/v1/cluster_service.proto>
        networks = networks
            .set_enabled(true)
            .set_cidr_blocks(blocks)
            .set_gcp_public_cidrs_access_enabled(false);
    }
    IPEndpointsConfig::new()
        .set_enabled(true)
        .set_enable_public_endpoint(api.is_public())
        .set_authorized_networks_config(networks)
}

fn with_features(cluster: model::Cluster, names: &Names, gke: &Gke) -> model::Cluster {
    let service = |name, is_on| {
        if is_on { format!("{name}.googleapis.com/kubernetes") } else { "none".to_owned() }
    };
    let addons = model::AddonsConfig::new()
        .set_http_load_balancing(
            model::HttpLoadBalancing::new().set_disabled(!gke.http_load_balancing),
        )
        .set_horizontal_pod_autoscaling(
            model::HorizontalPodAutoscaling::new().set_disabled(!gke.horizontal_pod_autoscaling),
        )
        .set_dns_cache_config(model::DnsCacheConfig::new().set_enabled(gke.dns_cache));
    let encryption = match &gke.kms_key {
        Some(key) => model::DatabaseEncryption::new()
            .set_state(database_encryption::State::Encrypted)
            .set_key_name(key.as_str()),
        None => model::DatabaseEncryption::new().set_state(database_encryption::State::Decrypted),
    };
    let identity = model::WorkloadIdentityConfig::new()
        .set_workload_pool(format!("{}.svc.id.goog", names.project));
    let window = gke
        .maintenance
        .as_ref()
        .map(|it| model::MaintenanceWindow::new().set_policy(maintenance::window(it)));
    cluster
        .set_description(gke.description.clone().unwrap_or_default())
        .set_addons_config(addons)
        .set_logging_service(service("logging", gke.logging))
        .set_monitoring_service(service("monitoring", gke.monitoring))
        .set_shielded_nodes(model::ShieldedNodes::new().set_enabled(gke.shielded_nodes))
        .set_vertical_pod_autoscaling(
            model::VerticalPodAutoscaling::new().set_enabled(gke.vertical_pod_autoscaling),
        )
        .set_database_encryption(encryption)
        .set_or_clear_authenticator_groups_config(gke.security_group.as_deref().map(|group| {
            model::AuthenticatorGroupsConfig::new().set_enabled(true).set_security_group(group)
        }))
        .set_or_clear_release_channel(gke.channel.map(|it| channel::to_model(it.as_str())))
        .set_or_clear_workload_identity_config(gke.workload_identity.then_some(identity))
        .set_or_clear_maintenance_policy(
            window.map(|it| model::MaintenancePolicy::new().set_window(it)),
        )
}
