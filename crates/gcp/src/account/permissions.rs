//! Asks Google which of the permissions for a cluster's creation the caller has.
//!
//! The permissions that a plan needs are left out, because the plan itself fails without them.

use google_cloud_iam_v1::model::TestIamPermissionsResponse;
use keelyard_cloud::account::{Denial, missing_permissions, not_checked};
use keelyard_cloud::errors::NotFound;
use keelyard_cloud::sorted;
use keelyard_spec::gke::Scope;
use keelyard_spec::{Diagnostic, Span, rules};

use super::creation::Creation;
use crate::errors::CallResult;
use crate::kinds::pool;
use crate::names::account_path;
use crate::project::Project;

const ACT_AS: &str = "iam.serviceAccounts.actAs";
const CHANGE_NETWORK: &str = "compute.networks.updatePolicy";
const GLOBAL_OPERATIONS: &str = "compute.globalOperations.get";
const REGION_OPERATIONS: &str = "compute.regionOperations.get";

/// A resource on which permissions are granted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Resource<'a> {
    Project(&'a str),
    /// An existing service account, by its email address.
    ServiceAccount(&'a str),
}

/// The permissions that the caller has on each resource.
pub(super) struct Grants<'a>(Vec<(Resource<'a>, CallResult<Vec<String>>)>);

impl<'a> Grants<'a> {
    pub(super) async fn read(project: &Project, creation: &Creation<'a>) -> Self {
        let names = creation.names;
        let host = names.has_shared_vpc().then_some(Resource::Project(&names.host_project));
        let account = existing_account(creation).map(Resource::ServiceAccount);
        let resources = [Resource::Project(&names.project)].into_iter().chain(host).chain(account);
        let questions = resources.map(|it| (it, needed(creation, it)));
        let answers = questions
            .filter(|(_, permissions)| !permissions.is_empty())
            .map(async |(it, permissions)| (it, test(project, it, &permissions).await));
        Self(futures::future::join_all(answers).await)
    }

    pub(super) fn findings(&self, creation: &Creation<'_>) -> Vec<Diagnostic> {
        let Creation { names, file, gke, .. } = *creation;
        let findings = self.0.iter().flat_map(|(resource, answer)| {
            let (place, span) = match *resource {
                Resource::Project(id) => {
                    let vpc = gke.vpc.as_ref().filter(|_| id != names.project);
                    (format!("the project {id}"), vpc.map(|it| it.span))
                }
                Resource::ServiceAccount(email) => (
                    format!("the service account {email}"),
                    gke.service_account.email.as_ref().map(|it| it.span),
                ),
            };
            let span = span.unwrap_or(file.name.span);
            match answer {
                Ok(granted) => missing(creation, *resource, granted, &place, span),
                Err(error)
                    if error.is_not_found() && matches!(resource, Resource::ServiceAccount(_)) =>
                {
                    let found = Diagnostic::error(
                        rules::PREFLIGHT,
                        span,
                        format!("{place} does not exist"),
                    );
                    vec![found.help("correct it, or remove `email` so that keelyard creates one")]
                }
                Err(error) => {
                    vec![not_checked(
                        &format!("your permissions on {place}"),
                        error.summary(),
                        span,
                    )]
                }
            }
        });
        findings.collect()
    }
}

fn missing(
    creation: &Creation<'_>,
    resource: Resource<'_>,
    granted: &[String],
    place: &str,
    span: Span,
) -> Vec<Diagnostic> {
    let missing = needed(creation, resource).into_iter().filter(|it| !granted.contains(it));
    // The right to act as an account that already exists may be granted on that account alone.
    let is_doubtful = !creation.service_account && matches!(resource, Resource::Project(_));
    let (possible, certain): (Vec<_>, Vec<_>) = missing.partition(|it| is_doubtful && it == ACT_AS);
    let help = format!("grant them on {place}; docs/gke.md lists the roles that have them");
    let both = [(certain, Denial::Certain), (possible, Denial::Possible)];
    both.iter().filter_map(|(all, denial)| missing_permissions(all, *denial, span, &help)).collect()
}

/// The nodes' service account, if the file gives its address.
fn existing_account<'a>(creation: &Creation<'a>) -> Option<&'a str> {
    let email = creation.gke.service_account.email.as_ref();
    email.map(|it| it.as_str()).filter(|it| *it != "default")
}

/// The permissions that `creation` needs on `resource`. They are far fewer than the 100 that one call
/// can test.
fn needed(creation: &Creation<'_>, resource: Resource<'_>) -> Vec<String> {
    let Creation { names, file, cluster, .. } = *creation;
    let has_address = |scope| creation.addresses.iter().any(|(_, it)| *it == scope);
    let in_project: &[(bool, &[&str])] = &[
        (
            !creation.apis.is_empty(),
            &["serviceusage.services.enable", "serviceusage.operations.get"],
        ),
        (creation.network, &["compute.networks.create", GLOBAL_OPERATIONS]),
        (creation.subnet, &["compute.subnetworks.create", CHANGE_NETWORK, REGION_OPERATIONS]),
        (creation.router, &["compute.routers.create", REGION_OPERATIONS]),
        (
            has_address(Scope::Regional),
            &["compute.addresses.create", "compute.addresses.setLabels", REGION_OPERATIONS],
        ),
        (
            has_address(Scope::Global),
            &[
                "compute.globalAddresses.create",
                "compute.globalAddresses.setLabels",
                GLOBAL_OPERATIONS,
            ],
        ),
        (
            creation.service_account,
            &[
                "iam.serviceAccounts.create",
                "iam.serviceAccounts.get",
                "resourcemanager.projects.setIamPolicy",
            ],
        ),
        (
            !file.access.is_empty() || file.service_accounts().any(|it| it.settings.gke.is_some()),
            &["resourcemanager.projects.setIamPolicy"],
        ),
        (cluster, &["container.clusters.create", "container.operations.get"]),
        (
            cluster && file.pools.values().any(|it| pool::is_added_later(file, it)),
            &["container.clusters.update"],
        ),
        (cluster && existing_account(creation).is_none(), &[ACT_AS]),
    ];
    let in_host: &[(bool, &[&str])] = &[(
        !creation.firewall_rules.is_empty(),
        &["compute.firewalls.create", CHANGE_NETWORK, GLOBAL_OPERATIONS],
    )];
    let on_account: &[(bool, &[&str])] = &[(cluster, &[ACT_AS])];
    let groups = [
        (resource == Resource::Project(&names.project), in_project),
        (resource == Resource::Project(&names.host_project), in_host),
        (matches!(resource, Resource::ServiceAccount(_)), on_account),
    ];
    let rows = groups.into_iter().filter(|(applies, _)| *applies).flat_map(|(_, rows)| rows);
    sorted(rows.filter(|(is_needed, _)| *is_needed).flat_map(|(_, all)| all.iter().copied()))
}

async fn test(
    project: &Project,
    resource: Resource<'_>,
    permissions: &[String],
) -> CallResult<Vec<String>> {
    let response: TestIamPermissionsResponse = match resource {
        Resource::Project(id) => {
            let response =
                project.resource_manager().call("projects.testIamPermissions", id, |it| {
                    let request = it.test_iam_permissions().set_resource(format!("projects/{id}"));
                    request.set_permissions(permissions).send()
                });
            response.await?
        }
        Resource::ServiceAccount(email) => {
            let path = account_path(email);
            let response = project.iam().call("serviceAccounts.testIamPermissions", email, |it| {
                it.test_iam_permissions().set_resource(&path).set_permissions(permissions).send()
            });
            response.await?
        }
    };
    Ok(response.permissions)
}
