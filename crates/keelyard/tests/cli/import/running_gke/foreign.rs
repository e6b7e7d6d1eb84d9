//! Imports and adopts clusters that other tools have created.

use serde_json::{Value, json};

use super::{IMPORT, import, settings, without_delays};
use crate::gke::unmanaged;
use crate::support::google::OnGoogle;
use crate::support::json::{list, text};

const CLUSTERS: &str = "/v1/projects/demo-project/locations/us-west1-b/clusters";
const KEY: &str = "projects/demo-project/locations/us-west1/keyRings/r/cryptoKeys/k";
const SCRIPT: &str = "curl -H 'Authorization: Bearer t0ps3cr3t' example.com";

/// Creates a cluster with the fields of the YAML map `fields`.
fn create(fields: &str) -> OnGoogle {
    let project = without_delays("{name: dev, gke: {location: us-west1-b}}");
    unmanaged::network(&project, "demo-project", "us-west1");
    unmanaged::enable(&project, "demo-project", "container");
    project.call(
        "POST",
        "/v1/projects/demo-project/serviceAccounts",
        json!({"accountId": "tf-nodes"}),
    );
    let common =
        "name: dev\nnetwork: demo-vpc\nsubnetwork: demo-subnet\ninitialClusterVersion: '1.34'";
    let cluster: Value = serde_saphyr::from_str(&format!("{common}\n{fields}")).unwrap();
    project.call("POST", CLUSTERS, json!({"cluster": cluster}));
    project
}

/// Imports and adopts the cluster, and asserts that this changes nothing but keelyard's marks.
#[track_caller]
fn adopt(project: &OnGoogle) -> (OnGoogle, String) {
    let (imported, notes) = import(project, IMPORT);
    let state = || {
        let ids: Vec<_> = project.cloud.inventory().into_iter().map(|it| it.id).collect();
        let sizes: Vec<_> = project.pools().iter().map(|it| project.size(it)).collect();
        (ids, sizes, without_marks(project.cluster()))
    };
    let before = state();
    imported.adopt();
    assert_eq!(state(), before);
    for update in imported.sent("container.clusters.nodePools.update") {
        assert!(update.get("labels").or(update.get("tags")).is_some(), "{update}");
    }
    assert_eq!(import(project, IMPORT).0.plan(), [""; 0]);
    (imported, notes)
}

fn without_marks(value: Value) -> Value {
    let is_mark =
        |key: &str| key.starts_with("keelyard") || key == "etag" || key == "labelFingerprint";
    match value {
        Value::Object(members) => (members.into_iter().filter(|(key, _)| !is_mark(key)))
            .map(|(key, it)| (key, without_marks(it)))
            .filter(|(_, it)| *it != json!({}) && *it != json!([]))
            .collect(),
        Value::Array(items) => (items.into_iter().map(without_marks))
            .filter(|it| !it.as_str().is_some_and(|tag| tag.starts_with("dev-")))
            .collect(),
        scalar => scalar,
    }
}

/// The fields that the note about `subject` names.
fn named<'a>(notes: &'a str, subject: &str) -> Vec<&'a str> {
    let note = notes.lines().find(|it| it.contains(&format!("fields of the {subject}")));
    let paths = note.map(|it| it.rsplit(": ").next().unwrap().trim_end_matches('.').split(", "));
    paths.into_iter().flatten().collect()
}

/// GKE fills in most of these fields by itself.
const FROM_GCLOUD: &str = "
anonymousAuthenticationConfig: {mode: LIMITED}
autoscaling: {autoprovisioningNodePoolDefaults: {imageType: COS_CONTAINERD, serviceAccount: default}}
enterpriseConfig: {clusterTier: STANDARD}
podAutoscaling: {hpaProfile: PERFORMANCE}
rbacBindingConfig: {enableInsecureBindingSystemAuthenticated: true, enableInsecureBindingSystemUnauthenticated: true}
securityPostureConfig: {mode: BASIC, vulnerabilityMode: VULNERABILITY_MODE_UNSPECIFIED}
releaseChannel: {channel: REGULAR}
initialNodeCount: 3
nodeConfig:
  bootDisk: {diskType: pd-balanced, sizeGb: '100'}
  effectiveCgroupMode: EFFECTIVE_CGROUP_MODE_V2
  kubeletConfig: {maxParallelImagePulls: 2}
  nodeImageConfig: {image: gke-1346-cos, imageProject: gke-node-images}
  windowsNodeConfig: {}
";

#[test]
fn a_cluster_from_gcloud_is_adopted_and_upgraded() {
    for (network, unnamed) in [
        ("", &[][..]),
        (
            "ipAllocationPolicy: {useRoutes: true}",
            &["ipAllocationPolicy.useIpAliases", "ipAllocationPolicy.useRoutes"],
        ),
    ] {
        let (project, notes) = adopt(&create(&format!("{FROM_GCLOUD}{network}")));
        assert_eq!((&*named(&notes, "cluster"), named(&notes, "node pool")), (unnamed, vec![]));
        let expected = "
apiVersion: keelyard/v1
name: dev
kubernetes: '1.34'
gke:
  project: demo-project
  location: us-west1-b
  workloadIdentity: false
  dnsCache: false
  vpc: {network: demo-vpc, subnetwork: demo-subnet}
  serviceAccount: {email: default}
api: {public: true}
pools:
  default-pool: {cloudName: default-pool, size: 3, public: true, gke: {scopes: [logging.write, monitoring]}}
";
        assert_eq!(settings(&project), serde_saphyr::from_str::<Value>(expected).unwrap());
        project.change("1.34", "1.35");
        project.apply();
        let pool = project.pool("default-pool-2");
        assert!(text(&pool["version"]).starts_with("1.35.") && project.size("default-pool-2") == 3);
        assert_eq!(pool["config"].get("nodeImageConfig"), None);
    }
}

/// A private cluster in the shape of terraform-google-modules/kubernetes-engine.
fn from_terraform() -> OnGoogle {
    create(&format!(
        r#"
resourceLabels: {{goog-terraform-provisioned: 'true', team: games}}
locations: [us-west1-a, us-west1-b]
releaseChannel: {{channel: REGULAR}}
ipAllocationPolicy: {{useIpAliases: true, clusterSecondaryRangeName: pods}}
privateClusterConfig: {{enablePrivateNodes: true, masterIpv4CidrBlock: 172.16.0.0/28}}
controlPlaneEndpointsConfig:
  dnsEndpointConfig: {{allowExternalTraffic: true}}
  ipEndpointsConfig:
    globalAccess: true
    authorizedNetworksConfig:
      enabled: true
      gcpPublicCidrsAccessEnabled: true
      cidrBlocks: [{{cidrBlock: 8.8.8.0/24, displayName: VPN}}, {{cidrBlock: 8.8.4.0/24, displayName: VPN}}]
workloadIdentityConfig: {{workloadPool: demo-project.svc.id.goog}}
maintenancePolicy: {{window: {{dailyMaintenanceWindow: {{startTime: '22:00'}}}}}}
addonsConfig: {{gcsFuseCsiDriverConfig: {{enabled: true}}, gcePersistentDiskCsiDriverConfig: {{}}}}
newerThanKeelyard: {{enabled: true}}
nodePools:
- name: web
  initialNodeCount: 1
  autoscaling: {{enabled: true, minNodeCount: 1, maxNodeCount: 9}}
  upgradeSettings: {{strategy: BLUE_GREEN, blueGreenSettings: {{nodePoolSoakDuration: 60s}}}}
  networkConfig: {{podRange: services}}
  config:
    serviceAccount: tf-nodes@demo-project.iam.gserviceaccount.com
    tags: [gke-dev]
    bootDiskKmsKey: {KEY}
    kubeletConfig: {{cpuCfsQuota: false}}
    linuxNodeConfig: {{sysctls: {{net.core.somaxconn: '4096'}}}}
    metadata: {{shutdown-script: "{SCRIPT}"}}
    resourceLabels: {{goog-terraform-provisioned: 'true', cost: games}}
    sandboxConfig: {{type: GVISOR}}
    newerThanKeelyard: 7
- name: web-2
  initialNodeCount: 2
  autoscaling: {{enabled: true, totalMinNodeCount: 2, totalMaxNodeCount: 2}}
  config:
    tags: [gke-dev, shared]
    machineType: n1-standard-4
    workloadMetadataConfig: {{mode: GCE_METADATA}}
    accelerators:
    - {{acceleratorType: nvidia-tesla-t4, acceleratorCount: 1, gpuDriverInstallationConfig: {{gpuDriverVersion: LATEST}}}}
- name: nap-e2-standard-2-1a2b
  autoscaling: {{enabled: true, maxNodeCount: 1000, autoprovisioned: true}}
"#
    ))
}

#[test]
fn what_has_no_setting_is_named_and_survives_every_replacement() {
    let (project, notes) = adopt(&from_terraform());
    let of_web = [
        "config.bootDiskKmsKey",
        "config.kubeletConfig.cpuCfsQuota",
        "config.linuxNodeConfig.sysctls.net.core.somaxconn",
        "config.metadata.shutdown-script",
        "config.newerThanKeelyard",
        "config.resourceLabels.cost",
        "config.sandboxConfig.type",
        "networkConfig.podRange",
        "upgradeSettings.blueGreenSettings.nodePoolSoakDuration",
        "upgradeSettings.strategy",
    ];
    assert_eq!(named(&notes, "node pool web."), of_web);
    assert!(notes.contains("Terraform or OpenTofu may still manage this cluster"), "{notes}");
    assert!(notes.contains("leaves them alone: nap-e2-standard-2-1a2b"), "{notes}");
    assert!(!(notes + &project.read("keelyard.yaml")).contains("t0ps3cr3t"));

    let before = project.pool("web");
    project.change("cloudName: web\n", "cloudName: web\n    rollout: {order: delete-first}\n");
    project.change("1.34", "1.35");
    project.keelyard("plan --cloud-only").exits(1, "could lose these fields of the node pool web");
    project.change("rollout: {order: delete-first}", "machine: e2-standard-4");
    project.keelyard("plan --cloud-only").exits(0, "config.bootDiskKmsKey");
    project.apply();
    project.change("e2-standard-4", "e2-standard-8");
    project.apply();
    assert_eq!(project.pools(), ["nap-e2-standard-2-1a2b", "web-2-2", "web-nodes-3"]);
    let after = project.pool("web-nodes-3");
    let sysctls = of_web.map(|it| it.trim_end_matches(".net.core.somaxconn"));
    for path in sysctls.into_iter().chain(["config.serviceAccount", "config.taints"]) {
        let pointer = format!("/{}", path.replace('.', "/"));
        assert_eq!(after.pointer(&pointer), Some(before.pointer(&pointer).unwrap()), "{path}");
    }
    let gpus = project.pool("web-2-2")["config"].take();
    assert_eq!(
        gpus["accelerators"][0]["gpuDriverInstallationConfig"]["gpuDriverVersion"],
        "LATEST"
    );
    assert_eq!(
        (&gpus["serviceAccount"], &gpus["workloadMetadataConfig"]["mode"]),
        (&json!("default"), &json!("GCE_METADATA"))
    );
    let (again, notes) = import(&project, IMPORT);
    assert_eq!((again.plan().len(), named(&notes, "node pool web-nodes-3")), (0, of_web.to_vec()));
    assert!(!again.read("keelyard.yaml").contains("t0ps3cr3t"));
}

#[test]
fn an_update_of_the_cluster_keeps_what_has_no_setting() {
    let (project, notes) = adopt(&from_terraform());
    let fields = [
        "addonsConfig.gcePersistentDiskCsiDriverConfig.enabled",
        "addonsConfig.gcsFuseCsiDriverConfig.enabled",
        "controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic",
        "controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.gcpPublicCidrsAccessEnabled",
        "controlPlaneEndpointsConfig.ipEndpointsConfig.globalAccess",
        "newerThanKeelyard.enabled",
    ];
    assert_eq!(named(&notes, "cluster"), fields);
    let file = settings(&project);
    assert_eq!(file["gke"]["maintenance"], json!({"start": "22:00", "end": "02:00"}));
    assert_eq!(file["tags"], json!({"team": "games"}));
    project.change("8.8.4.0/24", "9.9.9.0/24");
    project.apply();
    assert_eq!(named(&import(&project, IMPORT).1, "cluster"), fields);
    let blocks =
        json!([{"cidrBlock": "9.9.9.0/24"}, {"cidrBlock": "8.8.8.0/24", "displayName": "VPN"}]);
    assert_eq!(project.cluster()["masterAuthorizedNetworksConfig"]["cidrBlocks"], blocks);
}

#[test]
fn unusual_values_of_managed_fields_are_adopted_as_they_are() {
    let weekend = "{startTime: '2024-01-06T00:00:00Z', endTime: '2024-01-08T00:00:00Z'}";
    for fields in [
        "privateClusterConfig: {enablePrivateNodes: true, enablePrivateEndpoint: true}",
        "controlPlaneEndpointsConfig: {ipEndpointsConfig: {enabled: false}}",
        "privateClusterConfig: {enablePrivateNodes: true, masterIpv4CidrBlock: 240.0.0.0/28}",
        &format!(
            "maintenancePolicy: {{window: {{recurringWindow: {{recurrence: 'FREQ=WEEKLY;BYDAY=SA', window: {weekend}}}}}}}"
        ),
        &format!("databaseEncryption: {{state: ALL_OBJECTS_ENCRYPTION_ENABLED, keyName: {KEY}}}"),
        "resourceLabels: {managed-by-cnrm: 'true'}",
    ] {
        let pool = "name: a-name-that-leaves-no-room-for-a-number, initialNodeCount: 1, \
                    config: {metadata: {disable-legacy-endpoints: 'false'}}";
        adopt(&create(&format!("{fields}\nnodePools: [{{{pool}}}]")));
    }
}

#[test]
fn a_pool_whose_zones_differ_in_size_is_not_resized() {
    let project = create("locations: [us-west1-a, us-west1-b]\ninitialNodeCount: 2");
    let group = text(&list(&project.pool("default-pool")["instanceGroupUrls"])[0]);
    let group = &group[group.find("/compute/v1").unwrap()..];
    let instances = project.call("POST", &format!("{group}/listManagedInstances"), Value::Null);
    let first = &instances["managedInstances"][0]["instance"];
    project.call("POST", &format!("{group}/deleteInstances"), json!({"instances": [first]}));
    assert_eq!(settings(&adopt(&project).0)["pools"]["default-pool"]["size"], 3);
}

#[test]
fn only_the_rules_and_addresses_of_this_cluster_are_adopted() {
    let project = from_terraform();
    let pool = json!({"name": "a", "config": {"tags": ["shared"]}});
    let other = json!({"name": "other", "network": "demo-vpc", "subnetwork": "demo-subnet", "nodePools": [pool]});
    project.call("POST", CLUSTERS, json!({"cluster": other}));
    let node_tag = format!("gke-dev-{}-node", &text(&project.cluster()["id"])[..8]);
    let rules = format!(
        "
- {{name: gke-dev-webhooks, targetTags: [gke-dev], sourceRanges: [172.16.0.0/28], priority: 900,
   destinationRanges: [10.20.0.0/16], allowed: [{{IPProtocol: tcp}}]}}
- {{name: by-node-tag, targetTags: [{node_tag}]}}
- {{name: k8s-fw-a1, targetTags: [{node_tag}]}}
- {{name: for-both, targetTags: [shared]}}
- {{name: for-every-vm}}
- {{name: from-a-tag, targetTags: [gke-dev], sourceTags: [bastion]}}
- {{name: with-esp, targetTags: [gke-dev], allowed: [{{IPProtocol: esp}}]}}
"
    );
    for fields in serde_saphyr::from_str::<Vec<serde_json::Map<_, _>>>(&rules).unwrap() {
        let mut rule = json!({
            "network": "global/networks/demo-vpc",
            "sourceRanges": ["10.9.0.0/16"],
            "allowed": [{"IPProtocol": "tcp", "ports": ["80"]}],
        });
        rule.as_object_mut().unwrap().extend(fields);
        project.insert("global/firewalls", rule);
    }
    for (address, user) in [("edge", "a1"), ("elsewhere", "a2")] {
        project.insert("regions/us-west1/addresses", json!({"name": address}));
        let rule =
            json!({"name": user, "IPAddress": format!("regions/us-west1/addresses/{address}")});
        project.insert("regions/us-west1/forwardingRules", rule);
    }
    let webhooks = || {
        let mut rule = project.get("global/firewalls/gke-dev-webhooks");
        rule["description"].take();
        rule
    };
    let before = webhooks();
    let (imported, notes) = adopt(&project);
    let file = settings(&imported);
    let rules: Vec<_> = file["firewall"].as_object().unwrap().keys().collect();
    assert_eq!((rules.len(), webhooks()), (2, before), "{rules:?}");
    assert_eq!(file["firewall"]["by-node-tag"]["networkTags"], json!([node_tag]));
    assert_eq!(file["gke"]["addresses"], json!({"edge": {"cloudName": "edge"}}));
    for left in ["rule for-both", "rule from-a-tag", "rule with-esp", "as they are: elsewhere"] {
        assert!(notes.contains(left), "{left}: {notes}");
    }
}

#[test]
fn no_pool_is_named_so_that_a_generation_needs_the_name_of_another() {
    let (project, _) =
        adopt(&create("nodePools: [{name: pool}, {name: pool-1, initialNodeCount: 1}]"));
    assert_eq!(settings(&project)["pools"]["pool-nodes"]["cloudName"], "pool");
}

#[test]
fn a_replacement_never_takes_another_pool_for_its_new_generation() {
    let (project, _) = import(&create("nodePools: [{name: web-2, initialNodeCount: 1}]"), IMPORT);
    project.adopt();
    project.change("cloudName: web-2", "labels: {a: b}");
    project.change("pools:", "pools:\n  web: {machine: e2-standard-4}");
    project.apply();
    project.change("e2-standard-4", "e2-standard-8");
    project.try_apply().exits(1, "already has a node pool web-2");
    assert_eq!(project.pools(), ["web-1", "web-2"]);
}
