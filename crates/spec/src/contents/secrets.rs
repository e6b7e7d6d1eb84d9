//! The values of Secrets, and the secret values of charts.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use keelyard_redact::{Confidence, remember};
use serde_json::Value;

use crate::budget::Budget;
use crate::source::read_regular_file;
use crate::{
    CloudSecret, Cluster, Diagnostic, Diagnostics, Name, SecretSource, SecretValue, Severity, Span,
    ValueSource, path_name, quoted, rules,
};

/// The limit that Kubernetes sets on the total size of a Secret's values.
const MAX_SECRET_SIZE: usize = 1 << 20;

/// One place at which the file needs a secret.
#[derive(Clone, Copy)]
pub struct SecretUse<'a> {
    pub user: SecretUser<'a>,
    pub source: &'a SecretSource,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum SecretUser<'a> {
    Secret { namespace: &'a Name, name: &'a str, key: &'a str },
    Release(&'a str),
    ManagedAddon(&'a str),
}

/// The secrets that have been read so far. It has no `Debug`, so that they cannot be printed.
#[derive(Default)]
pub struct Secrets(BTreeMap<SecretSource, Vec<u8>>);

/// Why a value could not be read.
pub enum ResolveError {
    Unavailable(String),
    TooLarge,
}

impl Cluster {
    /// Saved plans hash the secrets in this order.
    pub fn secret_uses(&self) -> Vec<SecretUse<'_>> {
        let mut all = Vec::new();
        for (namespace, settings) in self.namespaces.iter() {
            for (name, secret) in settings.secrets.iter() {
                all.extend(secret.data.iter().map(|(key, source)| SecretUse {
                    user: SecretUser::Secret { namespace, name, key },
                    source,
                    span: key.span,
                }));
            }
        }
        for crate::ValueReference { name, is_managed_addon, path, source } in self.values_from() {
            let ValueSource::Secret(source) = &source.value else { continue };
            let user = if is_managed_addon {
                SecretUser::ManagedAddon(name)
            } else {
                SecretUser::Release(name)
            };
            all.push(SecretUse { user, source, span: path.span });
        }
        all
    }
}

impl SecretUse<'_> {
    /// Whether the value goes through the Kubernetes API, and not through the cloud's.
    pub fn is_in_cluster(&self) -> bool {
        !matches!(self.user, SecretUser::ManagedAddon(_))
    }

    pub fn unavailable(&self, severity: Severity, message: String) -> Diagnostic {
        let error = Diagnostic::error(rules::SECRET_UNAVAILABLE, self.span, message);
        Diagnostic { severity, ..error.help("`apply` needs this value") }
    }
}

impl Secrets {
    /// `None` if the secret has not been read.
    pub fn get(&self, source: &SecretSource) -> Option<&[u8]> {
        self.0.get(source).map(Vec::as_slice)
    }

    /// Stores the value that `at` takes from `content`, which is the whole of the cloud's `secret`.
    pub fn add_from_cloud(
        &mut self,
        at: SecretUse<'_>,
        secret: &CloudSecret,
        content: &[u8],
    ) -> Result<(), String> {
        let value = match &secret.key {
            Some(key) => {
                member(content, key).map_err(|why| format!("{} {why}", secret.location))?
            }
            None => content.to_vec(),
        };
        if value.is_empty() {
            return Err(format!("{secret} is empty"));
        }
        remember(&String::from_utf8_lossy(&value), Confidence::Certain);
        self.add(at, value)
    }

    /// Stands in for each of the cloud's secrets with a text that says so.
    pub fn add_placeholders(&mut self, cluster: &Cluster) {
        for SecretUse { source, user, .. } in cluster.secret_uses() {
            let SecretSource::Cloud(secret) = source else { continue };
            let text = crate::rehearsal::placeholder(&secret.to_string());
            // The API server refuses a pull secret that is not JSON.
            let value = match user {
                SecretUser::Secret { key: ".dockerconfigjson" | ".dockercfg", .. } => {
                    serde_json::json!({text: {}}).to_string()
                }
                _ => text,
            };
            self.0.insert(source.clone(), value.into_bytes());
        }
    }

    fn add(&mut self, at: SecretUse<'_>, value: Vec<u8>) -> Result<(), String> {
        if !matches!(at.user, SecretUser::Secret { .. }) && str::from_utf8(&value).is_err() {
            return Err(format!("{} is not UTF-8 text, as a Helm value must be", at.source));
        }
        self.0.insert(at.source.clone(), value);
        Ok(())
    }
}

/// The error never quotes the secret, nor its other keys.
fn member(content: &[u8], key: &str) -> Result<Vec<u8>, String> {
    let Ok(Value::Object(mut members)) = serde_json::from_slice(content) else {
        return Err("is not a JSON object, so `key` cannot be used with it".to_owned());
    };
    match members.remove(key) {
        Some(Value::String(text)) => Ok(text.into_bytes()),
        Some(Value::Null) | None => Err(format!("has no member {}", quoted(key))),
        Some(other) => Ok(other.to_string().into_bytes()),
    }
}

/// Reads the secrets that are on this machine.
pub(super) fn read(
    cluster: &Cluster,
    folder: &Path,
    severity: Severity,
    budget: &mut Budget,
    report: &mut Diagnostics,
) -> Secrets {
    let (mut secrets, mut rooms) = (Secrets::default(), HashMap::new());
    for at in cluster.secret_uses() {
        let SecretSource::Local(value) = at.source else { continue };
        let room = rooms.entry(at.user.resource()).or_insert(MAX_SECRET_SIZE);
        match resolve_secret(value, folder, *room) {
            Ok(bytes) => {
                if let Err(error) = budget.spend(bytes.len(), rules::TOO_LARGE, at.span) {
                    report.push(error);
                    break;
                }
                *room -= bytes.len();
                let refusal = secrets.add(at, bytes).err();
                report.extend(refusal.map(|message| at.unavailable(Severity::Error, message)));
            }
            Err(ResolveError::Unavailable(message)) => {
                report.push(at.unavailable(severity, message));
            }
            Err(ResolveError::TooLarge) => {
                let message = "this value makes the Secret larger than 1 MiB";
                let help = match at.user {
                    SecretUser::Secret { .. } => "split the values over several Secrets",
                    _ => "Helm stores a release's values in one, so pass less to the chart",
                };
                report.push(
                    Diagnostic::error(rules::SECRET_TOO_LARGE, at.span, message)
                        .help(format!("Kubernetes limits a Secret to 1 MiB; {help}")),
                );
            }
        }
    }
    secrets
}

impl SecretUser<'_> {
    fn resource(&self) -> String {
        match self {
            Self::Secret { namespace, name, .. } => format!("secret {namespace}/{name}"),
            Self::Release(name) => format!("release {name}"),
            Self::ManagedAddon(name) => format!("addon {name}"),
        }
    }
}

/// Refuses an empty file, because a pipeline step that fails to fetch a password often leaves one.
fn resolve_secret(
    value: &SecretValue,
    folder: &Path,
    room: usize,
) -> Result<Vec<u8>, ResolveError> {
    match (resolve(value, folder, room)?, value) {
        (bytes, SecretValue::File(path)) if bytes.is_empty() => {
            Err(ResolveError::Unavailable(format!("{} is empty", path_name(&folder.join(path)))))
        }
        (bytes, _) => Ok(bytes),
    }
}

/// Reads the bytes of `value`, up to a limit of `room`. A path is relative to `folder`.
pub fn resolve(value: &SecretValue, folder: &Path, room: usize) -> Result<Vec<u8>, ResolveError> {
    let bytes = match value {
        SecretValue::Literal(text) => text.expose().as_bytes().to_vec(),
        SecretValue::Env(name) => {
            let unavailable = |state| {
                ResolveError::Unavailable(format!(
                    "the environment variable {} is {state}",
                    quoted(name)
                ))
            };
            let text = std::env::var_os(name).ok_or_else(|| unavailable("not set"))?;
            // CI systems set a variable to the empty string if they do not have its secret.
            if text.is_empty() {
                return Err(unavailable("empty"));
            }
            text.into_encoded_bytes()
        }
        SecretValue::File(path) => {
            let path = folder.join(path);
            read_regular_file(&path, room)
                .map_err(|cause| {
                    ResolveError::Unavailable(format!("cannot read {}: {cause}", path_name(&path)))
                })?
                .ok_or(ResolveError::TooLarge)?
        }
    };
    remember(&String::from_utf8_lossy(&bytes), Confidence::Certain);
    if bytes.len() > room { Err(ResolveError::TooLarge) } else { Ok(bytes) }
}
