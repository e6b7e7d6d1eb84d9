//! The directories that hold the data of the cluster's volumes.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use crate::state::if_present;

/// Linux allows no longer name for a directory.
const MAX_NAME_LENGTH: usize = 255;

/// A volume's directory. Its name is `<PersistentVolume>_<namespace>_<PVC>`, so that the volume can
/// be named while the cluster is stopped, or after its objects have been deleted.
#[derive(Clone)]
pub(crate) struct VolumeDirectory {
    pub(crate) path: PathBuf,
}

impl VolumeDirectory {
    pub(crate) fn new(folder: &Path, volume: &str, namespace: &str, claim: &str) -> Self {
        let name = format!("{volume}_{namespace}_{claim}");
        Self { path: folder.join(name.chars().take(MAX_NAME_LENGTH).collect::<String>()) }
    }

    pub(crate) fn all(folder: &Path) -> Result<Vec<Self>> {
        let entries = if_present(fs::read_dir(folder))?.into_iter().flatten();
        entries.map(|entry| Ok(Self { path: entry?.path() })).collect()
    }

    /// The name of the PersistentVolume, and the title of the PVC that it was provisioned for.
    pub(crate) fn volume_and_claim(&self) -> (String, Option<String>) {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        match name.split('_').collect::<Vec<_>>()[..] {
            [volume, namespace, claim] => (volume.to_owned(), Some(format!("{namespace}/{claim}"))),
            _ => (name.into_owned(), None),
        }
    }
}
