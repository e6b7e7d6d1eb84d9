//! The inputs that a cluster file refers to: secrets, manifests, values files and IAM policies.

mod manifests;
mod paths;
mod policies;
mod redaction;
mod scheduler;
mod secrets;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use manifests::Manifest;
pub use paths::InputPaths;
pub(crate) use redaction::note_settings;
pub use redaction::register_secrets_of;
pub use secrets::{ResolveError, SecretUse, SecretUser, Secrets, resolve};

use crate::{Cluster, Diagnostics, Severity, Source, Sources, Spanned};

const RELATIVE_PATHS: &str = "a path is relative to the file that states it";

#[derive(Default)]
pub struct Contents {
    /// The directory that the cluster file's paths are relative to.
    pub folder: PathBuf,
    pub secrets: Secrets,
    pub manifests: Vec<Manifest>,
    /// The content of each values file, by its path as the cluster file spells it.
    pub values: BTreeMap<String, serde_json::Value>,
    /// The statements of each IAM policy file, by its path as the cluster file spells it.
    pub policies: BTreeMap<String, Vec<serde_json::Value>>,
    /// The scheduler's configuration, with the position of the file's `content`.
    pub scheduler: Option<Spanned<serde_json::Value>>,
    pub paths: InputPaths,
}

/// A YAML file that the cluster file refers to, and the findings about it.
pub struct ReferencedFile {
    pub source: Source,
    pub report: Diagnostics,
}

impl Contents {
    /// Reads every input. Findings about the cluster file go to `report`, and every other file is
    /// returned with its own findings.
    ///
    /// An unavailable secret is reported with the severity `missing_secret`, because files are
    /// often checked without access to their secrets.
    pub fn read(
        cluster: &Cluster,
        sources: &Sources,
        missing_secret: Severity,
        report: &mut Diagnostics,
    ) -> (Self, Vec<ReferencedFile>) {
        let (mut budget, folder) = (cluster.document.budget, sources.folder().to_owned());
        let secrets = secrets::read(cluster, &folder, missing_secret, &mut budget, report);
        let (manifests, mut files) = manifests::read(cluster, sources, &mut budget, report);
        let (values, value_files) = values::read(cluster, &folder, &mut budget, report);
        let (policies, policy_files) = policies::read(cluster, &folder, &mut budget, report);
        files.extend(value_files.into_iter().chain(policy_files));
        let paths = InputPaths::of(cluster, sources, &files);
        let scheduler = scheduler::read(cluster, &folder);
        let contents = Self { folder, secrets, manifests, values, policies, scheduler, paths };
        redaction::note_contents(&contents);
        (contents, files)
    }
}
