//! Cluster files that extend other files.

use std::fs;

use keelyard_spec::{Diagnostics, MAX_FILE_SIZE, Source, Sources};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{HEAD, describe};

struct Merged {
    sources: Sources,
    /// Each finding, after the name of its file.
    findings: Vec<String>,
    folder: TempDir,
}

impl Merged {
    /// Reads the first of `files`, each of which is a path and its text.
    fn of(files: &[(&str, &str)]) -> Self {
        let (folder, mut report) = (TempDir::new().unwrap(), Diagnostics::default());
        for (name, text) in files {
            fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            fs::write(folder.path().join(name), text).unwrap();
        }
        let first = Source::read(&folder.path().join(files[0].0), MAX_FILE_SIZE, &mut report);
        let mut sources = Sources::new(first);
        sources.parse(&mut report);
        let mut merged = Self { sources, findings: Vec::new(), folder };
        for finding in report.iter() {
            let source = &merged.sources[finding.span.file];
            let line = format!("{} {}", source.name(), describe(source, finding));
            merged.findings.push(merged.without_folder(&line));
        }
        merged
    }

    /// Reads a file with the settings `own`, which extends one with the settings `base`.
    fn over(base: &str, own: &str) -> Self {
        let own = format!("extends: base.yaml\n{own}");
        Self::of(&[("own.yaml", &own), ("base.yaml", &format!("{HEAD}{base}"))])
    }

    fn without_folder(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.folder.path().display()), "")
    }

    #[track_caller]
    fn setting(&self, pointer: &str) -> Value {
        assert_eq!(self.findings, [""; 0]);
        self.sources.meaning()[0].pointer(pointer).cloned().unwrap_or("absent".into())
    }
}

#[test]
fn maps_merge_by_key_and_every_other_value_replaces() {
    let base =
        "pools: {a: {size: {min: 1, max: 5}, labels: {x: v}, taints: ['a:NoSchedule']}, b: {}}";
    for (own, pointer, expected) in [
        ("{size: {max: 2}}", "/size", json!({"min": 1, "max": 2})),
        ("{size: 3}", "/size", json!(3)),
        ("{size: 3}", "/labels", json!({"x": "v"})),
        ("{taints: ['b:NoSchedule']}", "/taints", json!(["b:NoSchedule"])),
        ("{taints: []}", "/taints", json!([])),
        ("{labels: {}}", "/labels", json!({"x": "v"})),
        // This is a key whose contents are commented out.
        ("{labels: }", "/labels", json!({"x": "v"})),
        ("{labels: !reset }", "/labels", json!("absent")),
        ("{labels: !reset {z: w}}", "/labels", json!({"z": "w"})),
        ("!reset ", "", json!("absent")),
    ] {
        let merged = Merged::over(base, &format!("pools: {{a: {own}}}"));
        assert_eq!(merged.setting(&format!("/pools/a{pointer}")), expected, "{own}");
    }
}

#[test]
fn a_reset_that_would_have_no_effect_is_refused() {
    for own in ["x-a: &a !reset {z: w}", "manifests: [!reset a]", "pools: {<<: !reset {}}"] {
        let found = Merged::over("", own).findings;
        assert!(found[0].contains("`!reset` cannot be used here"), "{found:?}");
    }
    let own = "x-a: &a {z: w}\npools: {a: {labels: !reset {<<: *a}}}";
    let merged = Merged::over("pools: {a: {labels: {x: v}}}", own);
    assert_eq!(merged.setting("/pools/a/labels"), json!({"z": "w"}));
}

#[test]
fn a_reference_is_replaced_whole_and_helm_gets_a_null() {
    let merged = Merged::over(
        "charts: {a: {chart: ., values: {x: 1, y: 2}, valuesFrom: {z: {env: Z}}}}",
        "charts: {a: {values: {x: null}, valuesFrom: {z: {file: z.txt}}}}",
    );
    assert_eq!(merged.setting("/charts/a/values"), json!({"x": null, "y": 2}));
    assert_eq!(merged.setting("/charts/a/valuesFrom/z"), json!({"file": "z.txt"}));
}

#[test]
fn later_files_override_earlier_ones_and_a_shared_base_is_read_once() {
    let merged = Merged::of(&[
        ("own.yaml", "extends: [large.yaml, labelled.yaml]"),
        ("large.yaml", "{extends: base.yaml, pools: {a: {size: 5, labels: {x: large}}}}"),
        ("labelled.yaml", "{extends: ./base.yaml, pools: {a: {labels: {x: labelled}}}}"),
        ("base.yaml", &format!("{HEAD}pools: {{a: {{size: 1}}}}")),
    ]);
    assert_eq!(merged.setting("/pools/a"), json!({"size": 5, "labels": {"x": "labelled"}}));
}

#[test]
fn a_top_level_x_key_only_holds_anchors() {
    let merged = Merged::over("x-any: &any {size: 2}\npools: {a: {<<: *any}}", "x-any: 1");
    assert_eq!(
        [merged.setting("/pools/a/size"), merged.setting("/x-any")],
        [json!(2), json!("absent")]
    );
    let nested = Merged::over("", "pools: {a: {x-any: 1}}");
    assert!(nested.findings[0].starts_with("own.yaml unknown-key 2:13"), "{:?}", nested.findings);
}

#[test]
fn a_path_is_relative_to_the_file_that_states_it() {
    let base = format!(
        "{HEAD}manifests: [apps]
namespaces: {{a: {{secrets: {{b: {{c: {{file: key.pem}}, file: text}}}}}}}}
charts:
  local: {{chart: charts/local, valuesFiles: [/etc/values.yaml], values: {{file: text}}}}
  remote: {{chart: 'oci://charts.test/remote', version: 1.0.0}}
  indexed: {{chart: name, repo: 'https://charts.test', version: 1.0.0}}"
    );
    let own = "{extends: ../common/base.yaml, charts: {remote: {valuesFiles: [own.yaml]}}}";
    let merged = Merged::of(&[("clusters/dev.yaml", own), ("common/base.yaml", &base)]);
    for (pointer, expected) in [
        ("/manifests/0", "../common/apps"),
        ("/namespaces/a/secrets/b/c/file", "../common/key.pem"),
        ("/namespaces/a/secrets/b/file", "text"),
        ("/charts/local/chart", "../common/charts/local"),
        ("/charts/local/valuesFiles/0", "/etc/values.yaml"),
        ("/charts/local/values/file", "text"),
        ("/charts/remote/chart", "oci://charts.test/remote"),
        ("/charts/remote/valuesFiles/0", "own.yaml"),
        ("/charts/indexed/chart", "name"),
    ] {
        assert_eq!(merged.setting(pointer), expected, "{pointer}");
    }
}

#[test]
fn a_finding_is_in_the_file_that_causes_it() {
    let merged = Merged::over("pools:\n  a: {size: two}", "pools: {a: {lables: {}}}");
    let places = merged.findings.iter().map(|it| it.splitn(4, ' ').take(3).collect::<Vec<_>>());
    assert_eq!(
        places.collect::<Vec<_>>(),
        [["own.yaml", "unknown-key", "2:13"], ["base.yaml", "invalid-value", "5:13"]]
    );
}

#[test]
fn a_base_that_cannot_be_used_is_the_only_finding() {
    for (base, expected) in [
        (
            "extends: own.yaml",
            "base.yaml extends-cycle 1:10 `extends` goes round in a circle: own.yaml → base.yaml → own.yaml",
        ),
        ("extends: none.yaml", "base.yaml unreadable-file 1:10 cannot read none.yaml"),
        ("extends: .", "base.yaml unreadable-file 1:10"),
        ("extends: {a: b}", "base.yaml wrong-type 1:1 expected a list"),
        ("# nothing", "base.yaml empty-file"),
        ("- a", "base.yaml wrong-type 1:3 expected a map"),
        ("a: [", "base.yaml syntax"),
    ] {
        let found = Merged::of(&[("own.yaml", "extends: base.yaml"), ("base.yaml", base)]).findings;
        assert!(matches!(&found[..], [only] if only.starts_with(expected)), "{found:?}");
    }
}

#[test]
fn a_chain_may_have_ten_bases() {
    let findings = |bases: usize| {
        let text =
            |n| if n == bases { HEAD.to_owned() } else { format!("extends: {}.yaml", n + 1) };
        let files: Vec<_> = (0..=bases).map(|n| (format!("{n}.yaml"), text(n))).collect();
        Merged::of(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>())
            .findings
    };
    assert_eq!(findings(10), [""; 0]);
    assert!(findings(11)[0].starts_with("10.yaml too-deep 1:10 `extends` goes more than 10 files"));
}

#[test]
fn the_annotated_file_has_the_same_settings_and_says_where_each_is_from() {
    let merged = Merged::over(
        "pools: {a: {size: {min: 1, max: 5}, labels: {'a.b/c': '1.30', 'on': 'no'}}}",
        "pools: {a: {size: {max: 2}}}\ncharts: {a: {chart: ., values: {text: \"a: #\\nb\", list: [[1], {}]}}}",
    );
    let shown = merged.without_folder(&merged.sources.to_annotated_yaml());
    assert_eq!(Merged::of(&[("shown.yaml", &shown)]).setting(""), merged.setting(""));
    let origin = |setting| shown.lines().find(|it| it.contains(setting))?.rsplit("# ").next();
    assert_eq!([origin("min: 1"), origin("max: 2")], [Some("base.yaml:4"), Some("own.yaml:2")]);
}

#[test]
fn the_annotated_file_has_no_secret() {
    let merged = Merged::over(
        "namespaces: {a: {secrets: {db: {user: hidden1, host: {env: DB_HOST}}}}}",
        "charts: {a: {chart: ., values: {password: hidden2, url: 'db://a:hidden3@b/c'}}}",
    );
    let shown = merged.sources.to_annotated_yaml();
    assert!(
        !shown.contains("hidden1") && !shown.contains("hidden2") && !shown.contains("hidden3"),
        "{shown}"
    );
    assert!(shown.contains("env: DB_HOST"), "{shown}");
}
