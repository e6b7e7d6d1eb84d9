//! A fake AWS account, served on one loopback port.
//!
//! `gateway` receives a request, and `wire` decodes it to JSON with boto3's member names. The
//! interceptor may throttle or fail the call. Otherwise the service's module handles it, against
//! the state in `cloud`. Signatures are not verified.

mod authorization;
mod autoscaling;
mod call;
mod cloud;
mod ec2;
mod eks;
mod elb;
mod fault;
mod gateway;
mod iam;
mod logs;
mod options;
mod paging;
mod quotas;
mod releases;
mod replay;
mod resource;
mod secrets;
mod service;
mod ssm;
mod sts;
mod tags;
mod wire;

use std::sync::Arc;

use serde_json::Value;

pub use call::Call;
pub use options::Options;
pub use resource::Item;

use crate::members;
use crate::server::Server;
use crate::{Fault, Verdict};
use cloud::Caller;
use gateway::Gateway;

/// A running fake. It stops when dropped.
pub struct Aws {
    gateway: Arc<Gateway>,
    server: Server,
}

impl Aws {
    pub fn start(options: Options) -> Self {
        let latency = options.latency;
        let gateway = Arc::new(Gateway::new(options));
        let server = Server::start(Arc::clone(&gateway), latency).expect("a loopback port is free");
        Self { gateway, server }
    }

    /// The value for `AWS_ENDPOINT_URL`.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Calls the fake directly, without HTTP. The call is not logged, throttled, intercepted or
    /// paginated, and is not subject to eventual consistency.
    #[expect(clippy::needless_pass_by_value, reason = "callers pass a `json!` literal")]
    pub fn call(&self, region: &str, action: &str, params: Value) -> Result<Value, Fault> {
        service::handle(&mut self.gateway.cloud(region, Caller::Test), action, &params)
    }

    /// Finishes every slow operation, and makes every new resource visible to clients.
    pub fn settle(&self) {
        self.gateway.account().settle();
    }

    /// Removes and returns the HTTP calls that have been logged, in the order in which they were
    /// handled.
    pub fn take_calls(&self) -> Vec<Call> {
        self.gateway.interceptor.take_calls()
    }

    /// Hands later calls to `observer` instead of keeping them for [`Self::take_calls`].
    pub fn observe(&self, observer: impl FnMut(&Call) + Send + 'static) {
        self.gateway.interceptor.set_observer(Box::new(observer));
    }

    /// The resources in all regions, sorted, without the defaults that AWS creates by itself.
    pub fn inventory(&self) -> Vec<Item> {
        self.gateway.account().inventory()
    }

    /// Lets `hook` decide the outcome of each HTTP call before it is handled. Replaces any earlier
    /// hook.
    pub fn intercept(&self, hook: impl FnMut(&Call) -> Verdict + Send + 'static) {
        self.gateway.interceptor.set_hook(Box::new(hook));
    }

    /// From now on, denies each call that the IAM policy `document` does not allow.
    pub fn restrict_to(&self, document: Value) {
        self.gateway.account().caller_policy = Some(document);
    }

    /// Sets the quota with this Service Quotas code, in every region.
    pub fn set_quota(&self, code: &str, value: u32) {
        self.gateway.account().quotas.insert(code.to_owned(), value);
    }

    /// Changes a field of a self-managed add-on, such as `.data.Corefile`. That is a conflict for a
    /// managed add-on, unless its values have the top-level key `covered_by`.
    pub fn customize_self_managed(&self, addon: &str, field: &str, covered_by: &str) {
        self.gateway.account().customized.push([addon, field, covered_by].map(str::to_owned));
    }

    /// Makes the next new node group end `CREATE_FAILED` with this health issue.
    pub fn fail_next_node_group(&self, code: &str, message: &str) {
        self.gateway.account().next_node_group_issue = Some(eks::Issue::new(code, message));
    }

    /// Makes the next new add-on of this name end `CREATE_FAILED` with this health issue.
    pub fn fail_next_addon(&self, addon: &str, code: &str, message: &str) {
        let issue = eks::Issue::new(code, message);
        self.gateway.account().next_addon_issues.insert(addon.to_owned(), issue);
    }

    /// Makes the next EKS update end `Failed` with this error, without changing anything.
    pub fn fail_next_update(&self, code: &str, message: &str) {
        self.gateway.account().next_update_issue = Some(eks::Issue::new(code, message));
    }

    /// Makes the next deletion of a VPC endpoint report this error, and delete nothing.
    pub fn fail_next_endpoint_deletion(&self, code: &str, message: &str) {
        self.gateway.account().next_endpoint_deletion_error = Some(Fault::client(code, message));
    }

    /// Turns a node group `DEGRADED` until an update of it succeeds.
    pub fn degrade_node_group(
        &self,
        region: &str,
        cluster: &str,
        group: &str,
        code: &str,
        message: &str,
    ) {
        let issue = eks::Issue::new(code, message);
        eks::degrade_node_group(
            &mut self.gateway.cloud(region, Caller::Test),
            cluster,
            group,
            &issue,
        )
        .expect("the node group exists");
    }

    /// Turns an add-on `DEGRADED` until an update of it succeeds.
    pub fn degrade_addon(
        &self,
        region: &str,
        cluster: &str,
        addon: &str,
        code: &str,
        message: &str,
    ) {
        let issue = eks::Issue::new(code, message);
        eks::degrade_addon(&mut self.gateway.cloud(region, Caller::Test), cluster, addon, &issue)
            .expect("the add-on exists");
    }

    /// Starts a platform update, as AWS does by itself. The cluster stays `ACTIVE`, but rejects
    /// other updates: <https://github.com/aws/containers-roadmap/issues/1500>
    pub fn start_maintenance(&self, region: &str, cluster: &str) {
        eks::start_maintenance(&mut self.gateway.cloud(region, Caller::Test), cluster)
            .expect("the cluster exists");
    }

    /// Adds an upgrade readiness insight for the cluster's next minor version, replacing any
    /// insight of this name. `status` is `PASSING`, `WARNING`, `ERROR` or `UNKNOWN`. See
    /// [`Options::insights_block_upgrades`].
    pub fn add_insight(&self, region: &str, cluster: &str, name: &str, status: &str, reason: &str) {
        eks::add_insight(
            &mut self.gateway.cloud(region, Caller::Test),
            cluster,
            name,
            status,
            reason,
        )
        .expect("the cluster exists and the status is a known one");
    }

    /// Adds log events to a log group. The first event is `age` old.
    pub fn write_logs(&self, region: &str, group: &str, age: std::time::Duration) {
        logs::write(&mut self.gateway.cloud(region, Caller::Test), group, age)
            .expect("the log group exists");
    }

    /// Publishes a newer recommended AMI for every AMI type. Older AMIs stay available under their
    /// versioned SSM parameter names.
    pub fn publish_release(&self) {
        self.gateway.account().newest_release += 1;
    }

    /// Makes every Windows AMI except the newest private, as AWS does after four months.
    pub fn withdraw_windows_releases(&self) {
        let mut cloud = self.gateway.account();
        cloud.oldest_windows_release = cloud.newest_release;
    }

    /// Makes the next change to an Auto Scaling group's desired capacity leave the node group's
    /// `desiredSize` unchanged.
    pub fn hide_next_resize(&self) {
        self.gateway.account().hides_next_resize = true;
    }
}
