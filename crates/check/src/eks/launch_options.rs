//! Rules for the launch template options that EC2 checks only when it launches an instance.

use keelyard_facts::ec2;
use keelyard_spec::eks::{Cpu, Family, Placement, TaggedResource, Tenancy};
use keelyard_spec::{Capacity, Cluster, Diagnostic, Diagnostics, Name, Pool, Span, rules};

use super::instance_types;
use crate::findings::{Exclusive, Positioned, invalid};

const MAX_PARTITIONS: u32 = 7;
const LONGEST_NAME: usize = 255;

pub(super) fn check(file: &Cluster, name: &Name, pool: &Pool, report: &mut Diagnostics) {
    let template = &pool.eks.template;
    let position_of =
        |path: &[&str]| file.position_of([&["pools", name.as_str(), "eks"], path].concat());
    placement(&template.placement, report);
    cpu(&template.cpu, report);
    public_key(pool, position_of(&["ssh", "key"]), report);
    for machine in instance_types::names(pool) {
        let Some(options) = ec2::launch_options(machine) else { continue };
        let Cpu { cores, threads_per_core } = *template.cpu;
        for (key, given, valid) in [
            ("cores", cores, options.cores),
            ("threadsPerCore", threads_per_core, options.threads_per_core),
        ] {
            if let Some(given) = given.filter(|it| !valid.is_empty() && !valid.contains(it)) {
                let valid: Vec<_> = valid.iter().map(u32::to_string).collect();
                let message = format!("`{key}` cannot be {given} on {machine}");
                report.push(refused(
                    given.span,
                    message,
                    format!("use one of {}", valid.join(", ")),
                ));
            }
        }
        if template.enclave && !options.has_enclaves {
            let message = format!("{machine} does not support Nitro Enclaves");
            let help = "use a larger Nitro instance type, or remove this setting";
            report.push(refused(position_of(&["enclave"]), message, help));
        }
    }
    let is_spot = pool.capacity.is_some_and(|it| it.value == Capacity::Spot);
    if !is_spot
        && template
            .tag_resources
            .iter()
            .flatten()
            .any(|it| *it == TaggedResource::SpotInstancesRequest)
    {
        // EC2 documents that the launch fails. The reports of it are not from managed node groups.
        let message =
            "an On-Demand instance may fail to launch, because it has no Spot request to tag";
        let found =
            Diagnostic::warning(rules::LAUNCH_OPTION, position_of(&["tagResources"]), message);
        report.push(found.help("remove `spot-instances-request`, or set `capacity: spot`"));
    }
    let names = [
        (["ssh", "key"], template.ssh.as_ref().and_then(|it| it.key.as_ref())),
        (["placement", "group"], template.placement.group.as_deref()),
    ];
    let is_name = |name: &String| name.is_ascii() && (1..=LONGEST_NAME).contains(&name.len());
    for (path, _) in names.iter().filter(|(_, name)| name.is_some_and(|it| !is_name(it))) {
        let help = format!("use 1 to {LONGEST_NAME} ASCII characters");
        report.push(invalid(position_of(path), "EC2 does not allow such a name", help));
    }
    if pool.eks.launch_template.as_ref().is_some_and(|it| it.version == Some(0)) {
        let span = position_of(&["launchTemplate", "version"]);
        report.push(invalid(span, "a launch template has no version 0", "versions start at 1"));
    }
}

fn refused(span: Span, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error(rules::LAUNCH_OPTION, span, message).help(help)
}

fn public_key(pool: &Pool, key_name: Span, report: &mut Diagnostics) {
    let Some(ssh) = &pool.eks.template.ssh else { return };
    let Some(key) = &ssh.public_key else { return };
    Exclusive { key: "publicKey", position: Some(key.span), reason: "a node has one key pair" }
        .excludes([("key", ssh.key.as_ref().map(|_| key_name))], report);
    // See <https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/create-key-pairs.html>.
    if pool.eks.family() == Family::Windows && !key.is_rsa() {
        let message = "EC2 does not support Ed25519 keys on Windows";
        report.push(refused(key.span, message, "use an RSA key"));
    }
}

fn placement(placement: &Placement, report: &mut Diagnostics) {
    let Placement { group, partition, tenancy, host_resource_group: hosts, .. } = placement;
    if let Some(partition) = partition {
        if group.is_none() {
            report.push(refused(
                partition.span,
                "a partition needs a placement group",
                "add `group`",
            ));
        } else if !(1..=MAX_PARTITIONS).contains(&partition.value) {
            let message = format!("a placement group has no partition {partition}");
            report.push(refused(partition.span, message, format!("use 1 to {MAX_PARTITIONS}")));
        }
    }
    let on_host = tenancy.filter(|it| it.value == Tenancy::Host).position();
    if let Some(span) = on_host.filter(|_| hosts.is_none()) {
        let message = "Auto Scaling uses Dedicated Hosts only through a host resource group";
        report.push(refused(span, message, "add `hostResourceGroup`, or use `dedicated`"));
    }
    Exclusive {
        key: "hostResourceGroup",
        position: hosts.position(),
        reason: "instances on Dedicated Hosts have the tenancy `host`, and no placement group",
    }
    .excludes(
        [
            ("tenancy", tenancy.position().filter(|_| on_host.is_none())),
            ("group", group.position()),
        ],
        report,
    );
}

fn cpu(cpu: &Cpu, report: &mut Diagnostics) {
    let (given, missing) = match (cpu.cores, cpu.threads_per_core) {
        (Some(cores), None) => (cores, "threadsPerCore"),
        (None, Some(threads)) => (threads, "cores"),
        _ => return,
    };
    let message = "EC2 needs both the number of cores and the number of threads per core";
    report.push(refused(given.span, message, format!("add `{missing}`")));
}
