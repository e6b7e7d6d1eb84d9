//! An object's location in the Kubernetes API, and the requests for that object.

use keelyard_engine::ObjectRef;
use keelyard_tools::json_as_yaml;
use kube::api::{
    Api, ApiResource, DynamicObject, GetParams, ListParams, Patch, PatchParams, PostParams,
};
use kube::core::Request;
use kube::discovery::{ApiCapabilities, Scope};
use kube::{Client, Resource, ResourceExt};
use serde_json::Value;

use super::category::{self, Category, is_crd};
use crate::errors::is_denied;
use crate::fields::HELM;

/// The API resource, namespace and name of an object, which need not exist.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub(crate) resource: ApiResource,
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
}

impl Address {
    pub(crate) fn of_object(resource: &ApiResource, object: &impl ResourceExt) -> Self {
        Self { resource: resource.clone(), namespace: object.namespace(), name: object.name_any() }
    }

    /// The address under a discovered resource. `namespace` is ignored if the kind is
    /// cluster-scoped.
    pub(crate) fn served(
        (resource, capabilities): (ApiResource, ApiCapabilities),
        namespace: Option<&str>,
        name: &str,
    ) -> Self {
        let namespace = (capabilities.scope == Scope::Namespaced)
            .then(|| namespace.unwrap_or("default").to_owned());
        Self { resource, namespace, name: name.to_owned() }
    }

    pub(crate) fn api(&self, client: &Client) -> Api<DynamicObject> {
        match &self.namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &self.resource),
            None => Api::all_with(client.clone(), &self.resource),
        }
    }

    fn collection(&self) -> Request {
        Request::new(DynamicObject::url_path(&self.resource, self.namespace.as_deref()))
    }

    pub(crate) async fn get(&self, client: &Client) -> kube::Result<Option<Value>> {
        let request = self.collection().get(&self.name, &GetParams::default());
        match client.request(request.map_err(kube::Error::BuildRequest)?).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            // The level `plan` may list every kind, but may get only those that it knows.
            Err(error) if is_denied(&error) => self.get_by_listing(client).await.or(Err(error)),
            found => found.map(Some),
        }
    }

    async fn get_by_listing(&self, client: &Client) -> kube::Result<Option<Value>> {
        let only = ListParams::default().fields(&format!("metadata.name={}", self.name));
        let request = self.collection().list(&only).map_err(kube::Error::BuildRequest)?;
        let mut list: Value = client.request(request).await?;
        Ok(list["items"].get_mut(0).map(|object| {
            object["apiVersion"] = self.resource.api_version.as_str().into();
            object["kind"] = self.resource.kind.as_str().into();
            object.take()
        }))
    }

    /// Sends a forced server-side apply, which takes each field of `object` over from its current
    /// field manager.
    pub(crate) async fn apply(
        &self,
        client: &Client,
        manager: &str,
        object: &Value,
        dry_run: bool,
    ) -> kube::Result<Value> {
        let params =
            PatchParams { dry_run, ..PatchParams::apply(manager).force().validation_strict() };
        let request = self.collection().patch(&self.name, &params, &Patch::Apply(()));
        let request = request.map_err(kube::Error::BuildRequest)?;
        // The API server parses the body as YAML, where some characters that JSON leaves unescaped
        // are line breaks.
        client.request(request.map(|_| json_as_yaml(object).into_bytes())).await
    }

    pub(crate) async fn patch_as_helm(
        &self,
        client: &Client,
        merge_patch: &Value,
        dry_run: bool,
    ) -> kube::Result<Value> {
        let params =
            PatchParams { dry_run, field_manager: Some(HELM.to_owned()), ..PatchParams::default() };
        let request = self.collection().patch(&self.name, &params, &Patch::Merge(merge_patch));
        client.request(request.map_err(kube::Error::BuildRequest)?).await
    }

    pub(crate) async fn create_as_helm(
        &self,
        client: &Client,
        object: &Value,
    ) -> kube::Result<Value> {
        let params = PostParams { field_manager: Some(HELM.to_owned()), dry_run: false };
        let request = self.collection().create(&params, object.to_string().into_bytes());
        client.request(request.map_err(kube::Error::BuildRequest)?).await
    }

    pub(crate) fn category(&self) -> Category {
        Category::of(&self.resource.group, &self.resource.kind, &self.name)
    }

    pub(crate) fn title(&self) -> String {
        let ApiResource { group, kind, .. } = &self.resource;
        category::title(group, kind, self.namespace.as_deref(), &self.name)
    }

    /// The title with the kind always included, even for namespaces and Secrets.
    pub(crate) fn full_title(&self) -> String {
        match self.category() {
            Category::Manifest => self.title(),
            _ => format!("{} {}", self.resource.kind, self.title()),
        }
    }

    pub(crate) fn is_crd(&self) -> bool {
        is_crd(&self.resource.group, &self.resource.kind)
    }

    pub(super) fn id(&self) -> String {
        match self.category() {
            Category::Namespace => namespace_id(&self.name),
            _ if self.is_crd() => crd_id(&self.name),
            _ => format!("object {}", self.title()),
        }
    }

    pub(crate) fn to_ref(&self) -> ObjectRef {
        let ApiResource { group, version, kind, .. } = self.resource.clone();
        ObjectRef {
            group,
            version,
            kind,
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }
}

pub(crate) fn namespace_id(name: &str) -> String {
    format!("namespace {name}")
}

pub(crate) fn crd_id(name: &str) -> String {
    format!("definition {name}")
}
