//! The paths of a cluster file's inputs, so that no command overwrites one with its output.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::ReferencedFile;
use super::manifests::{has_manifest_extension, is_hidden};
use crate::{Cluster, Release, SecretSource, SecretValue, Sources};

#[derive(Default)]
pub struct InputPaths {
    /// Files, and directories in which every file is an input.
    whole: Vec<PathBuf>,
    manifest_entries: Vec<PathBuf>,
}

impl InputPaths {
    pub(super) fn of(cluster: &Cluster, sources: &Sources, others: &[ReferencedFile]) -> Self {
        let folder = sources.folder();
        let addons = cluster.addons.charts().map(|(_, addon)| addon.clone());
        let charts = (addons.chain(cluster.charts.values().map(Release::common)))
            .filter_map(|addon| Some(folder.join(&**addon.chart.path()?)));
        let sources = others.iter().map(|file| &file.source).chain(sources.iter());
        let mut paths = Self {
            whole: sources.map(|it| it.path().to_owned()).chain(charts).collect(),
            manifest_entries: cluster.manifests.iter().map(|it| folder.join(&**it)).collect(),
        };
        let secrets = cluster.secret_uses().into_iter().filter_map(|it| match it.source {
            SecretSource::Local(value) => Some(value),
            SecretSource::Cloud(_) => None,
        });
        paths.add_values(folder, secrets);
        paths
    }

    pub fn add(&mut self, path: PathBuf) {
        self.whole.push(path);
    }

    /// Adds the file of each `{file: PATH}` among `values`. The paths are relative to `folder`.
    pub fn add_values<'a>(&mut self, folder: &Path, values: impl Iterator<Item = &'a SecretValue>) {
        for value in values {
            if let SecretValue::File(path) = value {
                self.add(folder.join(path));
            }
        }
    }

    /// Whether the file at `path` is an input, even through a link, or would become one if it were
    /// created.
    pub fn contains(&self, path: &Path) -> bool {
        let resolved = resolved(path);
        let is_within = |input: &PathBuf| {
            let input = identity(input);
            input.is_some() && resolved.ancestors().any(|it| identity(it) == input)
        };
        self.whole.iter().any(is_within)
            || has_manifest_extension(&resolved)
                && !is_hidden(&resolved)
                && self.manifest_entries.iter().any(is_within)
    }
}

/// The path with its symlinks resolved. Only its parent directory needs to exist.
fn resolved(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_its_folder =
        || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
    absolute.canonicalize().ok().or_else(in_its_folder).unwrap_or(absolute)
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|it| (it.dev(), it.ino()))
}
