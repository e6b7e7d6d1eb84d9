//! A CloudWatch log group. One that its writer created would keep its logs for ever, and outlive
//! the cluster.

use std::rc::Rc;
use std::time::{Duration, SystemTime};

use anyhow::anyhow;
use aws_sdk_cloudwatchlogs::types::LogGroup;
use keelyard_cloud::signed;
use keelyard_engine::waiting::{poll, read_concurrently};
use keelyard_engine::{
    Consequence, Consequences, Diff, Effect, Failure, Found, Inputs, Job, Kind, Listing, Policy,
    Result,
};
use keelyard_target::{Data, DestroyOptions, Goal};

use crate::account::Account;
use crate::clients::iam::retry_until_tags_propagate;
use crate::errors::{IfFound, WithAction, required};
use crate::tags::{Retag, TagMap, Tags, ownership};

pub(crate) const KIND: &str = "log-group";

pub(crate) struct LogGroups {
    pub(crate) account: Rc<Account>,
    pub(crate) tags: Tags,
    pub(crate) goal: Goal,
}

pub(crate) struct LogGroupSpec {
    /// 0 keeps the log events for ever.
    pub(crate) retention_days: u32,
}

impl LogGroupSpec {
    fn retention(&self) -> Option<i32> {
        (self.retention_days > 0).then(|| signed(self.retention_days))
    }
}

#[derive(Clone)]
pub(crate) struct LiveLogGroup {
    pub(crate) name: String,
    arn: String,
    pub(crate) retention_days: Option<i32>,
    pub(crate) tags: TagMap,
    created: SystemTime,
    /// CloudWatch updates this count some hours late, so zero does not prove that the group is
    /// empty.
    stored_bytes: i64,
    /// This is looked up only if the plan would delete log events, and is `false` otherwise.
    has_entries: bool,
}

impl LiveLogGroup {
    /// Whether the group may have log events that are older than the retention of `spec`.
    fn may_have_older_events(&self, spec: &LogGroupSpec) -> bool {
        let days = u64::from(spec.retention_days);
        spec.retention().is_some_and(|wanted| self.retention_days.is_none_or(|it| it > wanted))
            && self.created.elapsed().is_ok_and(|age| age > Duration::from_hours(24 * days))
    }

    /// The log groups that are named after the cluster, whoever has created them.
    pub(crate) async fn all(account: &Account) -> Result<Vec<Self>> {
        let prefixes = ["eks", "containerinsights"]
            .map(|service| format!("/aws/{service}/{}/", account.names.cluster));
        let all = read_concurrently(prefixes.iter().map(|it| Self::with_prefix(account, it)));
        Ok(all.await?.into_iter().flatten().collect())
    }

    async fn with_prefix(account: &Account, prefix: &str) -> Result<Vec<Self>> {
        let pages =
            account.logs.describe_log_groups().log_group_name_prefix(prefix).into_paginator();
        let all = pages.items().send().try_collect().await.action("logs:DescribeLogGroups")?;
        Ok(read_concurrently(all.iter().map(|group| Self::read(account, group)))
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    async fn read(account: &Account, group: &LogGroup) -> Result<Option<Self>> {
        let (logs, name) = (&account.logs, required(group.log_group_name.clone(), "name")?);
        let arn = required(group.arn(), "ARN")?.trim_end_matches(":*").to_owned();
        let reply = logs.list_tags_for_resource().resource_arn(&arn).send().await;
        let tags = reply
            .action("logs:ListTagsForResource")
            .if_found()?
            .map(|reply| reply.tags.into_iter().flatten().collect());
        Ok(tags.map(|tags| Self {
            name,
            arn,
            retention_days: group.retention_in_days,
            tags,
            created: SystemTime::UNIX_EPOCH
                + Duration::from_millis(group.creation_time.unwrap_or(0).unsigned_abs()),
            stored_bytes: group.stored_bytes.unwrap_or(0),
            has_entries: false,
        }))
    }
}

impl LogGroups {
    async fn has_entries(&self, group: &LiveLogGroup) -> Result<bool> {
        if group.stored_bytes > 0 {
            return Ok(true);
        }
        let request = self.account.logs.describe_log_streams().log_group_name(&group.name).limit(1);
        match request.send().await.action("logs:DescribeLogStreams").if_found() {
            Err(error) if error.code().starts_with("AccessDenied") => Ok(true),
            reply => Ok(reply?.is_some_and(|it| !it.log_streams().is_empty())),
        }
    }
}

impl Kind for LogGroups {
    type Spec = LogGroupSpec;
    type Observed = LiveLogGroup;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(5))
    }

    async fn list(&self, wanted: &[(&str, &LogGroupSpec)]) -> Result<Listing<LiveLogGroup>> {
        let names = &self.account.names;
        let mut all = LiveLogGroup::all(&self.account).await?;
        for group in &mut all {
            let spec = wanted.iter().find(|(name, _)| *name == group.name);
            if spec.is_none_or(|(_, spec)| group.may_have_older_events(spec)) {
                group.has_entries = self.has_entries(group).await?;
            }
        }
        let found = all.into_iter().map(|group| Found {
            ownership: ownership(names, &group.tags),
            ..Found::new(group.name.clone(), group.name.clone(), group)
        });
        Ok(Listing::Complete(found.collect()))
    }

    fn diff(&self, spec: &LogGroupSpec, current: Option<&LiveLogGroup>, _: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        let days = current.and_then(|group| group.retention_days);
        diff.field("retention", days, spec.retention(), Effect::InPlace);
        if let Some(group) = current {
            self.tags.diff("tags", &group.tags, &mut diff);
            if group.has_entries {
                let what = format!("its entries that are older than {} days", spec.retention_days);
                diff.declare(Consequence::DeletesData { id: group.arn.clone(), what });
            }
        }
        diff
    }

    fn deletion_consequences(&self, group: &LiveLogGroup) -> Consequences {
        let is_control_plane_group = group.name == self.account.names.log_group();
        let what = if is_control_plane_group { "the control plane's logs" } else { "its logs" };
        let loss = Consequence::DeletesData { id: group.arn.clone(), what: what.to_owned() };
        group.has_entries.then_some(loss).into_iter().collect()
    }

    fn reason_to_keep(&self, group: &LiveLogGroup) -> Option<String> {
        let expiry = group.retention_days.map(|days| format!(" that expire after {days} days"));
        (self.goal.keeps_data() && group.has_entries)
            .then(|| format!("with entries{}", expiry.unwrap_or_default()))
    }

    async fn create(&self, spec: &LogGroupSpec, job: &Job<'_>) -> Result<LiveLogGroup> {
        let request = self.account.logs.create_log_group().log_group_name(job.name());
        request.set_tags(Some(self.tags.to_map())).send().await.action("logs:CreateLogGroup")?;
        let created = async || {
            Ok(LiveLogGroup::with_prefix(&self.account, job.name())
                .await?
                .into_iter()
                .find(|it| it.name == job.name()))
        };
        self.update(spec, &poll(job, created).await?, job).await
    }

    async fn update(
        &self,
        spec: &LogGroupSpec,
        group: &LiveLogGroup,
        job: &Job<'_>,
    ) -> Result<LiveLogGroup> {
        let logs = &self.account.logs;
        let Retag { remove, set } = self.tags.changes(&group.tags);
        if !remove.is_empty() {
            logs.untag_resource()
                .resource_arn(&group.arn)
                .set_tag_keys(Some(remove))
                .send()
                .await
                .action("logs:UntagResource")?;
        }
        if !set.is_empty() {
            let tags = set.into_iter().collect();
            logs.tag_resource()
                .resource_arn(&group.arn)
                .set_tags(Some(tags))
                .send()
                .await
                .action("logs:TagResource")?;
        }
        match spec.retention() {
            same if same == group.retention_days => {}
            Some(days) => {
                let request =
                    logs.put_retention_policy().log_group_name(job.name()).retention_in_days(days);
                let send = async || request.clone().send().await.action("logs:PutRetentionPolicy");
                retry_until_tags_propagate(job, send).await?;
            }
            None => {
                let request = logs.delete_retention_policy().log_group_name(job.name());
                request.send().await.action("logs:DeleteRetentionPolicy")?;
            }
        }
        Ok(group.clone())
    }

    async fn await_ready(&self, group: &LiveLogGroup, _: &Job<'_>) -> Result<LiveLogGroup> {
        Ok(group.clone())
    }

    async fn delete(&self, group: &LiveLogGroup, job: &Job<'_>) -> Result<()> {
        let is_approved = group.has_entries
            || matches!(self.goal, Goal::Destroy(DestroyOptions { data: Data::Delete, .. }));
        if !is_approved && self.has_entries(group).await? {
            return Err(Failure::Paused(anyhow!(
                "paused, because the log group has received log events since the plan"
            )));
        }
        let request = self.account.logs.delete_log_group().log_group_name(job.name());
        request.send().await.action("logs:DeleteLogGroup").if_found()?;
        Ok(())
    }
}
