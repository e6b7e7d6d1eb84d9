//! Turns IP forwarding on so that replies from outside reach pods, and turns it off again when the
//! last cluster stops needing it.
//!
//! The machine-wide `ip_forward` is never written, because that resets other settings. Forwarding
//! is turned on for each interface instead, and recorded in a file under `/run` that all clusters
//! share. The file and the setting both last until a reboot.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::interfaces::{INTERFACES, NAMESPACE, link_exists};
use crate::layout::LINK_PREFIX;
use crate::state::{self, if_present};
use crate::system::System;

const DELETE_TABLE: &str = "add table ip keelyard\ndelete table ip keelyard\n";

#[derive(Default, Serialize, Deserialize)]
struct ForwardingRecord {
    /// The bridges of the clusters that have egress.
    bridges: BTreeSet<String>,
    /// The interfaces on which keelyard has turned forwarding on.
    #[serde(rename = "opened")]
    enabled: BTreeSet<String>,
}

impl ForwardingRecord {
    fn path() -> Result<PathBuf> {
        Ok(format!("/run/keelyard-forwarding-{}.json", fs::metadata(NAMESPACE)?.ino()).into())
    }

    /// Ignores a record that names no existing bridge. Such a record was left by an earlier network
    /// namespace that had the same inode number.
    fn read(own_bridge: &str) -> Result<Self> {
        let mut record: Self = state::read(&Self::path()?)?.unwrap_or_default();
        record.bridges.retain(|bridge| bridge == own_bridge || link_exists(bridge));
        Ok(if record.bridges.is_empty() { Self::default() } else { record })
    }

    /// An nftables script that keeps the machine from routing between its own interfaces.
    fn firewall_script(&self) -> String {
        if self.enabled.is_empty() {
            return DELETE_TABLE.to_owned();
        }
        let names: Vec<_> = self.enabled.iter().map(|name| format!("\"{name}\"")).collect();
        let names = names.join(", ");
        format!(
            "{DELETE_TABLE}table ip keelyard {{
    chain forward {{
        type filter hook forward priority 0
        iifname {{ {names} }} oifname {{ {names} }} drop
    }}
}}
"
        )
    }
}

/// The host's interfaces that have forwarding off.
pub(crate) fn non_forwarding_interfaces() -> Result<Vec<String>> {
    let mut interfaces = Vec::new();
    for entry in fs::read_dir(INTERFACES)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let is_external =
            !["all", "default", "lo"].contains(&&*name) && !name.starts_with(LINK_PREFIX);
        if is_plain && is_external && !forwards(&name) {
            interfaces.push(name);
        }
    }
    Ok(interfaces)
}

pub(super) fn acquire(system: &System, bridge: &str) -> Result<()> {
    let mut record = ForwardingRecord::read(bridge)?;
    record.bridges.insert(bridge.to_owned());
    record.enabled.extend(non_forwarding_interfaces()?);
    state::write(&ForwardingRecord::path()?, &record)?;
    system.nft(&record.firewall_script())?;
    record.enabled.iter().try_for_each(|name| set_forwarding(name, "1"))
}

pub(super) fn release(system: &System, bridge: &str) -> Result<()> {
    let mut record = ForwardingRecord::read(bridge)?;
    record.bridges.remove(bridge);
    if !record.bridges.is_empty() {
        return state::write(&ForwardingRecord::path()?, &record);
    }
    // If other software has since turned forwarding on for the whole machine, leave it on.
    if !forwards("all") {
        record.enabled.iter().try_for_each(|name| set_forwarding(name, "0"))?;
    }
    system.nft(DELETE_TABLE)?;
    if_present(fs::remove_file(ForwardingRecord::path()?))?;
    Ok(())
}

fn forwards(interface: &str) -> bool {
    fs::read_to_string(format!("{INTERFACES}/{interface}/forwarding"))
        .is_ok_and(|it| it.trim() != "0")
}

/// Ignores an interface that no longer exists.
fn set_forwarding(interface: &str, value: &str) -> Result<()> {
    if_present(fs::write(format!("{INTERFACES}/{interface}/forwarding"), value))?;
    Ok(())
}
