//! One rule of a security group, with one peer.

use std::collections::BTreeSet;
use std::fmt;

use aws_sdk_ec2::types::{IpPermission, IpRange, Ipv6Range, PrefixListId, UserIdGroupPair};
use keelyard_spec::{Ports, Protocol};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rule {
    protocol: String,
    ports: Option<(i32, i32)>,
    /// A CIDR block, a security group id or a prefix list id.
    pub(crate) peer: String,
}

impl Rule {
    pub(super) fn new(ports: Ports, peer: String) -> Self {
        let (protocol, ports) = match ports {
            Ports::Range { first, last, protocol } => {
                (protocol.to_string(), (first.into(), last.into()))
            }
            Ports::Icmp => ("icmp".to_owned(), (-1, -1)),
        };
        Self { protocol, ports: Some(ports), peer }
    }

    /// The rule's ports, if a cluster file can state them.
    pub(crate) fn ports(&self) -> Option<Ports> {
        let protocol = match (&*self.protocol, self.ports?) {
            ("icmp", (-1, -1)) => return Some(Ports::Icmp),
            ("tcp", _) => Protocol::Tcp,
            ("udp", _) => Protocol::Udp,
            _ => return None,
        };
        let (first, last) = self.ports?;
        Some(Ports::Range { first: first.try_into().ok()?, last: last.try_into().ok()?, protocol })
    }

    pub(crate) fn opens_game_ports(&self) -> bool {
        let (first, last) = keelyard_addons::agones::DEFAULT_PORTS;
        self.protocol == "udp" && self.ports == Some((first.into(), last.into()))
    }

    /// The same rule for TCP, if this one is for UDP.
    pub(super) fn tcp_equivalent(&self) -> Option<Self> {
        (self.protocol == "udp").then(|| Self { protocol: "tcp".to_owned(), ..self.clone() })
    }

    pub(super) fn all_of(permissions: &[IpPermission]) -> BTreeSet<Self> {
        let rules = permissions.iter().flat_map(|permission| {
            let peers = (permission.ip_ranges().iter().map(IpRange::cidr_ip))
                .chain(permission.ipv6_ranges().iter().map(Ipv6Range::cidr_ipv6))
                .chain(permission.user_id_group_pairs().iter().map(UserIdGroupPair::group_id))
                .chain(permission.prefix_list_ids().iter().map(PrefixListId::prefix_list_id));
            peers.flatten().map(|peer| Self {
                protocol: permission.ip_protocol.clone().unwrap_or_default(),
                ports: permission.from_port.zip(permission.to_port),
                peer: peer.to_owned(),
            })
        });
        rules.collect()
    }

    pub(super) fn permission(&self) -> IpPermission {
        let (first, last) = self.ports.unzip();
        let permission = IpPermission::builder()
            .ip_protocol(&self.protocol)
            .set_from_port(first)
            .set_to_port(last);
        match &self.peer {
            id if id.starts_with("sg-") => {
                permission.user_id_group_pairs(UserIdGroupPair::builder().group_id(id).build())
            }
            id if id.starts_with("pl-") => {
                permission.prefix_list_ids(PrefixListId::builder().prefix_list_id(id).build())
            }
            range if range.contains(':') => {
                permission.ipv6_ranges(Ipv6Range::builder().cidr_ipv6(range).build())
            }
            range => permission.ip_ranges(IpRange::builder().cidr_ip(range).build()),
        }
        .build()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { protocol, ports, peer } = self;
        match ports.filter(|(first, _)| *first >= 0) {
            _ if protocol == "-1" => write!(formatter, "all, {peer}"),
            None => write!(formatter, "{protocol}, {peer}"),
            Some((first, last)) if first == last => write!(formatter, "{first}/{protocol}, {peer}"),
            Some((first, last)) => write!(formatter, "{first}-{last}/{protocol}, {peer}"),
        }
    }
}
