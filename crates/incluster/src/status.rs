//! Reports the health of Helm releases and certificates, and the credentials for the Agones
//! allocator.

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{Secret, Service};
use keelyard_addons::{Bundle, agones};
use keelyard_engine::retry_read;
use keelyard_target::{ApiAccess, Certificate, Component, Health, LoadBalancer, Status};
use kube::{Api, Client};

use crate::InCluster;
use crate::errors::failure;
use crate::releases::{self, Readiness, Record};
use crate::tls::{CA_KIND, CERTIFICATE_KIND, TlsSecret, needs_renewal};

/// The PEM credentials that a client of the Agones allocator needs. It has no `Debug`, because it
/// holds a private key.
pub struct AllocatorAccess {
    pub certificate: String,
    pub key: String,
    pub ca: String,
    /// The host of the allocator's load balancer, if there is one.
    pub host: Option<String>,
}

impl InCluster {
    /// Adds the Helm releases, their load balancers and their certificates to `status`, if the
    /// Kubernetes API answers.
    pub async fn add_status(&self, status: &mut Status, addons: &Bundle) -> Result<()> {
        let ApiAccess::Connected(client) = self.target.connect().await? else { return Ok(()) };
        let owner_label = self.target.owner();
        let records = retry_read(async || releases::all(&client, &owner_label, &[]).await).await?;
        for record in &records {
            let readiness = retry_read(async || Readiness::of(&client, record).await).await?;
            status.addons.push(component(&client, record, &readiness).await);
            status.outputs.extend(readiness.addresses);
        }
        let absent =
            addons.releases.iter().filter(|it| records.iter().all(|other| other.name != it.name));
        status.addons.extend(absent.map(|desired| Component {
            name: desired.name.clone(),
            version: None,
            health: Health::Broken("not installed".to_owned()),
        }));
        for kind in [CA_KIND, CERTIFICATE_KIND] {
            let all = retry_read(async || {
                TlsSecret::all(&client, kind, &owner_label, [].into_iter()).await
            })
            .await?;
            status.certificates.extend(all.iter().filter_map(|found| certificate(&found.observed)));
        }
        for desired in addons.releases.iter().flat_map(|it| &it.certificates) {
            let title = format!("{}/{}", desired.namespace, desired.name);
            let found = status
                .certificates
                .iter()
                .find(|it| it.name == title)
                .zip(desired.subject.as_ref());
            if found.is_some_and(|(it, subject)| needs_renewal(it.expires, subject.lifetime)) {
                status.warnings.push(format!(
                    "the certificate {title} expires soon; the next apply renews it"
                ));
            }
        }
        Ok(())
    }

    pub async fn allocator_access(&self) -> Result<AllocatorAccess> {
        let client = self.client().await.map_err(keelyard_engine::Failure::into_error)?;
        let secrets = Api::<Secret>::namespaced(client.clone(), agones::NAMESPACE);
        let services = Api::<Service>::namespaced(client, agones::NAMESPACE);
        let read = async || {
            let both = futures::try_join!(
                secrets.get_opt(agones::CLIENT),
                services.get_opt(agones::ALLOCATOR)
            );
            both.map_err(failure)
        };
        let (secret, service) = retry_read(read).await?;
        let mut data = secret.map(|secret| TlsSecret::of(&secret).data).unwrap_or_default();
        let mut take = |key| {
            data.remove(key).context(
                "the Agones allocator has no client certificate yet; run `keelyard apply` first",
            )
        };
        Ok(AllocatorAccess {
            certificate: take("tls.crt")?,
            key: take("tls.key")?,
            ca: take("ca.crt")?,
            host: service.as_ref().and_then(LoadBalancer::host_of),
        })
    }
}

async fn component(client: &Client, record: &Record, readiness: &Readiness) -> Component {
    let health = match (record.status.problem(), readiness.diagnose(client).await) {
        (Some(problem), _) => Health::Broken(problem.to_owned()),
        (None, Some(diagnosis)) => Health::Waiting(diagnosis.summary),
        (None, None) => Health::Ready,
    };
    Component { name: record.name.clone(), version: Some(record.chart.version.clone()), health }
}

/// `None` for a Secret that holds only a copy of a CA certificate.
fn certificate(secret: &TlsSecret) -> Option<Certificate> {
    let has_key = secret.data.values().any(|text| text.contains("PRIVATE KEY"));
    let expiries = secret.data.values().filter_map(|text| keelyard_bootstrap::expiry(text).ok());
    Some(Certificate { name: secret.title(), expires: expiries.min().filter(|_| has_key)? })
}
