use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use super::ReferencedFile;
use crate::budget::Budget;
use crate::rules;
use crate::yaml::{self, Node, Value};
use crate::{Cluster, Diagnostic, Diagnostics, Source, Sources, path_name, quoted};

/// Some projects ship all their CRDs as one file of several MiB.
const MAX_MANIFEST_SIZE: usize = 16 << 20;

/// One Kubernetes object. It has no `Debug`, because it may be a Secret.
#[derive(Clone)]
pub struct Manifest {
    /// The API group, which is empty for the core group.
    pub group: String,
    pub version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub object: serde_json::Value,
}

/// A [`Manifest`] whose aliases are not expanded yet. Expanding them is the costly part, so it waits
/// until every manifest is known to fit the budget.
struct ParsedManifest {
    group: String,
    version: String,
    kind: String,
    namespace: Option<String>,
    name: String,
    node: Node,
}

impl ParsedManifest {
    fn expand(self) -> Manifest {
        let Self { group, version, kind, namespace, name, node } = self;
        Manifest { group, version, kind, namespace, name, object: node.to_json() }
    }
}

/// An object's group, kind, namespace and name.
type Identity = [String; 4];

pub(super) fn read(
    cluster: &Cluster,
    sources: &Sources,
    budget: &mut Budget,
    report: &mut Diagnostics,
) -> (Vec<Manifest>, Vec<ReferencedFile>) {
    let mut objects =
        Objects { manifests: Vec::new(), origins: declared_in(cluster, sources), budget };
    // Records whether each file is empty, so that a file is read only once even if several entries
    // or symlinks lead to it.
    let (mut files, mut is_empty) = (Vec::new(), HashMap::new());
    for entry in &cluster.manifests {
        let (path, mut paths) = (sources.folder().join(&**entry), Paths::default());
        if let Err(cause) = paths.add(&path) {
            let message = format!("cannot read {}: {cause}", path_name(&path));
            report.push(
                Diagnostic::error(rules::UNREADABLE_FILE, entry.span, message)
                    .help(super::RELATIVE_PATHS),
            );
            continue;
        }
        let mut has_manifests = false;
        for (path, canonical) in paths.files {
            if objects.budget.is_exceeded() {
                return (Vec::new(), files);
            }
            has_manifests |= !*is_empty.entry(canonical).or_insert_with(|| {
                let before = objects.manifests.len();
                let file = objects.read(&path);
                let is_empty = objects.manifests.len() == before && !file.report.has_errors();
                files.push(file);
                is_empty
            });
        }
        if !has_manifests && path.is_dir() {
            let message = format!("{} contains no manifests", path_name(&path));
            report.push(Diagnostic::error(rules::NO_MANIFESTS, entry.span, message).help(
                "restore its `.yaml`, `.yml` or `.json` files; to delete its objects from the \
                     cluster, remove this entry",
            ));
        }
    }
    (objects.manifests.into_iter().map(ParsedManifest::expand).collect(), files)
}

/// The files under one `manifests` entry.
#[derive(Default)]
struct Paths {
    /// The path of each file as it was found, and with its symlinks resolved.
    files: Vec<(PathBuf, PathBuf)>,
    visited: BTreeSet<PathBuf>,
}

impl Paths {
    fn add(&mut self, path: &Path) -> io::Result<()> {
        let canonical = path.canonicalize()?;
        if !self.visited.insert(canonical.clone()) {
            return Ok(());
        }
        if !path.is_dir() {
            self.files.push((path.to_owned(), canonical));
            return Ok(());
        }
        let children = path.read_dir()?.map(|entry| Ok(entry?.path()));
        for child in children.collect::<io::Result<BTreeSet<_>>>()? {
            if !is_hidden(&child) && (has_manifest_extension(&child) || child.is_dir()) {
                self.add(&child)?;
            }
        }
        Ok(())
    }
}

pub(super) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

pub(super) fn has_manifest_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|it| extension.eq_ignore_ascii_case(it))
}

/// The objects that `namespaces` creates. A manifest may not describe them again.
fn declared_in(cluster: &Cluster, sources: &Sources) -> HashMap<Identity, PathBuf> {
    let objects = cluster.namespaces.iter().flat_map(|(namespace, settings)| {
        let secrets = settings.secrets.keys();
        let secrets = secrets.map(|name| (["", "Secret", namespace.as_str(), name], name.span));
        secrets.chain([(["", "Namespace", "", namespace.as_str()], namespace.span)])
    });
    let accounts = cluster
        .service_accounts()
        .filter(|it| *it.settings.create)
        .map(|it| (["", "ServiceAccount", it.namespace.as_str(), it.name.as_str()], it.name.span));
    let origin = |span: crate::Span| sources[span.file].path().to_owned();
    objects.chain(accounts).map(|(it, span)| (it.map(str::to_owned), origin(span))).collect()
}

struct Objects<'a> {
    manifests: Vec<ParsedManifest>,
    /// The file that describes each object that has been seen so far.
    origins: HashMap<Identity, PathBuf>,
    budget: &'a mut Budget,
}

impl Objects<'_> {
    fn read(&mut self, path: &Path) -> ReferencedFile {
        let mut report = Diagnostics::default();
        let source = Source::read_referenced(path, MAX_MANIFEST_SIZE, &mut report);
        for document in yaml::documents(source.text(), self.budget, &mut report).unwrap_or_default()
        {
            self.add(&document, path, &mut report);
        }
        ReferencedFile { source, report }
    }

    fn add(&mut self, node: &Node, path: &Path, report: &mut Diagnostics) {
        let is_list =
            node.get("kind").and_then(Node::text).is_some_and(|kind| kind.ends_with("List"));
        if is_list && let Some(Value::List(items)) = node.get("items").map(|items| &items.value) {
            return items.iter().for_each(|item| self.add(item, path, report));
        }
        let Some(manifest) = manifest(node, report) else { return };
        let ParsedManifest { group, kind, namespace, name, .. } = &manifest;
        // The API server ignores `metadata.namespace` on a Namespace, which is cluster-scoped.
        let is_namespace = group.is_empty() && kind == "Namespace";
        let namespace = if is_namespace { "" } else { namespace.as_deref().unwrap_or("default") };
        let identity = [group, kind, namespace, name];
        match self.origins.insert(identity.map(str::to_owned), path.to_owned()) {
            None => self.manifests.push(manifest),
            Some(first) => {
                let message =
                    format!("{kind} {} is also defined in {}", quoted(name), path_name(&first));
                report.push(
                    Diagnostic::error(rules::DUPLICATE_OBJECT, node.span, message)
                        .help("remove one of the two definitions"),
                );
            }
        }
    }
}

fn manifest(node: &Node, report: &mut Diagnostics) -> Option<ParsedManifest> {
    let text = |path: &str| {
        let found = path.split('.').try_fold(node, Node::get);
        found.and_then(Node::text).filter(|text| !text.is_empty())
    };
    let [api_version, kind, name] = ["apiVersion", "kind", "metadata.name"].map(|path| {
        if text(path).is_none() {
            report.push(
                Diagnostic::error(
                    rules::NOT_AN_OBJECT,
                    node.span,
                    format!("this object has no `{path}`"),
                )
                .help("each document needs `apiVersion`, `kind` and `metadata.name`"),
            );
        }
        text(path)
    });
    let (api_version, kind, name) = (api_version?, kind?, name?);
    // These characters separate the parts of an object's name in a plan, so two different objects
    // could get the same name there. Kubernetes refuses them too.
    for (path, separators) in [("kind", "./ "), ("metadata.name", "/"), ("metadata.namespace", "/")]
    {
        if let Some(found) = text(path).and_then(|it| it.chars().find(|c| separators.contains(*c)))
        {
            let message = format!("this object's `{path}` contains `{found}`");
            let help = "Kubernetes does not allow that character there; remove it";
            report.push(Diagnostic::error(rules::NOT_AN_OBJECT, node.span, message).help(help));
            return None;
        }
    }
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    Some(ParsedManifest {
        group: group.to_owned(),
        version: version.to_owned(),
        kind: kind.to_owned(),
        namespace: text("metadata.namespace").map(str::to_owned),
        name: name.to_owned(),
        node: node.clone(),
    })
}
