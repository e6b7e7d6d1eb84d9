//! Connects to the Kubernetes API, and probes the health of the control plane.

use std::time::Duration;

use anyhow::{Result, anyhow};
use keelyard_bootstrap::{Component, Subject};
use keelyard_engine::Outage;
use keelyard_requests::root_cause;
use keelyard_target::{ApiAccess, Health, Kubeconfig, certificate_user};
use reqwest::{Certificate, Identity};

use crate::process::ProcessLock;
use crate::slow::warn_if_slow;
use crate::state::{ClusterRecord, State};

/// How often readiness is polled. Polls go over loopback, and each wait adds time to every apply.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) async fn connect(state: &State) -> Result<ApiAccess> {
    let Some(record) = state.record()? else { return Ok(ApiAccess::NoCluster) };
    let health = Probe::new(state, &record, Component::ApiServer)?.health().await?;
    // After etcd stops, the API server goes on reporting ready for some seconds.
    let has_etcd = ProcessLock::in_folder(&state.component(Component::Etcd)).is_running()?;
    Ok(match health {
        Health::Ready if has_etcd => ApiAccess::Connected(client(&record).await?),
        Health::Ready => ApiAccess::Unreachable(Outage::lasting("etcd is stopped")),
        Health::Stopped | Health::Broken(_) => {
            ApiAccess::Unreachable(Outage::lasting("the API server is stopped"))
        }
        Health::Waiting(why) => {
            ApiAccess::Unreachable(Outage::temporary(format!("the API server is {why}")))
        }
    })
}

pub(crate) async fn client_if_up(state: &State) -> Result<Option<kube::Client>> {
    Ok(match connect(state).await? {
        ApiAccess::Connected(client) => Some(client),
        ApiAccess::NoCluster | ApiAccess::Unreachable(_) | ApiAccess::PrivateEndpoint(_) => None,
    })
}

pub(crate) async fn client(record: &ClusterRecord) -> Result<kube::Client> {
    let file = admin_kubeconfig(record, "admin")?;
    let mut config = keelyard_target::client_config(file).await?;
    config.proxy_url = None;
    keelyard_target::client(config)
}

/// Each call issues a new administrator certificate.
pub(crate) fn admin_kubeconfig(record: &ClusterRecord, name: &str) -> Result<Kubeconfig> {
    let ca = &record.pki.cluster;
    let admin = ca.issue(Subject::administrator())?;
    let user = certificate_user(&admin.certificate, &admin.key);
    Ok(keelyard_target::kubeconfig(name, &record.api_url(), ca.certificate().as_bytes(), user))
}

/// The health check of one control plane component.
pub(crate) struct Probe {
    lock: ProcessLock,
    http: reqwest::Client,
    url: String,
}

impl Probe {
    pub(crate) fn new(state: &State, record: &ClusterRecord, component: Component) -> Result<Self> {
        let pki = &record.pki;
        let ca = if component == Component::Etcd { &pki.etcd } else { &pki.cluster };
        let credential = ca.issue(Subject::client("keelyard-probe"))?;
        let identity = Identity::from_pem((credential.certificate + &credential.key).as_bytes())?;
        let trusted = Certificate::from_pem(ca.certificate().as_bytes())?;
        let (port, path) = record.control_plane(&state.etcd_data()).health(component);
        Ok(Self {
            lock: ProcessLock::in_folder(&state.component(component)),
            http: probe_client().tls_certs_only([trusted]).identity(identity).build()?,
            url: format!("https://127.0.0.1:{port}{path}"),
        })
    }

    pub(crate) async fn health(&self) -> Result<Health> {
        if let Some(health) = self.lock.health_if_stopped()? {
            return Ok(health);
        }
        Ok(match probe(&self.http, &self.url).await {
            Ok(()) => Health::Ready,
            Err(reason) => Health::Waiting(reason.to_string()),
        })
    }
}

/// An HTTP client for health checks on this machine. It trusts no CA until one is added.
pub(crate) fn probe_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().timeout(PROBE_TIMEOUT).tls_certs_only([])
}

pub(crate) async fn probe(http: &reqwest::Client, url: &str) -> Result<()> {
    let subject = format_args!("{url} to answer a health probe");
    let response = warn_if_slow(subject, http.get(url).send()).await;
    match &response {
        Ok(response) => tracing::debug!(%url, status = response.status().as_u16(), "health probe"),
        Err(error) => tracing::debug!(%url, error = root_cause(error), "health probe"),
    }
    match response {
        Ok(response) if response.status().is_success() => Ok(()),
        Ok(_) => Err(anyhow!("not ready")),
        Err(_) => Err(anyhow!("not answering")),
    }
}
