//! Turns the cluster file of a cloud into a cluster file for `local`.

use crate::addons::{Addons, Entry, LoadBalancerKind, LoadBalancerSettings};
use crate::names::shortened;
use crate::read::{Section, Setting};
use crate::unsupported::{Filter, Removed};
use crate::yaml::{Node, Value};
use crate::{Cluster, Diagnostics, Name, Target};

pub struct Rehearsal {
    /// The target is `local`, so no command on this cluster can call a cloud.
    pub cluster: Cluster,
    /// A description of each part of the file that the rehearsal leaves out.
    pub skipped: Vec<String>,
}

impl Cluster {
    /// Whether this is the local copy of a cluster that is meant for a cloud.
    pub fn is_rehearsal(&self) -> bool {
        self.document.is_rehearsal
    }
}

impl Rehearsal {
    /// Drops the settings that `local` does not support or that are marked `not_rehearsed`.
    /// Returns `None` unless the target of `file` is a cloud.
    pub fn of(file: &Cluster) -> Option<Self> {
        if !matches!(file.target, Target::Eks(_) | Target::Gke(_)) {
            return None;
        }
        let (document, mut removed) = Filter::for_rehearsal().run(&file.document);
        let mut cluster = Cluster::read(&with_local(&document), &mut Diagnostics::default())?;
        cluster.name.value = Name::new(&shortened(format!("{}-rehearsal", file.name), 63))?;
        // The patch version that a cloud offers may not be available for download.
        cluster.kubernetes.value.patch = None;

        // A cloud creates these load balancers even if the file does not mention them, so they are
        // listed instead of their settings.
        let exposures = exposures(&file.addons);
        removed.retain(|it| {
            let is_exposure = exposures.iter().any(|(path, _)| *path == it.section);
            !(is_exposure && LoadBalancerSettings::keys().iter().any(|key| key.name == it.key))
        });
        let load_balancers = exposures
            .iter()
            .filter(|(_, it)| it.balancer.is_none_or(|it| *it != LoadBalancerKind::None))
            .map(|(path, _)| format!("the load balancer of {path}"));
        let others = std::mem::take(&mut cluster.addons.settings_mut().others);
        let others = others.0.keys().map(|name| format!("addons.{name}"));
        let skipped = describe(&removed).into_iter().chain(others).chain(load_balancers).collect();
        cluster.document.is_rehearsal = true;
        Some(Self { cluster, skipped })
    }
}

/// The value that a rehearsal uses in place of `source`, which only the cloud has. It has only the
/// characters of a DNS name, so that most charts accept it.
pub fn placeholder(source: &str) -> String {
    let words = source.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let words: Vec<_> = ["rehearsal", "placeholder"].into_iter().chain(words).collect();
    words.join("-").to_lowercase()
}

fn with_local(document: &Node) -> Node {
    document.with("local", Node { value: Value::Null, span: document.span })
}

/// Gives each top-level key and each add-on a line, and lists the keys of other sections together.
fn describe(removed: &[Removed]) -> Vec<String> {
    let sections = removed.chunk_by(|one, next| one.section == next.section);
    let lines = sections.flat_map(|removed| {
        let keys = removed.iter().map(|it| it.key);
        match removed[0].section.as_str() {
            "" => keys.map(str::to_owned).collect(),
            "addons" => keys.map(|key| format!("addons.{key}")).collect(),
            section => vec![format!("{section}: {}", keys.collect::<Vec<_>>().join(", "))],
        }
    });
    lines.collect()
}

/// The settings of each load balancer, with their path in the file.
fn exposures(addons: &Addons) -> Vec<(String, &LoadBalancerSettings)> {
    let all = addons.all().flat_map(|Entry { key: addon, settings }| {
        settings.exposures.into_iter().map(move |(key, exposure)| match key {
            Some(key) => (format!("addons.{addon}.{key}"), exposure.settings),
            None => (format!("addons.{addon}"), exposure.settings),
        })
    });
    all.collect()
}
