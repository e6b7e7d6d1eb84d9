//! Which part of the file is to hold each object, so that one that moves between them stays the same object.

use std::collections::HashMap;
use std::fmt;

use keelyard_engine::{ObjectRef, Result};
use kube::Client;
use serde_json::{Value, json};

use crate::errors::failure;
use crate::objects::{Address, MadeFor, Wanted, is_ours, metadata_of};
use crate::releases::ReleaseName;
use crate::{FIELD_MANAGER, OWNER_LABEL, fields};

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
/// Names the release, as `NAMESPACE/NAME`. Running clusters have this annotation, so it never changes.
const CRD_OF: &str = "keelyard/crd-of";

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Holder {
    /// `manifests` or `namespaces`.
    File,
    Release(ReleaseName),
    /// The `crds/` folder of the release's chart. It gives way to the two above.
    CrdFolder(ReleaseName),
    /// Something of the file's needs the object, as a pod needs its namespace. Anyone may hold it.
    Need,
}

/// By group, kind and name, and then by namespace. Only the cluster knows whether a kind has namespaces.
#[derive(Default)]
pub(crate) struct Holders(HashMap<[String; 3], HashMap<String, Vec<Holder>>>);

impl Holder {
    /// Who holds a live object now, by its marks. A release may be anyone's.
    pub(crate) fn of(object: &Value, owner: &str) -> Option<Self> {
        let metadata = metadata_of(object);
        let annotation = |key| object["metadata"]["annotations"][key].as_str();
        let release = |(namespace, name): (&str, &str)| ReleaseName::new(namespace, name);
        if is_ours(&metadata, owner) {
            return Some(Self::File);
        }
        (annotation(RELEASE_NAMESPACE)
            .zip(annotation(RELEASE_NAME))
            .map(release)
            .map(Self::Release))
        .or_else(|| annotation(CRD_OF)?.split_once('/').map(release).map(Self::CrdFolder))
    }

    pub(crate) fn release(&self) -> Option<&ReleaseName> {
        match self {
            Self::Release(release) | Self::CrdFolder(release) => Some(release),
            Self::File | Self::Need => None,
        }
    }

    /// The labels and annotations by which Helm, or keelyard, knows an object of a release.
    pub(crate) fn marks(&self) -> Value {
        match self {
            Self::Release(ReleaseName { namespace, name }) => json!({"metadata": {
                "labels": {MANAGED_BY: "Helm"},
                "annotations": {RELEASE_NAME: name, RELEASE_NAMESPACE: namespace},
            }}),
            Self::CrdFolder(ReleaseName { namespace, name }) => {
                json!({"metadata": {"annotations": {CRD_OF: format!("{namespace}/{name}")}}})
            }
            Self::File | Self::Need => json!({}),
        }
    }

    /// Gives `live` the marks of this holder in place of any other's. Nothing else of it changes.
    ///
    /// The file's own marks come with its apply, which must have succeeded by now.
    pub(crate) async fn take_over(
        &self,
        client: &Client,
        address: &Address,
        live: &Value,
    ) -> Result<()> {
        let mut patch = json!({"metadata": {
            "resourceVersion": live["metadata"]["resourceVersion"],
            "annotations": {RELEASE_NAME: null, RELEASE_NAMESPACE: null, CRD_OF: null},
        }});
        let metadata = &mut patch["metadata"];
        let entries = live["metadata"]["managedFields"].as_array().into_iter().flatten();
        if *self == Self::File {
            // While Helm owns a field too, that stays when the file drops it.
            metadata["managedFields"] =
                entries.filter(|it| it["manager"] != fields::HELM).cloned().collect();
            if fields::stated_by_keelyard(live)["metadata"]["labels"].get(MANAGED_BY).is_none() {
                metadata["labels"][MANAGED_BY] = Value::Null;
            }
        } else {
            metadata["labels"][OWNER_LABEL] = Value::Null;
            for annotation in [MadeFor::ANNOTATION, fields::STATED] {
                metadata["annotations"][annotation] = Value::Null;
            }
            // Under Helm's name, the fields that the file has set do not pass for a controller's.
            let renamed = entries.cloned().map(|mut entry| {
                if entry["manager"] == FIELD_MANAGER {
                    entry["manager"] = fields::HELM.into();
                }
                entry
            });
            metadata["managedFields"] = renamed.collect();
        }
        keelyard_spec::overlay(&mut patch, self.marks());
        address.patch_as_helm(client, &patch, false).await.map(drop).map_err(failure)
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File | Self::Need => formatter.write_str("the file"),
            Self::Release(ReleaseName { namespace, name }) => {
                write!(formatter, "the release {namespace}/{name}")
            }
            Self::CrdFolder(ReleaseName { namespace, name }) => {
                write!(formatter, "the CRDs of the release {namespace}/{name}")
            }
        }
    }
}

impl Holders {
    pub(crate) fn of_file(wanted: &[Wanted]) -> Self {
        let mut holders = Self::default();
        for wanted in wanted {
            holders
                .add(&wanted.to_ref(), if wanted.is_implied { Holder::Need } else { Holder::File });
        }
        holders
    }

    pub(crate) fn add(&mut self, object: &ObjectRef, holder: Holder) {
        let ObjectRef { group, kind, namespace, name, .. } = object;
        let namespaces = self.0.entry([group, kind, name].map(String::clone)).or_default();
        let holders =
            namespaces.entry(namespace.as_deref().unwrap_or("default").to_owned()).or_default();
        if !holders.contains(&holder) {
            holders.push(holder);
        }
    }

    /// Drops all that is known of a release, which is about to be told anew.
    pub(crate) fn forget(&mut self, release: &ReleaseName) {
        for holders in self.0.values_mut().flat_map(HashMap::values_mut) {
            holders.retain(|it| it.release() != Some(release));
        }
    }

    /// Those who are to hold the object.
    pub(crate) fn of(&self, Address { resource, namespace, name }: &Address) -> Vec<Holder> {
        let key = [&resource.group, &resource.kind, name].map(String::clone);
        let places = self.0.get(&key).into_iter().flatten();
        let here =
            places.filter(|(it, _)| namespace.as_ref().is_none_or(|namespace| namespace == *it));
        here.flat_map(|(_, holders)| holders).cloned().collect()
    }

    /// Who is to hold the object once `holder` lets it go. With no one, it is deleted.
    pub(crate) fn heir(&self, address: &Address, holder: &Holder) -> Option<Holder> {
        let is_namespace =
            address.resource.group.is_empty() && address.resource.kind == "Namespace";
        let other = self.of(address).into_iter().find(|it| it != holder);
        other.or_else(|| {
            (is_namespace && self.any_in(&address.name, |_| true)).then_some(Holder::Need)
        })
    }

    /// Who is to hold the object too, and will not give way to `holder`.
    pub(crate) fn rival(&self, address: &Address, holder: &Holder) -> Option<Holder> {
        let insists = |it: &Holder| matches!(it, Holder::File | Holder::Release(_));
        self.of(address).into_iter().find(|it| it != holder && insists(it))
    }

    /// Whether an object in `namespace` is to have a holder that `is_meant`.
    pub(crate) fn any_in(&self, namespace: &str, is_meant: impl Fn(&Holder) -> bool) -> bool {
        self.0.values().filter_map(|places| places.get(namespace)).flatten().any(is_meant)
    }
}
