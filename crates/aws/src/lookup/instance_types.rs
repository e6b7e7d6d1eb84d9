//! The instance types of each pool, and the AMI type that fits them.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow, bail, ensure};
use aws_sdk_ec2::types::{
    ArchitectureType, EbsOptimizedSupport, GpuInfo, InstanceType, InstanceTypeInfo,
};
use keelyard_cloud::sorted;
use keelyard_engine::Result;
use keelyard_engine::waiting::read_concurrently;
use keelyard_spec::eks::{AmiType, Eks, ExistingTemplate, Family, Processor};
use keelyard_spec::{Cluster, Diagnostic, Pool, rules};

use super::offerings::Offerings;
use crate::account::Account;
use crate::errors::{IfFound, WithAction, required};
use crate::kinds::pool::CustomTemplate;

pub(super) const TYPES_PER_CALL: usize = 100;

#[derive(Clone)]
pub(crate) struct InstanceConfig {
    /// Empty if the user's launch template names the instance type.
    pub(crate) instance_types: Vec<String>,
    /// The instance types that nodes may have, wherever they are named.
    pub(crate) launched: Vec<LaunchedType>,
    pub(crate) ami_type: AmiType,
    pub(crate) custom_template: Option<CustomTemplate>,
}

#[derive(Clone)]
pub(crate) struct LaunchedType {
    pub(crate) name: String,
    pub(crate) vcpus: u32,
}

/// EC2's descriptions of some instance types, by name.
pub(crate) struct InstanceTypes(BTreeMap<String, InstanceTypeInfo>);

impl InstanceTypes {
    pub(crate) async fn read(account: &Account, names: &[String]) -> Result<Self> {
        let batches = read_concurrently(names.chunks(TYPES_PER_CALL).map(async |names| {
            let names = names.iter().map(|name| InstanceType::from(name.as_str())).collect();
            let request = account.ec2.describe_instance_types().set_instance_types(Some(names));
            let all = request.into_paginator().items().send().try_collect().await;
            Ok(all.action("ec2:DescribeInstanceTypes")?)
        }));
        let all = batches.await?.into_iter().flatten();
        Ok(Self(all.filter_map(|it| Some((it.instance_type()?.to_string(), it))).collect()))
    }

    pub(crate) fn lacks_ebs_optimization(&self, name: &str) -> bool {
        let support = self.0.get(name).and_then(|it| it.ebs_info()?.ebs_optimized_support());
        support == Some(&EbsOptimizedSupport::Unsupported)
    }

    /// What an AMI must support to run on each of the types.
    pub(crate) fn processor(&self, names: &[String]) -> Processor {
        let each = || names.iter().filter_map(|name| self.0.get(name)).map(processor);
        Processor {
            is_arm: each().any(|it| it.is_arm),
            has_nvidia: each().any(|it| it.has_nvidia),
            has_neuron: each().any(|it| it.has_neuron),
        }
    }
}

/// A user's launch template, and the instance type that it names.
type TemplateAndType = (CustomTemplate, Option<String>);

pub(super) async fn of(
    account: &Account,
    file: &Cluster,
) -> Result<(BTreeMap<String, InstanceConfig>, Offerings)> {
    let templates =
        read_concurrently(file.pools.values().map(async |pool| match &pool.eks.launch_template {
            Some(custom) => template(account, custom).await.map(Some),
            None => Ok(None),
        }))
        .await?;
    let pools = || file.pools.iter().zip(&templates);
    let all =
        sorted(pools().flat_map(|((_, pool), template)| instance_types(pool, template.as_ref())));
    let (described, offerings) =
        futures::try_join!(InstanceTypes::read(account, &all), Offerings::of(account, &all))?;
    let each = pools().map(|((name, pool), template)| {
        let unsupported = instance_types(pool, None).into_iter().find(|it| described.lacks_ebs_optimization(it));
        if let Some(instance_type) = unsupported.filter(|_| template.is_none() && pool.eks.template.ebs_optimized)
        {
            return Err(anyhow!(
                "pool {name}: {instance_type} cannot be EBS-optimized; set `eks.ebsOptimized: false`"
            )
            .into());
        }
        Ok((
            name.to_string(),
            instance_config(pool, template.as_ref(), &described)
                .with_context(|| format!("pool {name}"))?,
        ))
    });
    Ok((each.collect::<Result<_>>()?, offerings))
}

fn instance_types(pool: &Pool, template: Option<&TemplateAndType>) -> Vec<String> {
    let fallback = || {
        vec![
            template
                .and_then(|(_, instance_type)| instance_type.as_deref())
                .unwrap_or(Eks::DEFAULT_MACHINE)
                .to_owned(),
        ]
    };
    pool.machine.as_deref().cloned().unwrap_or_else(fallback)
}

fn processor(instance_type: &InstanceTypeInfo) -> Processor {
    let mut gpus = instance_type.gpu_info().into_iter().flat_map(GpuInfo::gpus);
    Processor {
        is_arm: instance_type
            .processor_info()
            .is_some_and(|it| it.supported_architectures().contains(&ArchitectureType::Arm64)),
        has_nvidia: gpus.any(|gpu| gpu.manufacturer() == Some("NVIDIA")),
        has_neuron: instance_type.neuron_info().is_some()
            || instance_type.inference_accelerator_info().is_some(),
    }
}

fn instance_config(
    pool: &Pool,
    template: Option<&TemplateAndType>,
    described: &InstanceTypes,
) -> anyhow::Result<InstanceConfig> {
    if let Some((custom, instance_type)) = template {
        if let Some(instance_type) = instance_type.as_ref().filter(|_| pool.machine.is_some()) {
            bail!(
                "the launch template {} already names the instance type {instance_type}; remove `machine`",
                custom.id
            );
        }
        let has_version = pool.eks.release.is_some() || pool.eks.kubernetes.is_some();
        ensure!(
            !(custom.has_ami && has_version),
            "the launch template {} already names an AMI; remove `release` and `kubernetes`",
            custom.id
        );
        ensure!(
            custom.has_ami || pool.eks.family() != Family::Custom,
            "the launch template {} names no AMI, which `os: custom` needs",
            custom.id
        );
    }
    let names = instance_types(pool, template);
    let each = names.iter().map(|name| {
        described
            .0
            .get(name)
            .map(|it| (name, processor(it)))
            .with_context(|| format!("this region does not offer the instance type {name}"))
    });
    let each = each.collect::<anyhow::Result<Vec<_>>>()?;
    let all = described.processor(&names);
    let span = pool.machine.as_ref().map(|it| it.span).or(pool
        .eks
        .launch_template
        .as_ref()
        .map(|it| it.span));
    let mismatch =
        |message| Diagnostic::error(rules::ARCH_AMI_MISMATCH, span.unwrap_or_default(), message);
    let [arm, x86] = [true, false]
        .map(|is_arm| each.iter().find(|(_, it)| it.is_arm == is_arm).map(|(name, _)| name));
    if let Some((arm, x86)) = arm.zip(x86) {
        bail!(
            mismatch(format!("{arm} is Arm and {x86} is x86-64, and no AMI runs on both"))
                .help("put them in separate pools")
        );
    }
    let ami_type =
        pool.eks.ami_type.as_deref().cloned().unwrap_or_else(|| pool.eks.os().ami_type(all));
    if let Some(instance_type) =
        arm.or(x86).filter(|_| ami_type.family != Family::Custom && ami_type.is_arm() != all.is_arm)
    {
        let kind = if all.is_arm { "Arm" } else { "x86-64" };
        bail!(
            mismatch(format!("{ami_type} does not run on {instance_type}, which is {kind}"))
                .help("change the instance type or the AMI type")
        );
    }
    let is_in_template = template.is_some_and(|(_, instance_type)| instance_type.is_some());
    let launched = names.iter().map(|name| {
        let vcpus = described.0[name].v_cpu_info().and_then(|it| it.default_v_cpus);
        LaunchedType { name: name.clone(), vcpus: vcpus.unwrap_or_default().unsigned_abs() }
    });
    Ok(InstanceConfig {
        launched: launched.collect(),
        instance_types: if is_in_template { Vec::new() } else { names.clone() },
        ami_type,
        custom_template: template.map(|(custom, _)| custom.clone()),
    })
}

async fn template(
    account: &Account,
    ExistingTemplate { id, version }: &ExistingTemplate,
) -> Result<TemplateAndType> {
    let asked = version.map_or("$Latest".to_owned(), |version| version.to_string());
    let request = account
        .ec2
        .describe_launch_template_versions()
        .launch_template_id(id.as_str())
        .versions(&asked);
    let reply = request.send().await.action("ec2:DescribeLaunchTemplateVersions").if_found()?;
    let found = reply.and_then(|reply| reply.launch_template_versions?.pop());
    let found = found.ok_or_else(|| {
        anyhow!("{} has no launch template {id} with a version {asked}", account.names.region)
    })?;
    if found.launch_template_name().is_some_and(|name| account.names.is_unique(name)) {
        return Err(anyhow!(
            "the launch template {id} is keelyard's own, and is deleted when its pool is replaced; name a copy of it"
        )
        .into());
    }
    let data = required(found.launch_template_data, "template data")?;
    let custom = CustomTemplate {
        id: id.to_string(),
        version: required(found.version_number, "version")?.to_string(),
        is_pinned: version.is_some(),
        has_ami: data.image_id.is_some(),
    };
    Ok((custom, data.instance_type.map(|it| it.to_string())))
}
