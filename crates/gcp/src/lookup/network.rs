//! Checks the existing network and subnet that `gke.vpc` names.

use anyhow::anyhow;
use google_cloud_compute_v1::model::router_nat::SourceSubnetworkIpRangesToNat;
use google_cloud_compute_v1::model::{Router, RouterNat};
use ipnet::Ipv4Net;
use keelyard_cloud::sorted;
use keelyard_engine::Result;
use keelyard_spec::gke::{Gke, capacity};
use keelyard_spec::{Cluster, Diagnostic, overlap, rules};

use crate::errors::IfFound;
use crate::names::{Names, resource_path, short_name};
use crate::project::Project;

pub(super) async fn findings(
    project: &Project,
    file: &Cluster,
    gke: &Gke,
) -> Result<Vec<Diagnostic>> {
    let Some(vpc) = &gke.vpc else { return Ok(Vec::new()) };
    let (names, subnet_path) = (&project.names, project.names.subnet_path());
    let subnet = async {
        let name = vpc.subnetwork.name.as_str();
        let subnet = project.subnets().call("subnetworks.get", name, |it| {
            it.get()
                .set_project(&names.host_project)
                .set_region(&names.region)
                .set_subnetwork(name)
                .send()
        });
        project.default_if_disabled(subnet.await.if_found().map(Some)).await
    };
    let routers = async {
        let routers = project.routers().list("routers.list", &names.host_project, |it, page| {
            it.list()
                .set_project(&names.host_project)
                .set_region(&names.region)
                .set_page_token(page)
                .send()
        });
        // A user of a Shared VPC may lack the permission to list the host project's routers.
        Ok(routers.await.ok())
    };
    let (Some(subnet), routers) = futures::try_join!(Box::pin(subnet), Box::pin(routers))? else {
        return Ok(Vec::new());
    };
    let subnet = subnet.ok_or_else(|| anyhow!("the subnet {subnet_path} does not exist"))?;
    if resource_path(&subnet.network) != names.network_path() {
        return Err(anyhow!(
            "the subnet {subnet_path} is in the network {}, not in {}",
            short_name(&subnet.network),
            vpc.network.name
        )
        .into());
    }

    let parse = |range: &Option<String>| range.as_deref()?.parse::<Ipv4Net>().ok();
    let secondary = subnet
        .secondary_ip_ranges
        .iter()
        .filter_map(|it| Some((it.range_name.as_deref()?, parse(&it.ip_cidr_range)?)));
    let secondary: Vec<_> = secondary.collect();
    let range_of =
        |name: &str| secondary.iter().find(|(it, _)| *it == name).map(|(_, range)| *range);
    let mut found = Vec::new();
    for name in
        vpc.service_range.iter().chain(&vpc.pod_range).filter(|it| range_of(it.as_str()).is_none())
    {
        let help = format!(
            "its secondary ranges are [{}]",
            sorted(secondary.iter().map(|(name, _)| *name)).join(", ")
        );
        let message = format!("{subnet_path} has no secondary range {name}");
        found
            .push(Diagnostic::error(rules::SECONDARY_RANGE_MISSING, name.span, message).help(help));
    }
    let nodes = parse(&subnet.ip_cidr_range);
    found.extend(
        nodes.and_then(|range| {
            capacity::room_for_nodes(file, gke, range, Some(vpc.subnetwork.span))
        }),
    );
    found.extend(vpc.pod_range.as_ref().and_then(|name| {
        capacity::room_for_pods(file, gke, range_of(name.as_str())?, Some(name.span))
    }));
    if let Some(control_plane) = gke.control_plane_range
        && let Some(other) = secondary
            .iter()
            .map(|(_, range)| *range)
            .chain(nodes)
            .find(|it| overlap(*it, *control_plane))
    {
        let message = format!("{control_plane} overlaps the range {other} of {subnet_path}");
        found.push(
            Diagnostic::error(rules::MASTER_CIDR, control_plane.span, message)
                .help("use another /28, or leave it out"),
        );
    }
    if file.pools.values().any(|pool| !*pool.public)
        && routers.is_some_and(|all| !all.iter().any(|it| provides_nat(it, names)))
    {
        found.push(
            Diagnostic::warning(
                rules::PRIVATE_NODES_NO_NAT,
                vpc.subnetwork.span,
                format!(
                    "{subnet_path} has no Cloud NAT, so private nodes reach only Google's own registries"
                ),
            )
            .help("add a Cloud NAT gateway, or mirror every image in Artifact Registry"),
        );
    }
    Ok(found)
}

fn provides_nat(router: &Router, names: &Names) -> bool {
    let covers = |nat: &RouterNat| {
        nat.source_subnetwork_ip_ranges_to_nat
            != Some(SourceSubnetworkIpRangesToNat::ListOfSubnetworks)
            || nat.subnetworks.iter().any(|it| resource_path(&it.name) == names.subnet_path())
    };
    resource_path(&router.network) == names.network_path() && router.nats.iter().any(covers)
}
