//! A file without `!missing` passes `check`.

use serde_json::json;

use super::{AWS, Project, assert_contains, import_node_group, node_group};
use crate::Module;

#[test]
fn a_value_that_check_would_refuse_is_missing() {
    for (arguments, path, reason) in [
        (r#"subnet_ids = ["filler"]"#, "pools.a.eks.subnets", "subnet"),
        (r#"node_role_arn = ["nodes"]"#, "pools.a.eks.role.arn", "ARN"),
        (r#"kubernetes_labels = { team = "a b" }"#, "pools.a.labels.team", "label"),
        (r#"kubernetes_version = ["1.33"]"#, "pools.a.eks.amiType", "AL2"),
        (r#"cluster_name = "Arena_1""#, "name", "lower-case"),
        (
            r#"kubelet_additional_options = ["--kubeconfig=/a"]"#,
            "pools.a.kubelet.flags.kubeconfig",
            "`null`",
        ),
    ] {
        let imported = import_node_group(arguments);
        assert_contains(imported.reason_for(path), reason);
        assert_eq!(imported.missing.len(), 1, "{}", imported.text);
    }
}

#[test]
fn a_refused_value_names_the_call_of_its_pool_until_it_is_set() {
    let project = Project::with_main(&[AWS, &node_group("a", "")].concat());
    project.write("other.tf", node_group("b", r#"subnet_ids = ["filler"]"#));
    assert_contains(&project.import().unwrap().missing[0].location, "other.tf:1");

    let project = project.set(&["pools.b.eks.subnets=[other]"]);
    let imported = project.import().unwrap();
    assert_contains(&imported.text, "subnets: [other]");
    imported.assert_note("`check` will refuse the file");
    project.set(&["pools.b.eks.subnets=[subnet-0a]"]).import().unwrap().checked();
}

#[test]
fn labels_and_taints_among_the_flags_of_the_kubelet_become_settings() {
    let flags = "--node-labels=tier=db --register-with-taints=db=:NoSchedule --max-pods=20";
    let imported = import_node_group(&format!("kubelet_additional_options = [\"{flags}\"]"));
    let pool = &imported.checked()["pools"]["a"];
    let found = ["labels", "taints", "maxPods", "kubelet"].map(|it| &pool[it]);
    assert_eq!(json!(found), json!([{"tier": "db"}, ["db:NoSchedule"], 20, null]));
}

#[test]
fn the_kubelet_gets_the_types_that_it_reads_from_the_module() {
    let inputs = r#"
        kubelet_config = {
          systemReserved   = "{cpu: 100m, memory: 1Gi}"
          registryBurst    = "20"
          failSwapOn       = "false"
          cpuManagerPolicy = "none"
        }"#;
    let imported = Project::new().import_tfvars(Module::IgnitionKubernetes, "in.tfvars", inputs);
    let expected = json!({
        "systemReserved": {"cpu": "100m", "memory": "1Gi"},
        "registryBurst": 20,
        "failSwapOn": false,
        "cpuManagerPolicy": "none",
    });
    assert_eq!(imported.unwrap().json()["ignition"]["kubelet"]["config"], expected);
}
