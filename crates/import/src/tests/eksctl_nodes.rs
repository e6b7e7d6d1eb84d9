//! Where the nodes of an eksctl node group run, and how they boot.

use serde_json::json;

use super::assert_contains;
use super::eksctl::{import, notes, with_group};

#[test]
fn a_subnet_name_that_both_tiers_have_means_the_groups_own_tier() {
    let vpc = "vpc: {id: vpc-0a, subnets: {\
        private: {us-east-1a: {id: subnet-0a}, us-east-1b: {id: subnet-0b}}, \
        public: {us-east-1a: {id: subnet-0c}, front: {id: subnet-0d}}}}";
    for (is_private, name, id, is_public) in [
        (true, "us-east-1a", "subnet-0a", false),
        (false, "us-east-1a", "subnet-0c", true),
        (true, "front", "subnet-0d", true),
    ] {
        let keys = format!("privateNetworking: {is_private}, subnets: [{name}]");
        let imported = import(&(with_group(&keys) + vpc));
        let pool = &imported.checked()["pools"]["a"];
        assert_eq!((&pool["eks"]["subnets"], pool["public"] == true), (&json!([id]), is_public));
        assert_eq!(notes(&imported).contains("is a public subnet"), name == "front");
    }
}

#[test]
fn the_kubelet_options_that_have_settings_go_to_those() {
    let flags =
        "[--node-labels=a=b, --node-labels=c=d, --register-with-taints=e=:NoSchedule, --v=2]";
    let config = format!(
        "{{kind: NodeConfig, spec: {{kubelet: {{config: {{maxPods: 25}}, flags: {flags}}}}}}}"
    );
    let pool = &import(&with_group(&format!("overrideBootstrapCommand: '{config}'"))).checked()["pools"]
        ["a"];
    assert_eq!([&pool["labels"]["a"], &pool["labels"]["c"]], ["b", "d"]);
    assert_eq!((&pool["taints"], &pool["maxPods"]), (&json!(["e:NoSchedule"]), &json!(25)));
    assert_eq!(pool["kubelet"], json!({"flags": {"v": "2"}}));
}

#[test]
fn a_script_that_spells_out_a_secret_is_missing() {
    let imported = import(&with_group("preBootstrapCommands: ['DB_PASSWORD=lantern-81 ./join']"));
    assert_contains(imported.reason_for("pools.a.eks.beforeJoin"), "appears to hold a secret");
    assert!(!imported.text.contains("lantern"), "{}", imported.text);
}

#[test]
fn what_eksctl_would_have_done_for_the_nodes_gets_a_note() {
    for (keys, note) in [
        ("instanceType: g4dn.xlarge", "needs the NVIDIA device plugin"),
        ("instanceType: inf2.xlarge", "needs the Neuron device plugin"),
        ("preBootstrapCommands: [sed -i 1d /etc/eks/bootstrap.sh]", "does nothing on AL2023"),
    ] {
        assert_contains(&notes(&import(&with_group(keys))), note);
    }
    let addon = "addons: [{name: aws-ebs-csi-driver, attachPolicyARNs: ['arn:aws:iam::123456789012:policy/a']}]";
    assert_contains(&notes(&import(&(with_group("") + addon))), "also gets the policy");
}

#[test]
fn no_note_says_that_check_will_refuse_what_is_removed_or_missing() {
    let gates = import(&with_group("kubeletExtraConfig: {featureGates: {CSIMigrationAWS: true}}"));
    assert_contains(gates.reason_for("pools.a.kubelet.config.featureGates"), "no feature gate");
    let label = import(&with_group("labels: {node-role.kubernetes.io/worker: ''}"));
    for imported in [gates, label] {
        assert!(!notes(&imported).contains("will refuse"), "{:?}", imported.notes);
    }
}
