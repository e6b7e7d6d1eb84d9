//! Adopts someone else's node group and its launch template without restarting a node.
//!
//! The adopted user data has the same effect as keelyard's would, but other text. So it is kept,
//! and is recorded as if it had come from the settings that the file has at the time.

use keelyard_engine::{DisplayValue, Ownership, Result};
use keelyard_spec::Pool;

use super::config_hashes::{ConfigHashes, GROUP_TAG, hashes_tag};
use super::launch_template::{Origin, TemplateVersion};
use super::live::{LivePool, TEMPLATE_TAG};
use super::spec::{AmiSource, PoolSpec};
use super::template_data::Fields;
use crate::account::Account;
use crate::clients::eks::node_group::NodeGroup;
use crate::clients::eks::tags::retag_eks;
use crate::kinds::values::Difference;
use crate::tags::{Tags, ownership};

/// Tags `group` as keelyard's, if it is not already. `planned` is the pool as the plan saw it.
pub(super) async fn take_ownership(
    account: &Account,
    spec: &PoolSpec,
    planned: &LivePool,
    group: &mut NodeGroup,
) -> Result<()> {
    if ownership(&account.names, &group.tags) == Ownership::Foreign {
        let tags = match (&planned.template_to_adopt, &planned.template_version) {
            (Some(id), _) => spec.group_tags(1).with(TEMPLATE_TAG, id),
            (None, Some(borrowed)) => {
                let hashes = ConfigHashes::of(spec).with_user_data(&borrowed.user_data);
                spec.group_tags(1).with(GROUP_TAG, hashes.to_group_tag())
            }
            (None, None) => spec.group_tags(1),
        };
        retag_eks(&account.eks, &group.arn, &group.tags, &tags).await?;
        group.tags.extend(tags.to_map::<Vec<_>>());
    }
    Ok(())
}

pub(super) fn template_tags(spec: &PoolSpec, pool: &LivePool) -> Tags {
    let foreign = pool.template_version.iter().filter(|version| version.origin == Origin::Foreign);
    foreign.fold(spec.node_tags(pool.generation), |tags, version| {
        let hashes = ConfigHashes::of(spec).with_user_data(&version.user_data);
        tags.with(hashes_tag(&version.number), hashes.to_string())
    })
}

/// Removes from `wanted` what the adopted template leaves unset, and the file does not insist on.
pub(super) fn drop_defaults(wanted: &mut Fields, pool: &Pool, live: &TemplateVersion) {
    let template = &pool.eks.template;
    wanted.retain(|path, value| match device_in(path) {
        _ if live.fields.contains_key(path) => true,
        Some((device, key)) => {
            let is_live =
                live.fields.keys().filter_map(|it| device_in(it)).any(|it| it.0 == device);
            let is_ec2_default = matches!(
                (key, value.as_bool()),
                ("encrypted", Some(false)) | ("deleteOnTermination", Some(true))
            );
            let stated = stated_keys(pool, device);
            stated.is_some_and(|keys| !is_live || keys.contains(&key) && !is_ec2_default)
        }
        // Without this member, an instance is EBS-optimized if its type is by default.
        None => path != "ebsOptimized",
    });
    if template.tag_resources.is_none() {
        wanted.extend(
            live.fields.get_key_value("tagResources").map(|(path, it)| (path.clone(), it.clone())),
        );
    }
}

/// The device and the key in a path under `blockDevices`.
pub(crate) fn device_in(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix("blockDevices.")?.rsplit_once('.')
}

/// The keys that the file sets for `device`, or `None` if it does not mention the device.
fn stated_keys<'a>(pool: &'a Pool, device: &str) -> Option<Vec<&'a str>> {
    let is_main = pool.eks.family().main_disk().is_some_and(|(main, _)| main == device);
    let disk = pool.disk.as_ref().filter(|_| is_main);
    let of_disk = disk.map(|it| [it.size.map(|_| "size"), it.r#type.as_ref().map(|_| "type")]);
    let listed = pool.eks.template.block_devices.iter().find(|(name, _)| name.as_str() == device);
    let keys = listed.into_iter().flat_map(|(_, it)| it.explicit_keys()).map(|it| it.value);
    let keys = keys.chain(of_disk.into_iter().flatten().flatten());
    (disk.is_some() || listed.is_some()).then(|| keys.collect())
}

/// The settings that have left no trace in the adopted `user_data`. There is no telling what else
/// that user data does.
pub(super) fn diff_user_data(spec: &PoolSpec, user_data: &[u8]) -> Vec<Difference> {
    let differs = |path: &str, live| {
        (path.to_owned(), DisplayValue::text(live), DisplayValue::text("(as in the file)"))
    };
    if let Some(given) = &spec.settings.eks.template.user_data {
        return Vec::from_iter(
            (given.0 != user_data).then(|| differs("userData", "(something else)")),
        );
    }
    let (text, expected_words) =
        (String::from_utf8_lossy(user_data), expected_words(&spec.settings));
    if expected_words.is_empty() && spec.ami_source() == AmiSource::Eks && !text.trim().is_empty() {
        return vec![differs("userData", "(more than the file has)")];
    }
    let missing =
        expected_words.iter().filter(|(_, words)| !words.iter().all(|it| text.contains(it)));
    missing.map(|(path, _)| differs(path, "(not in its user data)")).collect()
}

/// For each setting, the words that any user data must contain in order to honour it.
fn expected_words(pool: &Pool) -> Vec<(String, Vec<String>)> {
    let boot = &pool.eks.template.boot;
    let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let scripts = [("beforeJoin", &boot.before_join), ("afterJoin", &boot.after_join)]
        .into_iter()
        .filter_map(|(path, script)| Some((path.to_owned(), words(script.as_ref()?))));
    let max_pods = pool.max_pods.map(|count| ("maxPods".to_owned(), vec![count.to_string()]));
    let kubelet = pool.kubelet.iter();
    let flags = (kubelet.clone().map(|it| ("kubelet.flags", &it.flags)))
        .chain([("bootstrapFlags", &boot.bootstrap_flags)])
        .flat_map(|(path, flags)| flags.iter().map(move |(name, value)| (path, name, value)))
        .map(|(path, name, value)| {
            // A boolean flag may be written without its value.
            let value = if value.as_str() == "true" { "" } else { value };
            (format!("{path}.{name}"), words(&format!("{name} {value}")))
        });
    let keys = (kubelet.map(|it| ("kubelet.config", &it.config)))
        .chain([("bottlerocket", &boot.bottlerocket)])
        .flat_map(|(path, map)| map.keys().map(move |key| (format!("{path}.{key}"), words(key))));
    scripts.chain(max_pods).chain(flags).chain(keys).collect()
}
