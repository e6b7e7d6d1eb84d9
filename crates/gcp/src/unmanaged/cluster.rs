//! The fields of a cluster that have no setting.

use google_cloud_container_v1::model::{self, database_encryption};
use serde_json::{Value, json};

use super::Unmanaged;
use crate::kinds::cluster::maintenance;
use crate::live_cluster::LiveCluster;

/// The fields that a setting decides, that repeat another field, or that GKE only reports.
const OTHERS: &str = "
    authenticatorGroupsConfig clusterIpv4Cidr conditions createTime currentEmulatedVersion
    currentMasterVersion currentNodeCount currentNodeVersion defaultMaxPodsConstraint description
    endpoint etag expireTime id initialClusterVersion initialNodeCount instanceGroupUrls
    labelFingerprint location locations loggingService masterAuthorizedNetworksConfig
    monitoringService name network nodeConfig nodeIpv4CidrSize nodePools releaseChannel
    resourceLabels satisfiesPzi satisfiesPzs selfLink servicesIpv4Cidr shieldedNodes status
    statusMessage subnetwork verticalPodAutoscaling workloadIdentityConfig.workloadPool zone
    addonsConfig.dnsCacheConfig addonsConfig.horizontalPodAutoscaling addonsConfig.httpLoadBalancing
    controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint
    controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.cidrBlocks
    controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.enabled
    controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint
    controlPlaneEndpointsConfig.ipEndpointsConfig.privateEndpoint
    controlPlaneEndpointsConfig.ipEndpointsConfig.publicEndpoint
    databaseEncryption.currentState databaseEncryption.decryptionKeys databaseEncryption.keyName
    databaseEncryption.lastOperationErrors enterpriseConfig.clusterTier fleet.membership fleet.preRegistered
    ipAllocationPolicy.clusterIpv4Cidr ipAllocationPolicy.clusterIpv4CidrBlock
    ipAllocationPolicy.clusterSecondaryRangeName ipAllocationPolicy.defaultPodIpv4RangeUtilization
    ipAllocationPolicy.servicesIpv4Cidr ipAllocationPolicy.servicesIpv4CidrBlock
    ipAllocationPolicy.servicesIpv6CidrBlock ipAllocationPolicy.servicesSecondaryRangeName
    ipAllocationPolicy.subnetIpv6CidrBlock maintenancePolicy.resourceVersion
    maintenancePolicy.disruptionBudget.lastDisruptionTime
    maintenancePolicy.disruptionBudget.lastMinorVersionDisruptionTime
    masterAuth.clusterCaCertificate networkConfig.datapathProvider
    networkConfig.defaultEnablePrivateNodes networkConfig.network networkConfig.subnetwork
    privateClusterConfig
";

const GOOGLE_CLOUD_ACCESS: &str = "controlPlaneEndpointsConfig.ipEndpointsConfig.\
    authorizedNetworksConfig.gcpPublicCidrsAccessEnabled";

const TRUE_BY_DEFAULT: &str = "
    addonsConfig.cloudRunConfig.disabled addonsConfig.gcePersistentDiskCsiDriverConfig.enabled
    addonsConfig.kubernetesDashboard.disabled addonsConfig.networkPolicyConfig.disabled
    controlPlaneEndpointsConfig.ipEndpointsConfig.enabled ipAllocationPolicy.useIpAliases
    monitoringConfig.managedPrometheusConfig.enabled
    rbacBindingConfig.enableInsecureBindingSystemAuthenticated
    rbacBindingConfig.enableInsecureBindingSystemUnauthenticated
";

fn defaults() -> Vec<(&'static str, Value)> {
    use model::security_posture_config::{Mode, VulnerabilityMode};
    use model::{anonymous_authentication_config as anonymous, dns_config};

    let choices = [
        ("anonymousAuthenticationConfig.mode", json!(anonymous::Mode::Enabled)),
        ("anonymousAuthenticationConfig.mode", json!(anonymous::Mode::Limited)),
        (
            "autoscaling.autoscalingProfile",
            json!(model::cluster_autoscaling::AutoscalingProfile::Balanced),
        ),
        (
            "binaryAuthorization.evaluationMode",
            json!(model::binary_authorization::EvaluationMode::Disabled),
        ),
        ("controlPlaneEgress.mode", json!(model::control_plane_egress::Mode::ViaControlPlane)),
        ("databaseEncryption.state", json!(database_encryption::State::Decrypted)),
        ("databaseEncryption.state", json!(database_encryption::State::Encrypted)),
        (
            "ipAllocationPolicy.networkTierConfig.networkTier",
            json!(model::network_tier_config::NetworkTier::Default),
        ),
        ("ipAllocationPolicy.stackType", json!(model::StackType::Ipv4)),
        ("networkConfig.dnsConfig.clusterDns", json!(dns_config::Provider::PlatformDefault)),
        (
            "networkConfig.gatewayApiConfig.channel",
            json!(model::gateway_api_config::Channel::Disabled),
        ),
        (
            "networkConfig.inTransitEncryptionConfig",
            json!(model::InTransitEncryptionConfig::InTransitEncryptionDisabled),
        ),
        (
            "nodeCreationConfig.nodeCreationMode",
            json!(model::node_creation_config::Mode::ViaKubelet),
        ),
        (
            "nodePoolDefaults.nodeConfigDefaults.loggingConfig.variantConfig.variant",
            json!(model::logging_variant_config::Variant::Default),
        ),
        ("podAutoscaling.hpaProfile", json!(model::pod_autoscaling::HPAProfile::Performance)),
        ("securityPostureConfig.mode", json!(Mode::Basic)),
        ("securityPostureConfig.vulnerabilityMode", json!(VulnerabilityMode::Unspecified)),
        (
            "securityPostureConfig.vulnerabilityMode",
            json!(VulnerabilityMode::VulnerabilityDisabled),
        ),
    ];
    let flags = TRUE_BY_DEFAULT.split_whitespace().map(|path| (path, json!(true)));
    choices.into_iter().chain(flags).chain(default_components()).collect()
}

/// GKE has monitored more components by default over time.
fn default_components() -> impl Iterator<Item = (&'static str, Value)> {
    use model::{logging_component_config as logging, monitoring_component_config as monitoring};

    let logged = ["SYSTEM_COMPONENTS", "WORKLOADS"].map(logging::Component::from);
    let monitored = "SYSTEM_COMPONENTS STORAGE HPA POD DAEMONSET DEPLOYMENT STATEFULSET CADVISOR KUBELET \
        DCGM JOBSET";
    let monitored = [1, 7, 9, 10, 11].map(|count| {
        let names = monitored.split(' ').take(count);
        let components: Vec<_> = names.map(monitoring::Component::from).collect();
        ("monitoringConfig.componentConfig.enableComponents", json!(components))
    });
    [("loggingConfig.componentConfig.enableComponents", json!(logged))].into_iter().chain(monitored)
}

pub(crate) fn of_cluster(cluster: &LiveCluster) -> Unmanaged {
    let mut model = (*cluster.model).clone();
    if let Some(window) = model.maintenance_policy.as_mut().and_then(|it| it.window.as_mut()) {
        window.policy.take_if(|it| maintenance::settings(it).is_some());
    }
    if let Some(autoscaling) =
        model.autoscaling.as_mut().filter(|it| !it.enable_node_autoprovisioning)
    {
        autoscaling.autoprovisioning_node_pool_defaults = None;
    }
    let mut fields = json!(model);
    remove_false(&mut fields);
    let mut unmanaged = Unmanaged::new(fields, OTHERS, defaults());
    // Without authorized networks, every address may connect anyway.
    if cluster.ip_endpoints().authorized_networks_config.is_none_or(|it| !it.enabled) {
        unmanaged.remove(GOOGLE_CLOUD_ACCESS);
    }
    unmanaged
}

/// An optional flag that is false means the same as its absence.
fn remove_false(value: &mut Value) {
    if let Value::Object(members) = value {
        members.retain(|_, it| *it != false);
        members.values_mut().for_each(remove_false);
    }
}
