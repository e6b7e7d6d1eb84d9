//! Random valid cluster files for GKE.

use serde_json::{Map, Value, json};

use crate::gke::unmanaged;
use crate::support::google::OnGoogle;
use crate::support::random::Random;

const ACCOUNT: &str = "existing@demo-project.iam.gserviceaccount.com";

/// Each line has groups of settings that exclude each other. A file takes one group, or none.
const TOP: &str = "
- [{tags: {team: games, empty: ''}}, {tags: {a: '1', b: 'true', c: x, d: x, e: x, f: x, g: x}}]
- [{api: {public: true}}, {api: {public: true, allow: []}}, {api: {allow: [8.8.8.0/24, 10.9.0.0/16]}},
   {api: {allow: {the office: 8.8.8.0/24, vpn: 10.9.0.0/16}}}, {api: {allow: [10.9.0.0/16]}},
   {api: {public: true, allow: [10.9.0.0/16]}}]
- [{network: {nodes: 10.64.0.0/18, pods: 10.128.0.0/12}}, {network: {services: 10.96.0.0/20}},
   {gke: {vpc: {network: demo-vpc, subnetwork: demo-subnet, podRange: pods, serviceRange: services}}},
   {gke: {vpc: {network: demo-vpc, subnetwork: demo-subnet}}},
   {gke: {vpc: {project: host-project, network: demo-vpc, subnetwork: demo-subnet, podRange: pods}}}]
- [{gke: {location: us-west1}}, {gke: {location: us-west1, zones: [us-west1-b, us-west1-a]}},
   {gke: {zones: [us-west1-a, us-west1-b]}}]
- [{kubernetes: 1.34.5}, {kubernetes: '1.33', gke: {channel: extended}}, {gke: {channel: stable}},
   {kubernetes: '1.35', gke: {channel: rapid}}, {gke: {channel: none}},
   {gke: {channel: none}, pools: {a: {gke: {autoUpgrade: false, autoRepair: false}}}}]
- [{gke: {description: 'The \"main\" cluster: #1'}}]
- [{gke: {maintenance: {start: '22:30', end: '04:00'}}},
   {gke: {maintenance: {start: '00:00', end: '00:00', days: [Sun, Wed]}}}]
- [{gke: {serviceAccount: {email: ACCOUNT}}}, {gke: {serviceAccount: {email: default}}},
   {gke: {serviceAccount: {name: my-nodes}}},
   {gke: {serviceAccount: {roles: [roles/artifactregistry.reader, roles/serviceusage.serviceUsageConsumer]}}}]
- [{gke: {addresses: {edge: {}, web: {scope: global}}}}]
- [{gke: {defaultMaxPods: 32}}]
- [{gke: {shieldedNodes: false, httpLoadBalancing: false, verticalPodAutoscaling: true}}]
- [{gke: {horizontalPodAutoscaling: false, dnsCache: false}}]
- [{gke: {logging: false}}, {gke: {logging: false, monitoring: false}}]
- [{gke: {dataplaneV2: true, deletionProtection: true}}]
- [{gke: {kmsKey: projects/demo-project/locations/us-west1/keyRings/r/cryptoKeys/k}}]
- [{gke: {workloadIdentity: false}},
   {namespaces: {shop: {serviceAccounts: {web: {gke: {roles: [roles/storage.objectViewer]}},
                                          job: {gke: {account: ACCOUNT}}}}}}]
- [{access: {ci: {principals: ['serviceAccount:ACCOUNT'], level: plan}}},
   {gke: {securityGroup: gke-security-groups@example.com},
    access: {owners: {principals: ['user:ann@example.com'], level: admin},
             team: {principals: ['group:team@example.com'], level: edit, namespaces: [default]}}}]
- [{firewall: {ssh: {ports: [22/tcp, icmp], from: [iap, 10.9.0.1]}}},
   {firewall: {web: {pools: [a], networkTags: [web], ports: [80-90/tcp, 53/udp], from: [0.0.0.0/0]}}},
   {firewall: {agones-games: {pools: [a], ports: [7000/udp], from: [10.9.0.0/16]}}}]
- [{gke: {controlPlaneRange: 172.16.0.0/28}, firewall: {hook: {ports: [9443/tcp], from: [control-plane]}}}]
";

const ADDONS: &str = "
- [{addons: {ingress-nginx: {}}}, {addons: {ingress-nginx: {pool: system}}}]
- [{addons: {agones: {}}, pools: {a: {public: true}}},
   {addons: {agones: {}}, pools: {a: {public: true}, games: {public: true, gke: {autoUpgrade: true}}}},
   {addons: {agones: {pool: system, gameServers: {pools: [games], ports: 7100-7200, allow: [8.8.8.0/24]}}},
    pools: {games: {public: true}}}]
";

const POOL: &str = "
- [{size: 0}, {size: 4}, {size: 6}, {size: {min: 2, max: 2, perZone: true}}, {size: {min: 0, max: 3, perZone: true}},
   {size: {min: 1, max: 9, initial: 4}, gke: {locationPolicy: any}}, {size: {min: 0, max: 5}, gke: {locationPolicy: balanced}}]
- [{machine: n2-standard-4}, {zones: [us-west1-a]}, {machine: g2-standard-4, zones: [us-west1-b]},
   {machine: n1-standard-4, zones: [us-west1-a, us-west1-b], gke: {gpu: {type: nvidia-tesla-t4, count: 2}}}]
- [{capacity: spot}, {capacity: preemptible}]
- [{disk: {size: 50}}, {disk: {type: pd-ssd, size: 100}}]
- [{public: true}]
- [{maxPods: 64}, {maxPods: 110}]
- [{labels: {tier: web, example.com/version: '1.0', empty: ''}}]
- [{taints: ['dedicated=web:NoSchedule', 'slow:PreferNoSchedule']}, {taints: ['nvidia.com/gpu=present:NoSchedule']}]
- [{rollout: {maxSurge: 3}}, {rollout: {maxSurge: 0, maxUnavailable: 2, strategy: cloud}}]
- [{gke: {imageType: ubuntu_containerd}}, {gke: {imageStreaming: true}}]
- [{gke: {networkTags: [web, db]}}]
- [{gke: {metadata: {a: '1', shutdown-script: \"#!/bin/sh\\necho bye\\n\"}}}, {gke: {metadata: {disable-legacy-endpoints: 'false'}}}]
- [{gke: {scopes: [devstorage.read_only, monitoring]}}, {gke: {scopes: [cloud-platform, userinfo.email]}}]
- [{gke: {secureBoot: true, integrityMonitoring: false}}]
- [{gke: {serviceAccount: ACCOUNT}}, {gke: {workloadIdentity: false}}]
";

pub(super) fn create_what_files_refer_to(project: &OnGoogle) {
    for id in ["demo-project", "host-project"] {
        unmanaged::network(project, id, "us-west1");
    }
    project.call(
        "POST",
        "/v1/projects/demo-project/serviceAccounts",
        json!({"accountId": "existing"}),
    );
}

pub(super) fn file(random: &mut Random) -> Value {
    let mut file = json!({
        "name": "dev",
        "kubernetes": "1.34",
        "gke": {"project": "demo-project", "location": "us-west1-b"},
    });
    for name in &["a", "b-2", "c"][..=random.below(3)] {
        file["pools"][name] = choose(POOL, random);
    }
    // The add-ons need a pool without taints.
    file["pools"]["system"] = json!({"machine": "e2-standard-4"});
    merge(&mut file, choose(TOP, random));
    if file["firewall"].get("agones-games").is_none() {
        merge(&mut file, choose(ADDONS, random));
    }
    file
}

fn choose(lines: &str, random: &mut Random) -> Value {
    let lines: Vec<Vec<Value>> =
        serde_saphyr::from_str(&lines.replace("ACCOUNT", ACCOUNT)).unwrap();
    let mut settings = Value::Object(Map::new());
    for groups in lines {
        if let Some(group) = groups.get(random.below(groups.len() + 1)) {
            merge(&mut settings, group.clone());
        }
    }
    settings
}

fn merge(target: &mut Value, more: Value) {
    match more {
        Value::Object(members) if target.is_object() => {
            members.into_iter().for_each(|(key, it)| merge(&mut target[key], it));
        }
        other => *target = other,
    }
}
