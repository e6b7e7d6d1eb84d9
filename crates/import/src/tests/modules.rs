//! The translation of each module's inputs.

use std::collections::BTreeSet;

use super::{Project, read};
use crate::Module;

/// The module's files in `fixtures`. Together they set every input to a value other than its default.
pub(super) fn fixtures(module: Module) -> Vec<(String, String)> {
    let files = fs_err::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures")).unwrap();
    let names = files.map(|it| it.unwrap().file_name().into_string().unwrap());
    let names = names.filter(|name| name.starts_with(module.name()));
    names.map(|name| (name.clone(), read(&format!("fixtures/{name}")))).collect()
}

/// The inputs that the manual lists for the module.
fn documented_inputs(module: Module) -> Vec<String> {
    let (page, heading) = match module {
        Module::EksNodeGroup => ("eks-node-group.md", "## Inputs"),
        Module::GkeCluster => ("gke-modules.md", "## airasia's inputs"),
        Module::GkeNodePools => ("gke-modules.md", "## Domino's inputs"),
        Module::IgnitionKubernetes => ("ignition-module.md", "# From the Terraform module"),
        Module::AgonesOnEks => ("import-terraform.md", "## The inputs of agones-on-eks"),
    };
    let page = read(&format!("../../docs/{page}"));
    let table = page.split_once(heading).unwrap().1.split("\n## ").next().unwrap();
    let cells = table.lines().filter_map(|row| row.strip_prefix("| `")?.split(" | ").next());
    cells.flat_map(|cell| cell.split(", ")).map(|it| it.trim_matches('`').to_owned()).collect()
}

/// Splits a fixture into its inputs: the name of each, and the lines that set it.
fn inputs(text: &str) -> Vec<(&str, String)> {
    let mut all = Vec::<(_, String)>::new();
    for line in text.split_inclusive('\n') {
        match (
            line.split_once('=').filter(|_| line.starts_with(char::is_lowercase)),
            all.last_mut(),
        ) {
            (Some((name, _)), _) => all.push((name.trim(), line.to_owned())),
            (None, Some((_, lines))) => *lines += line,
            (None, None) => {}
        }
    }
    all
}

#[test]
fn each_fixture_gives_a_complete_file_without_secrets() {
    for module in Module::ALL {
        let project = Project::new().set(match module {
            Module::EksNodeGroup => &["eks.region=us-east-1"],
            Module::GkeCluster => &["gke.project=demo-project"],
            Module::IgnitionKubernetes => &["name=metal"],
            Module::GkeNodePools | Module::AgonesOnEks => &[],
        });
        for (name, text) in fixtures(module) {
            let imported = project.import_tfvars(module, "in.tfvars", &text).unwrap();
            let transcript = project.transcript(&imported);
            assert!(imported.missing.is_empty() && !transcript.contains("hunter2"), "{transcript}");
            insta::assert_snapshot!(name, transcript);
        }
    }
}

#[test]
fn each_documented_input_changes_the_file_or_gets_a_note() {
    let project = Project::new();
    for module in Module::ALL {
        let import = |text: &str| project.import_tfvars(module, "in.tfvars", text).unwrap();
        let mut tested = BTreeSet::new();
        for (_, text) in fixtures(module) {
            let complete = import(&text);
            let notes = complete.notes.join("\n");
            assert!(!notes.contains("no such input"), "{notes}");
            for (name, lines) in inputs(&text) {
                let changes_file = import(&text.replacen(&lines, "", 1)).text != complete.text;
                let has_note = notes.contains(&format!("`{name}` "));
                assert!(changes_file || has_note, "{module} silently drops {name}");
                tested.insert(name.to_owned());
            }
        }
        let mut untested = documented_inputs(module);
        assert!(untested.len() > 5, "{module}");
        untested.retain(|it| !tested.contains(it));
        assert_eq!(untested, [""; 0], "{module}");
    }
}

#[test]
fn launch_template_inputs_that_do_not_work_in_a_node_group_are_left_out_with_a_note() {
    let text = r#"
        placement = [{ group_name = "close", availability_zone = "us-east-1a", host_id = "h-1" }]
        resources_to_tag = ["instance", "elastic-gpu"]"#;
    let imported = Project::new().import_tfvars(Module::EksNodeGroup, "in.tfvars", text).unwrap();
    for setting in ["placement: {group: close}", "tagResources: [instance]"] {
        assert!(imported.text.contains(setting), "{}", imported.text);
    }
    for note in ["which Auto Scaling ignores", "has `host_id`", "which EC2 has retired"] {
        assert!(imported.notes.iter().any(|it| it.contains(note)), "{:?}", imported.notes);
    }
}
