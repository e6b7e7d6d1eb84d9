//! getamis/terraform-ignition-kubernetes, which generates the Ignition config of a control plane machine.

mod components;
mod history;
mod keys;
mod plugins;

use components::Components;
pub(super) use history::HISTORY;

use super::{Inputs, section, unless_reserved};
use crate::budget::STEP;
use crate::draft::Draft;
use crate::terraform::parse_yaml;
use crate::value::Value;

const POOL_FLAGS: [&str; 2] = ["node-labels", "register-with-taints"];
/// These KubeletConfiguration fields become settings under `coredns` and `controlPlane`.
const MOVED_FIELDS: [&str; 2] = ["clusterDomain", "maxPods"];

pub(super) fn translate(inputs: &Inputs<'_>, draft: &Draft<'_>) -> Value {
    let cni = plugins::cni(inputs, draft);
    let version = inputs.get("kubernetes_version").or("v1.31.1");
    section([
        ("name", inputs.missing("the module has no name for the cluster")),
        ("kubernetes", version.with_string(|it| it.trim_start_matches('v').to_owned())),
        ("ignition", ignition(inputs, &cni)),
        ("network", network(inputs, &cni)),
    ])
}

fn ignition(inputs: &Inputs<'_>, cni: &Value) -> Value {
    let components = Components::of(inputs);
    let endpoint = inputs.get("internal_endpoint").or("https://127.0.0.1:6443");
    let settings = section([
        ("endpoint", endpoint),
        ("cni", cni.clone()),
        ("flannel", plugins::flannel(&components, cni)),
        ("cilium", plugins::cilium(&components, cni)),
        ("amazonVpc", plugins::amazon_vpc(inputs, &components, cni)),
        ("aws", plugins::aws(inputs, &components)),
        ("featureGates", feature_gates(inputs)),
        ("controlPlane", control_plane(inputs, &components, cni)),
        ("etcd", keys::etcd(inputs)),
        ("kubelet", kubelet(inputs, &components)),
        ("containerd", section([("logLevel", components.level("containerd").unless("info"))])),
        ("kubeProxy", kube_proxy(inputs, &components, cni)),
        ("coredns", coredns(inputs, &components)),
        ("pki", keys::pki(inputs)),
        ("bootstrapToken", keys::bootstrap_token(inputs)),
        ("binaries", binaries(inputs)),
    ]);
    components.note_unused_members(inputs);
    settings
}

fn network(inputs: &Inputs<'_>, cni: &Value) -> Value {
    let node_mask = if cni.is("cilium") {
        number(inputs.get("node_cidr_mask_size").unless("24"))
    } else {
        inputs.leave_out("node_cidr_mask_size", "the module uses it only with Cilium");
        Value::Null
    };
    let pods = if cni.is("amazon-vpc") {
        inputs.leave_out(
            "pod_network_cidr",
            "with `amazon-vpc`, pods get their IP addresses from the VPC",
        );
        Value::Null
    } else {
        inputs.get("pod_network_cidr").or("10.244.0.0/16")
    };
    section([
        ("pods", pods),
        ("services", inputs.get("service_network_cidr").or("10.96.0.0/12")),
        ("nodeMask", node_mask),
    ])
}

fn feature_gates(inputs: &Inputs<'_>) -> Value {
    let gates = inputs.get("feature_gates");
    if !gates.is_empty() {
        inputs.note(
            "feature_gates",
            "takes effect in keelyard, although the module passes it to no component",
        );
    }
    gates
}

fn control_plane(inputs: &Inputs<'_>, components: &Components, cni: &Value) -> Value {
    let apiserver = merged([
        Value::map([("service-account-issuer", default_issuer(inputs))]),
        inputs.get("apiserver_flags"),
        inputs.get("audit_log_flags"),
    ]);
    let controller_manager = merged([
        Value::map([
            ("node-monitor-grace-period", "40s".into()),
            ("terminated-pod-gc-threshold", 10.into()),
        ]),
        inputs.get("controller_manager_flags"),
    ]);
    section([
        ("port", number(inputs.get("apiserver_secure_port").unless("6443"))),
        ("apiserver", components.static_pod("kube_apiserver", apiserver)),
        ("controllerManager", components.static_pod("kube_controller_manager", controller_manager)),
        ("scheduler", components.static_pod("kube_scheduler", inputs.get("scheduler_flags"))),
        ("auditPolicy", inputs.get("audit_log_policy_content").unless("")),
        ("maxPods", max_pods(inputs, cni)),
    ])
}

/// The service account tokens that pods already hold name this issuer, unless IRSA sets another.
fn default_issuer(inputs: &Inputs<'_>) -> Value {
    let irsa = inputs.get("enable_irsa").or(false);
    irsa.with_string(|it| (it == "false").then_some("https://kubernetes.default.svc"))
}

fn max_pods(inputs: &Inputs<'_>, cni: &Value) -> Value {
    let configured = inputs.get("kubelet_config").get("maxPods");
    if configured != Value::Null {
        inputs.leave_out("max_pods", "`maxPods` in `kubelet_config` overrides it");
        return number(configured);
    }
    if cni.is("amazon-vpc") && inputs.get("enable_eni_prefix").is("false") {
        inputs.leave_out("max_pods", "the module uses it only with `enable_eni_prefix`");
        return inputs.missing(
            "without prefix delegation, the module derives `maxPods` from the instance type",
        );
    }
    number(inputs.get("max_pods").unless("110"))
}

fn kubelet(inputs: &Inputs<'_>, components: &Components) -> Value {
    let verbosity = Value::map([("v", components.verbosity("kubelet"))]);
    let flags = map_members(inputs.get("kubelet_flags"), |name, value| {
        if !POOL_FLAGS.contains(&&*name) {
            // The module omits a flag whose value is empty.
            let value = unless_reserved(inputs, &name, value.unless(""));
            return (name, value);
        }
        let what = format!(
            "has `{name}`, which is left out: custom labels and taints can be set only on pools"
        );
        inputs.note("kubelet_flags", &what);
        (name, Value::Null)
    });
    let config = map_members(inputs.get("kubelet_config"), |field, value| {
        let has_moved = MOVED_FIELDS.contains(&&*field);
        (field, if has_moved { Value::Null } else { unquoted(inputs, value) })
    });
    section([("flags", merged([flags, verbosity])), ("config", config)])
}

/// The module writes a component's configuration as YAML, and then deletes every quotation mark. The
/// component therefore reads the string `"60"` as a number, and `"{cpu: 50m}"` as a map.
fn unquoted(inputs: &Inputs<'_>, value: Value) -> Value {
    match value {
        Value::String(text) => match text.replace('"', "") {
            block if block.contains('\n') => block.into(),
            line => parse_yaml(&line, inputs.budget).unwrap_or_else(|| line.into()),
        },
        Value::List(_) => value.each(|it| unquoted(inputs, it)),
        other => other.each_member(|_, it| unquoted(inputs, it)),
    }
}

fn kube_proxy(inputs: &Inputs<'_>, components: &Components, cni: &Value) -> Value {
    if cni.is("cilium") {
        inputs.leave_out("kube_proxy_config", "Cilium replaces kube-proxy");
        return section([("enabled", false.into())]);
    }
    let defaults = Value::map([("metricsBindAddress", "0.0.0.0".into())]);
    section([
        ("image", components.image("kube_proxy")),
        ("config", merged([defaults, unquoted(inputs, inputs.get("kube_proxy_config"))])),
        ("logLevel", components.verbosity("kube_proxy")),
    ])
}

fn coredns(inputs: &Inputs<'_>, components: &Components) -> Value {
    let keys = [
        "replicas",
        "located_on_the_same_host",
        "cluster_dns_ip",
        "cluster_domain",
        "upstream_nameservers",
    ];
    let [replicas, together, address, domain, upstreams] = members(inputs, "coredns_config", keys);
    let domain = domain.or(inputs.get("kubelet_config").get("clusterDomain"));
    section([
        ("image", components.image("coredns")),
        ("replicas", number(replicas.unless("2"))),
        ("spread", together.or(false).with_string(|it| (it == "false").then_some("required"))),
        ("address", address),
        ("domain", domain.unless("cluster.local")),
        ("upstreams", split(inputs, upstreams.unless("/etc/resolv.conf"), ' ')),
    ])
}

fn binaries(inputs: &Inputs<'_>) -> Value {
    let [plugins] = members(inputs, "binaries", ["cni_plugin"]);
    // The input is in Ignition's format, with the hash function before the digest, as in `sha512-…`.
    let digest = |checksum: &str| checksum.rsplit('-').next().map(str::to_owned);
    let download =
        [("url", plugins.get("source")), ("checksum", plugins.get("checksum").with_string(digest))];
    section([("cniPlugins", section(download))])
}

/// Returns the entries `keys` of the input `name`, and notes any other entry.
fn members<const N: usize>(inputs: &Inputs<'_>, name: &str, keys: [&str; N]) -> [Value; N] {
    let map = inputs.get(name);
    inputs.note_unknown_members(name, &map, &keys);
    keys.map(|key| map.get(key))
}

/// Merges maps as Terraform's `merge` does, and drops the empty values.
fn merged(maps: impl IntoIterator<Item = Value>) -> Value {
    map_members(Value::merged(maps), |key, value| (key, value))
}

/// Converts each key and value of a map, and drops the values that become empty.
fn map_members(map: Value, convert: impl Fn(String, Value) -> (String, Value)) -> Value {
    let Value::Map(members) = map else { return map };
    Value::map(members.into_iter().map(|(key, value)| convert(key, value)))
}

/// Converts a numeric string to a number, since the module declares several numeric inputs as strings.
fn number(value: Value) -> Value {
    value.with_string(|text| text.parse::<i32>().map_or_else(|_| text.into(), Value::from))
}

fn split(inputs: &Inputs<'_>, value: Value, separator: char) -> Value {
    value.with_string(|text| {
        let items = text.split(separator).map(str::trim).filter(|it| !it.is_empty());
        inputs.budget.charge_each(items.clone().count(), STEP).ok()?;
        Some(items.map(str::to_owned).collect::<Vec<_>>())
    })
}
