//! Who may use the cluster, and how far.

use std::fmt;

use keelyard_spec_derive::Setting;

use super::eks::Arn;
use crate::read::{Setting, parsed};
use crate::shape::Shape;
use crate::yaml::Node;
use crate::{Cluster, Diagnostics, Name, Narrowed, Spanned, Target};

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct Access {
    /// Who gets this access. On `eks`, each is the ARN of an IAM role or user. On other targets,
    /// each is `user:NAME` or `group:NAME`. `gke` also takes `serviceAccount:EMAIL`, and the
    /// `principal://` and `principalSet://` identifiers of workforce users and groups.
    #[setting(targets(all))]
    pub principals: Spanned<Vec<Spanned<Principal>>>,
    /// What they may do. [Access](access.md#levels) describes each level.
    #[setting(targets(all))]
    pub level: Spanned<AccessLevel>,
    /// The namespaces that the access is limited to. If unset, the whole cluster.
    #[setting(targets(all))]
    pub namespaces: Option<Narrowed<Spanned<Name>>>,
    /// Whether RBAC grants the level too, because EKS's access policies cover no custom resources.
    #[setting(default = "true", targets(eks), reason = "this target grants access only by RBAC")]
    pub rbac: Spanned<bool>,
}

impl Access {
    pub fn is_cluster_admin(&self) -> bool {
        *self.level == AccessLevel::Admin && self.namespaces.is_none()
    }

    /// Whether, on EKS, the principals are in a Kubernetes group that RBAC grants the level to. The
    /// access policy of a cluster's administrators already allows everything.
    pub fn has_eks_group(&self) -> bool {
        *self.rbac && !self.is_cluster_admin()
    }

    /// The namespaces, of which there are none if the access covers the whole cluster.
    pub fn namespaces(&self) -> &[Spanned<Name>] {
        self.namespaces.as_ref().map_or(&[], |it| &it.0)
    }
}

impl Cluster {
    /// The IAM roles and users in `eks.admins` and in `access`.
    pub fn eks_principals(&self) -> Vec<Spanned<Arn>> {
        let Target::Eks(eks) = &self.target else { return Vec::new() };
        let listed = self.access.values().flat_map(|it| it.principals.iter());
        let arns = listed.filter_map(|it| match &it.value {
            Principal::Aws(arn) => Some(Spanned { value: arn.clone(), span: it.span }),
            _ => None,
        });
        eks.admins.iter().cloned().chain(arns).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Setting)]
pub enum AccessLevel {
    Admin,
    Edit,
    View,
    Plan,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Principal {
    Aws(Arn),
    User(String),
    Group(String),
    /// The email address of a Google service account.
    ServiceAccount(String),
    /// A workforce user's whole identifier, which starts with `principal://`.
    WorkforceUser(String),
    /// A workforce group's whole identifier, which starts with `principalSet://`.
    WorkforceGroup(String),
}

impl Principal {
    fn parse(text: &str) -> Option<Self> {
        let (prefix, name) = text.split_once(':').filter(|_| !text.contains(char::is_control))?;
        let name = Some(name.trim()).filter(|it| !it.is_empty())?;
        let is_workforce = |kind| {
            name.starts_with("//iam.googleapis.com/locations/global/workforcePools/")
                && name.contains(kind)
        };
        match prefix {
            "arn" => text.parse().ok().map(Self::Aws),
            "user" => Some(Self::User(name.to_owned())),
            "group" => Some(Self::Group(name.to_owned())),
            "serviceAccount" => Some(Self::ServiceAccount(name.to_owned())),
            "principal" if is_workforce("/subject/") => Some(Self::WorkforceUser(text.to_owned())),
            "principalSet" if is_workforce("/group/") => {
                Some(Self::WorkforceGroup(text.to_owned()))
            }
            _ => None,
        }
    }
}

impl Setting for Principal {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |text| {
            Self::parse(text).ok_or(
                "on `eks`, write the ARN of an IAM role or user; elsewhere, write `user:NAME` or \
                 `group:NAME`, or `serviceAccount:EMAIL` on `gke`",
            )
        })
    }

    fn shape() -> Shape {
        Shape::Text("a principal")
    }
}

/// Writes the principal as the cloud's IAM names it.
impl fmt::Display for Principal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Aws(arn) => arn.fmt(formatter),
            Self::User(name) => write!(formatter, "user:{name}"),
            Self::Group(name) => write!(formatter, "group:{name}"),
            Self::ServiceAccount(email) => write!(formatter, "serviceAccount:{email}"),
            Self::WorkforceUser(text) | Self::WorkforceGroup(text) => text.fmt(formatter),
        }
    }
}
