//! Turns the cluster file into the graph of desired resources.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Result, bail};
use keelyard_addons::agones::GAME_PORTS_RULE;
use keelyard_addons::{CloudNeed, GoogleIdentity, ResourceOutput};
use keelyard_cloud::AdoptionName;
use keelyard_cloud::disks::{Disks, Provider};
use keelyard_engine::{Graph, Ref, Registered, ResourceId};
use keelyard_spec::gke::Gke;
use keelyard_spec::{Cluster, outputs};
use keelyard_target::{ApplyOptions, Data, Goal, Infrastructure, ResourceOutputs, outputs_of_pool};

use crate::kinds::CLUSTER_ID;
use crate::kinds::access::{ClusterUser, ClusterUsers};
use crate::kinds::address::{AddressSpec, Addresses};
use crate::kinds::cluster::{ClusterSpec, Clusters};
use crate::kinds::controller_resources::{self, ControllerResources};
use crate::kinds::disks::PersistentDisks;
use crate::kinds::pool::{PoolSpec, Pools};
use crate::kinds::service::{self, Services};
use crate::kinds::service_account::{self, ServiceAccounts};
use crate::kinds::vpc::VpcKind;
use crate::kinds::vpc::firewall::Firewall;
use crate::kinds::vpc::network::Network;
use crate::kinds::vpc::resource::VpcResource;
use crate::kinds::vpc::router::Router;
use crate::kinds::vpc::subnet::Subnet;
use crate::kinds::workload_identity::{IdentitySpec, WorkloadIdentities};
use crate::lookup::Lookups;
use crate::project::Project;
use crate::{labels, status};

/// The kinds that both apply and destroy register. Node pools are not among them.
struct Kinds {
    networks: Registered<VpcKind<Network>>,
    subnets: Registered<VpcKind<Subnet>>,
    routers: Registered<VpcKind<Router>>,
    firewalls: Registered<VpcKind<Firewall>>,
    addresses: Registered<Addresses>,
    accounts: Registered<ServiceAccounts>,
    clusters: Registered<Clusters>,
    users: Registered<ClusterUsers>,
    identities: Registered<WorkloadIdentities>,
}

impl Kinds {
    fn register(
        graph: &mut Graph,
        project: &Rc<Project>,
        file: &Cluster,
        gke: &Gke,
        is_destroy: bool,
    ) -> Self {
        let (labels, timeouts) = (labels::from_file(&project.names, file), &gke.timeouts);
        Self {
            networks: graph.register(VpcKind::new(project)),
            subnets: graph.register(VpcKind::new(project)),
            routers: graph.register(VpcKind::new(project)),
            firewalls: graph.register(VpcKind::new(project)),
            addresses: graph.register(Addresses {
                project: Rc::clone(project),
                labels: labels.clone(),
                timeout: *timeouts.address,
                is_destroy,
            }),
            accounts: graph.register(ServiceAccounts(Rc::clone(project))),
            users: graph.register(ClusterUsers { project: Rc::clone(project), is_destroy }),
            identities: graph.register(WorkloadIdentities(Rc::clone(project))),
            clusters: graph.register(Clusters {
                project: Rc::clone(project),
                labels,
                timeout: *timeouts.cluster,
            }),
        }
    }

    /// Adds the IAM bindings for the file's `access` and its `serviceAccounts`.
    fn add_grants(
        &self,
        graph: &mut Graph,
        file: &Cluster,
        identities: &[&GoogleIdentity],
        cluster: Ref<Clusters>,
        needs: &[ResourceId],
        outputs: &mut ResourceOutputs,
    ) {
        for user in ClusterUser::all(file) {
            graph.add(&self.users, user.member.clone(), user, needs.iter().copied());
        }
        for GoogleIdentity { namespace, service_account, rights } in identities {
            let (path, spec) = (
                format!("{namespace}/{service_account}"),
                IdentitySpec { rights: rights.clone(), cluster },
            );
            let output = ResourceOutput::Status(outputs::principal_of_service_account(&path));
            let identity = graph.add(&self.identities, path, spec, needs.iter().copied());
            outputs.add(output, move |inputs| Some(inputs.get(identity)?.principal.clone()));
        }
    }
}

pub(crate) fn describe(
    graph: &mut Graph,
    project: &Rc<Project>,
    file: &Cluster,
    gke: &Gke,
    lookups: &Lookups,
    needs_of_pods: &[CloudNeed],
    options: ApplyOptions,
) -> Result<Infrastructure> {
    let names = &project.names;
    let services = graph.register(Services(Rc::clone(project)));
    let kinds = Kinds::register(graph, project, file, gke, false);
    let pool_kind = graph.register(Pools::new(project, file, Goal::Apply(options)));
    let uses_image_streaming = file.pools.values().any(|pool| *pool.gke.image_streaming);
    // APIs are enabled one at a time, in this order.
    let apis = service::needed(file, gke).into_iter();
    let apis: BTreeMap<_, _> = apis.map(|it| (it, graph.add(&services, it, (), []).id())).collect();
    let enabled = |names: [&str; 2]| names.map(|it| apis.get(it).copied()).into_iter().flatten();
    let compute = apis[service::COMPUTE];
    let mut needs = Vec::new();
    let email = if let Some(email) = &gke.service_account.email {
        email.to_string()
    } else {
        let apis = enabled([service::IAM, service::RESOURCE_MANAGER]);
        let id = gke
            .service_account
            .name
            .as_ref()
            .map_or_else(|| names.service_account_id(), ToString::to_string);
        needs.push(
            graph
                .add(
                    &kinds.accounts,
                    &id,
                    service_account::roles(&gke.service_account, uses_image_streaming),
                    apis,
                )
                .id(),
        );
        names.service_account_email(&id)
    };

    needs.extend(enabled([service::CONTAINER, service::IMAGE_STREAMING]));

    let (mut network, mut router) = (compute, None);
    if gke.vpc.is_none() {
        network = graph.add(&kinds.networks, &names.cluster, Network, [compute]).id();
        let subnet = graph.add(&kinds.subnets, &names.cluster, Subnet::of(file), [network]).id();
        needs.push(subnet);
        router = Some(graph.add(&kinds.routers, &names.cluster, Router, [subnet]).id());
    }
    let mut rules: Vec<_> = file.firewall.iter().map(|(name, it)| (name.as_str(), it)).collect();
    let mut identities = Vec::new();
    for need in needs_of_pods {
        match need {
            CloudNeed::Ports(ports) => rules.push((ports.name, &ports.rule)),
            CloudNeed::GoogleIdentity(it) => identities.push(it),
            CloudNeed::Identity(it) => bail!("GKE cannot provide the IAM role {}", it.purpose),
            CloudNeed::LogGroup(it) => bail!("GKE cannot provide the log group {}", it.name),
        }
    }
    let mut outputs = ResourceOutputs::default();
    for (name, address) in gke.addresses.iter() {
        let adoption_name = AdoptionName::of(address.cloud_name.as_ref());
        let spec = AddressSpec { name: name.to_string(), scope: address.scope, adoption_name };
        let address = graph.add(&kinds.addresses, name.as_str(), spec, [compute]);
        let name = name.to_string();
        outputs.add_status(outputs::of_address(&name), move |inputs| {
            Some(status::address_outputs(&name, inputs.get(address)?))
        });
    }

    let pools = file.pools.iter().map(|(name, pool)| {
        PoolSpec::of(names, file, gke, lookups, (name.as_str(), pool), &email).with_options(options)
    });
    let pools: Vec<_> = pools.collect();
    let spec = ClusterSpec::of(names, file, gke, lookups, &pools);
    let added =
        graph.add(&kinds.clusters, &names.cluster, spec, needs.iter().copied().chain([network]));
    let (cluster, shared) = (added.id(), Rc::clone(project));
    outputs.add_status(outputs::GKE_CLUSTER, move |inputs| {
        Some(status::cluster_outputs(&shared.names, inputs.get(added)?))
    });
    let pools = pools.into_iter().map(|spec| {
        let (name, project) = (spec.name.clone(), Rc::clone(project));
        let pool = graph.add(&pool_kind, &name, spec, [cluster]);
        let own = name.clone();
        outputs.add_status(
            outputs::GKE_POOL.map(|it| outputs::of_pool(&name, it)),
            move |inputs| {
                Some(outputs_of_pool(
                    &own,
                    &status::pool_outputs(&project.names, &own, inputs.get(pool)?),
                ))
            },
        );
        (name, pool.id())
    });
    let pools: Vec<_> = pools.collect();
    let for_iam: Vec<_> =
        enabled([service::RESOURCE_MANAGER, service::IAM]).chain([cluster]).collect();
    kinds.add_grants(graph, file, &identities, added, &for_iam, &mut outputs);
    for (name, rule) in rules {
        // An adopted firewall rule is in use, so it may target the new network tags only once the nodes
        // have them. The game ports close on a pool only once they are no longer needed as the sign
        // that its maintenance exclusion is keelyard's.
        let awaited = pools.iter().filter(|(pool, _)| {
            rule.cloud_name.is_some()
                || name == GAME_PORTS_RULE && lookups.exclusions_to_end.contains(pool)
        });
        let needs = awaited.map(|(_, id)| *id).chain([network]);
        graph.add(&kinds.firewalls, name, Firewall::of(names, gke, rule), needs);
    }
    // Add-ons wait for the router too, because private nodes pull images through its Cloud NAT.
    let api = [cluster].into_iter().chain(router).collect();
    Ok(Infrastructure { api, outputs, balancer: Some(project.prices.load_balancer()) })
}

/// Registers the kinds that a destroy deletes. GKE deletes the node pools together with their cluster.
pub(crate) fn describe_destroy(
    graph: &mut Graph,
    project: &Rc<Project>,
    file: &Cluster,
    gke: &Gke,
    data: Data,
) {
    Kinds::register(graph, project, file, gke, true);
    graph.register(Disks { provider: PersistentDisks(Rc::clone(project)), data });
    graph.register(ControllerResources(Rc::clone(project)));
    for kind in [
        service_account::KIND,
        crate::kinds::address::KIND,
        Router::KIND,
        Firewall::KIND,
        PersistentDisks::KIND,
    ] {
        graph.delete_in_order(CLUSTER_ID, kind);
    }
    graph.delete_in_order(controller_resources::ID, crate::kinds::address::KIND);
}
