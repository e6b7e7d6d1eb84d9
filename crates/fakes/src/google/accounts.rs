//! IAM service accounts.

use std::time::Instant;

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::fault::{
    Fault, Reply, already_exists, ensure, not_found, permission_denied, unimplemented,
};
use super::fields::{Fields, fingerprint};
use super::names::{collection_of, is_name, name_of};
use super::paging::Page;
use super::request::Request;
use super::resource::{Kind, Resource};
use super::{permissions, policy};
use crate::members::Members;

/// The fields that a client may write, and their limits in bytes.
const WRITABLE_FIELDS: [(&str, usize); 2] = [("displayName", 100), ("description", 256)];

/// The email domains of the service accounts that Google creates. The fake assumes that they all
/// exist.
const GOOGLE_DOMAINS: [&str; 3] = [
    "@cloudservices.gserviceaccount.com",
    "@container-engine-robot.iam.gserviceaccount.com",
    "@developer.gserviceaccount.com",
];

pub(super) fn handle(cloud: &mut Cloud, request: &Request) -> Reply {
    match request.method_id() {
        "serviceAccounts.create" => create(cloud, request),
        "serviceAccounts.get" => Ok(find(cloud, request)?.body),
        "serviceAccounts.list" => list(cloud, request),
        "serviceAccounts.patch" => patch(cloud, request),
        "serviceAccounts.delete" => delete(cloud, request),
        "serviceAccounts.getIamPolicy" => {
            find(cloud, request).and_then(|_| policy::get(cloud, request))
        }
        "serviceAccounts.setIamPolicy" => {
            find(cloud, request).and_then(|_| policy::set(cloud, request))
        }
        "serviceAccounts.testIamPermissions" => {
            permissions::test(cloud, request, find(cloud, request)?.body.text("email"))
        }
        _ => Err(unimplemented(&request.action)),
    }
}

/// Fails unless the service account exists and is already visible to other APIs.
pub(super) fn require(cloud: &Cloud, email: &str) -> Result<(), Fault> {
    ensure!(
        GOOGLE_DOMAINS.iter().any(|domain| email.ends_with(domain))
            || cloud.all(Kind::ServiceAccount).any(|account| account.body["email"] == email),
        Fault::invalid(format!("Service account {email} does not exist."))
    );
    Ok(())
}

fn create(cloud: &mut Cloud, request: &Request) -> Reply {
    let (project, id) = (request.project(), request.body.text("accountId"));
    ensure!(
        id.len() >= 6 && is_name(id, 30),
        Fault::invalid(format!(
            "The account ID \"{id}\" must be 6 to 30 lowercase letters, digits and hyphens, start \
             with a letter and not end with a hyphen."
        ))
    );
    let email = format!("{id}@{project}.iam.gserviceaccount.com");
    let path = format!("{}/{email}", request.target);
    ensure!(
        !cloud.is_taken(&path),
        already_exists(format!(
            "Service account {id} already exists within project projects/{project}."
        ))
    );
    let unique_id = format!("1{:020}", cloud.next_serial());
    let mut body = json!({
        "name": path,
        "projectId": project,
        "uniqueId": unique_id,
        "email": email,
        "etag": fingerprint(&unique_id),
        "oauth2ClientId": unique_id,
    });
    for (field, _) in WRITABLE_FIELDS {
        copy_text(request, field, &mut body)?;
    }
    let hidden_until = (!cloud.is_test()).then(|| Instant::now() + cloud.options.account_lag);
    cloud.insert(Resource {
        hidden_until,
        ..Resource::new(Kind::ServiceAccount, &path, body.clone())
    });
    Ok(body)
}

fn copy_text(request: &Request, field: &str, account: &mut Value) -> Result<(), Fault> {
    let (_, max_length) = (WRITABLE_FIELDS.iter().find(|(name, _)| *name == field))
        .ok_or_else(|| Fault::invalid(format!("The field '{field}' cannot be updated.")))?;
    let text = request.body["serviceAccount"].text(field);
    ensure!(
        text.len() <= *max_length,
        Fault::invalid(format!("The {field} must be at most {max_length} bytes long."))
    );
    account.put(field, text);
    Ok(())
}

fn find(cloud: &Cloud, request: &Request) -> Result<Resource, Fault> {
    let is_wanted = |account: &&Resource| {
        account.path == request.target || account.body["uniqueId"] == name_of(&request.target)
    };
    cloud.all(Kind::ServiceAccount).find(is_wanted).cloned().ok_or_else(|| {
        // With `-` as the project, IAM cannot check the caller's permission, so it returns 403 and
        // not 404.
        if request.path.starts_with("/v1/projects/-/") {
            permission_denied(
                "Permission 'iam.serviceAccounts.get' denied on resource (or it may not exist).",
            )
        } else {
            not_found("Unknown service account")
        }
    })
}

fn list(cloud: &Cloud, request: &Request) -> Reply {
    let accounts = (cloud.all(Kind::ServiceAccount))
        .filter(|account| collection_of(&account.path) == request.target)
        .map(|account| (account.path.clone(), account.body.clone()));
    let page = Page::of(cloud, request, 20, accounts.collect())?;
    Ok(json!({"accounts": page.values(), "nextPageToken": page.next_token}))
}

fn patch(cloud: &mut Cloud, request: &Request) -> Reply {
    let Resource { path, mut body, .. } = find(cloud, request)?;
    for field in request.body.required("updateMask")?.split(',') {
        copy_text(request, field, &mut body)?;
    }
    cloud.edit(&path, |account| account.body = body.clone());
    Ok(body)
}

fn delete(cloud: &mut Cloud, request: &Request) -> Reply {
    let Resource { path, body, .. } = find(cloud, request)?;
    cloud.remove(&path);
    for project in cloud.projects.values_mut() {
        project.policy.mark_deleted(body.text("email"), body.text("uniqueId"));
    }
    Ok(json!({}))
}
