//! Whether a release's workloads run, and its Services have their balancers.

use std::collections::BTreeMap;

use anyhow::anyhow;
use keelyard_engine::{Failure, Result};
use keelyard_redact::printable;
use kube::Client;
use serde::Deserialize;
use serde_json::Value;

use super::Record;
use super::pods::{self, Trouble};
use crate::balancers::address_of;
use crate::objects::{Address, true_conditions};
use crate::reader;

#[derive(Default)]
pub(crate) struct Readiness {
    /// The titles of the objects that should be there, and are not.
    missing: Vec<String>,
    unready: Vec<(Address, Value)>,
    /// The balancer of each Service that has one.
    pub(crate) addresses: BTreeMap<String, String>,
}

fn watched(record: &Record) -> impl Iterator<Item = &Address> {
    record.parts.addresses().filter(|address| {
        matches!(
            (&*address.resource.group, &*address.resource.kind),
            ("apps", "Deployment" | "StatefulSet" | "DaemonSet")
                | ("batch", "Job")
                | ("", "Pod" | "Service")
        )
    })
}

impl Readiness {
    pub(crate) async fn of(client: &Client, record: &Record) -> Result<Self> {
        Self::among(record, &reader::Objects::read(client, watched(record), None).await?)
    }

    /// `live` has the objects of `record`.
    pub(super) fn among(record: &Record, live: &reader::Objects) -> Result<Self> {
        let mut readiness = Self::default();
        for address in watched(record) {
            let kind = &*address.resource.kind;
            let Some(object) =
                live.get(address).map_err(|why| Failure::Transient(anyhow!("{why}")))?
            else {
                // One that has run may be cleared away.
                readiness.missing.extend((kind != "Job").then(|| printable(&address.title())));
                continue;
            };
            let is_ready = if kind == "Service" {
                let balancer = Deserialize::deserialize(object).ok().as_ref().and_then(address_of);
                let is_due = record.awaits_balancers() && object["spec"]["type"] == "LoadBalancer";
                readiness.addresses.extend(balancer.clone().map(|it| (address.name.clone(), it)));
                balancer.is_some() || !is_due
            } else {
                runs(kind, object)
            };
            readiness.unready.extend((!is_ready).then(|| (address.clone(), object.clone())));
        }
        // Nothing answers behind a balancer until the pods do.
        readiness.unready.sort_by_key(|(address, _)| address.resource.kind == "Service");
        Ok(readiness)
    }

    /// In words that stay the same while it waits.
    pub(super) fn waiting(&self) -> Option<String> {
        (!self.unready.is_empty()).then(|| "not ready".to_owned())
    }

    /// Why it is not ready, as exactly as can be told.
    pub(crate) async fn trouble(&self, client: &Client) -> Option<Trouble> {
        if let Some(title) = self.missing.first() {
            return Some(Trouble::new(&format!("{title} is missing")));
        }
        for (address, object) in &self.unready {
            if let Some(trouble) = pods::of_workload(client, address, object).await {
                return Some(trouble);
            }
        }
        let (address, object) = self.unready.first()?;
        let lack = if address.resource.kind == "Service" {
            "has no load balancer yet"
        } else {
            "is not ready"
        };
        let failure = true_conditions(&object["status"])
            .find(|(name, _)| ["ReplicaFailure", "Failed"].contains(name));
        let reason = match failure {
            Some((_, message)) => Some(message.to_owned()),
            None => {
                pods::last_warning(client, &Deserialize::deserialize(&object["metadata"]).ok()?)
                    .await
            }
        };
        let reason = reason.map(|it| format!(": {it}")).unwrap_or_default();
        Some(Trouble::new(&format!("{} {lack}{reason}", address.title())))
    }
}

/// Whether a workload has all its pods, in their newest form.
fn runs(kind: &str, object: &Value) -> bool {
    let (spec, status) = (&object["spec"], &object["status"]);
    let count = |value: &Value| value.as_i64().unwrap_or(0);
    let holds = |name| true_conditions(status).any(|(condition, _)| condition == name);
    let is_seen = count(&status["observedGeneration"]) >= count(&object["metadata"]["generation"]);
    // With `OnDelete`, old pods stay until someone deletes them.
    let rolls = spec["updateStrategy"]["type"] != "OnDelete";
    let (wanted, updated) = (count(&spec["replicas"]), count(&status["updatedReplicas"]));
    match kind {
        "Deployment" => {
            let is_rolled = updated >= wanted && count(&status["replicas"]) == updated;
            spec["paused"] == true
                || is_seen && is_rolled && count(&status["availableReplicas"]) >= wanted
        }
        "StatefulSet" => {
            let due = wanted - count(&spec["updateStrategy"]["rollingUpdate"]["partition"]);
            is_seen && count(&status["readyReplicas"]) >= wanted && (!rolls || updated >= due)
        }
        "DaemonSet" => {
            let wanted = count(&status["desiredNumberScheduled"]);
            let is_rolled = !rolls || count(&status["updatedNumberScheduled"]) >= wanted;
            is_seen && is_rolled && count(&status["numberAvailable"]) >= wanted
        }
        "Job" => holds("Complete") || spec["suspend"] == true,
        _ => holds("Ready") || status["phase"] == "Succeeded",
    }
}
