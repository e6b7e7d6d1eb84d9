//! What the configuration and the state say about the EKS cluster that a node group joins.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::instance::Instance;
use super::outputs;
use super::resources::Configured;
use super::scope::Scope;
use super::source::Source;
use super::version::Version;
use crate::budget::{Budget, Exhausted, STEP};
use crate::call::{Module, ModuleCall};
use crate::value::Value;

pub(super) const RESOURCE_TYPE: &str = "aws_eks_cluster";

/// A cluster's name, and its Kubernetes version.
pub(super) type Declared = (Value, Value);

/// The clusters in the state, and then those that the configuration creates.
pub(super) fn declared(root: &Rc<Scope>) -> Vec<Declared> {
    let live = root.run.state.iter().flat_map(|it| it.of_type(RESOURCE_TYPE));
    let mut clusters = live.map(|it| (it.get("name"), it.get("version"))).collect();
    collect(root, &mut clusters);
    clusters
}

/// A block whose instances are unknown is skipped, since no call needs it to be imported.
fn collect(scope: &Rc<Scope>, clusters: &mut Vec<Declared>) {
    let budget = &scope.run.budget;
    for block in scope.folder.resources_of_type(RESOURCE_TYPE) {
        for element in
            scope.repetition(block).and_then(|it| it.elements(budget)).unwrap_or_default()
        {
            let resource = Configured { scope, block, element };
            clusters
                .extend(resource.attribute("name").ok().zip(resource.attribute("version").ok()));
        }
    }
    for (block, _) in scope.folder.calls().filter(|(_, source)| source.creates_cluster()) {
        for instance in Instance::all(scope, &block.name).unwrap_or_default() {
            if let Some(inner) = instance.inner_scope() {
                collect(&inner, clusters);
            } else if let Source::Remote(origin) = &instance.source
                && let Some(names) = outputs::of_cluster(origin)
            {
                let output = |name| instance.outputs(Some(name), &block.location).ok();
                clusters.push(names.map(|it| output(it).unwrap_or_default().take(it)).into());
            }
        }
    }
}

/// Tells each node group what it has in common with the others of its cluster.
pub(super) fn share(
    calls: &mut [ModuleCall],
    declared: Vec<Declared>,
    budget: &Budget,
) -> Result<(), Exhausted> {
    let mut versions = HashMap::new();
    for (name, version) in declared.into_iter().filter(|(_, it)| !it.is_empty()) {
        let first = versions.entry(identity(&name)).or_insert_with(|| version.clone());
        // Several clusters whose names are unknown for one reason cannot be told apart.
        if name.string().is_none() && *first != version {
            *first = Value::Null;
        }
    }
    let mut groups = HashMap::<_, Vec<_>>::new();
    for call in calls.iter_mut().filter(|it| it.module == Module::EksNodeGroup) {
        budget.charge(STEP + call.input("cluster_name").size())?;
        groups.entry(identity(&call.cluster_name())).or_default().push(call);
    }
    for (name, group) in groups {
        // No node group is newer than its control plane.
        let all = group.iter().map(|it| it.node_version()).chain(versions.remove(&name));
        let rank = |it: &Value| (it.string().and_then(|it| Version::parse(&it)), !it.is_empty());
        let version = all.max_by_key(rank).unwrap_or_default();
        let tags = common_tags(&group);
        for call in group {
            call.cluster_version = budget.copy(&version)?;
            call.cluster_tags = budget.copy(&tags)?;
        }
    }
    Ok(())
}

/// Two unknown names count as the same if they come from the same unknown value.
fn identity(name: &Value) -> String {
    match name {
        Value::Unknown(cause) => format!("{}: {}", cause.location, cause.reason),
        known => known.string().unwrap_or_default(),
    }
}

/// The default tags that the providers of all the calls agree on.
fn common_tags(calls: &[&mut ModuleCall]) -> Value {
    let common = calls.iter().map(|it| it.default_tags()).reduce(|common, other| match common {
        _ if common == other => common,
        Value::Map(mut members) => {
            let pair = |(key, value): &(String, Value)| (key.clone(), identity(value));
            let others: HashSet<_> = other.as_members().iter().map(pair).collect();
            members.retain(|it| others.contains(&pair(it)));
            Value::Map(members)
        }
        _ => Value::Null,
    });
    common.into()
}
