//! The pool's `disk` and `blockDevices`.

use serde_json::json;

use super::{Inputs, ami_type, section};
use crate::value::Value;

/// The device of the module's default volume.
const DEFAULT_DEVICE: &str = "/dev/xvda";
const ENCRYPTION: [&str; 2] =
    ["launch_template_disk_encryption_enabled", "launch_template_disk_encryption_kms_key_id"];

/// The `disk` of a node group without a launch template, for which only the size can be chosen.
pub(super) fn without_template(inputs: &Inputs<'_>) -> Value {
    for name in ENCRYPTION.into_iter().chain(["disk_type"]) {
        inputs.leave_out(
            name,
            "the module ignores it, because the node group has no launch template",
        );
    }
    section([("size", inputs.get("disk_size"))])
}

/// Returns the pool's `disk` and its `blockDevices`.
pub(super) fn in_template(inputs: &Inputs<'_>) -> (Value, Value) {
    let family = ami_type(inputs).string().unwrap_or_default();
    let data_device = match family.split('_').next() {
        Some("BOTTLEROCKET") => "/dev/xvdb",
        Some("WINDOWS") => "/dev/sda1",
        Some("CUSTOM") => "",
        _ => DEFAULT_DEVICE,
    };
    // Existing nodes have the module's default volume, even if their OS keeps container images on another
    // device.
    let keeps_default_volume =
        data_device != DEFAULT_DEVICE && inputs.live("aws_launch_template").next().is_some();
    let default_devices = keeps_default_volume.then(|| json!({DEFAULT_DEVICE: {"ebs": {}}}));
    let mapped = inputs.get("block_device_map");
    let listed = inputs.get("block_device_mappings");
    let given =
        match if listed == Value::Null && mapped == Value::Null { flat(inputs) } else { listed } {
            Value::Null => mapped.or(default_devices).each_member(|_, it| with_map_defaults(it)),
            listed => by_name(listed),
        };
    let Value::Map(all) = given else { return (Value::Null, given) };
    let mut disk = Value::Null;
    let devices = all.into_iter().filter_map(|(name, given)| {
        let mut settings = device(&given).members();
        if name != data_device {
            return Some((name, Value::Map(settings)));
        }
        disk = Value::Map(
            settings.extract_if(.., |(key, _)| key == "size" || key == "type").collect(),
        );
        (!settings.is_empty()).then_some((name, Value::Map(settings)))
    });
    let devices = Value::Map(devices.collect());
    (disk, devices)
}

/// The one volume that the versions before the rewrite configure, as an item of `block_device_mappings`.
fn flat(inputs: &Inputs<'_>) -> Value {
    let [encrypted, key] = ENCRYPTION.map(|name| inputs.get(name));
    let is_encrypted = encrypted.clone().unless("false") != Value::Null;
    if !is_encrypted {
        inputs.leave_out(ENCRYPTION[1], "the module uses it only for an encrypted volume");
    }
    let volume = Value::map([
        ("volume_size", inputs.get("disk_size")),
        ("volume_type", inputs.get("disk_type")),
        ("kms_key_id", is_encrypted.then(|| key.unless("")).into()),
        ("encrypted", encrypted),
    ]);
    let name = Value::map([("device_name", DEFAULT_DEVICE.into())]);
    (!volume.is_empty()).then(|| vec![Value::merged([name, volume])]).into()
}

/// Converts `block_device_mappings` to the form of `block_device_map`. Its attributes have no defaults, so
/// a volume is encrypted only on request.
fn by_name(listed: Value) -> Value {
    let all = listed.items();
    Value::List(all.iter().map(|it| it.get("device_name")).collect()).when_known(|_| {
        let named = all.into_iter().map(|volume| {
            let name = volume.get("device_name").string().unwrap_or_default();
            let unencrypted = volume["kms_key_id"].is_empty().then_some(false);
            let defaults = Value::map([("encrypted", unencrypted.into())]);
            (name, Value::map([("ebs", Value::merged([defaults, volume.without_nulls()]))]))
        });
        Value::object(named.collect())
    })
}

fn with_map_defaults(mut device: Value) -> Value {
    let ebs = match device.take("ebs") {
        Value::Null => return device,
        ebs => Value::merged([Value::map([("volume_size", 20.into())]), ebs.without_nulls()]),
    };
    Value::merged([device, Value::map([("ebs", ebs)])])
}

fn device(given: &Value) -> Value {
    let ebs = given.get("ebs");
    section([
        ("size", ebs.get("volume_size")),
        ("type", ebs.get("volume_type").unless("gp3")),
        ("iops", ebs.get("iops")),
        ("throughput", ebs.get("throughput")),
        ("encrypted", ebs.get("encrypted").unless("true")),
        ("kmsKey", ebs.get("kms_key_id").unless("")),
        ("snapshot", ebs.get("snapshot_id")),
        ("deleteOnTermination", ebs.get("delete_on_termination").unless("true")),
        ("virtualName", given.get("virtual_name")),
        ("noDevice", given.get("no_device").unless("false")),
    ])
}
