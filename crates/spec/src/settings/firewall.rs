use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;
use keelyard_spec_derive::Setting;

use super::{CloudName, Name};
use crate::read::{Setting, parsed};
use crate::shape::Shape;
use crate::yaml::Node;
use crate::{Diagnostics, Spanned};

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct FirewallRule {
    /// The name of an existing firewall rule for `--adopt` to take over.
    #[setting(
        targets(gke),
        reason = "on EKS, rules belong to their pool's security group, which `ssh.cloudName` adopts"
    )]
    pub cloud_name: Option<Spanned<CloudName>>,
    /// The pools whose nodes the rule applies to. If neither this nor `networkTags` is set, it
    /// applies to every pool.
    #[setting(targets(all))]
    pub pools: Option<Spanned<Vec<Spanned<Name>>>>,
    /// The network tags of the VMs that the rule applies to, whether or not they are in the
    /// cluster.
    #[setting(
        targets(gke),
        reason = "AWS has no network tags, so a rule selects nodes by `pools`"
    )]
    pub network_tags: Option<Spanned<Vec<Spanned<Name>>>>,
    /// The ports to open, each with its protocol, such as `22/tcp` or `7000-7029/udp`. An entry can
    /// also be `icmp`.
    #[setting(targets(all))]
    pub ports: Spanned<Vec<Ports>>,
    /// The allowed sources. Each is a CIDR range, `control-plane`, a security group ID (on `eks`),
    /// or `iap` for Google's Identity-Aware Proxy.
    #[setting(targets(all))]
    #[setting(value(
        "iap",
        targets(gke),
        reason = "Identity-Aware Proxy is a Google Cloud service"
    ))]
    pub from: Spanned<Vec<Spanned<TrafficSource>>>,
}

impl FirewallRule {
    pub fn applies_to(&self, pool: &Name) -> bool {
        self.pools.as_ref().is_none_or(|pools| pools.iter().any(|it| it.value == *pool))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ports {
    Range { first: u16, last: u16, protocol: Protocol },
    Icmp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protocol {
    Tcp,
    Udp,
}

impl Ports {
    pub const SSH: Self = Self::Range { first: 22, last: 22, protocol: Protocol::Tcp };
    pub const HTTPS: Self = Self::Range { first: 443, last: 443, protocol: Protocol::Tcp };

    fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase().replace(' ', "");
        let (range, protocol) = match text.split_once('/') {
            Some((range, "tcp")) => (range, Protocol::Tcp),
            Some((range, "udp")) => (range, Protocol::Udp),
            _ => return (text == "icmp").then_some(Self::Icmp),
        };
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last) = (first.parse().ok()?, last.parse().ok()?);
        (first <= last).then_some(Self::Range { first, last, protocol })
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Range { first, last, protocol } if first == last => {
                write!(formatter, "{first}/{protocol}")
            }
            Self::Range { first, last, protocol } => write!(formatter, "{first}-{last}/{protocol}"),
            Self::Icmp => formatter.write_str("icmp"),
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Tcp => "tcp",
            Self::Udp => "udp",
        })
    }
}

impl Setting for Ports {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |text| {
            Self::parse(text).ok_or(
                "write `22/tcp`, `7000-7029/udp` or `icmp`, with ports up to 65535 and the lower \
                 port first",
            )
        })
    }

    fn shape() -> Shape {
        Shape::Text("a port and protocol")
    }
}

/// A source of traffic that a firewall rule allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrafficSource {
    Range(IpNet),
    ControlPlane,
    /// Google's Identity-Aware Proxy.
    Iap,
    /// The ID of an AWS security group.
    SecurityGroup(String),
}

impl Setting for TrafficSource {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |text| {
            match text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
                Ok(range) if range == range.trunc() => Ok(Self::Range(range)),
                Ok(range) => Err(format!(
                    "a CIDR range must start at its first address: `{}`",
                    range.trunc()
                )),
                Err(_) if text == "control-plane" => Ok(Self::ControlPlane),
                Err(_) if text == "iap" => Ok(Self::Iap),
                Err(_) if text.starts_with("sg-") => Ok(Self::SecurityGroup(text.to_owned())),
                Err(_) => {
                    Err("write a CIDR range such as `198.51.100.0/24`, a security group ID, \
                     `control-plane` or `iap`"
                        .to_owned())
                }
            }
        })
    }

    fn shape() -> Shape {
        Shape::Text("a source of traffic")
    }
}
