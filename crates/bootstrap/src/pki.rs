//! The cluster's CAs and keys, and the certificates that are issued from them.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use serde::{Deserialize, Serialize};

use crate::Credential;

const YEAR: Duration = Duration::from_hours(365 * 24);
/// Certificates are backdated by this much, in case a machine's clock is behind.
pub(crate) const CLOCK_SKEW: Duration = Duration::from_hours(1);

/// All of a cluster's long-lived secrets. It has no `Debug`, so they cannot be logged.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pki {
    pub cluster: Ca,
    /// A separate CA, so that etcd accepts no Kubernetes client certificate.
    pub etcd: Ca,
    /// A separate CA, because a front proxy client can impersonate any user.
    pub front_proxy: Ca,
    pub service_account_key: String,
    /// The base64-encoded key that encrypts Secrets at rest.
    pub encryption_key: String,
    #[serde(default)]
    pub cipher: Cipher,
}

/// The provider that encrypts Secrets at rest.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cipher {
    #[default]
    Secretbox,
    /// Used with a key that the user provides. An existing cluster may hold Secrets that `aescbc`
    /// encrypted with that key, and older Secrets that are not encrypted at all.
    Aescbc,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ca(Credential);

/// The source of the components' certificates.
pub trait IssueCertificates {
    fn issue(&self, ca: &Ca, subject: Subject) -> Result<Credential>;
}

/// Issues a new certificate on every call.
pub struct NewCertificates;

impl IssueCertificates for NewCertificates {
    fn issue(&self, ca: &Ca, subject: Subject) -> Result<Credential> {
        ca.issue(subject)
    }
}

/// The identity, purpose and lifetime of a certificate that is to be issued.
pub struct Subject {
    name: String,
    group: Option<&'static str>,
    hosts: Vec<String>,
    purposes: Vec<ExtendedKeyUsagePurpose>,
    lifetime: Option<Duration>,
}

impl Pki {
    pub fn generate() -> Result<Self> {
        let mut encryption_key = [0; 32];
        aws_lc_rs::rand::fill(&mut encryption_key)?;
        Ok(Self {
            cluster: Ca::generate("kubernetes")?,
            etcd: Ca::generate("etcd")?,
            front_proxy: Ca::generate("front-proxy")?,
            service_account_key: new_key()?.serialize_pem(),
            encryption_key: BASE64_STANDARD.encode(encryption_key),
            cipher: Cipher::default(),
        })
    }

    /// Like [`Self::generate`], but with an RSA service account key, because some outside services
    /// that verify the tokens support no other algorithm.
    pub fn generate_with_rsa_token_key() -> Result<Self> {
        let key = KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, rcgen::RsaKeySize::_2048)?;
        Ok(Self { service_account_key: key.serialize_pem(), ..Self::generate()? })
    }

    /// Each CA, with the name under which `status` shows it.
    pub fn named_cas(&self) -> [(&'static str, &Ca); 3] {
        [("cluster", &self.cluster), ("etcd", &self.etcd), ("front-proxy", &self.front_proxy)]
    }

    pub(crate) fn service_account_public_key(&self) -> Result<String> {
        Ok(KeyPair::from_pem(&self.service_account_key)?.public_key_pem())
    }
}

impl Ca {
    pub const LIFETIME: Duration = YEAR.saturating_mul(10);

    /// Uses an existing certificate and key as a CA. Fails unless clients could verify the
    /// certificates that it issues.
    pub fn adopt(credential: Credential) -> Result<Self> {
        ensure!(credential.is_ca()?, "this is not a CA certificate, so it cannot sign others");
        let ca = Self(credential);
        let probe = ca.issue(Subject::client("trial"))?;
        ensure!(
            probe.is_signed_by(ca.certificate())?,
            "keelyard cannot reproduce this CA's subject name exactly, so clients would reject the \
             certificates that it issues"
        );
        Ok(ca)
    }

    pub fn generate(name: &str) -> Result<Self> {
        Self::with_key(name, &new_key()?)
    }

    /// A new certificate for the same key. `name` must be the name that the CA was generated with.
    /// Clients that trust either certificate then accept whatever this CA issues.
    pub fn renewed(&self, name: &str) -> Result<Self> {
        Self::with_key(name, &KeyPair::from_pem(&self.0.key)?)
    }

    fn with_key(name: &str, key: &KeyPair) -> Result<Self> {
        let end = SystemTime::now() + Self::LIFETIME;
        let mut params = params(&format!("{name}-ca"), Vec::new(), end)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.push(KeyUsagePurpose::KeyCertSign);
        Ok(Self(Credential {
            certificate: params.self_signed(key)?.pem(),
            key: key.serialize_pem(),
        }))
    }

    pub fn certificate(&self) -> &str {
        &self.0.certificate
    }

    pub fn credential(&self) -> &Credential {
        &self.0
    }

    pub fn expires(&self) -> Result<Timestamp> {
        self.0.expires()
    }

    pub fn issue(&self, subject: Subject) -> Result<Credential> {
        let Subject { name, group, hosts, purposes, lifetime } = subject;
        let latest = SystemTime::from(self.expires()?);
        let end = lifetime.map_or(latest, |lifetime| latest.min(SystemTime::now() + lifetime));
        let mut params = params(&name, hosts, end)?;
        if let Some(group) = group {
            params.distinguished_name.push(DnType::OrganizationName, group);
        }
        params.extended_key_usages = purposes;
        params.use_authority_key_identifier_extension = true;
        let issuer = Issuer::from_ca_cert_pem(self.certificate(), KeyPair::from_pem(&self.0.key)?)?;
        let key = new_key()?;
        let certificate = params.signed_by(&key, &issuer)?.pem();
        Ok(Credential { certificate, key: key.serialize_pem() })
    }
}

/// P-256 keys are quick to generate and to use. With RSA, a cluster's keys would take seconds.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

fn params(name: &str, hosts: Vec<String>, end: SystemTime) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = (SystemTime::now() - CLOCK_SKEW).into();
    params.not_after = end.into();
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    Ok(params)
}

impl Subject {
    /// A client certificate that is valid for as long as its CA. A shorter lifetime would protect
    /// nothing, because whoever can read its key can read the CA's key too.
    pub fn client(name: impl Into<String>) -> Self {
        let purposes = vec![ExtendedKeyUsagePurpose::ClientAuth];
        Self { name: name.into(), group: None, hosts: Vec::new(), purposes, lifetime: None }
    }

    /// A cluster administrator. The certificate is valid for only a year, because it is copied out
    /// of the state folder.
    pub fn administrator() -> Self {
        Self::client("keelyard-admin").in_group("system:masters").valid_for(YEAR)
    }

    pub fn valid_for(self, lifetime: Duration) -> Self {
        Self { lifetime: Some(lifetime), ..self }
    }

    /// A text that identifies this subject. State files use it as a key, so it must not change.
    pub fn cache_key(&self) -> String {
        let Self { name, group, hosts, purposes, .. } = self;
        let purpose = if purposes.contains(&ExtendedKeyUsagePurpose::ServerAuth) {
            "server"
        } else {
            "client"
        };
        format!("{purpose} {name} [{}] [{}]", group.unwrap_or_default(), hosts.join(" "))
    }

    pub fn server(name: &str, hosts: impl IntoIterator<Item = impl ToString>) -> Self {
        let hosts = hosts.into_iter().map(|host| host.to_string()).collect();
        Self { hosts, purposes: vec![ExtendedKeyUsagePurpose::ServerAuth], ..Self::client(name) }
    }

    pub fn in_group(self, group: &'static str) -> Self {
        Self { group: Some(group), ..self }
    }

    pub fn also_client(mut self) -> Self {
        self.purposes.push(ExtendedKeyUsagePurpose::ClientAuth);
        self
    }
}
