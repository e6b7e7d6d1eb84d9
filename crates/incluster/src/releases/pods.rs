//! Why a pod does not run. This only explains, so what cannot be read is left out.

use std::fmt;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, Event, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use keelyard_redact::{Scrutiny, redact};
use kube::api::{Api, ListParams, LogParams, ObjectMeta};
use kube::{Client, ResourceExt};
use serde_json::Value;

use crate::objects::Address;

const LOG_LINES: i64 = 10;
const LOG_BYTES: i64 = 4096;

pub(crate) struct Trouble {
    /// One line.
    pub(crate) summary: String,
    log: String,
}

impl Trouble {
    pub(super) fn new(summary: &str) -> Self {
        Self { summary: redact(summary, Scrutiny::Foreign), log: String::new() }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.summary)?;
        // What a pod prints must not steer the terminal.
        let log = redact(&self.log, Scrutiny::Foreign);
        let lines = log.lines().map(|line| line.replace(char::is_control, " "));
        lines.into_iter().try_for_each(|line| write!(formatter, "\n    | {line}"))
    }
}

pub(super) async fn of_workload(
    client: &Client,
    address: &Address,
    workload: &Value,
) -> Option<Trouble> {
    let params = match &*address.resource.kind {
        "Service" => return None,
        "Pod" => ListParams::default().fields(&format!("metadata.name={}", address.name)),
        _ => {
            let selector: LabelSelector =
                serde_json::from_value(workload["spec"]["selector"].clone()).ok()?;
            ListParams::default().labels_from(&selector.try_into().ok()?)
        }
    };
    let pods = Api::namespaced(client.clone(), address.namespace.as_deref()?).list(&params).await;
    first_trouble(client, pods.ok()?.items).await
}

/// Of the Jobs that have started `since` Helm has.
pub(super) async fn of_hooks(
    client: &Client,
    namespace: &str,
    since: Timestamp,
) -> Option<Trouble> {
    // The two clocks may differ.
    let since = since - jiff::SignedDuration::from_mins(1);
    let params = ListParams::default().labels("batch.kubernetes.io/job-name");
    let mut pods =
        Api::<Pod>::namespaced(client.clone(), namespace).list(&params).await.ok()?.items;
    pods.retain(|pod| pod.creation_timestamp().is_some_and(|made| made.0 > since));
    first_trouble(client, pods).await
}

/// Of the newest pod that has any, since an older one may be about to be replaced.
async fn first_trouble(client: &Client, mut pods: Vec<Pod>) -> Option<Trouble> {
    pods.retain(|pod| pod.metadata.deletion_timestamp.is_none());
    pods.sort_by_key(ResourceExt::creation_timestamp);
    for pod in pods.iter().rev() {
        if let Some(Trouble { summary, log }) = trouble(client, pod).await {
            let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
            return Some(Trouble { summary: format!("pod {namespace}/{name} {summary}"), log });
        }
    }
    None
}

async fn trouble(client: &Client, pod: &Pod) -> Option<Trouble> {
    let status = pod.status.as_ref()?;
    let condition = |name| status.conditions.iter().flatten().find(|it| it.type_ == name);
    if status.phase.as_deref() == Some("Succeeded")
        || condition("Ready").is_some_and(|it| it.status == "True")
    {
        return None;
    }
    if let Some(refusal) = condition("PodScheduled").filter(|it| it.status == "False") {
        let message = refusal.message.as_deref().unwrap_or_default();
        let reason = message.split(" preemption:").next().unwrap_or_default();
        return Some(Trouble::new(&format!("is unschedulable: {reason}")));
    }
    let containers =
        status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    for container in containers.filter(|container| !container.ready) {
        if let Some(trouble) = of_container(client, pod, container).await {
            return Some(trouble);
        }
    }
    Some(Trouble::new(&format!("is not ready: {}", last_warning(client, &pod.metadata).await?)))
}

async fn of_container(client: &Client, pod: &Pod, container: &ContainerStatus) -> Option<Trouble> {
    let ContainerStatus { name, image, state, last_state, .. } = container;
    let state = state.as_ref()?;
    if let Some(waiting) = &state.waiting {
        let (reason, message) =
            (waiting.reason.as_deref()?, waiting.message.as_deref().unwrap_or_default());
        if reason.contains("Image") {
            return Some(Trouble::new(&format!("cannot pull the image {image}: {message}")));
        }
        if reason.ends_with("Error") {
            return Some(Trouble::new(&format!("cannot start {name}: {message}")));
        }
    }
    let end = state.terminated.as_ref().or_else(|| last_state.as_ref()?.terminated.as_ref())?;
    if end.exit_code == 0 && container.restart_count == 0 {
        return None;
    }
    let params = LogParams {
        container: Some(name.clone()),
        previous: state.running.is_some(),
        tail_lines: Some(LOG_LINES),
        limit_bytes: Some(LOG_BYTES),
        ..LogParams::default()
    };
    let log = Api::<Pod>::namespaced(client.clone(), &pod.namespace()?)
        .logs(&pod.name_any(), &params)
        .await;
    let reason = end.reason.as_deref().filter(|it| *it != "Error").map(|it| format!(" ({it})"));
    Some(Trouble {
        summary: format!(
            "crashes: {name} exits with {}{}",
            end.exit_code,
            reason.unwrap_or_default()
        ),
        log: log
            .ok()
            .filter(|log| !log.is_empty())
            .or_else(|| end.message.clone())
            .unwrap_or_default(),
    })
}

pub(super) async fn last_warning(client: &Client, object: &ObjectMeta) -> Option<String> {
    let params = ListParams::default()
        .fields(&format!("involvedObject.uid={},type=Warning", object.uid.as_ref()?));
    let events =
        Api::<Event>::namespaced(client.clone(), object.namespace.as_deref()?).list(&params).await;
    let message =
        events.ok()?.into_iter().max_by_key(|event| event.last_timestamp.clone())?.message?;
    Some(message.split_whitespace().collect::<Vec<_>>().join(" "))
}
