//! The commands that need no cluster.

use crate::support::{HEAD, KEELYARD, Project, Run, repository};

#[test]
fn init_writes_a_file_that_passes_check_also_with_its_examples_uncommented() {
    let project = Project::new();
    project.keelyard("check").exits(1, "keelyard init local");
    project.keelyard("init local").exits(0, "keelyard apply\n");
    assert_eq!(project.findings(), [""; 0]);

    let starter = project.read("keelyard.yaml");
    let is_setting =
        |line: &str| !line.trim_start_matches([' ', '#']).starts_with(char::is_uppercase);
    let lines = starter.lines().skip(1).filter(|line| is_setting(line)).map(|line| {
        if line.trim_start().starts_with('#') {
            line.replacen("# ", "", 1)
        } else {
            line.to_owned()
        }
    });
    let edited = lines.collect::<Vec<_>>().join("\n");
    project.write("keelyard.yaml", &edited);
    project.write("deploy/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    assert_eq!(project.findings(), ["secret-unavailable 22:9"]);

    project.keelyard("init local").exits(1, "already exists");
    assert_eq!(project.read("keelyard.yaml"), edited);
    project.keelyard("init local 'my file.yaml'").exits(0, "keelyard apply 'my file.yaml'\n");
}

#[test]
fn wrong_usage_is_exit_status_2() {
    let project = Project::with_file(HEAD);
    for line in ["", "aply", "init", "init moon", "check --output xml", "apply --force"] {
        project.keelyard(line).exits(2, "");
    }
    for line in ["apply", "destroy"] {
        project.keelyard(line).exits(2, "pass `--yes`");
    }
    assert!(!project.path("state").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn commands_say_that_a_cluster_does_not_exist() {
    let project = Project::with_file(HEAD);
    for line in ["status", "status --output json", "kubeconfig", "kubeconfig --merge"] {
        project.keelyard(line).exits(1, "state/local/dev; run `keelyard apply` to create it");
    }
    project.write("state/local/dev/cluster.json", r#"{"format": 2}"#);
    project.keelyard("destroy --yes").exits(1, "is from a newer keelyard");
    assert!(project.path("state/local/dev/cluster.json").exists());
}

#[cfg(not(target_os = "linux"))]
#[test]
fn local_needs_linux() {
    Project::with_file(HEAD).keelyard("plan").exits(1, "`local` needs Linux");
}

#[test]
fn colours_are_for_terminals_and_no_color_turns_them_off() {
    let project = Project::with_file("name: dev");
    let has_colour = |variables: &[&str]| {
        let mut keelyard = project.command(KEELYARD);
        keelyard.arg("check").envs(variables.iter().map(|name| (name, "1")));
        keelyard.run().stderr.contains('\x1b')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn the_schema_describes_the_settings() {
    let schema = Project::new().keelyard("schema").json();
    assert_eq!(schema["additionalProperties"], false);
    // Any setting may be left to another file.
    assert_eq!(schema.get("required"), None);
    assert!(
        schema["properties"]["extends"].is_object() && schema["patternProperties"]["^x-"] == true
    );
    assert!(schema["properties"]["pools"].to_string().contains("drainTimeout"));
}

#[test]
fn init_turns_on_completion_in_editors() {
    let project = Project::new();
    project.keelyard("init gke").ok();
    assert!(
        project
            .read("keelyard.yaml")
            .starts_with("# yaml-language-server: $schema=keelyard.schema.json\n")
    );
    let schema = project.keelyard("schema").json();
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&project.read("keelyard.schema.json")).unwrap(),
        schema
    );
    assert!(
        schema["properties"]["name"]["description"]
            .as_str()
            .unwrap()
            .starts_with("The cluster's name")
    );
}

#[test]
fn completions_load_in_bash() {
    let project = Project::new();
    project.write("completions", project.keelyard("completions bash").ok());
    let script = "source completions; COMP_WORDS=(keelyard apply --ad); COMP_CWORD=2
                  _keelyard keelyard --ad apply; echo ${COMPREPLY[@]}";
    assert_eq!(project.command("bash").args(["-c", script]).run().ok(), "--adopt\n");
}

#[test]
fn each_command_has_a_manual_page() {
    let project = Project::new();
    project.keelyard("man --out pages/man1").ok();
    assert!(project.read("pages/man1/keelyard-apply.1").contains(r"\-\-adopt"));
    assert!(!project.path("pages/man1/keelyard-internal.1").exists());
}

#[test]
fn the_reference_pages_are_current() {
    for (page, wanted) in [
        ("settings.md", keelyard_spec::shape::reference()),
        ("rules.md", keelyard_check::explanations::reference()),
    ] {
        let path = repository().join("docs").join(page);
        if std::env::var_os("KEELYARD_WRITE_DOCS").is_some() {
            fs_err::write(&path, &wanted).unwrap();
        }
        assert!(fs_err::read_to_string(path).unwrap() == wanted, "run `make docs`");
    }
}
