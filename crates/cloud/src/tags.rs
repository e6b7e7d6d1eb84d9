//! The tags that mark keelyard's resources, and that distinguish the file's tags from other
//! people's.

use std::collections::BTreeMap;

use keelyard_engine::{Diff, Effect, Ownership};

use crate::record::{self, Record, RecordLimits};

pub type TagMap = BTreeMap<String, String>;

/// The only tag that decides whether keelyard owns a resource.
pub const OWNER: &str = "keelyard-owner";
pub const CLUSTER: &str = "keelyard-cluster";
/// The resource's name in plans.
pub const NAME: &str = "keelyard-name";
pub const POOL: &str = "keelyard-pool";
pub const GENERATION: &str = "keelyard-generation";
/// Marks a resource that something else has created, where that affects how keelyard treats it.
pub const ADOPTED: &str = "keelyard-adopted";
/// The tag that holds the [`Record`] of tag keys. Where values must be short, the record continues
/// in `keelyard-tags-2` and so on.
const RECORD: &str = "keelyard-tags";

/// The desired tags of a resource.
#[derive(Clone)]
pub struct Tags {
    all: TagMap,
    limits: RecordLimits,
}

/// The changes that give a resource its desired tags. Apply `remove` first, because `set` rewrites
/// the record.
#[derive(Default)]
pub struct Retag {
    pub remove: Vec<String>,
    pub set: TagMap,
}

impl Tags {
    pub fn new(owner: &str, cluster: &str, from_file: TagMap, limits: RecordLimits) -> Self {
        Self { all: from_file, limits }.with(OWNER, owner).with(CLUSTER, cluster)
    }

    pub fn with(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.all.insert(key.into(), value.into());
        self
    }

    /// Keeps only the tags whose keys `is_kept` accepts.
    pub fn only(mut self, is_kept: impl Fn(&str) -> bool) -> Self {
        self.all.retain(|key, _| is_kept(key));
        self
    }

    /// Adds the `Name` tag that the AWS console shows, unless the file sets it.
    pub fn with_name_tag(mut self, title: String) -> Self {
        self.all.entry("Name".to_owned()).or_insert(title);
        self
    }

    /// All the tags, including the record.
    pub fn to_map<Map: FromIterator<(String, String)>>(&self) -> Map {
        let removable: Vec<_> =
            self.all.keys().filter(|key| !key.starts_with("keelyard-")).collect();
        let mut records = record::write(&removable, self.limits).into_iter();
        let first = (RECORD.to_owned(), records.next().unwrap_or_default());
        let more = (2..).map(|number| format!("{RECORD}-{number}")).zip(records);
        self.all.clone().into_iter().chain([first]).chain(more).collect()
    }

    pub fn changes(&self, live: &TagMap) -> Retag {
        let parts = live.iter().filter(|(key, _)| is_record(key)).map(|(_, part)| part.as_str());
        let mut set: TagMap = self.to_map();
        let [live_keys, wanted] =
            [live, &set].map(|tags| tags.keys().map(String::as_str).collect::<Vec<_>>());
        let surplus_parts =
            live_keys.iter().copied().filter(|key| is_record(key) && !wanted.contains(key));
        let stale = Record::read(parts).stale(&live_keys, &wanted);
        let remove = stale.into_iter().chain(surplus_parts).map(str::to_owned).collect();
        set.retain(|key, value| live.get(key) != Some(value));
        Retag { remove, set }
    }

    /// The full set of tags, for an API call that replaces them all. Returns `None` if nothing
    /// would change.
    pub fn merged(&self, live: &TagMap) -> Option<TagMap> {
        let Retag { remove, set } = self.changes(live);
        let kept = live.clone().into_iter().filter(|(key, _)| !remove.contains(key));
        Some(kept.chain(set).collect()).filter(|merged| merged != live)
    }

    /// Adds a field `path.KEY` for each tag that would change.
    pub fn diff(&self, path: &str, live: &TagMap, diff: &mut Diff) {
        let Retag { remove, set } = self.changes(live);
        for key in set.keys().chain(&remove).filter(|key| !is_record(key)) {
            let (from, to) = (live.get(key).cloned(), set.get(key).cloned());
            diff.field(format!("{path}.{key}"), from, to, Effect::InPlace);
        }
    }
}

pub fn ownership(owner: &str, tags: &TagMap) -> Ownership {
    if tags.get(OWNER).is_some_and(|it| it == owner) { Ownership::Ours } else { Ownership::Foreign }
}

/// The tags among `live` that a cluster file has asked for, or that follow from its settings.
pub fn recorded(live: &TagMap) -> TagMap {
    let record =
        Record::read(live.iter().filter(|(key, _)| is_record(key)).map(|(_, it)| it.as_str()));
    live.clone()
        .into_iter()
        .filter(|(key, _)| !key.starts_with("keelyard-") && record.has(key))
        .collect()
}

pub fn is_record(key: &str) -> bool {
    key.starts_with(RECORD)
}
