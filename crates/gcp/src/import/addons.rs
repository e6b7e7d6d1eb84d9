//! Recognises add-ons by the firewall rules that keelyard has created for them.

use keelyard_addons::Webhook;
use keelyard_addons::agones::GAME_PORTS_RULE;
use keelyard_cloud::sorted;
use serde_json::{Value, json};

use super::cluster::control_plane_range;
use super::firewall::ImportedRule;
use super::inventory::Inventory;
use super::pool::ImportedPool;
use super::unless_default;
use crate::kinds::cluster::fields::EVERYWHERE;
use crate::kinds::pool::fields;
use crate::kinds::vpc::firewall::ports;

pub(super) struct ImportedAddons {
    pub(super) settings: Value,
    pub(super) game_pools: Vec<String>,
}

/// Removes the add-ons' rules from `rules`. A rule that only has the same name stays.
pub(super) fn take_rules(
    rules: &mut Vec<ImportedRule<'_>>,
    inventory: &Inventory,
    pools: &[ImportedPool<'_>],
) -> ImportedAddons {
    let mut take = |name: &str, matches: &dyn Fn(&ImportedRule<'_>) -> bool| {
        let is_wanted = |it: &mut ImportedRule<'_>| {
            it.name == name && !it.is_foreign && it.network_tags.is_empty() && matches(it)
        };
        rules.extract_if(.., is_wanted).next()
    };
    let mut settings = json!({});
    let control_plane = Vec::from_iter(control_plane_range(&inventory.cluster));
    for Webhook { addon, rule, port } in Webhook::ALL {
        let is_webhook = |it: &ImportedRule<'_>| {
            ports(it.live) == [format!("{port}/tcp")]
                && it.live.source_ranges == control_plane
                && it.pools.len() < 2
        };
        if let Some(rule) = take(rule, &is_webhook) {
            settings[addon] = json!({"pool": rule.pools.first()});
        }
    }
    let games = take(GAME_PORTS_RULE, &|it| !it.pools.is_empty() && game_ports(it).is_some());
    let game_pools = sorted(games.iter().flat_map(|it| &it.pools));
    if games.is_some() || settings.get("agones").is_some() {
        let public = pools.iter().filter(|it| fields::value_of(&it.live.model, "public") == true);
        settings["agones"]["gameServers"] = json!({
            "pools": unless_default(game_pools.clone(), &sorted(public.map(|it| &it.name))),
            "ports": games.as_ref().and_then(game_ports),
            "allow": games.map(|it| unless_default(it.live.source_ranges.clone(), &[EVERYWHERE])),
        });
    }
    ImportedAddons { settings, game_pools }
}

/// The rule's one port range, if it is open for both TCP and UDP.
fn game_ports(rule: &ImportedRule<'_>) -> Option<String> {
    let [tcp, udp] = &ports(rule.live)[..] else { return None };
    tcp.strip_suffix("/tcp").filter(|it| udp.strip_suffix("/udp") == Some(it)).map(str::to_owned)
}
