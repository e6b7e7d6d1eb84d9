//! The parts that EKS's node group requests share.

use aws_sdk_eks::types::{
    CapacityTypes, LaunchTemplateSpecification, NodeRepairConfig, NodegroupScalingConfig,
    NodegroupUpdateConfig, TaintEffect, UpdateLabelsPayload, UpdateTaintsPayload,
};
use keelyard_cloud::signed;
use keelyard_engine::{Job, Result};
use keelyard_spec::{Capacity, CountOrPercent, Effect, Size, Taint};

use super::launch_template::LaunchTemplate;
use super::live::LivePool;
use super::spec::{CustomTemplate, PoolSpec, TemplateSource};
use super::{ami, template_data};
use crate::account::Account;
use crate::clients::eks::node_group::{NodeGroup, TemplateRef};

pub(super) fn sizes(bounds: Size, size: Option<u32>) -> NodegroupScalingConfig {
    let sizes =
        NodegroupScalingConfig::builder().min_size(signed(bounds.min)).max_size(signed(bounds.max));
    sizes.set_desired_size(size.map(signed)).build()
}

pub(super) fn capacity(spec: &PoolSpec) -> Option<CapacityTypes> {
    spec.settings.capacity.map(|it| {
        if *it == Capacity::OnDemand { CapacityTypes::OnDemand } else { CapacityTypes::Spot }
    })
}

pub(super) fn taints<'a>(
    taints: impl IntoIterator<Item = &'a Taint>,
) -> Option<Vec<aws_sdk_eks::types::Taint>> {
    let taints = taints.into_iter().map(|Taint { key, value, effect }| {
        let effect = match effect {
            Effect::NoSchedule => TaintEffect::NoSchedule,
            Effect::PreferNoSchedule => TaintEffect::PreferNoSchedule,
            Effect::NoExecute => TaintEffect::NoExecute,
        };
        aws_sdk_eks::types::Taint::builder().key(key).value(value).effect(effect).build()
    });
    Some(taints.collect::<Vec<_>>()).filter(|taints| !taints.is_empty())
}

pub(super) fn label_changes(spec: &PoolSpec, group: &NodeGroup) -> UpdateLabelsPayload {
    let wanted = spec.labels();
    let mut payload = UpdateLabelsPayload::builder();
    for (key, value) in wanted.iter().filter(|(key, value)| group.labels.get(*key) != Some(value)) {
        payload = payload.add_or_update_labels(key, value);
    }
    for key in group.labels.keys().filter(|key| !wanted.contains_key(*key)) {
        payload = payload.remove_labels(key);
    }
    payload.build()
}

pub(super) fn taint_changes(spec: &PoolSpec, group: &NodeGroup) -> UpdateTaintsPayload {
    let wanted = spec.taints();
    let added = wanted.iter().filter(|taint| !group.taints.contains(taint));
    let removed = group
        .taints
        .iter()
        .filter(|taint| wanted.iter().all(|it| it.identity() != taint.identity()));
    let payload = UpdateTaintsPayload::builder().set_add_or_update_taints(taints(added));
    payload.set_remove_taints(taints(removed)).build()
}

pub(super) fn max_unavailable(spec: &PoolSpec) -> CountOrPercent {
    spec.settings.rollout.max_unavailable.map_or(CountOrPercent::Count(1), |portion| portion.value)
}

/// `live` gives the update strategy, which has no setting.
pub(super) fn update_config(spec: &PoolSpec, live: Option<&NodeGroup>) -> NodegroupUpdateConfig {
    let strategy = live.and_then(|it| it.described.update_config()?.update_strategy.clone());
    let config = NodegroupUpdateConfig::builder().set_update_strategy(strategy);
    match max_unavailable(spec) {
        CountOrPercent::Count(count) => config.max_unavailable(signed(count)),
        CountOrPercent::Percent(percent) => config.max_unavailable_percentage(signed(percent)),
    }
    .build()
}

/// `live` gives the thresholds and overrides, which have no setting.
pub(super) fn repair(spec: &PoolSpec, live: Option<&NodeGroup>) -> NodeRepairConfig {
    let is_on = spec.settings.eks.repair;
    let kept = live.and_then(|it| it.described.node_repair_config.clone()).filter(|_| is_on);
    let mut config = kept.unwrap_or_else(|| NodeRepairConfig::builder().build());
    config.enabled = Some(is_on);
    config
}

/// The version of the user's launch template to use. Unless the file pins a version, the pool keeps
/// that of `last`.
pub(super) fn custom_version<'a>(
    custom: &'a CustomTemplate,
    last: Option<&'a LivePool>,
) -> &'a str {
    let group = last
        .and_then(|pool| pool.group.as_ref())
        .filter(|group| group.ami_type.is_none() == custom.has_ami);
    let kept = group
        .and_then(|group| group.template.as_ref())
        .filter(|it| it.id == custom.id && !custom.is_pinned);
    kept.map_or(&custom.version, |it| &it.version)
}

/// Names the launch template version for the pool's next nodes, and creates it if keelyard manages
/// the template.
pub(super) async fn template(
    account: &Account,
    spec: &PoolSpec,
    last: Option<&LivePool>,
    job: &Job<'_>,
) -> Result<LaunchTemplateSpecification> {
    let (id, version) = match &spec.template_source {
        TemplateSource::Custom(custom) => {
            (custom.id.clone(), custom_version(custom, last).to_owned())
        }
        TemplateSource::Managed { .. } => {
            let data =
                template_data::complete_data(spec, ami::id(account, spec, last).await?, job)?;
            let TemplateRef { id, version, .. } =
                Box::pin(LaunchTemplate::ensure_version(account, spec, data, job)).await?;
            (id, version)
        }
    };
    Ok(LaunchTemplateSpecification::builder().id(id).version(version).build())
}
