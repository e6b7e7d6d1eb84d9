//! The permissions that a role gets beyond its managed policies.

use keelyard_spec_derive::Setting;

use super::{Arn, InlinePolicy};
use crate::read::{Section, Setting, parsed, section};
use crate::shape::Shape;
use crate::yaml::{Entry, Node, Value};
use crate::{Diagnostic, Diagnostics, Narrowed, Spanned, rules};

#[derive(Clone, Debug, Default, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Permissions {
    /// An IAM policy to embed in the role.
    pub inline_policy: Option<Spanned<InlinePolicy>>,
    /// The [presets](identities.md#presets) whose permissions the role gets. Write a list of their
    /// names, or a map from each name to its settings.
    pub presets: Option<Spanned<PresetList>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PresetList(pub Presets);

/// The permissions that well-known programs need.
#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks, shared = "Presets")]
pub struct Presets {
    /// Lets ExternalDNS change records in Route 53.
    #[setting(key = "external-dns")]
    pub external_dns: Option<HostedZones>,
    /// Lets cert-manager solve DNS-01 challenges in Route 53.
    #[setting(key = "cert-manager")]
    pub cert_manager: Option<HostedZones>,
    /// Lets the External Secrets Operator read from Secrets Manager and Parameter Store.
    #[setting(key = "external-secrets")]
    pub external_secrets: Option<ExternalSecrets>,
    /// Lets the EFS CSI driver manage access points.
    pub efs: Option<NoSettings>,
    /// Lets the FSx for Lustre CSI driver manage file systems.
    pub fsx: Option<NoSettings>,
    /// Lets the X-Ray daemon send traces.
    pub xray: Option<NoSettings>,
    /// Lets a build push images to ECR.
    #[setting(key = "ecr-push")]
    pub ecr_push: Option<Repositories>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct HostedZones {
    /// The IDs of the hosted zones that the role may change. If unset, all of the account's.
    pub zones: Option<Narrowed<HostedZoneId>>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct ExternalSecrets {
    /// The names or ARNs of the secrets that the role may read, in which `*` is a wildcard. If
    /// neither this nor `parameters` is set, the role may read all of both in the region.
    pub secrets: Option<Narrowed<ResourcePattern>>,
    /// The names or ARNs of the parameters that the role may read, in which `*` is a wildcard.
    pub parameters: Option<Narrowed<ResourcePattern>>,
    /// The ARNs of the customer managed KMS keys that encrypt those secrets and parameters.
    pub kms_keys: Vec<Arn>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Repositories {
    /// The names or ARNs of the repositories that the role may push to, in which `*` is a wildcard.
    /// If unset, all of those in the region.
    pub repositories: Option<Narrowed<ResourcePattern>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NoSettings;

impl Section for NoSettings {
    fn from_keys(_: &mut crate::read::Keys<'_>) -> Option<Self> {
        Some(Self)
    }

    fn keys() -> Vec<crate::shape::Key> {
        Vec::new()
    }
}

impl Setting for NoSettings {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        section(node, report)
    }

    fn shape() -> Shape {
        Shape::Section(Self::keys())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct HostedZoneId(pub String);

impl Setting for HostedZoneId {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |text| {
            let id = text.rsplit_once("hostedzone/").map_or(text, |(_, id)| id);
            let is_id = (1..=32).contains(&id.len())
                && id.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit());
            is_id.then(|| Self(id.to_owned())).ok_or("write the zone's ID, and not its domain")
        })
    }

    fn shape() -> Shape {
        Shape::Text("a hosted zone ID")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ResourcePattern {
    Arn(Arn),
    Name(String),
}

impl Setting for ResourcePattern {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |text| {
            let is_allowed = |it: char| it.is_ascii_alphanumeric() || "/_+=.@-*?".contains(it);
            let name = (!text.is_empty() && text.chars().all(is_allowed)).then(|| text.to_owned());
            (name.map(Self::Name).or_else(|| text.parse().ok().map(Self::Arn)))
                .ok_or("write a name such as `shop/*`, or an ARN")
        })
    }

    fn shape() -> Shape {
        Shape::Text("a name or an ARN")
    }
}

impl Setting for PresetList {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        let items = match &node.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(node),
        };
        let mut entries = Vec::<Entry>::new();
        for item in items {
            let named = item.text().map(|name| Entry {
                key: Spanned { value: name.into(), span: item.span },
                node: Node { value: Value::Null, span: item.span },
                resets: false,
            });
            for entry in named.into_iter().chain(item.entries().iter().cloned()) {
                if let Some(first) = entries.iter().find(|it| it.key == entry.key) {
                    report.push(
                        Diagnostic::error(rules::DUPLICATE_KEY, entry.key.span, "duplicate preset")
                            .related(first.key.span, "first listed here")
                            .help("remove one of the two"),
                    );
                }
                entries.push(entry);
            }
            if matches!(item.value, Value::List(_)) {
                return crate::read::mismatch::<Self, _>(item, report);
            }
        }
        Presets::read(&Node { value: Value::Map(entries.into()), span: node.span }, report)
            .map(Self)
    }

    fn shape() -> Shape {
        let names = Shape::Choice(Presets::keys().iter().map(|key| key.name).collect());
        let item = Shape::Either(vec![names, Presets::shape()]);
        Shape::Either(vec![Shape::List(item.into()), Presets::shape()])
    }
}
