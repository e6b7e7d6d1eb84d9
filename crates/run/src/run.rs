//! One file at one version of Kubernetes, from its resources to a plan.

use std::rc::Rc;

use anyhow::{Result, anyhow};
use keelyard_addons::Bundle;
use keelyard_engine::{Adoption, Graph, Plan};
use keelyard_incluster::Inside;
use keelyard_spec::contents::Contents;
use keelyard_spec::{Cluster, Severity};
use keelyard_target::lock::Lock;
use keelyard_target::{
    Care, Depth, Goal, Leg, Manner, Matches, Pins, Pods, Reach, Target, Teardown, Whereabouts,
};
use tokio::sync::OnceCell;

use crate::guards::Protection;
use crate::settings::add_settings;
use crate::{CheckedFile, Host, Options, Reporter};

pub(crate) struct Run {
    pub(crate) target: Rc<dyn Target>,
    pub(crate) cluster: Rc<Cluster>,
    pub(crate) inside: Inside,
    pub(crate) addons: Bundle,
    pub(crate) leg: Leg,
    pub(crate) request: Rc<Request>,
}

/// What stays the same from one minor to the next.
pub(crate) struct Request {
    pub(crate) desired: Desired,
    pub(crate) options: Options,
    pub(crate) reporter: Rc<dyn Reporter>,
    host: Rc<dyn Host>,
    whereabouts: OnceCell<Whereabouts>,
    /// As it was before the run, which may turn it off.
    was_protected: OnceCell<bool>,
}

/// What the cluster is to have.
pub(crate) enum Desired {
    File(Box<CheckedFile>),
    Nothing(Teardown),
}

impl Run {
    pub(crate) async fn new(
        cluster: Rc<Cluster>,
        desired: Desired,
        options: Options,
        host: Rc<dyn Host>,
    ) -> Result<Self> {
        let (reporter, inside) = (host.reporter(), host.open(&cluster).await?);
        if options.scope.cloud_only {
            reporter.log(
                "Skipping namespaces, secrets, manifests and charts, because of `--cloud-only`.",
            );
        }
        let (whereabouts, was_protected) = (OnceCell::new(), OnceCell::new());
        let request = Request { desired, options, reporter, host, whereabouts, was_protected };
        Self::of(cluster, inside, Leg::Last, request.into()).await
    }

    async fn of(
        cluster: Rc<Cluster>,
        mut inside: Inside,
        leg: Leg,
        request: Rc<Request>,
    ) -> Result<Self> {
        let mut addons = match &request.desired {
            Desired::File(file) => Bundle::of(&cluster, &file.contents),
            Desired::Nothing(_) => Bundle::of(&cluster, &Contents::default()),
        };
        let Options { scope, finalizers, .. } = request.options;
        inside.finalizers = finalizers;
        if scope.update && !scope.cloud_only {
            inside.unpin(&mut addons, &*request.reporter.downloads()).await?;
        }
        Ok(Self { target: Rc::clone(&inside.target), cluster, inside, addons, leg, request })
    }

    /// The same request at `minor`, with nothing looked up yet.
    pub(crate) async fn at(&self, minor: u64) -> Result<Self> {
        let file = self.file().ok_or_else(|| anyhow!("only an apply upgrades"))?;
        let (cluster, leg) = if minor == file.cluster.kubernetes.minor {
            (Rc::clone(&file.cluster), Leg::Last)
        } else {
            (Rc::new(file.cluster.passing(minor)), Leg::Passing)
        };
        let inside =
            Inside { lock: self.inside.lock.clone(), ..self.request.host.open(&cluster).await? };
        Self::of(cluster, inside, leg, Rc::clone(&self.request)).await
    }

    /// `None` in a destroy.
    pub(crate) fn file(&self) -> Option<&CheckedFile> {
        if let Desired::File(file) = &self.request.desired { Some(file) } else { None }
    }

    pub(crate) fn options(&self) -> Options {
        self.request.options
    }

    pub(crate) fn reporter(&self) -> &dyn Reporter {
        &*self.request.reporter
    }

    pub(crate) async fn whereabouts(&self) -> Result<&Whereabouts> {
        self.request.whereabouts.get_or_try_init(|| self.target.whereabouts()).await
    }

    pub(crate) fn destroys_cluster(&self) -> bool {
        self.file().is_none() && self.target.nature().owns_cluster
    }

    /// By the live cluster's word or by the file's.
    pub(crate) async fn protection(&self) -> Result<Option<Protection>> {
        let was_protected =
            self.request.was_protected.get_or_try_init(|| self.target.is_protected());
        let nature = self.target.nature();
        let is_guest = nature.has_cloud && !nature.owns_cluster;
        let protection = if is_guest { Protection::OfOwner } else { Protection::OfFile };
        Ok((*was_protected.await? || self.cluster.target.is_protected()).then_some(protection))
    }

    /// Takes the state folder now. The rest is taken by [`Lock::take`].
    pub(crate) fn lock(&mut self) -> Result<Rc<Lock>> {
        let lock = Rc::new(Lock::new(&self.target, self.cluster.name.as_str(), self.depth())?);
        self.inside.lock = Some(Rc::clone(&lock));
        Ok(lock)
    }

    pub(crate) fn depth(&self) -> Depth {
        if self.options().scope.cloud_only { Depth::CloudOnly } else { Depth::Whole }
    }

    pub(crate) async fn goal(&self) -> Result<Goal> {
        if let Desired::Nothing(teardown) = self.request.desired {
            return Ok(Goal::Destroy(teardown));
        }
        let Options { scope, ignores_budgets, permissions, .. } = self.options();
        let pods = match (scope.no_drain, ignores_budgets) {
            (true, _) => Pods::Leave,
            (false, true) => Pods::Force,
            (false, false) => Pods::Evict,
        };
        let matches = if permissions.end_matches { Matches::End } else { Matches::Spare };
        let is_blind = scope.cloud_only
            || scope.no_drain && matches!(self.target.connect().await?, Reach::Fenced(_));
        Ok(Goal::Apply(Manner {
            care: (!is_blind).then_some(Care { pods, matches }),
            pins: if scope.update { Pins::Update } else { Pins::Keep },
            leg: self.leg,
        }))
    }

    /// Runs the look-ups, and shows what they find: errors alone unless it `is_first`.
    pub(crate) async fn preflight(&self, is_first: bool) -> Result<()> {
        let Some(file) = self.file() else { return Ok(()) };
        let mut findings = file.locate(self.target.preflight().await, self.reporter())?;
        findings.retain(|it| is_first || it.severity == Severity::Error);
        file.show(findings, self.reporter())
    }

    pub(crate) async fn plan(&self) -> Result<(Graph, Plan)> {
        let planned = self.plan_afresh().await;
        match self.file() {
            Some(file) => file.locate(planned, self.reporter()),
            None => planned,
        }
    }

    async fn plan_afresh(&self) -> Result<(Graph, Plan)> {
        let (mut graph, goal) = (Graph::default(), self.goal().await?);
        let (cluster, addons) = (&self.cluster, &self.addons);
        let mut foundation = self.target.describe(&mut graph, goal, addons).await?;
        if self.looks_inside().await? {
            foundation.api.extend(self.target.describe_inside(&mut graph, goal).await?);
            match self.file() {
                Some(file) => {
                    self.inside.describe(&mut graph, foundation, cluster, &file.contents, addons);
                }
                None => self.inside.describe_nothing(&mut graph, cluster, addons),
            }
        }

        let snapshot = keelyard_engine::observe(&graph).await?;
        let adoption = if self.options().scope.adopt { Adoption::Adopt } else { Adoption::Refuse };
        keelyard_engine::preview(&graph, &snapshot, adoption).await?;
        let mut plan = keelyard_engine::plan(&graph, &snapshot, adoption).map_err(|refusals| {
            anyhow!(refusals.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n       "))
        })?;
        if let Some(file) = self.file() {
            add_settings(&mut plan, &file.source);
        }
        Ok((graph, plan))
    }

    async fn looks_inside(&self) -> Result<bool> {
        if self.options().scope.cloud_only {
            return Ok(false);
        }
        if self.destroys_cluster() {
            return self.can_tidy_up().await;
        }
        if self.cluster.has_contents() {
            return Ok(true);
        }
        // A private API must not keep a file that puts nothing inside from being applied.
        let Reach::Fenced(reason) = self.target.connect().await? else { return Ok(true) };
        self.reporter().warning(&format!("not looking inside the cluster: {reason}"));
        Ok(false)
    }

    /// What is inside a cluster goes with it. But what its controllers have made in a cloud is best
    /// removed by them.
    async fn can_tidy_up(&self) -> Result<bool> {
        if !self.target.nature().has_cloud {
            return Ok(false);
        }
        match self.target.connect().await? {
            Reach::Up(_) => return Ok(true),
            Reach::Down(reason) | Reach::Fenced(reason) => {
                self.reporter()
                    .warning(&format!("what is inside the cluster goes with it, unseen: {reason}"));
            }
            Reach::Absent => {}
        }
        Ok(false)
    }

    pub(crate) async fn prepare(&self, plan: &Plan) -> Result<()> {
        let reporter = self.reporter();
        let wanted = if self.file().is_some() { &self.addons } else { &Bundle::default() };
        self.inside.prepare(plan, wanted, &*reporter.downloads()).await?;
        self.target.prepare(plan, reporter.prompting(), &*reporter.downloads()).await
    }
}
