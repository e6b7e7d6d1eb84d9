//! What the pods of one ServiceAccount may do in Google Cloud.

use keelyard_spec_derive::Setting;

use crate::Spanned;

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = gke)]
pub struct WorkloadIdentity {
    /// The IAM roles that the pods get on the cluster's project, such as
    /// `roles/storage.objectViewer`.
    pub roles: Vec<Spanned<String>>,
    /// The email address of an existing Google service account that the pods act as. Use it
    /// instead of `roles`.
    pub account: Option<Spanned<String>>,
}
