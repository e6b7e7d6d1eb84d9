//! The Auto Scaling groups that EKS creates for node groups.

use aws_sdk_autoscaling::types::{Filter, LaunchTemplate, Tag};
use keelyard_engine::Result;
use keelyard_engine::waiting::read_concurrently;

use super::scaling_attributes::Attribute;
use crate::account::Account;
use crate::errors::WithAction;
use crate::tags::{self, Retag, TagMap};

pub(crate) const REBALANCING: &str = "AZRebalance";
/// This tag on an Auto Scaling group tells keelyard's suspension from someone else's, which stays.
pub(crate) const SUSPENDED_TAG: &str = "keelyard-suspended";
const NAMES_PER_CALL: usize = 50;
const TAGS_PER_CALL: usize = 25;

#[derive(Clone)]
pub(crate) struct AutoScalingGroup {
    pub(crate) name: String,
    pub(crate) tags: TagMap,
    pub(crate) size: u32,
    /// The ids of the instances that are not terminating.
    pub(crate) instances: Vec<String>,
    pub(crate) suspended_processes: Vec<String>,
    /// The ARNs of the target groups with which the group registers its instances.
    pub(crate) target_groups: Vec<String>,
    /// The names of the Classic Load Balancers with which the group registers its instances.
    pub(crate) load_balancers: Vec<String>,
    pub(crate) changed_attributes: Vec<Attribute>,
}

impl AutoScalingGroup {
    pub(crate) async fn all(account: &Account, names: Vec<String>) -> Result<Vec<Self>> {
        let batches = read_concurrently(names.chunks(NAMES_PER_CALL).map(async |names| {
            let request = account
                .auto_scaling
                .describe_auto_scaling_groups()
                .set_auto_scaling_group_names(Some(names.to_vec()));
            Ok(request
                .into_paginator()
                .items()
                .send()
                .try_collect()
                .await
                .action("autoscaling:DescribeAutoScalingGroups")?)
        }));
        let groups = batches.await?.into_iter().flatten().filter_map(|group| {
            Some(Self {
                tags: tags::collect(group.tags().iter().map(|tag| (tag.key(), tag.value()))),
                size: group.desired_capacity.unwrap_or_default().unsigned_abs(),
                instances: group
                    .instances()
                    .iter()
                    .filter(|it| {
                        it.lifecycle_state()
                            .is_none_or(|state| !state.as_str().starts_with("Terminat"))
                    })
                    .filter_map(|it| it.instance_id.clone())
                    .collect(),
                suspended_processes: group
                    .suspended_processes()
                    .iter()
                    .filter_map(|it| it.process_name.clone())
                    .collect(),
                changed_attributes: Attribute::changed_in(&group),
                target_groups: group.target_group_arns.unwrap_or_default(),
                load_balancers: group.load_balancer_names.unwrap_or_default(),
                name: group.auto_scaling_group_name?,
            })
        });
        Ok(groups.collect())
    }

    /// Whether the group terminates instances to balance its Availability Zones.
    pub(crate) fn rebalances(&self) -> bool {
        self.suspended_processes.iter().all(|it| it != REBALANCING)
    }

    /// The names of the groups that have the cluster's tag, with or without a node group.
    pub(crate) async fn names_in_cluster(account: &Account) -> Result<Vec<String>> {
        let key = format!("kubernetes.io/cluster/{}", account.names.cluster);
        let request = account.auto_scaling.describe_auto_scaling_groups();
        let pages =
            request.filters(Filter::builder().name("tag-key").values(key).build()).into_paginator();
        let all = pages.items().send().try_collect().await;
        let all = all.action("autoscaling:DescribeAutoScalingGroups")?;
        Ok(all.into_iter().filter_map(|it| it.auto_scaling_group_name).collect())
    }

    /// The ids of the launch templates that the region's groups use, apart from the groups `except`.
    pub(crate) async fn templates_in_use(
        account: &Account,
        except: &[&String],
    ) -> Result<Vec<String>> {
        let pages = account.auto_scaling.describe_auto_scaling_groups().into_paginator();
        let all = pages.items().send().try_collect().await;
        let mut all = all.action("autoscaling:DescribeAutoScalingGroups")?;
        all.retain(|it| it.auto_scaling_group_name.as_ref().is_none_or(|it| !except.contains(&it)));
        let templates = all.iter().flat_map(|group| {
            let mixed = group.mixed_instances_policy().and_then(|it| it.launch_template());
            let overrides = mixed.into_iter().flat_map(LaunchTemplate::overrides);
            (overrides.map(|it| it.launch_template_specification())).chain([
                group.launch_template(),
                mixed.and_then(|it| it.launch_template_specification()),
            ])
        });
        Ok(templates.filter_map(|it| it?.launch_template_id.clone()).collect())
    }

    /// New instances inherit each tag for which `propagates` holds.
    pub(crate) async fn retag(
        &self,
        account: &Account,
        Retag { remove, set }: Retag,
        propagates: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let tag = |key: &str| {
            Tag::builder().resource_type("auto-scaling-group").resource_id(&self.name).key(key)
        };
        for keys in remove.chunks(TAGS_PER_CALL) {
            let tags = keys.iter().map(|key| tag(key).build()).collect();
            let request = account.auto_scaling.delete_tags().set_tags(Some(tags));
            request.send().await.action("autoscaling:DeleteTags")?;
        }
        let set: Vec<_> = set
            .iter()
            .map(|(key, value)| tag(key).value(value).propagate_at_launch(propagates(key)).build())
            .collect();
        for tags in set.chunks(TAGS_PER_CALL) {
            let request =
                account.auto_scaling.create_or_update_tags().set_tags(Some(tags.to_vec()));
            request.send().await.action("autoscaling:CreateOrUpdateTags")?;
        }
        Ok(())
    }
}
