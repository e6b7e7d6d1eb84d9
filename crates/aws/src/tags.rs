//! The tags that keelyard sets on AWS resources, and those that show who owns a resource.

use keelyard_cloud::record::RecordLimits;
pub(crate) use keelyard_cloud::tags::{
    ADOPTED, GENERATION, NAME, OWNER, POOL, Retag, TagMap, Tags, is_record,
};
use keelyard_engine::Ownership;

use crate::names::Names;

/// A resource may have only 50 tags, so the record of the file's tag keys gets a single tag.
const RECORD_LIMITS: RecordLimits = RecordLimits { parts: 1, characters: 256 };

pub(crate) fn wanted(names: &Names, from_file: TagMap) -> Tags {
    Tags::new(&names.owner, &names.cluster, from_file, RECORD_LIMITS)
}

pub(crate) fn ownership(names: &Names, tags: &TagMap) -> Ownership {
    keelyard_cloud::tags::ownership(&names.owner, tags)
}

/// Whether something other than keelyard has created the resource, adopted or not.
pub(crate) fn has_foreign_origin(tags: &TagMap) -> bool {
    !tags.contains_key(OWNER) || tags.contains_key(ADOPTED)
}

/// `wanted`, with the mark of an adopted resource if one with the `live` tags needs it.
pub(crate) fn with_origin(wanted: Tags, live: &TagMap) -> Tags {
    if has_foreign_origin(live) { wanted.with(ADOPTED, "true") } else { wanted }
}

/// Builds a map from the key and value pairs that most services return.
pub(crate) fn collect<'a>(
    pairs: impl IntoIterator<Item = (Option<&'a str>, Option<&'a str>)>,
) -> TagMap {
    let pair = |(key, value): (Option<&str>, Option<&str>)| {
        Some((key?.to_owned(), value.unwrap_or_default().to_owned()))
    };
    pairs.into_iter().filter_map(pair).collect()
}

/// Whether one of the cluster's controllers has created a load balancer or a target group.
pub(crate) fn is_controllers_load_balancer(names: &Names, tags: &TagMap) -> bool {
    let served = ["kubernetes.io/service-name", "kubernetes.io/ingress-name"];
    is_created_by_controller(names, tags, served.iter().any(|it| tags.contains_key(*it)))
}

/// Whether EKS or one of the cluster's controllers has created the security group `group_name`.
pub(crate) fn is_controllers_security_group(
    names: &Names,
    group_name: &str,
    tags: &TagMap,
) -> bool {
    let has_own_mark = group_name.starts_with("k8s-elb-")
        || tags.contains_key("kubernetes.io/ingress-name")
        || tags.contains_key("aws:eks:cluster-name");
    is_created_by_controller(names, tags, has_own_mark)
}

/// Terraform modules, eksctl and users also put a cluster's tags on what they create, so these count
/// only beside a mark that is the controller's own.
fn is_created_by_controller(names: &Names, tags: &TagMap, has_own_mark: bool) -> bool {
    let owned = tags.get(&format!("kubernetes.io/cluster/{}", names.cluster));
    let names_its_purpose = |key: &String| key.contains(".k8s.aws") && key.ends_with("/resource");
    has_own_mark && owned.is_some_and(|it| it == "owned")
        || tags.get("elbv2.k8s.aws/cluster") == Some(&names.cluster)
            && tags.keys().any(names_its_purpose)
}
