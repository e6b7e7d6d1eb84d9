//! Rules for CIDR ranges, zones and subnets on EKS.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use ipnet::Ipv4Net;
use keelyard_spec::eks::{Eks, Nat, Vpc, Zones};
use keelyard_spec::rules;
use keelyard_spec::{
    Cluster, Diagnostic, Diagnostics, Network, Pool, Span, Spanned, overlap, quoted,
};

use crate::findings::{Exclusive, Positioned, invalid, unsupported};

/// In a /24 VPC, each of sixteen subnets is a /28, which is the smallest that AWS allows.
const VPC_PREFIXES: RangeInclusive<u8> = 16..=24;
const SERVICE_PREFIXES: RangeInclusive<u8> = 12..=24;
const ZONE_COUNTS: RangeInclusive<usize> = 2..=8;

pub(super) fn check(file: &Cluster, eks: &Eks, report: &mut Diagnostics) {
    let network = file.network.clone().unwrap_or_default();
    if !*eks.existing {
        services(&network, eks, report);
    }
    if eks.creates_vpc() {
        created_vpc(&network, eks, report);
        without_nat(file, eks, report);
    } else if let Some(vpc) = eks.vpc.as_ref().filter(|_| !*eks.existing) {
        existing_vpc(&network, eks, vpc, report);
    }
    file.pools.iter().for_each(|(name, pool)| subnets(name.span, pool, eks, report));
}

fn services(network: &Network, eks: &Eks, report: &mut Diagnostics) {
    let Some(range) = network.services else { return };
    let is_private = range.network().is_private() && range.broadcast().is_private();
    if !is_private || !SERVICE_PREFIXES.contains(&range.prefix_len()) {
        report.push(
            Diagnostic::error(
                rules::SERVICE_CIDR_RANGE,
                range.span,
                format!("EKS does not accept {range} as the Service range"),
            )
            .help("use a /12 to /24 within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16"),
        );
    }
    let vpc: Ipv4Net = Eks::DEFAULT_RANGE;
    if eks.creates_vpc() && network.nodes.is_none() && overlap(vpc, *range) {
        report.push(
            Diagnostic::error(
                rules::CIDR_OVERLAP,
                range.span,
                format!("`services` ({range}) overlaps the VPC ({vpc})"),
            )
            .help("use another range, or set `nodes`"),
        );
    }
}

fn created_vpc(network: &Network, eks: &Eks, report: &mut Diagnostics) {
    crate::network::size("nodes", network.nodes, &VPC_PREFIXES, report);
    let Some(zones) = &eks.zones else { return };
    if !ZONE_COUNTS.contains(&zones.count()) {
        let rule = if zones.count() < 2 { rules::SINGLE_AZ } else { rules::INVALID_VALUE };
        let message = format!("a cluster needs 2 to 8 zones, not {}", zones.count());
        report.push(
            Diagnostic::error(rule, zones.span, message)
                .help("a pool can still be limited to one zone with its own `zones`"),
        );
    }
    if let Zones::Named(names) = &zones.value {
        let mut seen = BTreeSet::new();
        for name in names {
            if !name.starts_with(eks.region.as_str()) {
                let message = format!("{} is not a zone of {}", quoted(name), eks.region);
                report.push(invalid(
                    name.span,
                    message,
                    format!("write a zone such as `{}a`", eks.region),
                ));
            } else if !seen.insert(name.as_str()) {
                report.push(invalid(
                    name.span,
                    format!("{} is listed twice", quoted(name)),
                    "use another zone",
                ));
            }
        }
    }
}

/// keelyard never gives nodes public IP addresses unless their pool asks for them.
fn without_nat(file: &Cluster, eks: &Eks, report: &mut Diagnostics) {
    let Some(nat) = eks.nat.filter(|nat| nat.value == Nat::None) else { return };
    for (name, _) in file.pools.iter().filter(|(_, pool)| !*pool.public) {
        let message = format!("the private nodes of `{name}` could not pull images or join");
        report.push(
            Diagnostic::error(rules::CONFLICTING_SETTINGS, name.span, message)
                .related(nat.span, "the private subnets have no route to the internet")
                .help("set `public: true` on the pool, or use `nat: single`"),
        );
    }
}

fn existing_vpc(network: &Network, eks: &Eks, vpc: &Spanned<Vpc>, report: &mut Diagnostics) {
    let given = Exclusive {
        key: "vpc",
        position: Some(vpc.span),
        reason: "keelyard never changes an existing VPC",
    };
    given.excludes(
        [
            ("nodes", network.nodes.position()),
            ("zones", eks.zones.position()),
            ("nat", eks.nat.position()),
        ],
        report,
    );
    if vpc.control_plane_subnets().len() < 2 {
        let key = if vpc.control_plane_subnets.is_empty() {
            "privateSubnets"
        } else {
            "controlPlaneSubnets"
        };
        report.push(
            Diagnostic::error(
                rules::SINGLE_AZ,
                vpc.span,
                "the control plane needs subnets in two zones",
            )
            .help(format!("list two or more subnets in `{key}`")),
        );
    }
}

fn subnets(name: Span, pool: &Pool, eks: &Eks, report: &mut Diagnostics) {
    if let Some(subnets) = &pool.eks.subnets {
        if eks.creates_vpc() {
            unsupported(
                "a VPC that keelyard creates",
                Some(subnets.span),
                "subnets",
                "`public` and `zones` select the pool's subnets",
                report,
            );
        } else if subnets.is_empty() {
            report.push(invalid(
                subnets.span,
                "the pool has no subnets",
                "list a subnet, or remove this setting",
            ));
        }
        let named = Exclusive {
            key: "subnets",
            position: Some(subnets.span),
            reason: "each subnet is already in one zone",
        };
        named.excludes([("zones", pool.zones.position())], report);
    } else if let Some(vpc) = eks.vpc.as_ref().filter(|vpc| vpc.subnets(*pool.public).is_empty()) {
        let key = if *pool.public { "publicSubnets" } else { "privateSubnets" };
        let error = invalid(
            name,
            format!("this pool needs `{key}`"),
            "list some in `eks.vpc`, or change the pool's `public`",
        );
        report.push(error.related(vpc.span, "the VPC has none"));
    }
    let Some(zones) = &pool.zones else { return };
    if zones.is_empty() {
        report.push(invalid(
            zones.span,
            "the pool has no zones",
            "list a zone, or remove this setting",
        ));
    }
    if let Some(Spanned { value: Zones::Named(known), span }) = &eks.zones {
        for zone in zones.iter().filter(|zone| known.iter().all(|it| it.value != **zone)) {
            let error = invalid(
                zones.span,
                format!("the cluster is not in {}", quoted(zone)),
                "use one of the cluster's zones",
            );
            report.push(error.related(*span, "the cluster's zones"));
        }
    }
}
