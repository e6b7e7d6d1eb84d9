//! Gives Services their load balancers.
//!
//! A load balancer is only an address. kube-proxy serves that address on every node, for TCP and UDP
//! alike, so pods reach it at once, and the host needs only a route to one node.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use anyhow::Result;
use k8s_openapi::api::core::v1::{Node, Service};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use keelyard_target::NodeStatus;
use kube::api::{Api, ListParams, Patch, PatchParams};
use kube::{Client, ResourceExt};
use serde_json::json;

use super::Cloud;
use super::addresses::{assign, assigned_address};
use super::report::{log, title, warn};
use crate::layout::Layout;
use crate::node::is_running;
use crate::routes;
use crate::state::{NodeRecord, State};
use crate::system::System;

pub(super) struct Balancers<'a> {
    pub(super) client: &'a Client,
    pub(super) state: &'a State,
    pub(super) layout: &'a Layout,
    pub(super) system: &'a System,
    pub(super) cloud: Option<Cloud>,
}

/// A running node, which can receive the host's traffic for a load balancer.
struct Backend<'a> {
    node: &'a NodeRecord,
    /// Whether the node is ready, and is not being drained.
    is_settled: bool,
}

impl Balancers<'_> {
    pub(super) async fn reconcile(&self) -> Result<()> {
        let services =
            Api::<Service>::all(self.client.clone()).list(&ListParams::default()).await?;
        let nodes: Vec<_> = self.state.pools()?.into_iter().flat_map(|it| it.nodes).collect();
        let of_nodes = nodes.iter().map(|it| it.slot.address);
        let assigned = assign(self.layout, self.cloud, of_nodes, &services.items);

        // The routes come first, so that an address works by the time it is published.
        let mut stale = self.routes()?;
        let backends = if assigned.is_empty() { Vec::new() } else { self.backends(&nodes).await? };
        let (bridge, mut commands) = (self.layout.bridge(), Vec::new());
        for (service, address) in &assigned {
            let Ok(address) = address else { continue };
            let current = stale.get(address).copied();
            if let Some(via) = self.next_hop(service, &backends, current).await?
                && stale.remove(address) != Some(via)
            {
                commands.push(format!("route replace {address}/32 via {via} dev {bridge}"));
            }
        }
        commands.extend(stale.keys().map(|it| format!("route delete {it}/32 dev {bridge}")));
        if !commands.is_empty() {
            self.system.ip(&commands)?;
        }

        let mut outcome = Ok(());
        for (service, address) in assigned {
            outcome = outcome.and(self.publish(service, address).await);
        }
        outcome
    }

    /// The node through which the host now reaches each load balancer.
    fn routes(&self) -> Result<BTreeMap<Ipv4Addr, Ipv4Addr>> {
        let bridge = self.layout.bridge();
        let ours = routes::all()?.into_iter().filter(|it| {
            it.interface == bridge && it.to.prefix_len() == 32 && self.layout.nodes.contains(&it.to)
        });
        Ok(ours.map(|it| (it.to.addr(), it.via)).collect())
    }

    async fn backends<'a>(&self, nodes: &'a [NodeRecord]) -> Result<Vec<Backend<'a>>> {
        let objects = Api::<Node>::all(self.client.clone()).list(&ListParams::default()).await?;
        let mut backends = Vec::new();
        for node in nodes {
            let is_settled = objects.iter().any(|it| {
                let is_cordoned = it.spec.as_ref().is_some_and(|it| it.unschedulable == Some(true));
                it.name_any() == node.name && NodeStatus::from(it).health.is_ready() && !is_cordoned
            });
            backends.extend(
                is_running(self.state, &node.name)?.then_some(Backend { node, is_settled }),
            );
        }
        Ok(backends)
    }

    /// The node that should receive the host's traffic for `service`. The `current` one is preferred,
    /// because moving the route breaks open connections.
    async fn next_hop(
        &self,
        service: &Service,
        backends: &[Backend<'_>],
        current: Option<Ipv4Addr>,
    ) -> Result<Option<Ipv4Addr>> {
        let policy = service.spec.as_ref().and_then(|it| it.external_traffic_policy.as_deref());
        // With this policy, a node drops the traffic unless it runs one of the Service's pods.
        let with_pods =
            if policy == Some("Local") { self.nodes_with_pods(service).await? } else { Vec::new() };
        let best = backends.iter().max_by_key(|Backend { node, is_settled }| {
            (with_pods.contains(&node.name), *is_settled, current == Some(node.slot.address))
        });
        Ok(best.map(|it| it.node.slot.address))
    }

    async fn nodes_with_pods(&self, service: &Service) -> Result<Vec<String>> {
        let namespace = service.namespace().unwrap_or_default();
        let selector = format!("kubernetes.io/service-name={}", service.name_any());
        let api = Api::<EndpointSlice>::namespaced(self.client.clone(), &namespace);
        let slices = api.list(&ListParams::default().labels(&selector)).await?;
        let ready = (slices.into_iter().flat_map(|it| it.endpoints))
            .filter(|it| it.conditions.as_ref().is_none_or(|it| it.ready != Some(false)));
        Ok(ready.filter_map(|it| it.node_name).collect())
    }

    async fn publish(&self, service: &Service, address: Result<Ipv4Addr, String>) -> Result<()> {
        let ip = address.as_ref().ok().copied();
        if assigned_address(self.layout, service) != ip {
            let ingress = ip.map(|ip| json!([{"ip": ip}]));
            let patch = Patch::Merge(json!({"status": {"loadBalancer": {"ingress": ingress}}}));
            Api::<Service>::namespaced(
                self.client.clone(),
                &service.namespace().unwrap_or_default(),
            )
            .patch_status(&service.name_any(), &PatchParams::default(), &patch)
            .await?;
            ip.inspect(|ip| log(format_args!("gave {ip} to Service {}", title(service))));
        }
        match address {
            Ok(_) => Ok(()),
            Err(reason) => warn(self.client, service, "SyncLoadBalancerFailed", &reason).await,
        }
    }
}
