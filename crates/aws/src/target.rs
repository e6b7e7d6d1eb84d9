//! The `Target` through which the commands reach an EKS cluster.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use async_trait::async_trait;
use keelyard_addons::Bundle;
use keelyard_engine::{Graph, retry_read};
use keelyard_facts::Date;
use keelyard_spec::{Cluster, Diagnostic, SecretLocation, eks};
use keelyard_target::lock::Backend;
use keelyard_target::{
    ApiAccess, ApplyOptions, Capabilities, Coverage, Goal, Infrastructure, Kubeconfig,
    LiveVersions, Location, RunContext, Status, StoredSecret, Target, UnpinnedVersions,
};
use tokio::sync::OnceCell;

use crate::access::{Access, AssumedRole, Mfa};
use crate::account::Account;
use crate::clients::eks::cluster::LiveCluster;
use crate::clients::kubernetes;
use crate::kinds::pod_identity::LiveAssociation;
use crate::lock::SsmLock;
use crate::lookup::{self, Lookups};
use crate::names::Names;
use crate::readiness::Creation;
use crate::wanted::{self, Builder};
use crate::{discovery, secrets, status};

pub struct Eks {
    file: Cluster,
    settings: eks::Eks,
    access: Access,
    account: Rc<Account>,
    lookups: OnceCell<Lookups>,
    run_context: OnceCell<RunContext>,
}

impl Eks {
    /// Calls AWS only to start a session with an MFA code.
    pub async fn new(file: Cluster, settings: eks::Eks, mfa: Mfa, today: Date) -> Result<Self> {
        let role = settings
            .assume_role
            .as_ref()
            .map(|it| AssumedRole { arn: it.arn.to_string(), external_id: it.external_id.clone() });
        let access = Access { region: settings.region.value.clone(), role, mfa };
        let account =
            Account::new(Names::of(&file, &access.region), Box::pin(access.config()).await?, today);
        Ok(Self {
            file,
            settings,
            access,
            account: Rc::new(account),
            lookups: OnceCell::new(),
            run_context: OnceCell::new(),
        })
    }

    async fn lookups(&self) -> Result<&Lookups> {
        let read = async || Lookups::of(&self.account, &self.file, &self.settings).await;
        self.lookups.get_or_try_init(|| retry_read(read)).await
    }

    async fn cluster(&self) -> Result<Option<LiveCluster>> {
        retry_read(async || LiveCluster::read(&self.account).await).await
    }
}

#[async_trait(?Send)]
impl Target for Eks {
    fn owner(&self) -> String {
        self.account.names.owner.clone()
    }

    async fn run_context(&self) -> Result<RunContext> {
        let read =
            async || discovery::run_context(&self.account, self.settings.account.as_deref()).await;
        self.run_context.get_or_try_init(|| retry_read(read)).await.cloned()
    }

    async fn other_clusters(&self) -> Result<Vec<String>> {
        let all = retry_read(async || discovery::owned_clusters(&self.account.eks).await).await?;
        Ok(all.into_keys().filter(|it| *it != self.account.names.cluster).collect())
    }

    async fn is_protected(&self) -> Result<bool> {
        Ok(self.cluster().await?.is_some_and(|it| it.is_protected))
    }

    async fn evidence_of_agones(&self) -> Result<Option<String>> {
        retry_read(async || discovery::evidence_of_agones(&self.account).await).await
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            owns_cluster: !*self.settings.existing,
            has_cloud: true,
            has_autoscaler: false,
            max_node_skew: 0,
            node_settle_time: Duration::from_mins(10),
        }
    }

    fn lock_backend(&self) -> Backend {
        Backend::Cloud(Box::new(SsmLock::new(&self.account)))
    }

    async fn live_versions(&self) -> Result<Option<LiveVersions>> {
        Ok(self.lookups().await?.live_versions)
    }

    async fn preflight(&self) -> Result<Vec<Diagnostic>> {
        Ok(self.lookups().await?.findings.clone())
    }

    async fn check_account(&self, addons: &Bundle) -> Result<Vec<Diagnostic>> {
        let Self { file, settings: eks, account, .. } = self;
        let (lookups, context) = futures::try_join!(self.lookups(), self.run_context())?;
        let RunContext {
            location: Location::Eks { account: account_id, .. },
            caller: Some(caller),
        } = &context
        else {
            bail!("AWS has not said whose credentials these are")
        };
        let mut graph = Graph::default();
        let mut builder =
            Builder::new(&mut graph, account, file, eks, Goal::Apply(ApplyOptions::default()));
        builder.describe(addons, lookups, None);
        let roles = &builder.role_uses;
        Ok(Creation { account, account_id, caller, file, eks, addons, lookups, roles }
            .findings()
            .await)
    }

    async fn describe(
        &self,
        graph: &mut Graph,
        goal: Goal,
        addons: &Bundle,
    ) -> Result<Infrastructure> {
        let Self { file, settings, account, .. } = self;
        match goal {
            Goal::Apply(options) => {
                let lookups = self.lookups().await?;
                let look_up = async || lookup::latest_amis(account, file, &lookups.instances).await;
                let latest_amis = match options.unpinned {
                    UnpinnedVersions::Keep => None,
                    UnpinnedVersions::Update => Some(retry_read(look_up).await?),
                };
                Ok(Builder::new(graph, account, file, settings, goal).describe(
                    addons,
                    lookups,
                    latest_amis,
                ))
            }
            Goal::Destroy(options) => {
                let cluster_vpc =
                    retry_read(async || wanted::cluster_vpc(account, settings).await).await?;
                Builder::new(graph, account, file, settings, goal)
                    .describe_destroy(cluster_vpc, options.data);
                Ok(Infrastructure::default())
            }
        }
    }

    async fn read_secret(&self, secret: &SecretLocation) -> Result<StoredSecret> {
        let SecretLocation::Aws(id) = secret else { bail!("EKS cannot read {secret}") };
        retry_read(async || secrets::read(&self.account, id).await).await
    }

    async fn pod_identity_times(&self) -> Result<BTreeMap<String, jiff::Timestamp>> {
        let all = retry_read(async || LiveAssociation::all(&self.account).await).await?;
        Ok(all.into_iter().filter_map(|it| Some((it.name(), it.created?))).collect())
    }

    async fn connect(&self) -> Result<ApiAccess> {
        kubernetes::connect(&self.account).await
    }

    async fn status(&self, coverage: Coverage) -> Result<Option<Status>> {
        let Some(cluster) = self.cluster().await? else { return Ok(None) };
        let api = if coverage == Coverage::Full { Some(self.connect().await?) } else { None };
        retry_read(async || status::of(&self.account, &self.file, &cluster, api.clone()).await)
            .await
            .map(Some)
    }

    async fn kubeconfig(&self, program: &Path) -> Result<Option<Kubeconfig>> {
        self.cluster()
            .await?
            .map(|cluster| kubernetes::kubeconfig(&cluster, &self.access, program))
            .transpose()
    }
}
