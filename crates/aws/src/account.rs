//! The SDK clients for one region of one account.

use aws_config::SdkConfig;
use keelyard_engine::Result;
use keelyard_facts::Date;
use keelyard_target::Connection;
use tokio::sync::OnceCell;

use crate::clients::iam::role_name;
use crate::errors::{WithAction, required};
use crate::names::Names;
use crate::prices::Prices;
use crate::transport::NameOperation;

/// The clients, names and prices that every kind shares.
pub(crate) struct Account {
    pub(crate) names: Names,
    pub(crate) prices: Prices,
    pub(crate) config: SdkConfig,
    pub(crate) ec2: aws_sdk_ec2::Client,
    pub(crate) eks: aws_sdk_eks::Client,
    pub(crate) iam: aws_sdk_iam::Client,
    pub(crate) logs: aws_sdk_cloudwatchlogs::Client,
    pub(crate) auto_scaling: aws_sdk_autoscaling::Client,
    pub(crate) api: Connection,
    caller: OnceCell<Caller>,
}

/// Whose credentials the run has.
pub(crate) struct Caller {
    pub(crate) account: String,
    /// The ARN of a user, or of a role's session.
    pub(crate) arn: String,
}

impl Caller {
    /// Whether `principal` is this user, or the role of this session. A session's ARN lacks the
    /// role's path.
    pub(crate) fn is(&self, principal: &str) -> bool {
        let session = self.arn.split_once(":assumed-role/").and_then(|(_, it)| it.split_once('/'));
        let is_role = |(role, _)| {
            principal.contains(&format!(":{}:role/", self.account)) && role_name(principal) == role
        };
        self.arn == principal || session.is_some_and(is_role)
    }
}

impl Account {
    pub(crate) fn new(names: Names, config: SdkConfig, today: Date) -> Self {
        Self {
            prices: Prices { region: names.region.clone(), today },
            names,
            ec2: aws_sdk_ec2::Client::new(&config),
            eks: aws_sdk_eks::Client::from_conf(
                aws_sdk_eks::config::Builder::from(&config).interceptor(NameOperation).build(),
            ),
            iam: aws_sdk_iam::Client::new(&config),
            logs: aws_sdk_cloudwatchlogs::Client::new(&config),
            auto_scaling: aws_sdk_autoscaling::Client::new(&config),
            api: Connection::default(),
            config,
            caller: OnceCell::new(),
        }
    }

    /// The same account and region, once for reading each of its other clusters.
    pub(crate) async fn other_clusters(&self) -> Result<Vec<Self>> {
        let pages = self.eks.list_clusters().into_paginator();
        let names = pages.items().send().try_collect().await.action("eks:ListClusters")?;
        let others = names.iter().filter(|it| **it != self.names.cluster);
        let others = others.map(|name| Names::new(name, &self.names.region, None));
        Ok(others.map(|names| Self::new(names, self.config.clone(), self.prices.today)).collect())
    }

    pub(crate) async fn caller(&self) -> Result<&Caller> {
        let read = async || {
            let request = aws_sdk_sts::Client::new(&self.config).get_caller_identity();
            let identity = request.send().await.action("sts:GetCallerIdentity")?;
            Ok(Caller {
                account: required(identity.account, "account")?,
                arn: required(identity.arn, "ARN")?,
            })
        };
        self.caller.get_or_try_init(read).await
    }

    /// The caller, once [`Self::caller`] has returned it.
    pub(crate) fn known_caller(&self) -> Option<&Caller> {
        self.caller.get()
    }
}
