//! Values that come from elsewhere in the folder, or from the environment.

use serde_json::json;

use super::{AWS, Project, assert_contains, assert_fails, node_group};

#[test]
fn the_version_comes_from_whatever_creates_the_cluster() {
    let resource =
        "resource \"aws_eks_cluster\" \"main\" {\nname = \"arena\"\nversion = \"1.31\"\n}";
    let module = |source: &str, arguments: &str| {
        format!(
            "module \"cluster\" {{\nsource = \"{source}\"\n{}\n}}",
            arguments.replace("; ", "\n")
        )
    };
    let community = |arguments| module("terraform-aws-modules/eks/aws", arguments);
    for (cluster, reference, name) in [
        (
            module("cloudposse/eks-cluster/aws", r#"name = "arena"; kubernetes_version = "1.31""#),
            "module.cluster.eks_cluster_id",
            "arena-cluster",
        ),
        (
            community(r#"name = "arena"; kubernetes_version = "1.31""#),
            "module.cluster.cluster_name",
            "arena",
        ),
        (
            community(r#"version = "18.31.2"; cluster_name = "arena"; cluster_version = "1.31""#),
            "module.cluster.cluster_id",
            "arena",
        ),
        (resource.to_owned(), "aws_eks_cluster.main.id", "arena"),
        (module("./cluster", ""), r#""arena""#, "arena"),
    ] {
        let call = node_group("a", &format!("cluster_name = {reference}\nkubernetes_version = []"));
        let project = Project::with_main(&[AWS, &call, &cluster].concat());
        project.write("cluster/main.tf", resource);
        let file = project.import().unwrap().checked();
        assert_eq!([&file["name"], &file["kubernetes"]], [name, "1.31"], "{cluster}");
    }
}

#[test]
fn the_version_of_another_cluster_is_not_taken() {
    let other = "resource \"aws_eks_cluster\" \"main\" {\nname = \"other\"\nversion = \"1.31\"\n}";
    let project =
        Project::with_main(&[AWS, &node_group("a", "kubernetes_version = []"), other].concat());
    assert_contains(project.import().unwrap().reason_for("kubernetes"), "from the cluster");
}

#[test]
fn a_node_group_may_be_behind_the_others() {
    let calls = node_group("old", r#"kubernetes_version = ["1.31"]"#)
        + &node_group("new", "")
        + &node_group("follows", "kubernetes_version = []");
    let file = Project::with_main(&[AWS, &calls].concat()).import().unwrap().checked();
    let versions = ["old", "new", "follows"].map(|it| &file["pools"][it]["eks"]["kubernetes"]);
    assert_eq!(json!([file["kubernetes"], versions]), json!(["1.32", ["1.31", null, null]]));
}

#[test]
fn an_attribute_that_follows_from_a_block_needs_no_state() {
    let project = Project::new();
    project.write(
        "resources.tf",
        r#"
        provider "aws" {
          region              = "cn-north-1"
          allowed_account_ids = ["111122223333"]
        }
        data "aws_region" "current" {}
        data "aws_partition" "current" {}
        data "aws_caller_identity" "current" {}
        resource "aws_iam_role" "nodes" {
          name = "nodes"
          path = "/eks/"
        }
        resource "aws_key_pair" "team" {
          for_each = toset(["ops"])
          key_name = "${each.key}-key"
        }
        resource "aws_subnet" "private" { cidr_block = "10.0.0.0/24" }"#,
    );
    for (expression, value) in [
        ("data.aws_region.current.name", "cn-north-1"),
        ("data.aws_partition.current.partition", "aws-cn"),
        ("data.aws_caller_identity.current.account_id", "111122223333"),
        ("aws_iam_role.nodes.arn", "arn:aws-cn:iam::111122223333:role/eks/nodes"),
        (r#"aws_key_pair.team["ops"].key_name"#, "ops-key"),
        ("aws_subnet.private.cidr_block", "10.0.0.0/24"),
    ] {
        assert_eq!(project.evaluate(expression), value.into(), "{expression}");
    }
    let id = project.evaluate(r#"try(aws_subnet.private.id, "none")"#);
    assert_contains(&id.first_unknown().unwrap().reason, "only from the state");
}

#[test]
fn pools_are_named_after_what_tells_their_calls_apart() {
    let wrapper = |name: &str, repetition: &str| {
        format!("module \"{name}\" {{\nsource = \"./inner\"\n{repetition}\n}}\n")
    };
    let keys = r#"for_each = toset(["api", "batch"])"#;
    for (main, names) in [
        (wrapper("group", keys), &["api", "batch"][..]),
        (wrapper("games", "") + &wrapper("web", ""), &["games", "web"]),
        (wrapper("zone", "count = 2"), &["zone-0", "zone-1"]),
        (
            wrapper("arm", keys) + &wrapper("x86", keys),
            &["arm-api", "arm-batch", "x86-api", "x86-batch"],
        ),
    ] {
        let project = Project::with_main(&[AWS, &main].concat());
        project.write("inner/main.tf", node_group("this", ""));
        let file = project.import().unwrap().checked();
        assert_eq!(file["pools"].as_object().unwrap().keys().collect::<Vec<_>>(), names);
    }
}

#[test]
fn an_absent_folder_costs_only_its_own_outputs() {
    let absent = "module \"network\" { source = \"./absent\" }";
    let project = Project::with_main(&[AWS, &node_group("a", ""), absent].concat());
    project.import().unwrap().checked();
    assert_contains(&project.find_calls().unwrap().notes.concat(), "there is no folder ./absent");
    project.write(
        "main.tf",
        [AWS, &node_group("a", "subnet_ids = module.network.ids"), absent].concat(),
    );
    assert_contains(project.import().unwrap().reason_for("pools.a.eks.subnets"), "module.network");
}

#[test]
fn a_call_is_found_inside_a_module_that_terraform_has_downloaded() {
    let project =
        Project::with_main(&[AWS, "module \"team\" { source = \"acme/pools/aws\" }"].concat());
    assert_fails(project.import(), "calls none of the modules");
    let modules = json!([
        {"Key": "team", "Source": "registry.terraform.io/acme/pools/aws", "Version": "1.0.0", "Dir": ".terraform/modules/team"},
        {"Key": "team.a", "Source": "registry.terraform.io/cloudposse/eks-node-group/aws", "Version": "0.27.1", "Dir": ".terraform/modules/team.a"},
    ]);
    project.write(".terraform/modules/modules.json", json!({"Modules": modules}).to_string());
    project.write(".terraform/modules/team/main.tf", node_group("a", ""));
    assert_eq!(project.import().unwrap().checked()["pools"]["a"]["disk"]["type"], "gp2");
}

#[test]
fn a_variable_from_the_environment_overrides_only_its_default() {
    let project = Project::new().var(&["flag=flag"]).env(&[
        ("TF_VAR_default", "1.30"),
        ("TF_VAR_file", "{ not parsed"),
        ("TF_VAR_flag", "environment"),
        ("TF_VAR_list", r#"["a", "b"]"#),
        ("TF_VAR_undeclared", "{"),
    ]);
    let variables = r#"
        variable "default" { default = "default" }
        variable "file" { type = list(string) }
        variable "flag" {}
        variable "list" { type = list(string) }"#;
    project.write("variables.tf", variables);
    project.write("terraform.tfvars", "file = [\"file\"]");
    let all = r#"join(" ", [var.default, var.flag], var.file, var.list)"#;
    assert_eq!(project.evaluate(all), "1.30 flag file a b".into());
    assert_fails(project.env(&[("TF_VAR_list", "[")]).import(), "TF_VAR_list: ");
}

#[test]
fn the_workspace_is_the_selected_one() {
    let project = Project::new();
    project.write(".terraform/environment", "staging");
    project.write("data/environment", "test");
    assert_eq!(project.evaluate("terraform.workspace"), "staging".into());
    let project = project.env(&[("TF_DATA_DIR", "data")]);
    assert_eq!(project.evaluate("terraform.workspace"), "test".into());
    assert_eq!(
        project.env(&[("TF_WORKSPACE", "live")]).evaluate("terraform.workspace"),
        "live".into()
    );
}
