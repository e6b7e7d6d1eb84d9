//! Helm's release records: one Secret for each revision of a release.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use keelyard_addons::{Release, Stage};
use keelyard_engine::{ObjectRef, Result};
use keelyard_spec::ValuePath;
use keelyard_spec::names::fingerprint;
use keelyard_tools::ChartSource;
use kube::api::{Api, ListParams, ObjectMeta, PostParams};
use kube::{Client, ResourceExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::provenance::{self, Provenance};
use super::rendering::Rendering;
use crate::OWNER_LABEL;
use crate::errors::failure;

/// Helm stores these labels with the release. Existing clusters have them, so they must never
/// change.
const CHART_LABEL: &str = "keelyard-chart";
const STAGE_LABEL: &str = "keelyard-stage";
const LOAD_BALANCERS_LABEL: &str = "keelyard-awaits-balancers";
/// The annotation with the settings `chart` and `repo`, which Helm does not record.
const SOURCE_ANNOTATION: &str = "keelyard/source";

/// One revision of a release, usually the latest. It has no `Debug`, because its values may be
/// secret.
pub(crate) struct Record {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) status: Status,
    pub(crate) chart: Chart,
    pub(crate) values: Value,
    pub(crate) rendering: Rendering,
    /// `None` if keelyard did not create this revision, or was interrupted before it annotated it.
    pub(crate) provenance: Option<Provenance>,
    pub(crate) first_deployed: Option<jiff::Timestamp>,
    /// The settings `chart` and `repo`, if keelyard has recorded them.
    pub(crate) source: Option<Value>,
    secret: String,
    labels: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct ReleaseName {
    pub namespace: String,
    pub name: String,
}

impl ReleaseName {
    pub(crate) fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// The release that the object belongs to, or whose release record it is.
    pub fn of(object: &ObjectMeta) -> Option<Self> {
        let annotation = |key: &str| object.annotations.as_ref()?.get(key).cloned();
        let label = |key: &str| object.labels.as_ref()?.get(key).cloned();
        let of_object = annotation("meta.helm.sh/release-namespace")
            .zip(annotation("meta.helm.sh/release-name"));
        let of_record = object
            .namespace
            .clone()
            .zip(label("name"))
            .filter(|_| label("owner").as_deref() == Some("helm"));
        of_object.or(of_record).map(|(namespace, name)| Self { namespace, name })
    }

    /// The release's key in plans.
    pub fn key(&self) -> keelyard_engine::Key {
        keelyard_engine::Key { kind: super::KIND, name: self.name.clone() }
    }
}

/// The releases whose `keelyard-owner` label is `owner_label`.
pub async fn names(client: &Client, owner_label: &str) -> Result<Vec<ReleaseName>> {
    let last =
        last_revisions(&Api::all(client.clone()), &format!(",{OWNER_LABEL}={owner_label}")).await?;
    Ok(last.into_keys().map(|(namespace, name)| ReleaseName { namespace, name }).collect())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Deployed,
    /// Helm is working on the release, or was interrupted while it did.
    Pending,
    Uninstalling,
    Failed,
}

impl Status {
    pub(crate) fn problem(self) -> Option<&'static str> {
        match self {
            Self::Deployed => None,
            Self::Pending => Some("left pending"),
            Self::Uninstalling => Some("half uninstalled"),
            Self::Failed => Some("failed"),
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Chart {
    pub(crate) name: String,
    pub(crate) version: String,
}

#[derive(Deserialize)]
struct Payload {
    name: String,
    info: Info,
    chart: StoredChart,
    config: Option<Map<String, Value>>,
    #[serde(default)]
    manifest: String,
}

#[derive(Deserialize)]
struct Info {
    status: String,
    #[serde(default)]
    first_deployed: String,
}

#[derive(Deserialize)]
struct StoredChart {
    metadata: Chart,
}

pub(super) fn labels(
    desired: &Release,
    owner_label: &str,
) -> anyhow::Result<[(&'static str, String); 4]> {
    Ok([
        (OWNER_LABEL, owner_label.to_owned()),
        (CHART_LABEL, source_hash(&desired.source.without_login())?),
        (STAGE_LABEL, desired.stage.label().to_owned()),
        (LOAD_BALANCERS_LABEL, desired.awaits_load_balancers.to_string()),
    ])
}

fn source_annotation(desired: &Release) -> (String, String) {
    (SOURCE_ANNOTATION.to_owned(), desired.source_settings().to_string())
}

/// A hash of a local chart's files, or of a remote chart's location without its version.
fn source_hash(source: &ChartSource) -> anyhow::Result<String> {
    let mut source = source.clone();
    if let ChartSource::Remote { version, .. } = &mut source {
        *version = None;
    }
    Ok(fingerprint(source.identity()?.to_string(), 32))
}

/// The metadata of the Secret of each release's latest revision, by namespace and name. `selector`
/// is appended to Helm's own label selector, so it is empty or starts with a comma.
pub(super) async fn last_revisions(
    api: &Api<Secret>,
    selector: &str,
) -> Result<BTreeMap<(String, String), ObjectMeta>> {
    let params = ListParams::default().labels(&format!("owner=helm{selector}"));
    let mut all = api.list_metadata(&params).await.map_err(failure)?.items;
    all.sort_by_key(|it| it.labels().get("version").and_then(|it| it.parse::<u64>().ok()));
    let keyed = |it: kube::core::PartialObjectMeta<Secret>| {
        Some(((it.namespace()?, it.labels().get("name")?.clone()), it.metadata))
    };
    Ok(all.into_iter().filter_map(keyed).collect())
}

fn decode<T: DeserializeOwned>(secret: &Secret) -> anyhow::Result<T> {
    let stored = secret.data.as_ref().and_then(|data| data.get("release"));
    let compressed = stored.and_then(|stored| BASE64_STANDARD.decode(&stored.0).ok());
    let text = compressed
        .and_then(|compressed| std::io::read_to_string(GzDecoder::new(&*compressed)).ok());
    // The parser's error is dropped, because it may quote secret values.
    text.and_then(|text| serde_json::from_str(&text).ok()).with_context(|| {
        format!("the Secret {} is not a valid Helm release record", secret.name_any())
    })
}

impl Record {
    pub(super) async fn read(client: &Client, namespace: &str, name: &str) -> Result<Option<Self>> {
        Self::last(client, namespace, &format!(",name={name}")).await
    }

    /// The last deployed revision, which Helm compares an upgrade with. `None` if this revision is
    /// itself deployed.
    pub(super) async fn last_deployed(&self, client: &Client) -> Result<Option<Self>> {
        if self.status == Status::Deployed {
            return Ok(None);
        }
        Self::last(client, &self.namespace, &format!(",name={},status=deployed", self.name)).await
    }

    async fn last(client: &Client, namespace: &str, selector: &str) -> Result<Option<Self>> {
        match last_revisions(&Api::namespaced(client.clone(), namespace), selector)
            .await?
            .pop_first()
        {
            Some((_, last)) => Self::load(client, &last).await,
            None => Ok(None),
        }
    }

    /// Reads and decodes a revision's Secret. `None` if the Secret has been deleted since it was
    /// listed.
    pub(super) async fn load(client: &Client, revision: &ObjectMeta) -> Result<Option<Self>> {
        let namespace = revision.namespace.clone().unwrap_or_default();
        let api = Api::<Secret>::namespaced(client.clone(), &namespace);
        let secret =
            api.get_opt(revision.name.as_deref().unwrap_or_default()).await.map_err(failure)?;
        let Some(secret) = secret else { return Ok(None) };
        let Payload { name, info, chart, config, manifest } = decode(&secret)?;
        Ok(Some(Self {
            status: match &*info.status {
                "deployed" => Status::Deployed,
                "uninstalling" => Status::Uninstalling,
                pending if pending.starts_with("pending") => Status::Pending,
                _ => Status::Failed,
            },
            chart: chart.metadata,
            values: config.unwrap_or_default().into(),
            rendering: Rendering::of(&manifest, &ReleaseName::new(&namespace, &name)),
            provenance: secret
                .annotations()
                .get(provenance::ANNOTATION)
                .and_then(|it| serde_json::from_str(it).ok()),
            source: secret
                .annotations()
                .get(SOURCE_ANNOTATION)
                .and_then(|it| serde_json::from_str(it).ok())
                .filter(Value::is_object),
            first_deployed: info.first_deployed.parse().ok(),
            secret: secret.name_any(),
            labels: secret.labels().clone(),
            name,
            namespace,
        }))
    }

    pub(super) fn release(&self) -> ReleaseName {
        ReleaseName::new(&self.namespace, &self.name)
    }

    /// The revision's values that are known not to come from a values file.
    pub(crate) fn public_values(&self) -> Value {
        self.provenance.as_ref().map(|it| it.public_among(&self.values)).unwrap_or_default()
    }

    /// The places of the secrets that `valuesFrom` gave this revision.
    pub(crate) fn secret_paths(&self) -> Vec<ValuePath> {
        self.provenance.iter().flat_map(Provenance::secret_paths).collect()
    }

    pub(super) fn is_same_revision(&self, other: &Self) -> bool {
        self.secret == other.secret
    }

    pub(crate) fn has_owner_label(&self, owner_label: &str) -> bool {
        self.labels.get(OWNER_LABEL).is_some_and(|it| it == owner_label)
    }

    /// Whether this revision was installed from `source`. An unreadable chart counts as different,
    /// so that Helm runs and reports the error.
    pub(crate) fn is_from(&self, source: &ChartSource) -> bool {
        let is_labelled = |it| {
            source_hash(it)
                .is_ok_and(|source_hash| self.labels.get(CHART_LABEL) == Some(&source_hash))
        };
        // In format 1, the hash also covered the repository's credentials.
        let plain = source.without_login();
        is_labelled(&plain) || plain != *source && is_labelled(source)
    }

    /// Whether a release that keelyard did not install may come from `source`. Helm does not record
    /// the repository, so only the chart's name can be compared.
    pub(super) fn may_be_from(&self, source: &ChartSource) -> bool {
        let ChartSource::Remote { chart, .. } = source else { return false };
        !self.has_known_origin() && chart.rsplit('/').next() == Some(&self.chart.name)
    }

    pub(crate) fn has_known_origin(&self) -> bool {
        self.labels.contains_key(CHART_LABEL)
    }

    pub(crate) fn stage(&self) -> Option<Stage> {
        Stage::from_label(self.labels.get(STAGE_LABEL)?)
    }

    /// Flux labels each object of a release that it installs:
    /// <https://fluxcd.io/flux/components/helm/helmreleases/>
    pub(crate) fn is_managed_by_flux(&self) -> bool {
        let mut labels = self.rendering.objects.iter().map(|it| &it.object["metadata"]["labels"]);
        labels.any(|it| it.get("helm.toolkit.fluxcd.io/name").is_some())
    }

    pub(super) fn is_addon(&self) -> bool {
        self.stage() == Some(Stage::Addon)
    }

    pub(super) fn awaits_load_balancers(&self) -> bool {
        self.labels.get(LOAD_BALANCERS_LABEL).is_some_and(|it| it == "true")
    }

    /// Marks a pending revision as failed, because Helm refuses to upgrade a pending release but
    /// does upgrade a failed one. Unlike a rollback or an uninstall, this leaves the objects
    /// untouched.
    pub(super) async fn mark_failed(&self, client: &Client) -> Result<()> {
        self.edit(client, |payload, secret| {
            payload["info"]["status"] = json!("failed");
            payload["info"]["description"] = json!("Interrupted");
            secret.labels_mut().insert("status".to_owned(), "failed".to_owned());
        })
        .await
    }

    /// Removes `objects` from the stored manifest, so that Helm does not delete them.
    pub(super) async fn disown(&self, client: &Client, objects: &[ObjectRef]) -> Result<()> {
        self.edit(client, |payload, _| {
            let manifest = payload["manifest"].as_str().unwrap_or_default();
            payload["manifest"] = Rendering::without(manifest, &self.release(), objects).into();
        })
        .await
    }

    /// Adds the annotations of keelyard. If `manifest` is given, it replaces the manifest that Helm
    /// stored.
    pub(super) async fn complete(
        &self,
        client: &Client,
        desired: &Release,
        provenance: &Provenance,
        manifest: Option<&str>,
    ) -> Result<()> {
        self.edit(client, |payload, secret| {
            let annotation =
                provenance.to_annotation().map(|it| (provenance::ANNOTATION.to_owned(), it));
            secret
                .annotations_mut()
                .extend(annotation.into_iter().chain([source_annotation(desired)]));
            if let Some(manifest) = manifest {
                payload["manifest"] = manifest.into();
            }
        })
        .await
    }

    async fn edit(
        &self,
        client: &Client,
        change: impl FnOnce(&mut Value, &mut Secret),
    ) -> Result<()> {
        let api = Api::<Secret>::namespaced(client.clone(), &self.namespace);
        let mut secret = api.get(&self.secret).await.map_err(failure)?;
        let mut payload: Value = decode(&secret)?;
        change(&mut payload, &mut secret);
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(payload.to_string().as_bytes())?;
        let stored = ByteString(BASE64_STANDARD.encode(encoder.finish()?).into());
        secret.data = Some([("release".to_owned(), stored)].into());
        self.rewrite(&api, &secret).await
    }

    /// Adopts the release by labelling its record, and leaves its objects untouched.
    pub(super) async fn adopt(
        &self,
        client: &Client,
        desired: &Release,
        owner_label: &str,
    ) -> Result<()> {
        let api = Api::<Secret>::namespaced(client.clone(), &self.namespace);
        let mut secret = api.get(&self.secret).await.map_err(failure)?;
        secret
            .labels_mut()
            .extend(labels(desired, owner_label)?.map(|(key, it)| (key.to_owned(), it)));
        secret.annotations_mut().extend([source_annotation(desired)]);
        self.rewrite(&api, &secret).await
    }

    async fn rewrite(&self, api: &Api<Secret>, secret: &Secret) -> Result<()> {
        // Under keelyard's field manager, the record would be taken for one of the cluster file's
        // Secrets.
        let params = PostParams { field_manager: Some("helm".to_owned()), ..PostParams::default() };
        api.replace(&self.secret, &params, secret).await.map(drop).map_err(failure)
    }
}
