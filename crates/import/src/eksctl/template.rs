//! The volumes and the other options of a node group's launch template.

use keelyard_spec::eks::Family;

use super::cluster::Cluster;
use super::machines;
use super::reader::Key;
use crate::value::Value;

/// In GiB.
const DEFAULT_SIZE: i32 = 80;
/// What eksctl gives to an `io1` or `io2` volume.
const DEFAULT_IOPS: i32 = 100;
const BOTTLEROCKET_ROOT: &str = "/dev/xvda";

pub(super) fn existing(template: Key<'_>) -> Value {
    let key = template.get("version");
    let version = match key.raw() {
        Some("$Latest") => Value::Null,
        None | Some("$Default") => {
            template.note("names no version, so the pool gets the latest and not the default");
            Value::Null
        }
        Some(_) => key.number(),
    };
    key.ignore();
    Value::map([("id", template.required("id")), ("version", version)])
}

pub(super) fn options(group: Key<'_>, types: &[Value]) -> Vec<(&'static str, Value)> {
    let is_closed = group.get("disablePodIMDS").boolean().or(false);
    let require_tokens = group.get("disableIMDSv1").boolean();
    let metadata = (!is_closed.is("true")).then(|| {
        Value::map([("requireTokens", require_tokens), ("hopLimit", is_closed.when_known(|_| 2))])
    });
    // Each Nitro type is EBS-optimized by default. EC2 refuses the option on some older types.
    let has_older_type = machines::facts(types).any(|it| !it.nitro);
    // Before v1alpha4, `securityGroups` was the list itself.
    let groups = group.get("securityGroups");
    let groups = if groups.members().is_empty() { groups } else { groups.get("attachIDs") };
    vec![
        ("securityGroups", groups.values().into()),
        ("metadata", metadata.into()),
        ("placement", Value::map([("group", group.get("placement.groupName").value())])),
        ("enclave", group.get("enclaveEnabled").boolean()),
        ("detailedMonitoring", group.get("enableDetailedMonitoring").boolean()),
        ("ebsOptimized", group.get("ebsOptimized").boolean().or(!has_older_type)),
    ]
}

/// Returns `disk` and `blockDevices`.
pub(super) fn volumes(group: Key<'_>, family: Family, cluster: &Cluster) -> (Value, Value) {
    let main = family.main_disk().map_or("", |(device, _)| device);
    let name = group.get("volumeName").or(group.get("rootDevice")).text();
    let (name, mut device) = (name.unwrap_or(main.to_owned()), volume(group, cluster));
    let (mut disk, mut devices) = (Value::Null, Vec::new());
    if name == main {
        disk = Value::map(["size", "type"].map(|key| (key, device.take(key))));
        if family == Family::Bottlerocket {
            let root = Value::map([("kmsKey", device.get("kmsKey"))]);
            devices.push((BOTTLEROCKET_ROOT.to_owned(), root));
        }
    }
    devices.push((name, Value::map(device.members())));
    for extra in group.get("additionalVolumes").items() {
        match extra.get("volumeName").text() {
            Some(name) => devices.push((name, volume(extra, cluster))),
            None => extra.skip("it has no `volumeName`"),
        }
    }
    (disk, Value::map(Value::object(devices).members()))
}

fn volume(key: Key<'_>, cluster: &Cluster) -> Value {
    let r#type = key.get("volumeType").value().or("gp3");
    let (is_gp3, is_io) = (r#type.is("gp3"), r#type.is("io1") || r#type.is("io2"));
    // eksctl ignores these two on the types that do not take them.
    let (iops, throughput) = (key.get("volumeIOPS"), key.get("volumeThroughput"));
    let iops = match (is_gp3, is_io) {
        (true, _) => iops.number().unless("3000"),
        (_, true) => iops.number().or(DEFAULT_IOPS),
        _ => Value::Null,
    };
    Value::map([
        ("size", key.get("volumeSize").number().or(DEFAULT_SIZE).unless("0")),
        ("type", r#type.unless("gp3")),
        ("iops", iops),
        ("throughput", is_gp3.then(|| throughput.number().unless("125")).into()),
        ("encrypted", key.get("volumeEncrypted").boolean().unless("true")),
        ("kmsKey", kms_key(key.get("volumeKmsKeyID"), cluster)),
        ("snapshot", key.get("snapshotID").value()),
    ])
}

/// eksctl also takes the ID or the alias of a key, and keelyard only an ARN.
fn kms_key(key: Key<'_>, cluster: &Cluster) -> Value {
    key.value().with_string(|id| match (&cluster.region, &cluster.account) {
        _ if id.starts_with("arn:") => id.into(),
        (Some(region), Some(account)) => {
            let kind = if id.starts_with("alias/") { "" } else { "key/" };
            format!("arn:{}:kms:{region}:{account}:{kind}{id}", cluster.partition()).into()
        }
        _ => key.missing("the ARN of this KMS key is not known unless `--set` gives `eks.account`"),
    })
}
