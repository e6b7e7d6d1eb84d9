//! The Kubernetes objects that the cluster file declares or implies.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use keelyard_addons::{Bundle, GeneratedObject, ROLE_ANNOTATION, Release, ResourceOutput};
use keelyard_engine::ObjectRef;
use keelyard_spec::contents::{Contents, Manifest, Secrets};
use keelyard_spec::{Cluster, Secret};
use kube::core::GroupVersionKind;
use kube::discovery::Discovery;
use serde_json::{Value, json};

use super::address::Address;
use super::category::{self, Category, is_crd, is_custom_group};
use super::duplicates;
use super::prerequisites::Prerequisite;
use super::retention::CreatedFor;
use super::scaling::with_replicas_of;
use crate::OWNER_LABEL;
use crate::fields::{Merged, OUTLINE_ANNOTATION, Writer, last_applied, outline};

/// An object to apply. It has no `Debug`, because it may be a Secret.
#[expect(clippy::struct_excessive_bools, reason = "they are independent of each other")]
pub(crate) struct DesiredObject {
    pub(crate) r#type: GroupVersionKind,
    /// `None` if the manifest names no namespace, or the kind is known to be cluster-scoped.
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
    /// The object's name in plans, which has the namespace as the manifest writes it.
    title: String,
    /// The title of another manifest that is the same object.
    pub(super) duplicate: Option<String>,
    /// The body of the server-side apply.
    pub(crate) object: Value,
    /// Whether this apply may also install the object's CRD, so that the cluster may not know the
    /// kind yet.
    pub(crate) crd_may_be_pending: bool,
    /// Whether the object's namespace is desired too, so that it may not exist yet.
    pub(crate) namespace_may_be_pending: bool,
    /// Whether the object is desired only because a release needs it. An existing object of any
    /// owner then satisfies it.
    pub(crate) is_implied: bool,
    pub(crate) order: ApplyOrder,
    /// Whether keelyard derives the object from settings, so that the user has not seen its fields.
    pub(super) is_generated: bool,
    /// The IAM role to annotate a `ServiceAccount` with. `object` lacks that annotation.
    pub(super) role: Option<ResourceOutput>,
    /// The keys of a Secret whose values could not be read. `object` has placeholders for them.
    unread_keys: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ApplyOrder {
    BeforeAddons,
    /// An add-on may install the object's CRD, or be the controller that handles the object.
    AfterAddons,
}

/// All desired objects, ordered so that each comes after its prerequisites.
pub(crate) fn all(
    file: &Cluster,
    contents: &Contents,
    addons: &Bundle,
    owner_label: &str,
) -> Vec<DesiredObject> {
    let namespaces = file.namespaces.iter().map(|(name, settings)| {
        let labels: BTreeMap<_, _> = settings.labels.to_plain();
        DesiredObject::core(
            "Namespace",
            None,
            name.as_str(),
            json!({"metadata": {"labels": labels}}),
        )
    });
    let secrets = file.namespaces.iter().flat_map(|(namespace, settings)| {
        let secrets = settings.secrets.iter();
        secrets.map(|(name, it)| {
            DesiredObject::secret(namespace.as_str(), name, it, &contents.secrets)
        })
    });
    let mut all: Vec<_> = namespaces
        .chain(secrets)
        .chain(addons.objects.iter().map(DesiredObject::generated))
        .chain(contents.manifests.iter().map(DesiredObject::manifest))
        .collect();
    let release_namespaces = addons.releases.iter().flat_map(Release::namespaces);
    let release_namespaces =
        release_namespaces.map(|name| DesiredObject::core("Namespace", None, name, json!({})));
    let release_namespaces = release_namespaces.filter(|it| it.category() == Category::Namespace);
    let addon_manifests =
        addons.releases.iter().flat_map(|it| &it.manifests).map(DesiredObject::manifest);
    all.extend(
        release_namespaces
            .chain(addon_manifests)
            .map(|desired| DesiredObject { is_implied: true, ..desired }),
    );
    let mut all = duplicates::merge(all);
    all.sort_by_key(|desired| match desired.provides() {
        Some(Prerequisite::ServiceAccount { .. }) => 1,
        Some(_) => 0,
        None => 2,
    });
    let provided: HashSet<_> = all.iter().filter_map(DesiredObject::provides).collect();
    for desired in &mut all {
        desired.crd_may_be_pending = provided.contains(&desired.crd_prerequisite());
        desired.namespace_may_be_pending =
            desired.namespace_prerequisite().is_some_and(|it| provided.contains(&it));
        if addons.extends_cluster() && !desired.crd_may_be_pending {
            desired.crd_may_be_pending = desired.is_custom_resource();
            if desired.is_custom_resource() || desired.needs_load_balancer() {
                desired.order = ApplyOrder::AfterAddons;
            }
        }
        desired.add_ownership_metadata(owner_label);
    }
    all
}

/// Moves a Secret's `stringData` into `data`. `stringData` is write-only, so the removal of one of
/// its keys could not be detected. See
/// <https://kubernetes.io/docs/tasks/configmap-secret/managing-secret-using-config-file/>.
pub(crate) fn encode_string_data(secret: &mut Value) {
    let Some(secret) = secret.as_object_mut() else { return };
    let Some(Value::Object(plain)) = secret.get("stringData").cloned() else { return };
    let mut data = secret.get("data").and_then(Value::as_object).cloned().unwrap_or_default();
    for (key, value) in plain {
        // A value that is not a string is passed on unchanged, for the API server to reject.
        let encoded = value.as_str().map(|text| json!(BASE64_STANDARD.encode(text)));
        data.insert(key, encoded.unwrap_or(value));
    }
    secret.shift_remove("stringData");
    secret.insert("data".to_owned(), data.into());
}

impl DesiredObject {
    fn new(r#type: GroupVersionKind, namespace: Option<&str>, name: &str, object: Value) -> Self {
        Self {
            title: category::title(&r#type.group, &r#type.kind, namespace, name),
            r#type,
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
            duplicate: None,
            object,
            crd_may_be_pending: false,
            namespace_may_be_pending: false,
            is_implied: false,
            order: ApplyOrder::BeforeAddons,
            is_generated: false,
            role: None,
            unread_keys: Vec::new(),
        }
    }

    fn core(kind: &str, namespace: Option<&str>, name: &str, mut object: Value) -> Self {
        object["apiVersion"] = json!("v1");
        object["kind"] = json!(kind);
        object["metadata"]["name"] = json!(name);
        let r#type = GroupVersionKind::gvk("", "v1", kind);
        Self { is_generated: true, ..Self::new(r#type, namespace, name, object) }
    }

    fn secret(
        namespace: &str,
        name: &str,
        Secret { r#type, data }: &Secret,
        read: &Secrets,
    ) -> Self {
        // The placeholder is JSON, as the API server requires of a pull secret.
        let values = data.iter().map(|(key, source)| {
            (key.as_str(), BASE64_STANDARD.encode(read.get(source).unwrap_or(b"{}")))
        });
        let mut object = json!({"data": values.collect::<Value>()});
        if let Some(r#type) = r#type {
            object["type"] = r#type.as_str().into();
        }
        let unread = data.iter().filter(|(_, source)| read.get(source).is_none());
        let unread_keys = unread.map(|(key, _)| key.to_string()).collect();
        Self { unread_keys, ..Self::core("Secret", Some(namespace), name, object) }
    }

    fn generated(GeneratedObject { manifest, role }: &GeneratedObject) -> Self {
        Self { is_generated: true, role: role.clone(), ..Self::manifest(manifest) }
    }

    fn manifest(manifest: &Manifest) -> Self {
        let Manifest { group, version, kind, namespace, name, object } = manifest;
        let r#type = GroupVersionKind::gvk(group, version, kind);
        let mut desired = Self::new(r#type, namespace.as_deref(), name, object.clone());
        // A manifest that was exported from a cluster still has that cluster's server-set metadata.
        if let Some(metadata) = desired.object["metadata"].as_object_mut() {
            for key in
                ["uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"]
            {
                metadata.shift_remove(key);
            }
            metadata.insert("name".to_owned(), json!(name));
            metadata.shift_remove("namespace");
            if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
                annotations.shift_remove(OUTLINE_ANNOTATION);
            }
        }
        if desired.category() == Category::Secret {
            encode_string_data(&mut desired.object);
        }
        // The control plane overwrites the rules of an aggregated ClusterRole. See
        // https://kubernetes.io/docs/reference/access-authn-authz/rbac/.
        if let Some(role) = desired.object.as_object_mut().filter(|_| kind == "ClusterRole")
            && role.contains_key("aggregationRule")
            && role.get("rules") == Some(&json!([]))
        {
            role.shift_remove("rules");
        }
        desired
    }

    fn is_custom_resource(&self) -> bool {
        is_custom_group(&self.r#type.group)
    }

    fn needs_load_balancer(&self) -> bool {
        self.r#type.kind == "Ingress" || self.object["spec"]["type"] == "LoadBalancer"
    }

    fn add_ownership_metadata(&mut self, owner_label: &str) {
        let labels = &mut self.object["metadata"]["labels"];
        if labels.is_null() || labels.is_object() {
            labels[OWNER_LABEL] = json!(owner_label);
        }
        let created_for = if self.is_implied { CreatedFor::Release } else { CreatedFor::File };
        if self.is_implied || self.category() == Category::Namespace {
            let annotations = &mut self.object["metadata"]["annotations"];
            if annotations.is_null() || annotations.is_object() {
                annotations[CreatedFor::ANNOTATION] = json!(created_for.as_str());
            }
        }
    }

    pub(crate) fn category(&self) -> Category {
        Category::of(&self.r#type.group, &self.r#type.kind, &self.name)
    }

    pub(crate) fn title(&self) -> String {
        self.title.clone()
    }

    pub(crate) fn to_ref(&self) -> ObjectRef {
        let GroupVersionKind { group, version, kind } = self.r#type.clone();
        ObjectRef {
            group,
            version,
            kind,
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }

    /// `None` if the cluster does not serve the object's kind in its API version.
    pub(super) fn address(&self, discovery: &Discovery) -> Option<Address> {
        let served = discovery.resolve_gvk(&self.r#type)?;
        Some(Address::served(served, self.namespace.as_deref(), &self.name))
    }

    /// Predicts the result of applying this object to `live`, without asking the API server.
    pub(super) fn merged_into(&self, live: &Value, is_scaled: bool) -> Merged {
        let object = self.with_unknown_values_of(live);
        let object = if is_scaled { &with_replicas_of(live, &object) } else { &*object };
        Writer::Keelyard.merge(live, Some(&last_applied(live)), object)
    }

    /// The object with the live value in place of each value that is not known while listing.
    fn with_unknown_values_of(&self, live: &Value) -> Cow<'_, Value> {
        let mut object = Cow::Borrowed(&self.object);
        for key in self.unread_keys.iter().filter(|key| live["data"].get(key).is_some()) {
            object.to_mut()["data"][key] = live["data"][key].clone();
        }
        let role = live["metadata"]["annotations"].get(ROLE_ANNOTATION);
        if let Some(role) = role.filter(|_| self.role.is_some()) {
            object.to_mut()["metadata"]["annotations"][ROLE_ANNOTATION] = role.clone();
        }
        object
    }

    /// The live and the desired type, if this is an entry of `secrets` whose type must change.
    pub(super) fn change_of_type(&self, live: &Value) -> Option<[String; 2]> {
        let was_typed = || last_applied(live).get("type").map(|_| "Opaque");
        let wanted = self.object["type"].as_str().or_else(was_typed)?;
        let types = [live["type"].as_str()?, wanted];
        (self.is_generated && types[0] != wanted).then(|| types.map(str::to_owned))
    }

    /// Adds the annotation `keelyard/stated` to `object`, which is this object, possibly with other
    /// managers' fields merged in.
    pub(super) fn request(&self, mut object: Value) -> Value {
        let is_crd = is_crd(&self.r#type.group, &self.r#type.kind);
        let annotations = &object["metadata"]["annotations"];
        let can_annotate = annotations.is_null() || annotations.is_object();
        // CRDs get no annotation: no one adds to their lists, and the outline would be as long as
        // the schema.
        if can_annotate
            && !is_crd
            && let Some(outline) = outline(&self.object)
        {
            object["metadata"]["annotations"][OUTLINE_ANNOTATION] = outline.into();
        }
        object
    }
}
