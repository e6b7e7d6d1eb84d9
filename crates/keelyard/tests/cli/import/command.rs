//! The flags, exit statuses and messages of `import`, and that its result passes `check`.

use serde_json::{Value, json};

use crate::gke::unmanaged::network;
use crate::support::google::OnGoogle;
use crate::support::{KEELYARD, Project, Run, repository};

const MAIN: &str = r#"
provider "aws" { region = var.region }

variable "region" {}
variable "stage" {}

resource "aws_subnet" "private" {}

module "workers" {
  source   = "cloudposse/eks-node-group/aws"
  for_each = toset(["games", "web"])

  cluster_name       = "arena-${var.stage}"
  kubernetes_version = ["1.32"]
  subnet_ids         = [aws_subnet.private.id]
  min_size           = 1
  desired_size       = 1
  max_size           = 2
}
"#;
const SUBNET: &str = "subnet-0123456789abcdef0";
const NODE_GROUP: &str = "tfvars --module eks-node-group in.tfvars";

fn fixture(name: &str) -> String {
    fs_err::read_to_string(repository().join("crates/import/fixtures").join(name)).unwrap()
}

fn with_folder() -> Project {
    let project = Project::new();
    project.write("infra/main.tf", MAIN);
    let instances = [json!({"attributes": {"id": SUBNET}})];
    let subnet =
        json!({"mode": "managed", "type": "aws_subnet", "name": "private", "instances": instances});
    project.write("state.json", json!({"version": 4, "resources": [subnet]}).to_string());
    project
}

#[test]
fn the_file_from_each_fixture_passes_check() {
    let project = Project::new();
    for entry in fs_err::read_dir(repository().join("crates/import/fixtures")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let Some((module, _)) = name.split_once('.').filter(|(_, it)| it.ends_with("tfvars"))
        else {
            continue;
        };
        let flags = match module {
            "eks-node-group" => "--set eks.region=us-east-1",
            "gke-cluster" => "--set gke.project=demo-project",
            "ignition-kubernetes" => "--set name=metal",
            _ => "",
        };
        project.write(&name, fixture(&name));
        project.import(&format!("tfvars --module {module} {name} {flags}"));
        project.keelyard("check").exits(0, "has no errors");
    }
}

#[test]
fn an_imported_file_can_be_applied() {
    let source = Project::new();
    source.write("in.tfvars", fixture("gke-cluster.tfvars"));
    source.import("tfvars --module gke-cluster in.tfvars --set namespaces=null --set addons=null");
    let project = OnGoogle::new(&source.read("keelyard.yaml"));
    network(&project, "demo-project", "us-west1");
    project.apply();
    assert_eq!(project.pools(), ["learn-1", "web-1"]);
    assert_eq!(
        (project.size("web-1"), &project.pool("learn-1")["config"]["spot"]),
        (2, &true.into())
    );
    assert_eq!(project.cluster()["locations"], serde_json::json!(["us-west1-a", "us-west1-b"]));
}

#[test]
fn a_missing_value_is_reported_and_fails_check_until_it_is_set() {
    let project = Project::new();
    let sizes = "min_size = 1\nmax_size = 2\ndesired_size = 1";
    let inputs = format!("colour = \"red\"\ncluster_name = \"arena\"\nsubnet_ids = [\"{SUBNET}\"]");
    project.write("in.tfvars", format!("{inputs}\n{sizes}\n"));
    let stderr = project.import(NODE_GROUP);
    for fragment in [
        "note: in.tfvars:1: `colour` is left out",
        "warning: in.tfvars:1: ",
        "--set 'eks.region=VALUE'",
        "--set 'kubernetes=VALUE'",
        "lacks 2 values",
    ] {
        assert!(stderr.contains(fragment), "{fragment} is not in {stderr}");
    }
    project.keelyard("check").exits(1, "has 2 errors");
    project.import(&format!("{NODE_GROUP} --set eks.region=us-east-1 --set kubernetes=1.30"));
    project.keelyard("check").ok();
}

#[test]
fn flags_give_variables_and_the_state_and_select_calls() {
    let project = with_folder();
    project.write("more.tfvars", "region = \"us-east-1\"\nstage = \"dev\"");
    let flags = r#"--var-file more.tfvars --var stage=prod --only 'module.workers["web"]'"#;
    assert_eq!(project.import(&format!("terraform infra --state state.json {flags}")), "");
    project.keelyard("check").ok();
    let file: Value = serde_saphyr::from_str(&project.read("keelyard.yaml")).unwrap();
    assert_eq!([&file["name"], &file["eks"]["region"]], ["arena-prod", "us-east-1"]);
    assert_eq!(file["pools"]["web"]["eks"]["subnets"], json!([SUBNET]));
    assert_eq!(file["pools"].get("games"), None);
}

#[test]
fn variables_come_from_the_environment() {
    let project = with_folder();
    let mut command = project.command(KEELYARD);
    command.args(["import", "terraform", "infra"]).env("TF_VAR_stage", "test");
    command.run().exits(0, "name: arena-test");
}

#[test]
fn removed_prints_blocks_for_the_selected_calls() {
    let project = with_folder();
    assert!(project.keelyard("import terraform infra --removed").ok().starts_with("removed {"));
    project
        .keelyard(r#"import terraform infra --removed --only 'module.workers["web"]'"#)
        .exits(1, r#"module.workers["games"] too"#);
}

#[test]
fn a_call_of_a_submodule_is_noted_on_standard_error() {
    let project = with_folder();
    let source = "github.com/getamis/terraform-ignition-kubernetes//modules/kubelet";
    project.write("infra/node.tf", format!("module \"node\" {{ source = \"{source}\" }}"));
    assert!(project.import("terraform infra").contains("note: infra/node.tf:1: `module.node`"));
}

#[test]
fn bad_input_exits_with_1_and_bad_usage_with_2() {
    let project = with_folder();
    project.write("in.tfvars", "tags = { a = }");
    for (line, status, fragment) in [
        (NODE_GROUP, 1, "in.tfvars:1"),
        ("terraform infra --only module.other", 1, "at module.other; "),
        ("terraform infra --set eks.regoin=a", 1, "did you mean `eks.region`?"),
        ("tfvars --module eks in.tfvars", 2, "modules are eks-node-group, "),
        ("terraform infra --set name", 2, "`path=value`"),
    ] {
        let ran = project.keelyard(&format!("import {line}"));
        assert_eq!(ran.stdout, "");
        ran.exits(status, fragment);
    }
}
