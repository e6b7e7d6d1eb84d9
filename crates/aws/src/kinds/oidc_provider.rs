//! The IAM OIDC provider that makes IAM trust the cluster's service account tokens, for IRSA. An
//! issuer can have only one, so a provider that someone else has created is used as it is.

use std::rc::Rc;
use std::time::Duration;

use keelyard_engine::waiting::{poll, read_concurrently};
use keelyard_engine::{
    Consequences, Diff, Effect, Found, Inputs, Job, Kind, Listing, Ownership, Policy, Result,
};

use super::link::Link;
use crate::account::Account;
use crate::clients::eks::cluster::LiveCluster;
use crate::clients::iam::tag_list;
use crate::errors::{IfFound, WithAction, required};
use crate::tags::{self, Retag, TagMap, Tags, ownership};

pub(super) const AUDIENCE: &str = "sts.amazonaws.com";

pub(crate) struct OidcProviders {
    pub(crate) account: Rc<Account>,
    pub(crate) tags: Tags,
}

#[derive(Clone)]
pub(crate) struct LiveOidcProvider {
    pub(crate) arn: String,
    /// The issuer's URL without its scheme.
    host: String,
    pub(crate) tags: TagMap,
}

impl OidcProviders {
    fn is_ours(&self, provider: &LiveOidcProvider) -> bool {
        ownership(&self.account.names, &provider.tags) == Ownership::Ours
    }
}

impl LiveOidcProvider {
    pub(crate) async fn read(account: &Account, arn: &str) -> Result<Option<Self>> {
        let request = account.iam.get_open_id_connect_provider().open_id_connect_provider_arn(arn);
        let reply = request.send().await.action("iam:GetOpenIDConnectProvider").if_found()?;
        Ok(reply.map(|reply| Self {
            arn: arn.to_owned(),
            tags: tags::collect(
                reply.tags().iter().map(|tag| (Some(tag.key()), Some(tag.value()))),
            ),
            host: reply.url.unwrap_or_default(),
        }))
    }
}

impl Kind for OidcProviders {
    type Spec = Link<LiveCluster>;
    type Observed = LiveOidcProvider;

    fn name(&self) -> &'static str {
        "oidc-provider"
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(5))
    }

    async fn list(&self, wanted: &[(&str, &Self::Spec)]) -> Result<Listing<LiveOidcProvider>> {
        let (account, names) = (&self.account, &self.account.names);
        let reply = account
            .iam
            .list_open_id_connect_providers()
            .send()
            .await
            .action("iam:ListOpenIDConnectProviders")?;
        let arns = reply.open_id_connect_provider_list().iter().filter_map(|it| it.arn());
        let here = arns.filter(|arn| arn.contains(names.region.as_str()));
        let here = here.map(|arn| LiveOidcProvider::read(account, arn));
        let mut all: Vec<_> = read_concurrently(here).await?.into_iter().flatten().collect();
        let cluster = if wanted.is_empty() { None } else { LiveCluster::read(account).await? };
        all.retain(|it| {
            self.is_ours(it)
                || cluster.as_ref().and_then(LiveCluster::issuer_host) == Some(&it.host)
        });
        Ok(Listing::Complete(
            all.into_iter().map(|it| Found::new(&names.cluster, it.arn.clone(), it)).collect(),
        ))
    }

    fn diff(
        &self,
        cluster: &Self::Spec,
        current: Option<&LiveOidcProvider>,
        inputs: Inputs<'_>,
    ) -> Diff {
        let mut diff = Diff::default();
        let issuer = cluster.known(inputs).and_then(LiveCluster::issuer_host);
        diff.input("issuer", current.map(|it| &*it.host), issuer, Effect::Replace);
        if let Some(provider) = current.filter(|it| self.is_ours(it)) {
            self.tags.diff("tags", &provider.tags, &mut diff);
        }
        diff
    }

    fn deletion_consequences(&self, _: &LiveOidcProvider) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, cluster: &Self::Spec, job: &Job<'_>) -> Result<LiveOidcProvider> {
        let request = (self.account.iam.create_open_id_connect_provider())
            .url(required(cluster.ready(job).issuer.clone(), "issuer")?)
            .client_id_list(AUDIENCE)
            .set_tags(Some(tag_list(self.tags.to_map())?));
        let reply = request.send().await.action("iam:CreateOpenIDConnectProvider")?;
        let arn = required(reply.open_id_connect_provider_arn, "ARN")?;
        poll(job, async || LiveOidcProvider::read(&self.account, &arn).await).await
    }

    async fn update(
        &self,
        _: &Self::Spec,
        provider: &LiveOidcProvider,
        _: &Job<'_>,
    ) -> Result<LiveOidcProvider> {
        let (iam, arn) = (&self.account.iam, &provider.arn);
        let Retag { remove, set } = self.tags.changes(&provider.tags);
        if !remove.is_empty() {
            let request = iam.untag_open_id_connect_provider().open_id_connect_provider_arn(arn);
            request
                .set_tag_keys(Some(remove))
                .send()
                .await
                .action("iam:UntagOpenIDConnectProvider")?;
        }
        if !set.is_empty() {
            let request = iam.tag_open_id_connect_provider().open_id_connect_provider_arn(arn);
            request
                .set_tags(Some(tag_list(set)?))
                .send()
                .await
                .action("iam:TagOpenIDConnectProvider")?;
        }
        Ok(provider.clone())
    }

    async fn await_ready(
        &self,
        provider: &LiveOidcProvider,
        _: &Job<'_>,
    ) -> Result<LiveOidcProvider> {
        Ok(provider.clone())
    }

    async fn delete(&self, provider: &LiveOidcProvider, _: &Job<'_>) -> Result<()> {
        let request = self.account.iam.delete_open_id_connect_provider();
        let reply = request.open_id_connect_provider_arn(&provider.arn).send().await;
        reply.action("iam:DeleteOpenIDConnectProvider").if_found()?;
        Ok(())
    }
}
