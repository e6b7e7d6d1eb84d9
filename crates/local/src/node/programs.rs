//! The configuration of a node's programs: containerd, the kubelet, kube-proxy and CoreDNS.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::slice;

use anyhow::Result;
use keelyard_bootstrap::node::{self, Dns};
use keelyard_bootstrap::{ProgramConfig, Subject};
use keelyard_spec::Local;
use keelyard_tools::{Installed, Tool};
use semver::Version;
use serde_json::{Value, json};

use super::containerd::{Runtime, containerd_version};
use super::rbac::DNS_USER;
use crate::images::pause;
use crate::images::pulls::PullFiles;
use crate::internal::{NodeConfig, NodeLocation, Program};
use crate::layout::Layout;
use crate::state::{self, ClusterRecord, NodeRecord, PoolRecord, State};
use crate::toolchain::Toolchain;

/// An unused port from the block that Kubernetes components use, so that it clashes with no pod's
/// host port.
pub(super) const DNS_READY_PORT: u16 = 10253;

/// The programs that each node runs. Each has a folder of that name.
pub(crate) const PROGRAMS: [&str; 4] = ["containerd", "kubelet", "kube-proxy", "coredns"];

pub(crate) fn location(state: &State, layout: &Layout, node: &NodeRecord) -> NodeLocation {
    let NodeRecord { name, slot } = node.clone();
    NodeLocation { folder: state.node(&name), name, layout: layout.clone(), slot }
}

/// Configures the programs of the nodes of one pool.
pub(super) struct NodePrograms<'a> {
    pub(super) state: &'a State,
    pub(super) cluster: &'a ClusterRecord,
    pub(super) toolchain: &'a Toolchain,
    pub(super) pool: &'a PoolRecord,
}

impl NodePrograms<'_> {
    /// Writes the node's files, and returns how to start it.
    pub(super) async fn node_config(&self, node: &NodeRecord, path: &str) -> Result<NodeConfig> {
        let layout = &self.cluster.layout;
        let location = location(self.state, layout, node);
        let folder = |name: &str| location.folder.join(name);
        let tool = |tool| self.toolchain.get(tool);
        let (kubernetes, runc) = (tool(Tool::Kubernetes)?, tool(Tool::Runc)?);
        let (cni, coredns) = (tool(Tool::CniPlugins)?, tool(Tool::CoreDns)?);
        let resolvers = resolvers();
        let containerd = which::which_in("containerd", Some(path), "/")?;
        let (version, pulls) = (containerd_version(&containerd).await?, PullFiles::of(self.state));
        let runtime = Runtime { version, runc: &runc, cni: &cni, registries: &pulls.registries() };
        let prepare = |path: PathBuf, program: ProgramConfig| {
            state::write_program_files(&program).map(|()| Program::new(path, &program))
        };

        let (resolv_conf, pause) = (folder("resolv.conf"), folder("pause.tar"));
        state::write_private(&resolv_conf, resolvers.join("\n").as_bytes())?;
        state::write_private(&pause, &pause::archive()?)?;
        Ok(NodeConfig {
            containerd: prepare(containerd, runtime.program_config(&folder("containerd"), node)?)?,
            kubelet: prepare(
                kubernetes.program("kubelet"),
                self.kubelet(&folder("kubelet"), node)?,
            )?,
            daemons: vec![
                prepare(
                    kubernetes.program("kube-proxy"),
                    self.kube_proxy(&folder("kube-proxy"), node)?,
                )?,
                prepare(
                    coredns.program("coredns"),
                    self.dns(&folder("coredns"), node, &resolvers)?,
                )?,
            ],
            kept_visible: [&kubernetes, &runc, &cni, &coredns]
                .map(Installed::folder)
                .into_iter()
                .chain([self.state.folder().to_owned()])
                .collect(),
            images: self.state.images(),
            containerd_environment: pulls.environment(),
            resolv_conf,
            pause,
            location,
        })
    }

    fn kubelet(
        &self,
        folder: &Path,
        NodeRecord { name, slot }: &NodeRecord,
    ) -> Result<ProgramConfig> {
        let ca = &self.cluster.pki.cluster;
        let dns = Dns { address: self.cluster.layout.dns(), domain: Layout::DOMAIN };
        let serving = ca.issue(Subject::server(name, [&slot.address.to_string(), name]))?;
        let user = Subject::client(format!("system:node:{name}")).in_group("system:nodes");
        let shared = kubelet_on_a_shared_machine(&self.pool.kubernetes, folder);
        let mut program =
            node::kubelet(folder, ca, dns, &shared, slice::from_ref(&self.pool.settings.kubelet));
        program.file("serving.crt", serving.certificate);
        program.file("serving.key", serving.key);
        program
            .file_flag("kubeconfig", "kubeconfig", self.kubeconfig(user)?)
            .flag("hostname-override", name)
            .flag("node-ip", slot.address);
        Ok(program)
    }

    fn kube_proxy(&self, folder: &Path, node: &NodeRecord) -> Result<ProgramConfig> {
        let kubeconfig = self.kubeconfig(Subject::client("system:kube-proxy"))?;
        let layers = [json!({"hostnameOverride": node.name}), proxy_on_a_shared_machine()];
        Ok(node::kube_proxy(folder, &kubeconfig, Some(self.cluster.layout.pods), &layers))
    }

    /// CoreDNS runs on each node as a plain process, so that it needs no image.
    fn dns(&self, folder: &Path, node: &NodeRecord, resolvers: &[String]) -> Result<ProgramConfig> {
        let mut program = ProgramConfig::new(folder);
        let (dns, address, domain) = (self.cluster.layout.dns(), node.slot.address, Layout::DOMAIN);
        let has_upstream = resolvers.iter().any(|line| line.starts_with("nameserver"));
        let forward = if has_upstream { "forward . /etc/resolv.conf" } else { "" };
        let corefile = format!(
            ".:53 {{
    bind {dns}
    errors
    ready {address}:{DNS_READY_PORT}
    kubernetes {domain} in-addr.arpa ip6.arpa {{
        kubeconfig ./kubeconfig node
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
    }}
    {forward}
}}
"
        );
        program.file("kubeconfig", self.kubeconfig(Subject::client(DNS_USER))?);
        program.file_flag("conf", "Corefile", corefile);
        Ok(program)
    }

    fn kubeconfig(&self, user: Subject) -> Result<Value> {
        let layout = &self.cluster.layout;
        self.cluster.kubeconfig(
            "node",
            &format!("https://{}:{}", layout.gateway(), layout.ports.api),
            user,
        )
    }
}

fn kubelet_on_a_shared_machine(version: &Version, folder: &Path) -> Value {
    let mut config = Local::kubelet_defaults(version.minor);
    config["tlsCertFile"] = json!(folder.join("serving.crt"));
    config["tlsPrivateKeyFile"] = json!(folder.join("serving.key"));
    config
}

/// The zeros keep kube-proxy from changing machine-wide conntrack sysctls.
fn proxy_on_a_shared_machine() -> Value {
    json!({"conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"}})
}

/// The lines of the host's `resolv.conf` that work on a node. A node has its own loopback, so it
/// cannot use a name server on the host's.
fn resolvers() -> Vec<String> {
    // Under systemd-resolved, the first file lists the servers behind the loopback stub.
    let files = ["/run/systemd/resolve/resolv.conf", "/etc/resolv.conf"];
    let text = files.iter().find_map(|file| fs_err::read_to_string(file).ok()).unwrap_or_default();
    let works_on_a_node = |line: &&str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["nameserver", server, ..] => {
            matches!(server.parse(), Ok(IpAddr::V4(it)) if !it.is_loopback())
        }
        ["search", ..] => true,
        _ => false,
    };
    text.lines().filter(works_on_a_node).map(|line| line.trim().to_owned()).collect()
}
