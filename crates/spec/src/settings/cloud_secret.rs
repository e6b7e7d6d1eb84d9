//! The names of secrets in the clouds' secret stores.

use std::fmt;

use super::eks::{Arn, Region};
use super::gke::{Location, Project};
use crate::Diagnostics;
use crate::read::{Setting, parsed};
use crate::shape::Shape;
use crate::yaml::Node;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CloudSecret {
    pub location: SecretLocation,
    /// The member to take, if the secret is a JSON object.
    pub key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretLocation {
    Aws(AwsSecretId),
    Gcp(GcpSecretName),
}

/// The name or the ARN of a secret in AWS Secrets Manager.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AwsSecretId(String);

impl AwsSecretId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The region in the secret's ARN. A name has none.
    pub fn region(&self) -> Option<Region> {
        self.0.parse::<Arn>().ok()?.region().parse().ok()
    }

    fn is_valid(&self) -> bool {
        let is_name = |name: &str| {
            (1..=512).contains(&name.len())
                && name.chars().all(|it| it.is_ascii_alphanumeric() || "/_+=.@-".contains(it))
        };
        let Ok(arn) = self.0.parse::<Arn>() else { return is_name(&self.0) };
        arn.service() == "secretsmanager"
            && self.region().is_some()
            && arn.resource().strip_prefix("secret:").is_some_and(is_name)
    }
}

impl Setting for AwsSecretId {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |text| {
            Some(Self(text.to_owned()))
                .filter(Self::is_valid)
                .ok_or("write the secret's name, such as `shop/db`, or its ARN")
        })
    }

    fn shape() -> Shape {
        Shape::Text("a secret's name or ARN")
    }
}

/// The ID or the resource name of a secret in Google's Secret Manager. It is safe in a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GcpSecretName(String);

impl GcpSecretName {
    /// The resource name of the version to read. A secret that has only an ID is in `project`.
    pub fn version(&self, project: &Project) -> String {
        match self.parts()[..] {
            [id] => format!("projects/{project}/secrets/{id}/versions/latest"),
            [.., "versions", _] => self.0.clone(),
            _ => format!("{}/versions/latest", self.0),
        }
    }

    /// The location of a regional secret.
    pub fn region(&self) -> Option<&str> {
        if let ["projects", _, "locations", region, ..] = self.parts()[..] {
            Some(region)
        } else {
            None
        }
    }

    fn parts(&self) -> Vec<&str> {
        self.0.split('/').collect()
    }

    fn is_valid(&self) -> bool {
        let is_id = |id: &str| {
            (1..=255).contains(&id.len())
                && id.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
        };
        let is_secret = |parts: &[&str]| match parts {
            ["secrets", id] => is_id(id),
            ["secrets", id, "versions", version] => is_id(id) && is_id(version),
            _ => false,
        };
        let is_project = |it: &str| Project::new(it).is_some() || it.parse::<u64>().is_ok();
        match &self.parts()[..] {
            [id] => is_id(id),
            ["projects", project, "locations", region, rest @ ..] => {
                is_project(project) && Location::new(region).is_some() && is_secret(rest)
            }
            ["projects", project, rest @ ..] => is_project(project) && is_secret(rest),
            _ => false,
        }
    }
}

impl Setting for GcpSecretName {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |text| {
            Some(Self(text.to_owned())).filter(Self::is_valid).ok_or(
                "write the secret's ID, or a name such as `projects/demo-project/secrets/token`",
            )
        })
    }

    fn shape() -> Shape {
        Shape::Text("a secret's ID or resource name")
    }
}

impl fmt::Display for SecretLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Aws(AwsSecretId(id)) => write!(formatter, "awsSecret {id}"),
            Self::Gcp(GcpSecretName(name)) => write!(formatter, "gcpSecret {name}"),
        }
    }
}

impl fmt::Display for CloudSecret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.fmt(formatter)?;
        self.key.iter().try_for_each(|key| write!(formatter, " (key {key})"))
    }
}
