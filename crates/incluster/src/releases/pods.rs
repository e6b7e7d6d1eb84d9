//! Diagnoses why a pod is not running. The result only improves a message, so read errors are
//! ignored.

use std::fmt;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, Event, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use keelyard_redact::{RedactionLevel, redact};
use kube::api::{Api, ListParams, LogParams, ObjectMeta};
use kube::{Client, ResourceExt};
use serde_json::Value;

use super::claims;
use crate::objects::Address;

const LOG_LINES: i64 = 10;
const LOG_BYTES: i64 = 4096;

/// What a pod is stuck on, in the order in which it meets them. A pod that crashes often does so
/// only because another one has not got that far.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    Volume,
    Scheduling,
    Start,
    Crash,
    Other,
}

pub(crate) struct Diagnosis {
    pub(super) obstacle: Obstacle,
    /// The cause, in one line.
    pub(crate) summary: String,
    log: String,
}

impl Diagnosis {
    pub(super) fn new(obstacle: Obstacle, summary: &str) -> Self {
        Self {
            obstacle,
            summary: redact(summary, RedactionLevel::ExternalOutput),
            log: String::new(),
        }
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.summary)?;
        // Control characters in a pod's log must not reach the terminal.
        let log = redact(&self.log, RedactionLevel::ExternalOutput);
        let lines = log.lines().map(|line| line.replace(char::is_control, " "));
        lines.into_iter().try_for_each(|line| write!(formatter, "\n    | {line}"))
    }
}

pub(super) async fn of_workload(
    client: &Client,
    address: &Address,
    workload: &Value,
) -> Option<Diagnosis> {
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
    diagnose_newest(client, pods.ok()?.items).await
}

/// Diagnoses the pods of the Jobs that were created `since` Helm started, which are presumably its
/// hooks.
pub(super) async fn of_hooks(
    client: &Client,
    namespace: &str,
    since: Timestamp,
) -> Option<Diagnosis> {
    // The cluster's clock may be behind this machine's.
    let since = since - jiff::SignedDuration::from_mins(1);
    let params = ListParams::default().labels("batch.kubernetes.io/job-name");
    let mut pods =
        Api::<Pod>::namespaced(client.clone(), namespace).list(&params).await.ok()?.items;
    pods.retain(|pod| pod.creation_timestamp().is_some_and(|created| created.0 > since));
    diagnose_newest(client, pods).await
}

/// Diagnoses the newest pod that has a problem, because an older pod may be about to be replaced.
async fn diagnose_newest(client: &Client, mut pods: Vec<Pod>) -> Option<Diagnosis> {
    pods.retain(|pod| pod.metadata.deletion_timestamp.is_none());
    pods.sort_by_key(ResourceExt::creation_timestamp);
    for pod in pods.iter().rev() {
        let is_scheduled = pod.spec.as_ref().is_some_and(|it| it.node_name.is_some());
        if !is_scheduled && let Some(summary) = claims::of_pod(client, pod).await {
            return Some(Diagnosis::new(Obstacle::Volume, &summary));
        }
        if let Some(found) = diagnose(client, pod).await {
            let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
            return Some(Diagnosis {
                summary: format!("pod {namespace}/{name} {}", found.summary),
                ..found
            });
        }
    }
    None
}

async fn diagnose(client: &Client, pod: &Pod) -> Option<Diagnosis> {
    let status = pod.status.as_ref()?;
    let condition = |name| status.conditions.iter().flatten().find(|it| it.type_ == name);
    if status.phase.as_deref() == Some("Succeeded")
        || condition("Ready").is_some_and(|it| it.status == "True")
    {
        return None;
    }
    if let Some(unscheduled) = condition("PodScheduled").filter(|it| it.status == "False") {
        let message = unscheduled.message.as_deref().unwrap_or_default();
        let reason = message.split(" preemption:").next().unwrap_or_default();
        return Some(Diagnosis::new(Obstacle::Scheduling, &format!("is unschedulable: {reason}")));
    }
    let containers =
        status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    for container in containers.filter(|container| !container.ready) {
        if let Some(diagnose) = of_container(client, pod, container).await {
            return Some(diagnose);
        }
    }
    // A pod that is still pending on its node lacks something, such as a Secret that it mounts.
    let is_pending =
        status.phase.as_deref() == Some("Pending") && status.init_container_statuses.is_none();
    let obstacle = if is_pending { Obstacle::Start } else { Obstacle::Other };
    Some(Diagnosis::new(
        obstacle,
        &format!("is not ready: {}", last_warning(client, &pod.metadata).await?),
    ))
}

async fn of_container(
    client: &Client,
    pod: &Pod,
    container: &ContainerStatus,
) -> Option<Diagnosis> {
    let ContainerStatus { name, image, state, last_state, .. } = container;
    let state = state.as_ref()?;
    if let Some(waiting) = &state.waiting {
        let (reason, message) =
            (waiting.reason.as_deref()?, waiting.message.as_deref().unwrap_or_default());
        if reason.contains("Image") {
            return Some(Diagnosis::new(
                Obstacle::Start,
                &format!("cannot pull the image {image}: {message}"),
            ));
        }
        if reason.ends_with("Error") {
            return Some(Diagnosis::new(
                Obstacle::Start,
                &format!("cannot start container {name}: {message}"),
            ));
        }
    }
    let termination =
        state.terminated.as_ref().or_else(|| last_state.as_ref()?.terminated.as_ref())?;
    // containerd gives this reason for a container that has ended together with its node.
    let is_from_restart = termination.reason.as_deref() == Some("Unknown");
    if is_from_restart || termination.exit_code == 0 && container.restart_count == 0 {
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
    let reason =
        termination.reason.as_deref().filter(|it| *it != "Error").map(|it| format!(" ({it})"));
    Some(Diagnosis {
        obstacle: Obstacle::Crash,
        summary: format!(
            "is crashing: container {name} exited with code {}{}",
            termination.exit_code,
            reason.unwrap_or_default()
        ),
        log: log
            .ok()
            .filter(|log| !log.is_empty())
            .or_else(|| termination.message.clone())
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
