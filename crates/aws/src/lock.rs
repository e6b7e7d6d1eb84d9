//! The lock backend: numbered parameters in SSM Parameter Store. Only the creation of a parameter
//! is atomic there, so a run takes over the lock by creating the next number.

use std::rc::Rc;

use anyhow::Result;
use async_trait::async_trait;
use aws_sdk_ssm::operation::put_parameter::builders::PutParameterFluentBuilder;
use aws_sdk_ssm::types::{ParameterTier, ParameterType, Tag};
use keelyard_cloud::tags::{CLUSTER, OWNER};
use keelyard_engine::retry_read;
use keelyard_target::lock::{Entry, LockRecord, Store};

use crate::account::Account;
use crate::clients::eks::cluster::LiveCluster;
use crate::errors::{CallError, IfFound, WithAction};

pub(crate) struct SsmLock {
    account: Rc<Account>,
    ssm: aws_sdk_ssm::Client,
}

fn number(entry: &Entry) -> u64 {
    entry.key.rsplit('/').next().and_then(|it| it.parse().ok()).unwrap_or(0)
}

impl SsmLock {
    pub(crate) fn new(account: &Rc<Account>) -> Self {
        Self { account: Rc::clone(account), ssm: aws_sdk_ssm::Client::new(&account.config) }
    }

    fn put(&self, name: &str, record: &LockRecord) -> Result<PutParameterFluentBuilder> {
        let request = self.ssm.put_parameter().name(name).value(serde_json::to_string(record)?);
        Ok(request.r#type(ParameterType::String))
    }
}

/// Asks for the free tier, since the account's default may be a paid one. A region without tiers
/// refuses that: <https://github.com/hashicorp/terraform-provider-aws/issues/8664>
async fn send(request: &PutParameterFluentBuilder) -> Result<(), CallError> {
    const ACTION: &str = "ssm:PutParameter";
    match request.clone().tier(ParameterTier::Standard).send().await.action(ACTION) {
        Err(error) if error.message_contains("Tier is not supported") => {
            request.clone().send().await.action(ACTION).map(drop)
        }
        outcome => outcome.map(drop),
    }
}

#[async_trait(?Send)]
impl Store for SsmLock {
    async fn read(&self) -> Result<Option<Vec<Entry>>> {
        let request = self.ssm.get_parameters_by_path().path(self.account.names.lock());
        let pages = retry_read(async || {
            Ok(request
                .clone()
                .into_paginator()
                .send()
                .try_collect()
                .await
                .action("ssm:GetParametersByPath")?)
        });
        let pages = pages.await?;
        let entries = pages.iter().flat_map(|page| page.parameters.iter().flatten()).map(|it| {
            let (name, record) = (it.name().unwrap_or_default(), it.value().unwrap_or_default());
            Entry::parse(name.to_owned(), record, &format!("the SSM parameter {name}"))
        });
        let mut entries = entries.collect::<Result<Vec<_>>>()?;
        entries.sort_by_key(number);
        Ok(Some(entries))
    }

    async fn write_after(&self, last: Option<&Entry>, record: &LockRecord) -> Result<()> {
        let names = &self.account.names;
        let name = format!("{}/{}", names.lock(), last.map_or(0, number).saturating_add(1));
        let mut request = self.put(&name, record)?;
        for (key, value) in [(OWNER, &names.owner), (CLUSTER, &names.cluster)] {
            request = request.tags(Tag::builder().key(key).value(value).build()?);
        }
        retry_read(async || match send(&request).await {
            Err(error) if ["ParameterAlreadyExists", "TooManyUpdates"].contains(&error.code()) => {
                Ok(())
            }
            outcome => Ok(outcome?),
        })
        .await
    }

    async fn renew(&self, own: &Entry, record: &LockRecord) -> Result<()> {
        let request = self.put(&own.key, record)?.overwrite(true);
        retry_read(async || Ok(send(&request).await?)).await
    }

    async fn remove(&self, entry: &Entry) -> Result<()> {
        let request = self.ssm.delete_parameter().name(&entry.key);
        retry_read(async || {
            Ok(request.clone().send().await.action("ssm:DeleteParameter").if_found().map(drop)?)
        })
        .await
    }

    /// The next run then continues the numbering, because a name must not be reused within 30
    /// seconds of its deletion:
    /// <https://docs.aws.amazon.com/systems-manager/latest/APIReference/API_DeleteParameter.html>
    /// Without a cluster, no destroy would follow to delete the parameter.
    async fn keeps_released_entry(&self) -> Result<bool> {
        Ok(retry_read(async || LiveCluster::read(&self.account).await).await?.is_some())
    }
}
