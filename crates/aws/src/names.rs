//! The names of resources in AWS. Running clusters are found by these names, so they must never
//! change.

use keelyard_spec::eks::Region;
use keelyard_spec::names::{SHORT, avoiding_prefix, owner, shortened};
use keelyard_spec::{Cluster, Name};

const MAX_ROLE_NAME: usize = 64;

#[derive(Clone)]
pub(crate) struct Names {
    pub(crate) cluster: String,
    pub(crate) region: Region,
    /// The owner tag's value, which is derived from the region, the cluster's name and the stack.
    pub(crate) owner: String,
    /// The start of each IAM role's name. It includes the region, because IAM is global.
    scope: String,
}

impl Names {
    pub(crate) fn of(file: &Cluster, region: &Region) -> Self {
        Self::new(file.cloud_name(), region, file.stack.as_deref().map(Name::as_str))
    }

    pub(crate) fn new(cluster: &str, region: &Region, stack: Option<&str>) -> Self {
        let owner = owner(&["eks", region.as_str(), cluster, stack.unwrap_or_default()]);
        let scope = [cluster, region.as_str()].into_iter().chain(stack);
        let scope = scope.collect::<Vec<_>>().join("-");
        Self { cluster: cluster.to_owned(), region: region.clone(), owner, scope }
    }

    /// The names of a cluster that was found in the account. They are only good for reading it.
    pub(crate) fn of_live(cluster: &str, region: &Region, owner: &str) -> Self {
        let (cluster, owner) = (cluster.to_owned(), format!("{owner:0<SHORT$}"));
        Self { scope: format!("{cluster}-{region}"), cluster, region: region.clone(), owner }
    }

    /// The purpose of a `ServiceAccount`'s role is `NAMESPACE/NAME`, and IAM allows no slash.
    pub(crate) fn role(&self, purpose: &str) -> String {
        shortened(format!("{}-{}", self.scope, purpose.replace('/', ".")), MAX_ROLE_NAME)
    }

    /// The prefix of every name that [`Self::role`] returns.
    pub(crate) fn role_prefix(&self) -> &str {
        &self.scope[..self.scope.len().min(MAX_ROLE_NAME - SHORT - 1)]
    }

    /// A name that is unique within a region or a VPC that other clusters and stacks may share.
    pub(crate) fn unique(&self, name: &str) -> String {
        format!("{}-{name}-{}", self.cluster, &self.owner[..SHORT])
    }

    /// Like [`Self::unique`], but EC2 refuses a group name that begins with `sg-`:
    /// <https://docs.aws.amazon.com/AWSEC2/latest/APIReference/API_CreateSecurityGroup.html>
    pub(crate) fn security_group(&self, name: &str) -> String {
        avoiding_prefix(self.unique(name), "sg-")
    }

    /// Whether `name` has come from [`Self::unique`].
    pub(crate) fn is_unique(&self, name: &str) -> bool {
        name.ends_with(&self.owner[..SHORT])
    }

    /// The lock's path in SSM Parameter Store, which all of the cluster's stacks share.
    pub(crate) fn lock(&self) -> String {
        format!("/keelyard/{}/lock", self.cluster)
    }

    /// The control plane's log group, whose name EKS fixes:
    /// <https://docs.aws.amazon.com/eks/latest/userguide/control-plane-logs.html>
    pub(crate) fn log_group(&self) -> String {
        format!("/aws/eks/{}/cluster", self.cluster)
    }

    pub(crate) fn managed_policy(&self, name: &str) -> String {
        format!("arn:{}:iam::aws:policy/{name}", self.region.partition())
    }
}
