//! Values that the cluster file refers to instead of spelling them out.

use std::fmt;

use keelyard_redact::{Confidence, MASK, remember};
use keelyard_spec_derive::Setting;

use super::cloud_secret::{AwsSecretId, CloudSecret, GcpSecretName, SecretLocation};
use crate::read::{Section, Setting, mismatch};
use crate::shape::Shape;
use crate::yaml::{Node, Value};
use crate::{Diagnostic, Diagnostics, rules};

/// A secret that is on this machine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretValue {
    Literal(SecretText),
    Env(String),
    File(String),
}

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SecretText(String);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretSource {
    Local(SecretValue),
    Cloud(CloudSecret),
}

/// Where an entry of `valuesFrom` gets its value.
#[derive(Clone, Debug, PartialEq)]
pub enum ValueSource {
    Secret(SecretSource),
    /// The name of one of the outputs of `status`.
    Output(String),
}

/// A value that is read from outside the cluster file, such as `{env: NAME}`. It has exactly one
/// source.
#[derive(Setting)]
#[setting(shared = "Value reference", single_value)]
struct LocalReference {
    /// The environment variable that holds the value.
    #[setting(targets(all))]
    env: Option<String>,
    /// The file that holds the value.
    #[setting(targets(all), path)]
    file: Option<String>,
}

/// A value that may also come from the cloud's secret store. It has exactly one source.
#[derive(Setting)]
#[setting(shared = "Secret reference", single_value)]
struct SecretReference {
    #[setting(flatten)]
    local: LocalReference,
    /// A secret in AWS Secrets Manager: its name in the cluster's region, or its ARN.
    #[setting(targets(eks), reason = "it is read with the credentials of an EKS cluster")]
    aws_secret: Option<AwsSecretId>,
    /// A secret in Google's Secret Manager: its ID in the cluster's project, or its resource name.
    /// The latest version is read, unless the resource name has a version.
    #[setting(targets(gke), reason = "it is read with the credentials of a GKE cluster")]
    gcp_secret: Option<GcpSecretName>,
    /// The member to take from an `awsSecret` or a `gcpSecret` that holds a JSON object.
    #[setting(targets(all))]
    key: Option<String>,
}

/// The source of one Helm value. It has exactly one source, and all but `output` are secret.
#[derive(Setting)]
#[setting(shared = "Helm value source", single_value)]
struct HelmValueReference {
    #[setting(flatten)]
    secret: SecretReference,
    /// One of the [outputs](references.md#outputs) that `keelyard status` shows.
    #[setting(targets(all))]
    output: Option<String>,
}

impl SecretText {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for SecretText {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(MASK)
    }
}

impl SecretSource {
    pub fn in_cloud(&self) -> Option<&CloudSecret> {
        if let Self::Cloud(secret) = self { Some(secret) } else { None }
    }
}

impl LocalReference {
    fn source(self) -> Option<SecretValue> {
        self.env.map(SecretValue::Env).or(self.file.map(SecretValue::File))
    }
}

impl SecretReference {
    fn source(self) -> Option<SecretSource> {
        let Self { local, aws_secret, gcp_secret, key } = self;
        let location = aws_secret.map(SecretLocation::Aws).or(gcp_secret.map(SecretLocation::Gcp));
        let cloud = location.map(|location| SecretSource::Cloud(CloudSecret { location, key }));
        cloud.or(local.source().map(SecretSource::Local))
    }
}

/// Whether `node` is a map with the keys of a reference that is complete.
pub(crate) fn is_reference(node: &Node, allowed: &[crate::shape::Key]) -> bool {
    let is_set = |it: &&crate::yaml::Entry| {
        it.node.text().is_some() && allowed.iter().any(|key| key.name == &**it.key)
    };
    let keys: Vec<&str> = node.entries().iter().filter(is_set).map(|it| &**it.key).collect();
    keys.len() == node.entries().len()
        && match keys[..] {
            ["key", other] | [other, "key"] => matches!(other, "awsSecret" | "gcpSecret"),
            [only] => only != "key",
            _ => false,
        }
}

/// Reads the map `node` as an `R`. Any other map may be a secret that lacks its quotes, so the
/// error does not quote its keys.
fn reference<R: Section + Setting>(node: &Node, report: &mut Diagnostics) -> Option<R> {
    let keys = R::keys();
    if is_reference(node, &keys) {
        let before = report.iter().count();
        return R::read(node, report).filter(|_| report.iter().count() == before);
    }
    let sources = keys.iter().filter(|it| it.name != "key").map(|it| format!("`{}`", it.name));
    let help = format!(
        "write a map with one of {}, such as `{{env: NAME}}`; text that starts with `{{` needs \
         quotes",
        sources.collect::<Vec<_>>().join(", ")
    );
    let message = "expected a reference to a value";
    report.push(Diagnostic::error(rules::INVALID_VALUE, node.span, message).help(help));
    None
}

impl Setting for SecretValue {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        match &node.value {
            Value::Scalar { text, .. } => {
                remember(text, Confidence::Certain);
                Some(Self::Literal(SecretText(text.to_string())))
            }
            Value::Map(_) => reference::<LocalReference>(node, report)?.source(),
            Value::Null | Value::List(_) => mismatch::<Self, _>(node, report),
        }
    }

    fn shape() -> Shape {
        Shape::Either(vec![String::shape(), LocalReference::shape()])
    }
}

impl Setting for SecretSource {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        match &node.value {
            Value::Map(_) => reference::<SecretReference>(node, report)?.source(),
            _ => SecretValue::read(node, report).map(Self::Local),
        }
    }

    fn shape() -> Shape {
        Shape::Either(vec![String::shape(), SecretReference::shape()])
    }
}

impl ValueSource {
    /// Whether `node` is written as one of these.
    pub(crate) fn is_written_by(node: &Node) -> bool {
        node.entries().len() <= 2 && is_reference(node, &HelmValueReference::keys())
    }
}

impl Setting for ValueSource {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        let HelmValueReference { secret, output } = reference(node, report)?;
        output.map(Self::Output).or(secret.source().map(Self::Secret))
    }

    fn shape() -> Shape {
        HelmValueReference::shape()
    }
}

/// Names the source without revealing its value.
impl fmt::Display for SecretSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(SecretValue::Literal(_)) => formatter.write_str("the cluster file"),
            Self::Local(SecretValue::Env(name)) => write!(formatter, "env {name}"),
            Self::Local(SecretValue::File(path)) => write!(formatter, "file {path}"),
            Self::Cloud(secret) => secret.fmt(formatter),
        }
    }
}
