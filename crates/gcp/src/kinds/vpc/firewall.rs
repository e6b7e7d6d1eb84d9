//! An ingress firewall rule. It belongs to the project that holds the network.

use google_cloud_compute_v1::model::firewall::{Allowed, Direction};
use google_cloud_compute_v1::model::{self, Operation};
use keelyard_cloud::{AdoptionName, sorted, unless_empty};
use keelyard_engine::{Diff, Effect, Result};
use keelyard_spec::gke::Gke;
use keelyard_spec::{FirewallRule, Ports, TrafficSource};

use super::resource::{Metadata, VpcResource};
use crate::errors::CallResult;
use crate::names::{Names, resource_path, short_name};
use crate::project::Project;

/// The source range of TCP forwarding through Identity-Aware Proxy.
/// <https://cloud.google.com/iap/docs/using-tcp-forwarding>
pub(crate) const IAP_RANGE: &str = "35.235.240.0/20";

pub(crate) struct Firewall {
    model: model::Firewall,
    adoption_name: AdoptionName,
}

impl Firewall {
    pub(crate) fn of(names: &Names, gke: &Gke, rule: &FirewallRule) -> Self {
        let sources = rule.from.iter().filter_map(|sender| match &sender.value {
            TrafficSource::Range(range) => Some(range.to_string()),
            TrafficSource::Iap => Some(IAP_RANGE.to_owned()),
            TrafficSource::ControlPlane => gke.control_plane_range.map(|range| range.to_string()),
            TrafficSource::SecurityGroup(_) => None,
        });
        let sources = sorted(sources);
        // Compute Engine treats a rule without a source as open to 0.0.0.0/0.
        // <https://github.com/hashicorp/terraform-provider-google/issues/4031>
        assert!(!sources.is_empty(), "`check` refuses a firewall rule without a source");
        let pools = rule
            .pools
            .iter()
            .flat_map(|pools| pools.iter())
            .map(|pool| names.network_tag(Some(pool.as_str())));
        let tags = rule.network_tags.iter().flat_map(|tags| tags.iter()).map(ToString::to_string);
        let targets = unless_empty(sorted(pools.chain(tags)))
            .unwrap_or_else(|| vec![names.network_tag(None)]);
        let mut allowed = Vec::<Allowed>::new();
        for ports in rule.ports.iter() {
            let (protocol, range) = match *ports {
                Ports::Range { first, last, protocol } if first == last => {
                    (protocol.to_string(), Some(first.to_string()))
                }
                Ports::Range { first, last, protocol } => {
                    (protocol.to_string(), Some(format!("{first}-{last}")))
                }
                Ports::Icmp => ("icmp".to_owned(), None),
            };
            match allowed.iter_mut().find(|it| it.ip_protocol.as_ref() == Some(&protocol)) {
                Some(same) => same.ports.extend(range.filter(|range| !same.ports.contains(range))),
                None => allowed.push(Allowed::new().set_ip_protocol(protocol).set_ports(range)),
            }
        }
        let model = model::Firewall::new()
            .set_network(names.network_path())
            .set_direction(Direction::Ingress);
        Self {
            adoption_name: AdoptionName::of(rule.cloud_name.as_ref()),
            model: model
                .set_allowed(allowed)
                .set_source_ranges(sources)
                .set_target_tags(targets)
                .set_disabled(false),
        }
    }
}

/// All firewall rules of `network`, whoever created them. The network must be in the cluster's own
/// project.
pub(crate) async fn in_network(project: &Project, network: &str) -> Result<Vec<model::Firewall>> {
    let names = &project.names;
    let mut rules = project
        .firewalls()
        .list("firewalls.list", &names.project, |it, page| {
            it.list().set_project(&names.project).set_page_token(page).send()
        })
        .await?;
    rules.retain(|rule| resource_path(&rule.network) == network);
    Ok(rules)
}

/// The open ports, spelled as in the file.
pub(crate) fn ports(rule: &model::Firewall) -> Vec<String> {
    sorted(rule.allowed.iter().flat_map(|Allowed { ip_protocol, ports, .. }| {
        let protocol = ip_protocol.clone().unwrap_or_default();
        match (&*protocol, &ports[..]) {
            ("tcp" | "udp", []) => vec![format!("0-65535/{protocol}")],
            (_, []) => vec![protocol],
            _ => ports.iter().map(|range| format!("{range}/{protocol}")).collect(),
        }
    }))
}

fn sources(rule: &model::Firewall) -> Vec<String> {
    sorted(
        [&rule.source_ranges, &rule.source_tags, &rule.source_service_accounts]
            .into_iter()
            .flatten(),
    )
}

fn targets(rule: &model::Firewall) -> Vec<String> {
    sorted(rule.target_tags.iter().chain(&rule.target_service_accounts))
}

impl VpcResource for Firewall {
    type Model = model::Firewall;

    const KIND: &'static str = "firewall";
    const IS_ADOPTABLE: bool = true;

    fn adoption_name(&self) -> AdoptionName {
        self.adoption_name.clone()
    }

    fn cloud_name(names: &Names, name: &str) -> String {
        names.qualified_name(name)
    }

    /// Lists without a name filter, because an adopted rule may have any name.
    async fn list(project: &Project) -> CallResult<Vec<Self::Model>> {
        let names = &project.names;
        project
            .firewalls()
            .list("firewalls.list", &names.host_project, |it, page| {
                it.list().set_project(&names.host_project).set_page_token(page).send()
            })
            .await
    }

    fn metadata(it: &Self::Model) -> Metadata<'_> {
        Metadata {
            link: it.self_link.as_ref(),
            description: it.description.as_deref(),
            network: it.network.as_ref(),
        }
    }

    fn diff(&self, current: Option<&Self::Model>) -> Diff {
        let mut diff = Diff::default();
        diff.field("ports", current.map(ports), Some(ports(&self.model)), Effect::InPlace);
        diff.field("from", current.map(sources), Some(sources(&self.model)), Effect::InPlace);
        diff.field(
            "networkTags",
            current.map(targets),
            Some(targets(&self.model)),
            Effect::InPlace,
        );
        if let Some(rule) = current {
            let allows_ingress =
                rule.direction != Some(Direction::Egress) && rule.denied.is_empty();
            diff.field("letsIn", Some(allows_ingress), Some(true), Effect::Replace);
            diff.field("disabled", Some(rule.disabled == Some(true)), Some(false), Effect::InPlace);
            diff.field(
                "network",
                Some(resource_path(&rule.network)),
                Some(resource_path(&self.model.network)),
                Effect::Replace,
            );
        }
        diff
    }

    async fn insert(
        &self,
        project: &Project,
        name: String,
        description: String,
    ) -> CallResult<Operation> {
        let body = self.model.clone().set_name(&name).set_description(description);
        let names = &project.names;
        project
            .firewalls()
            .call("firewalls.insert", &name, |it| {
                it.insert().set_project(&names.host_project).set_body(body.clone()).send()
            })
            .await
    }

    /// Replaces the whole rule. A patch omits empty lists, so it could not remove the source tags or
    /// service accounts that someone has added.
    async fn update(
        &self,
        project: &Project,
        current: &Self::Model,
        description: String,
    ) -> CallResult<Option<Operation>> {
        let has_same_ports = ports(current) == ports(&self.model);
        let allowed = if has_same_ports { &current.allowed } else { &self.model.allowed };
        let body = (self.model.clone().set_or_clear_name(current.name.clone()))
            .set_description(description)
            .set_allowed(allowed.clone())
            .set_destination_ranges(current.destination_ranges.clone())
            .set_or_clear_priority(current.priority)
            .set_or_clear_log_config(current.log_config.clone());
        let (names, name) = (&project.names, short_name(&current.self_link));
        project
            .firewalls()
            .call("firewalls.update", name, |it| {
                it.update()
                    .set_project(&names.host_project)
                    .set_firewall(name)
                    .set_body(body.clone())
                    .send()
            })
            .await
            .map(Some)
    }

    async fn delete(project: &Project, name: &str) -> CallResult<Operation> {
        let names = &project.names;
        project
            .firewalls()
            .call("firewalls.delete", name, |it| {
                it.delete().set_project(&names.host_project).set_firewall(name).send()
            })
            .await
    }
}
