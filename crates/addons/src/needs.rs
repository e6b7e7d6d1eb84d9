//! What pods need from a cloud. Add-ons and `serviceAccounts` state it, and each cloud target provides it or refuses.

use keelyard_spec::FirewallRule;
use keelyard_spec::addons::WorkloadRole;
use serde_json::Value;

#[derive(Clone)]
pub enum CloudNeed {
    Identity(Box<WorkloadIdentity>),
    GoogleIdentity(GoogleIdentity),
    LogGroup(LogGroup),
    Ports(OpenPorts),
}

/// The IAM role that the pods of one `ServiceAccount` act as.
#[derive(Clone)]
pub struct WorkloadIdentity {
    /// The role's name in plans, from which its name in the cloud is derived.
    pub purpose: String,
    pub namespace: String,
    pub service_account: String,
    /// The EKS managed add-on that owns the `ServiceAccount`. EKS binds the role for such an add-on.
    pub managed_addon: Option<String>,
    /// The names of the AWS managed policies to attach.
    pub policies: Vec<&'static str>,
    /// The statements of an inline policy, for what no managed policy allows.
    pub statements: Vec<Value>,
    pub stated: crate::StatedPermissions,
    pub settings: WorkloadRole,
}

/// What the pods of one `ServiceAccount` may do in Google Cloud.
#[derive(Clone)]
pub struct GoogleIdentity {
    pub namespace: String,
    pub service_account: String,
    pub rights: GoogleRights,
}

#[derive(Clone)]
pub enum GoogleRights {
    /// The pods have these roles on the project.
    Roles(Vec<String>),
    /// The pods act as the Google service account with this email address.
    Account(String),
}

#[derive(Clone)]
pub struct LogGroup {
    pub name: String,
    pub retention_days: u32,
}

/// A firewall rule for the nodes, which is created like those under the file's `firewall` key.
#[derive(Clone)]
pub struct OpenPorts {
    pub name: &'static str,
    pub rule: FirewallRule,
}
