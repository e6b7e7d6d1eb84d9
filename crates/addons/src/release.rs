//! A Helm release that the cluster file asks for.

use std::time::Duration;

use keelyard_spec::addons::Addon;
use keelyard_spec::contents::Manifest;
use keelyard_tools::{ChartOverrides, ChartSource, PublishedChart};
use serde_json::{Value, json};

use crate::context::{Context, merged, without_files};
use crate::{Certificate, ValuesFrom, agones};

/// A release has no `Debug`, because its values may be secret.
#[derive(Clone)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    pub stage: Stage,
    /// The releases of the same stage that must be ready first.
    pub after: Vec<String>,
    /// The chart. It has a version only if the file sets one.
    pub source: ChartSource,
    /// The path of a local chart, relative to the cluster file.
    pub(crate) path: Option<String>,
    /// The version to install first, if the file sets none.
    pub default_version: Option<String>,
    /// Whether a release that is installed at an older version is upgraded to `default_version`.
    pub upgrades_to_default: bool,
    /// The cluster's Kubernetes minor version.
    pub(crate) kubernetes: u64,
    pub overrides: ChartOverrides,
    pub(crate) own_values: Value,
    pub(crate) outputs: Vec<(ResourceOutput, ValuesFor)>,
    pub(crate) values_from_files: Value,
    pub(crate) inline_values: Value,
    pub values_from: ValuesFrom,
    pub timeout: Duration,
    /// Whether the release is ready only when each of its load balancers has an address.
    pub awaits_load_balancers: bool,
    /// The number of load balancers of an add-on. It is 0 for an entry of `charts`, whose load
    /// balancers are unknown.
    pub load_balancers: usize,
    /// The namespaces that must exist first, in addition to the release's own.
    pub other_namespaces: Vec<String>,
    pub certificates: Vec<Certificate>,
    /// Objects to create from the CRDs that the chart installs.
    pub manifests: Vec<Manifest>,
}

/// Returns the Helm values that pass a [`ResourceOutput`] to a chart.
pub(crate) type ValuesFor = fn(&str) -> Value;

/// Releases are installed in this order, and uninstalled in the reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The autoscaler comes first, because other add-ons may not fit on the present nodes.
    Capacity,
    /// The load balancer controller must run to create and to delete other releases' load balancers.
    LoadBalancers,
    Addon,
    Chart,
}

impl Stage {
    const ALL: [Self; 4] = [Self::Capacity, Self::LoadBalancers, Self::Addon, Self::Chart];

    /// The value of a release's `keelyard-stage` label. Clusters store it, so a stage keeps its number.
    pub fn label(self) -> &'static str {
        match self {
            Self::Capacity => "0",
            Self::LoadBalancers => "1",
            Self::Addon => "2",
            Self::Chart => "3",
        }
    }

    pub fn from_label(label: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|stage| stage.label() == label)
    }
}

/// A chart value that is known only after another resource has been created.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ResourceOutput {
    /// The output that `status` shows under this name.
    Status(String),
    /// The address of a Service's load balancer, among the releases that precede `wanted_by`.
    LoadBalancer { service: String, wanted_by: String },
    /// The ARN of the role with this purpose.
    Role(String),

    /// The CA bundle, in PEM format, with which clients verify the release's certificate of this
    /// name.
    CaBundle(&'static str),
}

impl ResourceOutput {
    pub(crate) fn vpc() -> Self {
        Self::Status("vpc".to_owned())
    }

    /// The static IP address with this name in `gke.addresses`.
    pub(crate) fn address(name: &str) -> Self {
        let [address, _] = keelyard_spec::outputs::of_address(name);
        Self::Status(address)
    }

    /// The name that `valuesFrom` gives it.
    pub fn name(&self) -> &str {
        match self {
            Self::Status(name) | Self::LoadBalancer { service: name, .. } | Self::Role(name) => {
                name
            }
            Self::CaBundle(name) => name,
        }
    }
}

/// How an add-on's chart is installed, unless the cluster file overrides it.
pub(crate) struct ChartDefaults {
    /// The name of the release.
    pub(crate) name: &'static str,
    pub(crate) namespace: &'static str,
    pub(crate) published: PublishedChart,
    /// Returns the chart version for a Kubernetes minor version.
    pub(crate) version: fn(u64) -> &'static str,
    pub(crate) stage: Stage,
}

impl ChartDefaults {
    pub(crate) fn release(self, context: Context<'_>, addon: &Addon, values: Value) -> Release {
        Release {
            stage: self.stage,
            default_version: Some((self.version)(context.minor()).to_owned()),
            own_values: values,
            ..Release::new(context, self.name, self.namespace, addon, self.published)
        }
    }
}

impl Release {
    pub(crate) fn new(
        context: Context<'_>,
        name: &str,
        namespace: &str,
        addon: &Addon,
        published: PublishedChart,
    ) -> Self {
        Self {
            name: name.to_owned(),
            namespace: namespace.to_owned(),
            stage: Stage::Chart,
            after: Vec::new(),
            source: ChartSource::of(&addon.chart, &context.contents.folder, published),
            path: addon.chart.path().map(ToString::to_string),
            default_version: None,
            upgrades_to_default: false,
            kubernetes: context.minor(),
            overrides: &[],
            own_values: merged([]),
            outputs: Vec::new(),
            values_from_files: context.values_from_files(addon),
            inline_values: addon.chart.values.to_plain(),
            values_from: ValuesFrom::of(context, name, addon),
            timeout: *addon.timeout,
            awaits_load_balancers: context.file.has_load_balancers(),
            load_balancers: 0,
            other_namespaces: Vec::new(),
            certificates: Vec::new(),
            manifests: Vec::new(),
        }
    }

    /// The settings `chart` and `repo`, without any credentials.
    pub fn source_settings(&self) -> Value {
        match self.source.without_login() {
            ChartSource::Path(_) => json!({"chart": self.path}),
            ChartSource::Remote { repository, chart, .. } => {
                json!({"chart": chart, "repo": repository})
            }
        }
    }

    /// The values to give Helm: keelyard's own, then those of values files, inline values and
    /// `valuesFrom`. `live` is the values of the last revision.
    pub fn values(
        &self,
        live: Option<&Value>,
        resolve: impl Fn(&ResourceOutput) -> String,
    ) -> Value {
        let outputs = self.outputs.iter().map(|(output, values)| values(&resolve(output)));
        self.over(merged([self.own_values.clone()].into_iter().chain(outputs)), live, resolve)
    }

    /// The values that the user has set.
    pub fn user_values(&self, resolve: impl Fn(&ResourceOutput) -> String) -> Value {
        self.over(merged([]), None, resolve)
    }

    fn over(
        &self,
        own: Value,
        live: Option<&Value>,
        resolve: impl Fn(&ResourceOutput) -> String,
    ) -> Value {
        let mut values = merged([own, self.values_from_files.clone(), self.inline_values.clone()]);
        self.values_from.set_in(&mut values, live, resolve);
        values
    }

    /// The outputs of other resources that the values need.
    pub fn outputs(&self) -> impl Iterator<Item = &ResourceOutput> {
        self.outputs.iter().map(|(output, _)| output).chain(self.values_from.outputs())
    }

    /// The part of `values` that is neither secret nor from a values file, and so may be shown.
    pub fn public_values(&self, values: &Value) -> Value {
        let values = without_files(values, &self.values_from_files, &self.inline_values);
        self.values_from.without_secrets(values)
    }

    /// A warning, if the chart's maintainers do not support `version` on this cluster's Kubernetes
    /// version.
    pub fn version_warning(&self, version: &str) -> Option<String> {
        let minors = agones::supported_minors(version).filter(|_| self.name == "agones")?;
        let (first, last, minor) = (minors.start(), minors.end(), self.kubernetes);
        (!minors.contains(&minor)).then(|| {
            format!("Agones {version} supports Kubernetes 1.{first} to 1.{last}, and not 1.{minor}")
        })
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        [&self.namespace].into_iter().chain(&self.other_namespaces).map(String::as_str)
    }
}
