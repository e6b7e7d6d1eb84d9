//! The state of every project.
//!
//! Nothing runs in the background. An operation is a scheduled job, which is run by the first call
//! that arrives after the job is due.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use serde_json::Value;

use super::Options;
use super::projects::Project;
use super::resource::{Item, Kind, Resource};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    /// A test that calls the fake directly. It sees every resource at once, and the resources that
    /// it creates are visible to clients at once.
    Test,
    Client,
}

struct Job {
    due: Instant,
    work: Box<dyn FnOnce(&mut Cloud) + Send>,
}

pub(super) struct Cloud {
    pub(super) options: Options,
    pub(super) caller: Caller,
    pub(super) projects: BTreeMap<String, Project>,
    /// The operations of every API, by path.
    pub(super) operations: BTreeMap<String, Value>,
    /// The path of the operation that each Compute Engine `requestId` started.
    pub(super) replays: BTreeMap<String, String>,
    /// The permissions that the caller lacks, each after the project or service account that it is for.
    pub(super) revoked: BTreeSet<(String, String)>,
    /// The payload of each version of a secret, by the secret's path.
    pub(super) secrets: BTreeMap<String, Vec<Value>>,
    /// The IAM policies of service accounts, by path.
    pub(super) account_policies: BTreeMap<String, super::policy::Policy>,
    /// The limits that differ from the default, by scope and metric.
    pub(super) quotas: BTreeMap<(String, String), i64>,
    /// The resources in the order of their creation, which is the order in which GKE lists node
    /// pools.
    resources: Vec<Resource>,
    jobs: VecDeque<Job>,
    failures: BTreeMap<String, VecDeque<String>>,
    serial: u64,
}

impl Cloud {
    pub(super) fn new(options: Options) -> Self {
        Self {
            options,
            caller: Caller::Test,
            projects: BTreeMap::new(),
            operations: BTreeMap::new(),
            replays: BTreeMap::new(),
            revoked: BTreeSet::new(),
            secrets: BTreeMap::new(),
            account_policies: BTreeMap::new(),
            quotas: BTreeMap::new(),
            resources: Vec::new(),
            jobs: VecDeque::new(),
            failures: BTreeMap::new(),
            serial: 0,
        }
    }

    /// Runs the jobs that are due, then sets the caller for a new call.
    pub(super) fn begin_call(&mut self, caller: Caller) {
        let now = Instant::now();
        while let Some(job) = self.jobs.pop_front_if(|job| job.due <= now) {
            (job.work)(self);
        }
        self.caller = caller;
    }

    pub(super) fn settle(&mut self) {
        while let Some(job) = self.jobs.pop_front() {
            (job.work)(self);
        }
        for resource in &mut self.resources {
            resource.hidden_until = None;
        }
    }

    pub(super) fn fail_next_operation(&mut self, action: &str, message: &str) {
        self.failures.entry(action.to_owned()).or_default().push_back(message.to_owned());
    }

    /// Stores an operation. When the operation is due, `end` receives it, and the error message if
    /// a test asked for it to fail.
    pub(super) fn start_operation(
        &mut self,
        action: &str,
        path: String,
        mut operation: Value,
        end: impl FnOnce(&mut Self, &mut Value, Option<&str>) + Send + 'static,
    ) {
        let failure = self.failures.get_mut(action).and_then(VecDeque::pop_front);
        self.operations.insert(path.clone(), operation.clone());
        let work = Box::new(move |cloud: &mut Self| {
            end(cloud, &mut operation, failure.as_deref());
            cloud.operations.insert(path, operation);
        });
        self.jobs.push_back(Job { due: Instant::now() + self.options.operation_time, work });
    }

    pub(super) fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub(super) fn is_test(&self) -> bool {
        self.caller == Caller::Test
    }

    /// Whether a write sent the current fingerprint. A test may omit the fingerprint.
    pub(super) fn accepts_fingerprint(&self, sent: &str, current: &str) -> bool {
        sent == current || (sent.is_empty() && self.is_test())
    }

    pub(super) fn project(&mut self, id: &str) -> &mut Project {
        self.projects.entry(id.to_owned()).or_default()
    }

    /// Everything that the caller can see.
    pub(super) fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| {
            self.is_test() || resource.hidden_until.is_none_or(|until| until <= Instant::now())
        })
    }

    pub(super) fn all(&self, kind: Kind) -> impl Iterator<Item = &Resource> {
        self.resources().filter(move |resource| resource.kind == kind)
    }

    pub(super) fn owned(&self, kind: Kind, owner: &str) -> impl Iterator<Item = &Resource> {
        self.all(kind).filter(move |resource| resource.is_owned_by(owner))
    }

    pub(super) fn find(&self, path: &str) -> Option<&Resource> {
        self.resources().find(|resource| resource.path == path)
    }

    /// Whether a resource has this path, even if the caller cannot see that resource yet.
    pub(super) fn is_taken(&self, path: &str) -> bool {
        self.resources.iter().any(|resource| resource.path == path)
    }

    pub(super) fn insert(&mut self, resource: Resource) {
        self.resources.push(resource);
    }

    /// Does nothing if the resource no longer exists.
    pub(super) fn edit(&mut self, path: &str, change: impl FnOnce(&mut Resource)) {
        if let Some(resource) = self.resources.iter_mut().find(|resource| resource.path == path) {
            change(resource);
        }
    }

    pub(super) fn remove(&mut self, path: &str) {
        self.resources.retain(|resource| resource.path != path);
        while let Some(owned) = self.resources.iter().find(|resource| resource.is_owned_by(path)) {
            self.remove(&owned.path.clone());
        }
    }

    /// Instance groups are omitted, because they are parts of their node pools.
    pub(super) fn inventory(&self) -> Vec<Item> {
        let resources =
            self.resources.iter().filter(|resource| resource.kind != Kind::InstanceGroupManager);
        let bindings = self.projects.iter().flat_map(|(id, project)| project.policy.items(id));
        let bindings =
            bindings.chain(self.account_policies.iter().flat_map(|(path, it)| it.items(path)));
        let mut items: Vec<_> = resources.map(Resource::item).chain(bindings).collect();
        items.sort();
        items
    }
}
