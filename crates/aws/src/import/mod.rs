//! Reads a running cluster into the settings of a cluster file, for `keelyard import eks`.
//!
//! The file takes what keelyard owns. If nothing of keelyard's owns the cluster, it also takes what
//! `--adopt` could take over by its marks alone. Everything else gets a note.

mod access;
mod addons;
mod claims;
mod control_plane;
mod firewall;
mod identities;
mod network;
mod observed;
mod pools;
mod referred_template;
mod roles;
mod tags;
mod template;

use std::cell::RefCell;

use anyhow::{Context, Result, bail, ensure};
use keelyard_engine::retry_read;
use keelyard_facts::Date;
use keelyard_spec::{Name, overlay};
use keelyard_target::RunningCluster;
use serde_json::{Value, json};

use self::observed::Observed;
use crate::access::Access;
use crate::account::Account;
use crate::clients::eks::cluster::LiveCluster;
use crate::clients::iam::role_name;
use crate::clients::kubernetes;
use crate::names::Names;
use crate::tags::{OWNER, TagMap};

/// `stack` selects one of several files that share the cluster.
pub async fn import(
    access: &Access,
    cluster: &str,
    stack: Option<&Name>,
    today: Date,
) -> Result<RunningCluster> {
    let (region, config) = (&access.region, Box::pin(access.config()).await?);
    let account_of =
        |stack| Account::new(Names::new(cluster, region, stack), config.clone(), today);
    let live = retry_read(async || LiveCluster::read(&account_of(None)).await).await?;
    let live = live.with_context(|| {
        format!(
            "{region} has no cluster {cluster}; `aws eks list-clusters` lists those that it has"
        )
    })?;
    ensure!(live.is_running(), "the cluster {cluster} is {}, and cannot be imported", live.status);
    let stack = match stack {
        Some(stack) => Some(stack.to_string()),
        None => stack_of(&live, access)?,
    };
    let account = account_of(stack.as_deref());
    let claim = match live.tags.get(OWNER) {
        Some(owner) if *owner == account.names.owner => Claim::Owns,
        None if stack.is_none() => Claim::Adopts,
        _ => Claim::AddsTo,
    };
    let scope = Scope { owner: account.names.owner.clone(), claim };
    let observed =
        retry_read(async || Box::pin(Observed::read(&account, &live, &scope)).await).await?;
    let importer =
        Importer { names: &account.names, scope, live: &observed, notes: RefCell::default() };
    let settings = importer.settings(stack.as_deref());
    Ok(RunningCluster {
        settings,
        is_to_adopt: claim == Claim::Adopts,
        notes: importer.notes.into_inner(),
        api: kubernetes::connect(&account).await?,
        owner: account.names.owner.clone(),
    })
}

/// The `stack` of the file that has created `cluster`. Only the name of the cluster's role spells it.
fn stack_of(cluster: &LiveCluster, access: &Access) -> Result<Option<String>> {
    let Some(owner) = cluster.tags.get(OWNER) else { return Ok(None) };
    let (name, region) = (&cluster.name, &access.region);
    let in_role = role_name(&cluster.role).strip_prefix(&format!("{name}-{region}-"));
    let candidates = [None, in_role.and_then(|it| it.strip_suffix("-cluster"))];
    match candidates.into_iter().find(|it| Names::new(name, region, *it).owner == *owner) {
        Some(stack) => Ok(stack.map(str::to_owned)),
        None => bail!("a file with a `stack` has created {name}; pass that name with `--stack`"),
    }
}

/// How the file relates to the cluster itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    Owns,
    Adopts,
    /// The file is a stack with `existing: true`.
    AddsTo,
}

/// Decides which resources belong in the file.
struct Scope {
    owner: String,
    claim: Claim,
}

impl Scope {
    fn owns(&self, tags: &TagMap) -> bool {
        tags.get(OWNER) == Some(&self.owner)
    }

    fn takes(&self, tags: &TagMap) -> bool {
        self.owns(tags) || self.claim == Claim::Adopts && !tags.contains_key(OWNER)
    }
}

/// Each of this module's files adds the methods for one part of the cluster file.
struct Importer<'a> {
    names: &'a Names,
    scope: Scope,
    live: &'a Observed,
    notes: RefCell<Vec<String>>,
}

impl Importer<'_> {
    fn settings(&self, stack: Option<&str>) -> Value {
        let mut file = self.head();
        file["stack"] = stack.into();
        file["tags"] = json!(self.shared_tags());
        let addons = self.addons();
        let has_cni_role =
            addons["vpc-cni"].is_object() && addons["vpc-cni"]["useNodeRole"] != true;
        for part in [self.network(), self.control_plane(), self.access(), self.pools(has_cni_role)]
        {
            overlay(&mut file, part);
        }
        file["addons"] = addons;
        file["namespaces"] = self.service_accounts();
        self.add_firewall(&mut file);
        self.note_claims();
        file
    }

    /// The settings that say which cluster the file is for.
    fn head(&self) -> Value {
        let cluster = &self.live.cluster;
        let name = valid_name(&cluster.name);
        json!({
            "name": name,
            "kubernetes": format!("1.{}", cluster.minor),
            "eks": {
                "region": self.names.region.as_str(),
                "clusterName": (name != cluster.name).then_some(&cluster.name),
                "account": self.live.account,
                "existing": self.scope.claim == Claim::AddsTo,
            },
        })
    }

    fn note(&self, note: String) {
        self.notes.borrow_mut().push(note);
    }

    /// Notes a resource that is not in the file.
    fn leave_out(&self, what: &str, reason: &str) {
        self.note(format!("{what} is left out, because {reason}"));
    }

    /// Whether the resource `what` belongs in the file. Notes it if it does not.
    fn includes(&self, what: &str, tags: &TagMap) -> bool {
        let is_taken = self.scope.takes(tags);
        if !is_taken && self.scope.claim != Claim::AddsTo {
            let owner = if tags.contains_key(OWNER) {
                "it belongs to another `stack`"
            } else {
                "keelyard did not create it"
            };
            self.leave_out(what, owner);
        }
        is_taken
    }

    /// Notes the `members` of a resource in the file that no setting covers.
    fn note_kept(&self, what: &str, members: impl IntoIterator<Item = impl Into<String>>) {
        let members: Vec<String> = members.into_iter().map(Into::into).collect();
        if !members.is_empty() {
            self.note(format!("{what} keeps what has no setting: {}", members.join(", ")));
        }
    }
}

/// The nearest name to `text` that a cluster file allows.
fn valid_name(text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    let replaced = lower.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '-' });
    replaced.take(Name::LONGEST).collect::<String>().trim_matches('-').to_owned()
}

/// The first of `name`, `name-b`, `name-c` and so on that `is_free`.
fn free_name(name: &str, is_free: impl Fn(&str) -> bool) -> String {
    let suffix = |number: u8| char::from(b'a' + number);
    let suffixes =
        (1..).flat_map(|count| (1..26).map(move |it| suffix(it).to_string().repeat(count)));
    let mut names = [name.to_owned()].into_iter().chain(suffixes.map(|it| format!("{name}-{it}")));
    names.find(|it| is_free(it)).unwrap_or_default()
}
