//! Secret Manager. Adding a secret's first version also creates the secret.
//!
//! API reference: <https://cloud.google.com/secret-manager/docs/reference/rest>

use serde_json::json;

use super::cloud::Cloud;
use super::fault::{Reply, not_found, unimplemented};
use super::request::Request;

pub(super) fn handle(cloud: &mut Cloud, request: &Request) -> Reply {
    let (secret, version) =
        request.target.split_once("/versions/").unwrap_or((&request.target, ""));
    match request.verb() {
        "addVersion" => {
            let versions = cloud.secrets.entry(secret.to_owned()).or_default();
            versions.push(request.body["payload"].clone());
            Ok(json!({"name": format!("{secret}/versions/{}", versions.len())}))
        }
        "access" => {
            let missing = || not_found(format!("Secret [{secret}] not found or has no versions."));
            let versions = cloud.secrets.get(secret).ok_or_else(missing)?;
            let number =
                if version == "latest" { Some(versions.len()) } else { version.parse().ok() };
            let found = number.and_then(|it| Some((it, versions.get(it.checked_sub(1)?)?)));
            let (number, payload) = found.ok_or_else(missing)?;
            Ok(json!({"name": format!("{secret}/versions/{number}"), "payload": payload}))
        }
        _ => Err(unimplemented(&request.action)),
    }
}
