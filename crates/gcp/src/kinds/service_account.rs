//! The nodes' service account, with its IAM bindings in the project.

use std::rc::Rc;
use std::time::Duration;

use google_cloud_iam_admin_v1::model::ServiceAccount;
use google_cloud_iam_v1::model::Binding;
use google_cloud_wkt::FieldMask;
use keelyard_cloud::record::{self, Record, RecordLimits};
use keelyard_cloud::sorted;
use keelyard_cloud::tags::{OWNER, ownership};
use keelyard_engine::waiting::poll;
use keelyard_engine::{
    Consequences, Diff, DisplayValue, Effect, Found, Inputs, Job, Kind, Listing, Ownership, Policy,
    Result,
};
use keelyard_spec::gke;

use super::iam_policy;
use crate::errors::IfFound;
use crate::labels;
use crate::project::Project;

pub(crate) const KIND: &str = "service-account";
/// The key in the description that records which roles keelyard has granted, so that it revokes no
/// others.
const RECORD_KEY: &str = "roles";
/// See `ServiceAccount.description`.
/// <https://github.com/googleapis/googleapis/blob/master/google/iam/admin/v1/iam.proto>
const MAX_DESCRIPTION_LENGTH: usize = 256;

/// The roles that nodes need, and the roles that the file adds.
pub(crate) fn roles(settings: &gke::ServiceAccount, uses_image_streaming: bool) -> Vec<String> {
    let added = settings.roles.iter().map(|role| role.as_str());
    sorted(needed_roles(uses_image_streaming).into_iter().chain(added))
}

pub(crate) fn needed_roles(uses_image_streaming: bool) -> Vec<&'static str> {
    let streaming = uses_image_streaming.then_some("roles/serviceusage.serviceUsageConsumer");
    ["roles/container.defaultNodeServiceAccount"].into_iter().chain(streaming).collect()
}

pub(crate) struct ServiceAccounts(pub(crate) Rc<Project>);

#[derive(Clone, Default)]
pub(crate) struct LiveServiceAccount {
    email: String,
    /// The text in the description before the ownership labels.
    user_description: String,
    record: String,
    roles: Vec<String>,
}

impl LiveServiceAccount {
    /// The roles that keelyard has granted, and that the account still has.
    pub(crate) fn granted_roles(&self) -> impl Iterator<Item = &str> {
        let record = Record::read([self.record.as_str()]);
        self.roles.iter().map(String::as_str).filter(move |role| record.has(role))
    }

    /// The roles that keelyard has granted, and that the file no longer lists.
    fn stale_roles(&self, wanted: &[String]) -> Vec<&str> {
        let [held, wanted] = [&self.roles[..], wanted]
            .map(|roles| roles.iter().map(String::as_str).collect::<Vec<_>>());
        let stale = Record::read([self.record.as_str()]).stale(&held, &wanted);
        self.roles.iter().map(String::as_str).filter(|role| stale.contains(role)).collect()
    }
}

impl ServiceAccounts {
    pub(crate) async fn owned_emails(&self) -> Result<Vec<String>> {
        let Listing::Complete(all) = self.list(&[]).await? else { return Ok(Vec::new()) };
        Ok(all.into_iter().map(|it| it.id).collect())
    }

    fn path(&self, email: &str) -> String {
        format!("projects/{}/serviceAccounts/{email}", self.0.names.project)
    }

    fn encoded_labels(&self, record: &str) -> String {
        format!("{} {RECORD_KEY}={record}", labels::to_description(&self.0.names, "nodes"))
    }

    fn record(&self, roles: &[String]) -> String {
        let characters = MAX_DESCRIPTION_LENGTH.saturating_sub(self.encoded_labels("").len());
        record::write(roles, RecordLimits { parts: 1, characters }).swap_remove(0)
    }

    fn description(&self, user_description: &str, roles: &[String]) -> String {
        let labels = self.encoded_labels(&self.record(roles));
        let room = MAX_DESCRIPTION_LENGTH.saturating_sub(labels.len() + 1);
        format!("{} {labels}", &user_description[..user_description.floor_char_boundary(room)])
            .trim()
            .to_owned()
    }
}

impl Kind for ServiceAccounts {
    type Spec = Vec<String>;
    type Observed = LiveServiceAccount;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(10))
    }

    async fn list(&self, wanted: &[(&str, &Vec<String>)]) -> Result<Listing<LiveServiceAccount>> {
        let project = &*self.0;
        let names = &project.names;
        let accounts = project.iam().list("serviceAccounts.list", &names.project, |it, page| {
            let request = it.list_service_accounts().set_name(names.project_path());
            request.set_page_size(100).set_page_token(page).send()
        });
        let accounts = async { project.default_if_disabled(accounts.await).await };
        let policy = async { project.default_if_disabled(iam_policy::read(project).await).await };
        let (accounts, policy) = futures::try_join!(accounts, policy)?;
        let found =
            accounts.into_iter().filter_map(|ServiceAccount { email, description, .. }| {
                let (id, mut labels) =
                    (email.split('@').next()?, labels::from_description(&description));
                let ownership = ownership(&project.names.owner, &labels);
                let record = labels
                    .remove(RECORD_KEY)
                    .filter(|_| ownership == Ownership::Ours)
                    .unwrap_or_default();
                let account = LiveServiceAccount {
                    email: email.clone(),
                    user_description: description.split(OWNER).next()?.trim().to_owned(),
                    record,
                    roles: iam_policy::roles(&policy, &email),
                };
                (ownership == Ownership::Ours || wanted.iter().any(|(name, _)| *name == id))
                    .then(|| Found { ownership, ..Found::new(id, &email, account) })
            });
        Ok(Listing::Complete(found.collect()))
    }

    fn diff(
        &self,
        wanted: &Vec<String>,
        current: Option<&LiveServiceAccount>,
        _: Inputs<'_>,
    ) -> Diff {
        let mut diff = Diff::default();
        let (held, record) = current.map_or((&[][..], ""), |it| (&it.roles, &it.record));
        let record = Record::read([record]);
        for role in wanted {
            let from = match (held.contains(role), record.has(role)) {
                (true, true) => continue,
                (true, false) => DisplayValue::text("(given by others)"),
                (false, _) => DisplayValue::UNSET,
            };
            diff.changed("roles", from, DisplayValue::text(role), Effect::InPlace);
        }
        for role in current.iter().flat_map(|it| it.stale_roles(wanted)) {
            diff.changed("roles", DisplayValue::text(role), DisplayValue::UNSET, Effect::InPlace);
        }
        diff
    }

    fn deletion_consequences(&self, _: &LiveServiceAccount) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, roles: &Vec<String>, job: &Job<'_>) -> Result<LiveServiceAccount> {
        let names = &self.0.names;
        let account = ServiceAccount::new()
            .set_display_name(format!("Nodes of {}", names.cluster))
            .set_description(self.description("", roles));
        let created = self.0.iam().call("serviceAccounts.create", job.name(), |it| {
            let request = it.create_service_account().set_name(names.project_path());
            request.set_account_id(job.name()).set_service_account(account.clone()).send()
        });
        let email = created.await?.email;
        let created = LiveServiceAccount {
            email,
            record: self.record(roles),
            ..LiveServiceAccount::default()
        };
        self.update(roles, &self.await_ready(&created, job).await?, job).await
    }

    async fn update(
        &self,
        wanted: &Vec<String>,
        account: &LiveServiceAccount,
        job: &Job<'_>,
    ) -> Result<LiveServiceAccount> {
        let stale = account.stale_roles(wanted);
        let is_stale = |it: &Binding| it.condition.is_none() && stale.contains(&it.role.as_str());
        iam_policy::edit(&self.0, &account.email, is_stale, wanted, job).await?;
        if account.record != self.record(wanted) {
            let edited = ServiceAccount::new()
                .set_name(self.path(&account.email))
                .set_description(self.description(&account.user_description, wanted));
            let patch = self.0.iam().call("serviceAccounts.patch", &account.email, |it| {
                let request = it.patch_service_account().set_service_account(edited.clone());
                request.set_update_mask(FieldMask::default().set_paths(["description"])).send()
            });
            patch.await?;
        }
        Ok(account.clone())
    }

    /// A new service account is not visible at first, which Google reports as either 404 or 403.
    /// <https://cloud.google.com/iam/docs/service-accounts-create>
    async fn await_ready(
        &self,
        account: &LiveServiceAccount,
        job: &Job<'_>,
    ) -> Result<LiveServiceAccount> {
        let email = &account.email;
        poll(job, async || {
            let read = self.0.iam().call("serviceAccounts.get", email, |it| {
                it.get_service_account().set_name(self.path(email)).send()
            });
            match read.await.if_found() {
                Err(error) if error.is_denied() => {
                    job.note(error.to_string());
                    Ok(None)
                }
                outcome => Ok(outcome?.map(|_| account.clone())),
            }
        })
        .await
    }

    /// The IAM bindings are removed first. Otherwise they would stay in the policy with a `deleted:`
    /// member. See `Binding.members`.
    /// <https://github.com/googleapis/googleapis/blob/master/google/iam/v1/policy.proto>
    async fn delete(&self, account: &LiveServiceAccount, job: &Job<'_>) -> Result<()> {
        iam_policy::edit(&self.0, &account.email, |_| true, &[], job).await?;
        let deletion = self.0.iam().call("serviceAccounts.delete", &account.email, |it| {
            it.delete_service_account().set_name(self.path(&account.email)).send()
        });
        deletion.await.if_found()?;
        poll(job, async || Ok((!self.owned_emails().await?.contains(&account.email)).then_some(())))
            .await
    }
}
