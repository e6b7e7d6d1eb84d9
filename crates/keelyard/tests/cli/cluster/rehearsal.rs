//! `rehearse`, which runs a cloud cluster's file on this machine.

use std::collections::BTreeSet;
use std::net::TcpListener;

use super::ledger::Ledger;
use crate::support::json::text;
use crate::support::sandbox::{BUSYBOX, Sandbox};
use crate::support::{HEAD, eventually};

const FILE: &str = "
name: arena
kubernetes: '1.34'
eks: {region: us-east-1}
pools:
  system: {machine: m6i.large, size: 1}
  games: {size: {min: 0, max: 50}, zones: us-east-1b, public: true, labels: {role: game}, taints: ['dedicated=game:NoSchedule']}
firewall: {ssh: {ports: [22/tcp], from: [198.51.100.0/24]}}
namespaces:
  shop:
    secrets: {db: {password: {awsSecret: shop/db, key: password}}}
    serviceAccounts: {backend: {eks: {presets: [xray]}}}
addons:
  coredns: {}
  fluent-bit: {}
  agones: {chart: stand-in, pool: system}
charts: {own: {chart: stand-in, valuesFrom: {token: {awsSecret: shop/token}, vpc: {output: vpc}}}}
";

#[test]
fn a_rehearsal_has_the_pools_and_the_charts_and_never_calls_the_cloud() {
    let sandbox = Sandbox::new(FILE);
    sandbox.copy_chart("stand-in");
    let before = sandbox.footprint();
    // Every cloud endpoint points at this listener.
    let cloud = TcpListener::bind("127.0.0.1:9").unwrap();
    cloud.set_nonblocking(true).unwrap();

    let output =
        sandbox.keelyard("rehearse apply --yes").exits(0, "keelyard rehearse kubeconfig --merge");
    for skipped in
        ["firewall", "pools.system: size, machine", "addons.coredns", "addons.fluent-bit"]
    {
        assert!(output.contains(&format!("\n  {skipped}\n")), "{skipped} is not in:\n{output}");
    }
    sandbox.keelyard("rehearse plan --exit-code").exits(0, "No changes.");
    sandbox.keelyard("rehearse status").exits(0, "arena-rehearsal is healthy");
    sandbox.keelyard("rehearse agones credentials --out keys").ok();
    sandbox.write("kubeconfig", sandbox.keelyard("rehearse kubeconfig").ok());
    assert_eq!(sandbox.node_names(), "games-1-0 system-1-0");
    let address = sandbox
        .get("-n agones-system service agones-allocator", "{.status.loadBalancer.ingress[0].ip}");
    sandbox.save_secret("-n agones-system allocator-tls", "tls.crt", "allocator.crt");
    assert!(sandbox.trusts("keys/ca.crt", &format!("-verify_ip {address}"), "allocator.crt"));
    let metadata = "{.metadata.labels.role} {.spec.taints[*].key}";
    assert_eq!(sandbox.get("node games-1-0", metadata), "game dedicated");
    assert_eq!(sandbox.releases(), ["agones 1 deployed", "own 1 deployed"]);
    sandbox.kubectl("get -n shop serviceaccount backend").ok();
    sandbox.save_secret("-n shop db", "password", "password");
    let values = sandbox.values("default", "own");
    for value in [sandbox.read("password"), text(&values["token"]), text(&values["vpc"])] {
        assert!(value.starts_with("rehearsal-placeholder-"), "{value}");
    }

    sandbox.keelyard("rehearse destroy --yes").exits(0, "arena-rehearsal was deleted");
    assert_eq!(sandbox.footprint(), before);
    assert!(cloud.accept().is_err());

    sandbox.write("keelyard.yaml", HEAD);
    sandbox.keelyard("rehearse apply --yes").exits(1, "`rehearse` only works on `eks` and `gke`");
}

const PRODUCTION: &str = "
name: shop
kubernetes: '1.35'
eks: {region: us-east-1, zones: 2}
api: {public: true}
pools: {work: {machine: m6i.large, capacity: spot, size: {min: 2, max: 9}}}
manifests: objects.yaml
charts:
  ledger:
    chart: ledger
    values:
      replicas: 2
      storageClass: gp3
      spreadOverZones: true
      nodeSelector: {eks.amazonaws.com/capacityType: SPOT, node.kubernetes.io/instance-type: m6i.large}
";

const OBJECTS: &str = "
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp3}
provisioner: ebs.csi.aws.com
parameters: {type: gp3}
reclaimPolicy: Retain
mountOptions: [nouuid]
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: topology.ebs.csi.aws.com/zone, values: [us-east-1a, us-east-1b]}]}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: in-tree}
provisioner: kubernetes.io/aws-ebs
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: in-tree}
spec: {storageClassName: in-tree, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: usual}
spec:
  terminationGracePeriodSeconds: 0
  containers: [{name: a, image: 'keelyard.invalid/busybox:1', command: [sleep, '9999']}]
  volumes:
  - name: data
    ephemeral:
      volumeClaimTemplate:
        spec: {storageClassName: gp2, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny}
spec: {podSelector: {}}
";

#[test]
fn a_production_file_with_volumes_and_a_zone_spread_runs_unedited() {
    let sandbox = Sandbox::new(PRODUCTION);
    sandbox.write("objects.yaml", OBJECTS);
    sandbox.copy_chart("ledger");
    sandbox.pack_busybox(BUSYBOX);
    let before = sandbox.footprint();
    sandbox.keelyard("rehearse load-image busybox.tar").ok();
    sandbox.keelyard("rehearse apply --yes").exits(1, "`--kubernetes 1.34`");

    let flags = "--kubernetes 1.34 --no-egress";
    let printed = sandbox.keelyard(&format!("rehearse apply --yes {flags}")).exits(0, "2 nodes");
    for warning in
        ["these block nothing: default/deny", "lacks `addons.ebs-csi`: default/data-ledger-0"]
    {
        assert!(printed.contains(warning), "{printed}");
    }
    sandbox.keelyard(&format!("rehearse {flags} plan --exit-code")).exits(0, "No changes.");
    let opened = sandbox.keelyard("rehearse plan --kubernetes 1.34 --output json").changes();
    assert_eq!(opened, ["update network shop-rehearsal; egress: false -> true"]);

    sandbox.write("kubeconfig", sandbox.keelyard("rehearse kubeconfig").ok());
    sandbox.await_pods("default");
    sandbox.kubectl("wait pvc/in-tree --for=jsonpath={.status.phase}=Bound").ok();
    let of_gp3 = r#"{range .items[?(@.spec.storageClassName=="gp3")]}{.spec.persistentVolumeReclaimPolicy} {..values[0]}{"\n"}{end}"#;
    let volumes = sandbox.get("pv", of_gp3);
    assert_eq!(
        volumes.lines().collect::<BTreeSet<_>>(),
        ["Retain us-east-1a", "Retain us-east-1b"].into()
    );
    Ledger::find(&sandbox, "rehearse status").write("rehearsed");

    sandbox.kubectl("delete storageclass gp3").ok();
    sandbox.kubectl("delete pvc data-ledger-1 --wait=false").ok();
    sandbox.kubectl("delete pod ledger-1").ok();
    let warns =
        || sandbox.keelyard("rehearse status").stderr.contains("names the StorageClass gp3");
    eventually("the volume is provisioned without its class", warns);
    sandbox
        .keelyard(&format!("rehearse apply --yes {flags}"))
        .exits(0, "created manifest StorageClass");
    eventually("the volume has its class", || !warns());
    assert_eq!(sandbox.get("pv", of_gp3).matches("Retain").count(), 3);

    sandbox.keelyard("rehearse destroy --yes --allow-data-loss").ok();
    assert_eq!(sandbox.footprint(), before);
}
