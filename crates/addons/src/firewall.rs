//! The ports that add-ons need open on a cloud's nodes.

use ipnet::Ipv4Net;
use keelyard_spec::addons::{Addon, GameServers, PortRange};
use keelyard_spec::{FirewallRule, Name, Ports, Protocol, Span, Spanned, Target, TrafficSource};

use crate::context::Context;
use crate::{CloudNeed, OpenPorts, agones};

/// The admission webhook of an add-on, and the firewall rule that opens its port.
pub struct Webhook {
    /// The add-on's key in the cluster file.
    pub addon: &'static str,
    pub rule: &'static str,
    pub port: u16,
}

impl Webhook {
    pub(crate) const AGONES: Self =
        Self { addon: "agones", rule: "agones-webhook", port: agones::WEBHOOK_PORT };
    pub(crate) const NGINX: Self =
        Self { addon: "ingress-nginx", rule: "nginx-webhook", port: 8443 };
    pub const ALL: [Self; 2] = [Self::AGONES, Self::NGINX];
}

/// Lets the control plane call an admission webhook on the add-on's nodes.
pub(crate) fn webhook(
    context: Context<'_>,
    &Webhook { rule, port, .. }: &Webhook,
    addon: &Addon,
) -> Option<CloudNeed> {
    let is_filtered = match &context.file.target {
        Target::Eks(_) => true,
        // A GKE control plane without a range of its own calls through a tunnel that the nodes open.
        Target::Gke(gke) => gke.control_plane_range.is_some(),
        Target::Ignition(_) | Target::Local(_) => false,
    };
    let ports = Ports::Range { first: port, last: port, protocol: Protocol::Tcp };
    let pools = addon.pool.clone().map(|pool| vec![pool]);
    is_filtered.then(|| open(rule, pools, vec![ports], [TrafficSource::ControlPlane]))
}

/// Lets players reach the game servers on the game pools.
pub(crate) fn game_ports(context: Context<'_>, servers: &GameServers) -> Option<CloudNeed> {
    let pools = agones::game_pools(context.file, servers);
    if pools.is_empty() || !context.is_cloud() {
        return None;
    }
    let PortRange { first, last } = *servers.ports;
    let ports =
        [Protocol::Udp, Protocol::Tcp].map(|protocol| Ports::Range { first, last, protocol });
    let ranges = servers.allow.as_deref().cloned().unwrap_or_else(|| vec![Ipv4Net::default()]);
    let sources = ranges.into_iter().map(|it| TrafficSource::Range(it.into()));
    Some(open(agones::GAME_PORTS_RULE, Some(pools), ports.into(), sources))
}

fn open(
    name: &'static str,
    pools: Option<Vec<Spanned<Name>>>,
    ports: Vec<Ports>,
    from: impl IntoIterator<Item = TrafficSource>,
) -> CloudNeed {
    fn derived<T>(value: T) -> Spanned<T> {
        Spanned { value, span: Span::default() }
    }
    let from = derived(from.into_iter().map(derived).collect());
    let (pools, ports) = (pools.map(derived), derived(ports));
    let rule = FirewallRule { cloud_name: None, pools, network_tags: None, ports, from };
    CloudNeed::Ports(OpenPorts { name, rule })
}
