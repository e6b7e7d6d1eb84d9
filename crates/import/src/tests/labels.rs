//! The names and tags of Cloud Posse's label module. OpenTofu has computed each expected value from the
//! module's source code.

use serde_json::json;

use super::{AWS, Project, import_node_group, node_group};
use crate::value::Value;

fn label(name: &str, arguments: &str) -> String {
    format!("module \"{name}\" {{\nsource = \"cloudposse/label/null\"\n{arguments}\n}}\n")
}

#[test]
fn a_node_group_gets_the_same_tags_from_a_context_as_from_its_own_inputs() {
    #[rustfmt::skip]
    let examples = [
        (r#"namespace = "Acme Inc."; stage = "prod"; name = "Games_1"; attributes = ["A", "a", ""]"#,
            "acmeinc-prod-games1-a",
            json!({"Attributes": "a-workers", "Name": "acmeinc-prod-games1-a-workers", "Namespace": "acmeinc", "Stage": "prod"})),
        (r#"namespace = "acme"; tenant = "t"; environment = "ue1"; name = "games"; tags = { Name = "mine", Team = "play" }"#,
            "acme-ue1-games",
            json!({"Attributes": "workers", "Environment": "ue1", "Name": "mine", "Namespace": "acme", "Team": "play", "Tenant": "t"})),
        (r#"namespace = "acme"; tenant = "t"; name = "games"; label_order = ["tenant", "name", "attributes"]; delimiter = "_""#,
            "t_games",
            json!({"Attributes": "workers", "Name": "t_games_workers", "Namespace": "acme", "Tenant": "t"})),
        (r#"namespace = "acme"; name = "Big-Games"; label_value_case = "none"; label_key_case = "lower""#,
            "acme-Big-Games",
            json!({"attributes": "workers", "name": "acme-Big-Games-workers", "namespace": "acme"})),
        (r#"namespace = "acme"; name = "big-games"; label_value_case = "title"; label_key_case = "upper"; delimiter = """#,
            "AcmeBig-Games",
            json!({"ATTRIBUTES": "Workers", "NAME": "AcmeBig-GamesWorkers", "NAMESPACE": "Acme"})),
        (r#"namespace = "acme"; stage = "production"; name = "games"; id_length_limit = 16"#,
            "acme-produ-53f9d",
            json!({"Attributes": "workers", "Name": "acme-produ-85140", "Namespace": "acme", "Stage": "production"})),
        (r#"namespace = "acme"; stage = "production"; name = "games"; id_length_limit = 11; label_value_case = "upper""#,
            "ACME-4CAED0",
            json!({"Attributes": "WORKERS", "Name": "ACME-699E9C", "Namespace": "ACME", "Stage": "PRODUCTION"})),
        (r#"name = "games"; id_length_limit = 6; regex_replace_chars = "/[^a-z]/""#,
            "games",
            json!({"Attributes": "workers", "Name": "cebead"})),
        (r#"namespace = "a.b"; name = "c_d"; regex_replace_chars = "/[^a-z_]/""#,
            "ab-c_d",
            json!({"Attributes": "workers", "Name": "ab-c_d-workers", "Namespace": "ab"})),
        (r#"namespace = "acme"; name = "games"; labels_as_tags = ["namespace"]"#,
            "acme-games",
            json!({"Namespace": "acme"})),
        (r#"name = "games"; attributes = ["workers", "arm"]; labels_as_tags = []"#,
            "games-workers-arm",
            json!(null)),
        (r#"name = "games"; attributes = ["workers", "arm"]"#,
            "games-workers-arm",
            json!({"Attributes": "workers-arm", "Name": "games-workers-arm"})),
    ];
    for (arguments, id, tags) in examples {
        let arguments = arguments.replace("; ", "\n");
        let own = import_node_group(&arguments).checked();
        assert_eq!(own["pools"]["a"]["eks"]["tags"], tags, "{arguments}");

        let project =
            Project::with_main(&[AWS, &node_group("a", "context = module.this.context")].concat());
        project.write("context.tf", label("this", &arguments));
        assert_eq!(project.import().unwrap().checked(), own, "{arguments}");
        assert_eq!(project.evaluate("module.this.id"), id.into());
    }
}

#[test]
fn the_version_of_a_label_decides_the_order_of_its_attributes() {
    let project = Project::new();
    for (version, id) in [("0.25.0", "games-a-b"), ("0.22.1", "games-a-b"), ("0.19.2", "games-b-a")]
    {
        let first = format!("version = \"{version}\"\nname = \"games\"\nattributes = [\"a\"]");
        let second = format!(
            "version = \"{version}\"\ncontext = module.first.context\nattributes = [\"b\"]"
        );
        project.write("labels.tf", label("first", &first) + &label("second", &second));
        assert_eq!(project.evaluate("module.second.id"), id.into(), "{version}");
    }
}

#[test]
fn the_other_outputs_of_a_label_are_computed() {
    let on = r#"
        namespace          = "acme"
        name               = "games"
        additional_tag_map = { launch = "true" }
        descriptor_formats = { stack = { format = "%v/%v", labels = ["namespace", "name"] } }"#;
    let project = Project::new();
    project
        .write("labels.tf", label("on", on) + &label("off", "name = \"games\"\nenabled = false"));
    let tag = |key, value| json!({"key": key, "value": value, "launch": "true"});
    for (output, value) in [
        ("on.descriptors", json!({"stack": "acme/games"})),
        ("on.tags_as_list_of_maps", json!([tag("Name", "acme-games"), tag("Namespace", "acme")])),
        ("off.id", json!("")),
        ("off.tags", json!({})),
    ] {
        let Value::String(found) = project.evaluate(&format!("jsonencode(module.{output})")) else {
            panic!("{output} is unknown");
        };
        assert_eq!(serde_json::from_str::<serde_json::Value>(&found).unwrap(), value);
    }
}

#[test]
fn an_unknown_part_leaves_only_its_own_tags_missing() {
    let arguments = "namespace = \"acme\"\nstage = var.stage";
    let main = [AWS, "variable \"stage\" {}\n", &node_group("a", arguments)].concat();
    let imported = Project::with_main(&main).import().unwrap();
    let paths: Vec<_> = imported.missing.iter().map(|it| &*it.path).collect();
    assert_eq!(paths, ["pools.a.eks.tags.Stage", "pools.a.eks.tags.Name"]);
    assert_eq!(imported.json()["pools"]["a"]["eks"]["tags"]["Namespace"], "acme");
}

#[test]
fn a_disabled_context_adds_no_pool() {
    let calls = node_group("a", "") + &node_group("b", "context = module.this.context");
    let project = Project::with_main(&[AWS, &label("this", "enabled = false"), &calls].concat());
    let imported = project.import().unwrap();
    assert_eq!(imported.checked()["pools"].as_object().unwrap().keys().collect::<Vec<_>>(), ["a"]);
    imported.assert_note("this call adds no pool");
}
