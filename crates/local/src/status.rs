//! The status of a local cluster.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use anyhow::Result;
use futures::future::try_join_all;
use ipnet::Ipv4Net;
use k8s_openapi::api::core::v1::Service;
use keelyard_bootstrap::Component;
use keelyard_engine::{Failure, retry_read};
use keelyard_incluster::failure;
use keelyard_target::{
    self as target, Certificate, LoadBalancer, NodeStatus, Outputs, PoolStatus, Status,
};
use keelyard_tools::Tool;
use kube::api::{Api, ListParams};

use crate::api::{self, Probe};
use crate::context::Context;
use crate::kinds::{LivePool, controller_health, started_version};
use crate::state::{ClusterRecord, State};
use crate::toolchain::Toolchain;
use crate::{controller, disk, images};

pub(crate) async fn of(context: &Context, record: &ClusterRecord) -> Result<Status> {
    let state = &context.state;
    let control_plane = try_join_all(Component::ALL.map(async |component| {
        anyhow::Ok(target::Component {
            name: component.program().to_owned(),
            version: started_version(state, component)?.map(|version| version.to_string()),
            health: Probe::new(state, record, component)?.health().await?,
        })
    }));
    let (mut control_plane, pools) = (control_plane.await?, LivePool::all(state).await);
    control_plane.extend(controller_health(state)?.map(|health| target::Component {
        name: controller::NAME.to_owned(),
        version: None,
        health,
    }));
    let certificates = (record.pki.named_cas().into_iter())
        .map(|(name, ca)| Ok(Certificate { name: name.to_owned(), expires: ca.expires()? }));
    let (services, host) = (services(state).await?, record.layout.gateway());
    let warnings = (disk::shortage(state.folder()).into_iter())
        .chain(images::failures(state)?)
        .chain(services.iter().flatten().filter_map(|it| shuts_out_host(it, host)))
        .collect();
    Ok(Status {
        warnings,
        load_balancers: services.map(|all| all.iter().filter_map(LoadBalancer::of).collect()),
        out_of_date: None,
        name: context.file.name.to_string(),
        target: "local",
        kubernetes: record.kubernetes.to_string(),
        control_plane,
        pools: pools.map_err(Failure::into_error)?.into_iter().map(pool).collect(),
        addons: Vec::new(),
        certificates: certificates.collect::<Result<_>>()?,
        outputs: outputs(state, &context.toolchain()?, record),
    })
}

/// Returns `None` if the API server is down.
async fn services(state: &State) -> Result<Option<Vec<Service>>> {
    let Some(client) = api::client_if_up(state).await? else { return Ok(None) };
    let api = Api::<Service>::all(client);
    let all = retry_read(async || api.list(&ListParams::default()).await.map_err(failure)).await?;
    Ok(Some(all.items))
}

/// A warning if the load balancer of `service` drops what this machine sends to it.
fn shuts_out_host(service: &Service, host: Ipv4Addr) -> Option<String> {
    let LoadBalancer { namespace, service: name, .. } = LoadBalancer::of(service)?;
    let ranges = service.spec.as_ref()?.load_balancer_source_ranges.as_ref()?;
    let admits = |range: &String| range.trim().parse().is_ok_and(|it: Ipv4Net| it.contains(&host));
    (!ranges.is_empty() && !ranges.iter().any(admits)).then(|| {
        format!("the source ranges of the load balancer {namespace}/{name} shut out this machine, which is {host}")
    })
}

fn pool(LivePool { record, nodes, .. }: LivePool) -> PoolStatus {
    let nodes = nodes.into_iter().map(|node| NodeStatus {
        address: node.record.slot.address.to_string(),
        name: node.record.name,
        kubernetes: record.kubernetes.to_string(),
        health: node.health,
    });
    PoolStatus {
        name: record.name,
        generation: record.generation,
        kubernetes: record.kubernetes.to_string(),
        nodes: nodes.collect(),
        cloud: None,
    }
}

pub(crate) fn outputs(state: &State, toolchain: &Toolchain, record: &ClusterRecord) -> Outputs {
    let kubectl = toolchain.exactly(Tool::Kubernetes, &record.kubernetes);
    let mut outputs = BTreeMap::from([
        ("endpoint", record.api_url()),
        ("folder", state.folder().display().to_string()),
        ("nodeRange", record.layout.nodes.to_string()),
        ("podRange", record.layout.pods.to_string()),
        ("serviceRange", record.layout.services.to_string()),
    ]);
    outputs.extend(kubectl.map(|it| ("kubectl", it.program("kubectl").display().to_string())));
    outputs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
