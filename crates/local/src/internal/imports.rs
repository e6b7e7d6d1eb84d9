//! Imports the cluster's image archives into a node's containerd.

use std::path::Path;

use anyhow::Result;
use fs_err as fs;

use super::request::NodeConfig;
use crate::disk;
use crate::images::archive::StoredArchive;
use crate::system::System;

pub(super) struct Importer<'a> {
    pub(super) config: &'a NodeConfig,
    pub(super) system: &'a System,
}

impl Importer<'_> {
    /// Imports the pause image, and every archive that this node has not imported successfully.
    pub(super) fn import_at_start(&self) -> Result<()> {
        self.ctr(&["import", &self.config.pause.to_string_lossy()])?;
        self.import_stored(|_| true)
    }

    /// Imports the archives that are new, and those for which the disk now has room.
    pub(super) fn import_new(&self) -> Result<()> {
        let has_room = || disk::shortage(&self.config.location.folder).is_none();
        self.import_stored(|error| error.starts_with(disk::PREFIX) && has_room())
    }

    fn import_stored(&self, is_retried: impl Fn(&str) -> bool) -> Result<()> {
        let folder = &self.config.location.folder;
        for stored in StoredArchive::all(&self.config.images)? {
            if stored.result_on(folder)?.is_none_or(|it| it.is_err_and(|error| is_retried(&error)))
            {
                let error = self.import(&stored).err();
                let error = error.map(|it| disk::shortage(folder).unwrap_or(format!("{it:#}")));
                // A full disk must not stop the node. Without a result file, the import is retried.
                let _ = write_result(&stored.result_file(folder), &error.unwrap_or_default());
            }
        }
        Ok(())
    }

    fn import(&self, stored: &StoredArchive) -> Result<()> {
        self.ctr(&["import", &stored.archive().to_string_lossy()])?;
        for name in stored.names()?.iter().filter(|name| name.imported != name.full) {
            self.ctr(&["tag", "--force", "--", &name.imported, &name.full])?;
        }
        Ok(())
    }

    fn ctr(&self, arguments: &[&str]) -> Result<()> {
        self.system
            .run("ctr", &[&["--namespace", "k8s.io", "images"], arguments].concat())
            .map(drop)
    }
}

/// Writes the file atomically, because an empty result file means success.
fn write_result(path: &Path, error: &str) -> std::io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let draft = path.with_extension("new");
    fs::write(&draft, error)?;
    fs::rename(draft, path)
}
