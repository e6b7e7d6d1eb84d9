//! The manifests, values files and secrets that a cluster file refers to.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::Command;

use keelyard_spec::contents::Contents;
use keelyard_spec::{Diagnostics, Severity, Source};
use tempfile::TempDir;

use crate::{HEAD, describe};

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        fs::create_dir(project.path("apps")).unwrap();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// Reads the inputs of a `local` cluster that also has the settings `rest`.
    fn read(&self, rest: &str) -> (Contents, Vec<String>) {
        let source = Source::new(self.path("keelyard.yaml"), &format!("{HEAD}{rest}"));
        let mut report = Diagnostics::default();
        let mut sources = keelyard_spec::Sources::new(source.clone());
        let cluster = sources.parse(&mut report).unwrap();
        let (contents, others) = Contents::read(&cluster, &sources, Severity::Error, &mut report);
        let others = others.iter().map(|file| (&file.source, &file.report));
        let reports = [(&source, &report)].into_iter().chain(others);
        let found =
            reports.flat_map(|(source, report)| report.iter().map(|it| describe(source, it)));
        (contents, found.collect())
    }

    #[track_caller]
    fn assert_only_error(&self, rest: &str, rule: &str, cause: &str) {
        let (_, found) = self.read(rest);
        assert!(
            matches!(&found[..], [only] if only.starts_with(rule) && only.contains(cause)),
            "{rest}: {found:?}"
        );
    }
}

fn config_map(name: &str, rest: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n{rest}\n")
}

/// Aliases that expand to about 200,000 values, which is within the limit of one file.
fn aliases() -> String {
    format!("a: &a [{}]\nb: [{}]", "0,".repeat(1000), "*a,".repeat(200))
}

const OVER_BUDGET: &str = "more than 256 MiB of memory in total";

#[test]
fn aliases_that_are_spread_over_many_manifests_exceed_the_budget() {
    let project = Project::new();
    for number in 0..300 {
        let name = format!("m{number}");
        project.write(&format!("apps/{name}.yaml"), &config_map(&name, &aliases()));
    }
    assert_eq!(project.read("manifests: apps/m0.yaml").1, [""; 0]);
    project.assert_only_error("manifests: apps", "alias-explosion", OVER_BUDGET);
}

#[test]
fn manifests_values_files_and_secrets_share_one_budget() {
    let project = Project::new();
    let list =
        |each: fn(usize) -> String, count| (0..count).map(each).collect::<Vec<_>>().join(",");
    for number in 0..5 {
        let name = format!("m{number}");
        project.write(&format!("apps/{name}.yaml"), &config_map(&name, &aliases()));
        project.write(&format!("v{number}.yaml"), &aliases());
    }
    project.write("key", &"a".repeat(1 << 20));
    let values = list(|number| format!("v{number}.yaml"), 5);
    let files = format!("manifests: apps\ncharts: {{a: {{chart: ., valuesFiles: [{values}]}}}}\n");
    assert_eq!(project.read(&files).1, [""; 0]);

    let secrets = list(|number| format!("s{number}: {{a: {{file: key}}}}"), 70);
    let all = format!("{files}namespaces: {{a: {{secrets: {{{secrets}}}}}}}");
    project.assert_only_error(&all, "alias-explosion", OVER_BUDGET);
}

#[test]
fn five_thousand_manifests_and_a_large_crd_bundle_fit_the_budget() {
    let project = Project::new();
    let data: Vec<_> = (0..50).map(|number| format!("key{number}: a short value")).collect();
    let data = format!("data: {{{}}}", data.join(", "));
    for number in 0..5000 {
        let name = format!("m{number}");
        project.write(&format!("apps/{name}.yaml"), &config_map(&name, &data));
    }
    let field = |n| format!("  f{n}: {{type: string, description: {}}}\n", "word ".repeat(30));
    let fields = (0..2000).map(field).collect::<Vec<_>>().concat();
    let crd = |n| {
        let head = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition";
        format!("---\n{head}\nmetadata: {{name: c{n}}}\nspec:\n{fields}")
    };
    project.write("apps/crds.yaml", &(0..40).map(crd).collect::<Vec<_>>().concat());
    let (contents, found) = project.read("manifests: apps");
    assert_eq!((contents.manifests.len(), found), (5040, Vec::new()));
}

#[test]
fn a_pipe_a_socket_or_a_device_is_refused_without_being_opened() {
    type Create = fn(PathBuf);
    let kinds: [(_, Create); 3] = [
        ("a pipe", |path| assert!(Command::new("mkfifo").arg(path).status().unwrap().success())),
        ("a socket", |path| drop(UnixListener::bind(path).unwrap())),
        ("a device", |path| symlink("/dev/zero", path).unwrap()),
    ];
    for (kind, create) in kinds {
        let project = Project::new();
        create(project.path("apps/a.yaml"));
        for (rest, rule) in [
            ("manifests: apps", "unreadable-file"),
            ("manifests: apps/a.yaml", "unreadable-file"),
            ("charts: {a: {chart: apps/a.yaml}}", "unreadable-file"),
            ("charts: {a: {chart: ., valuesFiles: apps/a.yaml}}", "unreadable-file"),
            ("namespaces: {a: {secrets: {b: {c: {file: apps/a.yaml}}}}}", "secret-unavailable"),
        ] {
            project.assert_only_error(rest, rule, &format!("it is {kind}, not a regular file"));
        }
    }
}

#[test]
fn a_secret_needs_its_variable_or_its_file() {
    let project = Project::new();
    let secret = |value| format!("namespaces: {{a: {{secrets: {{db: {{b: {value}}}}}}}}}");
    project.assert_only_error(&secret("{env: UNSET}"), "secret-unavailable", "is not set");
    project.assert_only_error(&secret("{file: absent}"), "secret-unavailable", "cannot read");
    let (contents, _) = project.read(&secret("{env: PATH}"));
    let path =
        keelyard_spec::SecretSource::Local(keelyard_spec::SecretValue::Env("PATH".to_owned()));
    assert_eq!(contents.secrets.get(&path).unwrap(), std::env::var("PATH").unwrap().as_bytes());
}

#[test]
fn a_values_file_may_be_empty_or_have_several_documents() {
    let project = Project::new();
    for (text, values) in
        [("", "{}"), ("# nothing", "{}"), ("\u{feff}a: b\r\n---\r\nc: d", r#"{"a":"b","c":"d"}"#)]
    {
        project.write("values.yaml", text);
        let (contents, found) = project.read("charts: {a: {chart: ., valuesFiles: values.yaml}}");
        assert_eq!((&*contents.values["values.yaml"].to_string(), found), (values, Vec::new()));
    }
}

#[test]
fn a_namespace_with_a_stray_namespace_is_still_a_duplicate() {
    let project = Project::new();
    let namespace = |metadata| format!("{{apiVersion: v1, kind: Namespace, metadata: {metadata}}}");
    project.write("apps/a.yaml", &namespace("{name: shop, namespace: stray}"));
    let both = "namespaces: {shop: {}}\nmanifests: apps";
    project.assert_only_error(both, "duplicate-object", "`shop`");
    project.write("apps/b.yaml", &namespace("{name: shop}"));
    project.assert_only_error("manifests: apps", "duplicate-object", "a.yaml");
}

#[test]
fn a_name_that_could_be_taken_for_a_namespace_and_a_name_is_refused() {
    let project = Project::new();
    project.write("apps/a.yaml", &config_map("shop/db", ""));
    project.assert_only_error("manifests: apps", "not-an-object", "`metadata.name` contains `/`");
}
