//! The `addons` section.

mod aws;
mod entry;
mod games;

use std::time::Duration;

pub use aws::{AwsAddon, EbsCsi, Identity, Logging, Managed, Plugin, VpcCni, WorkloadRole};
pub use entry::{Entry, Parts};
pub use games::{
    Agones, Allocator, CertificateSettings, Exposure, GameServers, LoadBalancerKind,
    LoadBalancerSettings, OpenMatch, PortRange, Redis,
};
use keelyard_spec_derive::{AddonList, Setting};

use crate::read::{Keys, Section};
use crate::shape::{Key, Support};
use crate::{Chart, Map, Name, Spanned, TargetKind, ValuesFrom};

/// Each field that is not flattened is an add-on that Helm installs.
#[derive(Clone, Debug, Default, PartialEq, Setting, AddonList)]
pub struct Addons {
    #[setting(flatten)]
    pub managed: ManagedAddons,
    /// The AWS Load Balancer Controller, which creates load balancers for Services and Ingresses.
    /// keelyard installs it automatically if another add-on needs a load balancer, unless
    /// `eks.existing` is true or `charts` has a release of this name.
    #[setting(key = "aws-load-balancer-controller")]
    #[setting(targets(eks), reason = "it creates AWS load balancers")]
    pub load_balancer_controller: Option<Spanned<AwsAddon>>,
    /// The Cluster Autoscaler, which resizes each pool between its `min` and its `max`.
    #[setting(key = "cluster-autoscaler")]
    #[setting(targets(eks), reason = "keelyard configures it only for EKS node groups")]
    pub cluster_autoscaler: Option<Spanned<AwsAddon>>,
    /// Fluent Bit, which sends container logs to CloudWatch.
    #[setting(key = "fluent-bit")]
    #[setting(targets(eks), reason = "it sends logs to CloudWatch with an EKS role")]
    pub fluent_bit: Option<Spanned<Logging>>,
    /// The CloudWatch agent, which sends metrics to Container Insights.
    #[setting(key = "cloudwatch-metrics")]
    #[setting(targets(eks), reason = "it sends metrics to CloudWatch with an EKS role")]
    pub cloudwatch_metrics: Option<Spanned<Logging>>,
    /// metrics-server, which serves metrics for `kubectl top` and for pod autoscalers.
    #[setting(targets(eks, ignition, local), reason = "GKE runs its own metrics-server")]
    #[setting(key = "metrics-server")]
    pub metrics_server: Option<Spanned<Addon>>,
    /// cert-manager, with a ClusterIssuer named `selfsigned`.
    #[setting(key = "cert-manager", targets(all))]
    pub cert_manager: Option<Spanned<Addon>>,
    /// The NGINX ingress controller. Its maintainers have retired it.
    #[setting(key = "ingress-nginx", targets(all))]
    pub ingress_nginx: Option<Spanned<IngressNginx>>,
    /// Agones, which runs and allocates game servers.
    #[setting(targets(all))]
    pub agones: Option<Spanned<Agones>>,
    /// Open Match, which groups players into matches.
    #[setting(key = "open-match", targets(all))]
    pub open_match: Option<Spanned<OpenMatch>>,
    #[setting(flatten)]
    pub others: Others,
}

/// The EKS managed add-ons that keelyard knows.
#[derive(Clone, Debug, Default, PartialEq, Setting, AddonList)]
#[setting(target = eks)]
pub struct ManagedAddons {
    /// The Amazon VPC CNI plugin. A cluster that keelyard creates always has this managed add-on.
    /// List it to configure it, and to give it an IAM role of its own.
    #[setting(key = "vpc-cni")]
    pub vpc_cni: Option<Spanned<VpcCni>>,
    /// kube-proxy. A cluster that keelyard creates always has this managed add-on. List it to
    /// configure it.
    #[setting(key = "kube-proxy")]
    pub kube_proxy: Option<Spanned<Addon>>,
    /// CoreDNS. A cluster that keelyard creates always has this managed add-on. List it to
    /// configure it.
    pub coredns: Option<Spanned<Addon>>,
    /// The EBS CSI driver, as an EKS managed add-on. It provides EBS volumes for PVCs, and an
    /// encrypted gp3 StorageClass unless the cluster already has a default one.
    #[setting(key = "ebs-csi")]
    pub ebs_csi: Option<Spanned<EbsCsi>>,
}

impl ManagedAddons {
    /// Whether the VPC CNI plugin has a role of its own.
    pub fn has_cni_role(&self) -> bool {
        self.vpc_cni.as_ref().is_some_and(|it| it.plugin.with_role().is_some())
    }
}

/// The settings that every add-on takes.
#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(shared = "Add-on")]
pub struct Addon {
    #[setting(flatten)]
    pub chart: Chart,
    /// Helm values files. They are merged in order, and `values` overrides them.
    #[setting(targets(all), path)]
    pub values_files: Vec<Spanned<String>>,
    /// Helm values that [come from elsewhere](references.md), by their path in the values. They
    /// override `values`.
    #[setting(targets(all))]
    pub values_from: ValuesFrom,
    /// The pool to run the add-on's pods on. keelyard sets their node selector and tolerations to
    /// match.
    #[setting(targets(all))]
    pub pool: Option<Spanned<Name>>,
    /// How long to wait for the add-on to become ready, or to be uninstalled.
    #[setting(default = "20m", targets(all))]
    pub timeout: Spanned<Duration>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct IngressNginx {
    #[setting(flatten)]
    pub addon: Addon,
    /// The static IP address of the load balancer, as the name of an entry in `gke.addresses`. That
    /// entry's `scope` must be `regional`.
    #[setting(targets(gke), reason = "it names an entry of `gke.addresses`")]
    pub address: Option<Spanned<Name>>,
    #[setting(flatten)]
    pub exposure: LoadBalancerSettings,
}

/// The EKS managed add-ons that have no key of their own in [`Addons`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Others(pub Map<String, Managed>);

impl Section for Others {
    fn from_keys(keys: &mut Keys<'_>) -> Option<Self> {
        keys.rest().map(Self)
    }

    fn keys() -> Vec<Key> {
        let about = "Any other EKS managed add-on, under the name that EKS gives it.";
        let targets = Support::only(&[TargetKind::Eks]);
        vec![Key::of::<Option<Managed>>(Key::ANY, about, None, targets)]
    }
}

/// An add-on's key with its position, and the settings that all add-ons have.
pub type Named<'a> = (Spanned<&'a str>, &'a Addon);

impl Addons {
    /// The keys of the add-ons that keelyard knows and that `target` supports.
    pub fn keys_on(target: TargetKind) -> Vec<&'static str> {
        let is_supported = |key: &Key| key.name != Key::ANY && key.support.key.allows(target);
        Self::keys().into_iter().filter(is_supported).map(|key| key.name).collect()
    }

    /// Every add-on that the file lists.
    pub fn all(&self) -> impl Iterator<Item = Entry<'_>> {
        self.managed_entries().chain(self.own_entries())
    }

    /// The EKS managed add-ons.
    pub fn managed(&self) -> impl Iterator<Item = Named<'_>> {
        self.managed_entries().map(|it| (it.key, it.settings.common))
    }

    /// The add-ons that are Helm charts.
    pub fn charts(&self) -> impl Iterator<Item = Named<'_>> {
        self.own_entries().map(|it| (it.key, it.settings.common))
    }

    /// The load balancer settings of each Service that the add-ons can expose.
    pub fn exposures(&self) -> impl Iterator<Item = Exposure<'_>> {
        self.all().flat_map(|it| it.settings.exposures).map(|(_, exposure)| exposure)
    }

    fn managed_entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let others = self.others.0.iter().map(|(key, it)| Entry::new(key, key.span, it));
        self.managed.own_entries().chain(others)
    }

    pub(crate) fn unpin_managed_versions(&mut self) {
        let ManagedAddons { vpc_cni, kube_proxy, coredns, ebs_csi } = &mut self.managed;
        let all = (vpc_cni.iter_mut().map(|it| &mut it.value.plugin.aws.addon))
            .chain(ebs_csi.iter_mut().map(|it| &mut it.value.plugin.aws.addon))
            .chain(kube_proxy.iter_mut().chain(coredns).map(|it| &mut it.value))
            .chain(self.others.0.iter_mut().map(|(_, it)| &mut it.aws.addon));
        all.for_each(|addon| addon.chart.version = None);
    }
}
