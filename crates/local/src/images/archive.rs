//! The image archives in the cluster's folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;

use super::names::ImageName;
use crate::state::{self, if_present};

/// An image archive in the cluster's folder, identified by its path without the extension.
pub(crate) struct StoredArchive(PathBuf);

impl StoredArchive {
    /// An archive that is yet to be written to `folder`. It sorts after those that are there.
    pub(super) fn new(folder: &Path) -> Result<Self> {
        Ok(Self(folder.join(SystemTime::UNIX_EPOCH.elapsed()?.as_nanos().to_string())))
    }

    /// The archives in `folder`, oldest first.
    pub(crate) fn all(folder: &Path) -> Result<Vec<Self>> {
        Ok(state::files_in(folder, "json")?.iter().map(|it| Self(it.with_extension(""))).collect())
    }

    pub(crate) fn archive(&self) -> PathBuf {
        self.0.with_extension("tar")
    }

    /// The list of the archive's images. Nodes look for this file, so it is written last.
    pub(super) fn names_file(&self) -> PathBuf {
        self.0.with_extension("json")
    }

    pub(crate) fn names(&self) -> Result<BTreeSet<ImageName>> {
        Ok(state::read(&self.names_file())?.unwrap_or_default())
    }

    /// The file that a node writes after an import. It is empty on success, and otherwise holds the
    /// error.
    pub(crate) fn result_file(&self, node_folder: &Path) -> PathBuf {
        node_folder.join("imported").join(self.0.file_name().unwrap_or_default())
    }

    /// How the import on a node has ended, or `None` if it has not.
    pub(crate) fn result_on(&self, node_folder: &Path) -> Result<Option<Result<(), String>>> {
        let error = if_present(fs::read_to_string(self.result_file(node_folder)))?;
        Ok(error.map(|it| if it.is_empty() { Ok(()) } else { Err(it) }))
    }

    pub(super) fn remove(&self) -> Result<()> {
        fs::remove_file(self.names_file())?;
        if_present(fs::remove_file(self.archive()))?;
        Ok(())
    }
}
