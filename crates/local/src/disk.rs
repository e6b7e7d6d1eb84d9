//! Whether the disk that holds a cluster is full.

use std::path::Path;

use nix::sys::statvfs::statvfs;

/// etcd does not start without room for two write-ahead logs of 64 MB each.
const MIN_FREE_MIB: u64 = 128;
/// A node's folder has a few hundred files.
const MIN_FREE_INODES: u64 = 1000;

/// The start of every message of [`shortage`].
pub(crate) const PREFIX: &str = "the disk that holds";

/// Puts a full disk in front of `error`, since whatever has failed on it may not say so.
pub(crate) fn explain(folder: &Path, error: anyhow::Error) -> anyhow::Error {
    match shortage(folder) {
        Some(shortage) => error.context(shortage),
        None => error,
    }
}

/// Says that the disk of `folder` is full, if it is. `folder` need not exist yet.
pub(crate) fn shortage(folder: &Path) -> Option<String> {
    let disk = folder.ancestors().find_map(|it| statvfs(it).ok())?;
    let free_mib = disk.blocks_available().saturating_mul(disk.fragment_size()) >> 20;
    // A file system that has no such limit, such as Btrfs with inodes, reports a total of zero.
    let what = if disk.blocks() > 0 && free_mib < MIN_FREE_MIB {
        format!("{free_mib} MiB are free, and a cluster needs at least {MIN_FREE_MIB} MiB")
    } else if disk.files() > 0 && disk.files_available() < MIN_FREE_INODES {
        "it has run out of inodes".to_owned()
    } else {
        return None;
    };
    Some(format!("{PREFIX} {} is full: {what}", folder.display()))
}
