//! How the commands report mistakes in a cluster file. `keelyard-spec` tests the reader itself.

use crate::support::{HEAD, KEELYARD, Project, Run};

#[test]
fn all_mistakes_show_in_one_run_with_line_caret_and_remedy() {
    let project = Project::with_file(
        "name: Dev
kubernetes: latest
local: {egres: false}
network: {nodes: 10.0.0.0/16, pods: 10.0.128.0/17}
pools:
  games:
    size: two
    taint: [dedicated=game:NoSchedule]
    labels: {node-role.kubernetes.io/worker: ''}
    machine: c7g.large
",
    );
    let ran = project.keelyard("check");
    assert_eq!(ran.stdout, "");
    insta::assert_snapshot!(ran.exits(1, "did you mean `taints`?"));
    assert_eq!(
        project.keelyard("check --output json").json()["diagnostics"][2],
        serde_json::json!({
            "rule": "unknown-key",
            "severity": "error",
            "message": "unknown key `egres`, did you mean `egress`?",
            "help": "the keys here are egress, registryMirrors, deletionProtection",
            "file": "keelyard.yaml",
            "line": 3,
            "column": 9,
        })
    );
}

#[test]
fn every_command_says_why_a_file_cannot_be_read() {
    for (text, cause) in [
        (Vec::new(), "has no settings"),
        (b"name: caf\xe9".into(), "is not UTF-8"),
        (format!("{HEAD}pools:\n\ta: {{}}").into(), "indent with spaces"),
        (HEAD.replacen(": ", ":\u{a0}", 1).into(), "non-breaking space"),
        (format!("{HEAD}tags: {}", "[".repeat(100_000)).into(), "more than 64 levels"),
    ] {
        let project = Project::with_file(text);
        project.keelyard("check --output json").exits(1, cause);
        for command in ["check", "plan", "apply --yes", "destroy --yes", "status", "kubeconfig"] {
            project.keelyard(command).exits(1, cause);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_plan_shows_numbers_as_the_file_spells_them() {
    let file = "name: dev\nkubernetes: 1.30\nlocal:\npools: {a: {labels: {ratio: 1.10}}}";
    let plan = Project::with_file(file).keelyard("plan").ok();
    assert!(plan.contains("kubernetes: 1.30\n") && plan.contains("labels.ratio: 1.10\n"), "{plan}");
}

#[test]
fn the_cluster_file_may_be_a_pipe() {
    let project = Project::with_file(HEAD);
    let script = r#"cat keelyard.yaml | "$0" check /dev/stdin"#;
    project.command("sh").args(["-c", script, KEELYARD]).run().exits(0, "has no errors");
}

#[test]
fn a_file_full_of_mistakes_shows_the_first_of_them() {
    let keys: Vec<_> = (0..5000).map(|n| format!("key{n}: x")).collect();
    let project = Project::with_file(format!("{HEAD}network: {{{}}}", keys.join(", ")));
    assert!(project.keelyard("check").exits(1, "and 4800 more").len() < 200_000);
}

#[test]
fn a_quoted_line_never_shows_a_secret() {
    let block = |lines: &str| format!("namespaces:\n  shop:\n    secrets:\n      db:\n{lines}\n");
    for rest in [
        block("        password: hunter2: x"),
        block("        password: *hunter2"),
        block("        password: !hunter2"),
        block("        password: \"hunter2"),
        block("        password: {hunter2}"),
        block("        password: [hunter2]"),
        block("        password:hunter2"),
        block("        pass word: hunter2"),
        block("        password: x\n        password: hunter2"),
        block("        password: x\n# note\n\n       other: hunter2"),
        block("        password: x\n\tother: hunter2"),
        block("        password: x\n  other: hunter2"),
        block("        key: |\n          line\nhunter2\nmore: x"),
        "namespaces: {shop: {secrets: {db: hunter2}}}".to_owned(),
        "namespaces: {shop: {secrets: {db: {password:hunter2}}}}".to_owned(),
        "namespaces: {Shop: {secerts: {db: {password: hunter2}}}}".to_owned(),
        "namespaces:\n  shop:\n    db:\n      a: x\n      a: hunter2".to_owned(),
        "manifests: secret.yaml".to_owned(),
    ] {
        let project = Project::with_file(format!("{HEAD}{rest}"));
        project.write("secret.yaml", "kind: Secret\nstringData:\n  a: b\n  a: hunter2");
        for line in ["check", "check --output json"] {
            let text = project.keelyard(line).exits(1, "error");
            assert!(!text.contains("hunter2"), "{rest}\n{text}");
        }
    }
}

#[test]
fn manifests_are_checked_in_their_own_files() {
    let project = Project::new();
    project.write("infra/cluster.yaml", format!("{HEAD}manifests: [apps, missing.yaml]"));
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
    project.write("infra/apps/a.yaml", map);
    project.write(
        "infra/apps/b.yaml",
        format!("{map}---\n---\napiVersion: v1\nmetadata: {{name: b}}"),
    );
    insta::assert_snapshot!(project.keelyard("check infra/cluster.yaml").exits(1, ""));
}
