//! Follows `extends` from file to file.

use std::path::{Component, Path, PathBuf};

use crate::budget::Budget;
use crate::read::Setting;
use crate::source::require_regular_file;
use crate::yaml::{self, Node, Value};
use crate::{Diagnostic, Diagnostics, MAX_FILE_SIZE, Source, Span, Spanned, path_name, rules};

pub(crate) const EXTENDS: &str = "extends";
/// A top-level key with this prefix only holds anchors.
pub(crate) const ANCHOR_PREFIX: &str = "x-";
/// How many files may follow the cluster file in one chain of `extends`.
const MAX_DEPTH: usize = 10;

/// The settings of the cluster file and of each file that it extends, each after those that it
/// overrides. The files that are read are added to `files`, which starts with the cluster file.
pub(super) fn layers(
    files: &mut Vec<Source>,
    budget: &mut Budget,
    report: &mut Diagnostics,
) -> Option<Vec<Node>> {
    let identities = vec![identity(files[0].path())];
    let mut loader =
        Loader { files, identities, chain: Vec::new(), layers: Vec::new(), budget, report };
    loader.add(0)?;
    Some(loader.layers)
}

struct Loader<'a> {
    files: &'a mut Vec<Source>,
    /// The canonical path of each of `files`.
    identities: Vec<PathBuf>,
    /// The files that lead from the cluster file to the one that is being read.
    chain: Vec<usize>,
    layers: Vec<Node>,
    budget: &'a mut Budget,
    report: &'a mut Diagnostics,
}

impl Loader<'_> {
    /// Returns `None` after an error that would make every rule report noise.
    fn add(&mut self, file: usize) -> Option<()> {
        let document = self.document(file)?;
        let bases = document.get(EXTENDS).filter(|it| !it.is_null());
        let bases = bases.map_or(Some(Vec::new()), |it| Vec::read(it, self.report))?;
        self.chain.push(file);
        for base in &bases {
            self.add_base(base)?;
        }
        self.chain.pop();
        let Value::Map(entries) = &document.value else {
            return crate::read::mismatch::<crate::Cluster, _>(&document, self.report);
        };
        let settings =
            entries.iter().filter(|it| &**it.key != EXTENDS && !it.key.starts_with(ANCHOR_PREFIX));
        self.layers.push(Node { value: Value::Map(settings.cloned().collect()), ..document });
        Some(())
    }

    fn add_base(&mut self, entry: &Spanned<String>) -> Option<()> {
        let path = simplified(&self.files[entry.span.file].folder().join(&**entry));
        let (name, identity) = (path_name(&path), identity(&path));
        let error = |rule, message: String| Diagnostic::error(rule, entry.span, message);
        let known = self.identities.iter().position(|it| *it == identity);
        let circle = self.chain.iter().position(|it| Some(*it) == known);
        let refusal = if let Some(start) = circle {
            let names = self.chain[start..].iter().map(|it| self.files[*it].name());
            let names = names.chain([name]).collect::<Vec<_>>().join(" → ");
            error(rules::EXTENDS_CYCLE, format!("`extends` goes round in a circle: {names}"))
                .help("remove one `extends` entry from the circle")
        } else if known.is_some() {
            // Reading a file again would undo what the files in between have overridden.
            return Some(());
        } else if self.chain.len() > MAX_DEPTH {
            error(rules::TOO_DEEP, format!("`extends` goes more than {MAX_DEPTH} files deep"))
                .help("list several files in one `extends` instead of chaining them")
        } else if let Err(cause) = require_regular_file(&path) {
            error(rules::UNREADABLE_FILE, format!("cannot read {name}: {cause}"))
                .help("a path is relative to the file that states it")
        } else {
            let mut findings = Diagnostics::default();
            self.files.push(Source::read(&path, MAX_FILE_SIZE, &mut findings));
            self.identities.push(identity);
            match findings.iter().next() {
                Some(unreadable) => Diagnostic { span: entry.span, ..unreadable.clone() },
                None => return self.add(self.files.len() - 1),
            }
        };
        self.report.push(refusal);
        None
    }

    fn document(&mut self, file: usize) -> Option<Node> {
        let documents = yaml::layer(self.files[file].text(), file, self.budget, self.report)?;
        let mut documents = documents.into_iter();
        let first = documents.next();
        if first.is_none() {
            let help = match file {
                0 => "`keelyard init local` writes a starter file",
                _ => "restore its settings, or remove it from `extends`",
            };
            let span = Span::whole_file(file);
            let message = match file {
                0 => "the file has no settings".to_owned(),
                _ => format!("{} has no settings", self.files[file].name()),
            };
            self.report.push(Diagnostic::error(rules::EMPTY_FILE, span, message).help(help));
        }
        if let Some(second) = documents.next() {
            self.report.push(
                Diagnostic::error(rules::SYNTAX, second.span, "a second YAML document starts here")
                    .help("one file describes one cluster; remove the `---` above this line"),
            );
        }
        first
    }
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Shortens `clusters/../base.yaml` to `base.yaml`, which is how a pull request names that file. A
/// symlink is kept, because its `..` leads elsewhere.
fn simplified(path: &Path) -> PathBuf {
    let mut short = PathBuf::new();
    for component in path.components() {
        let is_directory = || short.symlink_metadata().is_ok_and(|it| it.is_dir());
        if component == Component::ParentDir && short.file_name().is_some() && is_directory() {
            short.pop();
        } else {
            short.push(component);
        }
    }
    short
}
