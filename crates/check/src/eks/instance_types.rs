//! Rules for a pool's instance types.

use keelyard_facts::Architecture;
use keelyard_facts::ec2::{self, InstanceType};
use keelyard_spec::addons::VpcCni;
use keelyard_spec::eks::{Eks, Family};
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Pool, Span, Spanned, Target, rules};
use serde_json::Value;

/// With prefix delegation, EKS allows this many pods on all but the largest instance types.
const PODS_WITH_PREFIXES: u64 = 110;

/// The pool's instance types. The list is empty if the user's own launch template may set the type.
pub(crate) fn names(pool: &Pool) -> Vec<&str> {
    match (&pool.machine, &pool.eks.launch_template) {
        (Some(names), _) => names.iter().map(String::as_str).collect(),
        (None, Some(_)) => Vec::new(),
        (None, None) => vec![Eks::DEFAULT_MACHINE],
    }
}

/// The most pods without prefix delegation. Each ENI keeps one address for itself, and two pods use
/// the host network. See <https://github.com/awslabs/amazon-eks-ami/issues/76>.
fn eni_pod_limit(machine: InstanceType) -> u64 {
    u64::from(machine.interfaces) * u64::from(machine.addresses_per_interface.saturating_sub(1)) + 2
}

/// Where the VPC CNI's environment `variable` is turned on, either by its `setting` or in the
/// add-on's values.
pub(super) fn vpc_cni_switch(
    file: &Cluster,
    setting: fn(&VpcCni) -> Spanned<bool>,
    variable: &str,
) -> Option<Span> {
    let cni = file.addons.managed.vpc_cni.as_ref()?;
    let is_on = |value: &Value| *value == true || value == "true";
    let mut values = cni.plugin.aws.addon.chart.values.iter();
    let by_value = values
        .find(|(key, it)| key.as_str() == "env" && is_on(&it[variable]))
        .map(|(key, _)| key.span);
    setting(cni).then_some(setting(cni).span).or(by_value)
}

fn prefixes(file: &Cluster) -> Option<Span> {
    vpc_cni_switch(file, |it| it.prefixes, "ENABLE_PREFIX_DELEGATION")
}

/// Prefix delegation may also be on in a values file, or in an existing cluster.
fn may_have_prefixes(file: &Cluster) -> bool {
    prefixes(file).is_some()
        || file
            .addons
            .managed
            .vpc_cni
            .as_ref()
            .is_some_and(|it| !it.plugin.aws.addon.values_files.is_empty())
        || matches!(&file.target, Target::Eks(eks) if *eks.existing)
}

/// The most pods on one node. EKS uses the limit of the pool's smallest instance type.
pub(crate) fn pods(file: &Cluster, pool: &Pool) -> Option<u64> {
    let each = names(pool).into_iter().map(|name| ec2::instance_type(name).map(eni_pod_limit));
    let by_addresses = each.collect::<Option<Vec<_>>>()?.into_iter().min()?;
    let most =
        if may_have_prefixes(file) { by_addresses.max(PODS_WITH_PREFIXES) } else { by_addresses };
    Some(pool.max_pods.map_or(most, |count| count.value.into()))
}

pub(super) fn check(file: &Cluster, pool: &Pool, report: &mut Diagnostics) {
    let span = pool.machine.as_ref().map_or(pool.size.span, |it| it.span);
    let mut known = Vec::new();
    for name in names(pool) {
        match ec2::instance_type(name) {
            Some(machine) => known.push((name, machine)),
            None => {
                report.push(crate::machine_types::unknown(name, span, ec2::names(), ec2::as_of()));
            }
        }
    }
    architecture(pool, &known, report);

    if let Some((prefixes, (name, machine))) =
        prefixes(file).zip(known.iter().find(|(_, it)| !it.nitro))
    {
        let message = format!(
            "{name} is not a Nitro instance type, so it cannot use prefix delegation and runs at \
             most {} pods",
            eni_pod_limit(*machine)
        );
        report.push(
            Diagnostic::warning(rules::PREFIX_NEEDS_NITRO, span, message)
                .related(prefixes, "prefix delegation is turned on here")
                .help("use a newer instance family, such as `m6i`"),
        );
    }
    let smallest = known.iter().map(|(name, it)| (eni_pod_limit(*it), name)).min();
    if let Some((count, (room, name))) = pool.max_pods.zip(smallest)
        && u64::from(count.value) > room
        && !may_have_prefixes(file)
        && pool.eks.family() != Family::Windows
    {
        report.push(
            Diagnostic::warning(
                rules::ENI_POD_LIMIT,
                count.span,
                format!("{name} has IP addresses for {room} pods, not {count}"),
            )
            .help(format!("use {room} or fewer, or `vpc-cni: {{prefixes: true}}`")),
        );
    }
}

fn architecture(pool: &Pool, known: &[(&str, InstanceType)], report: &mut Diagnostics) {
    let [arm, x86] = [true, false].map(|is_arm| {
        known
            .iter()
            .find(|(_, it)| (it.architecture == Architecture::Arm64) == is_arm)
            .map(|(name, _)| *name)
    });
    let named = pool.eks.ami_type.as_ref().filter(|it| it.family != Family::Custom);
    let span =
        pool.machine.as_ref().map(|it| it.span).or(named.map(|it| it.span)).unwrap_or_default();
    let mismatch = |message| Diagnostic::error(rules::ARCH_AMI_MISMATCH, span, message);
    report.extend(match (arm, x86, named) {
        (Some(arm), Some(x86), _) => Some(
            mismatch(format!("{arm} is Arm and {x86} is x86-64, and no AMI runs on both"))
                .help("use a separate pool for each architecture"),
        ),
        (_, _, Some(image)) => {
            (if image.is_arm() { x86.map(|it| (it, "x86-64")) } else { arm.map(|it| (it, "Arm")) })
                .map(|(machine, kind)| {
                    mismatch(format!("{image} does not run on {machine}, which is {kind}"))
                        .related(image.span, "the AMI type")
                        .help(
                            "set `os` instead of `amiType`, so that keelyard picks the AMI for \
                             the instance types",
                        )
                })
        }
        (Some(arm), _, None) if pool.eks.family() == Family::Windows => Some(
            mismatch(format!("Windows does not run on {arm}, which is Arm"))
                .help("use an x86-64 instance type"),
        ),
        _ => None,
    });
}
