//! A node's health: whether it can run pods that reach Services by name.

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use keelyard_bootstrap as bootstrap;
use keelyard_engine::Result;
use keelyard_incluster::failure;
use keelyard_target::Health;
use kube::{Api, Client};
use tokio::net::TcpStream;

use super::object::NodeMetadata;
use super::process::is_running;
use super::programs::DNS_READY_PORT;
use crate::api::{probe, probe_client};
use crate::log::Log;
use crate::process::ProcessLock;
use crate::state::{NodeRecord, State};

#[derive(Clone)]
pub(crate) struct LiveNode {
    pub(crate) record: NodeRecord,
    pub(crate) health: Health,
    /// This is `None` if the Node object does not exist, or the API server is down.
    pub(crate) metadata: Option<NodeMetadata>,
    /// Whether the node is still not ready long after it started, although the API server is up.
    pub(crate) is_stuck: bool,
}

impl LiveNode {
    pub(crate) async fn of(
        state: &State,
        client: Option<&Client>,
        record: &NodeRecord,
    ) -> Result<Self> {
        let object = match client {
            Some(client) => Api::<Node>::all(client.clone()).get_opt(&record.name).await,
            None => Ok(None),
        };
        let object = object.map_err(failure)?;
        let health = match &object {
            _ if !is_running(state, &record.name)? => Health::Stopped,
            Some(object) => health(&state.node(&record.name), record, object).await?,
            None if client.is_some() => Health::Broken("not registered".to_owned()),
            None => Health::Waiting("unknown while the API is down".to_owned()),
        };
        let is_stuck = matches!((&object, &health), (Some(_), Health::Waiting(_)))
            && ProcessLock::in_folder(&state.node(&record.name)).is_stale()?;
        Ok(Self {
            record: record.clone(),
            health,
            metadata: object.as_ref().map(NodeMetadata::of),
            is_stuck,
        })
    }

    /// The node's state in a plan, which is `ready` if there is nothing to do.
    pub(crate) fn state(&self) -> String {
        match &self.metadata {
            Some(metadata) if metadata.is_retiring && self.health.is_ready() => {
                "cordoned".to_owned()
            }
            _ => self.health.to_string(),
        }
    }
}

async fn health(folder: &Path, record: &NodeRecord, object: &Node) -> Result<Health> {
    if let Some(error) = ignored_settings(&Log::in_folder(&folder.join("kubelet")).head()) {
        return Ok(Health::Broken(format!(
            "the kubelet ignores part of `kubelet.config`: {error}"
        )));
    }
    let started = Timestamp::try_from(ProcessLock::in_folder(folder).started()?)?.as_second();
    let conditions = object.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let ready = conditions.filter(|condition| condition.type_ == "Ready").find(|condition| {
        condition.last_heartbeat_time.as_ref().is_some_and(|time| time.0.as_second() >= started)
    });
    match ready {
        None => return Ok(Health::Waiting("the kubelet is starting".to_owned())),
        Some(ready) if ready.status != "True" => {
            return Ok(Health::Waiting(ready.message.clone().unwrap_or("not ready".to_owned())));
        }
        Some(_) => {}
    }
    let http = probe_client().build()?;
    let daemons = [
        ("kube-proxy", bootstrap::node::PROXY_HEALTH_PORT, "livez"),
        ("CoreDNS", DNS_READY_PORT, "ready"),
    ];
    for (name, port, path) in daemons {
        let url = format!("http://{}:{port}/{path}", record.slot.address);
        if let Err(reason) = probe(&http, &url).await {
            return Ok(Health::Waiting(format!("{name} is {reason}")));
        }
    }
    Ok(Health::Ready)
}

/// The kubelet only logs an unknown config field, and keeps running without it.
fn ignored_settings(log: &str) -> Option<String> {
    let line = log.lines().find(|line| line.contains("lenient decoding"))?;
    let (_, error) = line.split_once("strict decoding error: ")?;
    Some(error.strip_suffix('"').unwrap_or(error).replace("\\\"", "`"))
}

pub(crate) async fn accepts_connections(address: Ipv4Addr, port: u16) -> bool {
    let connection = TcpStream::connect((address, port));
    let connected =
        matches!(tokio::time::timeout(Duration::from_secs(2), connection).await, Ok(Ok(_)));
    tracing::debug!(%address, port, connected, "health probe");
    connected
}

#[cfg(test)]
mod tests {
    use super::ignored_settings;

    /// `check` finds such a field itself, unless the version is newer than its tables.
    #[test]
    fn an_ignored_field_is_found_in_the_kubelets_log() {
        let log = r#""Using lenient decoding as strict decoding failed" err="strict decoding error: unknown field \"podPidLimit\"""#;
        assert_eq!(ignored_settings(log).as_deref(), Some("unknown field `podPidLimit`"));
    }
}
