//! The requests that keelyard sends to its helper process.

use std::fmt::{self, Display};
use std::net::SocketAddrV4;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cgroups::Cgroup;
use super::program::Program;
use crate::controller::ControllerConfig;
use crate::layout::{Layout, Slot};
use crate::state;
use crate::system::System;

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Execute the program as a daemon, in a new session.
    Daemon(Program),
    Root(RootTask, System),
    /// Run as the init process of a node.
    Init(Box<NodeConfig>, System),
    Controller(ControllerConfig, System),
    /// Rotate the control plane's logs of the cluster in this folder.
    LogRotator(PathBuf),
}

/// Everything that keelyard does as root.
#[derive(Serialize, Deserialize)]
pub(crate) enum RootTask {
    NetworkUp(NetworkConfig),
    NetworkDown {
        layout: Layout,
    },
    StartNode(Box<NodeConfig>),
    StopNode(NodeLocation),
    RemoveNode(NodeLocation),
    StartController(ControllerConfig),
    /// Stop the controller that has this folder.
    StopController(PathBuf),
    RemoveVolume(PathBuf),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct NetworkConfig {
    pub(crate) layout: Layout,
    /// Whether pods may reach addresses outside the cluster.
    pub(crate) egress: bool,
    /// The servers on the host's loopback interface that nodes pull images through.
    pub(crate) pull_servers: Vec<SocketAddrV4>,
}

/// The task as a verb phrase, for logs and progress lines.
impl Display for RootTask {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NetworkUp(NetworkConfig { layout, .. }) => {
                write!(formatter, "set up bridge {}", layout.bridge())
            }
            Self::NetworkDown { layout } => write!(formatter, "remove bridge {}", layout.bridge()),
            Self::StartNode(config) => write!(formatter, "start node {}", config.location.name),
            Self::StopNode(location) => write!(formatter, "stop node {}", location.name),
            Self::StartController(_) => formatter.write_str("start the controller"),
            Self::StopController(_) => formatter.write_str("stop the controller"),
            Self::RemoveVolume(path) => write!(formatter, "delete {}", path.display()),
            Self::RemoveNode(location) => {
                write!(formatter, "stop and remove node {}", location.name)
            }
        }
    }
}

/// What identifies a node on this machine, which is enough to remove the node.
#[derive(Serialize, Deserialize)]
pub(crate) struct NodeLocation {
    pub(crate) name: String,
    pub(crate) folder: PathBuf,
    pub(crate) layout: Layout,
    pub(crate) slot: Slot,
}

/// Everything that is needed to run a node.
#[derive(Serialize, Deserialize)]
pub(crate) struct NodeConfig {
    pub(crate) location: NodeLocation,
    pub(crate) containerd: Program,
    pub(crate) kubelet: Program,
    /// The programs that start together with containerd: kube-proxy and CoreDNS.
    pub(crate) daemons: Vec<Program>,
    pub(crate) resolv_conf: PathBuf,
    pub(crate) pause: PathBuf,
    pub(crate) images: PathBuf,
    /// The file with containerd's environment variables, which may change while the node runs.
    pub(crate) containerd_environment: PathBuf,
    /// Host folders that the node must see, even if they are under a folder that the node replaces
    /// with its own.
    pub(crate) kept_visible: Vec<PathBuf>,
}

impl NodeLocation {
    /// The node's cgroup paths depend on which process started the node, so they are recorded here
    /// before they are created.
    pub(super) fn cgroups_file(&self) -> PathBuf {
        self.folder.join("cgroups.json")
    }

    pub(super) fn cgroups(&self) -> Result<Vec<Cgroup>> {
        Ok(state::read(&self.cgroups_file())?.unwrap_or_default())
    }
}
