//! How slow and how awkward the fake is.

use std::time::Duration;

use crate::Kubernetes;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How long clusters, node groups, add-ons, updates and NAT gateways take to come or go.
    pub operation_time: Duration,
    /// How long EKS cannot see a new role, or give a policy to a new access entry. IAM has no ARN for the role until then.
    pub iam_lag: Duration,
    /// How long EC2 denies knowing an id that it has just returned.
    pub ec2_lag: Duration,
    /// How long it does so again, once it has first listed the id.
    pub ec2_relapse: Duration,
    /// The delay before each answer.
    pub latency: Duration,
    /// The most items on a page, where that is fewer than AWS would send.
    pub page_size: Option<usize>,
    /// Refuses every Nth request with the service's throttling error.
    pub throttle_every: Option<usize>,
    /// Without it, clusters report an endpoint that refuses connections.
    pub kubernetes: Option<Kubernetes>,
}
