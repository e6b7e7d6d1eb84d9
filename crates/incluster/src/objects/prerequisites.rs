//! Which objects must exist before others are created.

use kube::core::GroupVersionKind;
use serde_json::Value;

use super::category::{Category, is_crd};
use super::desired::DesiredObject;

/// Something that one object provides, and that must exist before other objects are created.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Prerequisite {
    Namespace(String),
    ServiceAccount {
        namespace: String,
        name: String,
    },
    Crd {
        group: String,
        kind: String,
    },
    /// A `PriorityClass` or `RuntimeClass`. The API server rejects a pod that names a missing
    /// class.
    Class {
        kind: &'static str,
        name: String,
    },
    /// The class of this name, or else the default one. If a PVC comes first, the scheduler may not look
    /// at its pod again for five minutes, and a rehearsal may provision it without the class.
    StorageClass(Option<String>),
}

/// Each kind of class, with the field of the pod spec that refers to it.
const CLASSES: [(&str, &str); 2] =
    [("PriorityClass", "priorityClassName"), ("RuntimeClass", "runtimeClassName")];

/// Where a pod, a workload, a Fleet and a `CronJob` have their pod spec.
const POD_SPECS: [&str; 4] = [
    "/spec",
    "/spec/template/spec",
    "/spec/template/spec/template/spec",
    "/spec/jobTemplate/spec/template/spec",
];

impl DesiredObject {
    pub(crate) fn provides(&self) -> Option<Prerequisite> {
        if self.category() == Category::Namespace {
            return Some(Prerequisite::Namespace(self.name.clone()));
        }
        if self.r#type == GroupVersionKind::gvk("", "v1", "ServiceAccount") {
            return Some(self.service_account(&self.name));
        }
        if let Some((kind, _)) = CLASSES.into_iter().find(|(kind, _)| *kind == self.r#type.kind) {
            return Some(Prerequisite::Class { kind, name: self.name.clone() });
        }
        if self.r#type == GroupVersionKind::gvk("storage.k8s.io", "v1", "StorageClass") {
            return Some(Prerequisite::StorageClass(Some(self.name.clone())));
        }
        let spec = &self.object["spec"];
        let (group, kind) = (spec["group"].as_str()?, spec["names"]["kind"].as_str()?);
        is_crd(&self.r#type.group, &self.r#type.kind)
            .then(|| Prerequisite::Crd { group: group.to_owned(), kind: kind.to_owned() })
    }

    pub(crate) fn needs(&self) -> impl Iterator<Item = Prerequisite> {
        let classes = CLASSES.into_iter().filter_map(|(kind, field)| {
            Some(Prerequisite::Class {
                kind,
                name: self.object["spec"][field].as_str()?.to_owned(),
            })
        });
        let account = POD_SPECS
            .into_iter()
            .find_map(|path| self.object.pointer(path)?["serviceAccountName"].as_str());
        let account = account.map(|name| self.service_account(name));
        let mut storage_classes = Vec::new();
        if self.r#type.kind != "CustomResourceDefinition" {
            add_storage_classes(&self.object["spec"], &mut storage_classes);
        }
        classes
            .chain(storage_classes)
            .chain(account)
            .chain(self.namespace_prerequisite())
            .chain([self.crd_prerequisite()])
    }

    fn service_account(&self, name: &str) -> Prerequisite {
        let namespace = self.namespace.as_deref().unwrap_or("default").to_owned();
        Prerequisite::ServiceAccount { namespace, name: name.to_owned() }
    }

    pub(super) fn namespace_prerequisite(&self) -> Option<Prerequisite> {
        self.namespace.clone().map(Prerequisite::Namespace)
    }

    pub(super) fn crd_prerequisite(&self) -> Prerequisite {
        Prerequisite::Crd { group: self.r#type.group.clone(), kind: self.r#type.kind.clone() }
    }
}

/// Adds the class of each PVC and of each template for one, at any depth.
fn add_storage_classes(value: &Value, found: &mut Vec<Prerequisite>) {
    if value.get("accessModes").is_some() {
        found.push(Prerequisite::StorageClass(
            value["storageClassName"].as_str().map(str::to_owned),
        ));
    }
    let members = value.as_object().into_iter().flat_map(serde_json::Map::values);
    for child in members.chain(value.as_array().into_iter().flatten()) {
        add_storage_classes(child, found);
    }
}
