//! EKS managed add-ons, which EKS installs instead of Helm.

use std::time::Duration;

use keelyard_spec::Span;
use keelyard_spec::addons::{self, Addon, AwsAddon, Identity, Plugin};
use keelyard_spec::eks::CoreAddon;
use serde_json::Value;

use crate::context::{Context, merged, without_files};
use crate::{Bundle, CloudNeed, KUBE_SYSTEM, ValuesFrom, WorkloadIdentity};

pub const POD_IDENTITY_AGENT: &str = "eks-pod-identity-agent";

/// An EKS managed add-on. It has no `Debug`, because its values may be secret.
#[derive(Clone)]
pub struct Managed {
    /// The name that EKS gives the add-on.
    pub name: String,
    pub version: Option<String>,
    /// The position in the file of the add-on's `version`, or otherwise of the add-on.
    pub place: Span,
    /// The values, apart from those of `values_from`.
    pub values: Value,
    pub values_from: ValuesFrom,
    /// The position in the file of each top-level key of the inline values.
    pub value_places: Vec<(String, Span)>,
    values_from_files: Value,
    inline_values: Value,
    pub stage: ManagedStage,
    /// Whether the add-on is installed although the file does not list it. If so, its values stay
    /// as they are, and an installation that keelyard does not own is good enough.
    pub is_implied: bool,
    pub timeout: Duration,
}

/// Managed add-ons are created in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ManagedStage {
    /// The Pod Identity agent comes first, because the CNI plugin may get its IAM role from it.
    Credentials,
    /// A node reads its network settings when it starts, so these add-ons must precede the nodes.
    /// See <https://github.com/terraform-aws-modules/terraform-aws-eks/issues/3497>.
    BeforeNodes,
    Dns,
    Last,
}

impl Managed {
    pub(crate) fn new(
        context: Context<'_>,
        name: &str,
        stage: ManagedStage,
        addon: &Addon,
        own: Option<Value>,
    ) -> Self {
        let (from_files, inline): (_, Value) =
            (context.values_from_files(addon), addon.chart.values.to_plain());
        let values = merged(own.into_iter().chain([from_files.clone(), inline.clone()]));
        Self {
            name: name.to_owned(),
            version: addon.chart.version.as_deref().cloned(),
            place: addon.chart.version.as_ref().map_or(addon.timeout.span, |it| it.span),
            value_places: addon
                .chart
                .values
                .keys()
                .map(|key| (key.value.clone(), key.span))
                .collect(),
            values,
            values_from: ValuesFrom::of(context, name, addon),
            values_from_files: from_files,
            inline_values: inline,
            stage,
            is_implied: false,
            timeout: *addon.timeout,
        }
    }

    /// The part of `values` that is neither secret nor from a values file, and so may be shown.
    pub fn public_values(&self, values: &Value) -> Value {
        let values = without_files(values, &self.values_from_files, &self.inline_values);
        self.values_from.without_secrets(values)
    }

    fn implied(context: Context<'_>, name: &str, stage: ManagedStage) -> Self {
        let addon = Self::new(context, name, stage, &AwsAddon::implied().addon, None);
        Self { is_implied: true, ..addon }
    }

    /// The add-on that a cluster of keelyard's has even if the file does not list it.
    pub(crate) fn core(
        context: Context<'_>,
        addon: CoreAddon,
        stage: ManagedStage,
    ) -> Option<Bundle> {
        let eks = context.eks()?;
        let is_wanted = !*eks.existing && eks.self_managed_addons.iter().all(|it| **it != addon);
        is_wanted.then(|| Self::implied(context, addon.as_str(), stage).into())
    }

    /// Gives the managed `policy` to the service account `account` in `kube-system`, unless it
    /// uses the nodes' role.
    pub(crate) fn with_role(
        self,
        context: Context<'_>,
        key: &str,
        account: &str,
        policy: &'static str,
        settings: &Plugin,
    ) -> Bundle {
        let Some(settings) = settings.with_role() else { return self.into() };
        let identity = WorkloadIdentity::of_addon(context, key, KUBE_SYSTEM, account, settings);
        self.with_identity(WorkloadIdentity { policies: vec![policy], ..identity })
    }

    fn with_identity(self, identity: WorkloadIdentity) -> Bundle {
        let identity = WorkloadIdentity { managed_addon: Some(self.name.clone()), ..identity };
        Bundle::from(self).needing([CloudNeed::Identity(identity.into())])
    }
}

/// The managed add-ons that the file names and that keelyard has no definition of.
pub(crate) fn others(context: Context<'_>) -> impl Iterator<Item = Bundle> {
    let others = context.eks().into_iter().flat_map(move |_| context.file.addons.others.0.iter());
    others.map(move |(name, settings)| other(context, name, settings))
}

fn other(context: Context<'_>, key: &str, settings: &addons::Managed) -> Bundle {
    let name = settings.addon_name.as_deref().map_or(key, String::as_str);
    let stage =
        if name == POD_IDENTITY_AGENT { ManagedStage::Credentials } else { ManagedStage::Last };
    let addon = Managed::new(context, name, stage, &settings.aws.addon, None);
    let Some(account) = settings.service_account.as_deref() else { return addon.into() };
    let (namespace, account) = account.split_once('/').unwrap_or((KUBE_SYSTEM, account));
    addon.with_identity(WorkloadIdentity::of_addon(
        context,
        name,
        namespace,
        account,
        &settings.aws,
    ))
}

/// The Pod Identity agent, if a role in `bundle` needs it and the file does not list it.
pub(crate) fn implied_agent(context: Context<'_>, bundle: &Bundle) -> Option<Managed> {
    let is_needed = bundle.identities().any(|it| it.settings.identity == Identity::PodIdentity);
    let is_listed = bundle.managed.iter().any(|addon| addon.name == POD_IDENTITY_AGENT);
    (is_needed && !is_listed)
        .then(|| Managed::implied(context, POD_IDENTITY_AGENT, ManagedStage::Credentials))
}
