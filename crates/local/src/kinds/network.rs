//! The bridge that connects the nodes to each other and to the host, its firewall rules, and the
//! way that images take to the nodes.

use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::Duration;

use keelyard_engine::{
    Consequences, Diff, Effect, Found, Inputs, Job, Kind, Listing, Policy, Result,
};
use serde::{Deserialize, Serialize};

use super::cluster;
use crate::context::Context;
use crate::images::pulls::{ImagePulls, PullFiles};
use crate::internal::{
    self, NetworkConfig, RootTask, attached_slots, link_exists, non_forwarding_interfaces,
};
use crate::layout::Layout;
use crate::node::accepts_connections;
use crate::routes;
use crate::state::{self, if_present};
use crate::toolchain::path_for_network;

pub(super) const KIND: &str = "network";

pub(super) struct Networks(pub(super) Rc<Context>);

pub(super) struct NetworkSpec {
    pub(super) egress: bool,
    pub(super) pulls: ImagePulls,
}

/// The stored settings of the network, which are needed because only root can read the firewall
/// rules. The record is written before the network is changed.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Record {
    /// This is `None` while the network is being changed.
    egress: Option<bool>,
    #[serde(default)]
    pulls: ImagePulls,
}

#[derive(Clone)]
pub(super) struct Network {
    record: Record,
    fault: Option<String>,
}

impl Networks {
    async fn bring_up(&self, spec: &NetworkSpec, job: &Job<'_>) -> Result<Network> {
        let (state, NetworkSpec { egress, pulls }) = (&self.0.state, spec);
        let layout = state.existing_record()?.layout;
        state::write(&state.network_file(), &Record::default())?;
        let config = NetworkConfig {
            layout: layout.clone(),
            egress: *egress,
            pull_servers: pulls.on_loopback(),
        };
        internal::as_root(RootTask::NetworkUp(config), path_for_network()?, Some(job)).await?;
        pulls.write(&PullFiles::of(state), &layout)?;
        let record = Record { egress: Some(*egress), pulls: pulls.clone() };
        state::write(&state.network_file(), &record)?;
        Ok(Network { record, fault: None })
    }
}

/// Why the network needs repair, if it does.
async fn fault(layout: &Layout, egress: bool) -> Result<Option<String>> {
    let (port, routed) = (layout.ports.api, routes::destinations()?);
    let pod_cidrs = attached_slots(layout).map(|slot| slot.pods);
    let mut ranges = pod_cidrs.chain([layout.nodes, layout.pods]);
    Ok(if !link_exists(&layout.bridge()) {
        Some("stopped".to_owned())
    } else if !ranges.all(|range| routed.contains(&range)) {
        Some("its routes are gone".to_owned())
    } else if !accepts_connections(Ipv4Addr::LOCALHOST, port).await {
        Some("unknown while the API is down".to_owned())
    } else if !accepts_connections(layout.gateway(), port).await {
        Some("its rules are gone".to_owned())
    } else if egress {
        non_forwarding_interfaces()?
            .first()
            .map(|interface| format!("{interface} does not forward"))
    } else {
        None
    })
}

impl Kind for Networks {
    type Spec = NetworkSpec;
    type Observed = Network;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(1))
    }

    async fn list(&self, _: &[(&str, &NetworkSpec)]) -> Result<Listing<Network>> {
        let state = &self.0.state;
        let Some(record) = state::read::<Record>(&state.network_file())? else {
            return Ok(Listing::Complete(Vec::new()));
        };
        let fault = fault(&state.existing_record()?.layout, record.egress == Some(true)).await?;
        let found = Found::new(self.0.file.name.as_str(), KIND, Network { record, fault });
        Ok(Listing::Complete(vec![Found { uses: vec![cluster::KIND.to_owned()], ..found }]))
    }

    fn diff(&self, spec: &NetworkSpec, current: Option<&Network>, _: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        diff.field(
            "egress",
            current.and_then(|it| it.record.egress),
            Some(spec.egress),
            Effect::InPlace,
        );
        spec.pulls.diff(current.map(|it| &it.record.pulls), &mut diff);
        if let Some(fault) = current.and_then(|it| it.fault.as_deref()) {
            diff.field("status", Some(fault), Some("ready"), Effect::InPlace);
        }
        diff
    }

    fn deletion_consequences(&self, _: &Network) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, spec: &NetworkSpec, job: &Job<'_>) -> Result<Network> {
        self.bring_up(spec, job).await
    }

    async fn update(&self, spec: &NetworkSpec, _: &Network, job: &Job<'_>) -> Result<Network> {
        self.bring_up(spec, job).await
    }

    async fn await_ready(&self, current: &Network, _: &Job<'_>) -> Result<Network> {
        Ok(current.clone())
    }

    async fn delete(&self, _: &Network, job: &Job<'_>) -> Result<()> {
        let state = &self.0.state;
        let layout = state.existing_record()?.layout;
        internal::as_root(RootTask::NetworkDown { layout }, path_for_network()?, Some(job)).await?;
        if_present(fs_err::remove_file(state.network_file()))?;
        Ok(())
    }
}
