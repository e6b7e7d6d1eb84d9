//! A security group that has only ingress rules. Egress is left to the cluster security group that
//! EKS creates.

use std::collections::BTreeSet;

use aws_sdk_ec2::types::{Filter, ResourceType, TagSpecification};
use keelyard_cloud::AdoptionName;
use keelyard_engine::{Diff, DisplayValue, Effect, Inputs, Job, ResourceId, Result};
use keelyard_spec::Ports;
use keelyard_spec::eks::TagHolder;

use super::kind::{Live, Resource};
use super::network_interfaces;
use super::rule::Rule;
use super::vpc::LiveVpc;
use crate::account::Account;
use crate::clients::ec2::{filter, tag_map};
use crate::clients::eks::cluster::LiveCluster;
use crate::errors::{IfFound, WithAction, required};
use crate::kinds::ids;
use crate::kinds::link::Link;
use crate::tags::{Tags, is_controllers_security_group};

/// The name in plans of the control plane's security group.
pub(crate) const API: &str = "api";

pub(crate) struct SecurityGroup {
    pub(crate) vpc: Link<LiveVpc>,
    pub(crate) ingress_rules: Vec<(Ports, Peer)>,
    pub(crate) adoption_name: AdoptionName,
}

#[derive(Clone)]
pub(crate) enum Peer {
    /// A CIDR block or a security group id.
    Literal(String),
    ControlPlane(Box<Link<LiveCluster>>),
}

#[derive(Clone)]
pub(crate) struct State {
    pub(crate) vpc: String,
    pub(crate) ingress: BTreeSet<Rule>,
    pub(crate) egress: BTreeSet<Rule>,
    pub(crate) is_created_by_controller: bool,
    is_for_nodes: bool,
    is_adopted: bool,
}

impl State {
    /// Whether the group opens one range for both UDP and TCP, as Agones needs, and that range is
    /// not among `wanted`.
    pub(crate) fn opens_game_ports_besides(&self, wanted: &[Ports]) -> bool {
        let is_wanted =
            |rule: &Rule| wanted.iter().any(|it| Rule::new(*it, rule.peer.clone()) == *rule);
        let mut surplus = self.ingress.iter().filter(|rule| !is_wanted(rule));
        surplus.any(|rule| rule.tcp_equivalent().is_some_and(|it| self.ingress.contains(&it)))
    }

    pub(crate) fn refers_to(&self, id: &str) -> bool {
        self.ingress.iter().chain(&self.egress).any(|rule| rule.peer == id)
    }

    /// The egress rules to revoke. An adopted group keeps its own, since its nodes may have no
    /// others.
    fn surplus_egress(&self) -> impl Iterator<Item = &Rule> {
        self.egress.iter().filter(|_| !self.is_adopted)
    }
}

impl SecurityGroup {
    pub(crate) fn of_pool(pool: &str) -> String {
        format!("pool-{pool}")
    }

    pub(crate) fn needs(&self) -> Vec<ResourceId> {
        let cluster = self.ingress_rules.iter().find_map(|(_, peer)| match peer {
            Peer::ControlPlane(cluster) => cluster.need(),
            Peer::Literal(_) => None,
        });
        self.vpc.need().into_iter().chain(cluster).collect()
    }

    fn rules(&self, inputs: Inputs<'_>) -> BTreeSet<Rule> {
        let rules = self.ingress_rules.iter().map(|(ports, peer)| {
            let peer = match peer {
                Peer::Literal(peer) => peer.clone(),
                Peer::ControlPlane(cluster) => {
                    let group = cluster.known(inputs).and_then(|it| it.security_group.clone());
                    group.unwrap_or_else(|| "the control plane".to_owned())
                }
            };
            Rule::new(*ports, peer)
        });
        rules.collect()
    }
}

impl Resource for SecurityGroup {
    type State = State;

    const KIND: &'static str = "security-group";
    const TYPE: ResourceType = ResourceType::SecurityGroup;

    async fn find(account: &Account, filter: Filter) -> Result<Vec<Live<State>>> {
        let pages = account.ec2.describe_security_groups().filters(filter).into_paginator();
        let groups =
            pages.items().send().try_collect().await.action("ec2:DescribeSecurityGroups")?;
        let live = groups.iter().map(|group| {
            let name = group.group_name().unwrap_or_default();
            let state = State {
                vpc: group.vpc_id.clone().unwrap_or_default(),
                ingress: Rule::all_of(group.ip_permissions()),
                egress: Rule::all_of(group.ip_permissions_egress()),
                is_created_by_controller: is_controllers_security_group(
                    &account.names,
                    name,
                    &tag_map(group.tags()),
                ),
                is_for_nodes: name != account.names.security_group(API),
                is_adopted: !account.names.is_unique(name),
            };
            Live::new(group.group_id(), group.tags(), state)
        });
        live.collect()
    }

    async fn find_adoptable(&self, account: &Account) -> Result<Vec<Live<State>>> {
        let Some(name) = self.adoption_name.name() else { return Ok(Vec::new()) };
        Self::find(account, filter("group-name", [name])).await
    }

    /// A pool's group is deleted before the cluster. A rule of it that refers to the cluster
    /// security group would keep EKS from deleting that group.
    fn uses(state: &State) -> Vec<String> {
        let cluster = state.is_for_nodes.then(|| ids::CLUSTER.to_owned());
        cluster.into_iter().chain([state.vpc.clone()]).collect()
    }

    fn tags(&self, common: Tags) -> Tags {
        common.only(|key| TagHolder::SecurityGroup.takes(key))
    }

    fn diff(&self, current: Option<&State>, inputs: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        let (wanted, none) = (self.rules(inputs), BTreeSet::new());
        let ingress = current.map_or(&none, |state| &state.ingress);
        let egress = current.into_iter().flat_map(State::surplus_egress);
        if let Some(state) = current {
            diff.input(
                "vpc",
                Some(state.vpc.clone()),
                self.vpc.known(inputs).cloned(),
                Effect::Replace,
            );
        } else {
            self.adoption_name.note_absence("security group", &mut diff);
        }
        for rule in wanted.difference(ingress) {
            diff.changed(
                "in",
                DisplayValue::UNSET,
                DisplayValue::text(rule.to_string()),
                Effect::InPlace,
            );
        }
        let surplus = ingress.difference(&wanted).map(|rule| ("in", rule));
        for (path, rule) in surplus.chain(egress.map(|rule| ("out", rule))) {
            diff.revoke(path, rule.to_string());
        }
        diff
    }

    async fn create(
        &self,
        account: &Account,
        tags: TagSpecification,
        job: &Job<'_>,
    ) -> Result<String> {
        let request = (account.ec2.create_security_group())
            .vpc_id(self.vpc.ready(job))
            .group_name(account.names.security_group(job.name()))
            .description(format!(
                "What the cluster file opens on {} {}",
                account.names.cluster,
                job.name()
            ))
            .tag_specifications(tags);
        required(request.send().await.action("ec2:CreateSecurityGroup")?.group_id, "group")
    }

    /// Authorizes before it revokes, so that a rule that is only rewritten drops no traffic.
    async fn configure(
        &self,
        account: &Account,
        current: &Live<State>,
        job: &Job<'_>,
    ) -> Result<()> {
        let (wanted, ingress) = (self.rules(job.inputs()), &current.state.ingress);
        let missing: Vec<_> = wanted.difference(ingress).map(Rule::permission).collect();
        if !missing.is_empty() {
            let request = account.ec2.authorize_security_group_ingress().group_id(&current.id);
            request
                .set_ip_permissions(Some(missing))
                .send()
                .await
                .action("ec2:AuthorizeSecurityGroupIngress")?;
        }
        revoke(account, &current.id, ingress.difference(&wanted), current.state.surplus_egress())
            .await
    }

    async fn delete(account: &Account, current: &Live<State>, _: &Job<'_>) -> Result<()> {
        network_interfaces::delete_detached(account, vec![filter("group-id", [&current.id])])
            .await?;
        let mut others = Self::find(account, filter("vpc-id", [&current.state.vpc])).await?;
        others.retain(|group| group.state.is_created_by_controller);
        revoke_references(account, &others, &[&current.id]).await?;
        let request = account.ec2.delete_security_group().group_id(&current.id);
        let outcome = request.send().await.action("ec2:DeleteSecurityGroup").if_found();
        network_interfaces::name_blockers(account, "group-id", &current.id, outcome).await
    }
}

/// Revokes each rule of `groups` that refers to another group among `ids`. EC2 does not delete a
/// security group while another group's rule refers to it.
pub(crate) async fn revoke_references(
    account: &Account,
    groups: &[Live<State>],
    ids: &[&String],
) -> Result<()> {
    for Live { id, state, .. } in groups {
        let names_another = |rule: &&Rule| rule.peer != *id && ids.contains(&&rule.peer);
        let (ingress, egress) = (state.ingress.iter(), state.egress.iter());
        revoke(account, id, ingress.filter(names_another), egress.filter(names_another)).await?;
    }
    Ok(())
}

async fn revoke<'a>(
    account: &Account,
    group: &str,
    ingress: impl IntoIterator<Item = &'a Rule>,
    egress: impl IntoIterator<Item = &'a Rule>,
) -> Result<()> {
    let ingress: Vec<_> = ingress.into_iter().map(Rule::permission).collect();
    if !ingress.is_empty() {
        let request = account.ec2.revoke_security_group_ingress().group_id(group);
        request
            .set_ip_permissions(Some(ingress))
            .send()
            .await
            .action("ec2:RevokeSecurityGroupIngress")?;
    }
    let egress: Vec<_> = egress.into_iter().map(Rule::permission).collect();
    if !egress.is_empty() {
        let request = account.ec2.revoke_security_group_egress().group_id(group);
        request
            .set_ip_permissions(Some(egress))
            .send()
            .await
            .action("ec2:RevokeSecurityGroupEgress")?;
    }
    Ok(())
}
