//! Agones. keelyard issues the certificates of its allocator and its webhook.

use std::ops::RangeInclusive;
use std::time::Duration;

use keelyard_spec::addons::{Agones, CertificateSettings, Exposure, GameServers, LoadBalancerKind};
use keelyard_spec::{Cluster, Name, Spanned, Target, overlay};
use keelyard_tools::PublishedChart;
use serde_json::{Value, json};

use super::{Definition, Helm, Pods};
use crate::context::{Context, for_minor, merged};
use crate::load_balancer::aws_annotations;
use crate::recovery::exposure;
use crate::release::ChartDefaults;
use crate::tls::{STANDARD_LAYOUT, service_names};
use crate::{
    Bundle, Certificate, CertificateSubject, Release, ResourceOutput, SecretEntry, Stage, firewall,
};

pub(super) const ADDON: Definition = Definition {
    key: CHART.name,
    pods: |_| Pods {
        count: 9,
        with_large_disks: 4,
        tolerates: &["agones.dev/agones-system"],
        ..Pods::NONE
    },
    bundle,
    helm: Helm::with(&CHART, settings_in),
};

const CHART: ChartDefaults = ChartDefaults {
    name: "agones",
    namespace: NAMESPACE,
    published: PublishedChart { repository: "https://agones.dev/chart/stable", chart: "agones" },
    version: default_version,
    stage: Stage::Addon,
};

pub const NAMESPACE: &str = "agones-system";
pub const ALLOCATOR: &str = "agones-allocator";
/// The Secret that holds a client certificate for the allocator.
pub const CLIENT: &str = "allocator-client";
/// The name of the firewall rule that opens the game ports.
pub const GAME_PORTS_RULE: &str = "agones-games";
/// The first and the last port of Agones's default range for game servers.
pub const DEFAULT_PORTS: (u16, u16) = (7000, 8000);
/// The control plane must reach this port. See <https://github.com/agones-dev/agones/issues/2428>.
pub const WEBHOOK_PORT: u16 = 8081;
/// The Secret with the certificate that the extensions use for the webhooks and the allocation API.
const WEBHOOK_SECRET: &str = "agones-cert";
/// This matches the lifetime of the certificate that the chart would generate.
const WEBHOOK_LIFETIME: Duration = Duration::from_hours(24 * 3650);
/// If the user sets any of these values, the user manages that Secret or has changed its name.
const WEBHOOK_VALUES: [&str; 5] = [
    "/agones/controller/generateTLS",
    "/agones/controller/tlsCert",
    "/agones/controller/disableSecret",
    "/nameOverride",
    "/fullnameOverride",
];

/// Each Agones release supports three Kubernetes minor versions. This lists the first of each
/// three, and the last release that supports them, as of August 2026.
const VERSIONS: [(u64, &str); 9] = [
    (26, "1.39.0"),
    (27, "1.42.0"),
    (28, "1.44.0"),
    (29, "1.47.0"),
    (30, "1.49.0"),
    (31, "1.53.0"),
    (32, "1.55.0"),
    (33, "1.59.0"),
    (34, "1.60.0"),
];

pub fn default_version(minor: u64) -> &'static str {
    for_minor(&VERSIONS, minor)
}

/// The Kubernetes minor versions that an Agones version supports, if keelyard knows it.
pub fn supported_minors(version: &str) -> Option<RangeInclusive<u64>> {
    Some(keelyard_facts::agones::release(version)?.kubernetes)
}

/// The pools whose nodes players connect to.
pub fn game_pools(file: &Cluster, servers: &GameServers) -> Vec<Spanned<Name>> {
    let public = file.pools.iter().filter(|(_, pool)| *pool.public).map(|(name, _)| name.clone());
    servers.pools.as_deref().cloned().unwrap_or_else(|| public.collect())
}

pub fn is_game_pool(file: &Cluster, pool: &str) -> bool {
    let mut pools = file.addons.agones.iter().flat_map(|it| game_pools(file, &it.game_servers));
    pools.any(|name| name.as_str() == pool)
}

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let settings = context.file.addons.agones.as_deref()?;
    let webhook = firewall::webhook(context, &firewall::Webhook::AGONES, &settings.addon);
    let games = firewall::game_ports(context, &settings.game_servers);
    Some(Bundle::from(release(context, settings)).needing(webhook).needing(games))
}

fn release(context: Context<'_>, settings: &Agones) -> Release {
    let Agones { addon, game_servers, allocator, ping } = settings;
    let [allocation, ping] = [&allocator.exposure, &**ping].map(Exposure::public_by_default);
    let mut namespaces: Vec<_> = game_servers.namespaces.iter().map(ToString::to_string).collect();
    namespaces.sort_unstable();
    namespaces.dedup();
    let placed = |values| merged([context.placement(addon), values]);
    let values = json!({
        "gameservers": {
            "namespaces": namespaces,
            "minPort": game_servers.ports.first,
            "maxPort": game_servers.ports.last,
        },
        "agones": {
            // With its default, Agones asks the metadata server whether it runs on GKE Autopilot.
            "cloudProduct": "generic",
            // keelyard deletes the objects itself, because the image of the chart's cleanup job is
            // no longer available.
            "crds": {"cleanupOnDelete": false},
            "controller": context.placement(addon),
            // The extensions serve every allocation, and the chart's default strategy would stop
            // all of their pods before it starts new ones.
            "extensions": placed(json!({"updateStrategy": {"type": "RollingUpdate"}})),
            // The chart would generate new certificates at every upgrade, which locks out every
            // client.
            "allocator": placed(json!({
                "disableSecretCreation": true,
                "generateTLS": false,
                "generateClientTLS": false,
                "service": context.service(allocation, "serviceType", "allocator"),
            })),
            "ping": placed(json!({
                "http": context.service(ping, "serviceType", "ping-http"),
                "udp": udp_ping(context, ping),
            })),
        },
    });
    let load_balancers =
        [allocation, ping, ping].into_iter().filter(|it| context.has_load_balancer(*it)).count();
    with_webhook_certificate(Release {
        awaits_load_balancers: load_balancers > 0,
        load_balancers,
        other_namespaces: namespaces,
        certificates: certificates(&allocator.certified),
        ..CHART.release(context, addon, values)
    })
}

fn settings_in(values: &Value) -> Value {
    let (servers, parts) = (&values["gameservers"], &values["agones"]);
    let exposure = |service| exposure(service, "serviceType", LoadBalancerKind::Public);
    json!({
        "gameServers": {
            "namespaces": Some(&servers["namespaces"]).filter(|it| **it != json!(["default"])),
            "ports": format!("{}-{}", servers["minPort"], servers["maxPort"]),
        },
        "allocator": exposure(&parts["allocator"]["service"]),
        "ping": exposure(&parts["ping"]["http"]),
    })
}

/// Adds the webhook's certificate. The chart would generate a new one at every upgrade, and the API
/// server would then reject the pods that still serve the old one.
fn with_webhook_certificate(mut release: Release) -> Release {
    let given = [&release.values_from_files, &release.inline_values];
    if given.iter().any(|values| WEBHOOK_VALUES.iter().any(|it| values.pointer(it).is_some())) {
        return release;
    }
    let hosts = service_names("agones-controller-service", NAMESPACE).into_iter().collect();
    release.certificates.push(Certificate {
        namespace: NAMESPACE.to_owned(),
        name: WEBHOOK_SECRET,
        subject: Some(CertificateSubject { hosts, service: None, lifetime: WEBHOOK_LIFETIME }),
        layout: &[("server.crt", SecretEntry::Certificate), ("server.key", SecretEntry::Key)],
        keeps_existing: true,
    });
    release.outputs.push((ResourceOutput::CaBundle(WEBHOOK_SECRET), |bundle| {
        json!({"agones": {
            "controller": {"generateTLS": false, "disableSecret": true, "tlsCert": bundle},
            "extensions": {"generateTLS": false},
        }})
    }));
    release
}

fn udp_ping(context: Context<'_>, ping: Exposure<'_>) -> Value {
    let mut service = context.service(ping, "serviceType", "ping-udp");
    // A Network Load Balancer cannot run health checks over UDP.
    if matches!(context.file.target, Target::Eks(_)) && context.has_load_balancer(ping) {
        let check = [
            ("healthcheck-protocol", "http"),
            ("healthcheck-port", "8080"),
            ("healthcheck-path", "/live"),
        ];
        overlay(&mut service["annotations"], aws_annotations(check));
    }
    service
}

fn certificates(
    CertificateSettings { names, certificate_lifetime }: &CertificateSettings,
) -> Vec<Certificate> {
    let lifetime = **certificate_lifetime;
    let given = names.iter().map(ToString::to_string);
    let hosts = service_names(ALLOCATOR, NAMESPACE).into_iter().chain(given).collect();
    let server = CertificateSubject { hosts, service: Some(ALLOCATOR), lifetime };
    let secret = |name, subject, layout| Certificate {
        namespace: NAMESPACE.to_owned(),
        name,
        subject,
        layout,
        keeps_existing: false,
    };
    vec![
        secret("allocator-tls", Some(server), STANDARD_LAYOUT),
        secret("allocator-tls-ca", None, &[("tls-ca.crt", SecretEntry::Ca)]),
        secret("allocator-client-ca", None, &[("ca.crt", SecretEntry::Ca)]),
        Certificate::for_client(NAMESPACE, CLIENT, lifetime),
    ]
}
