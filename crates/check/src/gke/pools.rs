//! Rules for a GKE node pool.

use keelyard_spec::gke::{Channel, Gke};
use keelyard_spec::rules;
use keelyard_spec::{
    CountOrPercent, Diagnostic, Diagnostics, KubernetesVersion, Name, Pool, Spanned, quoted,
};

use super::cluster;
use crate::findings::{Positioned, invalid, unsupported};

const SMALLEST_DISK: u32 = 12;
/// The minor and patch version from which GKE needs a larger disk, and that disk's size.
const LARGER_DISKS: ((u64, u64), u32) = ((36, 3), 15);
const LARGEST_DISK: u32 = 64 << 10;
/// See <https://cloud.google.com/vpc/docs/add-remove-network-tags>.
const MAX_NETWORK_TAGS: usize = 61;
/// See <https://cloud.google.com/kubernetes-engine/quotas>.
const MAX_NODES_IN_A_ZONE: u64 = 1000;
/// The limits in bytes on one metadata value, and on all keys and values. See `NodeConfig.metadata`.
const METADATA_LIMITS: (usize, usize) = (32 << 10, 512 << 10);
const RESERVED_METADATA: &str = "cluster-location cluster-name cluster-uid common-psm1 configure-sh \
    containerd-configure-sh disable-address-manager enable-os-login gci-ensure-gke-docker gci-metrics-enabled \
    gci-update-strategy install-ssh-psm1 instance-template k8s-node-setup-psm1 kube-env startup-script user-data \
    user-profile-psm1 windows-startup-script-ps1";

pub(super) fn check(name: &Spanned<Name>, pool: &Pool, gke: &Gke, report: &mut Diagnostics) {
    super::starts_with_a_letter(name, report);
    pool.zones.iter().for_each(|zones| cluster::zones(zones, &gke.location, report));
    pool.max_pods.iter().for_each(|count| cluster::max_pods(*count, report));
    network_tags(pool, report);
    machine(pool, report);
    metadata(pool, report);
    report.extend(pool.gke.service_account.as_ref().and_then(super::service_account::of_nodes));
    size(pool, gke, report);
    upgrades(pool, gke, report);
}

fn machine(pool: &Pool, report: &mut Diagnostics) {
    if let Some(machines) =
        pool.machine.as_ref().filter(|all| !matches!(&all[..], [one] if Name::new(one).is_some()))
    {
        report.push(invalid(
            machines.span,
            "a GKE pool needs exactly one valid machine type",
            "write one machine type, such as `e2-standard-4`",
        ));
    }
    if let Some(count) = pool.gke.gpu.as_ref().map(|gpu| gpu.count).filter(|count| count.value == 0)
    {
        report.push(invalid(count.span, "`count` cannot be 0", "use 1 or more, or remove `gpu`"));
    }
}

/// See `NodeConfig.disk_size_gb`.
/// <https://github.com/googleapis/googleapis/blob/master/google/container/v1/cluster_service.proto>
pub(super) fn disk(pool: &Pool, version: KubernetesVersion, report: &mut Diagnostics) {
    let Some(disk) = &pool.disk else { return };
    if let Some(r#type) = disk.r#type.as_ref().filter(|it| !is_disk_type(it)) {
        report.push(invalid(
            r#type.span,
            format!("{} is not a disk type of Compute Engine", quoted(r#type)),
            "use a type such as `pd-balanced`, `pd-ssd` or `hyperdisk-balanced`",
        ));
    }
    let Some(size) = disk.size else { return };
    let (first, smallest) = LARGER_DISKS;
    if *size < SMALLEST_DISK {
        let help = format!("use {smallest} GiB or more");
        report.push(invalid(size.span, "this disk is too small for a node", help));
    } else if *size > LARGEST_DISK {
        let help = format!("use at most {LARGEST_DISK}; the size is in GiB");
        report.push(invalid(size.span, "this disk is too large for Compute Engine", help));
    } else if *size < smallest && version.minor >= first.0 {
        let is_certain = (version.minor, version.patch.unwrap_or_default()) > first;
        let message = format!(
            "from 1.{}.{} on, GKE needs a disk of at least {smallest} GiB",
            first.0, first.1
        );
        let found = Diagnostic::error_if(is_certain, rules::GKE_LIMIT, size.span, message);
        report.push(found.help(format!("use {smallest} GiB or more")));
    }
}

pub(super) fn is_disk_type(name: &str) -> bool {
    name.starts_with("pd-") || name.starts_with("hyperdisk-")
}

fn network_tags(pool: &Pool, report: &mut Diagnostics) {
    let tags = &pool.gke.network_tags;
    for tag in tags {
        super::starts_with_a_letter(tag, report);
    }
    if let Some(tag) = tags.get(MAX_NETWORK_TAGS) {
        let message = "a VM may have 64 network tags, and GKE and keelyard add three of their own";
        let found = Diagnostic::error(rules::GKE_LIMIT, tag.span, message);
        report.push(found.help(format!("use at most {MAX_NETWORK_TAGS}")));
    }
}

fn metadata(pool: &Pool, report: &mut Diagnostics) {
    let ((largest, room), mut total) = (METADATA_LIMITS, 0);
    for (key, value) in pool.gke.metadata.iter() {
        let fitted = total < room;
        total += key.len() + value.len();
        if value.len() > largest || fitted && total >= room {
            let message = "GKE allows 32 KiB for one metadata value, and less than 512 KiB for all";
            let found = Diagnostic::error(rules::GKE_LIMIT, key.span, message);
            report.push(found.help("put the content in a ConfigMap or in Cloud Storage"));
        }
        let is_key = (1..128).contains(&key.len())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !is_key {
            report.push(invalid(
                key.span,
                format!("{} is not a valid metadata key", quoted(key)),
                "use up to 127 letters, digits, `-` and `_`",
            ));
        } else if RESERVED_METADATA.split(' ').any(|it| it == key.as_str()) {
            report.push(invalid(
                key.span,
                format!("GKE sets {} itself", quoted(key)),
                "use a DaemonSet to set up nodes",
            ));
        }
    }
}

fn size(pool: &Pool, gke: &Gke, report: &mut Diagnostics) {
    let size = pool.size;
    if gke.nodes(pool).1 > MAX_NODES_IN_A_ZONE * u64::from(gke.zone_count(pool)) {
        let message = format!("GKE allows a node pool {MAX_NODES_IN_A_ZONE} nodes in each zone");
        let found = Diagnostic::warning(rules::GKE_LIMIT, size.span, message);
        report.push(found.help("use more zones, or split the pool"));
    }
    if size.min < size.max {
        return;
    }
    let reason = "a pool of a fixed size has no autoscaler";
    unsupported(
        "a pool of a fixed size",
        pool.gke.location_policy.position(),
        "locationPolicy",
        reason,
        report,
    );
    let zones = gke.zone_count(pool) as usize;
    if !size.per_zone && !(size.max as usize).is_multiple_of(zones) {
        let start = (size.max as usize).next_multiple_of(zones);
        report.push(
            Diagnostic::warning(rules::UNEVEN_SIZE, size.span, format!("GKE creates the same number of nodes in each of {zones} zones, so this pool starts \
             with {start}"))
                .help(format!("the autoscaler removes the extra nodes once they are idle; use a multiple of \
                 {zones}, or change `zones`")),
        );
    }
}

fn upgrades(pool: &Pool, gke: &Gke, report: &mut Diagnostics) {
    let (surge, unavailable) = (pool.rollout.max_surge, pool.rollout.max_unavailable);
    match (surge.filter(|it| it.value == 0), unavailable.map(|it| (it.value, it.span))) {
        (_, Some((CountOrPercent::Percent(_), span))) => {
            report.push(invalid(
                span,
                "GKE does not accept a percentage here",
                "write a number of nodes",
            ));
        }
        (Some(none), None | Some((CountOrPercent::Count(0), _))) => report.push(
            Diagnostic::error(
                rules::SURGE_BOTH_ZERO,
                none.span,
                "an upgrade could neither add a node nor remove one",
            )
            .help("raise `maxSurge` or `maxUnavailable`"),
        ),
        _ => {}
    }
    let limits = &pool.gke.timeouts;
    crate::pools::timeouts([limits.create, limits.update, limits.delete], report);
    let is_in_a_channel = gke.channel.is_none_or(|it| *it != Channel::None);
    if !*pool.gke.auto_repair && is_in_a_channel {
        let message =
            "GKE may refuse to turn off auto-repair in a cluster that is in a release channel";
        report.push(
            Diagnostic::warning(
                rules::CHANNEL_NEEDS_AUTO_REPAIR,
                pool.gke.auto_repair.span,
                message,
            )
            .help("remove this setting, or set `gke.channel: none`"),
        );
    }
    if !*pool.gke.auto_upgrade && is_in_a_channel {
        report.push(
            Diagnostic::error(
                rules::CHANNEL_NEEDS_AUTO_UPGRADE,
                pool.gke.auto_upgrade.span,
                "GKE requires auto-upgrade in a cluster that is in a release channel",
            )
            .help("remove this setting, or set `gke.channel: none`"),
        );
    }
}
