//! Translates each supported module's inputs into the settings of a cluster file.

mod agones_on_eks;
mod eks_node_group;
mod gke_cluster;
mod gke_node_pools;
mod history;
mod ignition_kubernetes;
mod inputs;
mod provider;
mod releases;
mod section;

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use history::History;
use inputs::Inputs;
use section::{concat, literal_section, section};

use crate::budget::Budget;
use crate::call::{Module, ModuleCall};
use crate::draft::Draft;
use crate::shape;
use crate::terraform::version::Version;
use crate::value::Value;

pub(crate) fn translate(call: &ModuleCall, draft: &mut Draft<'_>, budget: &Budget) -> Result<()> {
    // The smallest item of an input can become a whole pool, with all of its defaults.
    const POOL_SIZE: usize = 2 << 10;
    let values = call
        .inputs
        .iter()
        .map(|it| &it.value)
        .chain(call.variables.iter().flat_map(HashMap::values));
    budget.require(values.map(Value::count).sum(), POOL_SIZE)?;
    let history = match call.module {
        Module::EksNodeGroup => &eks_node_group::HISTORY,
        Module::GkeCluster => &gke_cluster::HISTORY,
        Module::GkeNodePools => &gke_node_pools::HISTORY,
        Module::IgnitionKubernetes => &ignition_kubernetes::HISTORY,
        Module::AgonesOnEks => &History::UNCHANGED,
    };
    let inputs = Inputs::of(call, history, budget);
    ensure!(
        !inputs.is_before(history.oldest),
        "{}: versions of {} before {} cannot be imported; import the running cluster instead, with \
         `import eks` or `import gke`",
        call.location,
        call.module,
        history.oldest
    );
    let mut part = match call.module {
        Module::EksNodeGroup => eks_node_group::translate(&inputs, draft)?,
        Module::GkeCluster => gke_cluster::translate(&inputs, draft),
        Module::GkeNodePools => gke_node_pools::translate(&inputs, draft),
        Module::IgnitionKubernetes => ignition_kubernetes::translate(&inputs, draft),
        Module::AgonesOnEks => agones_on_eks::translate(&inputs, draft),
    };
    // A wrong type usually comes from an input, and `--set` can replace the value.
    shape::check(&mut part, |_, problem| Ok(inputs.missing(format!("this setting {problem}"))))?;
    // The merge sees only two different roles. The same name in another account is another cluster.
    let earlier = draft.get("eks");
    ensure!(
        earlier.is_empty()
            || part["eks"].is_empty()
            || earlier["assumeRole"].is_empty() == part["eks"]["assumeRole"].is_empty(),
        "this call and an earlier one differ in `eks.assumeRole`; select the calls of one cluster with `--only`"
    );
    draft.add_notes(inputs.into_notes());
    draft.add(part)
}

/// A reference to an environment variable, which is written in place of a secret. `words` form its name.
fn secret(inputs: &Inputs<'_>, input: &str, words: &[&str]) -> Value {
    if inputs.budget.charge(words.iter().map(|it| it.len()).sum()).is_err() {
        return Value::Null;
    }
    let variable =
        words.join("_").to_ascii_uppercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    inputs.note(
        input,
        &format!("holds a secret, which is not written to the file: put it in the environment variable {variable}"),
    );
    section([("env", variable.into())])
}

/// The minor version: `1.33` for `1.33.5-gke.1000` or `v1.33.5`.
fn minor(version: Value) -> Value {
    version.with_string(|it| {
        it.trim_start_matches('v').split(['.', '-']).take(2).collect::<Vec<_>>().join(".")
    })
}

/// The version of a GKE cluster, without its build. A module's input is only the least version, and GKE
/// upgrades the cluster past it. `why_missing` is for when neither says the version.
fn gke_version(inputs: &Inputs<'_>, least: Value, why_missing: &str) -> Value {
    let live = inputs.live("google_container_cluster").last().map(|it| it.get("master_version"));
    let live = minor(Value::from(live).unless(""));
    let number = |it: &Value| it.string().and_then(|it| Version::parse(&it));
    let version = if number(&live) > number(&least) { live } else { least };
    version
        .with_string(|it| it.split('-').next().map(str::to_owned))
        .or(inputs.missing(why_missing))
}

/// Replaces the value of a kubelet flag that a cluster file cannot set.
fn unless_reserved(inputs: &Inputs<'_>, flag: &str, value: Value) -> Value {
    if value.is_empty() || !keelyard_check::is_reserved_kubelet_flag(flag) {
        return value;
    }
    inputs.missing(format!("keelyard decides the kubelet's `--{flag}` itself, so set it to `null`"))
}

/// Writes a taint as `key=value:Effect`, from a map whose `effect` is spelled like `NO_SCHEDULE`.
fn taint(taint: Value) -> Value {
    taint.when_known(|taint| {
        let [key, value, effect] =
            ["key", "value", "effect"].map(|it| taint.get(it).string().unwrap_or_default());
        let effect = match &*effect {
            "NO_SCHEDULE" => "NoSchedule",
            "PREFER_NO_SCHEDULE" => "PreferNoSchedule",
            "NO_EXECUTE" => "NoExecute",
            other => other,
        };
        format!("{key}{}{value}:{effect}", if value.is_empty() { "" } else { "=" })
    })
}

/// Converts `words` to a valid name for a cluster file. Returns `None` if they contain no letter.
fn name(words: &str) -> Option<String> {
    let words = words.to_ascii_lowercase();
    let words: Vec<_> =
        words.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    Some(words.join("-").trim_start_matches(|it: char| !it.is_ascii_alphabetic()).to_owned())
        .filter(|it| !it.is_empty())
}

/// Keeps only the last member with each key, at its own position.
fn last_wins(mut members: Vec<(String, Value)>) -> Vec<(String, Value)> {
    let mut seen = HashSet::new();
    members.reverse();
    members.retain(|(key, _)| seen.insert(key.clone()));
    members.reverse();
    members
}

/// Turns the port `22` into `22/tcp`.
fn tcp(port: Value) -> Value {
    port.with_string(|it| format!("{it}/tcp"))
}

/// Converts a list of objects to a map, keyed by their attribute `key`. The map is unknown if any key is.
fn keyed_by(list: Value, key: &str, mut convert: impl FnMut(&str, &Value) -> Value) -> Value {
    let items = list.items();
    Value::List(items.iter().map(|it| it.get(key)).collect()).when_known(|_| {
        let keys = items.iter().map(|it| it.get(key).string().unwrap_or_default());
        Value::Map(keys.zip(&items).map(|(key, item)| (key.clone(), convert(&key, item))).collect())
    })
}
