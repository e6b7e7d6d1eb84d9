//! The entries of `serviceAccounts`: each one's ServiceAccount, and the identity that it needs.

use keelyard_spec::addons::Identity;
use keelyard_spec::{NamedServiceAccount, Target, outputs};
use serde_json::json;

use crate::context::Context;
use crate::{
    Bundle, CloudNeed, GeneratedObject, GoogleIdentity, GoogleRights, ResourceOutput,
    WorkloadIdentity,
};

pub const GOOGLE_ACCOUNT_ANNOTATION: &str = "iam.gke.io/gcp-service-account";

pub(crate) fn bundles(context: Context<'_>) -> impl Iterator<Item = Bundle> {
    context.file.service_accounts().map(move |account| bundle(context, account))
}

fn bundle(context: Context<'_>, account: NamedServiceAccount<'_>) -> Bundle {
    let NamedServiceAccount { namespace, name, settings } = account;
    let (namespace, name, path) = (namespace.as_str(), name.as_str(), account.path());
    let mut object = GeneratedObject::new("v1", "ServiceAccount", Some(namespace), name, json!({}));
    let mut needs = Vec::new();
    if let Some(role) = settings.eks.as_deref().filter(|_| context.eks().is_some()) {
        let output = ResourceOutput::Status(outputs::role_of_service_account(&path));
        object.role = (role.identity == Identity::Irsa).then_some(output);
        let identity = WorkloadIdentity::new(context, path, namespace, name, role);
        needs.push(CloudNeed::Identity(identity.into()));
    }
    if let Some(identity) =
        settings.gke.as_deref().filter(|_| matches!(context.file.target, Target::Gke(_)))
    {
        let rights = if let Some(email) = identity.account.as_deref() {
            object.manifest.object["metadata"]["annotations"][GOOGLE_ACCOUNT_ANNOTATION] =
                json!(email);
            GoogleRights::Account(email.clone())
        } else {
            GoogleRights::Roles(identity.roles.iter().map(ToString::to_string).collect())
        };
        let (namespace, service_account) = (namespace.to_owned(), name.to_owned());
        needs.push(CloudNeed::GoogleIdentity(GoogleIdentity {
            namespace,
            service_account,
            rights,
        }));
    }
    let objects = Vec::from_iter(settings.create.then_some(object));
    Bundle { needs, objects, ..Bundle::default() }
}
