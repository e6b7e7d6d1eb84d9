//! The log files of a cluster's programs.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use keelyard_bootstrap::Component;
use keelyard_target::LogFiles;

use crate::controller;
use crate::node::PROGRAMS;
use crate::state::{State, if_present};

/// The output of a program since its last start, or since the log was last rotated.
pub(crate) struct Log(PathBuf);

impl Log {
    /// How many bytes are read from either end of the log, however long the log is.
    const EXCERPT: u32 = 16 << 10;
    const MAX_SIZE: u64 = 10 << 20;

    pub(crate) fn in_folder(folder: &Path) -> Self {
        Self(folder.join("log"))
    }

    /// Starts an empty log. The previous log is kept, because it may show why a restart was needed.
    pub(crate) fn begin(&self) -> Result<File> {
        if self.0.metadata().is_ok_and(|it| it.len() > 0) {
            if_present(fs::rename(&self.0, self.previous()))?;
        }
        // A program that appends goes on at the start of the file after a rotation.
        Ok(fs::OpenOptions::new().append(true).create(true).open(&self.0)?.into_file())
    }

    /// Copies and truncates the log, because the programs cannot be told to reopen it. Errors are
    /// ignored, so that the log is truncated even on a full disk.
    pub(crate) fn rotate_if_large(&self) {
        if self.0.metadata().is_ok_and(|it| it.len().min(it.blocks() * 512) > Self::MAX_SIZE) {
            let _ = fs::copy(&self.0, self.previous());
            let _ = File::options().write(true).truncate(true).open(&self.0);
        }
    }

    pub(crate) fn head(&self) -> String {
        self.excerpt(|_| 0).unwrap_or_default()
    }

    /// The path of the log and its last lines, for an error message.
    pub(crate) fn tail(&self) -> String {
        let text = self.excerpt(|length| length.saturating_sub(Self::EXCERPT.into()));
        let text = text.unwrap_or_default();
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = lines[lines.len().saturating_sub(3)..].join("\n  ");
        format!("{} ends:\n  {last}", self.0.display())
    }

    fn excerpt(&self, start: impl Fn(u64) -> u64) -> std::io::Result<String> {
        let mut file = File::open(&self.0)?;
        file.seek(SeekFrom::Start(start(file.metadata()?.len())))?;
        let mut bytes = Vec::new();
        file.take(Self::EXCERPT.into()).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn previous(&self) -> PathBuf {
        self.0.with_extension("previous")
    }
}

/// The log of each program that the cluster has.
pub(crate) fn all(state: &State) -> Result<Vec<LogFiles>> {
    let on_host = Component::ALL.map(|it| (it.program(), state.component(it))).into_iter();
    let on_host = on_host.chain([(controller::NAME, state.controller())]);
    let mut folders: Vec<_> = on_host.map(|(program, folder)| (None, program, folder)).collect();
    for node in state.pools()?.into_iter().flat_map(|it| it.nodes) {
        let (folder, name) = (state.node(&node.name), Some(node.name));
        folders.push((name.clone(), "init", folder.clone()));
        folders.extend(PROGRAMS.map(|program| (name.clone(), program, folder.join(program))));
    }
    let existing = folders.into_iter().filter(|(.., folder)| folder.exists());
    let files = existing.map(|(node, program, folder)| {
        let log = Log::in_folder(&folder);
        LogFiles { node, program, previous: log.previous(), current: log.0 }
    });
    Ok(files.collect())
}
