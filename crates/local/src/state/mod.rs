//! The cluster's folder: the path of each file in it, and how records are read and written.

mod records;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use keelyard_bootstrap::{Component, ProgramConfig};
pub(crate) use keelyard_store::{create_private_directory, if_present, replace, write_private};
pub(crate) use records::{ClusterRecord, NodeRecord, PoolRecord, PoolSettings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::layout::Layout;

#[derive(Clone)]
pub(crate) struct State(PathBuf);

impl State {
    pub(crate) fn new(state_folder: &Path, name: &str) -> Self {
        Self(state_folder.join("local").join(name))
    }

    pub(crate) fn at(cluster_folder: PathBuf) -> Self {
        Self(cluster_folder)
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }

    pub(crate) fn record_file(&self) -> PathBuf {
        self.0.join("cluster.json")
    }

    /// The record of the cluster file that was last applied.
    pub(crate) fn source_file(&self) -> PathBuf {
        self.0.join("source.json")
    }

    pub(crate) fn network_file(&self) -> PathBuf {
        self.0.join("network.json")
    }

    pub(crate) fn pool_file(&self, pool: &PoolRecord) -> PathBuf {
        self.0.join("pools").join(format!("{}.json", pool.id()))
    }

    pub(crate) fn etcd_data(&self) -> PathBuf {
        self.0.join("etcd")
    }

    pub(crate) fn component(&self, component: Component) -> PathBuf {
        self.0.join("control-plane").join(component.program())
    }

    pub(crate) fn controller(&self) -> PathBuf {
        self.0.join("controller")
    }

    pub(crate) fn log_rotator(&self) -> PathBuf {
        self.0.join("log-rotator")
    }

    pub(crate) fn volumes(&self) -> PathBuf {
        self.0.join("volumes")
    }

    pub(crate) fn node(&self, name: &str) -> PathBuf {
        self.0.join("nodes").join(name)
    }

    pub(crate) fn images(&self) -> PathBuf {
        self.0.join("images")
    }

    /// Returns `None` if the cluster does not exist.
    pub(crate) fn record(&self) -> Result<Option<ClusterRecord>> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let Some(Header { format }) = read(&self.record_file())? else { return Ok(None) };
        let folder = self.0.display();
        ensure!(
            format == ClusterRecord::FORMAT,
            "{folder} is from a newer keelyard; upgrade this one"
        );
        read(&self.record_file())
    }

    pub(crate) fn existing_record(&self) -> Result<ClusterRecord> {
        self.record()?.with_context(|| format!("{} is missing", self.record_file().display()))
    }

    /// Every generation of every pool.
    pub(crate) fn pools(&self) -> Result<Vec<PoolRecord>> {
        let files = files_in(&self.0.join("pools"), "json")?;
        files.iter().filter_map(|file| read(file).transpose()).collect()
    }

    /// The layouts of all local clusters in the state folder, running or not, by cluster name.
    pub(crate) fn layouts_by_cluster(&self) -> BTreeMap<String, Layout> {
        let folders = self.0.parent().and_then(|parent| fs::read_dir(parent).ok());
        let layouts = folders.into_iter().flatten().flatten().filter_map(|folder| {
            Some((
                folder.file_name().into_string().ok()?,
                Self(folder.path()).record().ok()??.layout,
            ))
        });
        layouts.collect()
    }
}

/// Returns `None` if the file does not exist.
pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = if_present(fs::read(path))? else { return Ok(None) };
    let remedy = "restore it, or remove the cluster by hand as docs/local.md says";
    // serde's own error message is dropped, because it may quote a private key.
    serde_json::from_slice(&bytes)
        .ok()
        .with_context(|| format!("{} is damaged; {remedy}", path.display()))
}

pub(crate) fn write(path: &Path, record: &impl Serialize) -> Result<()> {
    replace(path, &serde_json::to_vec_pretty(record)?)
}

pub(crate) fn write_program_files(program: &ProgramConfig) -> Result<()> {
    program.files().try_for_each(|(path, text)| write_private(&path, text.as_bytes()).map(drop))
}

/// The files with `extension`, sorted by name. A missing folder counts as empty.
pub(crate) fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = if_present(fs::read_dir(folder))?.into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|it| it == extension));
    paths.sort();
    Ok(paths)
}
