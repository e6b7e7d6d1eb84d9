//! The status of a local cluster.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Service;
use keelyard_bootstrap::Component;
use keelyard_engine::Failure;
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
    Ok(Status {
        warnings: disk::shortage(state.folder())
            .into_iter()
            .chain(images::failures(state)?)
            .collect(),
        load_balancers: load_balancers(state).await?,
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

async fn load_balancers(state: &State) -> Result<Option<Vec<LoadBalancer>>> {
    let Some(client) = api::client_if_up(state).await? else { return Ok(None) };
    let services = Api::<Service>::all(client).list(&ListParams::default()).await?;
    Ok(Some(services.iter().filter_map(LoadBalancer::of).collect()))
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
