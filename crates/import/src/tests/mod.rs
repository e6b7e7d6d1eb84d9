//! Tests of whole imports, from files on disk to the text of a cluster file.

mod budget;
mod eksctl;
mod eksctl_nodes;
mod expressions;
mod folders;
mod functions;
mod labels;
mod modules;
mod neighbours;
mod providers;
mod refusals;
mod secrets;
pub(crate) mod shape;
mod state;
mod tfvars;
mod versions;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value as Json;
use tempfile::TempDir;

use crate::terraform::{self, Arguments, FoundCalls};
use crate::value::Value;
use crate::{Assignment, Budget, Imported, Module};

/// A temporary folder, and the flags to import it with.
struct Project {
    folder: TempDir,
    arguments: Arguments,
    assignments: Vec<Assignment>,
    mebibytes: usize,
}

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { folder, arguments: Arguments::default(), assignments: Vec::new(), mebibytes: 64 }
    }

    fn with_main(text: &str) -> Self {
        let project = Self::new();
        project.write("main.tf", text);
        project
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(&path, text).unwrap();
        path
    }

    fn set(mut self, assignments: &[&str]) -> Self {
        self.assignments.extend(assignments.iter().map(|it| it.parse().unwrap()));
        self
    }

    fn var(mut self, variables: &[&str]) -> Self {
        self.arguments.variables.extend(variables.iter().copied().map(String::from));
        self
    }

    fn env(mut self, variables: &[(&str, &str)]) -> Self {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        self.arguments.environment.extend(variables);
        self
    }

    fn state(mut self, state: &impl ToString) -> Self {
        self.arguments.state = Some(self.write("state.json", state.to_string()));
        self
    }

    fn budget(&self) -> Budget {
        Budget::of_mebibytes(self.mebibytes)
    }

    fn find_calls(&self) -> Result<FoundCalls> {
        terraform::find_calls(self.folder.path(), &self.arguments, &self.budget())
    }

    /// Replaces `main.tf` by a call that has `expression` as an input.
    fn evaluate(&self, expression: &str) -> Value {
        self.write("main.tf", call_with_labels(&format!("result = {expression}")));
        let found = self.find_calls().unwrap_or_else(|error| panic!("{expression}: {error:#}"));
        found.calls[0].input("kubernetes_labels").get("result")
    }

    fn import(&self) -> Result<Imported> {
        let budget = &self.budget();
        let found = terraform::find_calls(self.folder.path(), &self.arguments, budget)?;
        crate::import(&found.calls, &self.assignments, budget)
    }

    fn import_tfvars(&self, module: Module, name: &str, text: &str) -> Result<Imported> {
        let budget = &self.budget();
        let call = terraform::call_from_tfvars(module, &self.write(name, text), budget)?;
        crate::import(&[call], &self.assignments, budget)
    }

    /// The file, its notes and its missing values, with paths relative to the folder.
    fn transcript(&self, imported: &Imported) -> String {
        let notes = imported.notes.iter().map(|note| format!("note: {note}\n"));
        let missing = imported.missing.iter().map(|it| format!("missing: {}\n", it.path));
        let transcript = format!("{}\n{}", imported.text, notes.chain(missing).collect::<String>());
        transcript.replace(&format!("{}/", self.folder.path().display()), "")
    }
}

impl Imported {
    /// The file as data, in which each missing value is the string `value`.
    fn json(&self) -> Json {
        serde_saphyr::from_str(&self.text.replace("!missing ", "")).unwrap()
    }

    /// Like [`Self::json`], for a file that must be complete and pass `check`.
    #[track_caller]
    fn checked(&self) -> Json {
        assert!(self.missing.is_empty(), "{}", self.text);
        let problems = crate::refusals::of(&self.text).into_iter().map(|it| it.problem);
        assert_eq!(problems.collect::<Vec<_>>(), [""; 0], "{}", self.text);
        self.json()
    }

    #[track_caller]
    fn assert_note(&self, fragment: &str) {
        assert_contains(&self.notes.join("\n"), fragment);
    }

    #[track_caller]
    fn reason_for(&self, path: &str) -> &str {
        let missing = self.missing.iter().find(|it| it.path == path);
        &missing.unwrap_or_else(|| panic!("{path} is not missing in:\n{}", self.text)).reason
    }
}

fn read(path_in_crate: &str) -> String {
    fs_err::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path_in_crate)).unwrap()
}

const AWS: &str = "provider \"aws\" { region = \"us-east-1\" }\n";

/// A call of the node group module with `arguments`, and with each required one that they do not set.
fn node_group(name: &str, arguments: &str) -> String {
    let required = [
        ("source", r#""cloudposse/eks-node-group/aws""#),
        ("cluster_name", r#""arena""#),
        ("kubernetes_version", r#"["1.32"]"#),
        ("subnet_ids", r#"["subnet-0123456789abcdef0"]"#),
        ("min_size", "1"),
        ("max_size", "2"),
        ("desired_size", "1"),
    ];
    let is_set = |name| arguments.lines().any(|it| it.split_whitespace().next() == Some(name));
    let others = required.into_iter().filter(|(name, _)| !is_set(*name));
    let others: Vec<_> = others.map(|(name, value)| format!("{name} = {value}")).collect();
    format!("module \"{name}\" {{\n{arguments}\n{}\n}}\n", others.join("\n"))
}

/// Imports a folder with an AWS provider, and with a node group `a` that has `arguments`.
#[track_caller]
fn import_node_group(arguments: &str) -> Imported {
    Project::with_main(&[AWS, &node_group("a", arguments)].concat()).import().unwrap()
}

/// A call of the node group module, whose input `kubernetes_labels` shows what `labels` evaluate to.
fn call_with_labels(labels: &str) -> String {
    format!(
        "module \"a\" {{\n  source = \"cloudposse/eks-node-group/aws\"\n  kubernetes_labels = {{\n{labels}\n}}\n}}\n"
    )
}

#[track_caller]
fn assert_contains(text: &str, fragment: &str) {
    assert!(text.contains(fragment), "{fragment:?} is not in:\n{text}");
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, fragment: &str) {
    let error = result.err().unwrap_or_else(|| panic!("no error with {fragment:?}"));
    assert_contains(&format!("{error:#}"), fragment);
}
