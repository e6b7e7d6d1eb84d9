//! Rules for EKS managed add-ons, and for the IAM roles of all add-ons.

use keelyard_spec::addons::{AwsAddon, Managed};
use keelyard_spec::eks::{CoreAddon, Eks};
use keelyard_spec::rules;
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Spanned, quoted};

use super::cluster::retention;
use crate::findings::{Exclusive, Positioned, invalid, keys_of, unsupported};
use crate::syntax::is_subdomain;

pub(super) fn check(file: &Cluster, eks: &Eks, report: &mut Diagnostics) {
    for (key, addon) in file.addons.managed() {
        let (subject, reason) = (
            format!("the add-on `{}`", key.value),
            "EKS installs this add-on, and a Helm chart belongs under `charts`",
        );
        unsupported(&subject, addon.chart.chart.position(), "chart", reason, report);
        unsupported(&subject, addon.chart.repo.position(), "repo", reason, report);
        let reason = match keelyard_addons::pods(file, key.value) {
            Some(pods) if pods.count > 0 => continue,
            Some(_) => "it must run on every node",
            None => {
                "keelyard does not know which values place this add-on, so set them in `values`"
            }
        };
        unsupported(&subject, addon.pool.position(), "pool", reason, report);
    }
    self_managed(file, eks, report);
    for (name, settings) in file.addons.others.0.iter() {
        other(name, settings, report);
        report.extend(settings.addon_name.as_ref().and_then(|it| installed_twice(file, it)));
    }
    let managed = &file.addons.managed;
    let driver = managed.ebs_csi.iter().map(|it| &it.plugin);
    for plugin in managed.vpc_cni.iter().map(|it| &it.plugin).chain(driver) {
        let borrowed = Exclusive {
            key: "useNodeRole",
            position: plugin.use_node_role.then_some(plugin.use_node_role.span),
            reason: "pods have only one IAM role",
        };
        borrowed.excludes([("role", plugin.aws.role.position())], report);
    }
    for AwsAddon { role, .. } in with_roles(file) {
        let given = Exclusive {
            key: "arn",
            position: role.role.arn.position(),
            reason: "keelyard never changes an existing role",
        };
        given.excludes(keys_of(role).filter(|(key, _)| !["arn", "identity"].contains(key)), report);
    }
    for days in file.addons.all().filter_map(|it| it.settings.log_retention) {
        retention(days, report);
    }
    let Some(snat) = super::instance_types::vpc_cni_switch(
        file,
        |it| it.external_snat,
        "AWS_VPC_K8S_CNI_EXTERNALSNAT",
    ) else {
        return;
    };
    for (name, pool) in file.pools.iter().filter(|(_, pool)| *pool.public) {
        let message = format!(
            "pods in the pool `{name}` cannot reach the internet unless they use the host network"
        );
        report.push(
            Diagnostic::warning(rules::EXTERNAL_SNAT_ON_PUBLIC_POOL, snat, message)
                .related(pool.public.span, "public subnets have no NAT gateway")
                .help("remove this setting, or make the pool private"),
        );
    }
}

fn self_managed(file: &Cluster, eks: &Eks, report: &mut Diagnostics) {
    for addon in &eks.self_managed_addons {
        let listed = file.addons.managed().filter(|(key, _)| key.value == addon.as_str());
        let own = Exclusive {
            key: "selfManagedAddons",
            position: Some(addon.span),
            reason: "either you or EKS manages an add-on",
        };
        own.excludes(listed.map(|(key, _)| (key.value, Some(key.span))), report);
    }
}

pub(super) fn with_roles(file: &Cluster) -> impl Iterator<Item = &AwsAddon> {
    file.addons.all().filter_map(|it| it.settings.aws)
}

/// An error if another entry of `addons` stands for the add-on whose `addonName` is `name`.
fn installed_twice(file: &Cluster, name: &Spanned<String>) -> Option<Diagnostic> {
    let others = &file.addons.others.0;
    let renamed =
        others.iter().filter_map(|(key, it)| Some((key.as_str(), it.addon_name.as_ref()?)));
    let renamed: Vec<_> = renamed.collect();
    let is_core = CoreAddon::ALL.iter().any(|it| it.as_str() == name.as_str());
    let is_a_key = file.addons.all().any(|it| {
        it.key.value == name.as_str() && renamed.iter().all(|(key, _)| *key != it.key.value)
    });
    let is_repeated = renamed.iter().any(|(_, it)| it.span != name.span && it.value == name.value);
    (is_core || is_a_key || is_repeated).then(|| {
        let message = format!("the cluster would have {} twice", quoted(name));
        Diagnostic::error(rules::CONFLICTING_SETTINGS, name.span, message)
            .help("keep one entry for it, under its own name if it is a networking add-on")
    })
}

fn other(
    key: &Spanned<String>,
    Managed { aws, addon_name, service_account }: &Managed,
    report: &mut Diagnostics,
) {
    let name = addon_name.as_ref().unwrap_or(key);
    if name.as_str() == "aws-ebs-csi-driver" {
        report.push(invalid(
            name.span,
            "keelyard calls this add-on `ebs-csi`",
            "use that name, so that the add-on gets its IAM role",
        ));
    } else if !is_subdomain(&name.replace('_', "-")) {
        report.push(invalid(
            name.span,
            "this is not a valid name for an EKS add-on",
            "use lower-case letters, digits, `-` and `_`",
        ));
    }
    match (service_account, aws.role.position()) {
        (None, Some(role)) => {
            report.push(invalid(
                role,
                "no service account would get this IAM role",
                "add `serviceAccount`",
            ));
        }
        (Some(account), _) if !account.splitn(2, '/').all(is_subdomain) => {
            report.push(invalid(
                account.span,
                "this is not a valid service account name",
                "write `NAMESPACE/NAME`, or `NAME`",
            ));
        }
        _ => {}
    }
}
