//! Renders a plan as JSON for scripts. Fields may be added, but never removed or changed.

use keelyard_engine::{Change, Consequence, Kept};
use keelyard_run::{Proposal, Uncompared};
use serde_json::{Value, json};

use super::consequences::{ended_matches, lost_data, outages, removed_nodes};
use super::redacted;

pub(crate) fn of(proposal: &Proposal) -> Value {
    let plan = &proposal.plan;
    let kept = plan
        .kept
        .iter()
        .map(|Kept { key, reason }| json!({"kind": key.kind, "name": key.name, "reason": reason}));
    let deferred =
        plan.deferred.iter().map(|it| json!({"kind": it.kind, "reason": redacted(&it.reason)}));
    json!({
        "cluster": proposal.cluster,
        "where": proposal.run_context,
        "createsCluster": proposal.creates_cluster(),
        "otherClusters": proposal.other_clusters,
        "changes": plan.changes.iter().map(change).collect::<Value>(),
        "kept": kept.collect::<Value>(),
        "deferred": deferred.collect::<Value>(),
        "notCompared": proposal.uncompared.iter().map(|Uncompared { key, reason }| {
            json!({"kind": key.kind, "name": key.name, "reason": redacted(reason)})
        }).collect::<Value>(),
        "notes": plan.notes.iter().map(|it| redacted(it)).collect::<Value>(),
        "hops": proposal.upgrade_steps,
        "cost": super::cost::json(proposal),
    })
}

fn change(change: &Change) -> Value {
    let Change { action, key, generation, fields, objects, consequences, .. } = change;
    let (lost, outages, nodes) = (lost_data(change), outages(change), removed_nodes(change));
    let restarts_all = consequences.contains(&Consequence::RestartsAllNodes { is_opted_in: false });
    let mut members = json!({
        "action": action,
        "kind": key.kind,
        "name": key.name,
        "fields": fields,
        "objects": objects,
        "dataLoss": !lost.is_empty(),
        "removesNodes": nodes.is_some() || restarts_all,
        "restartsNodes": consequences.terminate_nodes(),
        "outage": !outages.is_empty(),
        "endsMatches": !ended_matches(change).is_empty(),
        "losses": lost,
        "outages": outages,
    });
    for (name, count) in [("generation", generation.map(|it| it as usize)), ("nodes", nodes)] {
        if let Some(count) = count {
            members[name] = json!(count);
        }
    }
    members
}
