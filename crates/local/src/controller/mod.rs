//! The controller that does for a local cluster what a cloud would: it provisions volumes, and gives
//! Services their load balancers.
//!
//! It runs on the host as root, because it changes the host's routes, and deletes files that pods
//! have written as any user.

mod addresses;
mod balancers;
mod provisioners;
mod reclaim;
mod report;
mod volumes;
mod watch;

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use k8s_openapi::api::core::v1::{Node, PersistentVolume, PersistentVolumeClaim, Service};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use keelyard_spec::{Cluster, Target};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

pub(crate) use self::addresses::assigned_address;
use self::balancers::Balancers;
pub(crate) use self::reclaim::has_volumes_to_delete;
use self::volumes::Volumes;
use self::watch::{on_change, reconcile_forever};
use crate::api;
use crate::log::Log;
use crate::state::State;
use crate::system::System;

pub(crate) const NAME: &str = "keelyard-controller";

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// The cloud whose StorageClasses and load balancers a rehearsal imitates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Cloud {
    Eks,
    Gke,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ControllerConfig {
    pub(crate) cluster_folder: PathBuf,
    pub(crate) cloud: Option<Cloud>,
}

impl Cloud {
    pub(crate) fn rehearsed_by(file: &Cluster) -> Option<Self> {
        match file.rehearsed()?.target {
            Target::Eks(_) => Some(Self::Eks),
            Target::Gke(_) => Some(Self::Gke),
            Target::Ignition(_) | Target::Local(_) => None,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Eks => "eks",
            Self::Gke => "gke",
        }
    }
}

impl ControllerConfig {
    pub(crate) fn state(&self) -> State {
        State::at(self.cluster_folder.clone())
    }
}

/// Runs until the process is killed. The modification time of `lock` shows that it has not hung.
pub(crate) async fn run(
    config: &ControllerConfig,
    system: &System,
    lock: &std::fs::File,
) -> Result<()> {
    let (state, cloud) = (&config.state(), config.cloud);
    let record = state.existing_record()?;
    let (client, layout) = (&api::client(&record).await?, &record.layout);
    let volumes = Volumes { client, folder: state.volumes(), cloud };
    let balancers = Balancers { client, state, layout, system, cloud };
    let (storage, network) = (Notify::new(), Notify::new());
    let heartbeat = async {
        loop {
            // Neither failure is a reason to stop serving the cluster.
            let _ = lock.set_modified(SystemTime::now());
            Log::in_folder(&state.controller()).rotate_if_large();
            tokio::time::sleep(HEARTBEAT_INTERVAL).await;
        }
    };
    tokio::join!(
        heartbeat,
        on_change::<PersistentVolumeClaim>(client, &storage),
        on_change::<PersistentVolume>(client, &storage),
        reconcile_forever(&storage, async || volumes.reconcile().await),
        on_change::<Service>(client, &network),
        on_change::<EndpointSlice>(client, &network),
        on_change::<Node>(client, &network),
        reconcile_forever(&network, async || balancers.reconcile().await),
    );
    Ok(())
}
