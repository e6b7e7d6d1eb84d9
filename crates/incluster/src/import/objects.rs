//! The objects that keelyard has applied, as `namespaces` and as manifests.

use std::collections::{BTreeSet, HashSet};

use keelyard_addons::{GOOGLE_ACCOUNT_ANNOTATION, ROLE_ANNOTATION};
use keelyard_engine::Result;
use keelyard_engine::waiting::read_concurrently;
use keelyard_spec::contents::Contents;
use keelyard_spec::{Name, missing};
use keelyard_target::{RunningCluster, note_of_variables, variable_reference};
use kube::Client;
use kube::discovery::{ApiGroup, Discovery, verbs};
use serde_json::{Map, Value, json};

use super::parsed;
use crate::OWNER_LABEL;
use crate::errors::failure;
use crate::fields::last_applied;
use crate::objects::{
    Address, Category, CreatedFor, DesiredObject, desired_objects, is_custom_group, is_ours,
    metadata_of,
};
use crate::reader::{Collection, Detail};

/// The fields of an object that keelyard has applied, without keelyard's marks.
pub(super) struct Applied {
    address: Address,
    labels: Map<String, Value>,
    annotations: Map<String, Value>,
    /// The members other than `apiVersion`, `kind` and `metadata`.
    body: Map<String, Value>,
}

pub(super) async fn read(client: &Client, owner: &str) -> Result<Vec<Applied>> {
    let discovery = Discovery::new(client.clone()).run_aggregated().await.map_err(failure)?;
    let mut kinds: Vec<_> = discovery.groups().flat_map(ApiGroup::resources_by_stability).collect();
    kinds.retain(|(_, it)| {
        it.supports_operation(verbs::LIST) && it.supports_operation(verbs::DELETE)
    });
    let labels = format!("{OWNER_LABEL}={owner}");
    let keep = |address, object: Value| {
        let metadata = metadata_of(&object);
        // The objects that a release needs come back with that release.
        let is_stated =
            is_ours(&metadata, owner) && CreatedFor::of(&metadata) != Some(CreatedFor::Release);
        is_stated.then(|| (metadata.uid, Applied::of(address, &object)))
    };
    let lists = read_concurrently(kinds.iter().map(async |(resource, _)| {
        let collection =
            Collection { resource, namespace: None, labels: Some(&labels), detail: Detail::Full };
        collection.list(client, &keep).await.map_err(failure)
    }));
    // One object may be served under two groups.
    let mut seen = HashSet::new();
    let all = lists.await?.into_iter().flatten().filter(|(uid, _)| seen.insert(uid.clone()));
    let mut all: Vec<_> = all.map(|(_, it)| it).collect();
    all.sort_by_cached_key(|it| (it.address.resource.kind != "Namespace", it.address.title()));
    Ok(all)
}

impl Applied {
    fn of(address: Address, live: &Value) -> Self {
        let members = |value: &Value| value.as_object().cloned().unwrap_or_default();
        let applied = last_applied(live);
        let [mut labels, mut annotations] =
            ["labels", "annotations"].map(|it| members(&applied["metadata"][it]));
        labels.shift_remove(OWNER_LABEL);
        annotations.shift_remove(CreatedFor::ANNOTATION);
        let mut body = members(&applied);
        body.retain(|key, _| !["apiVersion", "kind", "metadata"].contains(&key.as_str()));
        Self { address, labels, annotations, body }
    }

    fn is_a(&self, kind: &str) -> bool {
        self.address.resource.kind == kind && !is_custom_group(&self.address.resource.group)
    }

    fn into_manifest(self) -> Value {
        let Address { resource, namespace, name } = self.address;
        let mut metadata = json!({"name": name, "namespace": namespace, "labels": self.labels, "annotations": self.annotations});
        if let Some(members) = metadata.as_object_mut() {
            members.retain(|_, it| !it.is_null() && *it != json!({}));
        }
        let head = [
            ("apiVersion", json!(resource.api_version)),
            ("kind", json!(resource.kind)),
            ("metadata", metadata),
        ];
        head.map(|(key, it)| (key.to_owned(), it)).into_iter().chain(self.body).collect()
    }
}

/// Returns the objects that no setting gives.
pub(super) fn add(cluster: &mut RunningCluster, all: Vec<Applied>) -> Vec<Value> {
    let (namespaces, others): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.is_a("Namespace"));
    let listed = namespaces.iter().filter(|it| it.annotations.is_empty() && it.body.is_empty());
    for Applied { address, labels, .. } in listed {
        let settings = &mut cluster.settings["namespaces"][&address.name];
        settings["labels"] = labels.clone().into();
        // A ServiceAccount that keelyard has not applied is a chart's.
        let accounts = settings["serviceAccounts"].as_object_mut().into_iter().flatten();
        accounts.for_each(|(_, it)| it["create"] = false.into());
    }
    for object in others.into_iter().filter(|it| it.labels.is_empty()) {
        add_to_namespace(cluster, object);
    }
    narrow_access(&mut cluster.settings, &all);

    let desired = parsed(&cluster.settings).map(|(file, bundle)| {
        desired_objects(&file, &Contents::default(), &bundle, &cluster.owner)
    });
    let desired: HashSet<_> =
        desired.iter().flatten().filter(|it| !it.is_implied).map(DesiredObject::title).collect();
    let rest = all.into_iter().filter(|it| !desired.contains(&it.address.title()));
    let (secrets, manifests): (Vec<_>, Vec<_>) =
        rest.partition(|it| it.address.category() == Category::Secret);
    let secrets = secrets.iter().map(|it| {
        missing::value(
            &format!("the Secret {}", it.address.title()),
            "a manifest has applied it, and an import writes no secret",
        )
    });
    cluster.settings["manifests"] =
        json!(Some(secrets.collect::<Vec<_>>()).filter(|it| !it.is_empty()));
    manifests.into_iter().map(Applied::into_manifest).collect()
}

/// Adds `object` to its namespace's entry, if it is a Secret or a ServiceAccount that can be one there.
fn add_to_namespace(cluster: &mut RunningCluster, object: &Applied) {
    let Applied {
        address: Address { namespace: Some(namespace), name, .. },
        annotations,
        body,
        ..
    } = object
    else {
        return;
    };
    let Some(settings) = cluster.settings.pointer_mut(&format!("/namespaces/{namespace}")) else {
        return;
    };
    let is_identity =
        |key: &String| [ROLE_ANNOTATION, GOOGLE_ACCOUNT_ANNOTATION].contains(&key.as_str());
    let r#type = body.get("type").and_then(Value::as_str).filter(|it| *it != "Opaque");
    if object.is_a("ServiceAccount")
        && body.is_empty()
        && annotations.keys().all(is_identity)
        && Name::new(name).is_some()
    {
        let account = &mut settings["serviceAccounts"][name];
        account["create"] = true.into();
        if let Some(arn) = annotations.get(ROLE_ANNOTATION).filter(|_| account["eks"].is_null()) {
            account["eks"] = json!({"arn": arn, "identity": "irsa"});
        }
    } else if object.is_a("Secret")
        && annotations.is_empty()
        && body.keys().all(|it| it == "data" || it == "type")
        && r#type.is_none_or(|it| it.starts_with("kubernetes.io/"))
    {
        let keys = body.get("data").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let mut data: Map<_, _> =
            keys.map(|key| (key.clone(), variable_reference(&[namespace, name, key]))).collect();
        let variables = data.values().filter_map(|it| it["env"].as_str());
        cluster
            .notes
            .extend(note_of_variables(&format!("the Secret {namespace}/{name}"), variables));
        data.extend(r#type.map(|it| ("type".to_owned(), it.into())));
        settings["secrets"][name] = data.into();
    }
}

/// Takes the namespaces of each entry of `access` from its bindings, which are more exact than the cloud.
fn narrow_access(settings: &mut Value, all: &[Applied]) {
    let stack = settings["stack"].as_str().map(|it| format!("{it}:")).unwrap_or_default();
    let entries = settings.get_mut("access").and_then(Value::as_object_mut).into_iter().flatten();
    for (name, entry) in entries {
        let binding =
            format!("keelyard:{stack}{name}:{}", entry["level"].as_str().unwrap_or_default());
        let bindings =
            all.iter().filter(|it| it.address.name == binding && it.body.contains_key("roleRef"));
        let namespaces: Option<BTreeSet<_>> =
            bindings.map(|it| it.address.namespace.as_ref()).collect();
        if namespaces.as_ref().is_none_or(|it| !it.is_empty()) {
            entry["namespaces"] = json!(namespaces);
        }
    }
}
