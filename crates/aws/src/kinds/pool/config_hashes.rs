//! The settings that a launch template's AMI and user data came from, with each long value hashed.
//! They are stored in the description of the template version.
//!
//! Plans compare these and not the user data's text, so a keelyard that words its scripts
//! differently replaces no node. That makes the keys, and how each value is derived, a stored
//! format.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use keelyard_engine::DisplayValue;
use keelyard_spec::Pool;
use keelyard_spec::names::fingerprint;
use serde_json::{Value, json};

use super::spec::{AmiSource, PoolSpec};
use crate::kinds::values::Difference;

const HASH_DIGITS: usize = 8;
/// The prefix of a value that is a hash.
const HASH_PREFIX: char = '#';
/// The key for the hash of the user data itself, which shows when someone else has replaced it.
const USER_DATA_HASH: &str = "sent";
const RELEASE: &str = "release";

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct ConfigHashes(BTreeMap<String, String>);

/// The tag that holds the hashes on an adopted node group whose launch template is not keelyard's.
pub(super) const GROUP_TAG: &str = "keelyard-recipe";

/// The launch template's tag that holds the hashes of an adopted version, whose description cannot
/// be changed.
pub(super) fn hashes_tag(version: &str) -> String {
    format!("keelyard-recipe-{version}")
}

fn hash(bytes: impl AsRef<[u8]>) -> String {
    format!("{HASH_PREFIX}{}", fingerprint(bytes, HASH_DIGITS))
}

/// `None` for an empty map or list.
fn hash_of(mut value: Value) -> Option<String> {
    value.sort_all_objects();
    (value != json!({}) && value != json!([])).then(|| hash(value.to_string()))
}

fn of_boot_settings(pool: &Pool) -> Vec<(&'static str, Option<String>)> {
    let template = &pool.eks.template;
    let (boot, kubelet) = (&template.boot, pool.kubelet.as_ref());
    vec![
        ("maxPods", pool.max_pods.map(|count| count.to_string())),
        (
            "kubelet.flags",
            kubelet.and_then(|it| hash_of(json!(it.flags.to_plain::<BTreeMap<_, _>>()))),
        ),
        ("kubelet.config", kubelet.and_then(|it| hash_of(Value::Object(it.config.to_plain())))),
        ("beforeJoin", boot.before_join.as_deref().map(hash)),
        ("afterJoin", boot.after_join.as_deref().map(hash)),
        ("bootstrapFlags", hash_of(json!(boot.bootstrap_flags.to_plain::<BTreeMap<_, _>>()))),
        ("bottlerocket", hash_of(Value::Object(boot.bottlerocket.to_plain()))),
        ("userData", template.user_data.as_ref().map(|given| hash(&given.0))),
    ]
}

impl ConfigHashes {
    pub(super) fn of(spec: &PoolSpec) -> Self {
        let (template, mut entries) =
            (&spec.settings.eks.template, of_boot_settings(&spec.settings));
        if spec.ami_source() == AmiSource::LookedUp {
            entries.push(("amiType", Some(spec.ami_type.to_string())));
            entries.push(("kubernetes", Some(spec.version())));
            entries.push((RELEASE, spec.release().map(str::to_owned)));
        }
        if spec.ami_source() != AmiSource::Eks && template.user_data.is_none() {
            entries.push(("os", Some(spec.family().to_string())));
            entries.push((
                "taintsAtJoin",
                hash_of(spec.taints().iter().map(ToString::to_string).collect()),
            ));
        }
        Self(
            entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect(),
        )
    }

    pub(super) fn with_user_data(mut self, user_data: &[u8]) -> Self {
        self.0.insert(USER_DATA_HASH.to_owned(), hash(user_data));
        self
    }

    pub(super) fn parse(description: &str) -> Self {
        let pairs = description.split(' ').filter_map(|pair| pair.split_once('='));
        Self(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    /// The value of [`GROUP_TAG`]. EKS allows no `#` in a tag.
    pub(super) fn to_group_tag(&self) -> String {
        self.to_string().replace(HASH_PREFIX, "@")
    }

    pub(super) fn of_group_tag(value: &str) -> Self {
        Self::parse(&value.replace('@', &HASH_PREFIX.to_string()))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Whether an AMI that was looked up for these settings fits `wanted` too.
    pub(super) fn has_same_ami(&self, wanted: &Self) -> bool {
        let is_same = |key| self.get(key) == wanted.get(key);
        is_same("amiType")
            && is_same("kubernetes")
            && (is_same(RELEASE) || wanted.get(RELEASE).is_none())
    }

    /// Whether `pool` has the settings that went into the user data.
    pub(crate) fn are_of(&self, pool: &Pool) -> bool {
        of_boot_settings(pool).iter().all(|(key, value)| self.get(key) == value.as_deref())
    }

    /// How `spec` differs from these settings, whose launch template has `user_data`.
    pub(super) fn diff(&self, spec: &PoolSpec, user_data: &[u8]) -> Vec<Difference> {
        let (wanted, mut differences) = (Self::of(spec), Vec::new());
        if spec.settings.eks.template.user_data.as_ref().is_some_and(|it| it.0 == user_data) {
            return differences;
        }
        let show = |value: Option<&str>, word| match value {
            Some(value) if value.starts_with(HASH_PREFIX) => DisplayValue::text(word),
            value => DisplayValue::Plain(value.into()),
        };
        let keys: BTreeSet<_> = self.0.keys().chain(wanted.0.keys()).map(String::as_str).collect();
        for key in keys.into_iter().filter(|key| *key != USER_DATA_HASH) {
            let (from, to) = (self.get(key), wanted.get(key));
            // Unpinning a release is not a change: the pool keeps that release.
            if from != to && (key != RELEASE || to.is_some()) {
                differences.push((
                    key.to_owned(),
                    show(from, "(as before)"),
                    show(to, "(as in the file)"),
                ));
            }
        }
        if self.get(USER_DATA_HASH) != Some(&hash(user_data)) {
            let [from, to] = ["(someone else's)", "(keelyard's)"].map(DisplayValue::text);
            differences.push(("userData".to_owned(), from, to));
        }
        differences
    }
}

impl fmt::Display for ConfigHashes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.0.iter().map(|(key, value)| format!("{key}={value}")).collect();
        pairs.join(" ").fmt(formatter)
    }
}
