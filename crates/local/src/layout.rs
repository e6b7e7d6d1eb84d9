//! A cluster's addresses, ports and interface names on this machine. They are chosen once, when the
//! cluster is created.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use anyhow::{Context, Result, bail};
use aws_lc_rs::digest::{SHA256, digest};
use ipnet::Ipv4Net;
use keelyard_bootstrap::Ports;
use keelyard_spec::{Local, Network, Spanned, overlap};
use serde::{Deserialize, Serialize};

use crate::routes;

/// The prefix of the name of every network interface that keelyard creates.
pub(crate) const LINK_PREFIX: &str = "ky";

/// A /24 has this many addresses left beside the host and the most nodes that a cluster can have.
const MAX_LOAD_BALANCERS: usize = 125;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Layout {
    /// Distinguishes the cluster's interfaces, firewall rules and cgroups from those of another
    /// cluster with the same name.
    pub(crate) id: String,
    pub(crate) nodes: Ipv4Net,
    pub(crate) pods: Ipv4Net,
    pub(crate) services: Ipv4Net,
    pub(crate) node_mask: u32,
    pub(crate) ports: Ports,
}

/// One node's IP address and pod CIDR.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub(crate) number: u32,
    pub(crate) address: Ipv4Addr,
    pub(crate) pods: Ipv4Net,
}

impl Layout {
    pub(crate) const DOMAIN: &str = "cluster.local";

    /// Uses the CIDRs from the cluster file, and picks free CIDRs and ports for the rest.
    pub(crate) fn choose(folder: &Path, requested: &Network, others: &[Self]) -> Result<Self> {
        let hash = digest(&SHA256, folder.as_os_str().as_encoded_bytes());
        let seed = u16::from_be_bytes([hash.as_ref()[0], hash.as_ref()[1]]);
        // Very wide routes, such as a VPN's route to 10.0.0.0/8, are ignored, because they would
        // leave no CIDR free.
        let routed = routes::destinations()?.into_iter().filter(|range| range.prefix_len() > 8);
        let mut taken: Vec<_> =
            routed.chain(others.iter().flat_map(|it| [it.nodes, it.pods])).collect();

        let written = [
            ("nodes", requested.nodes),
            ("pods", requested.pods),
            ("services", requested.services),
        ];
        for (key, range) in written.iter().filter_map(|(key, range)| Some((key, (*range)?.value))) {
            if let Some(used) = taken.iter().find(|&&used| overlap(used, range)) {
                bail!("`network.{key}` ({range}) overlaps {used}, which this machine already uses");
            }
            taken.push(range);
        }
        let mut pick = |key: &str,
                        requested: Option<Spanned<Ipv4Net>>,
                        free: &dyn Fn(u8) -> Ipv4Net| {
            let is_free = |range: &Ipv4Net| !taken.iter().any(|&used| overlap(used, *range));
            let range = requested.map(|it| it.value).or_else(|| (0..128).map(free).find(is_free));
            taken.extend(range);
            range.with_context(|| format!("no default CIDR is free; set `network.{key}`"))
        };
        let range =
            |second, third, prefix| Ipv4Net::new_assert([10, second, third, 0].into(), prefix);
        let block = |attempt: u8| 100 + seed.to_be_bytes()[0].wrapping_add(attempt) % 128;
        Ok(Self {
            id: hex::encode(&hash.as_ref()[..4]),
            nodes: pick("nodes", requested.nodes, &|it| range(block(it), 0, 24))?,
            pods: pick("pods", requested.pods, &|it| range(block(it), 128, Local::POD_PREFIX))?,
            services: pick("services", requested.services, &|it| range(96 + it, 0, 16))?,
            node_mask: requested.node_mask(),
            ports: free_ports(seed, others)?,
        })
    }

    /// This layout, with the values that the cluster file now sets.
    pub(crate) fn with_overrides(&self, requested: &Network) -> Self {
        Self {
            nodes: requested.nodes.map_or(self.nodes, |it| it.value),
            pods: requested.pods.map_or(self.pods, |it| it.value),
            services: requested.services.map_or(self.services, |it| it.value),
            node_mask: requested.node_mask(),
            ..self.clone()
        }
    }

    pub(crate) fn bridge(&self) -> String {
        format!("{LINK_PREFIX}{}", self.id)
    }

    /// The name of the host's end of a node's veth pair.
    pub(crate) fn link(&self, slot: Slot) -> String {
        format!("{}n{}", self.bridge(), slot.number)
    }

    /// The host's address on the bridge.
    pub(crate) fn gateway(&self) -> Ipv4Addr {
        nth(self.nodes, 1)
    }

    /// The cluster DNS address. It is the customary tenth Service address, and each node serves it
    /// locally.
    pub(crate) fn dns(&self) -> Ipv4Addr {
        nth(self.services, 10)
    }

    /// The addresses that load balancers may have. They take them from the end of the node range,
    /// and nodes from its start, so the two meet only in a small range.
    pub(crate) fn load_balancer_addresses(&self) -> impl Iterator<Item = Ipv4Addr> {
        let gateway = self.gateway();
        self.nodes.hosts().rev().take(MAX_LOAD_BALANCERS).filter(move |it| *it != gateway)
    }

    #[cfg(test)]
    pub(crate) fn example(nodes: &str) -> Self {
        let [nodes, pods, services] =
            [nodes, "10.9.128.0/17", "10.96.0.0/16"].map(|it| it.parse().expect("a CIDR range"));
        let ports = Ports { api: 1, etcd: 2, etcd_peer: 3, controller_manager: 4, scheduler: 5 };
        Self { id: "a".to_owned(), nodes, pods, services, node_mask: 24, ports }
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> {
        let room = Local::nodes_in(self.nodes.prefix_len()).min(Local::MAX_NODES);
        let pod_cidrs =
            u8::try_from(self.node_mask).ok().and_then(|mask| self.pods.subnets(mask).ok());
        (0..room).zip(pod_cidrs.into_iter().flatten()).map(|(number, pods)| Slot {
            number,
            address: nth(self.nodes, 2 + number),
            pods,
        })
    }
}

fn nth(range: Ipv4Net, index: u32) -> Ipv4Addr {
    (range.network().to_bits() + index).into()
}

/// Five consecutive free ports, below the range of node ports and the kernel's ephemeral range.
fn free_ports(seed: u16, others: &[Layout]) -> Result<Ports> {
    let is_free = |&first: &u16| {
        others.iter().all(|other| other.ports.api != first)
            && (first..first + 5).all(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
    };
    let mut candidates = (0..2000).map(|attempt| 20_000 + (seed % 2000 + attempt) % 2000 * 5);
    let api =
        candidates.find(is_free).context("no ports from 20000 to 29999 are free on 127.0.0.1")?;
    Ok(Ports {
        api,
        etcd: api + 1,
        etcd_peer: api + 2,
        controller_manager: api + 3,
        scheduler: api + 4,
    })
}
