//! Managed and self-managed node groups, which both become pools.

use std::collections::HashMap;

use keelyard_spec::eks::Family;

use super::addons::Addons;
use super::boot::{self, Image};
use super::cluster::{Cluster, Names};
use super::machines::{self, Share};
use super::network::{Location, Network};
use super::reader::Key;
use super::roles::Role;
use super::{ssh, template};
use crate::value::Value;

/// eksctl gives each node this label, and workloads select nodes by it.
const NAME_LABEL: &str = "alpha.eksctl.io/nodegroup-name";
const LONGEST_NAME: usize = 40;
const AUTOSCALER_TAG: &str = "k8s.io/cluster-autoscaler/";

#[derive(Clone)]
pub(super) struct Pool {
    pub(super) name: String,
    family: Family,
    /// The settings other than `eks`.
    pub(super) settings: Value,
    eks: Vec<(&'static str, Value)>,
    pub(super) role: Role,
}

impl Pool {
    pub(super) fn is_linux(&self) -> bool {
        self.family != Family::Windows
    }

    pub(super) fn takes_any_pod(&self) -> bool {
        self.is_linux() && self.settings["taints"].is_empty()
    }

    pub(super) fn starts_empty(&self) -> bool {
        let size = &self.settings["size"];
        size.is("0") || size["min"].is("0") && size["initial"].is_empty()
    }
}

pub(super) fn read(
    config: Key<'_>,
    cluster: &Cluster,
    network: &Network,
    addons: &mut Addons,
) -> Vec<Pool> {
    let (mut names, mut pools) = (Names::up_to(LONGEST_NAME), Vec::new());
    let groups = [("managedNodeGroups", true), ("nodeGroups", false)].into_iter().flat_map(
        |(key, is_managed)| config.get(key).items().into_iter().map(move |it| (it, is_managed)),
    );
    for (index, (group, is_managed)) in groups.enumerate() {
        let written = group.get("name").text().unwrap_or(format!("ng-{}", index + 1));
        let name = names.claim(group.get("name"), &written);
        if !is_managed {
            group.note(format_args!(
                "is self-managed, and becomes the pool `{name}`, which is a managed node group"
            ));
        }
        let role = Role::of_nodes(group, cluster, addons);
        let (family, settings, eks) = translate(group, is_managed, &written, cluster, network);
        for (at, Share { capacity, size }) in machines::shares(group).into_iter().enumerate() {
            let name = if at == 0 { name.clone() } else { names.unique(&format!("{name}-spot")) };
            if at > 0 {
                group.get("instancesDistribution").note(format_args!(
                    "mixes On-Demand and Spot, so the Spot nodes get their own pool, `{name}`"
                ));
            }
            let all = [("size", size), ("capacity", capacity)].into_iter().chain(settings.clone());
            let (settings, eks, role) = (Value::map(all), eks.clone(), role.clone());
            pools.push(Pool { name, family, settings, eks, role });
        }
    }
    pools
}

type Settings = Vec<(&'static str, Value)>;

/// The group's operating system, its general settings, and those under `eks`.
fn translate(
    group: Key<'_>,
    is_managed: bool,
    name: &str,
    cluster: &Cluster,
    network: &Network,
) -> (Family, Settings, Settings) {
    let types = machines::instance_types(group);
    let Location { public, zones, subnets } = network.location(group);
    let image = Image::read(group, &types, cluster);
    let own_template = group.get("launchTemplate");
    let (ssh, boot) = if own_template.is_set() {
        Default::default()
    } else {
        let ssh = ssh::read(group, &public, network);
        let has_ssh = !ssh["from"].is_empty();
        (ssh, boot::read(group, &image, is_managed, has_ssh))
    };
    let mut labels = [group.get("labels").text_map(), boot.labels].concat();
    labels.push((NAME_LABEL.to_owned(), name.into()));
    let (labels, mut taints) = (Value::object(labels), taints(group.get("taints")));
    for taint in boot.taints {
        if !taints.contains(&taint) {
            taints.push(taint);
        }
    }
    note_device_plugin(group, &types);
    let tags = tags(group, name, cluster, &labels, &taints);
    let mut eks = image.settings.clone();
    eks.extend([
        ("subnets", subnets),
        ("tags", tags),
        ("repair", group.get("nodeRepairConfig.enabled").boolean()),
    ]);
    let mut general = vec![
        ("machine", if let [only] = &types[..] { only.clone() } else { types.clone().into() }),
        ("zones", zones),
        ("public", public),
        ("labels", labels),
        ("taints", taints.into()),
        ("rollout", Value::map([("maxUnavailable", max_unavailable(group.get("updateConfig")))])),
    ];
    if own_template.is_set() {
        eks.push(("launchTemplate", template::existing(own_template)));
    } else {
        let (disk, devices) = template::volumes(group, image.family, cluster);
        general.extend([("disk", disk), ("maxPods", boot.max_pods), ("kubelet", boot.kubelet)]);
        eks.extend([("blockDevices", devices), ("ssh", ssh)]);
        eks.extend(template::options(group, &types).into_iter().chain(boot.eks));
    }
    (image.family, general, eks)
}

fn note_device_plugin(group: Key<'_>, types: &[Value]) {
    let mut names = types.iter().filter_map(Value::as_str);
    let maker = if names.any(|it| it.starts_with("inf") || it.starts_with("trn")) {
        "Neuron"
    } else if machines::facts(types).filter_map(|it| it.gpus).any(|it| it.maker == "NVIDIA") {
        "NVIDIA"
    } else {
        return;
    };
    group.note(format_args!(
        "needs the {maker} device plugin, which eksctl installs and keelyard does not; unless the AMI has it, add its Helm chart under `charts`"
    ));
}

/// Returns `eks.nodeRole`, which is set if all pools have the same role, and `pools`.
pub(super) fn settings(pools: Vec<Pool>, has_cni_role: bool) -> (Value, Value) {
    let roles: Vec<_> = pools.iter().map(|it| it.role.for_nodes(has_cni_role)).collect();
    let shared = roles.first().filter(|first| roles.iter().all(|it| it == *first)).cloned();
    let each = pools.into_iter().zip(roles).map(|(Pool { name, settings, eks, .. }, role)| {
        let role = shared.is_none().then_some(("role", role));
        let mut settings = settings.members();
        settings.push(("eks".to_owned(), Value::map(eks.into_iter().chain(role))));
        (name, Value::map(settings))
    });
    let pools = Value::Map(each.collect());
    (shared.into(), pools)
}

fn max_unavailable(update: Key<'_>) -> Value {
    let percent = update.get("maxUnavailablePercentage");
    if percent.is_set() {
        return percent.number().with_string(|it| format!("{it}%"));
    }
    update.get("maxUnavailable").number().unless("1")
}

/// A self-managed group may also write its taints as a map from `key` to `value:effect`.
fn taints(key: Key<'_>) -> Vec<Value> {
    let taint = |name: &str, value: &str, effect: &str| {
        format!("{name}{}{value}:{effect}", if value.is_empty() { "" } else { "=" })
    };
    if !key.members().is_empty() {
        let each = key.text_map().into_iter().map(|(name, rest)| {
            rest.with_string(|rest| {
                let (value, effect) = rest.split_once(':').unwrap_or(("", rest));
                taint(&name, value, effect)
            })
        });
        return each.collect();
    }
    let each = key.items().into_iter().map(|it| {
        let parts = [it.required("key"), it.get("value").value(), it.required("effect")];
        let [name, value, effect] = parts.each_ref().map(|it| it.string().unwrap_or_default());
        Value::List(parts.into()).when_known(|_| taint(&name, &value, &effect))
    });
    each.collect()
}

/// Leaves out the tags for Cluster Autoscaler that EKS or keelyard sets anyway.
fn tags(group: Key<'_>, name: &str, cluster: &Cluster, labels: &Value, taints: &[Value]) -> Value {
    let labels = labels
        .as_members()
        .iter()
        .filter_map(|(key, value)| Some((format!("node-template/label/{key}"), value.string()?)));
    let taints = taints.iter().filter_map(|taint| {
        let (rest, effect) = taint.as_str()?.rsplit_once(':')?;
        let (key, value) = rest.split_once('=').unwrap_or((rest, ""));
        Some((format!("node-template/taint/{key}"), format!("{value}:{effect}")))
    });
    let mut automatic: HashMap<_, _> = labels.chain(taints).collect();
    automatic.insert("enabled".to_owned(), "true".to_owned());
    let mut tags = group.get("tags").text_map();
    tags.retain(|(key, value)| {
        !key.strip_prefix(AUTOSCALER_TAG).is_some_and(|key| {
            cluster.name.is(key) || automatic.get(key).is_some_and(|it| value.is(it))
        })
    });
    let [prefix, title] = ["instancePrefix", "instanceName"].map(|key| group.get(key).text());
    if prefix.is_some() || title.is_some() {
        let usual = cluster.name.clone().with_string(|it| format!("{it}-{name}-Node"));
        let prefix = prefix.map(|it| it + "-").unwrap_or_default();
        tags.insert(
            0,
            ("Name".to_owned(), Value::from(title).or(usual).with_string(|it| prefix + it)),
        );
    }
    Value::object(tags)
}
