//! X.509 certificates with their private keys.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rcgen::{KeyPair, PublicKeyData};
use serde::{Deserialize, Serialize};
use x509_parser::prelude::{GeneralName, X509Certificate};

use crate::pki::CLOCK_SKEW;

/// A certificate and its private key, both in PEM. It has no `Debug`, so the key cannot be logged.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credential {
    pub certificate: String,
    pub key: String,
}

fn with_parsed<T>(pem: &str, part: impl FnOnce(&X509Certificate<'_>) -> Result<T>) -> Result<T> {
    const INVALID: &str = "this is not a PEM-encoded certificate";
    let (_, pem) = x509_parser::pem::parse_x509_pem(pem.as_bytes()).ok().context(INVALID)?;
    part(&pem.parse_x509().ok().context(INVALID)?)
}

pub fn expiry(certificate: &str) -> Result<Timestamp> {
    with_parsed(certificate, |it| Ok(Timestamp::from_second(it.validity().not_after.timestamp())?))
}

/// The public key of the private key `key`, as a DER-encoded `SubjectPublicKeyInfo`.
pub fn public_key(key: &str) -> Result<Vec<u8>> {
    let pair = KeyPair::from_pem(key).ok();
    Ok(pair
        .context("this is not an unencrypted RSA or ECDSA private key in PEM format")?
        .subject_public_key_info())
}

impl Credential {
    /// Fails unless the key matches the certificate.
    pub fn new(certificate: String, key: String) -> Result<Self> {
        let certified_key = with_parsed(&certificate, |it| Ok(it.public_key().raw.to_vec()))?;
        ensure!(
            certified_key == public_key(&key)?,
            "the private key does not match the certificate"
        );
        Ok(Self { certificate, key })
    }

    pub fn expires(&self) -> Result<Timestamp> {
        expiry(&self.certificate)
    }

    /// How long a certificate that keelyard has issued was to be valid for, to the minute.
    pub fn lifetime(&self) -> Result<Duration> {
        let seconds = with_parsed(&self.certificate, |it| {
            Ok(it.validity().not_after.timestamp().abs_diff(it.validity().not_before.timestamp()))
        })?;
        Ok(Duration::from_mins((seconds + 30) / 60).saturating_sub(CLOCK_SKEW))
    }

    /// The certificate's subject and public key, which stay the same when it is renewed.
    pub fn identity(&self) -> Result<Vec<u8>> {
        with_parsed(&self.certificate, |it| {
            Ok([it.subject().as_raw(), it.public_key().raw].concat())
        })
    }

    pub(crate) fn is_ca(&self) -> Result<bool> {
        with_parsed(&self.certificate, |it| Ok(it.is_ca()))
    }

    pub fn is_signed_by(&self, ca: &str) -> Result<bool> {
        with_parsed(&self.certificate, |it| {
            with_parsed(ca, |signer| {
                let names_signer = it.issuer().as_raw() == signer.subject().as_raw();
                Ok(names_signer && it.verify_signature(Some(signer.public_key())).is_ok())
            })
        })
    }

    /// The DNS names and IP addresses among the certificate's subject alternative names (SANs).
    pub fn hosts(&self) -> Result<Vec<String>> {
        let text = |name: &GeneralName<'_>| match *name {
            GeneralName::DNSName(name) => Some(name.to_owned()),
            GeneralName::IPAddress(bytes) => {
                let short = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
                Some(short.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?.to_string())
            }
            _ => None,
        };
        with_parsed(&self.certificate, |it| {
            let names = it.subject_alternative_name()?.into_iter();
            Ok(names.flat_map(|names| &names.value.general_names).filter_map(text).collect())
        })
    }

    /// Whether the certificate is valid for `host`, which is a DNS name or an IP address.
    pub fn covers(&self, host: &str) -> Result<bool> {
        let wildcard =
            host.split_once('.').map(|(_, domain)| format!("*.{domain}")).unwrap_or_default();
        let matches_host = |name: &GeneralName<'_>| match (name, host.parse()) {
            (GeneralName::IPAddress(bytes), Ok(IpAddr::V4(address))) => *bytes == address.octets(),
            (GeneralName::IPAddress(bytes), Ok(IpAddr::V6(address))) => *bytes == address.octets(),
            (GeneralName::DNSName(name), Err(_)) => {
                [host, &wildcard].iter().any(|it| name.eq_ignore_ascii_case(it))
            }
            _ => false,
        };
        with_parsed(&self.certificate, |it| {
            Ok(it
                .subject_alternative_name()?
                .is_some_and(|names| names.value.general_names.iter().any(matches_host)))
        })
    }
}
