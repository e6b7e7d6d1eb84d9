//! The node groups, as pools.

use aws_sdk_eks::types::{CapacityTypes, NodeRepairConfig, NodegroupUpdateStrategies};
use keelyard_addons::CNI_POLICY;
use keelyard_cloud::pools::shown;
use keelyard_cloud::unless_empty;
use keelyard_rollout::RETIRING;
use keelyard_spec::eks::{Eks, Family};
use keelyard_spec::{CountOrPercent, Pool, overlay};
use serde_json::{Map, Value, json};

use super::observed::ObservedPool;
use super::roles::Use;
use super::{Importer, free_name, valid_name};
use crate::clients::eks::node_group::NodeGroup;
use crate::kinds::trust_policy::Trusted;
use crate::wanted::{node_policies, node_role_purpose};

/// The length of the time stamp and counter that Terraform appends to a `name_prefix`.
const TERRAFORM_SUFFIX: usize = 26;
/// This leaves room for a generation number in a node group's name.
const LONGEST_NAME: usize = 48;

pub(super) fn without_terraform_suffix(name: &str) -> &str {
    let split = name.len().checked_sub(TERRAFORM_SUFFIX).and_then(|at| name.split_at_checked(at));
    let generated = split.filter(|(_, suffix)| suffix.bytes().all(|it| it.is_ascii_hexdigit()));
    generated.map_or(name, |(prefix, _)| prefix)
}

/// Why no pool can describe `group`.
pub(super) fn obstacle(group: &NodeGroup) -> Option<String> {
    if !group.may_run_pods() {
        Some(format!("its status is {}", group.status))
    } else if !matches!(group.capacity, CapacityTypes::OnDemand | CapacityTypes::Spot) {
        Some(format!("`capacity` has no value for {}", group.capacity))
    } else {
        None
    }
}

/// A name for the pool that adopts `group`. No generation of the pool may need the name of one of
/// the cluster's `groups`.
pub(super) fn name_for(group: &NodeGroup, groups: &[NodeGroup], named: &[ObservedPool]) -> String {
    let stem = without_terraform_suffix(&group.name);
    let stem = valid_name(&stem[..stem.floor_char_boundary(LONGEST_NAME)]);
    let is_generation_of = |pool: &str, other: &NodeGroup| {
        let parts = other.name.rsplit_once('-');
        parts.is_some_and(|(stem, number)| stem == pool && number.parse::<u32>().is_ok())
    };
    free_name(if stem.is_empty() { "nodes" } else { &stem }, |name| {
        named.iter().all(|it| it.name != name)
            && !groups.iter().any(|it| is_generation_of(name, it))
    })
}

impl Importer<'_> {
    /// `pools`, and the role that they share.
    pub(super) fn pools(&self, has_cni_role: bool) -> Value {
        for group in &self.live.groups {
            let what = format!("the node group {}", group.name);
            if self.includes(&what, &group.tags) && !self.scope.owns(&group.tags) {
                obstacle(group).inspect(|reason| self.leave_out(&what, reason));
            }
        }
        let shared = self.pool_with_shared_role();
        let pools = self.live.pools.iter().map(|pool| {
            let mut settings = self.pool(pool);
            let is_own = match self.purpose_of(&pool.group.role) {
                Some(purpose) => purpose != node_role_purpose(self.family(pool), None),
                None => {
                    shared.is_none_or(|it| it.group.role != pool.group.role)
                        || self.family(pool) == Family::Windows
                }
            };
            if is_own {
                settings["eks"]["role"] = self.node_role(pool, Some(&pool.name), has_cni_role);
            }
            (pool.name.clone(), settings)
        });
        let pools: Map<_, _> = pools.collect();
        json!({"pools": pools, "eks": {"nodeRole": shared.map(|it| self.node_role(it, None, has_cni_role))}})
    }

    /// A pool that has the role of `eks.nodeRole`. Among other people's roles, that is the most used.
    fn pool_with_shared_role(&self) -> Option<&ObservedPool> {
        let pools = || self.live.pools.iter();
        let purpose = |pool: &ObservedPool| self.purpose_of(&pool.group.role);
        let ours =
            pools().find(|it| purpose(it) == Some(&node_role_purpose(self.family(it), None)));
        let others =
            pools().filter(|it| purpose(it).is_none() && self.family(it) != Family::Windows);
        let users =
            |pool: &&ObservedPool| pools().filter(|it| it.group.role == pool.group.role).count();
        ours.or_else(|| others.max_by_key(users).filter(|it| users(it) > 1 || pools().len() == 1))
    }

    /// The settings of the role of `pool`. `owner` names the pool if the role is to be its own.
    fn node_role(&self, pool: &ObservedPool, owner: Option<&str>, has_cni_role: bool) -> Value {
        let (arn, cni_policy) = (&pool.group.role, self.names.managed_policy(CNI_POLICY));
        let has_cni_policy =
            self.live.roles.get(arn).is_some_and(|it| it.policies.contains(&cni_policy));
        let (purpose, policies) =
            (node_role_purpose(self.family(pool), owner), node_policies(has_cni_policy));
        let mut r#use = Use::new(&purpose, Trusted::Service("ec2"), &policies);
        r#use.is_shared = self.live.groups.iter().filter(|it| it.role == *arn).any(|group| {
            let user = self.live.pools.iter().find(|it| it.group.name == group.name);
            user.is_none_or(|it| {
                it.name != pool.name && (owner.is_some() || self.family(it) == Family::Windows)
            })
        });
        let mut settings = self.role(arn, &r#use);
        // A pool has a role of its own only if that section has a key.
        let is_blank = owner.is_some()
            && settings.as_object().is_some_and(|it| it.values().all(Value::is_null));
        if settings["arn"].is_null() && (has_cni_policy == has_cni_role || is_blank) {
            settings["cniPolicy"] = has_cni_policy.into();
        }
        settings
    }

    fn pool(&self, pool: &ObservedPool) -> Value {
        let group = &pool.group;
        let (min, max, size) = (group.min, group.max, group.size);
        let mut labels = group.labels.clone();
        labels.retain(|key, _| key != Pool::LABEL && key != RETIRING);
        let machine = match &group.instance_types[..] {
            [only] => json!((only != Eks::DEFAULT_MACHINE).then_some(only)),
            all => json!(unless_empty(all.to_vec())),
        };
        let max_unavailable = match group.max_unavailable() {
            CountOrPercent::Count(count) => json!((count != 1).then_some(count)),
            percent @ CountOrPercent::Percent(_) => json!(percent.to_string()),
        };
        let repair = group.described.node_repair_config();
        let mut settings = json!({
            "cloudName": (!self.scope.owns(&group.tags)).then_some(&group.name),
            "size": if min == max { json!(min) } else { json!({"min": min, "max": max, "initial": (size > min).then_some(size.min(max))}) },
            "machine": machine,
            "capacity": (group.capacity == CapacityTypes::Spot).then_some("spot"),
            "labels": labels,
            "taints": shown(&group.taints),
            "rollout": {"maxUnavailable": max_unavailable},
        });
        let own = json!({"eks": {"repair": repair.and_then(|it| it.enabled), "tags": self.tags_of_pool(pool)}});
        for part in [self.placement(group), self.launch_settings(pool), own] {
            overlay(&mut settings, part);
        }
        // This keeps the long section last.
        if let Some(eks) = settings.as_object_mut().and_then(|it| it.shift_remove("eks")) {
            settings["eks"] = eks;
        }

        let strategy = group.described.update_config().and_then(|it| it.update_strategy());
        let plain_repair =
            |it: &NodeRepairConfig| NodeRepairConfig::builder().set_enabled(it.enabled).build();
        let members = [
            ("the thresholds of node repair", repair.is_some_and(|it| *it != plain_repair(it))),
            (
                "its update strategy",
                strategy.is_some_and(|it| *it != NodegroupUpdateStrategies::Default),
            ),
            (
                "its warm pool",
                group.described.warm_pool_config().is_some_and(|it| it.enabled == Some(true)),
            ),
        ];
        let members = members.into_iter().filter(|it| it.1).map(|(name, _)| name);
        let additions = pool.additions.iter().map(ToString::to_string);
        self.note_kept(
            &format!("the pool {}", pool.name),
            members.map(str::to_owned).chain(additions),
        );
        settings
    }
}
