//! The cluster that an add-on goes into.

use keelyard_spec::addons::Addon;
use keelyard_spec::contents::Contents;
use keelyard_spec::{Cluster, Pool, Target, overlay};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) file: &'a Cluster,
    pub(crate) contents: &'a Contents,
}

impl Site<'_> {
    pub(crate) fn minor(self) -> u64 {
        self.file.kubernetes.minor
    }

    pub(crate) fn is_cloud(self) -> bool {
        matches!(self.file.target, Target::Eks(_) | Target::Gke(_))
    }

    /// `nodeSelector` and `tolerations`, as nearly every chart spells them.
    pub(crate) fn placement(self, addon: &Addon) -> Value {
        let mut placement = json!({"nodeSelector": {"kubernetes.io/os": "linux"}});
        let pool = self.file.pools.iter().find(|(name, _)| Some(*name) == addon.pool.as_ref());
        let Some((name, pool)) = pool else { return placement };
        placement["nodeSelector"][Pool::LABEL] = name.as_str().into();
        // GKE taints nodes that have Arm processors or GPUs by itself.
        let of_gke = ["kubernetes.io/arch", "nvidia.com/gpu"]
            .into_iter()
            .filter(|_| matches!(self.file.target, Target::Gke(_)));
        let of_gke =
            of_gke.map(|key| json!({"key": key, "operator": "Exists", "effect": "NoSchedule"}));
        let tolerations: Vec<_> =
            pool.taints.iter().map(|taint| json!(taint.value)).chain(of_gke).collect();
        if !tolerations.is_empty() {
            placement["tolerations"] = tolerations.into();
        }
        placement
    }

    /// For a `DaemonSet`, which belongs on every node unless the file names a pool.
    pub(crate) fn placement_on_each_node(self, addon: &Addon) -> Value {
        let everywhere =
            addon.pool.is_none().then(|| json!({"tolerations": [{"operator": "Exists"}]}));
        merged([self.placement(addon)].into_iter().chain(everywhere))
    }

    pub(crate) fn values_from_files(self, addon: &Addon) -> Value {
        merged(
            addon.values_files.iter().filter_map(|path| self.contents.values.get(&**path)).cloned(),
        )
    }
}

/// Each over those before it.
pub(crate) fn merged(layers: impl IntoIterator<Item = Value>) -> Value {
    let mut all = json!({});
    for layer in layers {
        overlay(&mut all, layer);
    }
    all
}

/// The last of `table` whose first Kubernetes minor has come, or else the first.
pub(crate) fn for_minor(table: &[(u64, &'static str)], minor: u64) -> &'static str {
    table.iter().rfind(|(first, _)| *first <= minor).unwrap_or(&table[0]).1
}

/// `values` less those that are there because of `from_files`, and that `inline` does not replace.
pub(crate) fn without_files(values: &Value, from_files: &Value, inline: &Value) -> Value {
    match (values, from_files) {
        (Value::Object(members), Value::Object(_)) => {
            let member = |(key, it): (&String, _)| {
                (key.clone(), without_files(it, &from_files[key], &inline[key]))
            };
            members.iter().map(member).filter(|(_, it)| !it.is_null()).collect()
        }
        (_, Value::Null) => values.clone(),
        _ => inline.clone(),
    }
}
