//! The images that `load-image` loads.
//!
//! Each archive is kept in the cluster's folder. Every node imports the archives that it finds
//! there, and writes a result file for each. So loading needs no root, and a node that starts later
//! gets the images too.

pub(crate) mod archive;
mod names;
pub(crate) mod pause;
pub(crate) mod pulls;

use std::collections::BTreeSet;
use std::io::BufWriter;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use fs_err as fs;
use keelyard_target::{ImageArchive, LoadedImages};

use self::archive::StoredArchive;
use self::names::{ImageName, copy_archive};
use crate::disk;
use crate::node::is_running;
use crate::slow::warn_if_slow;
use crate::state::{self, NodeRecord, State};

/// This does not take the cluster's lock, because an apply that holds it may be waiting for the
/// image.
pub(crate) async fn load(state: &State, archive: ImageArchive) -> Result<LoadedImages> {
    let folder = state.images();
    state::create_private_directory(&folder)?;
    let lock = fs::File::open(&folder)?.into_file();
    let locked = tokio::task::spawn_blocking(|| lock.lock().map(|()| lock));
    let _lock = warn_if_slow("another `load-image` to finish", locked).await??;

    let earlier = StoredArchive::all(&folder)?;
    let (stored, incoming) = (StoredArchive::new(&folder)?, folder.join("incoming"));
    let (subject, to) = (format!("{} to be read", archive.title), incoming.clone());
    let copy = tokio::task::spawn_blocking(move || store(archive, &to));
    let names = warn_if_slow(subject, copy).await?.map_err(|error| {
        let error = disk::explain(&folder, error);
        // The folders are removed only if they are empty, as they are before the first apply.
        let _ =
            (fs::remove_file(&incoming), fs::remove_dir(&folder), fs::remove_dir(state.folder()));
        error
    })?;
    fs::rename(incoming, stored.archive())?;
    state::write(&stored.names_file(), &names)?;

    let imports = tokio::time::timeout(Duration::from_mins(15), await_imports(state, &stored));
    let nodes = match imports
        .await
        .context("a node has not imported the archive within 15 minutes")
        .flatten()
    {
        Ok(nodes) => nodes,
        Err(error) => return stored.remove().and(Err(error)),
    };
    for superseded in earlier {
        if superseded.names()?.is_subset(&names) {
            superseded.remove()?;
        }
    }
    Ok(LoadedImages { names: names.into_iter().map(|name| name.full).collect(), nodes })
}

fn store(archive: ImageArchive, path: &Path) -> Result<BTreeSet<ImageName>> {
    let mut file = BufWriter::new(fs::File::create(path)?);
    let names = copy_archive(archive, &mut file)?;
    file.into_inner()?.sync_all()?;
    Ok(names)
}

/// Describes each stored archive that a node has failed to import.
pub(crate) fn failures(state: &State) -> Result<Vec<String>> {
    let (pools, mut failures) = (state.pools()?, Vec::new());
    for stored in StoredArchive::all(&state.images())? {
        for NodeRecord { name, .. } in pools.iter().flat_map(|pool| &pool.nodes) {
            if let Some(Err(error)) = stored.result_on(&state.node(name))? {
                let images: Vec<_> = stored.names()?.into_iter().map(|it| it.full).collect();
                failures.push(format!("{name} cannot import {}: {error}", images.join(", ")));
                break;
            }
        }
    }
    Ok(failures)
}

/// Returns how many nodes have imported the archive. Stopped nodes import it when they next start.
async fn await_imports(state: &State, stored: &StoredArchive) -> Result<usize> {
    let mut count = 0;
    for NodeRecord { name, .. } in state.pools()?.into_iter().flat_map(|pool| pool.nodes) {
        let subject = format!("node {name} to import the archive");
        count += usize::from(warn_if_slow(subject, await_import(state, stored, &name)).await?);
    }
    Ok(count)
}

/// Returns `false` if the node is stopped.
async fn await_import(state: &State, stored: &StoredArchive, node: &str) -> Result<bool> {
    while is_running(state, node)? {
        if let Some(result) = stored.result_on(&state.node(node))? {
            return result
                .map(|()| true)
                .map_err(|it| anyhow!("{node} cannot import the archive: {it}"));
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(false)
}
