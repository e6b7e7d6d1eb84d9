//! No function, and no message about one, shows a secret or a value that is computed from it.

use serde_json::json;

use super::{Project, assert_contains, call_with_labels};
use crate::Imported;

/// Expressions that would show the secret `X`, or let someone test a guess of it.
const USES: [&str; 24] = [
    "md5(X)",
    "sha256(X)",
    "base64sha512(X)",
    r#"uuidv5("dns", X)"#,
    "base64encode(strrev(X))",
    "base64gzip(X)",
    r#"textencodebase64(X, "UTF-16LE")"#,
    "urlencode(X)",
    "yamlencode({ a = [X] })",
    "yamldecode(X)",
    r#"regex("^.{9}", X)"#,
    r#"join(" ", regexall(".", X))"#,
    r#"replace(X, "/(.)/", "$1 ")"#,
    r#"format("%.9s", X)"#,
    r#"formatlist("%.9s", [X])[0]"#,
    "substr(X, 1, 9)",
    r#"split("-", X)[0]"#,
    "nonsensitive(X)",
    r#"templatestring("$${md5(a)}", { a = X })"#,
    // Each of these fails with a message that quotes its operand.
    "{ a = 1 }[X]",
    "{ for it in [X, X] : it => 1 }",
    "file(X)",
    "filemd5(X)",
    "templatefile(X, {})",
];

fn import_each_use(project: &Project, secret: &str) {
    for expression in USES {
        let expression = expression.replace('X', secret);
        project.write("main.tf", call_with_labels(&format!("result = {expression}")));
        let imported = project.import().unwrap();
        // An expression that Terraform would reject makes the whole input missing.
        let is_missing = imported.missing.iter().any(|it| it.path.starts_with("pools.a.labels"));
        assert!(is_missing, "{}", imported.text);
        assert!(!output(&imported).contains("anary"), "{}", imported.text);
    }
}

fn output(imported: &Imported) -> String {
    let reasons = imported.missing.iter().map(|it| &it.reason);
    reasons.chain(&imported.notes).fold(imported.text.clone(), |all, it| all + it)
}

#[test]
fn a_sensitive_variable_from_the_environment_stays_hidden() {
    let project = Project::new().env(&[("TF_VAR_key", "canary31-variable")]);
    project.write("variables.tf", "variable \"key\" { sensitive = true }");
    import_each_use(&project, "var.key");
    import_each_use(&project, r#"sensitive("canary31-literal")"#);
}

#[test]
fn an_unmarked_copy_in_the_state_stays_hidden() {
    let attributes = json!({
        "key": "canary32-state",
        "copy": "canary32-state",
        "both": r#"{"key": "canary32-state", "team": "games"}"#,
    });
    let instance = json!({
        "attributes": attributes,
        "sensitive_attributes": [[{"type": "get_attr", "value": "key"}]],
    });
    let resource =
        json!({"mode": "data", "type": "external", "name": "a", "instances": [instance]});
    let project = Project::new().state(&json!({"version": 4, "resources": [resource]}));
    project.write("data.tf", "data \"external\" \"a\" {}");
    import_each_use(&project, "data.external.a.copy");
    assert_eq!(project.evaluate("jsondecode(data.external.a.both).team"), "games".into());
}

#[test]
fn an_argument_of_a_resource_that_looks_secret_stays_hidden() {
    let project = Project::new();
    let resources = r#"
        resource "aws_db_instance" "a" { password = "canary33-password" }
        resource "aws_ssm_parameter" "a" { value = "canary33-parameter" }"#;
    project.write("resources.tf", resources);
    import_each_use(&project, "aws_db_instance.a.password");
    import_each_use(&project, "aws_ssm_parameter.a.value");
}

#[test]
fn a_malformed_variable_is_not_quoted() {
    let main = call_with_labels("a = var.keys[0]")
        + "variable \"keys\" {\ntype = list(string)\nsensitive = true\n}";
    for text in [r#"["canary34" "#, "canary34 canary34", "canary34", "[canary34]", "canary34(1)"] {
        let shown = match Project::with_main(&main).env(&[("TF_VAR_keys", text)]).import() {
            Ok(imported) => output(&imported),
            Err(error) => format!("{error:#}"),
        };
        assert_contains(&shown, "keys");
        assert!(!shown.contains("canary"), "{shown}");
    }
}

#[test]
fn a_secret_without_quotation_marks_in_a_variables_file_is_not_shown() {
    let project = Project::with_main(&call_with_labels("a = var.key"));
    project.write("variables.tf", "variable \"key\" { sensitive = true }");
    project.write("terraform.tfvars", "key = canary35");
    let shown = output(&project.import().unwrap());
    assert_contains(&shown, "terraform.tfvars:1: the value of `var.key` is not a valid literal");
    assert!(!shown.contains("canary"), "{shown}");
}
