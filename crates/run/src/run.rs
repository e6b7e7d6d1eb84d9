//! Plans one cluster file at one Kubernetes version.

use std::rc::Rc;

use anyhow::{Result, anyhow};
use keelyard_addons::Bundle;
use keelyard_engine::{Adoption, Graph, Plan};
use keelyard_incluster::InCluster;
use keelyard_spec::contents::Contents;
use keelyard_spec::{Cluster, Severity};
use keelyard_target::lock::{Lock, Purpose};
use keelyard_target::{
    ApiAccess, ApplyOptions, Coverage, DestroyOptions, DrainPolicy, Goal, MatchPolicy, PodPolicy,
    RunContext, Target, UnpinnedVersions, UpgradePhase,
};
use tokio::sync::OnceCell;

use crate::guards::Protection;
use crate::settings::add_settings;
use crate::{CheckedFile, Host, Intent, Options, Reporter};

pub(crate) struct Run {
    pub(crate) target: Rc<dyn Target>,
    pub(crate) cluster: Rc<Cluster>,
    pub(crate) in_cluster: InCluster,
    pub(crate) addons: Bundle,
    pub(crate) upgrade_phase: UpgradePhase,
    pub(crate) request: Rc<Request>,
}

/// The parts of a run that are the same at every upgrade step.
pub(crate) struct Request {
    pub(crate) desired: Desired,
    pub(crate) options: Options,
    pub(crate) reporter: Rc<dyn Reporter>,
    host: Rc<dyn Host>,
    run_context: OnceCell<RunContext>,
    /// Whether the cluster had deletion protection before the run, which may turn it off.
    was_protected: OnceCell<bool>,
}

/// The desired state: the file's for an apply, and nothing for a destroy.
pub(crate) enum Desired {
    File(Box<CheckedFile>),
    Nothing(DestroyOptions),
}

impl Run {
    pub(crate) async fn new(
        cluster: Rc<Cluster>,
        mut desired: Desired,
        options: Options,
        intent: Intent,
        host: Rc<dyn Host>,
    ) -> Result<Self> {
        let (reporter, in_cluster) = (host.reporter(), host.open(&cluster).await?);
        if options.scope.cloud_only {
            reporter.log(
                "Skipping namespaces, secrets, manifests and charts, because of `--cloud-only`.",
            );
        }
        if let Desired::File(file) = &mut desired {
            file.read_secrets(&*in_cluster.target, options.scope, intent, &*reporter).await?;
        }
        let (run_context, was_protected) = (OnceCell::new(), OnceCell::new());
        let request = Request { desired, options, reporter, host, run_context, was_protected };
        Self::of(cluster, in_cluster, UpgradePhase::Final, request.into()).await
    }

    async fn of(
        cluster: Rc<Cluster>,
        mut in_cluster: InCluster,
        upgrade_phase: UpgradePhase,
        request: Rc<Request>,
    ) -> Result<Self> {
        let mut addons = match &request.desired {
            Desired::File(file) => Bundle::of(&cluster, &file.contents),
            Desired::Nothing(_) => Bundle::of(&cluster, &Contents::default()),
        };
        let Options { scope, finalizers, .. } = request.options;
        in_cluster.finalizers = finalizers;
        if scope.update && !scope.cloud_only {
            in_cluster.unpin(&mut addons, &*request.reporter.downloads()).await?;
        }
        Ok(Self {
            target: Rc::clone(&in_cluster.target),
            cluster,
            in_cluster,
            addons,
            upgrade_phase,
            request,
        })
    }

    /// The same request at the minor version `minor`, with no cached lookups.
    pub(crate) async fn at(&self, minor: u64) -> Result<Self> {
        let file = self.file().ok_or_else(|| anyhow!("only an apply upgrades"))?;
        let (cluster, upgrade_phase) = if minor == file.cluster.kubernetes.minor {
            (Rc::clone(&file.cluster), UpgradePhase::Final)
        } else {
            (Rc::new(file.cluster.at_upgrade_step(minor)), UpgradePhase::Intermediate)
        };
        let in_cluster = InCluster {
            lock: self.in_cluster.lock.clone(),
            ..self.request.host.open(&cluster).await?
        };
        Self::of(cluster, in_cluster, upgrade_phase, Rc::clone(&self.request)).await
    }

    /// The checked file, or `None` in a destroy.
    pub(crate) fn file(&self) -> Option<&CheckedFile> {
        if let Desired::File(file) = &self.request.desired { Some(file) } else { None }
    }

    pub(crate) fn options(&self) -> Options {
        self.request.options
    }

    pub(crate) fn reporter(&self) -> &dyn Reporter {
        &*self.request.reporter
    }

    pub(crate) async fn run_context(&self) -> Result<&RunContext> {
        self.request.run_context.get_or_try_init(|| self.target.run_context()).await
    }

    pub(crate) fn destroys_cluster(&self) -> bool {
        self.file().is_none() && self.target.capabilities().owns_cluster
    }

    /// The cluster's deletion protection, if either the live cluster or the file has it turned on.
    pub(crate) async fn protection(&self) -> Result<Option<Protection>> {
        let was_protected =
            self.request.was_protected.get_or_try_init(|| self.target.is_protected());
        let capabilities = self.target.capabilities();
        let is_stack = capabilities.has_cloud && !capabilities.owns_cluster;
        let protection = if is_stack { Protection::SetByOwner } else { Protection::SetByFile };
        Ok((*was_protected.await? || self.cluster.target.is_protected()).then_some(protection))
    }

    /// Locks the state directory at once. The remote lock is taken later, by [`Lock::take`].
    pub(crate) fn lock(&mut self) -> Result<Rc<Lock>> {
        let purpose = if self.file().is_some() { Purpose::Apply } else { Purpose::Destroy };
        let name = self.cluster.name.as_str();
        let lock = Rc::new(Lock::new(&self.target, name, self.coverage(), purpose)?);
        self.in_cluster.lock = Some(Rc::clone(&lock));
        Ok(lock)
    }

    pub(crate) fn coverage(&self) -> Coverage {
        if self.options().scope.cloud_only { Coverage::CloudOnly } else { Coverage::Full }
    }

    pub(crate) async fn goal(&self) -> Result<Goal> {
        if let Desired::Nothing(options) = self.request.desired {
            return Ok(Goal::Destroy(options));
        }
        let Options { scope, ignores_pdbs, permissions, upgrade_checks, .. } = self.options();
        let pods = match (scope.no_drain, ignores_pdbs) {
            (true, _) => PodPolicy::Leave,
            (false, true) => PodPolicy::Force,
            (false, false) => PodPolicy::Evict,
        };
        let matches = if permissions.end_matches { MatchPolicy::End } else { MatchPolicy::Spare };
        let skips_api = scope.cloud_only
            || scope.no_drain
                && matches!(self.target.connect().await?, ApiAccess::PrivateEndpoint(_));
        Ok(Goal::Apply(ApplyOptions {
            drain_policy: (!skips_api).then_some(DrainPolicy { pods, matches }),
            unpinned: if scope.update { UnpinnedVersions::Update } else { UnpinnedVersions::Keep },
            upgrade_phase: self.upgrade_phase,
            upgrade_checks,
        }))
    }

    /// Runs the online lookups and shows their findings. Warnings are shown only if `is_first`.
    pub(crate) async fn preflight(&self, is_first: bool) -> Result<()> {
        let Some(file) = self.file() else { return Ok(()) };
        let mut findings = file.locate(self.target.preflight().await, self.reporter())?;
        findings.retain(|it| is_first || it.severity == Severity::Error);
        file.show(findings, self.reporter())
    }

    pub(crate) async fn plan(&self) -> Result<(Graph, Plan)> {
        let planned = self.compute_plan().await;
        match self.file() {
            Some(file) => file.locate(planned, self.reporter()),
            None => planned,
        }
    }

    async fn compute_plan(&self) -> Result<(Graph, Plan)> {
        let (mut graph, goal) = (Graph::default(), self.goal().await?);
        let (cluster, addons) = (&self.cluster, &self.addons);
        let mut infrastructure = self.target.describe(&mut graph, goal, addons).await?;
        if self.includes_cluster_objects().await? {
            infrastructure.api.extend(self.target.describe_in_cluster(&mut graph, goal).await?);
            match self.file() {
                Some(file) => {
                    self.in_cluster.describe(
                        &mut graph,
                        infrastructure,
                        cluster,
                        &file.contents,
                        addons,
                    );
                }
                None => self.in_cluster.describe_destroy(&mut graph, cluster, addons),
            }
        }

        let snapshot = keelyard_engine::observe(&graph).await?;
        let adoption = if self.options().scope.adopt { Adoption::Adopt } else { Adoption::Refuse };
        keelyard_engine::preview(&graph, &snapshot, adoption).await?;
        let mut plan = keelyard_engine::plan(&graph, &snapshot, adoption).map_err(|refusals| {
            anyhow!(refusals.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n       "))
        })?;
        // A rehearsal skips most of these settings, and has already listed them.
        if let Some(file) = self.file().filter(|_| !cluster.is_rehearsal()) {
            add_settings(&mut plan, &file.sources);
        }
        Ok((graph, plan))
    }

    async fn includes_cluster_objects(&self) -> Result<bool> {
        if self.options().scope.cloud_only {
            return Ok(false);
        }
        if self.destroys_cluster() {
            return self.should_uninstall_first().await;
        }
        if self.cluster.uses_kubernetes_api() {
            return Ok(true);
        }
        // A private endpoint must not block the apply of a file that defines nothing inside the
        // cluster.
        let ApiAccess::PrivateEndpoint(reason) = self.target.connect().await? else {
            return Ok(true);
        };
        let class = self.addons.default_storage_class.as_ref();
        self.reporter().warning(&format!(
            "skipping the objects inside the cluster{}{}: {}",
            class.map_or("", |_| ", so a cluster without a default StorageClass does not get one"),
            if self.addons.objects.is_empty() {
                ""
            } else {
                ", and `access` covers no custom resources"
            },
            reason.without_workaround()
        ));
        Ok(false)
    }

    /// Whether a destroy deletes the objects inside the cluster before the cluster itself. They
    /// would disappear with it, but only their controllers can clean up the cloud resources that
    /// they created.
    async fn should_uninstall_first(&self) -> Result<bool> {
        if !self.target.capabilities().has_cloud {
            return Ok(false);
        }
        match self.target.connect().await? {
            ApiAccess::Connected(_) => return Ok(true),
            ApiAccess::Unreachable(reason) | ApiAccess::PrivateEndpoint(reason) => {
                let reason = reason.without_workaround();
                self.reporter().warning(&format!(
                    "the cluster will be deleted without inspecting or uninstalling what runs in \
                     it: {reason}"
                ));
            }
            ApiAccess::NoCluster => {}
        }
        Ok(false)
    }

    pub(crate) async fn prepare(&self, plan: &Plan) -> Result<()> {
        let reporter = self.reporter();
        let wanted = if self.file().is_some() { &self.addons } else { &Bundle::default() };
        self.in_cluster.prepare(plan, wanted, &*reporter.downloads()).await?;
        self.target.prepare(plan, reporter.prompting(), &*reporter.downloads()).await
    }
}
