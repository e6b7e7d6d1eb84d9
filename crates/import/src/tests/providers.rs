//! The parts of a `provider` block that decide who acts, and what is tagged.

use serde_json::json;

use super::state::state_of_call;
use super::{Project, assert_contains, assert_fails, node_group};
use crate::Imported;

const ROLE: &str = "arn:aws:iam::111122223333:role/deploy";

fn aws(arguments: &str) -> String {
    format!("provider \"aws\" {{\nregion = \"us-east-1\"\n{arguments}\n}}\n")
}

fn import(arguments: &str) -> Imported {
    Project::with_main(&(aws(arguments) + &node_group("a", ""))).import().unwrap()
}

#[test]
fn an_assumed_role_carries_over_from_each_syntax() {
    let role = format!("role_arn = \"{ROLE}\"\nexternal_id = \"partner\"");
    let dynamic = |each| {
        let content = "content {\nrole_arn = assume_role.value\nexternal_id = \"partner\"\n}";
        import(&format!("dynamic \"assume_role\" {{\nfor_each = {each}\n{content}\n}}"))
    };
    let project = Project::with_main(&node_group("a", ""));
    let settings =
        json!({"region": "us-east-1", "assume_role": {"role_arn": ROLE, "external_id": "partner"}});
    project.write("aws.tf.json", json!({"provider": {"aws": settings}}).to_string());
    for imported in [
        import(&format!("assume_role {{\n{role}\n}}")),
        dynamic(format!("[\"{ROLE}\"]")),
        project.import().unwrap(),
    ] {
        let expected = json!({"arn": ROLE, "externalId": "partner"});
        assert_eq!(imported.checked()["eks"]["assumeRole"], expected);
        assert_eq!(imported.notes, [""; 0]);
    }
    for imported in [dynamic("[]".to_owned()), import("assume_role { role_arn = null }")] {
        assert_eq!(imported.checked()["eks"], json!({"region": "us-east-1", "existing": true}));
    }
}

#[test]
fn an_unknown_role_is_missing_rather_than_dropped() {
    for block in [
        "assume_role { role_arn = var.role }",
        "dynamic \"assume_role\" {\nfor_each = var.role\ncontent { role_arn = assume_role.value }\n}",
    ] {
        let main = aws(block) + &node_group("a", "") + "variable \"role\" {}";
        let imported = Project::with_main(&main).import().unwrap();
        assert_contains(imported.reason_for("eks.assumeRole.arn"), "`var.role` needs a value");
    }
}

#[test]
fn the_last_role_of_a_chain_is_assumed() {
    let first = "assume_role { role_arn = \"arn:aws:iam::444455556666:role/hub\" }";
    let imported =
        import(&format!("{first}\nassume_role {{\nrole_arn = \"{ROLE}\"\nduration = \"2h\"\n}}"));
    assert_eq!(imported.checked()["eks"]["assumeRole"], json!({"arn": ROLE}));
    imported.assert_note("is a chain of roles");
    imported.assert_note("has `duration`");
}

#[test]
fn the_allowed_accounts_become_the_one_account_that_acts() {
    let several = r#"allowed_account_ids = ["444455556666", "111122223333"]"#;
    for arguments in [
        r#"allowed_account_ids = ["111122223333"]"#,
        &format!("{several}\nassume_role {{ role_arn = \"{ROLE}\" }}"),
    ] {
        assert_eq!(import(arguments).checked()["eks"]["account"], "111122223333");
    }
    assert_contains(import(several).reason_for("eks.account"), "several accounts");
}

#[test]
fn credentials_get_a_note_without_their_values() {
    let imported = import(
        r#"
        profile     = "games"
        access_key  = "canary-access"
        secret_key  = "canary-secret"
        max_retries = 3
        assume_role_with_web_identity { web_identity_token = "canary-token" }"#,
    );
    for fragment in ["AWS_PROFILE set to games", "`secret_key`", "`assume_role_with_web_identity`"]
    {
        imported.assert_note(fragment);
    }
    assert_eq!(imported.notes.len(), 4);
    assert!(!(imported.text + &imported.notes.concat()).contains("canary"));
}

#[test]
fn default_tags_are_at_the_top_only_if_every_pool_has_them() {
    let tags = |team| format!("default_tags {{ tags = {{ Owner = \"ops\", Team = \"{team}\" }} }}");
    let providers = aws(&tags("play")) + &aws(&format!("alias = \"web\"\n{}", tags("web")));
    let own = "labels_as_tags = []";
    let calls =
        node_group("a", own) + &node_group("b", &format!("{own}\nproviders = {{ aws = aws.web }}"));
    let file = Project::with_main(&(providers + &calls)).import().unwrap().checked();
    assert_eq!(file["tags"], json!({"Owner": "ops"}));
    assert_eq!(file["pools"]["a"]["eks"]["tags"], json!({"Team": "play"}));
    assert_eq!(file["pools"]["b"]["eks"]["tags"], json!({"Team": "web"}));
}

#[test]
fn the_state_supplies_the_region_and_the_default_tags_that_no_block_sets() {
    let group = json!({
        "arn": "arn:aws:eks:eu-west-1:111122223333:nodegroup/arena/workers/1",
        "tags": {"Name": "workers"},
        "tags_all": {"Name": "workers", "Owner": "ops"},
    });
    let state = state_of_call(&[("aws_eks_node_group", group)]);
    let file = Project::with_main(&node_group("a", "")).state(&state).import().unwrap().checked();
    assert_eq!(
        [&file["eks"]["region"], &file["tags"]],
        [&json!("eu-west-1"), &json!({"Owner": "ops"})]
    );
}

#[test]
fn calls_that_act_as_different_principals_are_refused() {
    let role = |arn: &str| format!("assume_role {{ role_arn = \"{arn}\" }}");
    let calls = node_group("a", "") + &node_group("b", "providers = { aws = aws.other }");
    for (first, second) in [
        (role(ROLE), role(&ROLE.replace("deploy", "other"))),
        (role(ROLE), String::new()),
        (String::new(), role(ROLE)),
    ] {
        let providers = aws(&first) + &aws(&format!("alias = \"other\"\n{second}"));
        assert_fails(
            Project::with_main(&(providers + &calls)).import(),
            "differ in `eks.assumeRole",
        );
    }
}

#[test]
fn the_google_provider_gives_the_project_the_region_and_default_labels() {
    let project = Project::with_main(
        r#"
        provider "google" {
          project                     = "demo-project"
          zone                        = "europe-west4-b"
          default_labels              = { owner = "ops", team = "all" }
          impersonate_service_account = "deploy@demo-project.iam.gserviceaccount.com"
        }
        module "gke" {
          source                 = "airasia/gke_cluster/google"
          name_suffix            = "live"
          min_master_version     = "1.34"
          cluster_labels         = { team = "play" }
          vpc_network            = "ours"
          vpc_subnetwork         = "nodes"
          pods_ip_range_name     = "pods"
          services_ip_range_name = "services"
        }"#,
    );
    let imported = project.import().unwrap();
    let file = imported.checked();
    assert_eq!(
        [&file["gke"]["project"], &file["gke"]["location"]],
        ["demo-project", "europe-west4-a"]
    );
    assert_eq!(file["tags"], json!({"owner": "ops", "team": "play"}));
    imported.assert_note("credentials that impersonate deploy@demo-project");
}
