//! Decides whether each resource is created, updated, replaced, deleted or left alone.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::permitted::{check_adoptable, check_creatable, check_replaceable};
use super::{Action, Adoption, Change, Deferred, Instance, Kept, Operation, Plan, Refusal, Step};
use crate::erased::AnyObserved;
use crate::graph::Resource;
use crate::{
    Consequence, Cost, Diff, DisplayValue, Effect, Graph, Inputs, Key, Listing, Ownership, Phase,
    Replacement, ResourceId, Snapshot,
};

/// A plan whose deletions are not ordered yet.
pub(super) struct Draft<'a> {
    pub(super) plan: Plan,
    pub(super) refusals: Vec<Refusal>,
    /// Every instance that keelyard owns or adopts, with the step that updates or deletes it.
    pub(super) owned: Vec<(Key, &'a Instance, Option<usize>)>,
    /// The ids that desired resources refer to directly, each with the resource that does so.
    pub(super) required: Vec<(Key, String)>,
    /// The deletions of delete-first replacements, each with the steps that the new instance needs.
    pub(super) delete_first: Vec<(usize, Vec<usize>)>,
    /// The deletions of resources that are no longer desired in any generation.
    pub(super) orphans: Vec<usize>,
}

pub(super) fn decide<'a>(
    graph: &'a Graph,
    snapshot: &'a Snapshot,
    adoption: Adoption,
) -> Draft<'a> {
    let draft = decide_without(&[], graph, snapshot, adoption);
    match &without_demand(graph, &draft.plan)[..] {
        [] => draft,
        unneeded => decide_without(unneeded, graph, snapshot, adoption),
    }
}

/// The resources that `plan` creates although nothing demands them.
fn without_demand(graph: &Graph, plan: &Plan) -> Vec<ResourceId> {
    let writes = plan.changes.iter().filter(|it| it.action != Action::Delete);
    let writes: BTreeMap<_, _> = writes.map(|it| (&it.key, it)).collect();
    let write = |id: ResourceId| writes.get(&graph.resources[id.0].key);
    let demands = |change: &&Change| {
        change.action != Action::Update
            || change.fields.iter().any(|it| it.to == DisplayValue::Unknown)
    };
    let unneeded = graph.on_demand.iter().filter(|(resource, user)| {
        write(*resource).is_some_and(|it| it.action == Action::Create)
            && !write(*user).is_some_and(demands)
    });
    unneeded.map(|(resource, _)| *resource).collect()
}

fn decide_without<'a>(
    unneeded: &[ResourceId],
    graph: &'a Graph,
    snapshot: &'a Snapshot,
    adoption: Adoption,
) -> Draft<'a> {
    let mut deferred = Vec::new();
    let mut live = BTreeMap::<(Reverse<usize>, &str), Vec<&Instance>>::new();
    for (kind, listing) in snapshot.0.iter().enumerate() {
        match listing {
            Listing::Complete(all) => {
                for instance in all {
                    live.entry((Reverse(kind), &instance.name)).or_default().push(instance);
                }
            }
            Listing::Unreachable(reason) => {
                deferred
                    .push(Deferred { kind: graph.kinds[kind].name(), reason: reason.to_string() });
            }
        }
    }
    let known = vec![None; graph.resources.len()];
    let draft = Draft {
        plan: Plan {
            changes: Vec::new(),
            deferred,
            kept: Vec::new(),
            notes: Vec::new(),
            cost: Cost::default(),
            steps: Vec::new(),
            joins: Vec::new(),
            known,
        },
        refusals: Vec::new(),
        owned: Vec::new(),
        required: Vec::new(),
        delete_first: Vec::new(),
        orphans: Vec::new(),
    };
    let mut planner = Planner { graph, adoption, draft };

    // For each resource, this holds the steps after which it is ready, or `None` if it is deferred.
    let mut ready_steps = Vec::<Option<Vec<usize>>>::new();
    for (index, resource) in graph.resources.iter().enumerate() {
        if unneeded.contains(&ResourceId(index)) {
            ready_steps.push(Some(Vec::new()));
            continue;
        }
        let mut take = |name| live.remove(&(Reverse(resource.kind), name)).unwrap_or_default();
        let instances = take(&resource.key.name);
        let mut former = graph.former_name(resource).map(take).unwrap_or_default();
        former.retain(|it| it.ownership == Ownership::Ours);
        former.sort_by_key(|it| Reverse(it.generation));
        let visible = matches!(snapshot.0[resource.kind], Listing::Complete(_));
        let needs: Option<Vec<_>> =
            resource.needs.iter().map(|id| ready_steps[id.0].as_ref()).collect();
        let ready_after = needs.filter(|_| visible).map(|needs| {
            let needs: BTreeSet<usize> = needs.into_iter().flatten().copied().collect();
            let outcome = planner.wanted(index, instances, former, Vec::from_iter(needs));
            outcome.unwrap_or_else(|refusal| {
                planner.draft.refusals.push(refusal);
                Vec::new()
            })
        });
        ready_steps.push(ready_after);
    }
    for ((Reverse(kind), _), instances) in live {
        for instance in instances.into_iter().filter(|it| it.ownership == Ownership::Ours) {
            planner.unwanted(kind, instance);
        }
    }
    planner.draft
}

struct Planner<'a> {
    graph: &'a Graph,
    adoption: Adoption,
    draft: Draft<'a>,
}

impl<'a> Planner<'a> {
    /// Plans one desired resource, and returns the steps after which it is ready. `former` holds
    /// its instances from before a rename.
    fn wanted(
        &mut self,
        index: usize,
        instances: Vec<&'a Instance>,
        former: Vec<&'a Instance>,
        needs: Vec<usize>,
    ) -> Result<Vec<usize>, Refusal> {
        let resource = &self.graph.resources[index];
        let (key, kind) = (&resource.key, &self.graph.kinds[resource.kind]);
        let mut instances = self.ours(key, instances)?;
        let inputs = resource.inputs(&self.draft.plan.known);
        let diff = |current: Option<&Instance>| {
            kind.diff(&*resource.spec, current.map(|it| &*it.observed), Inputs(&inputs))
        };
        let candidates: Vec<(usize, Diff)> = (instances.iter().enumerate())
            .filter(|(_, instance)| instance.phase != Phase::Deleting)
            .map(|(position, instance)| (position, diff(Some(instance))))
            .collect();

        // An older generation is kept if the file was reverted to it in the middle of a
        // replacement.
        let updatable = (candidates.iter().filter(|(_, diff)| diff.is_in_place()))
            .min_by_key(|(position, _)| instances[*position].phase != Phase::Ready);
        if let Some((position, diff)) = updatable.cloned() {
            let current = instances.remove(position);
            let adoptable = check_adoptable(key, current, &diff);
            instances.extend(former);
            // The instance is kept even if it cannot be adopted, so that its dependents are not
            // refused too.
            let ready_after = self.keep(index, current, &instances, diff, needs);
            adoptable?;
            for surplus in instances {
                let generation = surplus.generation.filter(|_| surplus.name == key.name);
                self.add_deletion(resource.kind, surplus, generation);
                self.delete(resource.kind, surplus, Some(index), ready_after.clone());
            }
            return Ok(ready_after);
        }
        let (action, mut described) = match (candidates.into_iter().next(), former.first()) {
            (Some((position, mut replacement_diff)), _) => {
                check_replaceable(key, instances[position], &replacement_diff)?;
                let new = diff(None);
                replacement_diff.consequences.extend(new.consequences);
                // A note that applies only to the old instance, or only to a first creation, is
                // irrelevant here.
                replacement_diff.notes.retain(|it| new.notes.contains(it));
                self.draft.plan.notes.append(&mut replacement_diff.notes);
                (Action::Replace, replacement_diff)
            }
            (None, Some(old)) => {
                let mut renamed = Diff::default();
                renamed.field("name", Some(&*old.name), Some(&*key.name), Effect::Replace);
                renamed.extend(diff(Some(old)));
                renamed.consequences.extend(diff(None).consequences);
                (Action::Replace, renamed)
            }
            (None, None) => {
                let mut new = diff(None);
                self.draft.plan.notes.append(&mut new.notes);
                self.draft.plan.notes.extend(self.graph.former_name(resource).map(|name| {
                    format!("there is no {} {name} for {} to replace", key.kind, key.name)
                }));
                (Action::Create, new)
            }
        };
        check_creatable(key, &described)?;
        instances.extend(former);
        for old in &instances {
            described.consequences.extend(kind.deletion_consequences(&*old.observed));
            described.extend(kind.describe_deletion(&*old.observed));
        }
        self.add_change(action, resource, described);
        Ok(vec![self.create(index, &instances, &needs)])
    }

    fn unwanted(&mut self, kind: usize, instance: &'a Instance) {
        if let Some(reason) = self.graph.kinds[kind].reason_to_keep(&*instance.observed) {
            return self.draft.plan.kept.push(Kept { key: self.key(kind, &instance.name), reason });
        }
        self.add_deletion(kind, instance, None);
        let step = self.delete(kind, instance, None, Vec::new());
        self.draft.orphans.push(step);
    }

    /// The instances of one name that keelyard owns or may adopt, newest first.
    fn ours(&self, key: &Key, all: Vec<&'a Instance>) -> Result<Vec<&'a Instance>, Refusal> {
        let (mut ours, foreign): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| it.ownership == Ownership::Ours);
        if ours.is_empty() && !foreign.is_empty() {
            let is_deleting = foreign.iter().any(|it| it.phase == Phase::Deleting);
            if self.adoption == Adoption::Refuse || is_deleting {
                return Err(Refusal::Foreign(key.clone()));
            }
            ours = foreign;
        }
        ours.sort_by_key(|it| Reverse(it.generation));
        let staying: Vec<_> = ours.iter().filter(|it| it.phase != Phase::Deleting).collect();
        let ambiguous = |[a, b]: &&[&&Instance; 2]| {
            a.generation == b.generation || a.ownership == Ownership::Foreign
        };
        match staying.array_windows().find(ambiguous) {
            Some(pair) => {
                Err(Refusal::Duplicate { key: key.clone(), ids: pair.map(|it| it.id.clone()) })
            }
            None => Ok(ours),
        }
    }

    fn keep(
        &mut self,
        index: usize,
        current: &'a Instance,
        old: &[&Instance],
        mut diff: Diff,
        needs: Vec<usize>,
    ) -> Vec<usize> {
        let resource = &self.graph.resources[index];
        if current.ownership == Ownership::Foreign {
            diff.changed(
                "owner",
                DisplayValue::UNSET,
                DisplayValue::text("keelyard"),
                Effect::InPlace,
            );
        }
        if let Phase::Pending(status) = &current.phase {
            if diff.is_empty() {
                diff.declare(Consequence::IsFollowUp);
            }
            diff.changed(
                "status",
                DisplayValue::text(status),
                DisplayValue::text("ready"),
                Effect::InPlace,
            );
        }
        self.draft.plan.notes.append(&mut diff.notes);
        self.draft.plan.known[index] = Some(current.observed.clone());
        if diff.is_empty() {
            self.require(&resource.key, diff.required);
            self.draft.owned.push((resource.key.clone(), current, None));
            return needs;
        }
        diff.consequences.extend(std::mem::take(&mut diff.consequences_in_place));
        self.add_change(Action::Update, resource, diff);
        let operation = Operation::Update { resource: index, current: current.clone() };
        let step = self.step(resource.kind, &current.name, operation, needs);
        self.draft.plan.steps[step].replaces = observed(old);
        self.draft.owned.push((resource.key.clone(), current, Some(step)));
        vec![step]
    }

    /// Plans a new instance, and the deletion of the `old` instances before or after its creation.
    fn create(&mut self, index: usize, old: &[&'a Instance], needs: &[usize]) -> usize {
        let resource = &self.graph.resources[index];
        let (kind, name) = (resource.kind, &resource.key.name);
        let same_name = old.iter().filter(|it| it.name == *name);
        let generation = same_name.filter_map(|it| it.generation).max().unwrap_or(0) + 1;
        let operation = Operation::Create { resource: index, generation };
        let create = self.step(kind, name, operation, needs.to_vec());
        self.draft.plan.steps[create].replaces = observed(old);
        for &instance in old {
            match self.graph.kinds[kind].policy(name).replacement {
                Replacement::CreateFirst => {
                    self.delete(kind, instance, Some(index), vec![create]);
                }
                Replacement::DeleteFirst => {
                    let delete = self.delete(kind, instance, None, Vec::new());
                    self.draft.plan.steps[create].needs.push(delete);
                    self.draft.delete_first.push((delete, needs.to_vec()));
                }
            }
        }
        create
    }

    fn delete(
        &mut self,
        kind: usize,
        instance: &'a Instance,
        replacement: Option<usize>,
        needs: Vec<usize>,
    ) -> usize {
        let operation = Operation::Delete { instance: instance.clone(), replacement };
        let step = self.step(kind, &instance.name, operation, needs);
        self.draft.owned.push((self.key(kind, &instance.name), instance, Some(step)));
        step
    }

    /// Adds a step to the change that was added last.
    fn step(&mut self, kind: usize, name: &str, operation: Operation, needs: Vec<usize>) -> usize {
        let (key, change) = (self.key(kind, name), self.draft.plan.changes.len() - 1);
        let (after, replaces) = (Vec::new(), Vec::new());
        let step = Step { key, kind, change, operation, needs, after, replaces };
        self.draft.plan.steps.push(step);
        self.draft.plan.steps.len() - 1
    }

    fn add_change(&mut self, action: Action, resource: &Resource, diff: Diff) {
        let key = &resource.key;
        let order = self.graph.kinds[resource.kind].policy(&key.name).replacement;
        let order = (action == Action::Replace).then_some(order);
        let Diff { fields, objects, consequences, required, conflicts, .. } = diff;
        let refusals =
            conflicts.into_iter().map(|reason| Refusal::Conflict { key: key.clone(), reason });
        self.draft.refusals.extend(refusals);
        self.require(key, required);
        let key = key.clone();
        let change = Change { action, key, generation: None, fields, objects, consequences, order };
        self.draft.plan.changes.push(change);
    }

    fn add_deletion(&mut self, kind: usize, instance: &Instance, generation: Option<u32>) {
        self.draft.plan.changes.push(Change {
            action: Action::Delete,
            key: self.key(kind, &instance.name),
            generation,
            fields: Vec::new(),
            objects: self.graph.kinds[kind].describe_deletion(&*instance.observed).objects,
            order: None,
            consequences: self.graph.kinds[kind].deletion_consequences(&*instance.observed),
        });
    }

    fn require(&mut self, user: &Key, ids: Vec<String>) {
        self.draft.required.extend(ids.into_iter().map(|id| (user.clone(), id)));
    }

    fn key(&self, kind: usize, name: &str) -> Key {
        Key { kind: self.graph.kinds[kind].name(), name: name.to_owned() }
    }
}

fn observed(instances: &[&Instance]) -> Vec<AnyObserved> {
    instances.iter().map(|instance| instance.observed.clone()).collect()
}
