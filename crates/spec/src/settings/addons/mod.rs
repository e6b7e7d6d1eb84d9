//! The `addons` section.

mod aws;
mod games;

use std::time::Duration;

pub use aws::{AwsAddon, Identity, Logging, Managed, VpcCni, WorkloadRole};
pub use games::{
    Agones, Allocator, Balancer, Certified, Exposure, GameServers, OpenMatch, PortRange, Redis,
};
use keelyard_spec_derive::Setting;

use crate::read::{Keys, Section};
use crate::shape::Key;
use crate::{Chart, Map, Name, Spanned};

#[derive(Clone, Debug, Default, PartialEq, Setting)]
pub struct Addons {
    #[setting(flatten)]
    pub eks: OnEks,
    /// Metrics for `kubectl top` and autoscaling. Not on `gke`, which has its own.
    #[setting(key = "metrics-server")]
    pub metrics_server: Option<Spanned<Addon>>,
    /// cert-manager, with the cluster issuer `selfsigned`.
    #[setting(key = "cert-manager")]
    pub cert_manager: Option<Spanned<Addon>>,
    /// The NGINX ingress controller, which its makers have retired.
    #[setting(key = "ingress-nginx")]
    pub ingress_nginx: Option<Spanned<IngressNginx>>,
    /// Runs and allocates game servers.
    pub agones: Option<Spanned<Agones>>,
    /// Matches players.
    #[setting(key = "open-match")]
    pub open_match: Option<Spanned<OpenMatch>>,
    #[setting(flatten)]
    pub others: Others,
}

/// The add-ons that only EKS can have.
#[derive(Clone, Debug, Default, PartialEq, Setting)]
pub struct OnEks {
    /// The network plugin, managed by EKS.
    #[setting(key = "vpc-cni")]
    pub vpc_cni: Option<Spanned<VpcCni>>,
    /// kube-proxy, managed by EKS.
    #[setting(key = "kube-proxy")]
    pub kube_proxy: Option<Spanned<Addon>>,
    /// The cluster's DNS, managed by EKS.
    pub coredns: Option<Spanned<Addon>>,
    /// EBS volumes for pods, managed by EKS.
    #[setting(key = "ebs-csi")]
    pub ebs_csi: Option<Spanned<AwsAddon>>,
    /// Makes load balancers for Services and Ingresses. It is implied by an add-on that has a balancer.
    /// Only on `eks`.
    #[setting(key = "aws-load-balancer-controller")]
    pub load_balancer_controller: Option<Spanned<AwsAddon>>,
    /// Grows and shrinks each pool between its `min` and `max`. Only on `eks`.
    #[setting(key = "cluster-autoscaler")]
    pub cluster_autoscaler: Option<Spanned<AwsAddon>>,
    /// Sends containers' logs to CloudWatch. Only on `eks`.
    #[setting(key = "fluent-bit")]
    pub fluent_bit: Option<Spanned<Logging>>,
    /// Sends metrics to CloudWatch Container Insights. Only on `eks`.
    #[setting(key = "cloudwatch-metrics")]
    pub cloudwatch_metrics: Option<Spanned<Logging>>,
}

/// What every add-on takes.
#[derive(Clone, Debug, PartialEq, Setting)]
pub struct Addon {
    #[setting(flatten)]
    pub chart: Chart,
    /// YAML files of values, relative to this file, merged in order under `values`.
    pub values_files: Vec<Spanned<String>>,
    /// The pool that its pods run on. Sets their node selector and tolerations.
    pub pool: Option<Spanned<Name>>,
    /// How long it may take to turn ready, or to go.
    #[setting(default = "20m")]
    pub timeout: Spanned<Duration>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct IngressNginx {
    #[setting(flatten)]
    pub addon: Addon,
    /// The one of `gke.addresses` that its balancer has. It must be `regional`.
    pub address: Option<Spanned<Name>>,
    #[setting(flatten)]
    pub exposure: Exposure,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Others(pub Map<String, Managed>);

impl Section for Others {
    fn from_keys(keys: &mut Keys<'_>) -> Option<Self> {
        keys.rest().map(Self)
    }

    fn keys() -> Vec<Key> {
        let about = "Any other add-on that EKS manages, by its name there. All the add-ons above take these keys \
                     too, but `serviceAccount`; `role` is for those that call AWS.";
        vec![Key::of::<Option<Managed>>(Key::ANY, about, None)]
    }
}

/// An add-on's key, with its place, and its common settings.
pub type Named<'a> = (Spanned<&'a str>, &'a Addon);

fn named<'a, T>(
    key: &'a str,
    settings: Option<&'a Spanned<T>>,
    common: fn(&T) -> &Addon,
) -> Option<Named<'a>> {
    settings.map(|it| (Spanned { value: key, span: it.span }, common(it)))
}

impl Addons {
    /// Those that EKS installs itself.
    pub fn managed(&self) -> impl Iterator<Item = Named<'_>> {
        let OnEks { vpc_cni, kube_proxy, coredns, ebs_csi, .. } = &self.eks;
        let others = self.others.0.iter();
        let others = others
            .map(|(key, it)| (Spanned { value: key.as_str(), span: key.span }, &it.aws.addon));
        let known = [
            named("vpc-cni", vpc_cni.as_ref(), |it| &it.aws.addon),
            named("kube-proxy", kube_proxy.as_ref(), |it| it),
            named("coredns", coredns.as_ref(), |it| it),
            named("ebs-csi", ebs_csi.as_ref(), |it| &it.addon),
        ];
        known.into_iter().flatten().chain(others)
    }

    /// Those that are Helm charts, and call AWS.
    pub fn aws_charts(&self) -> impl Iterator<Item = Named<'_>> {
        let eks = &self.eks;
        let all = [
            named("aws-load-balancer-controller", eks.load_balancer_controller.as_ref(), |it| {
                &it.addon
            }),
            named("cluster-autoscaler", eks.cluster_autoscaler.as_ref(), |it| &it.addon),
            named("fluent-bit", eks.fluent_bit.as_ref(), |it| &it.aws.addon),
            named("cloudwatch-metrics", eks.cloudwatch_metrics.as_ref(), |it| &it.aws.addon),
        ];
        all.into_iter().flatten()
    }

    /// Those that are Helm charts.
    pub fn charts(&self) -> impl Iterator<Item = Named<'_>> {
        let anywhere = [
            named("metrics-server", self.metrics_server.as_ref(), |it| it),
            named("cert-manager", self.cert_manager.as_ref(), |it| it),
            named("ingress-nginx", self.ingress_nginx.as_ref(), |it| &it.addon),
            named("agones", self.agones.as_ref(), |it| &it.addon),
            named("open-match", self.open_match.as_ref(), |it| &it.addon),
        ];
        self.aws_charts().chain(anywhere.into_iter().flatten())
    }

    /// The settings of each load balancer that an add-on may have.
    pub fn exposures(&self) -> impl Iterator<Item = &Exposure> {
        let agones = self.agones.iter().flat_map(|it| [&it.allocator.exposure, &*it.ping]);
        (self.ingress_nginx.iter().map(|it| &it.exposure))
            .chain(agones)
            .chain(self.open_match.iter().map(|it| &*it.frontend))
    }
}
