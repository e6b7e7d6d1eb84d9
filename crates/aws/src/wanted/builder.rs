//! Registers the kinds, and holds what each part of the graph is built from.

use std::rc::Rc;

use keelyard_addons::{CNI_POLICY, StatedPermissions};
use keelyard_cloud::{AdoptionName, sorted};
use keelyard_engine::{Graph, Registered, ResourceId};
use keelyard_spec::Cluster;
use keelyard_spec::eks::{Eks, Role};
use keelyard_target::{Goal, ResourceOutputs};
use serde_json::{Value, json};

use super::network::NetworkKinds;
use crate::account::Account;
use crate::clients::iam::role_name;
use crate::kinds::access_entry::AccessEntries;
use crate::kinds::cluster::Clusters;
use crate::kinds::ec2::internet_gateway::InternetGateway;
use crate::kinds::ec2::key_pair::KeyPair;
use crate::kinds::ec2::kind::{Ec2, Resource};
use crate::kinds::ec2::nat_gateway::NatGateway;
use crate::kinds::ec2::route_table::RouteTable;
use crate::kinds::ec2::security_group::SecurityGroup;
use crate::kinds::link::Link;
use crate::kinds::log_group::{self, LogGroups};
use crate::kinds::oidc_provider::OidcProviders;
use crate::kinds::pool::{self, Pools};
use crate::kinds::role::{LiveRole, RoleSpec, Roles};
use crate::kinds::trust_policy::TrustPolicy;
use crate::lookup::{LatestAmis, Lookups};
use crate::tags::{self, Tags};

/// A graph in which every kind that the file may have created is registered.
pub(crate) struct Builder<'a> {
    pub(super) graph: &'a mut Graph,
    pub(super) account: &'a Rc<Account>,
    pub(super) tags: Tags,
    pub(super) file: &'a Cluster,
    pub(super) eks: &'a Eks,
    pub(super) goal: Goal,
    /// The IAM roles that have been added or referred to so far.
    pub(crate) role_uses: Vec<RoleUse>,
    /// `None` unless unpinned versions are to be updated.
    pub(super) latest_amis: Option<LatestAmis>,
    /// The outputs of the resources that have been added so far.
    pub(super) outputs: ResourceOutputs,
    pub(super) network: NetworkKinds,
    pub(super) roles: Registered<Roles>,
    pub(super) security_groups: Registered<Ec2<SecurityGroup>>,
    pub(super) key_pairs: Registered<Ec2<KeyPair>>,
    pub(super) log_groups: Registered<LogGroups>,
    pub(super) providers: Registered<OidcProviders>,
    pub(super) clusters: Registered<Clusters>,
    pub(super) access_entries: Registered<AccessEntries>,
    pub(super) pools: Registered<Pools>,
}

/// What a role that keelyard creates may do, apart from the `policies` in its settings.
pub(super) struct RolePermissions<'a> {
    /// The names of the AWS managed policies that the role's job needs.
    pub(super) policies: &'a [&'a str],
    pub(super) statements: Vec<Value>,
    pub(super) stated: Option<&'a StatedPermissions>,
}

/// An IAM role that keelyard passes to a service.
pub(crate) struct RoleUse {
    pub(crate) service: &'static str,
    pub(crate) source: RoleSource,
}

pub(crate) enum RoleSource {
    /// The ARN of a role that the file names.
    Existing(String),
    Created(CreatedRole),
}

pub(crate) struct CreatedRole {
    pub(crate) name: String,
    pub(crate) policies: Vec<String>,
    pub(crate) has_inline_policy: bool,
    pub(crate) boundary: Option<String>,
}

/// The statement that `AmazonEKS_CNI_Policy` lacks in an IPv6 cluster:
/// <https://docs.aws.amazon.com/eks/latest/userguide/cni-iam-role.html>
pub(super) fn ipv6_statement(policies: &[&str], lookups: &Lookups) -> Option<Value> {
    (lookups.is_ipv6 && policies.contains(&CNI_POLICY))
        .then(|| json!({"Effect": "Allow", "Action": "ec2:AssignIpv6Addresses", "Resource": "*"}))
}

impl<'a> Builder<'a> {
    pub(crate) fn new(
        graph: &'a mut Graph,
        account: &'a Rc<Account>,
        file: &'a Cluster,
        eks: &'a Eks,
        goal: Goal,
    ) -> Self {
        let tags = tags::wanted(
            &account.names,
            file.tags.as_ref().map(|tags| tags.to_plain()).unwrap_or_default(),
        );
        // Nodes need their route to the internet until the last one is deleted, though no node
        // group refers to a route.
        graph.delete_in_order(pool::KIND, RouteTable::KIND);
        graph.delete_in_order(pool::KIND, NatGateway::KIND);
        graph.delete_in_order(NatGateway::KIND, InternetGateway::KIND);
        // Auto Scaling cannot launch an instance whose key pair is gone.
        graph.delete_in_order(pool::KIND, KeyPair::KIND);
        // A log agent that is still running would create its log group again.
        graph.delete_in_order(pool::KIND, log_group::KIND);
        Self {
            network: NetworkKinds::register(graph, account, &tags),
            roles: graph.register(Roles {
                account: Rc::clone(account),
                tags: tags.clone(),
                coverage: goal.coverage(),
                has_cni_role: file.addons.managed.has_cni_role(),
            }),
            security_groups: graph.register(Ec2::new(account, &tags)),
            key_pairs: graph.register(Ec2::new(account, &tags)),
            log_groups: graph.register(LogGroups {
                account: Rc::clone(account),
                tags: tags.clone(),
                goal,
            }),
            clusters: graph.register(Clusters { account: Rc::clone(account), tags: tags.clone() }),
            access_entries: graph.register(AccessEntries {
                account: Rc::clone(account),
                tags: tags.clone(),
                goal,
                owns_cluster: !*eks.existing,
            }),
            providers: graph
                .register(OidcProviders { account: Rc::clone(account), tags: tags.clone() }),
            pools: graph.register(Pools::new(account, file, goal)),
            graph,
            account,
            tags,
            file,
            eks,
            goal,
            role_uses: Vec::new(),
            latest_amis: None,
            outputs: ResourceOutputs::default(),
        }
    }

    /// Returns the role that `settings` names, or else adds one. The
    /// second value is the name that the role has unless it is adopted.
    pub(super) fn role(
        &mut self,
        purpose: &str,
        trust: TrustPolicy,
        RolePermissions { policies: managed, statements, stated }: RolePermissions<'_>,
        settings: &Role,
        after: Option<ResourceId>,
    ) -> (Link<LiveRole>, String) {
        let service = trust.passed_to();
        if let Some(arn) = &settings.arn {
            self.role_uses.push(RoleUse { service, source: RoleSource::Existing(arn.to_string()) });
            return (Link::Existing(arn.to_string()), role_name(arn.as_str()).to_owned());
        }
        let names = &self.account.names;
        let policies = managed
            .iter()
            .chain(stated.iter().flat_map(|it| &it.policies))
            .map(|name| names.managed_policy(name));
        let spec = RoleSpec {
            purpose: purpose.to_owned(),
            adoption_name: AdoptionName::of(settings.cloud_name.as_ref()),
            trust,
            policies: sorted(policies.chain(settings.policies.iter().map(ToString::to_string))),
            own_statements: statements,
            stated_statements: stated.map(|it| it.statements.clone()).unwrap_or_default(),
            boundary: settings.permissions_boundary.as_ref().map(ToString::to_string),
        };
        let source = RoleSource::Created(CreatedRole {
            name: names.role(purpose),
            policies: spec.policies.clone(),
            has_inline_policy: spec.inline_policy().is_some(),
            boundary: spec.boundary.clone(),
        });
        self.role_uses.push(RoleUse { service, source });
        let needs = spec.trust.need().into_iter().chain(after);
        (Link::to(self.graph.add(&self.roles, purpose, spec, needs)), names.role(purpose))
    }
}
