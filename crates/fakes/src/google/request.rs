//! Works out which method of which API a URL calls.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::api::Api;
use super::fault::{Fault, unimplemented};
use super::names::project_of;
use super::wire::enums;

const READING_VERBS: [&str; 10] = [
    "access",
    "aggregatedList",
    "batchGet",
    "get",
    "getIamPolicy",
    "getServerConfig",
    "list",
    "listManagedInstances",
    "testIamPermissions",
    "wait",
];

#[derive(Clone)]
pub(super) struct Request {
    pub(super) api: Api,
    pub(super) action: String,
    pub(super) path: String,
    /// The resource or collection: the path without the API's version or a custom verb.
    pub(super) target: String,
    pub(super) body: Value,
    query: Vec<(String, String)>,
}

impl Request {
    pub(super) fn parse(method: &str, url: &str, mut body: Value) -> Result<Self, Fault> {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let path = percent_decode_str(path).decode_utf8_lossy().into_owned();
        let route = match path.strip_prefix("/compute/v1/") {
            Some(rest) => compute_route(method, rest),
            None => route(method, &path),
        };
        let Route { api, method_id, target } =
            route.ok_or_else(|| unimplemented(&format!("{method} {path}")))?;
        if api != Api::Compute {
            enums::to_names(&mut body, "");
        }
        let query = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        Ok(Self { api, action: format!("{}.{method_id}", api.name()), path, target, body, query })
    }

    /// The action without the API's name.
    pub(super) fn method_id(&self) -> &str {
        self.action.split_once('.').map_or("", |(_, method_id)| method_id)
    }

    /// The last collection in the action, such as `nodePools`.
    pub(super) fn collection_id(&self) -> &str {
        self.action.rsplit('.').nth(1).unwrap_or_default()
    }

    pub(super) fn verb(&self) -> &str {
        self.action.rsplit('.').next().unwrap_or_default()
    }

    pub(super) fn is_mutating(&self) -> bool {
        !READING_VERBS.contains(&self.verb())
    }

    /// The request's project, which is empty if its target is in no project.
    pub(super) fn project(&self) -> &str {
        if self.target.starts_with("projects/") { project_of(&self.target) } else { "" }
    }

    pub(super) fn parameters(&self, name: &str) -> impl Iterator<Item = &str> {
        self.query.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn parameter<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.parameters(name).find(|value| !value.is_empty())
    }
}

struct Route {
    api: Api,
    method_id: String,
    target: String,
}

/// Routes a request to any API but Compute Engine. Their paths alternate collections and names, and
/// a custom verb follows a colon.
fn route(method: &str, path: &str) -> Option<Route> {
    let (version, rest) = path.strip_prefix('/')?.split_once('/')?;
    let (target, custom_verb) =
        rest.split_once(':').map_or((rest, None), |(target, verb)| (target, Some(verb)));
    let segments: Vec<_> = target.split('/').collect();
    let (api, named) = match (version, segments.as_slice()) {
        ("v3", ["projects", ..]) | ("v1", ["projects", _]) => (Api::ResourceManager, &segments[..]),
        ("v1", ["operations", ..]) => (Api::ServiceUsage, &segments[..]),
        ("v1", ["projects", _, "services", ..]) => (Api::ServiceUsage, &segments[2..]),
        ("v1", ["projects", _, "serviceAccounts" | "roles", ..]) => (Api::Iam, &segments[2..]),
        ("v1", ["projects", _, "secrets", ..]) => (Api::SecretManager, &segments[2..]),
        ("v1", ["projects", _, "locations", _, "secrets", ..]) => {
            (Api::SecretManager, &segments[4..])
        }
        ("v1", ["projects", _, "locations", _, _, ..]) => (Api::Container, &segments[4..]),
        _ => return None,
    };
    let verb = match (method, custom_verb) {
        (_, Some(verb)) => verb,
        ("POST", None) if named.len() % 2 == 1 => "create",
        _ => standard_verb(method, named.len() % 2 == 0)?,
    };
    let method_id = match (named, verb) {
        (["serverConfig"], "list") => "getServerConfig".to_owned(),
        _ => named.iter().step_by(2).chain([&verb]).copied().collect::<Vec<_>>().join("."),
    };
    Some(Route { api, method_id, target: target.to_owned() })
}

/// Compute Engine's paths have a scope before the collection, and a custom verb after the name.
fn compute_route(method: &str, path: &str) -> Option<Route> {
    let segments: Vec<_> = path.split('/').collect();
    let (scope, named) = match segments.as_slice() {
        ["projects", _] => ("", &segments[..]),
        ["projects", _, scope @ ("global" | "aggregated"), named @ ..] => (*scope, named),
        ["projects", _, scope @ ("regions" | "zones"), _, named @ ..] if !named.is_empty() => {
            (*scope, named)
        }
        ["projects", _, named @ ..] => ("", named),
        _ => return None,
    };
    let (verb, target) = match (method, named) {
        ("GET", [_]) if scope == "aggregated" => ("aggregatedList", path),
        ("POST", [_]) => ("insert", path),
        (_, [_] | [_, _]) => (standard_verb(method, named.len() == 2)?, path),
        (_, [_, _, verb]) => (*verb, path.rsplit_once('/')?.0),
        _ => return None,
    };
    let collection_id = match (scope, named[0]) {
        ("global", "addresses") => "globalAddresses",
        ("global", "forwardingRules") => "globalForwardingRules",
        ("global" | "aggregated", "operations") => "globalOperations",
        ("regions", "operations") => "regionOperations",
        ("zones", "operations") => "zoneOperations",
        (_, collection) => collection,
    };
    Some(Route {
        api: Api::Compute,
        method_id: format!("{collection_id}.{verb}"),
        target: target.to_owned(),
    })
}

fn standard_verb(method: &str, has_name: bool) -> Option<&'static str> {
    match (method, has_name) {
        ("GET", false) => Some("list"),
        ("GET", true) => Some("get"),
        ("PUT", true) => Some("update"),
        ("PATCH", true) => Some("patch"),
        ("DELETE", true) => Some("delete"),
        _ => None,
    }
}
