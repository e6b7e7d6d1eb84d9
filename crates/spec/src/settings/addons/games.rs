//! Agones and Open Match.

use std::time::Duration;

use ipnet::Ipv4Net;
use keelyard_spec_derive::Setting;

use super::Addon;
use crate::read::Setting;
use crate::shape::Shape;
use crate::yaml::Node;
use crate::{Diagnostic, Diagnostics, Name, Spanned, Tracked, quoted, rules};

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct Agones {
    #[setting(flatten)]
    pub addon: Addon,
    /// Where game servers run, and how players reach them.
    #[setting(targets(all))]
    pub game_servers: Tracked<GameServers>,
    /// The allocator service, which hands out game servers to callers that have a client
    /// certificate.
    #[setting(targets(all))]
    pub allocator: Tracked<Allocator>,
    /// The HTTP and UDP ping services, which players use to measure their latency.
    #[setting(targets(all))]
    pub ping: Tracked<LoadBalancerSettings>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct GameServers {
    /// The pools on whose nodes keelyard opens the game servers' `ports` in the firewall. If unset,
    /// every `public` pool.
    #[setting(targets(eks, gke), reason = "keelyard manages firewalls only in a cloud")]
    pub pools: Option<Spanned<Vec<Spanned<Name>>>>,
    /// The namespaces in which game servers may run. keelyard creates those that do not exist.
    #[setting(default = "default", targets(all))]
    pub namespaces: Spanned<Vec<Spanned<Name>>>,
    /// The host ports that Agones assigns to game servers, for both UDP and TCP.
    #[setting(default = "7000-8000", targets(all))]
    pub ports: Spanned<PortRange>,
    /// The CIDR ranges that may reach those ports. If unset, the ports are open to everyone.
    #[setting(targets(eks, gke), reason = "keelyard manages firewalls only in a cloud")]
    pub allow: Option<Spanned<Vec<Ipv4Net>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PortRange {
    pub first: u16,
    pub last: u16,
}

impl Setting for PortRange {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
            (0 < first && first <= last).then_some(Self { first, last })
        };
        let text = String::read(node, report)?;
        let found = range(&text);
        report.extend(found.is_none().then(|| {
            Diagnostic::error(
                rules::AGONES_BAD_SETTINGS,
                node.span,
                format!("{} is not a port range", quoted(&text)),
            )
            .help("write it like `7000-7029`, with ports from 1 to 65535 and the lower port first")
        }));
        found
    }

    fn shape() -> Shape {
        Shape::Text("a port range")
    }
}

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct Allocator {
    #[setting(flatten)]
    pub exposure: LoadBalancerSettings,
    #[setting(flatten)]
    pub certified: CertificateSettings,
}

/// How a Service of an add-on is reached from outside the cluster.
#[derive(Clone, Debug, Default, PartialEq, Setting)]
#[setting(shared = "Load balancer")]
pub struct LoadBalancerSettings {
    /// The kind of load balancer. If unset, it is `internal` for Open Match's frontend and `public`
    /// for the other Services, except on `ignition`, where it is `none`. On `local`, both kinds are
    /// reachable only from the cluster and from this machine.
    #[setting(targets(all))]
    #[setting(value(
        "internal",
        targets(eks, gke, local),
        reason = "keelyard does not know your load balancers"
    ))]
    pub balancer: Option<Spanned<LoadBalancerKind>>,
    /// The CIDR ranges that may reach the load balancer. If unset, it is open to everyone.
    #[setting(targets(all), not_rehearsed)]
    pub allow: Option<Spanned<Vec<Ipv4Net>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Setting)]
pub enum LoadBalancerKind {
    Public,
    Internal,
    None,
}

/// The load balancer settings of one Service, with its default.
#[derive(Clone, Copy)]
pub struct Exposure<'a> {
    pub settings: &'a LoadBalancerSettings,
    default: LoadBalancerKind,
}

impl<'a> Exposure<'a> {
    pub fn public_by_default(settings: &'a LoadBalancerSettings) -> Self {
        Self { settings, default: LoadBalancerKind::Public }
    }

    /// The kind of load balancer that the Service gets on a target that has load balancers.
    pub fn kind(self) -> LoadBalancerKind {
        self.settings.balancer.map_or(self.default, |it| it.value)
    }
}

/// The TLS certificates that keelyard issues for a Service of an add-on.
#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(shared = "Service certificate")]
pub struct CertificateSettings {
    /// Additional host names or IP addresses for the certificate. The certificate always covers the
    /// names of the Service and of its load balancer.
    #[setting(targets(all))]
    pub names: Vec<Spanned<String>>,
    /// How long the certificates are valid. `apply` renews a certificate if you run it in the last
    /// third of the certificate's lifetime.
    #[setting(default = "2y", targets(all))]
    pub certificate_lifetime: Spanned<Duration>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct OpenMatch {
    #[setting(flatten)]
    pub addon: Addon,
    /// Whether to run the core services: the frontend, backend, query service and synchronizer.
    #[setting(default = "true", targets(all))]
    pub core: Spanned<bool>,
    /// Whether to install the chart's `open-match-customize` subchart, which contains the default
    /// evaluator.
    #[setting(default = "true", targets(all))]
    pub customize: Spanned<bool>,
    /// Whether to run the default evaluator. If unset, the same as `customize`.
    #[setting(targets(all))]
    pub evaluator: Option<Spanned<bool>>,
    /// Whether the chart creates the ConfigMap that overrides Open Match's configuration. The core
    /// services need this ConfigMap, so create your own if you turn this off.
    #[setting(default = "true", targets(all))]
    pub r#override: Spanned<bool>,
    /// Whether to run Swagger UI.
    #[setting(default = "false", targets(all))]
    pub swagger_ui: Spanned<bool>,
    /// The frontend service, which accepts tickets. It does not authenticate its callers, so it
    /// faces the internet only with `balancer: public`.
    #[setting(targets(all))]
    pub frontend: Tracked<LoadBalancerSettings>,
    /// Whether Open Match's services use TLS.
    #[setting(default = "true", targets(all))]
    pub tls: Spanned<bool>,
    #[setting(flatten)]
    pub certified: Tracked<CertificateSettings>,
    /// The namespaces in which your own Open Match clients (such as a director) and match functions
    /// run. Each gets a copy of the Secret `open-match-tls`, which they need for TLS with Open
    /// Match. keelyard creates the namespaces that do not exist.
    #[setting(targets(all))]
    pub client_namespaces: Vec<Spanned<Name>>,
    /// An existing Redis server to use. If unset, keelyard runs Redis next to Open Match, with a
    /// generated password and without persistence.
    #[setting(targets(all))]
    pub redis: Option<Spanned<Redis>>,
}

impl OpenMatch {
    pub fn exposure(&self) -> Exposure<'_> {
        Exposure { settings: &self.frontend, default: LoadBalancerKind::Internal }
    }
}

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct Redis {
    /// The server's host name or IP address. Open Match connects to it without TLS.
    #[setting(targets(all))]
    pub host: Spanned<String>,
    /// The server's port.
    #[setting(default = "6379", targets(all))]
    pub port: u16,
    /// The name of a Secret in the namespace `open-match` that holds the password under the key
    /// `redis-password`.
    #[setting(targets(all))]
    pub password_secret: Option<Spanned<String>>,
}
