//! An exclusive lock on a directory, which the kernel releases when its process exits.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use crate::{create_private_directory, if_present, write_private};

/// The file that describes the lock's holder to other runs. It plays no part in the locking.
const HOLDER: &str = "holder.txt";

pub struct Lock {
    directory: PathBuf,
    _held: File,
}

impl Lock {
    /// Returns `None` if another run holds the lock.
    pub fn take(path: &Path, holder: &str) -> Result<Option<Self>> {
        loop {
            create_private_directory(path)?;
            let Some(directory) = if_present(fs::File::open(path))? else { continue };
            let directory = directory.into_file();
            match directory.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                outcome => outcome?,
            }
            // The previous holder may have deleted the directory as it released the lock.
            if directory.metadata()?.nlink() > 0 {
                // A full disk must not block the destroy that would free it.
                let _ = write_private(&path.join(HOLDER), holder.as_bytes());
                return Ok(Some(Self { directory: path.to_owned(), _held: directory }));
            }
        }
    }

    pub fn holder(path: &Path) -> Option<String> {
        fs::read_to_string(path.join(HOLDER)).ok().filter(|holder| !holder.is_empty())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.directory.join(HOLDER));
        // This only succeeds if the directory is empty, which means that the run left no cluster
        // behind.
        let _ = fs::remove_dir(&self.directory);
    }
}
