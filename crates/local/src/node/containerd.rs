//! The configuration of containerd and of the CNI plugins.

use std::path::Path;

use anyhow::{Context, Result};
use keelyard_bootstrap::ProgramConfig;
use keelyard_tools::Installed;
use serde_json::json;

use crate::images::pause;
use crate::state::NodeRecord;

pub(super) struct Runtime<'a> {
    pub(super) version: (u32, u32),
    pub(super) runc: &'a Installed,
    pub(super) cni: &'a Installed,
    /// The directory that configures each registry's mirrors.
    pub(super) registries: &'a Path,
}

impl Runtime<'_> {
    pub(super) fn program_config(&self, folder: &Path, node: &NodeRecord) -> Result<ProgramConfig> {
        let mut program = ProgramConfig::new(folder);
        // Each pod is routed, not bridged, so Services work without the br_netfilter module.
        let network = json!({"cniVersion": "1.0.0", "name": "keelyard", "plugins": [
            {"type": "ptp", "ipam": {
                "type": "host-local",
                "dataDir": "/run/cni-addresses",
                "ranges": [[{"subnet": node.slot.pods}]],
                "routes": [{"dst": "0.0.0.0/0"}],
            }},
            {"type": "portmap", "capabilities": {"portMappings": true}},
        ]});
        program.file("cni/keelyard.conflist", network);

        let (plugins, conf_dir) = (self.cni.program_directory(), folder.join("cni"));
        let cni = if self.version < (2, 1) {
            json!({"conf_dir": conf_dir, "bin_dir": plugins})
        } else {
            json!({"conf_dir": conf_dir, "bin_dirs": [plugins]})
        };
        // containerd 2 also reads version 2 of the format.
        let config = json!({"version": 2, "plugins": {
            "io.containerd.internal.v1.opt": {"path": "/var/lib/containerd-opt"},
            "io.containerd.grpc.v1.cri": {
                "sandbox_image": pause::NAME,
                // Root inside a container may not be allowed to lower the OOM score.
                "restrict_oom_score_adj": true,
                // containerd's profile would be loaded into the host's kernel, and stay there.
                "disable_apparmor": true,
                "cni": cni,
                "registry": {"config_path": self.registries},
                "containerd": {"runtimes": {"runc": {
                    "runtime_type": "io.containerd.runc.v2",
                    "options": {"BinaryName": self.runc.program("runc")},
                }}},
            },
        }});
        program.file_flag("config", "config.toml", toml::to_string(&config)?);
        Ok(program)
    }
}

/// The major and minor version of containerd.
pub(super) async fn containerd_version(program: &Path) -> Result<(u32, u32)> {
    tracing::debug!("running {} --version", program.display());
    let output = tokio::process::Command::new(program).arg("--version").output().await?;
    let text = String::from_utf8_lossy(&output.stdout);
    let version = text.split_whitespace().find_map(|word| {
        let mut parts = word.trim_start_matches('v').split('.');
        Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
    });
    version.with_context(|| format!("`{} --version` prints no version", program.display()))
}
