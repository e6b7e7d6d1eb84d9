//! Whether a release's workloads are rolled out and its Services have their load balancers.

use std::collections::BTreeMap;

use anyhow::anyhow;
use keelyard_engine::{Failure, Result};
use keelyard_redact::printable;
use keelyard_target::LoadBalancer;
use kube::Client;
use serde::Deserialize;
use serde_json::Value;

use super::Record;
use super::pods::{self, Diagnosis, Obstacle};
use crate::objects::{Address, true_conditions};
use crate::reader;

#[derive(Default)]
pub(crate) struct Readiness {
    /// The titles of the objects that should exist but do not.
    missing: Vec<String>,
    unready: Vec<(Address, Value)>,
    /// The host or IP address of each Service's load balancer, by Service name.
    pub(crate) addresses: BTreeMap<String, String>,
}

fn watched(record: &Record) -> impl Iterator<Item = &Address> {
    record.rendering.addresses().filter(|address| {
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

    /// The readiness of one workload, which need not belong to a release.
    pub(crate) fn of_workload(address: Address, object: Value) -> Self {
        let is_ready = is_rolled_out(&address.resource.kind, &object);
        Self {
            unready: Vec::from_iter((!is_ready).then_some((address, object))),
            ..Self::default()
        }
    }

    /// Judges readiness from `live`, which must already hold the objects of `record`.
    pub(super) fn among(record: &Record, live: &reader::Objects) -> Result<Self> {
        let mut readiness = Self::default();
        for address in watched(record) {
            let kind = &*address.resource.kind;
            let Some(object) =
                live.get(address).map_err(|why| Failure::Transient(anyhow!("{why}")))?
            else {
                // A finished Job may have been cleaned up.
                readiness.missing.extend((kind != "Job").then(|| printable(&address.title())));
                continue;
            };
            let is_ready = if kind == "Service" {
                let load_balancer =
                    Deserialize::deserialize(object).ok().as_ref().and_then(LoadBalancer::host_of);
                let needs_load_balancer =
                    record.awaits_load_balancers() && object["spec"]["type"] == "LoadBalancer";
                readiness
                    .addresses
                    .extend(load_balancer.clone().map(|it| (address.name.clone(), it)));
                load_balancer.is_some() || !needs_load_balancer
            } else {
                is_rolled_out(kind, object)
            };
            readiness.unready.extend((!is_ready).then(|| (address.clone(), object.clone())));
        }
        // Workloads are reported first, because a load balancer cannot serve until the pods do.
        readiness.unready.sort_by_key(|(address, _)| address.resource.kind == "Service");
        Ok(readiness)
    }

    /// The pending status for a plan. The text is constant, so that plans compare equal while the
    /// release starts.
    pub(super) fn waiting(&self) -> Option<String> {
        (!self.unready.is_empty()).then(|| "not ready".to_owned())
    }

    /// The reason why the release is not ready. Of several, it is the one that is least likely to
    /// be an effect of the others.
    pub(crate) async fn diagnose(&self, client: &Client) -> Option<Diagnosis> {
        if let Some(title) = self.missing.first() {
            return Some(Diagnosis::new(Obstacle::Other, &format!("{title} is missing")));
        }
        let mut diagnoses = Vec::new();
        for (address, object) in &self.unready {
            diagnoses.extend(pods::of_workload(client, address, object).await);
        }
        if let Some(first) = diagnoses.into_iter().min_by_key(|it| it.obstacle) {
            return Some(first);
        }
        let (address, object) = self.unready.first()?;
        let problem = if address.resource.kind == "Service" {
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
        Some(Diagnosis::new(Obstacle::Other, &format!("{} {problem}{reason}", address.title())))
    }
}

/// Whether all of a workload's pods are updated and available.
fn is_rolled_out(kind: &str, object: &Value) -> bool {
    let (spec, status) = (&object["spec"], &object["status"]);
    let count = |value: &Value| value.as_i64().unwrap_or(0);
    let has_condition = |name| true_conditions(status).any(|(condition, _)| condition == name);
    let is_observed =
        count(&status["observedGeneration"]) >= count(&object["metadata"]["generation"]);
    // With `OnDelete`, old pods stay until someone deletes them.
    let updates_pods = spec["updateStrategy"]["type"] != "OnDelete";
    let (desired, updated) = (count(&spec["replicas"]), count(&status["updatedReplicas"]));
    match kind {
        "Deployment" => {
            let is_updated = updated >= desired && count(&status["replicas"]) == updated;
            spec["paused"] == true
                || is_observed && is_updated && count(&status["availableReplicas"]) >= desired
        }
        "StatefulSet" => {
            let expected = desired - count(&spec["updateStrategy"]["rollingUpdate"]["partition"]);
            is_observed
                && count(&status["readyReplicas"]) >= desired
                && (!updates_pods || updated >= expected)
        }
        "DaemonSet" => {
            let desired = count(&status["desiredNumberScheduled"]);
            let is_updated = !updates_pods || count(&status["updatedNumberScheduled"]) >= desired;
            is_observed && is_updated && count(&status["numberAvailable"]) >= desired
        }
        "Job" => has_condition("Complete") || spec["suspend"] == true,
        _ => has_condition("Ready") || status["phase"] == "Succeeded",
    }
}
