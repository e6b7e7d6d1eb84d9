//! The VPC, the subnets of each node group, and the API's endpoints.

use std::collections::{BTreeSet, HashMap};

use keelyard_spec::eks::Region;

use super::cluster::Cluster;
use super::pools::Pool;
use super::reader::Key;
use crate::value::Value;

const DEFAULT_RANGE: &str = "192.168.0.0/16";
pub(super) const EVERYWHERE: &str = "0.0.0.0/0";

pub(super) struct Network {
    /// The keys under `eks`.
    pub(super) settings: Vec<(&'static str, Value)>,
    /// `network.nodes`.
    pub(super) nodes: Value,
    /// The VPC's range, which is `Null` if the file does not give that of an existing VPC.
    pub(super) range: Value,
    is_existing: bool,
    /// What a pool selects a subnet by: its ID in an existing VPC, and otherwise its zone. The keys are
    /// the subnet's name and its ID, each with whether it is public, since the tiers may share names.
    subnets: HashMap<(String, bool), Value>,
}

/// Where the nodes of a group run.
pub(super) struct Location {
    pub(super) public: Value,
    pub(super) zones: Value,
    pub(super) subnets: Value,
}

impl Network {
    pub(super) fn read(config: Key<'_>, cluster: &Cluster) -> Self {
        let vpc = config.get("vpc");
        let tiers = [false, true].map(|is_public| {
            vpc.get(if is_public { "subnets.public" } else { "subnets.private" }).members()
        });
        let is_existing =
            vpc.get("id").is_set() || tiers.iter().flatten().any(|(_, it)| it.get("id").is_set());
        let (mut subnets, mut selectors) = (HashMap::new(), [Vec::new(), Vec::new()]);
        for (tier, is_public) in tiers.into_iter().zip([false, true]) {
            for (name, key) in tier {
                let selector = if is_existing { subnet_id(key) } else { subnet_zone(name, key) };
                let id = selector.string().filter(|_| is_existing);
                let names = id.into_iter().chain([name.to_owned()]);
                subnets.extend(names.map(|it| ((it, is_public), selector.clone())));
                selectors[usize::from(is_public)].push(selector);
            }
        }
        let range = vpc.get("cidr").value();
        if is_existing {
            // eksctl ignores the NAT gateway of an existing VPC.
            nat_key(vpc).ignore();
            let [private, public] = selectors;
            let of_control_plane = control_plane_subnets(vpc, &private, &public);
            let id = vpc
                .get("id")
                .value()
                .or(vpc.get("id").missing("the file has no `vpc.id`, which eksctl looks up"));
            let vpc = Value::map([
                ("id", id),
                ("privateSubnets", private.into()),
                ("publicSubnets", public.into()),
                ("controlPlaneSubnets", of_control_plane),
            ]);
            let settings = vec![("vpc", vpc)];
            return Self { settings, nodes: Value::Null, range, is_existing, subnets };
        }
        let zones = zones(config, &selectors.concat(), cluster);
        let (settings, range) =
            (vec![("zones", zones), ("nat", nat(vpc))], range.or(DEFAULT_RANGE));
        Self { settings, nodes: range.clone().unless("10.0.0.0/16"), range, is_existing, subnets }
    }

    /// eksctl accepts private nodes in a VPC without NAT, although they cannot join.
    pub(super) fn suit(&mut self, config: Key<'_>, pools: &[Pool]) {
        let has_private = pools.iter().any(|it| it.settings["public"].is("false"));
        for (_, nat) in self.settings.iter_mut().filter(|(_, it)| has_private && it.is("none")) {
            *nat = Value::Null;
            nat_key(config.get("vpc")).skip("private nodes need a NAT gateway to join the cluster");
        }
    }

    pub(super) fn location(&self, group: Key<'_>) -> Location {
        let mut public = match group.get("privateNetworking").boolean().or(false) {
            Value::Bool(is_private) => Value::Bool(!is_private),
            unknown => unknown,
        };
        let named = group.get("subnets").items();
        if named.is_empty() {
            let zones = group.get("availabilityZones").values().into();
            return Location { public, zones, subnets: Value::Null };
        }
        let (mut selectors, prefers_public) = (Vec::new(), public.is("true"));
        for key in named {
            let spellings = [key.raw().map(str::to_owned), key.peek()];
            let in_tier = |is_public| {
                let mut keys = spellings.iter().flatten();
                keys.find_map(|it| self.subnets.get_key_value(&(it.clone(), is_public)))
            };
            let selector = match in_tier(prefers_public).or_else(|| in_tier(!prefers_public)) {
                Some(((_, is_public), selector)) => {
                    key.ignore();
                    if *is_public && !prefers_public {
                        key.note("is a public subnet, so the nodes are public despite `privateNetworking`");
                    }
                    public = (*is_public).into();
                    selector.clone()
                }
                None if self.is_existing => key.value(),
                None => key.missing("the file has no `vpc` with this subnet, so give its zone"),
            };
            selectors.push(selector);
        }
        if self.is_existing {
            Location { public, zones: Value::Null, subnets: selectors.into() }
        } else {
            Location { public, zones: selectors.into(), subnets: Value::Null }
        }
    }
}

/// By default, eksctl gives the control plane all the subnets, and keelyard only the private ones.
fn control_plane_subnets(vpc: Key<'_>, private: &[Value], public: &[Value]) -> Value {
    let listed = vpc.get("controlPlaneSubnetIDs").values();
    if !listed.is_empty() {
        return listed.into();
    }
    let is_private = vpc.get("controlPlaneOnPrivateSubnets").is_true();
    let subnets = if is_private { private.to_vec() } else { [public, private].concat() };
    if subnets.len() < 2 {
        return vpc.lacking("the control plane needs subnets in two zones");
    }
    (subnets != private && subnets != public).then_some(subnets).into()
}

fn subnet_id(subnet: Key<'_>) -> Value {
    // These only describe a subnet that exists.
    subnet.get("az").ignore();
    subnet.get("cidr").ignore();
    let id = subnet.get("id");
    id.value().or(id.missing("eksctl looks up a subnet that has no `id`"))
}

/// A subnet without `az` is named after its zone.
fn subnet_zone(name: &str, subnet: Key<'_>) -> Value {
    subnet.get("cidr").skip("keelyard divides the VPC's range among the subnets itself");
    let named = subnet.reader.variables.expand(name);
    let named = named.map_or_else(|reason| subnet.get("az").missing(reason), Value::from);
    subnet.get("az").value().or(named)
}

fn zones(config: Key<'_>, of_subnets: &[Value], cluster: &Cluster) -> Value {
    let listed = config.get("availabilityZones").values();
    if !listed.is_empty() {
        return listed.into();
    }
    if !of_subnets.is_empty() {
        return Value::List(of_subnets.to_vec()).when_known(|_| {
            let distinct: BTreeSet<_> = of_subnets.iter().filter_map(Value::as_str).collect();
            Vec::from_iter(distinct)
        });
    }
    // eksctl takes three zones, but two in us-east-1. Most accounts have only two in us-west-1.
    let region = cluster.region.as_ref().map(Region::as_str);
    (!matches!(region, Some("us-east-1" | "us-west-1"))).then_some(3).into()
}

fn nat_key(vpc: Key<'_>) -> Key<'_> {
    vpc.get("nat.gateway").or(vpc.get("natGateway"))
}

fn nat(vpc: Key<'_>) -> Value {
    let key = nat_key(vpc);
    key.value().with_string(|mode| match mode {
        "Single" => Value::Null,
        "HighlyAvailable" => "per-zone".into(),
        "Disable" => "none".into(),
        _ => key.missing("the NAT gateway must be `Single`, `HighlyAvailable` or `Disable`"),
    })
}

/// By default, eksctl's API has only a public endpoint, which is open to everyone.
pub(super) fn api(config: Key<'_>) -> Value {
    let (vpc, isolation) = (config.get("vpc"), config.get("privateCluster"));
    let endpoints = vpc.get("clusterEndpoints");
    let is_isolated = isolation.get("enabled").boolean().or(false);
    // These two do nothing in any other cluster, and the note below covers them in a private one.
    isolation.get("additionalEndpointServices").ignore();
    isolation.get("skipEndpointCreation").ignore();
    if is_isolated.is("true") {
        isolation.note(
            "gives only a private API: keelyard does not support creating VPC endpoints, so a VPC \
             that it creates has a route to the internet",
        );
        endpoints.skip("a private cluster has only the private endpoint");
        return Value::Null;
    }

    let public = is_isolated.when_known(|_| endpoints.get("publicAccess").boolean().or(true));
    let private = endpoints.get("privateAccess");
    if public.is("false") {
        return Value::map([("private", private.boolean().unless("true"))]);
    }
    let mut allow = vpc.get("publicAccessCIDRs").values();
    if allow.iter().any(|it| it.is(EVERYWHERE)) {
        allow.clear();
    }
    // With `allow` and no private endpoint, new nodes could not reach the API.
    let private = private.boolean().or(!allow.is_empty()).unless("true");
    Value::map([("public", public), ("private", private), ("allow", allow.into())])
}
