//! A cluster's network, subnet and IP ranges. With Shared VPC, the network belongs to another
//! project.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::location_of;
use crate::google::catalogue::region_of;
use crate::google::cloud::Cloud;
use crate::google::compute::{self, parse_range, ranges_in, ranges_overlap};
use crate::google::fault::{Fault, ensure, failed_precondition};
use crate::google::fields::Fields;
use crate::google::names::{name_of, path_of, project_of, segment};
use crate::google::resource::{Kind, Phase, Resource};
use crate::members::{Members, push, retain};

/// The address space from which GKE picks a secondary range when the request gives none.
const PRIVATE_SPACE: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 8);
/// The default range for Kubernetes Services, which GKE manages outside any subnet.
const MANAGED_SERVICE_RANGE: &str = "34.118.224.0/20";

/// For the pod and Service ranges: the prefix of the range's fields, and the word in the name that
/// GKE gives the range.
const RANGES: [(&str, &str); 2] = [("cluster", "pods"), ("services", "services")];

/// Validates and fills in a new cluster's network settings. Returns the secondary ranges that GKE
/// has to add to the subnet.
pub(super) fn normalize(
    cloud: &Cloud,
    path: &str,
    cluster: &mut Value,
) -> Result<Vec<Value>, Fault> {
    let subnet = find_subnet(cloud, path, cluster)?;
    let network = path_of(subnet.body.text("network"));
    cluster.put("network", name_of(network));
    cluster.put("subnetwork", name_of(&subnet.path));
    cluster.put("networkConfig.network", network);
    cluster.put("networkConfig.subnetwork", subnet.path.as_str());
    let is_routes_based = cluster.is_set("ipAllocationPolicy.useRoutes");
    cluster.put("ipAllocationPolicy.useIpAliases", !is_routes_based);
    cluster.set_default("ipAllocationPolicy.stackType", "IPV4");

    let mut taken = ranges_in(cloud, network);
    if let Some(block) = cluster.optional("privateClusterConfig.masterIpv4CidrBlock") {
        let range = parse_range(block)?;
        ensure!(
            range.prefix_len() == 28,
            Fault::invalid(format!("The master CIDR {block} must be a /28."))
        );
        reserve_range(&mut taken, range, path)?;
    }
    let mut added = Vec::new();
    for (field, purpose) in RANGES {
        let name_field = format!("ipAllocationPolicy.{field}SecondaryRangeName");
        let block_field = format!("ipAllocationPolicy.{field}Ipv4CidrBlock");
        let block = match (cluster.optional(&name_field), cluster.optional(&block_field)) {
            (Some(name), _) => secondary_range(subnet, name)?.to_owned(),
            (None, None) if purpose == "services" => MANAGED_SERVICE_RANGE.to_owned(),
            (None, wanted) if is_routes_based => {
                choose_range(&taken, wanted.unwrap_or("/14"))?.to_string()
            }
            (None, wanted) => {
                ensure!(
                    project_of(network) == project_of(path),
                    Fault::invalid(
                        "A cluster in a Shared VPC must name existing secondary ranges."
                    )
                );
                let range = choose_range(&taken, wanted.unwrap_or("/14"))?;
                reserve_range(&mut taken, range, path)?;
                let name = managed_range_name(cluster, purpose);
                added.push(json!({"rangeName": name, "ipCidrRange": range.to_string()}));
                cluster.put(&name_field, name);
                range.to_string()
            }
        };
        cluster.put(&block_field, block.as_str());
        cluster.put(&format!("ipAllocationPolicy.{field}Ipv4Cidr"), block.as_str());
        cluster.put(&format!("{field}Ipv4Cidr"), block);
    }
    ensure!(
        cluster["clusterIpv4Cidr"] != cluster["servicesIpv4Cidr"],
        Fault::invalid("Pods and services must use different secondary ranges.")
    );
    Ok(added)
}

fn find_subnet<'a>(cloud: &'a Cloud, path: &str, cluster: &Value) -> Result<&'a Resource, Fault> {
    let (project, region) = (project_of(path), region_of(location_of(path)));
    let ready = |kind: Kind, path: &str| {
        let found = (cloud.all(kind).find(|found| found.path == path)).ok_or_else(|| {
            Fault::invalid(format!("The {} \"{path}\" does not exist.", kind.name()))
        })?;
        ensure!(
            matches!(found.phase, Phase::Ready | Phase::Changing),
            failed_precondition(format!("The resource '{path}' is not ready"))
        );
        Ok(found)
    };
    let network = cluster.optional("network").unwrap_or("default");
    let network = compute::resolve(network, &format!("projects/{project}/global/networks"));
    ready(Kind::Network, &network)?;
    let subnet = cluster.optional("subnetwork").unwrap_or(name_of(&network));
    let subnet =
        compute::resolve(subnet, &format!("projects/{project}/regions/{region}/subnetworks"));
    let subnet = ready(Kind::Subnetwork, &subnet)?;
    ensure!(
        path_of(subnet.body.text("network")) == network && segment(&subnet.path, 3) == region,
        Fault::invalid(format!(
            "The subnetwork \"{}\" is not in network \"{network}\" and region {region}.",
            subnet.path
        ))
    );
    Ok(subnet)
}

pub(super) fn secondary_range<'a>(subnet: &'a Resource, name: &str) -> Result<&'a str, Fault> {
    let range =
        subnet.body.list("secondaryIpRanges").iter().find(|range| range["rangeName"] == name);
    range.map(|range| range.text("ipCidrRange")).ok_or_else(|| {
        Fault::invalid(format!(
            "Secondary range \"{name}\" does not exist in subnetwork \"{}\".",
            subnet.path
        ))
    })
}

/// `wanted` is a whole range, or only a size such as `/14`.
fn choose_range(taken: &[(Ipv4Net, String)], wanted: &str) -> Result<Ipv4Net, Fault> {
    let Some(size) = wanted.strip_prefix('/') else { return parse_range(wanted) };
    let candidates = size.parse().ok().and_then(|size| PRIVATE_SPACE.subnets(size).ok());
    (candidates.into_iter().flatten())
        .find(|range| taken.iter().all(|(other, _)| !ranges_overlap(*range, *other)))
        .ok_or_else(|| Fault::invalid(format!("The network has no free range of size {wanted}.")))
}

fn reserve_range(
    taken: &mut Vec<(Ipv4Net, String)>,
    range: Ipv4Net,
    cluster: &str,
) -> Result<(), Fault> {
    if let Some((other, owner)) = taken.iter().find(|(other, _)| ranges_overlap(range, *other)) {
        return Err(Fault::invalid(format!(
            "The range {range} overlaps with {other} of \"{owner}\"."
        )));
    }
    taken.push((range, cluster.to_owned()));
    Ok(())
}

fn managed_range_name(cluster: &Value, purpose: &str) -> String {
    format!("gke-{}-{purpose}-{:.8}", cluster.text("name"), cluster.text("id"))
}

pub(super) fn add_ranges(cloud: &mut Cloud, cluster: &Value, ranges: Vec<Value>) {
    cloud.edit(cluster.text("networkConfig.subnetwork"), |subnet| {
        for range in ranges {
            push(&mut subnet.body["secondaryIpRanges"], range);
        }
    });
}

pub(super) fn remove_managed_ranges(cloud: &mut Cloud, cluster: &Value) {
    let names = RANGES.map(|(_, purpose)| managed_range_name(cluster, purpose));
    cloud.edit(cluster.text("networkConfig.subnetwork"), |subnet| {
        retain(&mut subnet.body["secondaryIpRanges"], |range| {
            names.iter().all(|name| range["rangeName"] != *name)
        });
    });
}
