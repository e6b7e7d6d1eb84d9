//! A fake of the Google Cloud APIs that GKE needs, for any project, served on one loopback port.
//!
//! `gateway` receives a request, and `request` works out which method it calls. The interceptor may
//! throttle or fail the call. Otherwise the API's module handles it, against the state in `cloud`.
//! Any bearer token is accepted.

mod accounts;
mod api;
mod call;
mod catalogue;
mod cloud;
mod compute;
mod container;
mod fault;
mod fields;
mod gateway;
mod names;
mod oauth;
mod options;
mod paging;
mod permissions;
mod policy;
mod projects;
mod request;
mod resource;
mod secrets;
mod services;
mod wire;

use std::sync::Arc;

use serde_json::Value;

pub use call::Call;
pub use options::Options;
pub use resource::Item;

use crate::server::Server;
use crate::{Fault, Verdict};
use cloud::Caller;
use gateway::Gateway;
use request::Request;

/// A running fake. It stops when dropped.
///
/// Clusters and pools are named as in `projects/P/locations/L/clusters/C/nodePools/N`.
pub struct Google {
    gateway: Arc<Gateway>,
    server: Server,
}

impl Google {
    pub fn start(options: Options) -> Self {
        let latency = options.latency;
        let gateway = Arc::new(Gateway::new(options));
        let server = Server::start(Arc::clone(&gateway), latency).expect("a loopback port is free");
        Self { gateway, server }
    }

    /// The endpoint of every API.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Calls the fake directly, without HTTP. The call is not logged, throttled, intercepted or
    /// paginated, and is not subject to eventual consistency. It works on disabled APIs, and may
    /// omit fingerprints.
    pub fn call(&self, method: &str, path: &str, body: Value) -> Result<Value, Fault> {
        let request = Request::parse(method, path, body)?;
        api::handle(&mut self.gateway.cloud(Caller::Test), &request)
    }

    /// Finishes every operation, and makes every new resource visible to clients.
    pub fn settle(&self) {
        self.gateway.cloud(Caller::Test).settle();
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

    /// All resources and IAM bindings, sorted. A project and its owner's binding are created by the
    /// first call to that project.
    pub fn inventory(&self) -> Vec<Item> {
        self.gateway.cloud(Caller::Test).inventory()
    }

    /// Lets `hook` decide the outcome of each HTTP call before it is handled. Replaces any earlier
    /// hook.
    pub fn intercept(&self, hook: impl FnMut(&Call) -> Verdict + Send + 'static) {
        self.gateway.interceptor.set_hook(Box::new(hook));
    }

    /// Takes permissions away from the caller, who has all others. `resource` is the id of a project, or
    /// the email address of a service account.
    pub fn revoke(&self, resource: &str, permissions: &[&str]) {
        let revoked = permissions.iter().map(|it| (resource.to_owned(), (*it).to_owned()));
        self.gateway.cloud(Caller::Test).revoked.extend(revoked);
    }

    /// Sets the limit of a Compute Engine quota. `scope` is `projects/P` or `projects/P/regions/R`.
    pub fn set_quota(&self, scope: &str, metric: &str, limit: i64) {
        self.gateway
            .cloud(Caller::Test)
            .quotas
            .insert((scope.to_owned(), metric.to_owned()), limit);
    }

    /// Makes the next operation that `action` starts end with this error. A new cluster or pool is
    /// left in status `ERROR`; any other operation changes nothing.
    pub fn fail_next_operation(&self, action: &str, message: &str) {
        self.gateway.cloud(Caller::Test).fail_next_operation(action, message);
    }

    /// Starts a maintenance operation, as GKE does by itself. The cluster rejects other operations
    /// until it ends.
    pub fn start_maintenance(&self, cluster_path: &str) {
        container::start_maintenance(&mut self.gateway.cloud(Caller::Test), cluster_path)
            .expect("the cluster exists");
    }

    /// Moves the control plane and every auto-upgrading pool to this full version at once.
    /// A pool with a maintenance exclusion stays as it is.
    pub fn auto_upgrade(&self, cluster_path: &str, version: &str) {
        container::auto_upgrade(&mut self.gateway.cloud(Caller::Test), cluster_path, version)
            .expect("the cluster exists and the version is a full one");
    }

    /// Resizes a pool's instance groups as the autoscaler would, leaving `initialNodeCount` alone.
    pub fn resize(&self, pool_path: &str, nodes_per_zone: u32) {
        container::resize(&mut self.gateway.cloud(Caller::Test), pool_path, nodes_per_zone.into())
            .expect("the pool exists");
    }

    /// Turns a pool `RUNNING_WITH_ERROR` until an update of it succeeds.
    pub fn degrade_pool(&self, pool_path: &str, message: &str) {
        container::degrade_pool(&mut self.gateway.cloud(Caller::Test), pool_path, message)
            .expect("the pool exists");
    }
}
