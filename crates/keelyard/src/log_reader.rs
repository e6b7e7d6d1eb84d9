//! Reads a log line by line as it grows, across rotations and restarts of its program.

use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use keelyard_store::if_present;

pub(crate) struct LogReader {
    previous: PathBuf,
    current: PathBuf,
    /// The inode of the current file at the last read, and how much of that file has been read.
    position: Option<(u64, u64)>,
    /// The start of a line whose end has not been written yet.
    unfinished: Vec<u8>,
}

impl LogReader {
    pub(crate) fn new(previous: PathBuf, current: PathBuf) -> Self {
        Self { previous, current, position: None, unfinished: Vec::new() }
    }

    /// The whole lines that have been written since the last call.
    pub(crate) fn new_lines(&mut self) -> io::Result<Vec<String>> {
        let Some(file) = if_present(fs::metadata(&self.current))? else { return Ok(Vec::new()) };
        let start = match self.position {
            Some((inode, read)) if inode == file.ino() && read <= file.len() => read,
            // A rotation copies the file, and a restart renames it. Either way, the rest of it is
            // now in the previous file.
            position => {
                read_from(
                    &self.previous,
                    position.map_or(0, |(_, read)| read),
                    &mut self.unfinished,
                )?;
                0
            }
        };
        let count = read_from(&self.current, start, &mut self.unfinished)?;
        self.position = Some((file.ino(), start + count));
        let end = self.unfinished.iter().rposition(|it| *it == b'\n').map_or(0, |it| it + 1);
        let whole: Vec<_> = self.unfinished.drain(..end).collect();
        Ok(String::from_utf8_lossy(&whole).lines().map(str::to_owned).collect())
    }
}

/// Appends the file from `start` onwards to `bytes`, and returns how much that was.
fn read_from(path: &Path, start: u64, bytes: &mut Vec<u8>) -> io::Result<u64> {
    let Some(mut file) = if_present(fs::File::open(path))? else { return Ok(0) };
    file.seek(SeekFrom::Start(start))?;
    Ok(file.read_to_end(bytes)? as u64)
}
