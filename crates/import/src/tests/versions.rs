//! A module's version decides its inputs and its defaults.

use serde_json::{Value as Json, json};

use super::modules::fixtures;
use super::{AWS, Project, assert_fails, import_node_group, node_group};
use crate::Module;

/// The settings of a default node group that have changed between versions.
fn defaults(file: &Json) -> Json {
    let (pool, eks) = (&file["pools"]["a"], &file["pools"]["a"]["eks"]);
    let settings = [
        ("disk", &pool["disk"]),
        ("rollout", &pool["rollout"]),
        ("blockDevices", &eks["blockDevices"]),
        ("metadata", &eks["metadata"]),
        ("ebsOptimized", &eks["ebsOptimized"]),
        ("tagResources", &eks["tagResources"]),
        ("clusterTag", &eks["tags"]["kubernetes.io/cluster/arena"]),
    ];
    settings
        .into_iter()
        .filter(|(_, it)| !it.is_null())
        .map(|(key, it)| (key, it.clone()))
        .collect()
}

fn of_version(version: &str) -> Json {
    defaults(&import_node_group(&format!("version = \"{version}\"")).checked())
}

#[test]
fn a_default_node_group_has_the_defaults_of_its_version() {
    let in_place = json!({"strategy": "cloud", "order": "delete-first"});
    let (gp2, hops) = (json!({"size": 20, "type": "gp2"}), json!({"hopLimit": 2}));
    let no_tokens = json!({"requireTokens": false, "hopLimit": 2});
    #[rustfmt::skip]
    let examples = [
        (&["3.4.0", "3.0.0"][..], json!({"metadata": hops})),
        (&["2.12.0", "2.11.0"], json!({"rollout": in_place, "metadata": hops, "clusterTag": "owned"})),
        (&["2.10.0", "2.6.1"], json!({"disk": gp2, "rollout": in_place, "metadata": hops, "clusterTag": "owned"})),
        (&["2.6.0", "2.4.0"], json!({
            "disk": gp2, "rollout": in_place, "metadata": hops, "tagResources": [], "clusterTag": "owned",
        })),
        (&["2.3.0", "2.0.0", "0.28.1", "0.27.1", "0.25.0"], json!({
            "disk": gp2, "rollout": in_place, "metadata": hops, "ebsOptimized": false, "tagResources": [],
            "clusterTag": "owned",
        })),
        // Version 1.0.0 is version 0.20.0 under another number.
        (&["1.0.0", "0.24.0", "0.20.0"], json!({
            "disk": {"size": 20}, "rollout": in_place, "blockDevices": {"/dev/xvda": {"encrypted": false}},
            "metadata": no_tokens, "ebsOptimized": false, "tagResources": [], "clusterTag": "owned",
        })),
        // These versions give the node group no launch template.
        (&["0.19.0", "0.11.0"], json!({
            "disk": {"size": 20}, "rollout": in_place, "metadata": no_tokens, "clusterTag": "owned",
        })),
    ];
    for (versions, expected) in examples {
        for version in versions {
            assert_eq!(of_version(version), expected, "{version}");
        }
    }
}

#[test]
fn some_versions_taint_windows_nodes() {
    let taint = json!(["OS=Windows:NoSchedule"]);
    for (version, taints) in [("2.8.0", &taint), ("2.10.0", &taint), ("2.11.0", &Json::Null)] {
        let inputs = format!("version = \"{version}\"\nami_type = \"WINDOWS_CORE_2019_x86_64\"");
        assert_eq!(&import_node_group(&inputs).json()["pools"]["a"]["taints"], taints, "{version}");
    }
}

#[test]
fn a_gke_pool_has_workload_identity_only_if_it_asks_for_the_metadata_server() {
    let text = "name_suffix = \"a\"\nenable_workload_identity = true";
    let file = Project::new().import_tfvars(Module::GkeCluster, "in.tfvars", text).unwrap().json();
    assert_eq!(file["pools"]["gkenp-a"]["gke"]["workloadIdentity"], false);
}

#[test]
fn the_version_is_read_from_a_constraint_or_a_git_address() {
    let git = "source = \"git::https://github.com/cloudposse/terraform-aws-eks-node-group";
    for (arguments, version, is_in_doubt) in [
        (r#"version = "= 2.10.0""#, "2.10.0", false),
        (r#"version = "~> 2.10.0""#, "2.10.0", false),
        (r#"version = "~> 2.10""#, "2.12.0", true),
        (r#"version = ">= 2.4, < 2.11""#, "2.10.0", true),
        (r#"version = ">= 3.0""#, "3.4.0", false),
        (&format!("{git}.git?ref=tags/0.27.1\""), "0.27.1", false),
        (&format!("{git}.git?ref=v2\""), "2.12.0", true),
        (&format!("{git}.git?ref=main\""), "3.4.0", true),
        (&format!("{git}/archive/2.10.0.zip\""), "2.10.0", false),
    ] {
        let imported = import_node_group(arguments);
        assert_eq!(defaults(&imported.checked()), of_version(version), "{arguments}");
        assert_eq!(imported.notes.concat().contains("is not exact"), is_in_doubt, "{arguments}");
    }
}

#[test]
fn the_installed_version_counts_only_if_the_call_allows_it() {
    let module = json!({
        "Key": "a",
        "Source": "registry.terraform.io/cloudposse/eks-node-group/aws",
        "Version": "2.10.0",
        "Dir": ".terraform/modules/a",
    });
    for (constraint, version) in [("~> 2.4", "2.10.0"), ("3.4.0", "3.4.0")] {
        let call = node_group("a", &format!("version = \"{constraint}\""));
        let project = Project::with_main(&[AWS, &call].concat());
        project.write(".terraform/modules/modules.json", json!({"Modules": [module]}).to_string());
        let imported = project.import().unwrap();
        assert_eq!(defaults(&imported.checked()), of_version(version));
        assert_eq!(imported.notes, [""; 0]);
    }
}

#[test]
fn old_inputs_show_that_the_version_is_old() {
    // Version 1.0.0 has `disk_size`, but is older than `create_timeout`.
    for (input, version, end) in
        [("disk_size = 20", "1.0.0", "2.0.0"), ("create_timeout = \"1h\"", "0.24.0", "0.25.0")]
    {
        let imported = import_node_group(input);
        assert_eq!(defaults(&imported.checked()), of_version(version));
        imported.assert_note(&format!("the last version before {end}"));
    }
}

#[test]
fn an_input_that_the_version_lacks_gets_a_note() {
    import_node_group("version = \"3.4.0\"\ndisk_size = 50")
        .assert_note("main.tf:4: `disk_size` is not an input of this version of the module");
}

#[test]
fn a_copy_of_the_module_has_its_own_defaults() {
    let project = Project::with_main(&[AWS, &node_group("a", "source = \"./copy\"")].concat());
    let required =
        ["cluster_name", "subnet_ids", "desired_size", "kubernetes_labels", "resources_to_tag"];
    let variables = required.map(|it| format!("variable \"{it}\" {{}}\n")).concat();
    project.write(
        "copy/variables.tf",
        variables + "variable \"instance_types\" { default = [\"c6i.large\"] }",
    );
    assert_eq!(project.import().unwrap().checked()["pools"]["a"]["machine"], json!(["c6i.large"]));
}

#[test]
fn the_inputs_from_before_the_rewrite_are_translated() {
    let imported = import_node_group(
        r#"
        version                                 = "0.24.0"
        kubernetes_version                      = "1.32"
        instance_types                          = ["m6i.large", "c6i.large"]
        kubernetes_taints                       = { gpu = "true:NoExecute", slow = ":NoSchedule" }
        permissions_boundary                    = "arn:aws:iam::111122223333:policy/fence"
        worker_role_cni_iam_enabled             = false
        disk_size                               = 50
        disk_type                               = "gp2"
        launch_template_disk_encryption_enabled = true
        metadata_http_tokens                    = "required"
        create_timeout                          = "20m"
        security_groups                         = ["sg-0a"]
        remote_access_enabled                   = true
        ec2_ssh_key                             = "ops"
        security_group_rules = [{ type = "ingress", from_port = 22, to_port = 22, cidr_blocks = ["10.0.0.0/8"] }]"#,
    );
    let file = imported.checked();
    for (pointer, value) in [
        ("machine", json!(["c6i.large", "m6i.large"])),
        ("taints", json!(["gpu=true:NoExecute", "slow:NoSchedule"])),
        ("disk", json!({"size": 50, "type": "gp2"})),
        ("eks/role/permissionsBoundary", json!("arn:aws:iam::111122223333:policy/fence")),
        ("eks/role/cniPolicy", json!(false)),
        ("eks/metadata", json!({"hopLimit": 2})),
        ("eks/timeouts", json!({"create": "20m"})),
        ("eks/securityGroups", json!(["sg-0a"])),
        ("eks/ssh", json!({"key": "ops", "from": ["10.0.0.0/8"]})),
    ] {
        assert_eq!(file["pools"]["a"].pointer(&format!("/{pointer}")), Some(&value), "{pointer}");
    }
    assert_eq!(imported.notes, [""; 0]);
}

#[test]
fn eks_rolls_the_nodes_unless_the_module_replaces_the_node_group() {
    for (arguments, rollout) in [
        ("version = \"3.4.0\"", json!(null)),
        ("create_before_destroy = false", json!({"strategy": "cloud", "order": "delete-first"})),
        ("immediately_apply_lt_changes = false", json!({"strategy": "cloud"})),
        ("version = \"2.12.0\"\ncreate_before_destroy = true", json!({"strategy": "cloud"})),
    ] {
        let file = import_node_group(arguments).checked();
        assert_eq!(file["pools"]["a"]["rollout"], rollout, "{arguments}");
    }
}

#[test]
fn a_version_that_is_too_old_or_malformed_is_refused() {
    let import = |text| Project::new().import_tfvars(Module::EksNodeGroup, "in.tfvars", text);
    assert_fails(import("version = \"0.10.0\""), "before 0.11.0 cannot be imported");
    assert_fails(import("version = \"newest\""), "in.tfvars:1: `version` is not a version");
}

#[test]
fn the_other_modules_have_the_defaults_of_their_versions() {
    use Module::{GkeCluster, GkeNodePools, IgnitionKubernetes};
    #[rustfmt::skip]
    let examples = [
        (GkeCluster, "/gke/serviceAccount/name", [("2.22.0", json!("gke-a")), ("2.22.1", json!("gke-sa-a"))]),
        (GkeCluster, "/gke/shieldedNodes", [("2.16.0", json!(false)), ("2.17.0", json!(null))]),
        (GkeCluster, "/gke/dnsCache", [("2.18.0", json!(false)), ("2.19.0", json!(null))]),
        (GkeCluster, "/pools/gkenp-a/maxPods", [("2.17.0", json!(32)), ("2.18.0", json!(16))]),
        (GkeCluster, "/pools/gkenp-a/labels/TF_used_for", [("2.34.0", json!("gke")), ("2.35.0", json!(null))]),
        (GkeNodePools, "/kubernetes", [("3.1.0", json!("1.28")), ("3.1.7", json!("1.33"))]),
        (GkeNodePools, "/gke/dataplaneV2", [("2.7.0", json!(null)), ("3.0.0", json!(true))]),
        (GkeNodePools, "/api/allow", [("2.7.0", json!(["0.0.0.0/0"])), ("3.0.0", json!(null))]),
        (GkeNodePools, "/pools/platform/size/max", [("2.2.0", json!(3)), ("2.2.1", json!(5))]),
        (IgnitionKubernetes, "/kubernetes", [("1.27.7.0", json!("1.27.7")), ("1.31.1.0", json!("1.31.1"))]),
    ];
    for (module, pointer, versions) in examples {
        for (version, value) in versions {
            let text = format!("version = \"{version}\"\nname_suffix = \"a\"");
            let file = Project::new().import_tfvars(module, "in.tfvars", &text).unwrap().json();
            let found = file.pointer(pointer).unwrap_or(&Json::Null);
            assert_eq!(found, &value, "{module} {version} {pointer}");
        }
    }
}

#[test]
fn the_flat_inputs_of_an_old_domino_module_are_translated() {
    let (_, current) = &fixtures(Module::GkeNodePools)[0];
    let key = current.split('"').find(|it| it.contains("cryptoKeys")).unwrap();
    let text = format!(
        r#"
        project                           = "demo-project"
        deploy_id                         = "science"
        kubernetes_version                = "1.34"
        gke_release_channel               = "REGULAR"
        database_encryption_key_name      = "{key}"
        master_firewall_ports             = ["8443"]
        master_authorized_networks_config = [{{ cidr_block = "203.0.113.0/24", display_name = "office" }}]"#
    );
    let imported = Project::new().import_tfvars(Module::GkeNodePools, "in.tfvars", &text).unwrap();
    let file = imported.checked();
    assert_eq!(
        [&file["kubernetes"], &file["gke"]["channel"], &file["gke"]["kmsKey"]],
        ["1.34", "regular", key]
    );
    assert_eq!(file["api"], json!({"public": true, "allow": ["203.0.113.0/24"]}));
    let ports = json!(["6443/tcp", "9443/tcp", "15017/tcp", "8443/tcp"]);
    assert_eq!(file["firewall"]["webhooks"]["ports"], ports);
    imported.assert_note("turns on Calico");
}
