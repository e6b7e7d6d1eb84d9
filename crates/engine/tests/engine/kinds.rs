//! Three kinds in the simulated cloud, one for each way of being replaced.

use std::time::Duration;

use futures::future::LocalBoxFuture;
use keelyard_engine::{
    Activity, Adoption, Change, Checkpoint, Consequence, Consequences, Diff, Effect, Failure,
    Found, Graph, Guard, Inputs, Job, Kind, Listing, NodeSet, Outcome, Ownership, Phase, Plan,
    Policy, Progress, Ref, Refusal, Replacement, Report, Result, apply, observe, plan,
};

use crate::cloud::{Cloud, Object, State};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Behaviour {
    /// Like a subnet, it is replaced delete-first, also when a parent changes.
    Rigid,
    /// Like a pool, it is replaced create-first, also when a parent changes, one operation at a
    /// time.
    Rolling,
    /// It is replaced create-first, but a change of parents is an in-place update.
    Flexible,
}

pub(crate) const BEHAVIOURS: [Behaviour; 3] =
    [Behaviour::Rigid, Behaviour::Rolling, Behaviour::Flexible];

/// The value to which `immutable` may never be changed, not even by a replacement.
pub(crate) const FORBIDDEN_VALUE: u8 = u8::MAX;

/// The name of a resource that is created only for the resource after it.
pub(crate) const ON_DEMAND: &str = "on-demand";

/// One resource in a file. `mutable` is updated in place, and a change to `immutable` replaces it.
#[derive(Clone, Debug)]
pub(crate) struct Desired {
    pub(crate) name: String,
    pub(crate) behaviour: Behaviour,
    pub(crate) mutable: u8,
    pub(crate) immutable: u8,
    /// The names of earlier resources that this one depends on.
    pub(crate) parents: Vec<String>,
}

struct FakeKind(Behaviour, Cloud);

struct Spec {
    desired: Desired,
    parents: Vec<Ref<FakeKind>>,
}

impl Behaviour {
    pub(crate) fn kind(self) -> &'static str {
        ["rigid", "rolling", "flexible"][self as usize]
    }
}

impl FakeKind {
    fn wanted(&self, spec: &Spec, job: &Job<'_>) -> Object {
        Object {
            id: String::new(),
            kind: self.name(),
            name: job.name().to_owned(),
            generation: (self.0 != Behaviour::Rigid).then(|| job.generation()),
            mutable: spec.desired.mutable,
            immutable: spec.desired.immutable,
            parents: spec.parents.iter().map(|&parent| job.input(parent).id.clone()).collect(),
            ownership: Ownership::Ours,
            state: State::Creating,
        }
    }
}

impl Kind for FakeKind {
    type Spec = Spec;
    type Observed = Object;

    fn name(&self) -> &'static str {
        self.0.kind()
    }

    fn policy(&self, _: &str) -> Policy {
        Policy {
            replacement: match self.0 {
                Behaviour::Rigid => Replacement::DeleteFirst,
                Behaviour::Rolling | Behaviour::Flexible => Replacement::CreateFirst,
            },
            lane: (self.0 == Behaviour::Rolling).then_some("cluster"),
            ..Policy::within(Duration::from_mins(1))
        }
    }

    async fn list(&self, _: &[(&str, &Spec)]) -> Result<Listing<Object>> {
        let world = self.1.world.borrow();
        if world.unreachable == Some(self.name()) {
            return Ok(Listing::Unreachable(keelyard_engine::Outage::temporary(
                "it is switched off",
            )));
        }
        let found = world.objects.values().filter(|it| it.kind == self.name()).map(|it| Found {
            generation: it.generation,
            uses: it.parents.clone(),
            ownership: it.ownership,
            phase: match it.state {
                State::Creating => Phase::Pending("creating".to_owned()),
                State::Ready => Phase::Ready,
                State::Deleting => Phase::Deleting,
            },
            ..Found::new(&it.name, &it.id, it.clone())
        });
        Ok(Listing::Complete(found.collect()))
    }

    fn diff(&self, spec: &Spec, current: Option<&Object>, inputs: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        diff.field(
            "mutable",
            current.map(|it| it.mutable),
            Some(spec.desired.mutable),
            Effect::InPlace,
        );
        let effect = match spec.desired.immutable {
            FORBIDDEN_VALUE => Effect::Forbidden("destroy it first".to_owned()),
            _ => Effect::Replace,
        };
        diff.field(
            "immutable",
            current.map(|it| it.immutable),
            Some(spec.desired.immutable),
            effect,
        );
        let parents: Option<Vec<_>> =
            spec.parents.iter().map(|&parent| Some(inputs.get(parent)?.id.clone())).collect();
        let reparent =
            if self.0 == Behaviour::Flexible { Effect::InPlace } else { Effect::Replace };
        diff.input("parents", current.map(|it| it.parents.clone()), parents, reparent);
        diff
    }

    fn deletion_consequences(&self, current: &Object) -> Consequences {
        let nodes = Consequence::RemovesNodes(NodeSet::all(current.id.clone(), 1));
        (self.0 == Behaviour::Rolling).then_some(nodes).into_iter().collect()
    }

    async fn create(&self, spec: &Spec, job: &Job<'_>) -> Result<Object> {
        self.1.call("create", job.name(), |world| world.insert(self.wanted(spec, job))).await
    }

    async fn update(&self, spec: &Spec, current: &Object, job: &Job<'_>) -> Result<Object> {
        let updated = Object { id: current.id.clone(), ..self.wanted(spec, job) };
        self.1.call("update", job.name(), |world| world.replace(updated)).await
    }

    async fn await_ready(&self, current: &Object, job: &Job<'_>) -> Result<Object> {
        let ready = Object { state: State::Ready, ..current.clone() };
        self.1.call("await", job.name(), |world| world.replace(ready)).await
    }

    async fn delete(&self, current: &Object, job: &Job<'_>) -> Result<()> {
        self.1.call("delete", job.name(), |world| world.start_deleting(&current.id)).await?;
        self.1.call("await-gone", job.name(), |world| drop(world.objects.remove(&current.id))).await
    }
}

/// The guard refuses any change to the resource with this name.
pub(crate) const GUARDED: &str = "guarded";

impl Guard for Cloud {
    fn confirm<'a>(
        &'a self,
        change: &'a Change,
        _: Checkpoint<'a>,
    ) -> LocalBoxFuture<'a, Result<()>> {
        let refusal = Failure::Paused(anyhow::anyhow!("refused"));
        Box::pin(std::future::ready(if change.key.name == GUARDED { Err(refusal) } else { Ok(()) }))
    }
}

pub(crate) fn graph(cloud: &Cloud, file: &[Desired]) -> Graph {
    let mut graph = Graph::default();
    let kinds = BEHAVIOURS.map(|behaviour| graph.register(FakeKind(behaviour, cloud.clone())));
    let mut added = Vec::<(&str, Ref<FakeKind>)>::new();
    for desired in file {
        let parents: Vec<_> = (added.iter())
            .filter(|(name, _)| desired.parents.iter().any(|parent| parent == name))
            .map(|(_, parent)| *parent)
            .collect();
        let on_demand = added.iter().find(|(name, _)| *name == ON_DEMAND).map(|(_, it)| it.id());
        let needs: Vec<_> = parents.iter().map(|parent| parent.id()).chain(on_demand).collect();
        let spec = Spec { desired: desired.clone(), parents };
        let resource = graph.add(&kinds[desired.behaviour as usize], &desired.name, spec, needs);
        if let Some(on_demand) = on_demand {
            graph.create_on_demand(on_demand, resource.id());
        }
        added.push((&desired.name, resource));
    }
    graph
}

pub(crate) async fn plan_of(graph: &Graph, adoption: Adoption) -> Result<Plan, Vec<Refusal>> {
    plan(graph, &observe(graph).await.expect("listing never fails here"), adoption)
}

/// Plans and applies. Returns `None` if the simulated process crashed.
pub(crate) async fn run(cloud: &Cloud, graph: &Graph) -> Option<Report> {
    let plan = plan_of(graph, Adoption::Adopt).await.unwrap_or_else(|why| panic!("{why:?}"));
    cloud.crash.run_until_cancelled(apply(graph, &plan, cloud, &Silent, &cloud.interrupt)).await
}

/// Applies `file` with no fault, and checks that nothing is left to do.
pub(crate) async fn converge(cloud: &Cloud, file: &[Desired]) {
    let graph = graph(cloud, file);
    let report = run(cloud, &graph).await.expect("no crash is planned");
    assert!(report.succeeded(), "{report:?}");
    let again = plan_of(&graph, Adoption::Refuse).await.expect("the second plan is not refused");
    assert!(again.is_empty(), "the second plan is not empty: {:?}", again.changes);
}

struct Silent;

impl Progress for Silent {
    fn started(&self, _: &Activity) {}
    fn noted(&self, _: &Activity, _: &str) {}
    fn retrying(&self, _: &Activity, _: &str) {}
    fn ended(&self, _: &Activity, _: &Outcome) {}
}
