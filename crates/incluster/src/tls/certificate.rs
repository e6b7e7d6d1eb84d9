//! A certificate issued by a release's CA, or a copy of the CA certificate.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Service;
use keelyard_addons::{Certificate, CertificateSubject, SecretEntry};
use keelyard_bootstrap::{Ca, Credential, Subject};
use keelyard_engine::{
    Consequence, Consequences, Diff, DisplayValue, Effect, Found, Inputs, Job, Kind, Listing,
    Ownership, Policy, Ref, Result,
};
use keelyard_target::LoadBalancer;
use kube::api::{Api, ListParams, Patch, PatchParams};
use kube::{Client, ResourceExt};
use serde_json::json;

use super::{CERTIFICATE_KIND, CertificateAuthorities, TlsSecret, day, needs_renewal};
use crate::InCluster;
use crate::errors::{failure, if_found};

/// The tolerance for clocks that disagree.
const CLOCK_SKEW: Duration = Duration::from_hours(1);

pub(crate) struct Certificates(pub(crate) InCluster);

pub(crate) struct CertificateSpec {
    pub(crate) desired: Certificate,
    pub(crate) release: String,
    pub(crate) ca: Ref<CertificateAuthorities>,
}

#[derive(Clone)]
pub(crate) struct LiveCertificate {
    secret: TlsSecret,
    /// The current host or IP address of the load balancer of the certificate's Service.
    load_balancer: Option<String>,
    /// Whether the chart created the Secret, and keelyard has not labelled it yet.
    is_from_chart: bool,
}

impl LiveCertificate {
    /// The certificates that a client must trust: the CA's, and any certificate of another issuer
    /// that is still in use.
    pub(crate) fn ca_bundle(&self, ca: &TlsSecret) -> Option<String> {
        let ca = ca.ca().ok()?;
        let others =
            self.secret.data.iter().filter(|(key, _)| key.rsplit('.').next() == Some("crt"));
        let others = others.filter_map(|(name, certificate)| {
            let key = self.secret.data.get(&name.replace(".crt", ".key"))?;
            let credential = Credential::new(certificate.clone(), key.clone()).ok()?;
            (!credential.is_signed_by(ca.certificate()).ok()?).then_some(certificate.as_str())
        });
        Some([ca.certificate()].into_iter().chain(others).collect())
    }
}

impl CertificateSpec {
    async fn load_balancer(&self, client: &Client) -> Result<Option<String>> {
        let Certificate { namespace, subject, .. } = &self.desired;
        let Some(service) = subject.as_ref().and_then(|it| it.service) else { return Ok(None) };
        let service = Api::<Service>::namespaced(client.clone(), namespace).get_opt(service).await;
        Ok(service.map_err(failure)?.as_ref().and_then(LoadBalancer::host_of))
    }

    fn part<'a>(&self, secret: &'a TlsSecret, part: SecretEntry) -> Option<&'a String> {
        secret.data.get(self.desired.layout.iter().find(|(_, it)| *it == part)?.0)
    }

    /// The certificate and key in `live`, if `ca` issued them.
    fn credential(&self, live: &LiveCertificate, ca: &Ca) -> Option<Credential> {
        let [certificate, key] =
            [SecretEntry::Certificate, SecretEntry::Key].map(|it| self.part(&live.secret, it));
        let credential = Credential::new(certificate?.clone(), key?.clone()).ok()?;
        credential.is_signed_by(ca.certificate()).ok()?.then_some(credential)
    }

    /// Whether the certificate in `live` is kept until it needs renewal, whoever issued it.
    fn is_inherited(&self, live: &LiveCertificate) -> bool {
        let expires = self
            .part(&live.secret, SecretEntry::Certificate)
            .and_then(|it| keelyard_bootstrap::expiry(it).ok());
        let is_fresh = expires
            .zip(self.desired.subject.as_ref())
            .is_some_and(|(it, subject)| !needs_renewal(it, subject.lifetime));
        self.desired.keeps_existing && is_fresh && !live.secret.is_restart_pending
    }

    /// The reasons to issue a new certificate. The diff is empty if the live certificate is still
    /// good.
    fn reasons_to_reissue(
        &self,
        subject: &CertificateSubject,
        live: &LiveCertificate,
        ca: &Ca,
    ) -> Diff {
        let mut diff = Diff::default();
        let Some(credential) = self.credential(live, ca) else {
            diff.field("issuer", Some("another"), Some("its authority"), Effect::InPlace);
            return diff;
        };
        let (current, desired) =
            (BTreeSet::from_iter(credential.hosts().unwrap_or_default()), hosts(subject, live));
        for host in current.symmetric_difference(&desired) {
            let [from, to] = [&current, &desired].map(|hosts| hosts.get(host).cloned());
            diff.field("names", from, to, Effect::InPlace);
        }
        let expires = credential.expires().unwrap_or_default();
        if needs_renewal(expires, subject.lifetime)
            || expires > Timestamp::now() + subject.lifetime + CLOCK_SKEW
        {
            diff.changed(
                "expires",
                DisplayValue::text(day(expires)),
                DisplayValue::Unknown,
                Effect::InPlace,
            );
        }
        diff
    }

    fn renewed(&self, live: &LiveCertificate, ca: &Ca) -> anyhow::Result<TlsSecret> {
        if self.is_inherited(live) {
            return Ok(live.secret.clone());
        }
        let credential = match &self.desired.subject {
            Some(subject) if !self.reasons_to_reissue(subject, live, ca).is_empty() => {
                let name = self.desired.name;
                let request = if subject.hosts.is_empty() {
                    Subject::client(name)
                } else {
                    Subject::server(name, hosts(subject, live))
                };
                Some(ca.issue(request.valid_for(subject.lifetime))?)
            }
            _ => self.credential(live, ca),
        };
        let data = self.desired.layout.iter().filter_map(|&(key, part)| {
            let text = match part {
                SecretEntry::Certificate => &credential.as_ref()?.certificate,
                SecretEntry::Key => &credential.as_ref()?.key,
                SecretEntry::Ca => ca.certificate(),
            };
            Some((key.to_owned(), text.to_owned()))
        });
        Ok(TlsSecret { data: data.collect(), ..live.secret.clone() })
    }

    /// Restarts the release's Deployments that mount the Secret, because some read it only at
    /// startup.
    async fn restart_deployments(&self, client: &Client) -> Result<()> {
        let api = Api::<Deployment>::namespaced(client.clone(), &self.desired.namespace);
        let annotations = json!({"keelyard/certificates-renewed": Timestamp::now()});
        let restart = json!({"spec": {"template": {"metadata": {"annotations": annotations}}}});
        for deployment in api.list(&ListParams::default()).await.map_err(failure)? {
            let pod = deployment.spec.as_ref().and_then(|it| it.template.spec.as_ref());
            let volumes = pod.into_iter().flat_map(|pod| pod.volumes.iter().flatten());
            let mut secrets = volumes.filter_map(|it| it.secret.as_ref()?.secret_name.as_deref());
            if deployment.annotations().get("meta.helm.sh/release-name") == Some(&self.release)
                && secrets.any(|name| name == self.desired.name)
            {
                let name = deployment.name_any();
                if_found(api.patch(&name, &PatchParams::default(), &Patch::Merge(&restart)).await)?;
            }
        }
        Ok(())
    }
}

/// The certificate's host names, with IP addresses in the canonical form that a parsed certificate
/// has.
fn hosts(subject: &CertificateSubject, live: &LiveCertificate) -> BTreeSet<String> {
    let all = subject.hosts.iter().chain(&live.load_balancer);
    all.map(|host| host.parse::<IpAddr>().map_or_else(|_| host.clone(), |it| it.to_string()))
        .collect()
}

impl Certificates {
    async fn find(
        &self,
        client: &Client,
        desired: &[(&str, &CertificateSpec)],
    ) -> Result<Vec<Found<LiveCertificate>>> {
        let titles = desired.iter().map(|(title, _)| *title);
        let mut all = Vec::new();
        for mut found in
            TlsSecret::all(client, CERTIFICATE_KIND, &self.0.target.owner(), titles).await?
        {
            let (mut load_balancer, mut is_from_chart) = (None, false);
            if let Some((_, spec)) = desired.iter().find(|(title, _)| *title == found.name) {
                load_balancer = spec.load_balancer(client).await?;
                // This is safe, because the plan refuses the release itself unless keelyard owns or
                // adopts it.
                is_from_chart = found.ownership == Ownership::Foreign
                    && spec.desired.keeps_existing
                    && found.observed.release.as_ref() == Some(&spec.release);
            }
            if is_from_chart {
                found.ownership = Ownership::Ours;
            }
            all.push(found.map(|secret| LiveCertificate { secret, load_balancer, is_from_chart }));
        }
        Ok(all)
    }
}

impl Kind for Certificates {
    type Spec = CertificateSpec;
    type Observed = LiveCertificate;

    fn name(&self) -> &'static str {
        CERTIFICATE_KIND
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(2))
    }

    async fn list(&self, desired: &[(&str, &CertificateSpec)]) -> Result<Listing<LiveCertificate>> {
        self.0.listing(async |client| self.find(&client, desired).await).await
    }

    fn diff(
        &self,
        spec: &CertificateSpec,
        current: Option<&LiveCertificate>,
        inputs: Inputs<'_>,
    ) -> Diff {
        let mut diff = Diff::default();
        // A new certificate restarts pods, and a load balancer's host name may become known only
        // after this apply.
        diff.declare(Consequence::NeedsFollowUp);
        let Some(live) = current else { return diff };
        diff.declare_in_place(Consequence::IsFollowUp);
        if live.is_from_chart {
            diff.field("owner", Some("its chart"), Some("keelyard"), Effect::InPlace);
        }
        if spec.is_inherited(live) {
            return diff;
        }
        let Some(ca) = inputs.get(spec.ca).and_then(|it| it.ca().ok()) else {
            diff.changed(
                "issuer",
                DisplayValue::text("another"),
                DisplayValue::Unknown,
                Effect::InPlace,
            );
            return diff;
        };
        if let Some(subject) = &spec.desired.subject {
            diff.extend(spec.reasons_to_reissue(subject, live, &ca));
        }
        let has_copy = spec.desired.layout.iter().any(|(_, part)| *part == SecretEntry::Ca);
        if has_copy
            && spec.part(&live.secret, SecretEntry::Ca).is_none_or(|it| it != ca.certificate())
        {
            diff.field("authority", Some("out of date"), Some("current"), Effect::InPlace);
        }
        if live.secret.is_restart_pending {
            diff.field("pods", Some("out of date"), Some("restarted"), Effect::InPlace);
        }
        diff
    }

    fn deletion_consequences(&self, _: &LiveCertificate) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, spec: &CertificateSpec, job: &Job<'_>) -> Result<LiveCertificate> {
        let load_balancer = spec.load_balancer(&self.0.client().await?).await?;
        self.update(
            spec,
            &LiveCertificate {
                secret: TlsSecret::empty(job.name()),
                load_balancer,
                is_from_chart: false,
            },
            job,
        )
        .await
    }

    async fn update(
        &self,
        spec: &CertificateSpec,
        current: &LiveCertificate,
        job: &Job<'_>,
    ) -> Result<LiveCertificate> {
        let mut secret = spec.renewed(current, &job.input(spec.ca).ca()?)?;
        secret.is_restart_pending |= secret.data != current.secret.data;
        if secret.is_restart_pending {
            secret.write(&self.0, CERTIFICATE_KIND).await?;
            spec.restart_deployments(&self.0.client().await?).await?;
            secret.is_restart_pending = false;
        }
        secret.write(&self.0, CERTIFICATE_KIND).await?;
        Ok(LiveCertificate { secret, ..current.clone() })
    }

    async fn await_ready(&self, current: &LiveCertificate, _: &Job<'_>) -> Result<LiveCertificate> {
        Ok(current.clone())
    }

    async fn delete(&self, current: &LiveCertificate, _: &Job<'_>) -> Result<()> {
        current.secret.delete(&self.0).await
    }
}
