//! Routes each request to its API's module, and gives each API's throttling, internal and
//! permission errors.

use super::cloud::Cloud;
use super::fault::{Fault, Reply, ensure, permission_denied};
use super::request::Request;
use super::wire::presence;
use super::{accounts, compute, container, permissions, projects, secrets, services};
use crate::members::drop_nulls;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Api {
    Compute,
    Container,
    Iam,
    ResourceManager,
    SecretManager,
    ServiceUsage,
}

impl Api {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Container => "container",
            Self::Iam => "iam",
            Self::ResourceManager => "cloudresourcemanager",
            Self::SecretManager => "secretmanager",
            Self::ServiceUsage => "serviceusage",
        }
    }

    pub(super) fn service(self) -> String {
        format!("{}.googleapis.com", self.name())
    }

    pub(super) fn throttled(self) -> Fault {
        match self {
            Self::Compute => Fault::new(403, "rateLimitExceeded", "Rate Limit Exceeded"),
            _ => Fault::new(
                429,
                "RESOURCE_EXHAUSTED",
                format!("Quota exceeded for requests per minute of service '{}'.", self.service()),
            ),
        }
    }

    pub(super) fn failed(self) -> Fault {
        let code = if self == Self::Compute { "backendError" } else { "INTERNAL" };
        Fault::new(500, code, "Internal error encountered.")
    }
}

pub(super) fn handle(cloud: &mut Cloud, request: &Request) -> Reply {
    let mut request = request.clone();
    projects::resolve_project(cloud, &mut request);
    if !request.project().is_empty() {
        services::require(cloud, request.project(), &request.api.service())?;
    }
    ensure!(
        permissions::is_granted(cloud, request.project(), &permission(&request)),
        denied(&request)
    );
    let is_compute = request.api == Api::Compute;
    if !is_compute {
        presence::trim_request(&mut request.body);
    }
    let reply = match request.api {
        Api::Compute => compute::handle(cloud, &request),
        Api::Container => container::handle(cloud, &request),
        Api::Iam => accounts::handle(cloud, &request),
        Api::ResourceManager => projects::handle(cloud, &request),
        Api::SecretManager => secrets::handle(cloud, &request),
        Api::ServiceUsage => services::handle(cloud, &request),
    };
    let mut reply = reply.map_err(|fault| match fault.code.as_str() {
        Fault::INVALID if is_compute => Fault::client("invalid", fault.message),
        Fault::INVALID => Fault::client("INVALID_ARGUMENT", fault.message),
        _ => fault,
    })?;
    if is_compute {
        drop_nulls(&mut reply);
    } else {
        presence::trim_reply(&mut reply);
    }
    Ok(reply)
}

pub(super) fn denied(request: &Request) -> Fault {
    let (permission, target) = (permission(request), &request.target);
    match request.api {
        Api::Compute => {
            let resource = match (request.verb(), request.body["name"].as_str()) {
                ("insert", Some(name)) => format!("{target}/{name}"),
                ("list" | "aggregatedList", _) => format!("projects/{}", request.project()),
                _ => target.clone(),
            };
            Fault::new(
                403,
                "forbidden",
                format!("Required '{permission}' permission for '{resource}'"),
            )
        }
        Api::Container => permission_denied(format!(
            "Required \"{permission}\" permission(s) for \"projects/{}\".",
            request.project()
        )),
        _ => permission_denied(format!(
            "Permission '{permission}' denied on resource '{target}' (or it may not exist)."
        )),
    }
}

fn permission(request: &Request) -> String {
    let (api, collection_id, verb) = (request.api, request.collection_id(), request.verb());
    // Node pools have no IAM permissions of their own, so the cluster's permissions apply.
    let (collection_id, verb) = match (api, collection_id, verb) {
        (Api::Container, _, "getServerConfig") => ("clusters", "list"),
        (Api::Container, "nodePools", "get" | "list") => ("clusters", "get"),
        (Api::Container, "nodePools", _)
        | (Api::Container, _, "setResourceLabels" | "setMaintenancePolicy") => {
            ("clusters", "update")
        }
        (_, _, "insert") => (collection_id, "create"),
        (_, _, "patch" | "deleteInstances") => (collection_id, "update"),
        (_, _, "aggregatedList") => (collection_id, "list"),
        (_, _, "wait" | "batchGet" | "listManagedInstances") => (collection_id, "get"),
        (_, _, "batchEnable") => (collection_id, "enable"),
        _ => (collection_id, verb),
    };
    let service = if api == Api::ResourceManager { "resourcemanager" } else { api.name() };
    format!("{service}.{collection_id}.{verb}")
}
