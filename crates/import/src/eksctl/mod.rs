//! Translates an eksctl config file into a cluster file.
//!
//! The keys and their defaults are those of eksctl's source, in `pkg/apis/eksctl.io` and
//! `pkg/cfn/builder`: <https://github.com/eksctl-io/eksctl/tree/99984ad>

mod access;
mod addons;
mod boot;
mod cluster;
mod leftovers;
mod machines;
mod network;
mod pools;
mod reader;
mod roles;
mod service_accounts;
mod ssh;
mod template;
mod tree;
mod variables;
mod verify;

use std::cell::RefCell;
use std::path::Path;

use anyhow::{Context, Result, bail};
use keelyard_facts::Date;
use keelyard_spec::{Diagnostics, MAX_FILE_SIZE, Source};

use self::reader::Reader;
use self::tree::{Content, Node};
pub use self::variables::Environment;
use self::variables::Variables;
use crate::draft::{Assignment, Draft};
use crate::value::Value;
use crate::{Budget, Imported, shape, tidy};

const ADOPTION: &str = "this file describes a new cluster. To adopt one that eksctl has already \
    created, use `keelyard import eks`, because a config file lacks the names that eksctl generated";

/// An eksctl config file, and what its variables are filled in from.
pub struct EksctlFile<'a> {
    pub path: &'a Path,
    /// The arguments of `--var`.
    pub variables: &'a [String],
    pub environment: Environment<'a>,
}

pub fn import_eksctl(
    &EksctlFile { path, variables, environment }: &EksctlFile<'_>,
    assignments: &[Assignment],
    today: Date,
    budget: &Budget,
) -> Result<Imported> {
    assignments.iter().try_for_each(Assignment::check)?;
    let mut variables = Variables::new(variables, environment)?;
    let source = read(path)?;
    let name = source.name();
    budget.blame(|| name.clone());
    let documents = tree::documents(source.text(), None, budget).context(name.clone())?;
    let config = documents.iter().find(|it| is_cluster_config(it));
    let config = config.with_context(|| format!("{name} has no eksctl `kind: ClusterConfig`"))?;
    declare(config, &mut variables);
    let unused = variables.unused_in(source.text());

    let reader = Reader { path, variables, budget, notes: RefCell::default() };
    let mut file = cluster::translate(reader.key(config), &Draft::new(assignments, budget), today);
    leftovers::report(&reader, config);
    for other in documents.iter().filter(|it| !std::ptr::eq(*it, config)) {
        reader.note(other, "this document is not imported: only the first ClusterConfig is");
    }
    let mut notes = reader.notes.take();
    notes.sort_by_key(|(line, _)| *line);
    let mut notes: Vec<_> = notes.into_iter().map(|(_, note)| note).collect();
    notes.extend(unused.iter().map(|it| format!("{name} does not use the variable `{it}`")));

    tidy::without_defaults(&mut file);
    shape::check(&mut file, |_, problem| Ok(Value::unknown(&name, format!("this {problem}"))))?;
    let finish = |file, notes| {
        let mut draft = Draft::new(assignments, budget);
        draft.add_notes(notes);
        draft.add(file)?;
        budget.verify(draft.finish())
    };
    notes.extend(verify::settle(&mut file, &name, |file| finish(file, Vec::new()))?);
    notes.push(ADOPTION.to_owned());
    finish(file, notes)
}

fn read(path: &Path) -> Result<Source> {
    let mut report = Diagnostics::default();
    let source = Source::read(path, MAX_FILE_SIZE, &mut report);
    if let Some(error) = report.iter().next() {
        bail!("{}", error.message);
    }
    Ok(source)
}

/// kind and other tools have their own `ClusterConfig`.
fn is_cluster_config(document: &Node) -> bool {
    let text = |key| document.member(key).and_then(Node::text);
    text("kind") == Some("ClusterConfig")
        && text("apiVersion").is_none_or(|it| it.starts_with("eksctl.io/"))
}

/// Records the variables that the file uses outside its scripts.
fn declare(node: &Node, variables: &mut Variables<'_>) {
    match &node.content {
        Content::Null => {}
        Content::Scalar { text, .. } => variables.declare(text),
        Content::List(items) => items.iter().for_each(|item| declare(item, variables)),
        Content::Map(members) => {
            for (key, member) in members.iter().filter(|(key, _)| !boot::is_script_key(key)) {
                variables.declare(key);
                declare(member, variables);
            }
        }
    }
}
