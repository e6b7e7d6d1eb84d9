//! The status of an Ignition cluster.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Pod};
use keelyard_engine::Failure;
use keelyard_incluster::failure;
use keelyard_spec::Pool;
use keelyard_spec::ignition::Ignition;
use keelyard_target::{ApiAccess, Certificate, Component, Health, NodeStatus, PoolStatus, Status};
use kube::api::{Api, ListParams};
use kube::{Client, ResourceExt};

use crate::bootstrap_manifests::coredns;
use crate::bootstrap_manifests::objects::NAMESPACE;
use crate::context::Context;
use crate::expiry::{date, expires_soon};
use crate::kinds::token;
use crate::node_metadata::{CONTROL_PLANE_ROLE, ConfigAnnotations};
use crate::outdated::{self, outdated_nodes};
use crate::state::Secrets;
use crate::{api, dns};

/// With an `api` of `None`, only the state folder is read.
pub(crate) async fn of(
    context: &Context,
    secrets: &Secrets,
    api: Option<ApiAccess>,
) -> Result<Status> {
    let file = &context.file;
    let mut status = Status {
        name: file.name.to_string(),
        target: "ignition",
        kubernetes: file.kubernetes.to_string(),
        control_plane: Vec::new(),
        pools: Vec::new(),
        addons: Vec::new(),
        certificates: Vec::new(),
        outputs: outputs(context),
        out_of_date: None,
        load_balancers: None,
        warnings: Vec::new(),
    };
    for (name, ca) in secrets.pki.named_cas() {
        add_certificate(
            context,
            name,
            ca.expires()?,
            "put a renewed CA certificate for the same key in `ignition.pki`",
            &mut status,
        );
    }
    if let Some(last) = context.state.header()?.and_then(|it| it.rendered) {
        add_certificate(
            context,
            "configs last rendered",
            last.expires,
            "run `keelyard render` to renew it",
            &mut status,
        );
    }
    match api {
        Some(ApiAccess::Connected(client)) => {
            add_live_status(context, secrets, &client, &mut status)
                .await
                .map_err(Failure::into_error)?;
        }
        Some(ApiAccess::Unreachable(reason)) => {
            status.control_plane.push(Component {
                name: "kube-apiserver".to_owned(),
                version: None,
                health: Health::Waiting(reason.to_string()),
            });
        }
        None | Some(ApiAccess::NoCluster | ApiAccess::PrivateEndpoint(_)) => {}
    }
    Ok(status)
}

fn add_certificate(
    context: &Context,
    name: &str,
    expires: Timestamp,
    remedy: &str,
    status: &mut Status,
) {
    if expires_soon(expires, *context.settings.pki.lifetime) {
        status
            .warnings
            .push(format!("{name}: a certificate expires on {}; {remedy}", date(expires)));
    }
    status.certificates.push(Certificate { name: name.to_owned(), expires });
}

async fn add_live_status(
    context: &Context,
    secrets: &Secrets,
    client: &Client,
    status: &mut Status,
) -> Result<(), Failure> {
    let nodes = api::nodes(client).await?;
    let pods = Api::<Pod>::namespaced(client.clone(), NAMESPACE)
        .list(&ListParams::default())
        .await
        .map_err(failure)?
        .items;
    let version = client.apiserver_version().await.map_err(failure)?.git_version;
    version.trim_start_matches('v').clone_into(&mut status.kubernetes);
    status.control_plane = control_plane(&context.settings, &nodes, &pods);
    status.pools = pools(context, &nodes, &status.kubernetes);

    for node in &nodes {
        if let Some(expires) = ConfigAnnotations::of(node).and_then(|it| it.expires) {
            add_certificate(
                context,
                &node.name_any(),
                expires,
                "run `keelyard render`, and re-provision the machine",
                status,
            );
        }
    }
    let token = token::all(client.clone()).await?.into_iter().find(|it| it.token == secrets.token);
    let end = token.as_ref().and_then(|it| it.expires);
    status
        .certificates
        .extend(end.map(|expires| Certificate { name: "bootstrap token".to_owned(), expires }));
    if token.is_none()
        || end.is_some_and(|it| expires_soon(it, *context.settings.bootstrap_token.lifetime))
    {
        let when = end.map_or("now".to_owned(), |it| format!("after {}", date(it)));
        status
            .warnings
            .push(format!("no new machine can join {when}; `apply` extends the bootstrap token"));
    }
    let outdated = outdated_nodes(context, &nodes).await;
    status.warnings.extend(outdated::warning(&outdated));
    status.out_of_date = outdated.ok();
    Ok(())
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|it| it.conditions.iter().flatten());
    conditions.any(|it| it.type_ == "Ready" && it.status == "True")
}

/// The health of each control plane machine with its static pods, and of CoreDNS.
fn control_plane(settings: &Ignition, nodes: &[Node], pods: &[Pod]) -> Vec<Component> {
    let programs = keelyard_bootstrap::Component::ALL
        .into_iter()
        .filter(|it| *it != keelyard_bootstrap::Component::Etcd || settings.etcd.is_none());
    let machines =
        nodes.iter().filter(|node| node.labels().contains_key(CONTROL_PLANE_ROLE)).map(|node| {
            let NodeStatus { name, kubernetes, health, .. } = node.into();
            let is_running = |program: &str| {
                pods.iter()
                    .any(|pod| pod.name_any() == format!("{program}-{name}") && is_ready(pod))
            };
            let not_ready = programs
                .clone()
                .map(keelyard_bootstrap::Component::program)
                .find(|program| !is_running(program));
            let health = not_ready
                .filter(|_| health.is_ready())
                .map_or(health, |program| Health::Waiting(format!("{program} is not ready")));
            Component { name, version: Some(kubernetes), health }
        });
    let waiting = |name: &str, reason: &str| Component {
        name: name.to_owned(),
        version: None,
        health: Health::Waiting(reason.to_owned()),
    };
    let joined: BTreeSet<_> =
        nodes.iter().filter_map(ConfigAnnotations::of).map(|it| it.config).collect();
    let missing =
        settings.control_plane.machines.keys().filter(|name| !joined.contains(name.as_str()));
    let mut dns = waiting(coredns::NAME, "no pod is ready");
    if pods.iter().any(|pod| pod.name_any().starts_with(coredns::NAME) && is_ready(pod)) {
        dns.health = Health::Ready;
    }
    let dns = (settings.coredns.replicas > 0).then_some(dns);
    machines
        .chain(missing.map(|name| waiting(name.as_str(), "has not joined")))
        .chain(dns)
        .collect()
}

/// The pools in the cluster file, and any other pool that a node is still labelled with.
fn pools(context: &Context, nodes: &[Node], kubernetes: &str) -> Vec<PoolStatus> {
    let mut all: BTreeMap<_, Vec<_>> =
        context.file.pools.keys().map(|name| (name.to_string(), Vec::new())).collect();
    for node in nodes {
        if let Some(pool) = node.labels().get(Pool::LABEL) {
            all.entry(pool.clone()).or_default().push(node.into());
        }
    }
    all.into_iter()
        .map(|(name, nodes)| PoolStatus {
            name,
            generation: 1,
            kubernetes: kubernetes.to_owned(),
            nodes,
            cloud: None,
        })
        .collect()
}

pub(crate) fn outputs(context: &Context) -> keelyard_target::Outputs {
    let Context { file, settings, .. } = context;
    let outputs = [
        ("endpoint", Some(settings.endpoint.to_string())),
        ("folder", Some(context.state.folder().display().to_string())),
        ("podRange", settings.pods(file).map(|range| range.to_string())),
        ("serviceRange", Some(Ignition::services(file).to_string())),
        ("dnsAddress", Some(dns::address(file, settings).to_string())),
        ("oidcIssuer", settings.aws.irsa.as_ref().map(|it| it.issuer.to_string())),
    ];
    outputs.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}
