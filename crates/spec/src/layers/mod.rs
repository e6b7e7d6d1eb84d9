//! A cluster file and the files that it extends, merged into one document.

mod load;
mod merge;
mod paths;
mod show;

use std::ops::Deref;
use std::path::Path;

pub(crate) use load::{ANCHOR_PREFIX, EXTENDS};
pub use show::is_opaque;

use crate::budget::Budget;
use crate::read::Setting;
use crate::yaml::Node;
use crate::{Cluster, Diagnostics, Source, contents};

/// A cluster file, followed by the files that it extends. [`Span::file`](crate::Span) is an index
/// into this list.
pub struct Sources {
    files: Vec<Source>,
    merged: Option<Node>,
}

impl Cluster {
    /// The cluster that `settings` describe, without the settings that are invalid or missing.
    pub fn of_settings(settings: &serde_json::Value) -> Option<Self> {
        let source = Source::new("keelyard.yaml", &settings.to_string());
        Sources::new(source).parse(&mut Diagnostics::default())
    }
}

impl Sources {
    pub fn new(cluster_file: Source) -> Self {
        Self { files: vec![cluster_file], merged: None }
    }

    /// Reads the files that the cluster file extends, and then the settings of them all. Every
    /// mistake is added to `report`.
    ///
    /// If possible, it returns a cluster despite mistakes, without the faulty settings, so that
    /// rules can find more mistakes in the same run. Act on the cluster only if `report` has no
    /// errors.
    pub fn parse(&mut self, report: &mut Diagnostics) -> Option<Cluster> {
        let mut budget = Budget::default();
        let layers = load::layers(&mut self.files, &mut budget, report)?;
        let shape = Cluster::shape();
        let merged = paths::rebased(&merge::all(&layers, &shape, report)?, &shape, &self.files);
        let mut cluster = Cluster::read(self.merged.insert(merged), report)?;
        cluster.document.budget = budget;
        contents::note_settings(&cluster);
        Some(cluster)
    }

    pub fn cluster_file(&self) -> &Source {
        &self.files[0]
    }

    /// The directory that every path in the merged settings is relative to.
    pub fn folder(&self) -> &Path {
        self.cluster_file().folder()
    }

    /// The merged settings as JSON, which is the same whatever the files' comments and layout are.
    pub fn meaning(&self) -> serde_json::Value {
        self.merged.iter().map(Node::to_json).collect()
    }

    /// The merged settings as JSON, spelt as they are written, so that `1.30` is not 1.3.
    pub fn settings(&self) -> serde_json::Value {
        self.merged.as_ref().map(Node::to_json_as_written).into()
    }

    /// The merged settings as YAML with their secrets masked. A comment after each value names its
    /// file and line.
    pub fn to_annotated_yaml(&self) -> String {
        let yaml = |merged| show::yaml(merged, &Cluster::shape(), &self.files);
        self.merged.as_ref().map(yaml).unwrap_or_default()
    }
}

impl Deref for Sources {
    type Target = [Source];

    fn deref(&self) -> &[Source] {
        &self.files
    }
}
