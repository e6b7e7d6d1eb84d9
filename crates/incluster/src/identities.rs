//! Finds the workloads that started before their `ServiceAccount` had its cloud identity.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, ServiceAccount};
use keelyard_addons::{GOOGLE_ACCOUNT_ANNOTATION, ROLE_ANNOTATION};
use keelyard_engine::retry_read;
use keelyard_engine::waiting::read_concurrently;
use keelyard_spec::addons::Identity;
use keelyard_spec::{Cluster, NamedServiceAccount};
use keelyard_target::ApiAccess;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use crate::InCluster;
use crate::errors::failure;

/// How pods get an identity that they do not pick up while they run.
#[derive(Clone, Copy)]
enum Delivery {
    /// EKS adds these variables to a pod only when the pod is created:
    /// <https://github.com/aws/amazon-eks-pod-identity-webhook>
    PodIdentity,
    Irsa,
    /// A running pod keeps the token of its old identity for up to an hour.
    GoogleAccount,
}

impl Delivery {
    fn of(account: NamedServiceAccount<'_>) -> Option<Self> {
        let on_eks = account.settings.eks.as_ref().map(|role| match role.identity {
            Identity::PodIdentity => Self::PodIdentity,
            Identity::Irsa => Self::Irsa,
        });
        on_eks.or_else(|| {
            account.settings.gke.as_ref()?.account.as_ref().map(|_| Self::GoogleAccount)
        })
    }

    fn annotation(self) -> Option<&'static str> {
        match self {
            Self::PodIdentity => None,
            Self::Irsa => Some(ROLE_ANNOTATION),
            Self::GoogleAccount => Some(GOOGLE_ACCOUNT_ANNOTATION),
        }
    }

    /// Whether `pod` has the identity that has existed `since`. `annotated` is the annotation's value.
    fn has_reached(self, pod: &Pod, since: Timestamp, annotated: Option<&str>) -> bool {
        let containers = pod.spec.iter().flat_map(|it| &it.containers);
        let mut variables = containers.flat_map(|it| it.env.iter().flatten());
        pod.creation_timestamp().is_none_or(|created| created.0.as_second() > since.as_second())
            || match self {
                Self::PodIdentity => {
                    variables.any(|it| it.name == "AWS_CONTAINER_CREDENTIALS_FULL_URI")
                }
                Self::Irsa => variables
                    .any(|it| it.name == "AWS_ROLE_ARN" && it.value.as_deref() == annotated),
                Self::GoogleAccount => Timestamp::now().duration_since(since).as_hours() >= 1,
            }
    }
}

impl InCluster {
    /// A warning for each workload whose pods lack the identity that `file` gives them. There are
    /// none if the Kubernetes API does not answer.
    pub(crate) async fn workloads_without_identity(&self, file: &Cluster) -> Result<Vec<String>> {
        let accounts = file.service_accounts().filter_map(|it| Some((it, Delivery::of(it)?)));
        let accounts: Vec<_> = accounts.collect();
        if accounts.is_empty() {
            return Ok(Vec::new());
        }
        let ApiAccess::Connected(client) = self.target.connect().await? else {
            return Ok(Vec::new());
        };
        let associations = self.target.pod_identity_times().await?;
        let each = || accounts.iter().map(|(it, how)| warnings(&client, *it, *how, &associations));
        Ok(retry_read(async || read_concurrently(each()).await)
            .await?
            .into_iter()
            .flatten()
            .collect())
    }
}

async fn warnings(
    client: &Client,
    account: NamedServiceAccount<'_>,
    delivery: Delivery,
    associations: &BTreeMap<String, Timestamp>,
) -> keelyard_engine::Result<BTreeSet<String>> {
    let (namespace, name) = (account.namespace.as_str(), account.name.as_str());
    let (accounts, pods) = (
        Api::<ServiceAccount>::namespaced(client.clone(), namespace),
        Api::<Pod>::namespaced(client.clone(), namespace),
    );
    let running = ListParams::default().fields(&format!(
        "spec.serviceAccountName={name},status.phase!=Succeeded,status.phase!=Failed"
    ));
    let (live, pods) =
        futures::try_join!(accounts.get_opt(name), pods.list(&running)).map_err(failure)?;
    let (since, annotated) = match delivery.annotation() {
        Some(key) => (
            live.as_ref().and_then(|it| annotated_at(it, key)),
            live.as_ref().and_then(|it| it.annotations().get(key)).map(String::as_str),
        ),
        None => (associations.get(&account.path()).copied(), None),
    };
    if let Some(key) = delivery.annotation().filter(|_| live.is_some() && annotated.is_none()) {
        return Ok([format!(
            "the ServiceAccount {} lacks the annotation `{key}`, so its pods have no identity; have \
             its chart set that annotation, or let keelyard create it",
            account.path()
        )]
        .into());
    }
    let lacks_it = |pod: &&Pod| {
        pod.metadata.deletion_timestamp.is_none()
            && since.is_some_and(|since| !delivery.has_reached(pod, since, annotated))
    };
    Ok(pods.iter().filter(lacks_it).map(|pod| warning(pod, &account.path())).collect())
}

/// The last write by whoever set the annotation `key`, which is no earlier than the annotation.
fn annotated_at(account: &ServiceAccount, key: &str) -> Option<Timestamp> {
    let writers = account.managed_fields().iter().filter(|entry| {
        let fields = entry.fields_v1.as_ref();
        fields.is_some_and(|it| !it.0["f:metadata"]["f:annotations"][format!("f:{key}")].is_null())
    });
    let written = writers.filter_map(|entry| Some(entry.time.as_ref()?.0)).min()?;
    // No pod can precede its ServiceAccount, so one from the same second came after the annotation.
    Some(written).filter(|it| account.creation_timestamp().is_some_and(|created| created.0 < *it))
}

fn warning(pod: &Pod, account: &str) -> String {
    let (namespace, pod_name) = (pod.namespace().unwrap_or_default(), pod.name_any());
    let owner = pod.owner_references().iter().find(|it| it.controller == Some(true));
    let deployment = owner.filter(|it| it.kind == "ReplicaSet").and_then(|set| {
        set.name.strip_suffix(pod.labels().get("pod-template-hash")?.as_str())?.strip_suffix('-')
    });
    let (kind, name) = match (owner, deployment) {
        (_, Some(name)) => ("Deployment", name),
        (Some(owner), None) => (&*owner.kind, &*owner.name),
        (None, None) => ("Pod", &*pod_name),
    };
    let remedy = match kind {
        "Deployment" | "StatefulSet" | "DaemonSet" => {
            format!("run `kubectl -n {namespace} rollout restart {}/{name}`", kind.to_lowercase())
        }
        "ReplicaSet" | "Job" => format!("run `kubectl -n {namespace} delete pod {pod_name}`"),
        // Deleting such a pod would lose it, or end its match.
        _ => "only a new pod gets it".to_owned(),
    };
    format!(
        "{kind} {namespace}/{name} started before the ServiceAccount {account} had its identity, so \
         it does not have that identity; {remedy}"
    )
}
