//! The nodes' subnet, with secondary ranges for pods and Services.

use google_cloud_compute_v1::model::{
    Operation, Subnetwork, SubnetworkSecondaryRange, SubnetworksSetPrivateIpGoogleAccessRequest,
};
use ipnet::Ipv4Net;
use keelyard_cloud::fixed_at_creation;
use keelyard_engine::{Diff, Effect};
use keelyard_spec::Cluster;
use keelyard_spec::gke::Gke;

use super::resource::{Metadata, VpcResource};
use crate::errors::CallResult;
use crate::names::short_name;
use crate::project::Project;

/// The names of the secondary ranges.
pub(crate) const PODS: &str = "pods";
pub(crate) const SERVICES: &str = "services";

pub(crate) struct Subnet {
    nodes: Ipv4Net,
    secondary: [(&'static str, Option<Ipv4Net>); 2],
}

pub(crate) fn secondary_range(subnet: &Subnetwork, name: &str) -> Option<String> {
    let mut ranges = subnet.secondary_ip_ranges.iter();
    ranges.find(|it| it.range_name.as_deref() == Some(name))?.ip_cidr_range.clone()
}

impl Subnet {
    pub(crate) fn of(file: &Cluster) -> Self {
        let network = file.network.clone().unwrap_or_default();
        let [nodes, pods, services] =
            [network.nodes, network.pods, network.services].map(|it| it.map(|range| range.value));
        Self {
            nodes: nodes.unwrap_or(Gke::DEFAULT_NODES),
            secondary: [(PODS, pods.or(Some(Gke::DEFAULT_PODS))), (SERVICES, services)],
        }
    }
}

impl VpcResource for Subnet {
    type Model = Subnetwork;

    const KIND: &'static str = "subnet";

    async fn list(project: &Project) -> CallResult<Vec<Subnetwork>> {
        let names = &project.names;
        project
            .subnets()
            .list("subnetworks.list", &names.project, |it, page| {
                it.list()
                    .set_project(&names.project)
                    .set_region(&names.region)
                    .set_filter(names.list_filter())
                    .set_page_token(page)
                    .send()
            })
            .await
    }

    fn metadata(it: &Subnetwork) -> Metadata<'_> {
        Metadata {
            link: it.self_link.as_ref(),
            description: it.description.as_deref(),
            network: it.network.as_ref(),
        }
    }

    fn diff(&self, current: Option<&Subnetwork>) -> Diff {
        let mut diff = Diff::default();
        diff.field(
            "network.nodes",
            current.and_then(|it| it.ip_cidr_range.clone()),
            Some(self.nodes.to_string()),
            fixed_at_creation(),
        );
        for (name, wanted) in self.secondary {
            diff.field(
                format!("network.{name}"),
                current.and_then(|it| secondary_range(it, name)),
                wanted.map(|it| it.to_string()),
                fixed_at_creation(),
            );
        }
        if let Some(subnet) = current {
            diff.field(
                "privateGoogleAccess",
                subnet.private_ip_google_access,
                Some(true),
                Effect::InPlace,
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
        let names = &project.names;
        let ranges = self.secondary.iter().filter_map(|(name, range)| {
            Some(
                SubnetworkSecondaryRange::new()
                    .set_range_name(*name)
                    .set_ip_cidr_range(range.as_ref()?.to_string()),
            )
        });
        let body = (Subnetwork::new().set_name(&name).set_description(description))
            .set_network(names.network_path())
            .set_ip_cidr_range(self.nodes.to_string())
            .set_secondary_ip_ranges(ranges)
            .set_private_ip_google_access(true);
        project
            .subnets()
            .call("subnetworks.insert", &name, |it| {
                it.insert()
                    .set_project(&names.project)
                    .set_region(&names.region)
                    .set_body(body.clone())
                    .send()
            })
            .await
    }

    async fn update(
        &self,
        project: &Project,
        current: &Subnetwork,
        _: String,
    ) -> CallResult<Option<Operation>> {
        let (names, name) = (&project.names, short_name(&current.self_link));
        let body =
            SubnetworksSetPrivateIpGoogleAccessRequest::new().set_private_ip_google_access(true);
        project
            .subnets()
            .call("subnetworks.setPrivateIpGoogleAccess", name, |it| {
                it.set_private_ip_google_access()
                    .set_project(&names.project)
                    .set_region(&names.region)
                    .set_subnetwork(name)
                    .set_body(body.clone())
                    .send()
            })
            .await
            .map(Some)
    }

    async fn delete(project: &Project, name: &str) -> CallResult<Operation> {
        let names = &project.names;
        project
            .subnets()
            .call("subnetworks.delete", name, |it| {
                it.delete()
                    .set_project(&names.project)
                    .set_region(&names.region)
                    .set_subnetwork(name)
                    .send()
            })
            .await
    }
}
