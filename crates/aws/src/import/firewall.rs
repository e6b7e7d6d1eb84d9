//! The ports that are open on the pools, as `firewall` rules and as Agones's game ports.

use std::collections::{BTreeMap, BTreeSet};

use keelyard_addons::LOAD_BALANCER_CONTROLLER;
use keelyard_addons::agones::{DEFAULT_PORTS, WEBHOOK_PORT};
use keelyard_spec::{Ports, Protocol};
use serde_json::{Map, Value, json};

use super::observed::ObservedPool;
use super::{Claim, Importer, free_name};
use crate::clients::auto_scaling::SUSPENDED_TAG;
use crate::clients::eks::cluster::EVERYONE;
use crate::kinds::ec2::security_group::SecurityGroup;

const CONTROL_PLANE: &str = "control-plane";

/// The pools on which some ports are open to some source, by those ports and that source.
type Openings<'a> = BTreeMap<(Ports, String), BTreeSet<&'a str>>;

impl Importer<'_> {
    pub(super) fn add_firewall(&self, file: &mut Value) {
        let mut openings = Openings::new();
        for pool in &self.live.pools {
            for opening in self.openings(pool) {
                openings.entry(opening).or_default().insert(&pool.name);
            }
        }
        if let Some(mut agones) = self.take_agones(&mut openings) {
            // A load balancer would bring the controller, whose role the cluster does not have.
            if self.scope.claim != Claim::AddsTo
                && file["addons"][LOAD_BALANCER_CONTROLLER].is_null()
            {
                agones["allocator"] = json!({"balancer": "none"});
                agones["ping"] = json!({"balancer": "none"});
            }
            file["addons"]["agones"] = agones;
        }
        file["firewall"] = self.rules(openings).into();
    }

    fn openings(&self, pool: &ObservedPool) -> Vec<(Ports, String)> {
        let Some(own) = self.live.security_group(&SecurityGroup::of_pool(&pool.name)) else {
            return pool.group.remote_access();
        };
        let rules = own.state.ingress.iter().filter_map(|rule| {
            let is_control_plane = Some(&rule.peer) == self.live.cluster.security_group.as_ref();
            let ports = rule.ports().filter(|_| !rule.peer.starts_with("pl-"));
            if ports.is_none() {
                self.note(format!(
                    "no setting can keep the rule `{rule}` of {}, so the next apply revokes it",
                    own.id
                ));
            }
            Some((ports?, if is_control_plane { CONTROL_PLANE } else { &rule.peer }.to_owned()))
        });
        rules.collect()
    }

    /// The settings of Agones, if keelyard treats a pool as one for game servers. The ports that
    /// Agones opens are taken out of `openings`.
    fn take_agones(&self, openings: &mut Openings<'_>) -> Option<Value> {
        let webhook =
            Ports::Range { first: WEBHOOK_PORT, last: WEBHOOK_PORT, protocol: Protocol::Tcp };
        let webhook = (webhook, CONTROL_PLANE.to_owned());
        let has_games = |pool: &&ObservedPool| {
            let mut groups = pool.parts.auto_scaling_groups.iter();
            // Format 1 suspended rebalancing without the tag.
            groups.any(|it| {
                it.tags.contains_key(SUSPENDED_TAG)
                    || !it.rebalances() && openings.contains_key(&webhook)
            })
        };
        let games: BTreeSet<_> =
            self.live.pools.iter().filter(has_games).map(|it| it.name.as_str()).collect();
        let is_open = |first, last, protocol, source: &String| {
            let pools = openings.get(&(Ports::Range { first, last, protocol }, source.clone()));
            pools.is_some_and(|it| it.is_superset(&games))
        };
        let mut ranges = BTreeMap::<_, Vec<_>>::new();
        for (ports, source) in
            openings.keys().filter(|(_, it)| it.parse::<ipnet::Ipv4Net>().is_ok())
        {
            if let Ports::Range { first, last, protocol: Protocol::Udp } = *ports
                && [Protocol::Udp, Protocol::Tcp].iter().all(|it| is_open(first, last, *it, source))
            {
                ranges.entry((first, last)).or_default().push(source.clone());
            }
        }
        let widest = ranges.into_iter().max_by_key(|((first, last), _)| last - first);
        let ((first, last), sources) = widest.filter(|_| !games.is_empty())?;
        for ((ports, source), pools) in openings.iter_mut() {
            if matches!(*ports, Ports::Range { first: from, last: to, .. } if (from, to) == (first, last))
                && sources.contains(source)
            {
                pools.retain(|it| !games.contains(it));
            }
        }
        let hosts = openings.remove(&webhook).unwrap_or_default();
        let with_group = |it: &&ObservedPool| {
            self.live.security_group(&SecurityGroup::of_pool(&it.name)).is_some()
        };
        let is_everywhere = hosts.len() == self.live.pools.iter().filter(with_group).count();
        let public =
            self.live.pools.iter().filter(|it| self.placement(&it.group)["public"] == true);
        let is_every_public_pool =
            public.map(|it| it.name.as_str()).collect::<BTreeSet<_>>() == games;
        if !is_everywhere {
            openings.insert(webhook, hosts.iter().skip(1).copied().collect());
        }
        Some(json!({
            "pool": hosts.first().filter(|_| !is_everywhere),
            "gameServers": {
                "pools": (!is_every_public_pool).then_some(games),
                "ports": ((first, last) != DEFAULT_PORTS).then(|| format!("{first}-{last}")),
                "allow": (sources != [EVERYONE]).then_some(sources),
            },
        }))
    }

    /// Joins the openings into as few rules as have the same effect.
    fn rules(&self, openings: Openings<'_>) -> Map<String, Value> {
        let mut sources = BTreeMap::<_, Vec<_>>::new();
        for ((ports, source), pools) in openings.into_iter().filter(|(_, it)| !it.is_empty()) {
            sources.entry((pools, ports)).or_default().push(source);
        }
        let mut all_ports = BTreeMap::<_, Vec<_>>::new();
        for ((pools, ports), from) in sources {
            all_ports.entry((pools, from)).or_default().push(ports);
        }
        let mut rules = Map::new();
        for ((pools, from), ports) in all_ports {
            let name = match ports[0] {
                Ports::SSH => "ssh".to_owned(),
                Ports::Range { first, protocol, .. } => format!("{protocol}-{first}"),
                Ports::Icmp => "icmp".to_owned(),
            };
            let ports: Vec<_> = ports.iter().map(ToString::to_string).collect();
            let pools = (pools.len() < self.live.pools.len()).then_some(pools);
            let rule = json!({"pools": pools, "ports": ports, "from": from});
            rules.insert(free_name(&name, |it| !rules.contains_key(it)), rule);
        }
        rules
    }
}
