//! The settings that go into a node's user data, and the labels and taints that may be among them.

use std::collections::HashSet;

use super::{Inputs, section};
use crate::budget::STEP;
use crate::modules::{last_wins, taint, unless_reserved};
use crate::terraform::version::v;
use crate::value::Value;

const KUBELET: &str = "kubelet_additional_options";
const BOOTSTRAP: &str = "bootstrap_additional_options";
const SCRIPTS: [&str; 2] = ["before_cluster_joining_userdata", "after_cluster_joining_userdata"];
/// The bootstrap script's flag for the kubelet's flags, on Linux and on Windows.
const NESTED_FLAGS: [&str; 2] = ["kubelet-extra-args", "KubeletExtraArgs"];

#[derive(Default)]
pub(super) struct Boot {
    pub(super) max_pods: Value,
    pub(super) kubelet_flags: Value,
    /// The settings under the pool's `eks`.
    pub(super) settings: Value,
    /// The AMI that the module has looked up, if the file keeps the user data that is written for it.
    pub(super) image: Value,
    /// The labels and the taints that the kubelet's flags register, each as `key=value`.
    labels: Vec<String>,
    taints: Vec<String>,
}

impl Boot {
    pub(super) fn of(inputs: &Inputs<'_>) -> Self {
        let live = Value::from(inputs.live("aws_launch_template").last().cloned());
        let live_data = live.get("user_data").unless("");
        let given = inputs.get("userdata_override_base64").first();
        if !given.is_empty() {
            for name in [KUBELET, BOOTSTRAP].into_iter().chain(SCRIPTS) {
                inputs.leave_out(name, "`userdata_override_base64` replaces the user data");
            }
            // `base64gzip` gives other bytes here than in Terraform.
            let data = if live_data.string().is_some() { live_data } else { given };
            return Self { settings: user_data(data), ..Self::default() };
        }
        let mut bootstrap = flags(inputs, BOOTSTRAP, inputs.get(BOOTSTRAP));
        let nested =
            NESTED_FLAGS.into_iter().fold(Value::Null, |it, flag| it.or(bootstrap.take(flag)));
        if !nested.is_empty() {
            inputs.leave_out(
                KUBELET,
                "the kubelet's flags in `bootstrap_additional_options` replace it",
            );
        }
        let mut boot =
            Self::of_kubelet(inputs, flags(inputs, KUBELET, nested.or(inputs.get(KUBELET))));
        let bootstrap = unique(inputs, BOOTSTRAP, bootstrap.without_nulls());
        let [before, after] =
            SCRIPTS.map(|name| inputs.get(name).when_known(|all| joined(all, "\n")).unless(""));

        // Labels and taints are settings of the node group, so nothing in the file would account for user
        // data that has only those.
        let registers_node = !boot.labels.is_empty()
            || !boot.taints.is_empty()
            || !inputs.get("kubernetes_taints").as_members().is_empty();
        let others = [&boot.max_pods, &boot.kubelet_flags, &bootstrap, &after];
        if registers_node && others.iter().all(|it| it.is_empty()) && live_data.string().is_some() {
            let what = "keeps the nodes' user data and AMI, which register their labels or taints; after \
                        the adoption, remove it and `imageId`, so that the pool can be upgraded";
            inputs.note("userData", what);
            return Self {
                settings: user_data(live_data),
                image: live.get("image_id").unless(""),
                ..boot
            };
        }
        boot.settings =
            section([("beforeJoin", before), ("afterJoin", after), ("bootstrapFlags", bootstrap)]);
        boot
    }

    /// Moves the flags that have settings of their own out of `flags`.
    fn of_kubelet(inputs: &Inputs<'_>, flags: Value) -> Self {
        let Value::Map(mut flags) = flags else {
            return Self { kubelet_flags: flags, ..Self::default() };
        };
        let mut take_list = |flag: &str| {
            let lists =
                flags.extract_if(.., |(name, _)| name == flag).filter_map(|(_, it)| it.string());
            let list = lists.collect::<Vec<_>>().join(",");
            let items = list.split(',').filter(|it| !it.is_empty());
            let fits = inputs.budget.charge_each(items.clone().count(), STEP).is_ok();
            items.filter(|_| fits).map(str::to_owned).collect()
        };
        let (labels, taints) = (take_list("node-labels"), take_list("register-with-taints"));
        let mut flags = unique(inputs, KUBELET, Value::Map(flags));
        let max_pods = flags
            .take("max-pods")
            .with_string(|it| it.parse::<i32>().map_or_else(|_| it.into(), Value::from));
        let kubelet_flags =
            flags.without_nulls().each_member(|name, it| unless_reserved(inputs, name, it));
        Self { max_pods, kubelet_flags, labels, taints, ..Self::default() }
    }

    pub(super) fn labels(&self, inputs: &Inputs<'_>) -> Value {
        let pairs = self.labels.iter().map(|it| it.split_once('=').unwrap_or((it, "")));
        let of_flags = pairs.map(|(key, value)| {
            // The module's script is run by a shell, which expands such a value on each node.
            let is_computed = value.contains(['$', '`']);
            let missing = || inputs.missing("the node computes this label when it boots");
            (key.to_owned(), if is_computed { missing() } else { value.into() })
        });
        Value::merged([inputs.get("kubernetes_labels"), Value::Map(of_flags.collect())])
            .without_nulls()
    }

    pub(super) fn taints(&self, inputs: &Inputs<'_>) -> Value {
        // A taint without a value can be written with or without its `=`.
        let tidy = |taint: &str| Value::from(taint.replacen("=:", ":", 1));
        let given = match inputs.get("kubernetes_taints") {
            // Until the rewrite, this input mapped each key to `value:Effect`.
            Value::Map(all) => {
                let all = all.into_iter();
                all.map(|(key, rest)| rest.with_string(|rest| tidy(&format!("{key}={rest}"))))
                    .collect()
            }
            unknown @ Value::Unknown(_) => return unknown,
            list => list.each(taint).items(),
        };
        let mut seen = HashSet::new();
        let taints_windows = !inputs.is_before(v(2, 8, 0))
            && inputs.is_before(v(2, 11, 0))
            && inputs.get("ami_type").as_str().is_some_and(|it| it.contains("WINDOWS"));
        let of_module = taints_windows.then(|| "OS=Windows:NoSchedule".into());
        let all = of_module.into_iter().chain(given).chain(self.taints.iter().map(|it| tidy(it)));
        Value::List(all.filter(|it| it.string().is_none_or(|it| seen.insert(it))).collect())
    }
}

fn user_data(base64: Value) -> Value {
    section([("userData", section([("base64", base64)]))])
}

fn joined(list: Value, between: &str) -> String {
    list.items().iter().filter_map(Value::string).collect::<Vec<_>>().join(between)
}

/// Parses flags of the forms `--a=b`, `--a b` and `--a`, which come from the input `name`. One item of
/// `all` may hold several flags, and the map may have a key more than once.
fn flags(inputs: &Inputs<'_>, name: &str, all: Value) -> Value {
    all.when_known(|all| {
        let line = joined(all, " ");
        if inputs.budget.charge_each(line.split_whitespace().count(), STEP).is_err() {
            return Value::Null;
        }
        let Some(words) = shlex::split(&line) else {
            return inputs.missing(format!("`{name}` has an unclosed quote"));
        };
        let (mut words, mut flags) = (words.into_iter().peekable(), Vec::new());
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix('-').map(|it| it.trim_start_matches('-')) else {
                return inputs.missing(format!("`{name}` has `{word}`, which is not a flag"));
            };
            let is_value = |it: &String| NESTED_FLAGS.contains(&flag) || !it.starts_with('-');
            let (flag, value) = match flag.split_once('=') {
                Some((flag, value)) => (flag, value.to_owned()),
                None => (flag, words.next_if(is_value).unwrap_or_else(|| "true".to_owned())),
            };
            flags.push((flag.to_owned(), value.into()));
        }
        Value::Map(flags)
    })
}

fn unique(inputs: &Inputs<'_>, name: &str, flags: Value) -> Value {
    let Value::Map(flags) = flags else { return flags };
    let mut seen = HashSet::new();
    for (flag, _) in flags.iter().filter(|(flag, _)| !seen.insert(flag)) {
        inputs.note(name, &format!("has `--{flag}` more than once; the last value is kept"));
    }
    Value::Map(last_wins(flags))
}
