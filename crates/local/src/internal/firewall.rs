//! The nftables rules for traffic between the bridge and everything else.

use anyhow::Result;

use super::request::NetworkConfig;
use crate::layout::Layout;
use crate::system::System;

pub(super) fn install(system: &System, config: &NetworkConfig) -> Result<()> {
    let layout = &config.layout;
    let Layout { id, nodes, pods, services, ports, .. } = layout;
    let (bridge, gateway, api) = (layout.bridge(), layout.gateway(), ports.api);
    let to_api = format!("ip daddr {gateway} tcp dport {api} dnat to 127.0.0.1:{api}");
    // Only the nodes themselves pull images, so pods get no access to the host's loopback interface.
    let (mut to_pull_servers, mut from_nodes) = (Vec::new(), Vec::new());
    for server in &config.pull_servers {
        let pull = format!("ip saddr {nodes} tcp dport {}", server.port());
        to_pull_servers
            .push(format!(r#"iifname "{bridge}" ip daddr {gateway} {pull} dnat to {server}"#));
        from_nodes.push(format!("ct status dnat {pull} accept"));
    }
    let (to_pull_servers, from_nodes) = (to_pull_servers.join("\n"), from_nodes.join("\n"));
    let default_verdict = if config.egress { "accept" } else { "reject" };
    system.nft(&format!(
        r#"{delete_table}
table ip keelyard-{id} {{
    chain api-from-nodes {{
        type nat hook prerouting priority -100
        iifname "{bridge}" {to_api}
        {to_pull_servers}
    }}
    # Lets keelyard see, without root, that this table is still there.
    chain api-from-here {{
        type nat hook output priority -100
        {to_api}
    }}
    chain input {{
        type filter hook input priority 0
        iifname != "{bridge}" accept
        ct state established,related accept
        ct status dnat tcp dport {api} accept
        {from_nodes}
        ip daddr 127.0.0.0/8 drop
        ip saddr 127.0.0.0/8 drop
        {default_verdict}
    }}
    chain forward {{
        type filter hook forward priority 0
        iifname "{bridge}" oifname "{bridge}" accept
        oifname "{bridge}" ct state new,invalid,untracked drop
        iifname != "{bridge}" accept
        # A cloud machine's own credentials are at a link-local address.
        ip daddr {{ 169.254.0.0/16, {services} }} reject
        {default_verdict}
    }}
    chain outbound {{
        type nat hook postrouting priority 100
        ip saddr {{ {nodes}, {pods} }} oifname != "{bridge}" oifname != "lo" masquerade
    }}
}}
"#,
        delete_table = delete_table(layout),
    ))?;
    for (chain, rule) in exemptions(&bridge) {
        let listing =
            system.run("iptables", &["--wait", "--list-rules", chain]).unwrap_or_default();
        let line = format!("-A {chain} {}", rule.join(" "));
        if listing.contains(&format!("-P {chain} DROP")) && !listing.contains(&line) {
            system.run("iptables", &[&["--wait", "--insert", chain], &rule[..]].concat())?;
        }
    }
    Ok(())
}

pub(super) fn remove(system: &System, layout: &Layout) -> Result<()> {
    for (chain, rule) in exemptions(&layout.bridge()) {
        let listing =
            system.run("iptables", &["--wait", "--list-rules", chain]).unwrap_or_default();
        if listing.contains(&format!("-A {chain} {}", rule.join(" "))) {
            system.run("iptables", &[&["--wait", "--delete", chain], &rule[..]].concat())?;
        }
    }
    system.nft(&delete_table(layout))
}

/// The script adds the table before deleting it, so that it succeeds even if the table is missing.
fn delete_table(Layout { id, .. }: &Layout) -> String {
    format!("add table ip keelyard-{id}\ndelete table ip keelyard-{id}\n")
}

/// Docker and ufw set the iptables policy to DROP, which no other table can override. These
/// iptables rules accept the bridge's traffic, so that keelyard's own table decides.
fn exemptions(bridge: &str) -> [(&'static str, [&str; 4]); 3] {
    [("INPUT", "-i"), ("FORWARD", "-i"), ("FORWARD", "-o")]
        .map(|(chain, direction)| (chain, [direction, bridge, "-j", "ACCEPT"]))
}
