//! Makes each path in the merged settings relative to the cluster file, whichever file states it.

use std::path::{Component, Path, PathBuf};

use crate::shape::Shape;
use crate::yaml::{Entry, Node, Value};
use crate::{Chart, Source};

pub(super) fn rebased(merged: &Node, shape: &Shape, files: &[Source]) -> Node {
    let folders: Vec<_> = files.iter().map(|it| route(files[0].folder(), it.folder())).collect();
    if folders.iter().all(|it| it.as_os_str().is_empty()) {
        return merged.clone();
    }
    Rebase { folders }.node(merged, shape, false)
}

/// The path from the directory `from` to the directory `to`.
fn route(from: &Path, to: &Path) -> PathBuf {
    let resolved = |it: &Path| Path::new(".").join(it).canonicalize().unwrap_or(it.to_owned());
    let [from, to] = [from, to].map(resolved);
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}

struct Rebase {
    /// The directory of each file, relative to that of the cluster file.
    folders: Vec<PathBuf>,
}

impl Rebase {
    fn node(&self, node: &Node, shape: &Shape, is_path: bool) -> Node {
        let value = match &node.value {
            _ if matches!(shape, Shape::Any) => return node.clone(),
            Value::Scalar { text, plain } if is_path => {
                let path = self.folders[node.span.file].join(&**text);
                let text = path.to_string_lossy();
                Value::Scalar { plain: *plain && is_plain(&text), text: text.into() }
            }
            Value::List(items) => {
                Value::List(items.iter().map(|it| self.node(it, shape.item(), is_path)).collect())
            }
            Value::Map(entries) => {
                Value::Map(entries.iter().map(|it| self.entry(it, node, shape)).collect())
            }
            Value::Scalar { .. } | Value::Null => return node.clone(),
        };
        Node { value, span: node.span }
    }

    fn entry(&self, entry: &Entry, parent: &Node, shape: &Shape) -> Entry {
        let has_repo = parent.get("repo").is_some_and(|it| !it.is_null());
        let is_path = match &**entry.key {
            "chart" => entry.node.text().is_some_and(|it| Chart::is_path(it, has_repo)),
            _ => true,
        } && shape.key(&entry.key).is_some_and(|it| it.is_path);
        Entry { node: self.node(&entry.node, shape.member(&entry.key), is_path), ..entry.clone() }
    }
}

/// Whether `show` can print `path` without quotes.
fn is_plain(path: &str) -> bool {
    path.chars().all(|it| it.is_ascii_alphanumeric() || "._-/".contains(it))
}
