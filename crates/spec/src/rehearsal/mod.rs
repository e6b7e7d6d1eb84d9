//! Turns the cluster file of a cloud into a cluster file for `local`.

mod nodes;

pub use nodes::Labels;
use nodes::RehearsedPool;

use crate::names::shortened;
use crate::read::Setting;
use crate::unsupported::{Filter, Removed};
use crate::yaml::{Node, Value};
use crate::{Cluster, Diagnostics, KubernetesVersion, Name, Pool, Size, Spanned, Target};

/// How a rehearsal differs from its file, at the user's request.
#[derive(Clone, Copy, Debug, Default)]
pub struct RehearsalOptions {
    /// The version to run instead of the file's.
    pub kubernetes: Option<KubernetesVersion>,
    /// Whether pods and image pulls are kept inside the cluster.
    pub blocks_egress: bool,
}

pub struct Rehearsal {
    /// The target is `local`, so no command on this cluster can call a cloud.
    pub cluster: Cluster,
    /// A description of each part of the file that the rehearsal leaves out.
    pub skipped: Vec<String>,
}

impl Cluster {
    /// Whether this is the local copy of a cluster that is meant for a cloud.
    pub fn is_rehearsal(&self) -> bool {
        self.rehearsed().is_some()
    }

    /// The cloud cluster that this one is a rehearsal of.
    pub fn rehearsed(&self) -> Option<&Self> {
        self.document.rehearsed.as_deref()
    }

    /// In a rehearsal, the labels that the cloud gives to the nodes in each zone of the pool `name`.
    pub fn zone_labels(&self, name: &str) -> Vec<Labels> {
        self.rehearsed().and_then(|it| it.rehearsed_pool(name)).map_or_else(Vec::new, |it| it.zones)
    }

    fn rehearsed_pool(&self, name: &str) -> Option<RehearsedPool> {
        let (_, pool) = self.pools.iter().find(|(it, _)| it.as_str() == name)?;
        RehearsedPool::of(&self.target, name, pool)
    }
}

impl Rehearsal {
    /// Drops the settings that `local` does not support or that are marked `not_rehearsed`.
    /// Returns `None` unless the target of `file` is a cloud.
    pub fn of(file: &Cluster, options: RehearsalOptions) -> Option<Self> {
        if !matches!(file.target, Target::Eks(_) | Target::Gke(_)) {
            return None;
        }
        let (document, removed) = Filter::for_rehearsal().run(&file.document);
        let mut cluster = Cluster::read(&with_local(&document), &mut Diagnostics::default())?;
        cluster.name.value = Name::new(&shortened(format!("{}-rehearsal", file.name), 63))?;
        // The patch version that a cloud offers may not be available for download.
        let of_file = KubernetesVersion { patch: None, ..*file.kubernetes };
        cluster.kubernetes.value = options.kubernetes.unwrap_or(of_file);
        if let Target::Local(local) = &mut cluster.target {
            local.egress = !options.blocks_egress;
        }
        for (name, pool) in cluster.pools.iter_mut() {
            imitate(pool.settings_mut(), file.rehearsed_pool(name.as_str())?);
        }
        let others = std::mem::take(&mut cluster.addons.settings_mut().others);
        let others = others.0.keys().map(|name| format!("addons.{name}"));
        let skipped = describe(&removed).into_iter().chain(others).collect();
        cluster.document.rehearsed = Some(Box::new(file.clone()));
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

fn imitate(pool: &mut Pool, RehearsedPool { size, labels, .. }: RehearsedPool) {
    pool.size.value = Size { min: size, max: size, initial: None, per_zone: false };
    let spanned = |value| Spanned { value, span: pool.size.span };
    let of_cloud = labels.into_iter().map(|(key, value)| (spanned(key), spanned(value)));
    let own = pool.labels.iter().map(|(key, value)| (key.clone(), value.clone()));
    pool.labels = of_cloud.chain(own).collect();
}
