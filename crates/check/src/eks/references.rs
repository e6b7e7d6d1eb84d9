//! Checks that each ID and ARN refers to the right type of resource.

use keelyard_spec::eks::{Arn, Eks, Id, Role};
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Spanned};

use super::principals;
use crate::findings::invalid;

/// A type of resource that has an ARN.
struct Kind {
    noun: &'static str,
    service: &'static str,
    resources: &'static [&'static str],
}

const ROLE: Kind = Kind { noun: "an IAM role", service: "iam", resources: &["role/"] };
const PRINCIPAL: Kind =
    Kind { noun: "an IAM role or user", service: "iam", resources: &["role/", "user/", "root"] };
const POLICY: Kind = Kind { noun: "an IAM policy", service: "iam", resources: &["policy/"] };
const KEY: Kind = Kind { noun: "a KMS key", service: "kms", resources: &["key/", "alias/"] };
const HOSTS: Kind =
    Kind { noun: "a host resource group", service: "resource-groups", resources: &["group/"] };

struct References<'a> {
    eks: &'a Eks,
    report: &'a mut Diagnostics,
}

pub(super) fn check(file: &Cluster, eks: &Eks, report: &mut Diagnostics) {
    if let Some(alias) = eks.kms_key.as_ref().filter(|arn| arn.resource().starts_with("alias/")) {
        report.push(invalid(
            alias.span,
            "EKS stores the key that an alias points to, so a plan could not compare it with the \
             alias",
            "use the ARN of the key itself",
        ));
    }
    let mut all = References { eks, report };
    all.arns(
        &ROLE,
        eks.assume_role.iter().flat_map(|it| [&it.arn].into_iter().chain(&it.plan_arn)),
    );
    all.arns(&PRINCIPAL, &file.eks_principals());
    all.arns(&KEY, &eks.kms_key);
    all.role(&eks.role);
    file.roles().for_each(|(role, _)| all.role(role));
    if let Some(vpc) = &eks.vpc {
        all.ids("vpc", [&vpc.id]);
        all.ids("subnet", vpc.private_subnets.iter().chain(&vpc.public_subnets));
        all.ids("subnet", &vpc.control_plane_subnets);
    }
    for pool in file.pools.values().map(|pool| &pool.eks) {
        all.ids("subnet", pool.subnets.iter().flat_map(|subnets| subnets.iter()));
        all.ids("lt", pool.launch_template.iter().map(|template| &template.id));
        all.ids("ami", &pool.template.image_id);
        all.ids("sg", &pool.template.security_groups);
        all.arns(&HOSTS, &pool.template.placement.host_resource_group);
        for device in pool.template.block_devices.values() {
            all.ids("snap", &device.snapshot);
            all.arns(&KEY, &device.kms_key);
        }
    }
}

impl Kind {
    fn refusal(&self, arn: &Spanned<Arn>, eks: &Eks) -> Option<Diagnostic> {
        let (region, partition) = (&eks.region, eks.region.partition());
        let Self { noun, service, resources } = self;
        let is_iam = *service == "iam";
        let own_region = if is_iam { "" } else { region.as_str() };
        let form = format!(
            "use an ARN like `arn:{partition}:{service}:{own_region}:ACCOUNT:{}…`",
            resources[0]
        );
        let is_resource = |kind: &&str| match arn.resource().strip_prefix(kind) {
            Some(name) if kind.ends_with('/') => !name.is_empty() && !name.ends_with('/'),
            rest => rest == Some(""),
        };
        let is_account = match arn.account() {
            "aws" => arn.resource().starts_with("policy/"),
            digits => digits.len() == 12 && digits.bytes().all(|it| it.is_ascii_digit()),
        };
        let name = arn.resource().rsplit('/').next().unwrap_or_default();
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c));
        let elsewhere =
            |message, help| invalid(arn.span, message, help).related(region.span, "the region");
        Some(if arn.service() != *service || !resources.iter().any(is_resource) {
            let mistaken = principals::mistaken(arn).filter(|_| resources.contains(&"role/"));
            mistaken.unwrap_or_else(|| {
                invalid(arn.span, format!("this is not the ARN of {noun}"), form)
            })
        } else if arn.partition() != partition {
            let help = format!("ARNs in that region start with `arn:{partition}:`");
            elsewhere(format!("this ARN is for a different partition than {region}"), help)
        } else if arn.account() == "*" || name.contains(['*', '?']) {
            invalid(arn.span, "this ARN cannot have a wildcard", "write each ARN in full")
        } else if !is_account {
            invalid(arn.span, "this ARN does not have a 12-digit account ID", form)
        } else if !is_name {
            invalid(
                arn.span,
                format!("this is not a valid name for {noun}"),
                "use letters, digits and `_+=,.@-`",
            )
        } else if arn.region() == own_region {
            return None;
        } else if is_iam {
            invalid(arn.span, "an IAM ARN has no region", form)
        } else {
            elsewhere(format!("this is {noun} of a different region than {region}"), form)
        })
    }
}

impl References<'_> {
    fn role(&mut self, role: &Role) {
        self.arns(&ROLE, &role.arn);
        self.arns(&POLICY, role.policies.iter().chain(&role.permissions_boundary));
    }

    fn arns<'a>(&mut self, kind: &Kind, arns: impl IntoIterator<Item = &'a Spanned<Arn>>) {
        for arn in arns {
            self.report.extend(kind.refusal(arn, self.eks));
        }
    }

    fn ids<'a>(&mut self, kind: &str, ids: impl IntoIterator<Item = &'a Spanned<Id>>) {
        for id in ids.into_iter().filter(|id| id.kind() != kind) {
            self.report.push(invalid(
                id.span,
                "this is the ID of another type of resource",
                format!("use an ID that starts with `{kind}-`"),
            ));
        }
    }
}
