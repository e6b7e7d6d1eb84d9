//! The plan for a pool: the fields that differ, and what their changes do to nodes.

use aws_sdk_eks::types::NodegroupStatus;
use keelyard_cloud::pools::{adoption_name, shown};
use keelyard_engine::{Consequence, Diff, Effect, Inputs, KeptNodes, NodeSet};
use keelyard_rollout::declare_evictions;

use super::compared::{Compared, MANAGED_TEMPLATE};
use super::fields::{self, Change, capacity_name};
use super::live::LivePool;
use super::requests;
use super::spec::{AmiSource, PoolSpec, TemplateSource};
use crate::clients::eks::node_group::NodeGroup;

pub(super) fn of(spec: &PoolSpec, current: Option<&LivePool>, inputs: Inputs<'_>) -> Diff {
    let mut diff = Diff::default();
    if spec.ami_source() == AmiSource::Eks && spec.minor != spec.control_plane_minor {
        let version = format!("1.{}", spec.control_plane_minor);
        diff.forbid_creation(format!("EKS creates node groups only at the cluster's version; give the pool Kubernetes {version}"));
    }
    if let Some(reason) = &spec.creation_blocker {
        diff.forbid_creation(reason.clone());
    }
    match current.map(|pool| (pool, &pool.group)) {
        None => {
            summary(spec, &mut diff);
            adoption_name(&spec.settings).note_absence("node group", &mut diff);
        }
        Some((_, None)) => {
            summary(spec, &mut diff);
            if let TemplateSource::Custom(custom) = &spec.template_source {
                diff.field(
                    "launchTemplate",
                    Some(MANAGED_TEMPLATE),
                    Some(&*custom.id),
                    Effect::Replace,
                );
            }
        }
        Some((pool, Some(group))) => {
            let (nodes, max) = (group.nodes(&pool.auto_scaling_groups), spec.settings.size.max);
            let mut keeps_nodes = true;
            for (field, change) in fields::differences(Compared { spec, pool, group, inputs }) {
                diff.extend(field);
                keeps_nodes &= !change.needs_new_nodes() && !matches!(change, Change::Replace);
                if change.needs_new_nodes() {
                    diff.declare_in_place(Consequence::RestartsNodes(nodes.clone()));
                }
            }
            if keeps_nodes {
                note_own_ami(spec, group, &mut diff);
            }
            declare_evictions(&mut diff, &nodes, &group.taints, &spec.taints());
            if max < nodes.count {
                let surplus =
                    NodeSet { count: nodes.count - max, kept: KeptNodes::InTotal(max), ..nodes };
                diff.declare_in_place(Consequence::RemovesNodes(surplus));
            }
            if group.status == NodegroupStatus::Degraded && group.is_usable() {
                diff.note(group.status_message());
            }
        }
    }
    diff
}

/// An upgrade leaves a pool behind if the file or its launch template names the AMI.
fn note_own_ami(spec: &PoolSpec, group: &NodeGroup, diff: &mut Diff) {
    let has_own = matches!(spec.ami_source(), AmiSource::Explicit(_) | AmiSource::CustomTemplate);
    if let Some(minor) = group.minor.filter(|it| has_own && *it < spec.minor) {
        diff.note(format!(
            "its nodes keep the AMI that they have had since Kubernetes 1.{minor}; to upgrade them, give the pool an AMI for {}",
            spec.version()
        ));
    }
}

/// Adds the main settings of a pool that is to be created.
fn summary(spec: &PoolSpec, diff: &mut Diff) {
    diff.declare(Consequence::AddsNodes);
    let size = *spec.settings.size;
    let image = match spec.ami_source() {
        AmiSource::Eks | AmiSource::LookedUp => ("amiType", Some(spec.ami_type.as_str()).into()),
        AmiSource::Explicit(id) => ("imageId", id.into()),
        AmiSource::CustomTemplate => ("imageId", serde_json::Value::Null),
    };
    let values = [
        ("machine", Some(spec.instance_types.clone()).filter(|it| !it.is_empty()).into()),
        ("capacity", requests::capacity(spec).as_ref().map(capacity_name).into()),
        ("public", spec.settings.eks.subnets.is_none().then_some(*spec.settings.public).into()),
        image,
        ("release", spec.release().into()),
        ("size", size.wanted(None).into()),
        ("size.min", size.min.into()),
        ("size.max", size.max.into()),
        ("taints", shown(&spec.taints()).into()),
    ];
    for (path, value) in values {
        diff.field(path, None::<&str>, Some(value), Effect::InPlace);
    }
    diff.entries("labels", None, &spec.settings.labels.to_plain(), &Effect::InPlace);
}
