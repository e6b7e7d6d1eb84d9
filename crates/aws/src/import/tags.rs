//! The tags of the file, and of its pools.

use keelyard_cloud::sorted;
use keelyard_cloud::tags::recorded;
use keelyard_spec::eks::{TagHolder, is_tag_text};

use super::observed::ObservedPool;
use super::{Claim, Importer};
use crate::clients::ec2::tag_map;
use crate::kinds::pool::AUTOSCALER_TAG_PREFIX;
use crate::tags::TagMap;

/// The prefixes of the tags that AWS, eksctl and keelyard set for their own use.
const OF_TOOLS: [&str; 6] =
    ["aws:", "eks:", "keelyard-", "alpha.eksctl.io/", "eksctl.cluster.k8s.io/", "eksctl.io/"];

fn is_of_a_tool(key: &str) -> bool {
    OF_TOOLS.iter().any(|prefix| key.starts_with(prefix))
}

impl Importer<'_> {
    /// The tags of each resource but the pools, which have settings of their own for theirs.
    pub(super) fn tags_of_resources(&self) -> impl Iterator<Item = &TagMap> {
        let live = self.live;
        let all = [&live.cluster.tags].into_iter().chain(live.roles.iter().map(|it| &it.tags));
        all.chain(live.addons.iter().map(|it| &it.tags))
            .chain(live.associations.iter().map(|it| &it.tags))
            .chain(live.entries.iter().map(|it| &it.tags))
            .chain(live.log_groups.iter().map(|it| &it.tags))
            .filter(|it| self.scope.takes(it))
    }

    pub(super) fn shared_tags(&self) -> TagMap {
        if self.scope.claim != Claim::Adopts {
            let of_group = || {
                let mut tags = recorded(&self.live.security_groups.first()?.tags);
                tags.remove("Name");
                Some(tags)
            };
            return self
                .tags_of_resources()
                .next()
                .map(recorded)
                .or_else(of_group)
                .unwrap_or_default();
        }
        // These tags go on every resource, and must overwrite nothing there.
        let mut tags = self.live.cluster.tags.clone();
        let unwritable: Vec<_> =
            self.live.pools.iter().flat_map(|it| self.unwritable_tags(it)).collect();
        tags.retain(|key, value| {
            let mut values = self.tags_of_resources().filter_map(|it| it.get(key));
            key != "Name"
                && !is_of_a_tool(key)
                && !unwritable.contains(key)
                && values.all(|it| it == value)
        });
        tags
    }

    /// The tags that a user has chosen, among `tags` of a node group or of one of its parts.
    fn chosen(&self, mut tags: TagMap) -> TagMap {
        let cluster = &self.names.cluster;
        let of_eks = [
            "k8s.io/cluster-autoscaler/enabled".to_owned(),
            format!("k8s.io/cluster-autoscaler/{cluster}"),
            format!("kubernetes.io/cluster/{cluster}"),
        ];
        tags.retain(|key, _| {
            !is_of_a_tool(key) && !of_eks.contains(key) && TagHolder::Pool.takes(key)
        });
        tags
    }

    /// The tags that the pool's launch template gives each type of resource.
    fn launched_tags(&self, pool: &ObservedPool) -> Vec<TagMap> {
        let template = pool.parts.template_version.iter();
        let specifications = template.flat_map(|it| it.data.tag_specifications());
        specifications.map(|it| self.chosen(tag_map(it.tags()))).collect()
    }

    /// The tags of the node group, of what its template launches, and of its Auto Scaling groups.
    fn tags_of_parts(&self, pool: &ObservedPool) -> Vec<TagMap> {
        let of_groups =
            pool.parts.auto_scaling_groups.iter().map(|it| self.chosen(it.tags.clone()));
        let of_group = self.chosen(pool.group.tags.clone());
        [of_group].into_iter().chain(self.launched_tags(pool)).chain(of_groups).collect()
    }

    /// The keys that `eks.tags` cannot have. A pool has one value for all of its parts, and it always
    /// has a `Name`.
    fn unwritable_tags(&self, pool: &ObservedPool) -> Vec<String> {
        let parts = self.tags_of_parts(pool);
        let unwritable = parts.iter().flatten().filter(|(key, value)| {
            let mut values = parts.iter().filter_map(|it| it.get(*key));
            !is_tag_text(key)
                || !is_tag_text(value)
                || *key != "Name" && values.any(|it| it != *value)
        });
        sorted(unwritable.map(|(key, _)| key))
    }

    /// Whether a template of keelyard's can tag what it launches as the pool's own template does.
    pub(super) fn can_write_tags_of(&self, pool: &ObservedPool) -> bool {
        let (launched, unwritable) = (self.launched_tags(pool), self.unwritable_tags(pool));
        launched
            .iter()
            .all(|tags| *tags == launched[0] && !unwritable.iter().any(|it| tags.contains_key(it)))
    }

    fn tags_to_adopt(&self, pool: &ObservedPool) -> TagMap {
        let unwritable = self.unwritable_tags(pool);
        if !unwritable.is_empty() {
            self.note(format!(
                "the pool {} leaves out tags that differ between its parts or that not every AWS service accepts, so a new node group gets only those of them that its launch template has: {}",
                pool.name,
                unwritable.join(", ")
            ));
        }
        // A tag that the template gives only some resources must not spread to the others.
        let launched = self.launched_tags(pool);
        let is_partial = |key: &String| {
            let holders = launched.iter().filter(|it| it.contains_key(key)).count();
            key != "Name" && (1..launched.len()).contains(&holders)
        };
        let all = self.tags_of_parts(pool).into_iter().flatten();
        all.filter(|(key, _)| !unwritable.contains(key) && !is_partial(key)).collect()
    }

    pub(super) fn tags_of_pool(&self, pool: &ObservedPool) -> TagMap {
        let ObservedPool { name, group, .. } = pool;
        let mut tags = if self.scope.owns(&group.tags) {
            recorded(&group.tags)
        } else {
            self.tags_to_adopt(pool)
        };
        let shared = self.shared_tags();
        let is_generated = |key: &str| match key
            .strip_prefix(AUTOSCALER_TAG_PREFIX)
            .and_then(|it| it.split_once('/'))
        {
            Some(("label", label)) => group.labels.contains_key(label),
            Some(("taint", taint)) => group.taints.iter().any(|it| it.key == taint),
            _ => false,
        };
        let usual_name = format!("{}-{name}", self.names.cluster);
        tags.retain(|key, value| {
            let inherited = shared.get(key).or((key == "Name").then_some(&usual_name));
            inherited != Some(value) && !is_generated(key)
        });
        tags
    }
}
