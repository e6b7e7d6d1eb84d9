//! The controller's log, and the Events with which it tells users why it cannot serve an object.

use std::fmt::Display;
use std::io::Write;

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;
use kube::api::{Api, Patch, PatchParams};
use kube::{Client, Resource, ResourceExt};
use serde_json::json;

use super::NAME;

/// Standard error is the log file. A full disk must not stop the controller, so errors are ignored.
pub(super) fn log(message: impl Display) {
    let _ = std::io::stderr().write_all(format!("{:.0} {message}\n", Timestamp::now()).as_bytes());
}

pub(super) fn title(object: &impl Resource) -> String {
    format!("{}/{}", object.namespace().unwrap_or_default(), object.name_any())
}

/// Gives `object` a Warning Event, unless it already has one with this message.
pub(super) async fn warn<K: Resource<DynamicType = ()>>(
    client: &Client,
    object: &K,
    reason: &str,
    message: &str,
) -> Result<()> {
    let api = Api::<Event>::namespaced(client.clone(), &object.namespace().unwrap_or_default());
    let name = format!("{NAME}.{}", object.uid().unwrap_or_default());
    if api.get_opt(&name).await?.is_some_and(|it| it.message.as_deref() == Some(message)) {
        return Ok(());
    }
    log(format_args!("{} {}: {message}", K::kind(&()), title(object)));
    let now = format!("{:.0}", Timestamp::now());
    let event = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": name},
        "involvedObject": object.object_ref(&()),
        "type": "Warning",
        "reason": reason,
        "message": message,
        "source": {"component": NAME},
        "firstTimestamp": now,
        "lastTimestamp": now,
    });
    api.patch(&name, &PatchParams::apply(NAME).force(), &Patch::Apply(event)).await?;
    Ok(())
}
