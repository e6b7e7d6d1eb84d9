//! cloudposse/terraform-aws-eks-node-group: each call becomes one pool of an existing cluster.

mod boot;
mod disks;
mod history;
mod label;
mod role;
mod ssh;
mod template;

use anyhow::{Result, ensure};
use boot::Boot;
pub(super) use history::HISTORY;
use keelyard_spec::Name;

use super::{Inputs, concat, minor, provider, section};
use crate::draft::Draft;
use crate::terraform::version::{Version, v};
use crate::value::Value;

const DEFAULT_AMI_TYPE: &str = "AL2_x86_64";
/// The first Kubernetes version for which EKS has no AL2 AMI.
const END_OF_AL2: Version = v(1, 33, 0);
const WITHOUT_SETTING: [(&str, &str); 5] = [
    ("random_pet_length", "keelyard makes node group names unique with a generation number"),
    (
        "replace_node_group_on_version_update",
        "`rollout.strategy` also covers version upgrades, and is set from `immediately_apply_lt_changes`",
    ),
    ("module_depends_on", "keelyard derives the dependencies itself"),
    ("cluster_autoscaler_enabled", "every pool gets the Cluster Autoscaler's tags"),
    ("enable_cluster_autoscaler", "every pool gets the Cluster Autoscaler's tags"),
];

pub(super) fn translate(inputs: &Inputs<'_>, draft: &Draft<'_>) -> Result<Value> {
    let label = label::of(inputs);
    if label.given("enabled").is("false") {
        inputs.call.inputs.iter().for_each(|it| inputs.mark_read(&it.name));
        inputs.note("enabled", "is false, so this call adds no pool");
        return Ok(Value::Map(Vec::new()));
    }
    if label.given("enabled").first_unknown().is_some() {
        inputs.note("enabled", "is unknown, and is assumed to be true");
    }
    for (name, reason) in WITHOUT_SETTING {
        inputs.leave_out(name, reason);
    }
    // `ModuleCall::node_version` reads this input.
    inputs.mark_read("kubernetes_version");
    inputs.adopt_all(&["aws_eks_node_group", "aws_launch_template"]);

    let earlier = Value::from(draft.get("kubernetes").string());
    let version = minor(earlier.clone().or(inputs.call.cluster_version.clone()));
    let pool = pool(inputs, &version, label::tags(&label, inputs));
    let version = version.or(inputs.missing(
        "`kubernetes_version` is not set, so the module takes the version from the cluster",
    ));
    let eks = section([("region", provider::aws_region(inputs)), ("existing", true.into())]);
    Ok(section([
        ("name", cluster_name(inputs, draft)?),
        ("kubernetes", earlier.is_empty().then_some(version).into()),
        ("tags", inputs.copy(&inputs.call.cluster_tags)),
        ("eks", concat([eks, provider::aws_identity(inputs)])),
        ("pools", Value::map([(label::pool(&label, inputs, draft), pool)])),
    ]))
}

/// A name that a cluster file does not allow is missing. Two missing names never conflict, so this checks
/// for itself that an earlier call with such a name was for the same cluster.
fn cluster_name(inputs: &Inputs<'_>, draft: &Draft<'_>) -> Result<Value> {
    const REFUSAL: &str = "keelyard allows only lower-case letters, digits and hyphens in a name";
    let live = &inputs.call.live_node_group()["cluster_name"];
    let (name, earlier) = (inputs.required("cluster_name").or_live(live), draft.get("name"));
    let Some(text) = name.string().filter(|_| earlier.string().is_none()) else { return Ok(name) };
    let reason = format!("{REFUSAL}, so it cannot manage the cluster `{text}`");
    ensure!(
        earlier
            .first_unknown()
            .is_none_or(|it| !it.reason.starts_with(REFUSAL) || it.reason == reason),
        "this call and an earlier one differ in `name`; select the calls of one cluster with `--only`"
    );
    Ok(if Name::new(&text).is_some() { name } else { inputs.missing(reason) })
}

fn pool(inputs: &Inputs<'_>, cluster_version: &Value, tags: Value) -> Value {
    let live = inputs.call.live_node_group();
    let boot = Boot::of(inputs);
    let (disk, launch) = template::generated(inputs, &boot);
    let (labels, taints) = (boot.labels(inputs), boot.taints(inputs));
    let kubelet = section([("flags", boot.kubelet_flags)]);
    let (launch, [disk, max_pods, kubelet]) = match template::existing(inputs) {
        Some(existing) => (existing, Default::default()),
        None => (launch, [disk, boot.max_pods, kubelet]),
    };
    let timeouts = ["create", "update", "delete"].map(|key| {
        let older = inputs.get(&format!("{key}_timeout"));
        (key, inputs.get("node_group_terraform_timeouts").first().get(key).or(older))
    });
    let image = image(inputs, cluster_version, &launch);
    let eks = section([
        ("subnets", inputs.required("subnet_ids").or_live(&live["subnet_ids"])),
        ("role", role::settings(inputs)),
        ("tags", tags),
        ("repair", inputs.get("node_repair_enabled").unless("false")),
        ("forceUpdate", force_update(inputs)),
        ("timeouts", section(timeouts)),
    ]);
    let capacity = inputs.get("capacity_type").or_live(&live["capacity_type"]);
    section([
        ("cloudName", live.get("node_group_name")),
        ("machine", instance_types(inputs).or_live(&live["instance_types"])),
        (
            "capacity",
            capacity.with_string(|it| it.to_lowercase().replace('_', "-")).unless("on-demand"),
        ),
        ("size", size(inputs)),
        ("disk", disk),
        ("maxPods", max_pods),
        ("labels", labels.or_live(&live["labels"])),
        ("taints", taints),
        ("kubelet", kubelet),
        ("rollout", rollout(inputs)),
        ("eks", concat([image, eks, launch])),
    ])
}

fn instance_types(inputs: &Inputs<'_>) -> Value {
    let mut types = inputs.get("instance_types");
    // EKS prefers the types in the order in which it gets them, and older versions sort them.
    if let Value::List(types) = &mut types
        && inputs.is_before(v(2, 11, 0))
    {
        types.sort_by_cached_key(Value::string);
    }
    types
}

fn size(inputs: &Inputs<'_>) -> Value {
    let live = inputs.call.live_node_group().get("scaling_config").first();
    let sizes =
        ["min_size", "max_size", "desired_size"].map(|it| inputs.required(it).or_live(&live[it]));
    let numbers = sizes.each_ref().map(|it| it.string().and_then(|it| it.parse::<i32>().ok()));
    let [min, max, initial] = sizes;
    // The module ignores `desired_size` once the node group exists, so the bounds may have moved past it.
    let initial = match numbers {
        [Some(min), Some(max), Some(desired)] if !(min..=max).contains(&desired) => Value::Null,
        _ => initial,
    };
    section([("min", min), ("max", max), ("initial", initial)])
}

fn ami_type(inputs: &Inputs<'_>) -> Value {
    inputs.get("ami_type").or(DEFAULT_AMI_TYPE).or_live(&inputs.call.live_node_group()["ami_type"])
}

/// Writes `amiType` and not `os`, which would change the AMI of a node group with a GPU instance type.
/// `launch` has the settings of the launch template.
fn image(inputs: &Inputs<'_>, cluster_version: &Value, launch: &Value) -> Value {
    let (mut version, mut release) =
        (minor(inputs.call.node_version()), inputs.get("ami_release_version").first());
    let mut ami_type = ami_type(inputs);
    let running = version.clone().or(cluster_version.clone()).string();
    if !launch["imageId"].is_empty() {
        inputs.leave_out("ami_release_version", "the AMI in `imageId` already has a release");
        (version, release) = Default::default();
    } else if running.and_then(|it| Version::parse(&it)) >= Some(END_OF_AL2)
        && ami_type.as_str().is_some_and(|it| it.starts_with("AL2_"))
        && launch["launchTemplate"].is_empty()
    {
        ami_type = inputs.missing(
            "the module asks for an AL2 AMI, which EKS does not offer after Kubernetes 1.32",
        );
    }
    let is_custom = ami_type.is("CUSTOM");
    let needs_user_data =
        is_custom && !launch["imageId"].is_empty() && launch["userData"].is_empty();
    let is_behind = cluster_version.string().is_some() && version != *cluster_version;
    section([
        ("os", is_custom.then_some("custom").into()),
        ("amiType", ami_type.unless("CUSTOM")),
        ("release", release),
        ("kubernetes", is_behind.then_some(version).into()),
        // An AMI that gets no user data joins the cluster by itself.
        ("userData", needs_user_data.then_some("").into()),
    ])
}

/// The module replaces a node group for a change to its launch template only if both inputs are true.
/// Otherwise EKS updates the nodes.
fn strategy(inputs: &Inputs<'_>) -> Value {
    let both = ["create_before_destroy", "immediately_apply_lt_changes"].map(|it| inputs.get(it));
    if both.iter().any(|it| it.is("false")) {
        return "cloud".into();
    }
    both.into_iter().find(|it| it.first_unknown().is_some()).into()
}

fn force_update(inputs: &Inputs<'_>) -> Value {
    let force = inputs.get("force_update_version").unless("false");
    if force.is_empty() || strategy(inputs).is("cloud") {
        return force;
    }
    inputs.leave_out(
        "force_update_version",
        "keelyard drains the nodes itself; see `apply --ignore-budgets`",
    );
    Value::Null
}

fn rollout(inputs: &Inputs<'_>) -> Value {
    let update = inputs.get("update_config").first();
    let percentage = update.get("max_unavailable_percentage").with_string(|it| format!("{it}%"));
    let creates_first = inputs.get("create_before_destroy");
    section([
        ("strategy", strategy(inputs)),
        ("order", creates_first.with_string(|it| (it == "false").then_some("delete-first"))),
        ("maxUnavailable", update.get("max_unavailable").or(percentage)),
    ])
}
