//! The managed add-ons, and the IAM roles and log groups that any add-on needs.

use std::cell::RefCell;
use std::rc::Rc;

use keelyard_addons::{
    Bundle, CloudNeed, ManagedStage, ResourceOutput, WorkloadIdentity, has_node_for_dns,
};
use keelyard_engine::{Inputs, Ref, Registered, ResourceId};
use keelyard_spec::addons::Identity;
use keelyard_spec::eks::CoreAddon;
use keelyard_spec::outputs::role_of_service_account;
use keelyard_target::Coverage;

use super::builder::{Builder, RolePermissions, ipv6_statement};
use super::pools::PoolInputs;
use crate::clients::eks::cluster::LiveCluster;
use crate::kinds::addon::{AddonSpec, Addons};
use crate::kinds::link::Link;
use crate::kinds::log_group::LogGroupSpec;
use crate::kinds::oidc_provider::OidcProviders;
use crate::kinds::pod_identity::{AssociationSpec, Associations};
use crate::kinds::role::LiveRole;
use crate::kinds::trust_policy::TrustPolicy;
use crate::lookup::Lookups;

/// The kinds whose resources EKS deletes together with the cluster.
pub(super) struct AddonKinds {
    addons: Registered<Addons>,
    associations: Registered<Associations>,
}

impl Builder<'_> {
    pub(super) fn register_addon_kinds(
        &mut self,
        bundle: &Bundle,
        is_in_adopted_cluster: bool,
    ) -> AddonKinds {
        let (account, tags, coverage) = (self.account, &self.tags, self.goal.coverage());
        AddonKinds {
            addons: self.graph.register(Addons {
                account: Rc::clone(account),
                tags: tags.clone(),
                wanted: bundle.managed.clone(),
                coverage,
                is_in_adopted_cluster,
                has_node_for_dns: has_node_for_dns(self.file),
                unchecked: RefCell::default(),
            }),
            associations: self.graph.register(Associations {
                account: Rc::clone(account),
                tags: tags.clone(),
                precede_pods: coverage == Coverage::Full,
            }),
        }
    }

    /// Adds the managed add-ons in their order. `pools` adds the pools between those that nodes
    /// need and those that need nodes.
    pub(super) fn addons(
        &mut self,
        bundle: &Bundle,
        cluster: &Link<LiveCluster>,
        lookups: &Lookups,
        pools: impl FnOnce(&mut Self, &PoolInputs<'_>) -> Vec<ResourceId>,
    ) {
        let kinds = self.register_addon_kinds(bundle, lookups.is_adopted);
        let (mut provider, mut roles) = (None, Vec::new());
        let (mut log_groups, mut open_ports) = (Vec::new(), Vec::new());
        for need in &bundle.needs {
            match need {
                CloudNeed::Identity(identity) => {
                    let role = self.workload_role(identity, cluster, lookups, &mut provider);
                    let (link, purpose) = (role.clone(), &identity.purpose);
                    let arn = move |inputs: Inputs<'_>| link.known(inputs).cloned();
                    let of_account = ResourceOutput::Status(role_of_service_account(purpose));
                    self.outputs.add(of_account, arn.clone());
                    self.outputs.add(ResourceOutput::Role(purpose.clone()), arn);
                    roles.push((identity.as_ref().clone(), role));
                }
                // Only a file for GKE has these.
                CloudNeed::GoogleIdentity(_) => {}
                CloudNeed::LogGroup(group) => log_groups.push(group),
                CloudNeed::Ports(ports) => open_ports.push(ports),
            }
        }

        let sources_of_outputs = self.graph.resources();
        let minor = lookups.existing.as_ref().map_or(self.file.kubernetes.minor, |it| it.minor);
        let add = |builder: &mut Self, stage, earlier: &mut Vec<ResourceId>| {
            let (needs, mut cni) = (earlier.clone(), None);
            for wanted in bundle.managed.iter().filter(|it| it.stage == stage) {
                let role =
                    roles.iter().find(|(it, _)| it.managed_addon.as_ref() == Some(&wanted.name));
                let mut needs: Vec<_> =
                    needs.iter().copied().chain(role.and_then(|(_, link)| link.need())).collect();
                if wanted.values_from.outputs().next().is_some() {
                    needs.extend(&sources_of_outputs);
                }
                let spec = AddonSpec {
                    wanted: wanted.clone(),
                    minor,
                    updates_unpinned: builder.latest_amis.is_some(),
                    is_in_running_cluster: lookups.has_cluster,
                    role: role.cloned(),
                    outputs: builder.outputs.clone(),
                };
                let added = builder.graph.add(&kinds.addons, &wanted.name, spec, needs).id();
                cni = cni.or((wanted.name == CoreAddon::VpcCni.as_str()).then_some(added));
                earlier.push(added);
            }
            cni
        };
        let mut earlier: Vec<_> = cluster.need().into_iter().chain(provider.map(Ref::id)).collect();
        add(self, ManagedStage::Credentials, &mut earlier);
        // The CNI policy moves between the nodes' roles and the plugin's own. Whichever role gains
        // it changes first.
        let node_roles = if self.file.addons.managed.has_cni_role() {
            let cni = add(self, ManagedStage::BeforeNodes, &mut earlier);
            self.node_roles(bundle, lookups, cni.filter(|_| lookups.has_cluster))
        } else {
            let node_roles = self.node_roles(bundle, lookups, None);
            earlier.extend(node_roles.values().filter_map(|(link, _)| link.need()));
            add(self, ManagedStage::BeforeNodes, &mut earlier);
            node_roles
        };
        let nodes = pools(
            self,
            &PoolInputs { roles: &node_roles, open_ports: &open_ports, earlier: &earlier },
        );
        earlier.extend(nodes);
        add(self, ManagedStage::Dns, &mut earlier);
        add(self, ManagedStage::Last, &mut earlier);

        for (role, link) in roles.into_iter().filter(|(it, _)| it.managed_addon.is_none()) {
            if role.settings.identity == Identity::PodIdentity {
                let (namespace, service_account) =
                    (role.namespace.clone(), role.service_account.clone());
                let (name, needs) =
                    (format!("{namespace}/{service_account}"), [cluster.need(), link.need()]);
                let spec = AssociationSpec { namespace, service_account, role: link.clone() };
                self.graph.add(&kinds.associations, name, spec, needs.into_iter().flatten());
            }
        }
        for group in log_groups {
            self.graph.add(
                &self.log_groups,
                &group.name,
                LogGroupSpec { retention_days: group.retention_days },
                [],
            );
        }
    }

    /// Also adds the cluster's OIDC `provider`, for the first role that uses IRSA.
    fn workload_role(
        &mut self,
        role: &WorkloadIdentity,
        cluster: &Link<LiveCluster>,
        lookups: &Lookups,
        provider: &mut Option<Ref<OidcProviders>>,
    ) -> Link<LiveRole> {
        let trust = match role.settings.identity {
            Identity::PodIdentity => TrustPolicy::PodIdentity,
            Identity::Irsa => TrustPolicy::WebIdentity {
                provider: *provider.get_or_insert_with(|| {
                    self.graph.add(
                        &self.providers,
                        self.file.cloud_name(),
                        cluster.clone(),
                        cluster.need(),
                    )
                }),
                namespace: role.namespace.clone(),
                service_account: role.service_account.clone(),
            },
        };
        let statements: Vec<_> = role
            .statements
            .iter()
            .cloned()
            .chain(ipv6_statement(&role.policies, lookups))
            .collect();
        let permissions =
            RolePermissions { policies: &role.policies, statements, stated: Some(&role.stated) };
        self.role(&role.purpose, trust, permissions, &role.settings.role, None).0
    }
}
