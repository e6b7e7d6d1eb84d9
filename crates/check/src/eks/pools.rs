//! Rules for an EKS pool's instance types, rollout and launch template.

use keelyard_spec::eks::{Eks, Family};
use keelyard_spec::rules;
use keelyard_spec::{
    Cluster, CountOrPercent, Diagnostic, Diagnostics, Pool, Span, Strategy, Timeouts,
};

use crate::findings::{Exclusive, Positioned, invalid, keys_of, unsupported};

const MAX_INSTANCE_TYPES: usize = 20;
const MAX_UNAVAILABLE: u32 = 100;

pub(super) fn check(file: &Cluster, eks: &Eks, report: &mut Diagnostics) {
    for pool in file.pools.values() {
        machines(pool, report);
        rollout(pool, report);
        launch_template(pool, report);
    }
    for (name, pool) in file.pools.iter().filter(|(_, pool)| pool.eks.family() == Family::Windows) {
        windows(name.span, pool, file, eks, report);
    }
}

fn machines(pool: &Pool, report: &mut Diagnostics) {
    if pool.size.max == 0 {
        report.push(
            Diagnostic::error(
                rules::MIN_ABOVE_DESIRED,
                pool.size.span,
                "EKS does not allow a node group whose `max` is 0",
            )
            .help("write `{min: 0, max: 1}`"),
        );
    }
    if let Some(machines) =
        pool.machine.as_ref().filter(|it| !(1..=MAX_INSTANCE_TYPES).contains(&it.len()))
    {
        let message = format!("this pool has {} instance types", machines.len());
        report.push(invalid(machines.span, message, format!("list 1 to {MAX_INSTANCE_TYPES}")));
    }
}

fn rollout(pool: &Pool, report: &mut Diagnostics) {
    let rollout = &pool.rollout;
    let force = pool.eks.force_update;
    let is_idle = *force && *rollout.strategy != Strategy::Cloud;
    let reason = "only `rollout.strategy: cloud` has a rolling update to force";
    unsupported(
        "a pool with `strategy: replace`",
        is_idle.then_some(force.span),
        "forceUpdate",
        reason,
        report,
    );
    if let Some(portion) = rollout
        .max_unavailable
        .filter(|it| matches!(it.value, CountOrPercent::Count(count) if count > MAX_UNAVAILABLE))
    {
        report.push(invalid(
            portion.span,
            "EKS cannot update this many nodes at once",
            format!("use at most {MAX_UNAVAILABLE}, or a percentage"),
        ));
    }
    let Timeouts { create, update, delete } = *pool.eks.timeouts;
    crate::pools::timeouts([create, update, delete], report);
}

fn launch_template(pool: &Pool, report: &mut Diagnostics) {
    let template = &pool.eks.template;
    let own = Exclusive {
        key: "launchTemplate",
        position: pool.eks.launch_template.position(),
        reason: "keelyard never changes your own launch template",
    };
    own.excludes(keys_of(template).chain(super::user_data::kubelet_keys(pool)), report);
    if let Some((template, disk)) = own.position.zip(pool.disk.position()) {
        report.push(
            Diagnostic::error(
                rules::DISK_SIZE_IGNORED,
                disk,
                "`disk` cannot be set with `launchTemplate`",
            )
            .related(template, "the template")
            .help("only the template's block device mappings apply; set the size there"),
        );
    }

    let joins = template.cluster_security_group;
    if !*joins && template.security_groups.is_empty() {
        let help =
            "list groups that allow that traffic in `securityGroups`, or remove this setting";
        report.push(invalid(
            joins.span,
            "without a security group, the nodes cannot reach the control plane",
            help,
        ));
    }
    let (enabled, hops) = (template.metadata.enabled, template.metadata.hop_limit);
    if !(1..=64).contains(&hops.value) {
        report.push(invalid(hops.span, format!("`hopLimit` cannot be {hops}"), "use 1 to 64"));
    }
    if !*enabled {
        report.push(
            Diagnostic::warning(
                rules::NO_METADATA,
                enabled.span,
                "without the metadata service, a node has no IAM credentials with which to join \
                 the cluster",
            )
            .help("remove this setting; the default `hopLimit: 1` already stops pods from reaching the \
             service"),
        );
    }
}

fn windows(name: Span, pool: &Pool, file: &Cluster, eks: &Eks, report: &mut Diagnostics) {
    let mut of_cni =
        file.addons.managed.vpc_cni.iter().flat_map(|it| it.plugin.aws.addon.chart.values.iter());
    if !of_cni.any(|(key, value)| key.as_str() == "enableWindowsIpam" && value.value == "true") {
        report.push(
        Diagnostic::warning(
            rules::WINDOWS_IPAM,
            name,
            "Windows pods get no IP address until Windows IPAM is enabled in the VPC CNI plugin",
        )
        .help("set `enableWindowsIpam: \"true\"` in `addons.vpc-cni.values`"), );
    }
    let mut others = file.pools.values().filter(|other| other.eks.family() != Family::Windows);
    if let Some(arn) = &eks.role_of(&pool.eks).role.arn
        && others.any(|other| eks.role_of(&other.eks).role.arn.as_ref() == Some(arn))
    {
        let help = "EKS grants a role access for either Linux or Windows nodes; give this pool its own `role`";
        report.push(
            invalid(name, "this Windows pool shares its IAM role with a Linux pool", help)
                .related(arn.span, "the role"),
        );
    }
}
