//! The arguments of the commands that only a local cluster has.

use std::path::PathBuf;

use clap::Args;
use keelyard_spec::{KubernetesVersion, RehearsalOptions};

use super::{DEFAULT_FILE, File, OnCluster};

#[derive(Args)]
pub(crate) struct Rehearse {
    #[command(subcommand)]
    command: OnCluster,
    /// Keep pods and image pulls from reaching anything outside the cluster
    #[arg(long, global = true)]
    no_egress: bool,
    /// Run this Kubernetes version instead of the file's
    #[arg(long, global = true, value_name = "VERSION")]
    kubernetes: Option<KubernetesVersion>,
}

impl From<Rehearse> for OnCluster {
    fn from(Rehearse { command, no_egress, kubernetes }: Rehearse) -> Self {
        command.rehearsed(RehearsalOptions { kubernetes, blocks_egress: no_egress })
    }
}

#[derive(Args)]
#[command(allow_missing_positional = true)]
pub(crate) struct LoadImage {
    #[command(flatten)]
    pub(crate) file: File,
    /// An OCI image archive or one from `docker save`, plain or compressed with gzip, zstd or xz;
    /// `-` reads standard input
    #[arg(value_name = "IMAGE.tar")]
    pub(crate) archive: PathBuf,
}

#[derive(Args)]
pub(crate) struct Stop {
    #[command(flatten)]
    pub(crate) file: File,
    /// Allow ending matches (Agones GameServers that are Allocated or Reserved)
    #[arg(long)]
    pub(crate) end_matches: bool,
}

#[derive(Args)]
pub(crate) struct Logs {
    #[command(flatten)]
    pub(crate) file: File,
    /// A component such as `etcd` or `kubelet`, a node, or `NODE/COMPONENT`; without it, all logs
    /// are shown
    #[arg(value_name = "COMPONENT or NODE")]
    pub(crate) name: Option<String>,
    /// Keep printing new lines until interrupted
    #[arg(long, short)]
    pub(crate) follow: bool,
    /// Start with only this many lines of each log [default: 10 without a name, and otherwise all]
    #[arg(long, value_name = "LINES")]
    pub(crate) tail: Option<usize>,
}

impl Logs {
    /// Takes a lone argument for the name, unless it is a file or looks like one.
    pub(crate) fn with_optional_file(mut self) -> Self {
        let path = &self.file.path;
        if self.name.is_none() && path.extension().is_none() && (path.is_dir() || !path.exists()) {
            let name = std::mem::replace(&mut self.file.path, DEFAULT_FILE.into());
            self.name = Some(name.display().to_string());
        }
        self
    }
}
