//! A project's IAM policy.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::api::Api;
use super::cloud::Cloud;
use super::fault::{Fault, Reply, aborted, ensure};
use super::fields::{fingerprint, short_digest};
use super::request::Request;
use super::resource::Kind;
use super::{Item, accounts};
use crate::members::Members;

const CONDITIONAL_VERSION: i64 = 3;
/// In a version 1 policy, IAM appends this text and a hash to the role of a conditional binding:
/// <https://docs.cloud.google.com/iam/docs/troubleshooting-withcond>
const CONDITION_INFIX: &str = "_withcond_";

const BASIC_ROLES: [&str; 3] = ["roles/owner", "roles/editor", "roles/viewer"];

struct Binding {
    role: String,
    condition: Value,
    members: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Policy {
    bindings: Vec<Binding>,
    audit_configs: Value,
    revision: u64,
}

impl Policy {
    pub(super) fn initial() -> Self {
        let members = ["user:owner@example.com".to_owned()].into();
        let owner = Binding { role: "roles/owner".to_owned(), condition: Value::Null, members };
        Self { bindings: vec![owner], audit_configs: Value::Null, revision: 0 }
    }

    pub(super) fn items(&self, project: &str) -> impl Iterator<Item = Item> {
        self.bindings.iter().flat_map(move |binding| {
            binding.members.iter().map(move |member| Item {
                kind: "binding".to_owned(),
                id: format!("{project} {} {member}", binding.role),
                labels: BTreeMap::new(),
            })
        })
    }

    pub(super) fn mark_deleted(&mut self, email: &str, unique_id: &str) {
        let member = format!("serviceAccount:{email}");
        for binding in &mut self.bindings {
            if binding.members.remove(&member) {
                binding.members.insert(format!("deleted:{member}?uid={unique_id}"));
                self.revision += 1;
            }
        }
    }

    fn etag(&self) -> String {
        fingerprint(self.revision)
    }

    fn has_conditions(&self) -> bool {
        self.bindings.iter().any(|binding| !binding.condition.is_null())
    }

    fn view(&self, version: i64) -> Value {
        let shows_conditions = version == CONDITIONAL_VERSION && self.has_conditions();
        let bindings = self.bindings.iter().map(|Binding { role, condition, members }| {
            if shows_conditions || condition.is_null() {
                return json!({"role": role, "members": members, "condition": condition});
            }
            let role = format!("{role}{CONDITION_INFIX}{}", short_digest(condition));
            json!({"role": role, "members": members})
        });
        json!({
            "version": if shows_conditions { CONDITIONAL_VERSION } else { 1 },
            "etag": self.etag(),
            "bindings": bindings.collect::<Vec<_>>(),
            "auditConfigs": self.audit_configs,
        })
    }
}

/// The policy of the project or the service account that `request` names.
fn of<'a>(cloud: &'a mut Cloud, request: &Request) -> &'a mut Policy {
    if request.api == Api::Iam {
        return cloud.account_policies.entry(request.target.clone()).or_default();
    }
    &mut cloud.project(request.project()).policy
}

pub(super) fn get(cloud: &mut Cloud, request: &Request) -> Reply {
    const VERSION: &str = "options.requestedPolicyVersion";
    // IAM takes the options in the query, and Resource Manager in the body.
    let in_query = request.parameter(VERSION).and_then(|it| it.parse().ok());
    let version = in_query.map_or_else(|| version(&request.body, VERSION), Ok)?;
    Ok(of(cloud, request).view(version))
}

pub(super) fn set(cloud: &mut Cloud, request: &Request) -> Reply {
    ensure!(request.body.has("policy"), Fault::invalid("The request must contain a policy."));
    let sent = request.body.at("policy");
    let version = version(sent, "version")?;
    let current = of(cloud, request);
    ensure!(
        sent.optional("etag").is_none_or(|etag| etag == current.etag()),
        aborted(
            "There were concurrent policy changes. Please retry the whole read-modify-write with \
             exponential backoff."
        )
    );
    let sends_conditions = sent.list("bindings").iter().any(|binding| binding.has("condition"));
    ensure!(
        version == CONDITIONAL_VERSION || !(sends_conditions || current.has_conditions()),
        Fault::invalid(format!(
            "Specified policy version ({version}) must be at least 3 for a policy with conditions."
        ))
    );
    let bindings = bindings(cloud, sent)?;
    let mask = request.body.optional("updateMask").unwrap_or("bindings,etag");
    let policy = of(cloud, request);
    if mask.contains("bindings") {
        policy.bindings = bindings;
    }
    if mask.contains("auditConfigs") {
        policy.audit_configs = sent["auditConfigs"].clone();
    }
    policy.revision += 1;
    Ok(policy.view(version))
}

fn version(body: &Value, field: &str) -> Result<i64, Fault> {
    match body.number(field).unwrap_or(1) {
        version @ (1 | CONDITIONAL_VERSION) => Ok(version),
        version => Err(Fault::invalid(format!("Invalid policy version {version}."))),
    }
}

/// Merges the bindings that have the same role and condition, and drops those without members.
fn bindings(cloud: &Cloud, policy: &Value) -> Result<Vec<Binding>, Fault> {
    let mut joined = BTreeMap::new();
    for sent in policy.list("bindings") {
        let (role, condition) = (sent.text("role"), sent.at("condition"));
        ensure!(
            (role.starts_with("roles/") || role.contains("/roles/"))
                && !role.contains(CONDITION_INFIX),
            Fault::invalid(format!("Role {role} is not supported for this resource."))
        );
        ensure!(
            condition.is_null() || !BASIC_ROLES.contains(&role),
            Fault::invalid("Conditions can't be set on primitive roles.")
        );
        for member in sent.texts("members") {
            check_member(cloud, &member)?;
            let binding = joined.entry((role, condition.to_string())).or_insert_with(|| Binding {
                role: role.to_owned(),
                condition: condition.clone(),
                members: BTreeSet::new(),
            });
            binding.members.insert(member);
        }
    }
    Ok(joined.into_values().collect())
}

fn check_member(cloud: &Cloud, member: &str) -> Result<(), Fault> {
    if let Some((before, _)) = member.split_once(".svc.id.goog") {
        let project = before.rsplit(['/', ':']).next().unwrap_or_default();
        return require_identity_pool(cloud, project, member);
    }
    match member.split_once(':') {
        Some(("serviceAccount", email)) => accounts::require(cloud, email),
        Some(("user" | "group" | "domain" | "deleted" | "principal" | "principalSet", _)) => Ok(()),
        _ => Err(Fault::invalid(format!("The member {member} is of an unknown type."))),
    }
}

/// A project gets its pool with its first cluster that has Workload Identity, and keeps it.
fn require_identity_pool(cloud: &Cloud, project: &str, member: &str) -> Result<(), Fault> {
    let pool = format!("{project}.svc.id.goog");
    let in_policy =
        |it: &Policy| it.bindings.iter().flat_map(|it| &it.members).any(|it| it.contains(&pool));
    ensure!(
        cloud
            .all(Kind::Cluster)
            .any(|it| it.body["workloadIdentityConfig"]["workloadPool"] == pool)
            || cloud.projects.values().any(|it| in_policy(&it.policy)),
        Fault::invalid(format!("Identity Pool does not exist ({pool})."))
    );
    let number = super::projects::number(project);
    ensure!(
        !member.starts_with("principal:")
            || member.starts_with(&format!("principal://iam.googleapis.com/projects/{number}/locations/global/workloadIdentityPools/")),
        Fault::invalid(format!("The member {member} is of an unknown type."))
    );
    Ok(())
}
