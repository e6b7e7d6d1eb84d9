//! The certificates of Agones and Open Match, tested with a stand-in for their charts.

use serde_json::json;

use crate::support::HEAD;
use crate::support::running::beside;
use crate::support::sandbox::Sandbox;

const POOLS: &str = "pools: {web: {}, system: {taints: ['only=system:NoSchedule']}}";

#[test]
fn the_allocators_certificate_gets_the_load_balancers_name_once_it_is_known() {
    let sandbox = Sandbox::new(&format!("{HEAD}{POOLS}"));
    sandbox.apply();
    sandbox.load_busybox();
    sandbox.copy_chart("stand-in");
    // With this class, the test plays a cloud's controller, which gives out host names.
    let agones = "addons:
  agones:
    chart: stand-in
    values: {runsAllocator: true, balancerClass: example.com/cloud}
    pool: system
    timeout: 15s
    gameServers: {namespaces: [default, games], ports: 7100-7129}
    allocator: {balancer: public, names: [allocator.example.com]}";
    sandbox.write("keelyard.yaml", format!("{HEAD}{POOLS}\n{agones}"));
    sandbox.keelyard("agones credentials --out early").exits(1, "run `keelyard apply` first");
    sandbox
        .keelyard("apply --yes")
        .exits(1, "Service agones-system/agones-allocator has no load balancer yet");
    let pod = |path| sandbox.get("-n agones-system pods", &format!("{{.items[*].{path}}}"));
    assert_eq!(pod("spec.nodeName"), "system-1-0");
    assert_eq!(
        sandbox.values("agones-system", "agones")["gameservers"],
        json!({"namespaces": ["default", "games"], "minPort": 7100, "maxPort": 7129})
    );
    sandbox.kubectl("get namespace games").ok();

    let is_served_for = |host: &str| {
        let served = sandbox
            .kubectl("exec -n agones-system deployment/agones-allocator -- cat /tmp/served.crt");
        sandbox.write("served.crt", served.ok());
        sandbox.trusts(
            "keys/ca.crt",
            &format!("-purpose sslserver -verify_hostname {host}"),
            "served.crt",
        )
    };
    sandbox.keelyard("agones credentials --out keys").ok();
    assert!(is_served_for("allocator.example.com") && !is_served_for("agones-allocator.lb.test"));

    sandbox.edit("keelyard.yaml", "timeout: 15s", "timeout: 3m");
    let mut delay = 0..4;
    let late_controller =
        || drop(delay.next().is_none().then(|| sandbox.act_as_load_balancer_controller()));
    beside(&mut sandbox.keelyard_command("apply --yes"), late_controller).exits(0, "is ready");
    assert!(
        is_served_for("agones-allocator.lb.test")
            && is_served_for("agones-allocator.agones-system.svc")
    );
    let before = pod("metadata.uid");
    assert!(sandbox.apply().contains("No changes."));
    assert_eq!(pod("metadata.uid"), before);

    // After a renewal, client and allocator trust each other's new certificates, and the allocator
    // still trusts the old client certificate.
    let first = sandbox.read("served.crt");
    sandbox.edit("keelyard.yaml", "balancer: public", "balancer: public, certificateLifetime: 30d");
    sandbox.apply();
    assert!(is_served_for("agones-allocator.lb.test") && sandbox.read("served.crt") != first);
    let output = sandbox
        .keelyard("agones credentials --out new")
        .exits(0, "https://agones-allocator.lb.test/");
    assert!(!output.contains("PRIVATE"));
    assert_ne!(sandbox.read("new/client.crt"), sandbox.read("keys/client.crt"));
    sandbox.save_secret("-n agones-system allocator-client-ca", "ca.crt", "clients.crt");
    for client in ["keys/client.crt", "new/client.crt"] {
        assert!(sandbox.trusts("clients.crt", "-purpose sslclient", client), "{client}");
    }
    assert_eq!(sandbox.shell("stat -c %a new/client.key"), "600\n");
    assert_eq!(sandbox.releases(), ["agones 1 deployed"]);
}

#[test]
fn the_clients_of_open_match_trust_it_after_a_renewal() {
    let open_match = "addons:
  open-match: {chart: stand-in, clientNamespaces: [director], redis: {host: redis.example.com}, frontend: {balancer: public}}";
    let sandbox = Sandbox::new(HEAD);
    sandbox.apply();
    sandbox.copy_chart("stand-in");
    sandbox.write("keelyard.yaml", format!("{HEAD}{open_match}"));
    let apply = || {
        let controller = || drop(sandbox.act_as_load_balancer_controller());
        beside(&mut sandbox.keelyard_command("apply --yes"), controller).exits(0, "is ready");
        assert_eq!(sandbox.plan(), [""; 0]);
    };
    let assert_mutual_trust = || {
        sandbox.save_secret("-n open-match open-match-tls-server", "public.cert", "server.crt");
        for host in [
            "open-match-backend.open-match.svc.cluster.local",
            "open-match-query",
            "open-match-frontend-public.lb.test",
        ] {
            assert!(
                sandbox.trusts("known.crt", &format!("-verify_hostname {host}"), "server.crt"),
                "{host}"
            );
        }
        sandbox.save_secret("-n open-match open-match-tls-rootca", "public.cert", "root.crt");
        sandbox.save_secret("-n director open-match-tls", "tls.crt", "function.crt");
        assert!(sandbox.trusts(
            "root.crt",
            "-verify_hostname function.director.svc.cluster.local",
            "function.crt"
        ));
        [sandbox.read("server.crt"), sandbox.read("function.crt")]
    };
    apply();
    sandbox.save_secret("-n director open-match-tls", "ca.crt", "known.crt");
    let first = assert_mutual_trust();

    sandbox.edit("keelyard.yaml", "chart: stand-in", "chart: stand-in, certificateLifetime: 30d");
    apply();
    assert!(assert_mutual_trust().iter().all(|it| !first.contains(it)));
    sandbox.keelyard("status").exits(0, "director/open-match-tls");

    sandbox.write("keelyard.yaml", HEAD);
    sandbox.keelyard("apply --yes").exits(1, "the key of the CA open-match/open-match-authority");
    let controller = || drop(sandbox.act_as_load_balancer_controller());
    beside(&mut sandbox.keelyard_command("apply --yes --allow-data-loss"), controller)
        .exits(0, "is ready");
    assert_eq!(sandbox.get("secrets --all-namespaces -l keelyard-owner", "{.items}"), "[]");
}

#[test]
fn a_match_blocks_the_deletion_of_agones_its_namespace_and_the_cluster() {
    let file = format!(
        "{HEAD}addons: {{agones: {{chart: stand-in, values: {{definesGameServers: true}}, gameServers: {{namespaces: games}}}}}}"
    );
    let sandbox = Sandbox::new(&file);
    sandbox.copy_chart("stand-in");
    sandbox.apply();
    let server = "{apiVersion: agones.dev/v1, kind: GameServer, metadata: {name: one}, spec: {}, status: {state: Allocated}}";
    sandbox.write("server.yaml", server);
    sandbox.kubectl("create -n games -f server.yaml").ok();

    let refusal = "the changes would end the matches on games/one";
    sandbox.keelyard("destroy --yes").exits(1, refusal);
    sandbox.keelyard("stop").exits(1, "would end the matches on games/one");
    for without in [&*file.replace("namespaces: games", "namespaces: default"), HEAD] {
        sandbox.write("keelyard.yaml", without);
        sandbox.keelyard("plan").exits(0, refusal);
        sandbox.keelyard("apply --yes").exits(1, refusal);
    }
    assert_eq!(sandbox.releases(), ["agones 1 deployed"]);
    sandbox.keelyard("apply --yes --end-matches --allow-data-loss").exits(0, "is ready");
    assert_eq!(sandbox.releases(), [""; 0]);
}

#[test]
fn the_webhook_certificate_of_agones_survives_each_change_of_its_values() {
    let file =
        |values: &str| format!("{HEAD}addons: {{agones: {{chart: stand-in, values: {values}}}}}");
    let sandbox = Sandbox::new(&file("{a: 1}"));
    sandbox.copy_chart("stand-in");
    // Checks that the API server would trust the webhook's certificate, and returns the
    // certificate.
    let served = || {
        let values = sandbox.values("agones-system", "agones")["agones"].take();
        assert_eq!(values["extensions"]["updateStrategy"]["type"], "RollingUpdate");
        sandbox.write("bundle.crt", values["controller"]["tlsCert"].as_str().unwrap());
        sandbox.save_secret("-n agones-system agones-cert", "server.crt", "served.crt");
        assert!(sandbox.trusts("bundle.crt", "-partial_chain", "served.crt"));
        sandbox.read("served.crt")
    };
    sandbox.apply();
    let own = served();
    assert!(sandbox.trusts(
        "bundle.crt",
        "-verify_hostname agones-controller-service.agones-system.svc",
        "served.crt"
    ));
    sandbox.write("keelyard.yaml", file("{a: 2}"));
    sandbox.apply();
    assert_eq!(served(), own);
    sandbox.kubectl("-n agones-system delete secret agones-authority").ok();
    sandbox.apply();
    assert_eq!(served(), own);

    // A certificate that the chart generated, as in clusters from keelyard's first release, stays
    // in use.
    sandbox.kubectl("-n agones-system delete secret agones-cert").ok();
    sandbox.write("keelyard.yaml", file("{agones: {controller: {generateTLS: true}}}"));
    sandbox.apply();
    sandbox.save_secret("-n agones-system agones-cert", "server.crt", "charts.crt");
    sandbox.write("keelyard.yaml", file("{a: 3}"));
    sandbox.apply();
    assert_eq!(served(), sandbox.read("charts.crt"));
}
