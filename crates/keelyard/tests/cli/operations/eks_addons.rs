//! What EKS's add-ons read from the cluster, and what they add to it.

use keelyard_fakes::aws::Aws;
use serde_json::{Value, json};

use super::{APPLY, Cloud, TestCluster};
use crate::eks::core_addons::SELF_MANAGED;
use crate::eks::first_apply::deny;
use crate::support::aws::REGION;
use crate::support::json::text;
use crate::support::running::beside;
use crate::support::sandbox::CACHE;

const APPS: &str = "/apis/apps/v1/namespaces/kube-system";
const CORE: &str = "/api/v1/namespaces/kube-system";
const CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";

fn workload(name: &str, container: Value) -> Value {
    let labels = json!({"k8s-app": name});
    let mut template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{}]}});
    template["spec"]["containers"][0] = container;
    json!({"metadata": {"name": name}, "spec": {"selector": {"matchLabels": labels}, "template": template}})
}

#[test]
fn a_takeover_keeps_the_settings_of_the_running_copies() {
    let cluster = TestCluster::<Aws>::with_token_check(
        |_| true,
        &Aws::file("1.34", "").replace(REGION, SELF_MANAGED),
    );
    cluster.change(SELF_MANAGED, REGION);
    let daemon_sets = format!("{APPS}/daemonsets");
    let any_container = json!({"name": "a", "image": "a"});
    cluster.api.create(&daemon_sets, &workload("fluent-bit", any_container.clone()));
    for name in ["cilium", "kube-router"] {
        let mut plugin = workload(name, any_container.clone());
        plugin["spec"]["template"]["spec"]["hostNetwork"] = json!(true);
        cluster.api.create(&daemon_sets, &plugin);
        cluster.keelyard("plan").exits(1, &format!("the cluster runs {name} and no "));
        cluster.api.delete(&daemon_sets, name);
    }

    let env = json!([{"name": "ENABLE_PREFIX_DELEGATION", "value": "true"}, {"name": "VPC_ID", "value": "vpc-1"}]);
    let container = json!({"name": "aws-node", "image": "amazon-k8s-cni:v1.21.1", "env": env});
    cluster.api.create(&daemon_sets, &workload("aws-node", container));
    let mut coredns = workload("coredns", json!({"name": "coredns", "image": "coredns:v1.10.1"}));
    coredns["spec"]["replicas"] = json!(5);
    cluster.api.create(&format!("{APPS}/deployments"), &coredns);
    let config = json!({"metadata": {"name": "coredns"}, "data": {"Corefile": "corp:53 {}"}});
    cluster.api.create(&format!("{CORE}/configmaps"), &config);
    let data = json!({"enable-windows-ipam": "true", "enable-network-policy-controller": "false"});
    cluster.api.create(
        &format!("{CORE}/configmaps"),
        &json!({"metadata": {"name": "amazon-vpc-cni"}, "data": data}),
    );
    cluster.cloud.customize_self_managed("coredns", ".data.Corefile", "corefile");

    cluster.keelyard(APPLY).exits(0, "is ready");
    cluster.keelyard("plan --exit-code").ok();
    let addon = |name| {
        let addon =
            cluster.call("eks:DescribeAddon", json!({"clusterName": "dev", "addonName": name}));
        let values: Value =
            serde_json::from_str(&text(&addon["addon"]["configurationValues"])).unwrap();
        (text(&addon["addon"]["addonVersion"]), values)
    };
    assert_eq!(
        addon("vpc-cni"),
        (
            "v1.21.1-eksbuild.1".into(),
            json!({"env": {"ENABLE_PREFIX_DELEGATION": "true"}, "enableWindowsIpam": "true"})
        )
    );
    assert_eq!(
        addon("coredns"),
        ("v1.12.4-eksbuild.1".into(), json!({"corefile": "corp:53 {}", "replicaCount": 5}))
    );
}

#[test]
fn a_takeover_needs_no_permission_to_read_a_schema() {
    let cluster = TestCluster::<Aws>::with_token_check(
        |_| true,
        &Aws::file("1.34", "").replace(REGION, SELF_MANAGED),
    );
    cluster.change(SELF_MANAGED, REGION);
    let env = json!([{"name": "WARM_ENI_TARGET", "value": "1"}]);
    let container = json!({"name": "aws-node", "image": "amazon-k8s-cni:v1.19.6", "env": env});
    cluster.api.create(&format!("{APPS}/daemonsets"), &workload("aws-node", container));
    deny(&cluster, "eks:DescribeAddonConfiguration");
    cluster.keelyard(APPLY).exits(0, "is ready");
    let attempts =
        cluster.sent("eks:CreateAddon").into_iter().filter(|it| it["addonName"] == "vpc-cni");
    let versions: Vec<_> = attempts.map(|it| text(&it["addonVersion"])).collect();
    assert_eq!(versions, ["v1.19.6-eksbuild.7", "v1.20.4-eksbuild.2"]);
}

#[test]
fn the_nodes_keep_the_cni_policy_until_every_cni_pod_has_its_own_role() {
    let cluster = TestCluster::<Aws>::new("");
    cluster
        .api
        .create(&format!("{CORE}/serviceaccounts"), &json!({"metadata": {"name": "default"}}));
    let (pods, metadata) =
        (format!("{CORE}/pods"), json!({"name": "old", "labels": {"k8s-app": "aws-node"}}));
    cluster.api.create(
        &pods,
        &json!({"metadata": metadata, "spec": {"containers": [{"name": "a", "image": "a"}]}}),
    );
    cluster.change("pools:", "addons: {vpc-cni: {}}\npools:");
    let has_policy = || {
        let reply =
            cluster.call("iam:ListAttachedRolePolicies", json!({"RoleName": "dev-us-east-1-node"}));
        reply.to_string().contains("AmazonEKS_CNI_Policy")
    };
    let (mut rounds_with_role, mut is_deleted) = (0, false);
    let ran = beside(&mut cluster.keelyard_command(APPLY), || {
        let addon = cluster
            .call("eks:DescribeAddon", json!({"clusterName": "dev", "addonName": "vpc-cni"}));
        rounds_with_role += u32::from(addon["addon"]["podIdentityAssociations"].is_array());
        if rounds_with_role == 5 {
            assert!(has_policy());
            cluster.api.delete(&pods, "old");
            is_deleted = true;
        }
    });
    ran.exits(0, "is ready");
    assert!(is_deleted && !has_policy());
}

#[test]
fn ebs_csi_brings_an_encrypted_default_class_unless_there_is_one() {
    let cluster = TestCluster::<Aws>::new("");
    let apply = || {
        cluster.keelyard(APPLY).exits(0, "is ready");
        cluster.keelyard("plan --exit-code").ok();
        cluster.names(CLASSES)
    };
    let annotations = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    let metadata = json!({"name": "own", "annotations": annotations});
    let own = json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": metadata, "provisioner": "a"});
    cluster.api.create(CLASSES, &own);
    cluster.change("pools:", "addons: {ebs-csi: {}}\npools:");
    assert_eq!(apply(), ["own"]);

    cluster.api.delete(CLASSES, "own");
    assert_eq!(apply(), ["keelyard-gp3"]);
    let class = &cluster.api.list(CLASSES)[0];
    assert_eq!(class["parameters"], json!({"type": "gp3", "encrypted": "true"}));
    assert_eq!(
        [&class["provisioner"], &class["volumeBindingMode"]],
        ["ebs.csi.aws.com", "WaitForFirstConsumer"]
    );
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claims = "/api/v1/namespaces/default/persistentvolumeclaims";
    let claim = cluster.api.create(claims, &json!({"metadata": {"name": "data"}, "spec": spec}));
    assert_eq!(claim["spec"]["storageClassName"], "keelyard-gp3");

    cluster.write("own.json", own.to_string());
    cluster.change("pools:", "manifests: own.json\npools:");
    assert_eq!(apply(), ["keelyard-gp3", "own"]);
    cluster.change("addons: {ebs-csi: {}}\n", "");
    assert_eq!(apply(), ["own"]);
}

#[test]
fn open_matchs_redis_keeps_one_password_and_has_a_memory_cap() {
    let cluster = TestCluster::<Aws>::new("");
    cluster.copy_chart("stand-in");
    let settings = "chart: stand-in, frontend: {balancer: none}";
    cluster.change("pools:", &format!("addons: {{open-match: {{{settings}}}}}\npools:"));
    let apply = || {
        let mut command = cluster.keelyard_command(APPLY);
        let ran = beside(command.env("KEELYARD_CACHE_DIR", CACHE), || cluster.finish_rollouts());
        let said = ran.exits(0, "is ready");
        cluster.sandbox.save_secret("-n open-match open-match-redis", "redis-password", "password");
        let password = cluster.sandbox.read("password");
        let arguments =
            cluster.sandbox.get("-n open-match deployment open-match-redis", "{..args[*]}");
        assert!(
            password.len() == 32 && !said.contains(&password) && !arguments.contains(&password)
        );
        (password, arguments.rsplit(' ').next().unwrap().parse::<u64>().unwrap() >> 20)
    };
    let (password, cap) = apply();
    assert_eq!(cap, 192);
    cluster.sandbox.save_secret("-n open-match open-match-redis", "redis.conf", "redis.conf");
    assert_eq!(cluster.sandbox.read("redis.conf"), format!("requirepass \"{password}\"\n"));
    let values = cluster.sandbox.values("open-match", "open-match");
    assert_eq!(
        [&values["redis"]["auth"]["enabled"], &values["redis"]["fullnameOverride"]],
        [&json!(true), &json!("open-match-redis")]
    );

    cluster.change(settings, &format!("{settings}, values: {{keelyard: {{redis: {{resources: {{limits: {{memory: 2Gi}}}}}}}}}}"));
    assert_eq!(apply(), (password, 1536));
}
