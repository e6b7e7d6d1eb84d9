//! Rules for the EKS control plane, its API endpoints and its IAM roles.

use keelyard_spec::eks::{Eks, NodeRole};
use keelyard_spec::rules;
use keelyard_spec::{
    AccessLevel, Api, CloudName, Cluster, Diagnostic, Diagnostics, Span, Spanned, Tracked,
    is_private,
};

use crate::findings::{Exclusive, Positioned, invalid, keys_of};

/// The only retention periods that CloudWatch accepts, in days. See
/// <https://docs.aws.amazon.com/goto/WebAPI/logs/PutRetentionPolicy>.
const RETENTIONS: [u32; 22] = [
    1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922,
    3288, 3653,
];
const MAX_PUBLIC_RANGES: usize = 40;

pub(super) fn check(file: &Cluster, eks: &Eks, report: &mut Diagnostics) {
    let pinned = file.pools.values().filter_map(|pool| pool.eks.kubernetes);
    for version in pinned.chain([file.kubernetes]).filter(|version| version.patch.is_some()) {
        let help = format!("write `1.{}`", version.minor);
        report.push(invalid(version.span, "EKS chooses the patch version itself", help));
    }
    report.extend(eks.cluster_name.as_ref().and_then(cluster_name));
    let by_policy = file.access.iter().filter(|(_, it)| !*it.rbac);
    for (_, access) in by_policy.filter(|(_, it)| *it.level == AccessLevel::Plan) {
        let message = "only RBAC can grant the level `plan`";
        report.push(invalid(access.rbac.span, message, "remove this setting"));
    }
    if *eks.existing {
        existing_cluster(file, eks, report);
    } else {
        file.api.iter().for_each(|settings| api(settings, report));
        logs(eks, report);
    }
    existing_role(eks.role.arn.position(), &eks.role, report);
    let node_roles = file.pools.values().map(|pool| &pool.eks.role).chain([&eks.node_role]);
    node_roles
        .for_each(|role: &Tracked<NodeRole>| existing_role(role.role.arn.position(), role, report));
}

/// <https://docs.aws.amazon.com/eks/latest/APIReference/API_CreateCluster.html>
fn cluster_name(name: &Spanned<CloudName>) -> Option<Diagnostic> {
    let text = name.as_str();
    let is_valid = text.len() <= 100
        && text.starts_with(|it: char| it.is_ascii_alphanumeric())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
    let help = "use up to 100 letters, digits, `-` and `_`, starting with a letter or a digit";
    (!is_valid).then(|| invalid(name.span, "EKS does not accept this name for a cluster", help))
}

fn existing_cluster(file: &Cluster, eks: &Eks, report: &mut Diagnostics) {
    let (network, api) =
        (file.network.clone().unwrap_or_default(), file.api.clone().unwrap_or_default());
    let existing = Exclusive {
        key: "existing: true",
        position: Some(eks.existing.span),
        reason: "keelyard never changes an existing cluster or its network",
    };
    let settings = [
        ("network", network.nodes.position().or(network.services.position())),
        ("api", api.public.position().or(api.private.position()).or(api.allow.position())),
        ("zones", eks.zones.position()),
        ("nat", eks.nat.position()),
        (
            "controlPlaneSubnets",
            eks.vpc.as_ref().and_then(|it| it.control_plane_subnets.first()).map(|it| it.span),
        ),
        ("role", eks.role.position()),
        ("selfManagedAddons", eks.self_managed_addons.first().map(|it| it.span)),
        ("logs", eks.logs.position()),
        ("logRetention", eks.log_retention.position()),
        ("kmsKey", eks.kms_key.position()),
        ("deletionProtection", eks.deletion_protection.position()),
    ];
    existing.excludes(settings, report);
}

fn api(api: &Api, report: &mut Diagnostics) {
    let (private, public): (Vec<_>, Vec<_>) =
        api.allowed().into_iter().partition(|range| is_private(**range));
    if let Some(allow) = api.allow.as_ref().filter(|_| api.is_public() && public.is_empty()) {
        let help = "add a public range, or `0.0.0.0/0` for everyone; or remove `public: true`";
        report.push(invalid(
            allow.span,
            "none of these ranges is public, so none can reach the public endpoint",
            help,
        ));
    }
    if let Some(extra) = public.get(MAX_PUBLIC_RANGES).filter(|_| api.is_public()) {
        let message = format!("EKS allows at most {MAX_PUBLIC_RANGES} public ranges");
        report.push(invalid(extra.span, message, "merge some ranges into larger ones"));
    }
    let Some(off) = api.private.filter(|private| !private.value) else { return };
    if !api.is_public() {
        report.push(invalid(
            off.span,
            "the API would have no endpoint",
            "remove this setting, or set `public: true`",
        ));
    } else if let Some(range) = private.first() {
        let no_address = Exclusive {
            key: "private: false",
            position: Some(off.span),
            reason: "a private range can reach only the private endpoint",
        };
        no_address.excludes([(&*range.to_string(), Some(range.span))], report);
    } else if !public.is_empty() && public.iter().all(|range| range.prefix_len() > 0) {
        report.push(
            Diagnostic::warning(
                rules::API_CIDRS_LOCK_OUT_NODES,
                off.span,
                "nodes can join only if `allow` includes their public IP addresses",
            )
            .help("remove this setting, so that nodes reach the API inside the VPC"),
        );
    }
}

fn logs(eks: &Eks, report: &mut Diagnostics) {
    let Some(days) = eks.log_retention else { return };
    if eks.logs.as_ref().is_none_or(|logs| logs.is_empty()) {
        report.push(invalid(
            days.span,
            "`logRetention` has no effect, because no logs are enabled",
            "list log types in `logs`, or remove this setting",
        ));
    } else {
        retention(days, report);
    }
}

pub(super) fn retention(days: Spanned<u32>, report: &mut Diagnostics) {
    if *days != 0 && !RETENTIONS.contains(&days) {
        let choices = RETENTIONS.map(|days| days.to_string()).join(", ");
        report.push(invalid(
            days.span,
            format!("CloudWatch cannot keep logs for {days} days"),
            format!("use one of {choices}, or 0 for no limit"),
        ));
    }
}

fn existing_role<T>(arn: Option<Span>, role: &Tracked<T>, report: &mut Diagnostics) {
    let given =
        Exclusive { key: "arn", position: arn, reason: "keelyard never changes an existing role" };
    given.excludes(keys_of(role).filter(|(key, _)| *key != "arn"), report);
}
