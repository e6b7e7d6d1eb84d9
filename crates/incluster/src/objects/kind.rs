//! The engine's `Kind` for namespaces, Secrets and manifests.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::anyhow;
use keelyard_addons::ROLE_ANNOTATION;
use keelyard_engine::waiting::poll;
use keelyard_engine::{
    Consequence, Consequences, Diff, Effect, Inputs, Job, Kind, Listing, Load, Policy, Result,
};
use keelyard_redact::printable;
use keelyard_target::ResourceOutputs;
use kube::Client;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::address::{Address, namespace_id};
use super::category::{Category, type_in_title};
use super::compare::Update;
use super::desired::DesiredObject;
use super::duplicates::{FirstSpellings, defined_twice};
use super::list::{DryRuns, Lister};
use super::live::{LiveObject, true_conditions};
use super::rejection::Rejection;
use super::retention::{CreatedFor, RESOURCE_POLICY, StillDesired};
use crate::FIELD_MANAGER;
use crate::context::PlanContext;
use crate::errors::{DRY_RUN_DENIED, failure, rejection};
use crate::ownership::ObjectOwner;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long a kind may stay unknown after the last Helm release is ready. Some operators register
/// their CRDs only after their pods have started.
const CRD_GRACE: Duration = Duration::from_secs(30);

/// Objects of these kinds can make the API server refuse others.
const ADMISSION_KINDS: [&str; 6] = [
    "ResourceQuota",
    "LimitRange",
    "MutatingWebhookConfiguration.admissionregistration.k8s.io",
    "ValidatingWebhookConfiguration.admissionregistration.k8s.io",
    "ValidatingAdmissionPolicy.admissionregistration.k8s.io",
    "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io",
];

pub(crate) struct Objects {
    pub(crate) category: Category,
    pub(crate) context: Rc<PlanContext>,
    /// The timeouts that differ from the default, by resource name.
    pub(crate) timeouts: Rc<HashMap<String, Duration>>,
    pub(crate) still_desired: Rc<StillDesired>,
    pub(crate) spellings: RefCell<FirstSpellings>,
    /// `list` sends the dry runs, and `diff` reports their results.
    pub(crate) dry_runs: RefCell<DryRuns>,
    pub(crate) outputs: Rc<RefCell<ResourceOutputs>>,
}

impl Objects {
    pub(crate) const TIMEOUT: Duration = Duration::from_mins(2);

    async fn apply(
        &self,
        client: &Client,
        address: &Address,
        desired: &DesiredObject,
        mut object: Value,
        job: &Job<'_>,
    ) -> Result<Value> {
        if let Some(role) = &desired.role {
            let arn = self.outputs.borrow().get(role, job.inputs());
            object["metadata"]["annotations"][ROLE_ANNOTATION] = arn.into();
        }
        let request = desired.request(object);
        let mut applied = address.apply(client, FIELD_MANAGER, &request, false).await;
        if applied.is_err() && desired.crd_may_be_pending {
            // The API server does not signal when it has loaded a changed CRD, so try once more.
            job.pause(Duration::from_secs(1)).await?;
            applied = address.apply(client, FIELD_MANAGER, &request, false).await;
        }
        applied.map_err(|error| match rejection(&error, self.category) {
            Some(reason) => anyhow!("the API server rejects it: {reason}").into(),
            None => failure(error),
        })
    }

    /// Resolves the object's kind, and waits for its CRD for as long as this apply may install one.
    async fn await_address(&self, desired: &DesiredObject, job: &Job<'_>) -> Result<Address> {
        let (context, mut deadline) = (&self.context, Instant::now() + CRD_GRACE);
        poll(job, async || {
            let client = context.client().await?;
            if let Some(address) = desired.address(&*context.discovery(&client).await?) {
                return Ok(Some(address));
            }
            if context.pending_releases.any() {
                deadline = Instant::now() + CRD_GRACE;
            }
            if let Some(address) = desired.address(&*context.rediscover(&client).await?) {
                return Ok(Some(address));
            }
            if !desired.crd_may_be_pending || Instant::now() > deadline {
                let unknown = Rejection::UnknownKind(desired.r#type.clone());
                return Err(anyhow!(printable(&unknown.to_string())).into());
            }
            let (kind, version) = (&desired.r#type.kind, desired.r#type.api_version());
            job.note(printable(&format!("waiting for a CRD that defines {kind} in {version}")));
            Ok(None)
        })
        .await
    }
}

impl Kind for Objects {
    type Spec = DesiredObject;
    type Observed = LiveObject;

    fn name(&self) -> &'static str {
        self.category.name()
    }

    fn policy(&self, name: &str) -> Policy {
        let is_namespace = self.category == Category::Namespace;
        let default = if is_namespace { Duration::from_mins(5) } else { Self::TIMEOUT };
        Policy {
            load: Load::Light,
            ..Policy::within(self.timeouts.get(name).copied().unwrap_or(default))
        }
    }

    /// A quota or webhook that is being removed may be what rejects objects of other kinds, so its
    /// deletion waits only for writes of its own kind.
    fn replacement_prefix<'a>(&self, old: &'a str) -> &'a str {
        let r#type = type_in_title(old).filter(|it| ADMISSION_KINDS.contains(it));
        r#type.map_or("", |it| &old[..=it.len()])
    }

    async fn list(&self, desired: &[(&str, &DesiredObject)]) -> Result<Listing<LiveObject>> {
        let (category, context, still_desired) =
            (self.category, &*self.context, &*self.still_desired);
        let list = async |client| {
            let list = Lister { client: &client, category, context, still_desired };
            let (found, dry_runs) = list.run(desired, &self.spellings).await?;
            self.dry_runs.replace(dry_runs);
            Ok(found)
        };
        context.listing(list).await
    }

    fn diff(
        &self,
        desired: &DesiredObject,
        current: Option<&LiveObject>,
        inputs: Inputs<'_>,
    ) -> Diff {
        let mut diff = match current {
            // The user has written the manifest, so the plan need not repeat its fields.
            None if self.category == Category::Manifest && !desired.is_generated => Diff::default(),
            None => Update::new(&Value::Null, &desired.object, desired.object.clone()).fields(),
            Some(LiveObject { update, address, .. }) => {
                update.as_ref().map(|it| it.diff(address)).unwrap_or_default()
            }
        };
        if let Some([from, to]) = current.and_then(|it| it.change_of_type.clone()) {
            diff.field("type", Some(from), Some(to), Effect::Replace);
        }
        if let Some(role) = &desired.role {
            let (live, wanted) =
                (current.and_then(|it| it.role.clone()), self.outputs.borrow().get(role, inputs));
            diff.input(format!("annotations.{ROLE_ANNOTATION}"), live, wanted, Effect::InPlace);
        }
        let dry_runs = self.dry_runs.borrow();
        if dry_runs.denied.contains(&desired.title()) {
            diff.declare(Consequence::NotValidated(DRY_RUN_DENIED.to_owned()));
        }
        if let Some(LiveObject { address, owner: Some(owner), .. }) = current {
            diff.field(
                "owner",
                Some(owner.to_string()),
                Some(ObjectOwner::File.to_string()),
                Effect::InPlace,
            );
            if let Some(conflicting_owner) =
                self.context.owners().conflicting_owner(address, &ObjectOwner::File)
            {
                diff.refuse(format!(
                    "{conflicting_owner} also contains this object; remove it from one of the two"
                ));
            }
        }
        if let Some(namespace) = &desired.namespace {
            diff.require(namespace_id(namespace));
        }
        let duplicate = desired.duplicate.as_deref().map(defined_twice);
        if let Some(reason) = duplicate.or_else(|| dry_runs.refusals.get(&desired.title()).cloned())
        {
            // The engine looks for refusals only in a diff that changes something.
            diff.field("status", Some("refused"), Some("applied"), Effect::InPlace);
            diff.refuse(reason);
        }
        diff
    }

    fn deletion_consequences(&self, current: &LiveObject) -> Consequences {
        let is_deleted = self.category != Category::NamespaceLabels;
        is_deleted
            .then(|| Consequence::DeletesObject(current.address.to_ref()))
            .into_iter()
            .collect()
    }

    fn reason_to_keep(&self, current: &LiveObject) -> Option<String> {
        if self.still_desired.deletes_cluster || self.category == Category::NamespaceLabels {
            return None;
        }
        let owners = self.context.owners();
        let next_owner = owners.of(&current.address).into_iter().find(|it| it.release().is_some());
        let contains_release_objects = current.created_for == Some(CreatedFor::Release)
            && self.category == Category::Namespace
            && owners.any_in(&current.address.name, |it| it.release().is_some());
        (next_owner.map(|next_owner| format!("which moves to {next_owner}")))
            .or_else(|| current.is_kept.then(|| format!("which has `{RESOURCE_POLICY}: keep`")))
            .or_else(|| current.reason_to_keep.clone())
            .or_else(|| {
                contains_release_objects
                    .then(|| "which contains objects of a Helm release".to_owned())
            })
    }

    // Server-side apply is idempotent, so `create` and `update` retry by themselves. The engine
    // would list the whole kind before each retry.
    async fn create(&self, desired: &DesiredObject, job: &Job<'_>) -> Result<LiveObject> {
        let address = &self.await_address(desired, job).await?;
        self.spellings.borrow_mut().add(address, job.name()).map_err(anyhow::Error::msg)?;
        poll(job, async || {
            let client = self.context.client().await?;
            let created =
                self.apply(&client, address, desired, desired.object.clone(), job).await?;
            Ok(Some(LiveObject::new(address.clone(), &created, &self.context.owner_label)))
        })
        .await
    }

    async fn update(
        &self,
        desired: &DesiredObject,
        current: &LiveObject,
        job: &Job<'_>,
    ) -> Result<LiveObject> {
        let address = &current.address;
        poll(job, async || {
            let (client, mut object) = (self.context.client().await?, desired.object.clone());
            if let Some(live) = address.get(&client).await.map_err(failure)? {
                let is_scaled = self.category == Category::Manifest
                    && self.context.scaled(&client).await?.has(address);
                object = desired.merged_into(&live, is_scaled).request;
                if is_scaled || object != desired.object {
                    // If a controller changes the object meanwhile, the API server reports a
                    // conflict and the update is retried.
                    object["metadata"]["resourceVersion"] =
                        live["metadata"]["resourceVersion"].clone();
                }
            }
            let applied = self.apply(&client, address, desired, object, job).await?;
            if current.owner.is_some() {
                ObjectOwner::File.take_over(&client, address, &applied).await?;
            }
            Ok(Some(LiveObject::new(address.clone(), &applied, &self.context.owner_label)))
        })
        .await
    }

    /// Waits only for CRDs. A workload may need an image that the user loads later.
    async fn await_ready(&self, current: &LiveObject, job: &Job<'_>) -> Result<LiveObject> {
        if current.address.is_crd() {
            await_established(&self.context.client().await?, &current.address, job).await?;
        }
        Ok(current.clone())
    }

    async fn delete(&self, current: &LiveObject, job: &Job<'_>) -> Result<()> {
        let (client, address) = (self.context.client().await?, &current.address);
        if self.category == Category::NamespaceLabels {
            let empty = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": address.name}});
            return address
                .apply(&client, FIELD_MANAGER, &empty, false)
                .await
                .map(drop)
                .map_err(failure);
        }
        // A chart that could not be rendered at plan time may have taken the object over since.
        if self.context.owners().of(address).iter().any(|it| it.release().is_some()) {
            return Ok(());
        }
        let client = async || self.context.client().await;
        self.context.in_cluster.remove(client, address, current.uid.clone(), job).await
    }
}

/// Waits until the API server serves the CRD at `address`.
pub(crate) async fn await_established(
    client: &Client,
    address: &Address,
    job: &Job<'_>,
) -> Result<()> {
    loop {
        let crd = address.api(client).get(&address.name).await.map_err(failure)?;
        if true_conditions(&crd.data["status"]).any(|(condition, _)| condition == "Established") {
            return Ok(());
        }
        job.note("waiting for the API server to serve the CRD");
        job.pause(POLL_INTERVAL).await?;
    }
}
