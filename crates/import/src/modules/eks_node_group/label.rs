//! The name and the tags that Cloud Posse's label module gives a node group.

use std::collections::HashSet;

use keelyard_spec::eks::TagHolder;

use super::Inputs;
use crate::draft::Draft;
use crate::terraform::Label;
use crate::terraform::version::{Version, v};
use crate::value::Value;

const LONGEST_POOL_NAME: usize = 40;
/// A version of the node group module, and the version of the label module that it used before then.
const OLDER_LABELS: [(Version, Version); 2] =
    [(v(0, 17, 4), v(0, 22, 1)), (v(0, 24, 3), v(0, 24, 1))];

/// The label that the call's own inputs make.
pub(super) fn of<'a>(inputs: &Inputs<'a>) -> Label<'a> {
    let older = OLDER_LABELS.into_iter().find(|(until, _)| inputs.is_before(*until));
    let version = older.map_or(Version::NEWEST, |(_, version)| version);
    Label::new(version, |name| inputs.get(name), inputs.budget)
}

/// A pool name that is not taken yet. It comes from the module call if there is one, since several calls
/// often share one label.
pub(super) fn pool(label: &Label<'_>, inputs: &Inputs<'_>, draft: &Draft<'_>) -> String {
    let own = ["name", "attributes"].map(|it| label.given(it).clone().items()).concat();
    let own = || own.iter().filter_map(Value::string).collect::<Vec<_>>().join("-");
    let words = inputs.call.label.clone().unwrap_or_else(own);
    let name = crate::modules::name(&words).unwrap_or_else(|| "workers".to_owned());
    // A node group called `NAME-2` would clash with the second generation of the pool `NAME`.
    let live = inputs.call.live_node_group()["node_group_name"].as_str();
    let generation = live.and_then(|it| it.rsplit_once('-'));
    let reserved = generation.filter(|(_, it)| it.parse().is_ok_and(|it: u32| it != 1));
    let taken = draft.pool_names();
    let is_free =
        |name: &String| !taken.contains(&**name) && reserved.is_none_or(|it| it.0 != name);
    let suffixes = [String::new()].into_iter().chain((2..).map(|number| format!("-{number}")));
    let mut names = suffixes.map(|suffix| {
        let stem = &name[..name.len().min(LONGEST_POOL_NAME - suffix.len())];
        [stem.trim_end_matches('-'), &suffix].concat()
    });
    names.find(is_free).unwrap_or_default()
}

/// The tags of the nodes, with the provider's default tags that are not at the top of the file.
pub(super) fn tags(label: &Label<'_>, inputs: &Inputs<'_>) -> Value {
    let call = inputs.call;
    let of_label = label.with_attributes(&vec!["workers"].into()).tags(&call.location);
    let owned =
        |name: &str| Value::map([(format!("kubernetes.io/cluster/{name}"), "owned".into())]);
    // EKS adds this tag too, so nothing is lost if the cluster's name is unknown.
    let of_cluster = call.cluster_name().string().filter(|_| inputs.is_before(v(3, 0, 0)));
    let own = Value::merged([of_label, of_cluster.as_deref().map(owned).into()]);
    // keelyard derives the tags for the Cluster Autoscaler from the pool's labels and taints.
    let mut live = call.live_node_group().get("tags").members();
    live.retain(|(key, _)| !key.starts_with("k8s.io/cluster-autoscaler/"));

    let shared: HashSet<_> = call.cluster_tags.as_members().iter().map(|(key, _)| key).collect();
    let defaults = match call.default_tags() {
        all if all == call.cluster_tags => Value::Null,
        Value::Map(all) => Value::map(all.into_iter().filter(|(key, _)| !shared.contains(key))),
        unknown => unknown,
    };
    let tags = Value::merged([defaults, own.or_live(&Value::Map(live))]).without_nulls();
    let Value::Map(mut tags) = tags else { return tags };
    for (key, _) in tags.extract_if(.., |(key, _)| !TagHolder::Pool.takes(key)) {
        let what =
            format!("has `{key}`, which is left out, because Karpenter would terminate the nodes");
        inputs.note("tags", &what);
    }
    Value::Map(tags)
}
