//! A pool's fields. Each row reads the live and the wanted value, puts the wanted value into
//! `CreateNodegroup`, and says what a change takes. The plan and the update both follow from the rows.
//!
//! The Terraform provider lists which fields EKS can update and which need a new node group:
//! <https://github.com/hashicorp/terraform-provider-aws/blob/main/internal/service/eks/node_group.go>

use aws_sdk_eks::operation::create_nodegroup::builders::CreateNodegroupFluentBuilder as CreateRequest;
use aws_sdk_eks::operation::update_nodegroup_config::builders::UpdateNodegroupConfigFluentBuilder as UpdateRequest;
use aws_sdk_eks::types::{CapacityTypes, NodeRepairConfig, NodegroupStatus};
use keelyard_cloud::pools::{rollout_effect, shown};
use keelyard_cloud::unless_empty;
use keelyard_engine::{Diff, Effect, Job, VersionedComponent};

use super::ami::{is_newer_release, is_release};
use super::compared::{Compared, MANAGED_TEMPLATE};
use super::launch_template::Origin;
use super::spec::{AmiSource, PoolSpec, TemplateSource};
use super::template_data::wanted_fields;
use super::{Pools, adoption, rebalancing, requests};
use crate::clients::eks::node_group::NodeGroup;
use crate::clients::iam::role_name;
use crate::kinds::values::Values;

struct Field {
    path: &'static str,
    /// Returns `None` where the field is not compared.
    read: fn(Compared<'_>) -> Option<Values>,
    /// `None` if the field is not part of the request, or if `creation` must look its value up first.
    create: Option<Create>,
    change: fn(Compared<'_>) -> Change,
}

type Create = fn(&PoolSpec, &Job<'_>, CreateRequest) -> CreateRequest;
type Configure = fn(Compared<'_>, UpdateRequest) -> UpdateRequest;

pub(super) enum Change {
    /// One `UpdateNodegroupConfig` call carries all such changes, and restarts no node.
    Config(Configure),
    /// Only new nodes can have the value. They come from `UpdateNodegroupVersion` or from a
    /// replacement, as `rollout.strategy` says.
    NewNodes,
    /// Like `NewNodes`, but always a replacement, because EKS cannot roll a node group back:
    /// <https://docs.aws.amazon.com/eks/latest/APIReference/API_UpdateNodegroupVersion.html>
    Downgrade,
    /// Every update sets the tags of all the pool's parts.
    Tags,
    Rebalancing,
    Replace,
    /// The plan is refused, with this advice.
    Forbidden(String),
}

/// Plans list the fields in this order.
const FIELDS: &[Field] = &[
    Field {
        path: "status",
        read: |it| {
            let has_failed = it.group.status == NodegroupStatus::CreateFailed;
            has_failed.then(|| Values::of(it.group.status.as_str(), "ACTIVE"))
        },
        create: None,
        change: |_| Change::Replace,
    },
    Field {
        path: "machine",
        read: |it| {
            Some(Values::of(
                it.group.instance_types.clone(),
                unless_empty(it.spec.instance_types.clone())?,
            ))
        },
        create: Some(|spec, _, request| {
            request.set_instance_types(unless_empty(spec.instance_types.clone()))
        }),
        change: |_| Change::Replace,
    },
    Field {
        path: "capacity",
        read: |it| {
            let wanted = requests::capacity(it.spec).unwrap_or(CapacityTypes::OnDemand);
            Some(Values::of(capacity_name(&it.group.capacity), capacity_name(&wanted)))
        },
        create: Some(|spec, _, request| request.set_capacity_type(requests::capacity(spec))),
        change: |_| Change::Replace,
    },
    Field {
        path: "public",
        read: |it| {
            let is_public = *it.spec.settings.public;
            it.changes_tier().then(|| Values::of(!is_public, is_public))
        },
        create: None,
        change: |_| Change::Replace,
    },
    Field {
        path: "subnets",
        read: |it| {
            let values = Values::input(it.group.subnets.clone(), it.spec.subnets(it.inputs));
            (!it.changes_tier()).then_some(values)
        },
        create: Some(|spec, job, request| request.set_subnets(spec.subnets(job.inputs()))),
        change: |_| Change::Replace,
    },
    Field {
        path: "role",
        read: |Compared { spec, group, inputs, .. }| {
            let wanted = spec.role.known(inputs).map_or(&*spec.role_name, |arn| role_name(arn));
            Some(Values::of(role_name(&group.role), wanted))
        },
        create: Some(|spec, job, request| request.node_role(spec.role.ready(job))),
        change: |_| Change::Replace,
    },
    Field {
        path: "amiType",
        read: |it| {
            let live = it.group.ami_type.as_deref().unwrap_or("CUSTOM");
            Some(Values::of(live, it.spec.ami_type_for_eks().unwrap_or("CUSTOM")))
        },
        create: Some(|spec, _, request| {
            request.set_ami_type(spec.ami_type_for_eks().map(Into::into))
        }),
        change: |_| Change::Replace,
    },
    Field {
        path: "launchTemplate",
        read: |Compared { spec, pool, group, .. }| {
            let live = group.template.as_ref().map(|it| &*it.id);
            let is_ours = pool.template_version.is_some() && !pool.borrows_template;
            match &spec.template_source {
                TemplateSource::Managed { .. } if pool.template_version.is_some() => None,
                TemplateSource::Managed { .. } => Some(Values::of(live, MANAGED_TEMPLATE)),
                TemplateSource::Custom(custom) => Some(Values::of(
                    live.map(|id| if is_ours { MANAGED_TEMPLATE } else { id }),
                    &*custom.id,
                )),
            }
        },
        create: None,
        change: |_| Change::Replace,
    },
    // The template's successor would lack whatever has no setting.
    Field {
        path: "launchTemplate",
        read: |it| {
            let live = &*it.group.template.as_ref()?.id;
            (!it.lost_members().is_empty()).then(|| Values::of(live, MANAGED_TEMPLATE))
        },
        create: None,
        change: |it| {
            Change::Forbidden(format!(
                "keelyard has no setting for its {}, so name it in `eks.launchTemplate.id`",
                it.lost_members().join(", ")
            ))
        },
    },
    Field {
        path: "kubernetes",
        read: |it| {
            let versions =
                [it.group.minor.map(|minor| format!("1.{minor}")), Some(it.spec.version())];
            it.eks_picks_ami().then_some(Values::Version(VersionedComponent::Nodes, versions))
        },
        create: Some(|spec, _, request| request.set_version(spec.version_for_eks())),
        change: |it| new_nodes(it.group.minor < Some(it.spec.minor)),
    },
    Field {
        path: "release",
        read: |it| {
            let (live, wanted) = (it.live_release(), it.spec.required_release()?);
            (it.eks_picks_ami() && !is_release(live, wanted)).then(|| Values::of(live, wanted))
        },
        create: None,
        change: |it| {
            new_nodes(
                it.spec
                    .required_release()
                    .is_some_and(|wanted| is_newer_release(wanted, it.live_release())),
            )
        },
    },
    Field {
        path: "launchTemplate.version",
        read: |it| {
            let TemplateSource::Custom(custom) = &it.spec.template_source else { return None };
            let live = it.group.template.as_ref().filter(|live| live.id == custom.id)?;
            Some(Values::of(&*live.version, requests::custom_version(custom, Some(it.pool))))
        },
        create: None,
        change: |_| Change::NewNodes,
    },
    Field {
        path: "imageId",
        read: |it| {
            let wanted = match it.spec.ami_source() {
                AmiSource::Explicit(id) => id,
                AmiSource::LookedUp => &it.spec.latest_ami.as_ref()?.ami_id,
                AmiSource::Eks | AmiSource::CustomTemplate => return None,
            };
            Some(Values::of(it.managed_template()?.ami_id.as_deref(), wanted))
        },
        create: None,
        change: |_| Change::NewNodes,
    },
    Field {
        path: "userData",
        read: |it| {
            let live = it.managed_template()?;
            Some(Values::Differences(if live.origin == Origin::Foreign {
                adoption::diff_user_data(it.spec, &live.user_data)
            } else {
                live.hashes.diff(it.spec, &live.user_data)
            }))
        },
        create: None,
        change: |_| Change::NewNodes,
    },
    Field {
        path: "securityGroups",
        read: |it| {
            let named = &it.managed_template()?.security_groups;
            it.spec.compare_security_groups(it.group, named, it.inputs)
        },
        create: None,
        change: |_| Change::NewNodes,
    },
    // The launch template's plain settings. `template_data` reads both sides with the same code.
    Field {
        path: "eks",
        read: |it| {
            let (live, mut wanted) = (it.managed_template()?, wanted_fields(it.spec));
            if live.origin != Origin::Managed {
                adoption::drop_defaults(&mut wanted, &it.spec.settings, live);
            }
            Some(Values::Maps(live.fields.clone(), wanted))
        },
        create: None,
        change: |_| Change::NewNodes,
    },
    Field {
        path: "size.min",
        read: |it| Some(Values::of(it.group.min, it.spec.settings.size.min)),
        create: None,
        change: |_| SCALING,
    },
    Field {
        path: "size.max",
        read: |it| Some(Values::of(it.group.max, it.spec.settings.size.max)),
        create: None,
        change: |_| SCALING,
    },
    Field {
        path: "size",
        read: |it| Some(Values::of(it.group.size, it.wanted_size())),
        create: None,
        change: |_| SCALING,
    },
    Field {
        path: "labels",
        read: |it| Some(Values::maps(it.group.labels.clone(), it.spec.labels())),
        create: Some(|spec, _, request| {
            request.set_labels(Some(spec.labels().into_iter().collect()))
        }),
        change: |_| {
            Change::Config(|it, request| request.labels(requests::label_changes(it.spec, it.group)))
        },
    },
    Field {
        path: "taints",
        read: |it| Some(Values::of(shown(&it.group.taints), shown(&it.spec.taints()))),
        create: Some(|spec, _, request| request.set_taints(requests::taints(&spec.taints()))),
        change: |_| {
            Change::Config(|it, request| request.taints(requests::taint_changes(it.spec, it.group)))
        },
    },
    Field {
        path: "rollout.maxUnavailable",
        read: |it| {
            let (live, wanted) = (it.group.max_unavailable(), requests::max_unavailable(it.spec));
            Some(Values::of(live.to_string(), wanted.to_string()))
        },
        create: Some(|spec, job, request| {
            let config = requests::update_config(spec, predecessor(job));
            let is_stated =
                spec.settings.rollout.max_unavailable.is_some() || config.update_strategy.is_some();
            request.set_update_config(is_stated.then_some(config))
        }),
        change: |_| {
            Change::Config(|it, request| {
                request.update_config(requests::update_config(it.spec, Some(it.group)))
            })
        },
    },
    Field {
        path: "eks.repair",
        read: |it| {
            let live = it.group.described.node_repair_config().and_then(NodeRepairConfig::enabled);
            Some(Values::of(live == Some(true), it.spec.settings.eks.repair))
        },
        create: Some(|spec, job, request| {
            request.node_repair_config(requests::repair(spec, predecessor(job)))
        }),
        change: |_| {
            Change::Config(|it, request| {
                request.node_repair_config(requests::repair(it.spec, Some(it.group)))
            })
        },
    },
    Field {
        path: "tags",
        read: |it| Some(Values::Differences(it.tag_differences())),
        create: Some(|spec, job, request| {
            request.set_tags(Some(spec.group_tags(job.generation()).to_map()))
        }),
        change: |_| Change::Tags,
    },
    Field {
        path: "zoneRebalancing",
        read: |it| {
            let suspends = it.spec.has_game_servers;
            let group = rebalancing::to_change(it.spec, it.pool, it.inputs).next();
            group.map(|_| Values::of(suspends, !suspends))
        },
        create: None,
        change: |_| Change::Rebalancing,
    },
    // An interrupted run can leave a node group whose Auto Scaling group EKS has yet to create.
    Field {
        path: "autoScalingGroup.tags",
        read: |it| {
            let is_pending = it.group.status == NodegroupStatus::Creating
                && it.pool.auto_scaling_groups.is_empty();
            is_pending.then_some(Values::Unknown(serde_json::Value::Null))
        },
        create: None,
        change: |_| Change::Tags,
    },
];

const SCALING: Change =
    Change::Config(|it, request| request.set_scaling_config(it.scaling_config()));

/// Each field that differs, with what its change takes.
pub(super) fn differences(compared: Compared<'_>) -> impl Iterator<Item = (Diff, Change)> {
    FIELDS.iter().filter_map(move |field| {
        let values = (field.read)(compared)?;
        let change = match (field.change)(compared) {
            // EKS cannot give a node group another launch template.
            Change::NewNodes if compared.borrows_template() => Change::Replace,
            change => change,
        };
        let effect = match &change {
            Change::Config(_) | Change::Tags | Change::Rebalancing => Effect::InPlace,
            Change::NewNodes => rollout_effect(&compared.spec.settings),
            Change::Downgrade | Change::Replace => Effect::Replace,
            Change::Forbidden(advice) => Effect::Forbidden(advice.clone()),
        };
        let diff = values.diff(field.path, effect);
        (!diff.is_empty()).then_some((diff, change))
    })
}

/// Puts the wanted value of each field that has a `create` into `request`.
pub(super) fn fill(request: CreateRequest, spec: &PoolSpec, job: &Job<'_>) -> CreateRequest {
    let warm_pool = predecessor(job).and_then(|it| it.described.warm_pool_config.clone());
    let request = request.set_warm_pool_config(warm_pool.filter(|it| it.enabled == Some(true)));
    let setters = FIELDS.iter().filter_map(|field| field.create);
    setters.fold(request, |request, set| set(spec, job, request))
}

impl Change {
    pub(super) fn needs_new_nodes(&self) -> bool {
        matches!(self, Self::NewNodes | Self::Downgrade)
    }
}

fn new_nodes(is_upgrade: bool) -> Change {
    if is_upgrade { Change::NewNodes } else { Change::Downgrade }
}

/// The capacity type as the cluster file spells it.
pub(super) fn capacity_name(capacity: &CapacityTypes) -> String {
    capacity.as_str().to_lowercase().replace('_', "-")
}

/// The node group that the step replaces, whose successor inherits what has no setting.
fn predecessor<'a>(job: &'a Job<'_>) -> Option<&'a NodeGroup> {
    job.replaced_instances::<Pools>().find_map(|pool| pool.group.as_ref())
}
