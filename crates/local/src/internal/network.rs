//! The bridge, and the veth pairs that connect it to the nodes.

use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use anyhow::Result;
use fs_err as fs;

use super::interfaces::{INTERFACES, NAMESPACE, link_exists};
use super::lock::lock_exclusively;
use super::request::{NetworkConfig, NodeLocation};
use super::{firewall, forwarding};
use crate::layout::{Layout, Slot};
use crate::state::if_present;
use crate::system::System;

const LINK_REMOVAL_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) fn up(system: &System, config: &NetworkConfig) -> Result<()> {
    let layout = &config.layout;
    let _lock = lock_exclusively(NAMESPACE)?;
    let (bridge, gateway) = (layout.bridge(), layout.gateway());
    // The firewall rules come first, because they restrict what the settings below allow.
    firewall::install(system, config)?;
    if !link_exists(&bridge) {
        system.ip(&[format!("link add {bridge} address {} type bridge", mac_address(gateway))])?;
    }
    // `route_localnet` lets nodes reach the API server, which listens on loopback.
    for setting in ["forwarding", "route_localnet"] {
        fs::write(format!("{INTERFACES}/{bridge}/{setting}"), "1")?;
    }
    // The firewall rules cover only IPv4, so IPv6 is disabled.
    if_present(fs::write(format!("/proc/sys/net/ipv6/conf/{bridge}/disable_ipv6"), "1"))?;
    system.ip(&[
        format!("address replace {gateway}/{} dev {bridge}", layout.nodes.prefix_len()),
        format!("link set {bridge} up"),
        format!("route replace {} dev {bridge}", layout.pods),
    ])?;
    // Running nodes are attached again, in case the bridge or its routes were deleted.
    for slot in attached_slots(layout) {
        system.ip(&attach_commands(layout, slot))?;
    }
    if config.egress {
        forwarding::acquire(system, &bridge)
    } else {
        forwarding::release(system, &bridge)
    }
}

pub(super) fn down(system: &System, layout: &Layout) -> Result<()> {
    let _lock = lock_exclusively(NAMESPACE)?;
    let bridge = layout.bridge();
    delete_link(system, &bridge)?;
    forwarding::release(system, &bridge)?;
    firewall::remove(system, layout)
}

/// Connects the bridge to the network namespace that the file `node` refers to.
pub(super) fn attach(system: &System, location: &NodeLocation, node: &fs::File) -> Result<()> {
    let NodeLocation { layout, slot, .. } = location;
    let namespace = format!("/proc/{}/fd/{}", std::process::id(), node.as_raw_fd());
    let (link, address) = (layout.link(*slot), mac_address(slot.address));
    let [enslave, route] = attach_commands(layout, *slot);
    let peer = format!("peer name eth0 address {address} netns {namespace}");
    system.ip(&[format!("link add {link} type veth {peer}"), enslave, route])
}

fn attach_commands(layout: &Layout, slot: Slot) -> [String; 2] {
    let bridge = layout.bridge();
    [
        format!("link set {} up master {bridge}", layout.link(slot)),
        format!("route replace {} via {} dev {bridge}", slot.pods, slot.address),
    ]
}

/// The slots whose nodes have a veth pair.
pub(crate) fn attached_slots(layout: &Layout) -> impl Iterator<Item = Slot> {
    layout.slots().filter(|&slot| link_exists(&layout.link(slot)))
}

pub(super) fn detach(system: &System, location: &NodeLocation) -> Result<()> {
    let NodeLocation { layout, slot, .. } = location;
    delete_link(system, &layout.link(*slot))?;
    if link_exists(&layout.bridge()) {
        system.ip(&[format!("route flush {} via {}", slot.pods, slot.address)])?;
    }
    Ok(())
}

/// Configures this process's network namespace as a node's.
pub(super) fn configure_node(system: &System, location: &NodeLocation) -> Result<()> {
    let NodeLocation { layout, slot, .. } = location;
    fs::write("/proc/sys/net/ipv4/ip_forward", "1")?;
    let own = [
        "link set lo up".to_owned(),
        format!("address add {}/32 dev lo", layout.dns()),
        format!("address add {}/{} dev eth0", slot.address, layout.nodes.prefix_len()),
        "link set eth0 up".to_owned(),
        format!("route add default via {}", layout.gateway()),
        format!("route add unreachable {}", slot.pods),
    ];
    // Each node has a route to every node that could exist, so adding a node changes no other node.
    let others = layout.slots().filter(|other| other != slot);
    let routes = others.map(|other| format!("route add {} via {}", other.pods, other.address));
    system.ip(&own.into_iter().chain(routes).collect::<Vec<_>>())
}

fn delete_link(system: &System, name: &str) -> Result<()> {
    let (outcome, start) = (system.ip(&[format!("link delete {name}")]), Instant::now());
    // The kernel may be removing a dead node's link itself. `ip` then no longer finds the link a
    // moment before it is gone.
    while outcome.is_err() && link_exists(name) {
        if start.elapsed() > LINK_REMOVAL_TIMEOUT {
            return outcome;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// The MAC address is derived from the IP address, so that other nodes' ARP entries stay valid
/// after a restart.
fn mac_address(address: Ipv4Addr) -> String {
    let [a, b, c, d] = address.octets();
    format!("02:6b:{a:02x}:{b:02x}:{c:02x}:{d:02x}")
}
