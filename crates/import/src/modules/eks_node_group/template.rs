//! The settings that go into the launch template.

use super::boot::Boot;
use super::history::REWRITE;
use super::{Inputs, concat, disks, section, ssh};
use crate::modules::literal_section;
use crate::terraform::version::v;
use crate::value::Value;

/// Auto Scaling ignores or refuses the other attributes. The pool's subnets decide its zones.
const PLACEMENT: [(&str, &str); 4] = [
    ("group", "group_name"),
    ("partition", "partition_number"),
    ("tenancy", "tenancy"),
    ("hostResourceGroup", "host_resource_group_arn"),
];
const CPU: [(&str, &str); 2] = [("cores", "core_count"), ("threadsPerCore", "threads_per_core")];

const TAGGED_BY_DEFAULT: [&str; 3] = ["instance", "volume", "network-interface"];

/// The pool's `disk`, and its settings under `eks`, for the launch template that the module builds.
pub(super) fn generated(inputs: &Inputs<'_>, boot: &Boot) -> (Value, Value) {
    let is_word = |name, word| inputs.get(name).with_string(|it| it == word);
    let enabled = is_word("metadata_http_endpoint", "enabled")
        .or(inputs.get("metadata_http_endpoint_enabled"));
    let tokens =
        is_word("metadata_http_tokens", "required").or(inputs.get("metadata_http_tokens_required"));
    let hops = inputs.get("metadata_http_put_response_hop_limit").or(2);
    let (enabled, tokens, hops) = (enabled.unless("true"), tokens.unless("true"), hops.unless("1"));
    let tagged = tagged_resources(inputs);

    // Before the rewrite, a node group got the template only if one of these asked for it.
    let is_usual = enabled.is_empty() && tokens.is("false") && hops.is_empty();
    let has_metadata = !inputs.is_before(v(0, 20, 0)) && !is_usual;
    let has_user_data =
        [&boot.settings, &boot.kubelet_flags, &boot.taints(inputs)].iter().any(|it| !it.is_empty())
            || !inputs.get("kubelet_additional_options").first().is_empty();
    if inputs.is_before(REWRITE)
        && !has_metadata
        && !has_user_data
        && inputs.get("resources_to_tag").is_empty()
    {
        for name in ["ami_image_id", "security_groups"] {
            inputs.leave_out(name, "the node group has no launch template to put it in");
        }
        // These are the options of the template that EKS builds.
        let metadata = section([("requireTokens", false.into()), ("hopLimit", 2.into())]);
        let settings = section([("ssh", ssh::settings(inputs)), ("metadata", metadata)]);
        return (disks::without_template(inputs), settings);
    }

    let (disk, devices) = disks::in_template(inputs);
    let (ssh, groups) = (ssh::settings(inputs), security_groups(inputs));
    let cluster_group = cluster_security_group(inputs, &groups, &ssh);
    let settings = section([
        ("imageId", inputs.get("ami_image_id").first().or(boot.image.clone())),
        ("blockDevices", devices),
        ("ssh", ssh),
        ("securityGroups", groups),
        ("clusterSecurityGroup", cluster_group),
        (
            "metadata",
            section([("enabled", enabled), ("requireTokens", tokens), ("hopLimit", hops)]),
        ),
        ("placement", placement(inputs)),
        ("cpu", renamed(inputs, "cpu_options", &inputs.get("cpu_options").first(), CPU)),
        ("enclave", inputs.get("enclave_enabled").unless("false")),
        ("detailedMonitoring", inputs.get("detailed_monitoring_enabled").unless("false")),
        ("ebsOptimized", inputs.get("ebs_optimized").unless("true")),
    ]);
    (disk, concat([boot.settings.clone(), settings, literal_section([("tagResources", tagged)])]))
}

/// The pool's settings under `eks` if the user supplies the launch template, or else `None`.
pub(super) fn existing(inputs: &Inputs<'_>) -> Option<Value> {
    let live = inputs.call.live_node_group().get("launch_template").first();
    let (input, id) = match inputs.get("launch_template_name").unless("") {
        Value::Null => ("launch_template_id", inputs.get("launch_template_id").first()),
        _ => (
            "launch_template_name",
            inputs.missing("the launch template's ID is known only from the state"),
        ),
    };
    if id.is_empty() {
        inputs.leave_out("launch_template_version", "`launch_template_id` is not set");
        return None;
    }
    inputs.note(input, "is set, so the inputs for the module's own launch template are left out; the module ignores them too");
    let version = inputs.get("launch_template_version").first().unless("$Latest");
    let version = live.get("version").unless("$Latest").or(version);
    Some(section([(
        "launchTemplate",
        section([("id", id.or_live(&live["id"])), ("version", version)]),
    )]))
}

fn security_groups(inputs: &Inputs<'_>) -> Value {
    inputs
        .get("associated_security_group_ids")
        .or(inputs.get("security_groups"))
        .each(|it| it.unless(""))
}

fn cluster_security_group(inputs: &Inputs<'_>, groups: &Value, ssh: &Value) -> Value {
    let name = "associate_cluster_security_group";
    match inputs.get(name).unless("true") {
        given if !given.is("false") || !groups.is_empty() => given,
        _ if ssh.is_empty() => {
            inputs.leave_out(name, "EKS attaches that group anyway, because there is no other");
            Value::Null
        }
        _ => inputs.missing("the nodes have only the security group for SSH, and keelyard needs one that lets them reach the control plane"),
    }
}

fn placement(inputs: &Inputs<'_>) -> Value {
    let mut given = inputs.get("placement").first();
    if !given.take("availability_zone").is_empty() {
        inputs.note(
            "placement",
            "has `availability_zone`, which Auto Scaling ignores, so it is left out; to keep the nodes in one zone, list only that zone's subnets",
        );
    }
    renamed(inputs, "placement", &given, PLACEMENT)
}

fn tagged_resources(inputs: &Inputs<'_>) -> Value {
    inputs.get("resources_to_tag").when_known(|all| {
        let Value::List(mut all) = all else { return all };
        if all.extract_if(.., |it| it.is("elastic-gpu")).count() > 0 {
            inputs.note(
                "resources_to_tag",
                "has `elastic-gpu`, which EC2 has retired, so it is left out",
            );
        }
        (all != TAGGED_BY_DEFAULT.map(Value::from)).then_some(all).into()
    })
}

/// A section whose settings are the attributes of `given`, which comes from the input `name`. `keys`
/// pairs each setting with its attribute.
fn renamed<const N: usize>(
    inputs: &Inputs<'_>,
    name: &str,
    given: &Value,
    keys: [(&'static str, &str); N],
) -> Value {
    inputs.note_unknown_members(name, given, &keys.map(|(_, attribute)| attribute));
    section(keys.map(|(key, attribute)| (key, given.get(attribute))))
}
