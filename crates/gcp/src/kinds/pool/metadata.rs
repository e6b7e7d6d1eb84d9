//! A node pool's instance metadata, whose entries come from the file, from GKE, or from whatever created
//! the pool before keelyard adopted it.

use keelyard_cloud::sorted;
use keelyard_cloud::tags::TagMap;
use keelyard_spec::names::fingerprint;

use super::live::LivePool;
use crate::labels::{METADATA_KEYS, to_tag_map};

/// GKE adds this entry by itself, so it would otherwise show as drift.
/// <https://github.com/hashicorp/terraform-provider-google/issues/9442>
const DEFAULT: (&str, &str) = ("disable-legacy-endpoints", "true");
/// The entry that lists the keys that a node pool has inherited, so that it can pass them on.
const INHERITED_KEYS: &str = "keelyard-inherited-keys";

pub(super) fn with_defaults(mut metadata: TagMap) -> TagMap {
    metadata.entry(DEFAULT.0.to_owned()).or_insert_with(|| DEFAULT.1.to_owned());
    metadata
}

/// The value of the label [`METADATA_KEYS`].
pub(super) fn hash_of_keys(metadata: &TagMap) -> String {
    fingerprint(sorted(metadata.keys()).join(" "), 16)
}

fn all(pool: &LivePool) -> TagMap {
    pool.model.config.as_ref().map(|it| to_tag_map(&it.metadata)).unwrap_or_default()
}

/// Whether the file had the keys of `from_file` when keelyard created `pool`.
fn was_created_with(pool: &LivePool, from_file: &TagMap) -> bool {
    let recorded = pool.model.config.as_ref().and_then(|it| it.resource_labels.get(METADATA_KEYS));
    recorded == Some(&hash_of_keys(&with_defaults(from_file.clone())))
}

/// The entries that the pool has had since before it was adopted.
pub(crate) fn inherited(pool: &LivePool) -> TagMap {
    let mut metadata = all(pool);
    let keys = metadata.remove(INHERITED_KEYS).unwrap_or_default();
    metadata.retain(|key, value| {
        let is_inherited = pool.is_from_elsewhere() || keys.split(' ').any(|it| it == key);
        is_inherited && (&**key, &**value) != DEFAULT
    });
    metadata
}

/// The desired metadata of the existing `pool`.
pub(super) fn desired(pool: &LivePool, from_file: TagMap) -> TagMap {
    if pool.is_from_elsewhere() {
        return all(pool).into_iter().chain(from_file).collect();
    }
    // If the file has the same keys as when the node pool was created, GKE has added all others.
    let keeps_all = was_created_with(pool, &from_file);
    let mut kept = all(pool);
    let inherited = inherited(pool);
    kept.retain(|key, _| keeps_all && key != DEFAULT.0 || key == INHERITED_KEYS);
    with_defaults(kept.into_iter().chain(inherited).chain(from_file).collect())
}

/// The metadata of the generation that replaces `pool`.
pub(super) fn of_replacement(pool: &LivePool, from_file: TagMap) -> TagMap {
    let mut metadata = inherited(pool);
    metadata.retain(|key, _| !from_file.contains_key(key));
    if !metadata.is_empty() {
        metadata.insert(INHERITED_KEYS.to_owned(), sorted(metadata.keys()).join(" "));
    }
    with_defaults(metadata.into_iter().chain(from_file).collect())
}

/// The entries that have come from a cluster file. They include those that GKE has added, unless the
/// hash of the keys singles one out.
pub(crate) fn from_file(pool: &LivePool) -> TagMap {
    let (mut metadata, inherited) = (all(pool), inherited(pool));
    metadata.retain(|key, value| {
        !inherited.contains_key(key) && key != INHERITED_KEYS && (&**key, &**value) != DEFAULT
    });
    let without = |added: &String| {
        let mut rest = metadata.clone();
        rest.remove(added);
        rest
    };
    let exact = metadata
        .keys()
        .filter(|it| *it != DEFAULT.0)
        .map(without)
        .find(|it| was_created_with(pool, it));
    exact.unwrap_or(metadata)
}
