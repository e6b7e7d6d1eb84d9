//! The cluster files that a command acts on.

use std::path::PathBuf;

use clap::Args;
use keelyard_spec::RehearsalOptions;

pub(crate) const DEFAULT_FILE: &str = "keelyard.yaml";

#[derive(Args, Clone)]
pub(crate) struct File {
    /// The path of the cluster file
    #[arg(value_name = "FILE", default_value = DEFAULT_FILE)]
    pub(crate) path: PathBuf,
    /// This is set if the command acts on the file's local rehearsal instead of its cloud cluster.
    #[arg(skip)]
    pub(crate) rehearsal: Option<RehearsalOptions>,
}

#[derive(Args)]
pub(crate) struct Files {
    /// The paths of one or more cluster files
    #[arg(value_name = "FILE", default_value = DEFAULT_FILE)]
    paths: Vec<PathBuf>,
    #[arg(skip)]
    pub(super) rehearsal: Option<RehearsalOptions>,
}

impl Files {
    pub(crate) fn each(self) -> Vec<File> {
        let Self { paths, rehearsal } = self;
        paths.into_iter().map(|path| File { path, rehearsal }).collect()
    }
}
