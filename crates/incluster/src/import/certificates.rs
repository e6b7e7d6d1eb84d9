//! The settings of add-ons that only their certificates show.

use std::time::Duration;

use k8s_openapi::api::core::v1::Service;
use keelyard_addons::{Certificate, SecretEntry, certificate_settings};
use keelyard_bootstrap::Credential;
use keelyard_engine::Result;
use keelyard_spec::overlay;
use keelyard_target::LoadBalancer;
use kube::Client;
use kube::api::{Api, ListParams};
use serde_json::Value;

use super::parsed;
use crate::errors::failure;
use crate::tls::{CERTIFICATE_KIND, TlsSecret};

pub(super) struct Issued {
    secrets: Vec<TlsSecret>,
    /// The addresses of the cluster's load balancers, which keelyard adds to certificates unasked.
    load_balancers: Vec<String>,
}

pub(super) async fn read(client: &Client, owner: &str) -> Result<Issued> {
    let secrets = TlsSecret::all(client, CERTIFICATE_KIND, owner, std::iter::empty()).await?;
    let services = Api::<Service>::all(client.clone()).list(&ListParams::default()).await;
    Ok(Issued {
        secrets: secrets.into_iter().map(|it| it.observed).collect(),
        load_balancers: services
            .map_err(failure)?
            .iter()
            .filter_map(LoadBalancer::host_of)
            .collect(),
    })
}

pub(super) fn add(settings: &mut Value, issued: &Issued) {
    let Some((_, bundle)) = parsed(settings) else { return };
    let secrets: Vec<_> = issued.secrets.iter().map(|it| (&*it.namespace, &*it.name)).collect();
    for release in &bundle.releases {
        let Some((names, lifetime)) = release.certificates.iter().find_map(|it| issued.stated(it))
        else {
            continue;
        };
        let stated = certificate_settings(&release.name, &names, lifetime, &secrets);
        overlay(&mut settings["addons"][&release.name], stated);
    }
}

impl Issued {
    /// If `desired` is the certificate of a Service, the names that it has beyond keelyard's own, and
    /// its lifetime unless that is the default.
    fn stated(&self, desired: &Certificate) -> Option<(Vec<String>, Option<Duration>)> {
        let subject = desired.subject.as_ref().filter(|it| it.service.is_some())?;
        let secret = self
            .secrets
            .iter()
            .find(|it| (&*it.namespace, &*it.name) == (&*desired.namespace, desired.name))?;
        let part =
            |part| secret.data.get(desired.layout.iter().find(|(_, it)| *it == part)?.0).cloned();
        let credential =
            Credential::new(part(SecretEntry::Certificate)?, part(SecretEntry::Key)?).ok()?;
        let mut names = credential.hosts().ok()?;
        names.retain(|it| !subject.hosts.contains(it) && !self.load_balancers.contains(it));
        Some((names, credential.lifetime().ok().filter(|it| *it != subject.lifetime)))
    }
}
