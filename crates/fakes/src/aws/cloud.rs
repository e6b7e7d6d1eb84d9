//! The account's state, as seen from the region of the current call.
//!
//! Nothing runs in the background. A slow operation is a scheduled job, which is run by the first
//! call that arrives after the job is due.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::eks::Issue;
use super::fault::Fault;
use super::paging::RemainingItems;
use super::replay::Replays;
use super::resource::{Item, Kind, Resource};
use super::{Options, releases};

pub(super) const ACCOUNT: &str = "123456789012";
const GLOBAL: &str = "global";

pub(super) enum Caller {
    /// A test that calls the fake directly. It sees every resource at once, and the resources that
    /// it creates are visible to clients at once.
    Test,
    Client {
        access_key: String,
    },
}

struct Job {
    due: Instant,
    region: String,
    work: Box<dyn FnOnce(&mut Cloud) + Send>,
}

pub(super) struct Cloud {
    pub(super) options: Options,
    pub(super) region: String,
    pub(super) caller: Caller,
    /// The IAM policy of every client, or `None` if they may do anything.
    pub(super) caller_policy: Option<Value>,
    /// The secrets of Secrets Manager, by ARN.
    pub(super) secrets: BTreeMap<String, Value>,
    /// The quotas that differ from their defaults, by code.
    pub(super) quotas: BTreeMap<String, u32>,
    /// The arguments of each [`super::Aws::customize_self_managed`].
    pub(super) customized: Vec<[String; 3]>,
    /// When each deleted SSM parameter's name can be used again.
    pub(super) parameter_reuse: BTreeMap<String, Instant>,
    pub(super) newest_release: u8,
    pub(super) oldest_windows_release: u8,
    pub(super) hides_next_resize: bool,
    pub(super) next_node_group_issue: Option<Issue>,
    /// The health issue that the next new add-on fails with, by add-on name.
    pub(super) next_addon_issues: BTreeMap<String, Issue>,
    pub(super) next_update_issue: Option<Issue>,
    pub(super) next_endpoint_deletion_error: Option<Fault>,
    /// The ids of EC2 resources that a client has created, and that no describe call has yet
    /// returned to a client.
    pub(super) not_yet_described: BTreeSet<String>,
    pub(super) sessions: BTreeMap<String, super::sts::Session>,
    pub(super) remaining_items: RemainingItems,
    pub(super) replays: Replays,
    resources: BTreeMap<(String, Kind), BTreeMap<String, Resource>>,
    jobs: Vec<Job>,
    serial: u64,
}

impl Cloud {
    pub(super) fn new(options: Options) -> Self {
        Self {
            options,
            region: GLOBAL.to_owned(),
            caller: Caller::Test,
            caller_policy: None,
            secrets: BTreeMap::new(),
            quotas: BTreeMap::new(),
            customized: Vec::new(),
            parameter_reuse: BTreeMap::new(),
            newest_release: releases::NEWEST_AT_START,
            oldest_windows_release: 0,
            hides_next_resize: false,
            next_node_group_issue: None,
            next_addon_issues: BTreeMap::new(),
            next_update_issue: None,
            next_endpoint_deletion_error: None,
            not_yet_described: BTreeSet::new(),
            sessions: BTreeMap::new(),
            remaining_items: RemainingItems::new(),
            replays: Replays::new(),
            resources: BTreeMap::new(),
            jobs: Vec::new(),
            serial: 0,
        }
    }

    /// Runs the jobs that are due, then sets the region and the caller for a new call.
    pub(super) fn begin_call(&mut self, region: &str, caller: Caller) {
        self.run_jobs(Some(Instant::now()));
        region.clone_into(&mut self.region);
        self.caller = caller;
    }

    pub(super) fn settle(&mut self) {
        self.run_jobs(None);
        for resource in self.resources.values_mut().flat_map(BTreeMap::values_mut) {
            resource.hidden_until = None;
        }
    }

    fn run_jobs(&mut self, until: Option<Instant>) {
        self.caller = Caller::Test;
        while self.jobs.first().is_some_and(|job| until.is_none_or(|until| job.due <= until)) {
            let job = self.jobs.remove(0);
            self.region = job.region;
            (job.work)(self);
        }
    }

    pub(super) fn after(&mut self, delay: Duration, work: impl FnOnce(&mut Self) + Send + 'static) {
        let due = Instant::now() + delay;
        let place = self.jobs.partition_point(|job| job.due <= due);
        self.jobs.insert(place, Job { due, region: self.region.clone(), work: Box::new(work) });
    }

    /// Schedules `work` for the end of a slow operation that starts now.
    pub(super) fn later(&mut self, work: impl FnOnce(&mut Self) + Send + 'static) {
        self.after(self.options.operation_time, work);
    }

    pub(super) fn inventory(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for ((region, kind), by_id) in &self.resources {
            items.extend(by_id.values().filter(|resource| resource.is_inventoried).map(
                |resource| Item {
                    kind: kind.name().to_owned(),
                    id: resource.id.clone(),
                    region: region.clone(),
                    tags: resource.tags.clone(),
                },
            ));
        }
        items.sort();
        items
    }

    fn key(&self, kind: Kind) -> (String, Kind) {
        (if kind.is_global() { GLOBAL } else { &self.region }.to_owned(), kind)
    }

    /// Stores a resource, replacing any resource of the same kind and id.
    pub(super) fn put(&mut self, resource: Resource) {
        let key = self.key(resource.kind);
        self.resources.entry(key).or_default().insert(resource.id.clone(), resource);
    }

    /// Stores a new resource and hides it from clients for `lag`, to imitate eventual consistency.
    pub(super) fn put_lagging(&mut self, mut resource: Resource, lag: Duration) {
        resource.hidden_until = self.is_client().then(|| Instant::now() + lag);
        self.put(resource);
    }

    pub(super) fn is_visible(&self, resource: &Resource) -> bool {
        !self.is_client() || resource.hidden_until.is_none_or(|until| until <= Instant::now())
    }

    pub(super) fn is_client(&self) -> bool {
        matches!(self.caller, Caller::Client { .. })
    }

    pub(super) fn get(&self, kind: Kind, id: &str) -> Option<&Resource> {
        self.resources.get(&self.key(kind))?.get(id)
    }

    pub(super) fn all(&self, kind: Kind) -> impl Iterator<Item = &Resource> {
        self.resources.get(&self.key(kind)).into_iter().flat_map(BTreeMap::values)
    }

    pub(super) fn owned(&self, kind: Kind, owner: &str) -> impl Iterator<Item = &Resource> {
        self.all(kind).filter(move |resource| resource.owner == owner)
    }

    /// Does nothing if the resource no longer exists.
    pub(super) fn edit(&mut self, kind: Kind, id: &str, change: impl FnOnce(&mut Resource)) {
        let key = self.key(kind);
        if let Some(resource) = self.resources.get_mut(&key).and_then(|by_id| by_id.get_mut(id)) {
            change(resource);
        }
    }

    pub(super) fn edit_all(&mut self, kind: Kind, change: impl FnMut(&mut Resource)) {
        let key = self.key(kind);
        self.resources.entry(key).or_default().values_mut().for_each(change);
    }

    /// Removes a resource and every resource whose `owner` is its id.
    pub(super) fn remove(&mut self, kind: Kind, id: &str) {
        let key = self.key(kind);
        self.resources.entry(key).or_default().remove(id);
        self.remove_owned(id);
    }

    pub(super) fn remove_owned(&mut self, owner: &str) {
        let to_delete: Vec<_> = (self.resources.iter())
            .filter(|((region, _), _)| *region == self.region)
            .flat_map(|(_, by_id)| by_id.values())
            .filter(|resource| resource.owner == owner)
            .map(|resource| (resource.kind, resource.id.clone()))
            .collect();
        for (kind, id) in to_delete {
            self.remove(kind, &id);
        }
    }

    pub(super) fn serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// Ids sort in the order of creation.
    pub(super) fn new_id(&mut self, prefix: &str) -> String {
        format!("{prefix}-0{:016x}", self.serial())
    }

    pub(super) fn new_uuid(&mut self) -> String {
        format!("{0:08x}-0000-4000-8000-{0:012x}", self.serial())
    }

    pub(super) fn partition(&self) -> &'static str {
        match &self.region {
            region if region.starts_with("cn-") => "aws-cn",
            region if region.starts_with("eusc-") => "aws-eusc",
            region if region.starts_with("us-gov-") => "aws-us-gov",
            _ => "aws",
        }
    }

    pub(super) fn arn(&self, service: &str, resource: &str) -> String {
        let region = if matches!(service, "iam" | "sts") { "" } else { &self.region };
        format!("arn:{}:{service}:{region}:{ACCOUNT}:{resource}", self.partition())
    }
}

/// The current time in ISO 8601, as the XML protocols write it.
pub(super) fn iso_now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// The current time in seconds since the epoch, as the JSON protocols write it.
pub(super) fn epoch_now() -> f64 {
    jiff::Timestamp::now().as_duration().as_secs_f64()
}
