//! Volumes and load balancers, and how they outlast a pool's replacement and a stop.

use std::net::UdpSocket;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};

use super::ledger::Ledger;
use crate::support::json::text;
use crate::support::sandbox::Sandbox;
use crate::support::{HEAD, eventually};

fn list(sandbox: &Sandbox) -> [String; 2] {
    let clusters = sandbox.keelyard("list local --output json").json();
    ["state", "file"].map(|key| text(&clusters["clusters"][0][key]))
}

#[test]
fn what_is_written_through_a_load_balancer_outlasts_a_replacement_and_a_stop() {
    let file = format!("{HEAD}pools: {{work: {{size: 2}}}}\ncharts: {{ledger: {{chart: ledger}}}}");
    let sandbox = Sandbox::without_root(&file, "nobody ALL=(root) NOPASSWD: /mnt/keelyard\n");
    sandbox.copy_chart("ledger");
    let before = sandbox.footprint();
    sandbox.load_busybox();
    sandbox.apply();
    let ledger = Ledger::find(&sandbox, "status");
    let status = sandbox.keelyard("status").exits(0, "Load balancers");
    assert!(status.contains(&format!("default/ledger  {}  80/TCP", ledger.address)), "{status}");
    ledger.write("first");
    assert_eq!(ledger.get("entry"), "first");
    sandbox.assert_reaches("ledger-0", &format!("{}/entry", ledger.address), "first");
    assert_eq!(sandbox.kubectl("exec ledger-0 -- stat -c %g /data/entry").ok(), "2000\n");

    sandbox.edit("keelyard.yaml", "size: 2", "size: 1, maxPods: 20");
    sandbox.apply();
    assert_eq!(sandbox.get("pod ledger-0", "{.spec.nodeName}"), "work-2-0");
    assert_eq!(ledger.get("entry"), "first");

    let path = sandbox.path("keelyard.yaml").display().to_string();
    assert_eq!(list(&sandbox), ["running", &path]);
    sandbox.keelyard("stop").exits(0, "dev is stopped");
    assert_eq!(sandbox.footprint_outside_state(), before);
    assert_eq!(list(&sandbox), ["stopped", &path]);
    sandbox.keelyard("status").exits(0, "dev is stopped");
    sandbox.keelyard("stop").exits(0, "dev is stopped");
    sandbox.keelyard("logs kube-apiserver").exits(0, "Serving securely");
    sandbox.apply();
    let restarts =
        "{.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].ready}";
    assert_eq!(sandbox.get("pod ledger-0", restarts), "1 true", "apply has not waited for the pod");
    assert_eq!(ledger.get("entry"), "first");
    assert_eq!(ledger.get("shutdowns"), "clean\nclean");

    // The helper goes on stopping the node, and the control plane is never told to stop.
    let mut stop = sandbox.start_until("stop -vv", "running");
    eventually("stop has begun", || sandbox.path("state/local/dev/controller/stopped").exists());
    stop.kill().unwrap();
    stop.wait().unwrap();
    sandbox.keelyard("status").exits(0, "left running by an unfinished stop");
    sandbox.apply();
    assert_eq!(ledger.get("entry"), "first");
    let mut stop = sandbox.start_until("stop -vv", "health probe");
    sandbox.apply();
    assert!(stop.wait().unwrap().success());
    // After SIGTERM, the API server waits a minute for its watches to close.
    kill(sandbox.process("control-plane/kube-apiserver").unwrap(), Signal::SIGTERM).unwrap();
    sandbox.apply();
    assert_eq!(Ledger::find(&sandbox, "status").address, ledger.address);

    sandbox.keelyard("stop").ok();
    let refusal = sandbox.keelyard("destroy --yes").exits(1, "add `--allow-data-loss`");
    assert!(refusal.contains("the volume of PVC default/data-ledger-0"), "{refusal}");
    sandbox.keelyard("destroy --yes --allow-data-loss").exits(0, "nothing of it remains");
    assert_eq!(sandbox.footprint(), before);
}

const STORAGE: &str = "
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: deleted}
provisioner: keelyard/local
allowVolumeExpansion: true
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: retained}
provisioner: keelyard/local
reclaimPolicy: Retain
";

fn claim(name: &str, settings: &str) -> String {
    format!(
        "---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{name: {name}}}
spec: {{accessModes: [ReadWriteMany], resources: {{requests: {{storage: 1Gi}}}}, {settings}}}
"
    )
}

fn deployment(name: &str) -> String {
    format!(
        "---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {name}}}
spec:
  selector: {{matchLabels: {{app: {name}}}}}
  template:
    metadata: {{labels: {{app: {name}}}}}
    spec:
      containers: [{{name: a, image: keelyard.invalid/absent:1}}]
      volumes: [{{name: data, persistentVolumeClaim: {{claimName: {name}}}}}]
"
    )
}

/// The PVCs that have a directory.
fn directories(sandbox: &Sandbox) -> String {
    sandbox.shell("ls state/local/dev/volumes | cut -d _ -f 3 | sort | xargs").trim().to_owned()
}

fn assert_reclaim_policies_hold(sandbox: &Sandbox) {
    sandbox.kubectl("wait pvc/a pvc/b pvc/kept --for=jsonpath={.status.phase}=Bound").ok();
    assert_eq!(directories(sandbox), "a b kept");
    sandbox
        .kubectl(r#"patch pvc a -p '{"spec": {"resources": {"requests": {"storage": "2Gi"}}}}'"#)
        .ok();
    eventually("the PVC has grown", || sandbox.get("pvc a", "{.status.capacity.storage}") == "2Gi");

    // The reclaim policy holds even if the PersistentVolume is deleted before its PVC.
    let volume = sandbox.get("pvc b", "{.spec.volumeName}");
    sandbox.kubectl(&format!("delete pv {volume} --wait=false")).ok();
    sandbox.write("claims.yaml", "");
    sandbox.keelyard("apply --yes").exits(1, "the volume of PVC default/kept");
    assert_eq!(directories(sandbox), "a b kept");
    sandbox.keelyard("apply --yes --allow-data-loss").ok();
    eventually("only the retained volume is left", || {
        sandbox.get("pv", "{.items[*].status.phase}") == "Released"
            && directories(sandbox) == "kept"
    });
    sandbox.kubectl("delete pv --all").ok();
    assert_eq!(directories(sandbox), "kept");
}

/// The Service's endpoint is a socket of this test, because busybox has no UDP server.
fn assert_udp_passes_a_load_balancer(sandbox: &Sandbox) {
    let host = sandbox.get("endpointslice kubernetes", "{.endpoints[0].addresses[0]}");
    let server = UdpSocket::bind((&*host, 7777)).unwrap();
    sandbox.write(
        "udp.yaml",
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: echo}},
  spec: {{type: LoadBalancer, ports: [{{port: 7, protocol: UDP}}]}}}}
---
{{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4,
  metadata: {{name: echo, labels: {{kubernetes.io/service-name: echo}}}},
  ports: [{{name: '', port: 7777, protocol: UDP}}], endpoints: [{{addresses: [{host}]}}]}}"
        ),
    );
    sandbox.edit("keelyard.yaml", "manifests: [", "manifests: [udp.yaml, ");
    sandbox.apply();
    sandbox.kubectl("wait service/echo --for=jsonpath={.status.loadBalancer.ingress}").ok();
    let address = sandbox.get("service echo", "{.status.loadBalancer.ingress[0].ip}");
    server.set_read_timeout(Some(Duration::from_millis(500))).unwrap();
    let mut buffer = [0; 4];
    let mut passes = || {
        let client = UdpSocket::bind("0.0.0.0:0").unwrap();
        client.connect((&*address, 7)).unwrap();
        client.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
        client.send(b"ping").unwrap();
        let Ok((_, sender)) = server.recv_from(&mut buffer) else { return false };
        server.send_to(b"pong", sender).unwrap();
        client.recv(&mut buffer).is_ok() && buffer == *b"pong"
    };
    eventually("a datagram and its reply pass", &mut passes);
    let closed = r#"{"spec": {"loadBalancerSourceRanges": ["192.0.2.0/24"]}}"#;
    sandbox.kubectl(&format!("patch service echo -p '{closed}'")).ok();
    sandbox.keelyard("status").exits(0, "default/echo shut out this machine");
    eventually("the load balancer drops the datagram", || !passes());
    sandbox.kubectl("delete service echo").ok();
    eventually("the route is gone", || !sandbox.shell("ip route").contains(&address));
}

#[test]
fn the_controller_reclaims_volumes_forwards_udp_and_says_what_it_cannot_do() {
    let manifests = "manifests: [classes.yaml, claims.yaml, stuck.yaml]";
    let sandbox = Sandbox::new(&format!("{HEAD}pools: {{work: {{}}}}\n{manifests}"));
    sandbox.write("classes.yaml", STORAGE);
    let claims = [("a", "deleted"), ("b", "deleted"), ("kept", "retained")];
    let claims = claims.map(|(name, class)| claim(name, &format!("storageClassName: {class}")));
    sandbox.write("claims.yaml", claims.concat());
    let stuck = [("typo", "storageClassName: gp3"), ("raw", "volumeMode: Block")];
    sandbox
        .write("stuck.yaml", stuck.map(|(name, it)| claim(name, it) + &deployment(name)).concat());
    sandbox.apply();

    for cause in [
        "PVC default/typo is not bound: there is no StorageClass named gp3",
        "PVC default/raw is not bound: a local cluster has no raw block volumes",
    ] {
        eventually(cause, || sandbox.keelyard("status").stderr.contains(cause));
    }
    assert_reclaim_policies_hold(&sandbox);
    assert_udp_passes_a_load_balancer(&sandbox);

    // The controller outlasts the last pool for as long as it has a volume to delete.
    sandbox.write("claims.yaml", claim("last", "storageClassName: deleted"));
    sandbox.apply();
    eventually("the volume is provisioned", || directories(&sandbox) == "kept last");
    sandbox.write("keelyard.yaml", HEAD);
    sandbox.keelyard("apply --yes --allow-data-loss --allow-outage").exits(0, "deleted controller");
    assert_eq!(directories(&sandbox), "kept");
    sandbox.keelyard("destroy --yes").exits(1, "the volume of PVC default/kept");
}
