//! `rehearse`, which runs a cloud cluster's file on this machine.

use std::net::TcpListener;

use crate::support::HEAD;
use crate::support::json::text;
use crate::support::sandbox::Sandbox;

const FILE: &str = "
name: arena
kubernetes: '1.34'
eks: {region: us-east-1}
pools:
  system: {machine: m6i.large, size: {min: 2, max: 4}}
  games: {size: {min: 0, max: 50}, public: true, labels: {role: game}, taints: ['dedicated=game:NoSchedule']}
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
    for skipped in [
        "firewall",
        "pools.system: size, machine",
        "addons.coredns",
        "addons.fluent-bit",
        "the load balancer of addons.agones.allocator",
    ] {
        assert!(output.contains(&format!("\n  {skipped}\n")), "{skipped} is not in:\n{output}");
    }
    sandbox.keelyard("rehearse plan --exit-code").exits(0, "No changes.");
    sandbox.keelyard("rehearse status").exits(0, "arena-rehearsal is healthy");
    sandbox.keelyard("rehearse agones credentials --out keys").ok();
    sandbox.write("kubeconfig", sandbox.keelyard("rehearse kubeconfig").ok());
    assert_eq!(sandbox.node_names(), "games-1-0 system-1-0");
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
