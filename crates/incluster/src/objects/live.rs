//! The observed state of a Kubernetes object.

use std::rc::Rc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use keelyard_addons::{LOAD_BALANCER_CONTROLLER, ROLE_ANNOTATION};
use keelyard_engine::{Found, Ownership, Phase};
use kube::api::ObjectMeta;
use serde::Deserialize;
use serde::de::value::MapDeserializer;
use serde_json::Value;

use super::address::{Address, crd_id, namespace_id};
use super::compare::Update;
use super::retention::{CreatedFor, is_kept};
use crate::ownership::ObjectOwner;
use crate::{FIELD_MANAGER, OWNER_LABEL, releases};

/// Holds only the fields that a plan needs, because there may be thousands of objects.
#[derive(Clone)]
pub(crate) struct LiveObject {
    pub(super) address: Address,
    pub(super) uid: Option<String>,
    pub(super) ownership: Ownership,
    pub(super) created_for: Option<CreatedFor>,
    phase: Phase,
    has_load_balancer_finalizer: bool,
    /// Whether the object has `helm.sh/resource-policy: keep`.
    pub(super) is_kept: bool,
    /// The pending change, if the object may differ from the desired one.
    pub(super) update: Option<Rc<Update>>,
    /// The cluster file's Helm release that owns the object now, if any.
    pub(super) owner: Option<ObjectOwner>,
    /// Why this namespace must not be deleted, although the cluster file no longer needs it.
    pub(super) reason_to_keep: Option<String>,
    /// The IAM role that a `ServiceAccount` is annotated with.
    pub(super) role: Option<String>,
    /// The live and the desired type of a Secret that must be replaced, because they differ.
    pub(super) change_of_type: Option<[String; 2]>,
}

/// Whether keelyard applied the object for the cluster file with this `keelyard-owner` label. The
/// field manager is checked too, because controllers copy labels to the objects that they create.
pub fn is_ours(metadata: &ObjectMeta, owner_label: &str) -> bool {
    let label = metadata.labels.as_ref().and_then(|labels| labels.get(OWNER_LABEL));
    let mut managers = metadata.managed_fields.iter().flatten();
    label.is_none_or(|label| label == owner_label)
        && managers.any(|entry| entry.manager.as_deref() == Some(FIELD_MANAGER))
}

/// The object's metadata with only the names of its field managers. Their field sets are most of an
/// object, and slow to copy.
pub(crate) fn metadata_of(object: &Value) -> ObjectMeta {
    let members = object["metadata"].as_object().into_iter().flatten();
    let members =
        members.filter(|(key, _)| *key != "managedFields").map(|(key, it)| (key.as_str(), it));
    let metadata = ObjectMeta::deserialize(MapDeserializer::<_, serde_json::Error>::new(members));
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    let managers = entries.map(|entry| ManagedFieldsEntry {
        manager: entry["manager"].as_str().map(str::to_owned),
        ..ManagedFieldsEntry::default()
    });
    ObjectMeta { managed_fields: Some(managers.collect()), ..metadata.unwrap_or_default() }
}

impl LiveObject {
    pub(super) fn new(address: Address, object: &Value, owner_label: &str) -> Self {
        let metadata = metadata_of(object);
        let mut finalizers = metadata.finalizers.iter().flatten();
        Self {
            address,
            ownership: if is_ours(&metadata, owner_label) {
                Ownership::Ours
            } else {
                Ownership::Foreign
            },
            created_for: CreatedFor::of(&metadata),
            phase: if metadata.deletion_timestamp.is_some() {
                Phase::Deleting
            } else {
                Phase::Ready
            },
            has_load_balancer_finalizer: finalizers.any(|it| it.contains(".k8s.aws/")),
            is_kept: metadata.annotations.as_ref().is_some_and(is_kept),
            role: metadata.annotations.and_then(|mut it| it.remove(ROLE_ANNOTATION)),
            change_of_type: None,
            uid: metadata.uid,
            update: None,
            owner: None,
            reason_to_keep: None,
        }
    }

    /// Accepts an object that someone else created as it is. It is then neither updated nor
    /// deleted.
    pub(super) fn accept_foreign(&mut self) {
        if self.ownership == Ownership::Foreign && self.phase != Phase::Deleting {
            (self.ownership, self.update) = (Ownership::Ours, None);
        }
    }

    pub(super) fn found(self, name: String) -> Found<Self> {
        let Address { resource, namespace, .. } = &self.address;
        let crd = crd_id(&format!("{}.{}", resource.plural, resource.group));
        let controller =
            self.has_load_balancer_finalizer.then(|| releases::id(LOAD_BALANCER_CONTROLLER));
        let namespace = namespace.as_deref().map(namespace_id);
        Found {
            uses: [namespace, Some(crd), controller].into_iter().flatten().collect(),
            ownership: self.ownership,
            phase: self.phase.clone(),
            ..Found::new(name, self.address.id(), self)
        }
    }
}

/// The type and message of each condition in `status` that is `True`.
pub(crate) fn true_conditions(status: &Value) -> impl Iterator<Item = (&str, &str)> {
    let all = status["conditions"].as_array().into_iter().flatten();
    all.filter(|condition| condition["status"] == "True").filter_map(|condition| {
        Some((condition["type"].as_str()?, condition["message"].as_str().unwrap_or_default()))
    })
}
