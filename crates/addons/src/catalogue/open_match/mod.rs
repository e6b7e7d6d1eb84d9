//! Open Match. Its chart has no values for an external certificate or a load balancer, and its
//! Redis images have been deleted, so keelyard overrides some of its templates. See
//! <https://github.com/googleforgames/open-match/issues/1790>.

use keelyard_spec::addons::{LoadBalancerKind, OpenMatch, Redis};
use keelyard_tools::{ChartOverrides, PublishedChart};
use serde_json::{Value, json};

use super::{Definition, Helm, Pods};
use crate::context::{Context, merged};
use crate::recovery::exposure;
use crate::release::ChartDefaults;
use crate::tls::service_names;
use crate::{Certificate, CertificateSubject, Release, SecretEntry, Stage};

pub(super) const ADDON: Definition = Definition {
    key: CHART.name,
    pods: |file| file.addons.open_match.as_deref().map_or(Pods::NONE, pods),
    bundle: |context| Some(release(context, context.file.addons.open_match.as_ref()?).into()),
    helm: Helm::with(&CHART, settings_in),
};

const NAMESPACE: &str = "open-match";
/// The Service that has the load balancer, whether that is public or internal.
const PUBLIC_SERVICE: &str = "open-match-frontend-public";
/// The name of the Service and the Secret in `redis.yaml.tpl`.
/// The Secret with a client certificate, in each of `clientNamespaces`.
pub(super) const CLIENT: &str = "open-match-tls";
const REDIS: &str = "open-match-redis";
const REDIS_IMAGE: &str = "docker.io/library/redis:7.2.16-alpine";
const SERVICES: [&str; 7] =
    ["frontend", "backend", "query", "synchronizer", "evaluator", "function", "swaggerui"];

const CHART: ChartDefaults = ChartDefaults {
    name: "open-match",
    namespace: NAMESPACE,
    published: PublishedChart {
        repository: "https://open-match.dev/chart/stable",
        chart: "open-match",
    },
    version: |_| "1.8.1",
    stage: Stage::Addon,
};

const CHART_OVERRIDES: ChartOverrides = &[
    // This template creates the two TLS Secrets from files inside the chart, so it is emptied.
    ("templates/tls-secret.yaml", ""),
    ("templates/keelyard-frontend.yaml", include_str!("frontend.yaml.tpl")),
    ("templates/keelyard-redis.yaml", include_str!("redis.yaml.tpl")),
];

fn pods(settings: &OpenMatch) -> Pods {
    let count = |is_on: bool, pods: u64| u64::from(is_on) * pods;
    let core = *settings.core;
    let services = count(core, 10)
        + count(core && *settings.swagger_ui, 1)
        + count(*settings.evaluator.unwrap_or(settings.customize), 3);
    let redis = count(core && settings.redis.is_none(), 1);
    Pods { count: services + redis, memory_mib: 100 * services + 256 * redis, ..Pods::NONE }
}

fn release(context: Context<'_>, settings: &OpenMatch) -> Release {
    let OpenMatch { addon, core, customize, evaluator, tls, redis, .. } = settings;
    let frontend = settings.exposure();
    let mut placement = context.placement(addon);
    placement["nodeSelector"]["kubernetes.io/arch"] = json!("amd64");
    let mut service = context.service(frontend, "type", "om-fe");
    let has_load_balancer = **core && context.has_load_balancer(frontend);
    service["enabled"] = json!(has_load_balancer);
    service["name"] = json!(PUBLIC_SERVICE);
    let values = json!({
        "global": {
            "kubernetes": placement,
            "tls": {"enabled": **tls},
            "image": {"pullPolicy": "IfNotPresent"},
        },
        "open-match-core": {"enabled": **core, "swaggerui": {"enabled": *settings.swagger_ui}},
        "open-match-customize": {
            "enabled": **customize,
            "evaluator": {"enabled": *evaluator.unwrap_or(*customize)},
        },
        "open-match-override": {"enabled": *settings.r#override},
        "keelyard": {
            "frontend": service,
            "redis": {"enabled": **core && redis.is_none(), "image": REDIS_IMAGE},
        },
    });
    Release {
        overrides: CHART_OVERRIDES,
        awaits_load_balancers: has_load_balancer,
        load_balancers: has_load_balancer.into(),
        other_namespaces: settings.client_namespaces.iter().map(ToString::to_string).collect(),
        certificates: if **tls { certificates(settings) } else { Vec::new() },
        ..CHART.release(context, addon, merged([values, connection(redis.as_deref())]))
    }
}

fn settings_in(values: &Value) -> Value {
    let (core, customize) = (&values["open-match-core"], &values["open-match-customize"]);
    let (redis, evaluator) = (&core["redis"], &customize["evaluator"]["enabled"]);
    let external = json!({
        "host": redis["hostname"],
        "port": redis["port"],
        "passwordSecret": values["redis"]["fullnameOverride"],
    });
    json!({
        "core": core["enabled"],
        "customize": customize["enabled"],
        "evaluator": (*evaluator != customize["enabled"]).then_some(evaluator),
        "override": values["open-match-override"]["enabled"],
        "swaggerUi": core["swaggerui"]["enabled"],
        "tls": values["global"]["tls"]["enabled"],
        "frontend": exposure(&values["keelyard"]["frontend"], "type", LoadBalancerKind::Internal),
        "redis": (redis["hostname"] != REDIS).then_some(external),
    })
}

fn connection(external: Option<&Redis>) -> Value {
    let (host, port) = external.map_or((REDIS, 6379), |it| (&it.host, it.port));
    let mut values =
        json!({"open-match-core": {"redis": {"enabled": false, "hostname": host, "port": port}}});
    let secret =
        external.map_or(Some(REDIS), |it| it.password_secret.as_ref().map(|it| it.as_str()));
    if let Some(secret) = secret {
        // In Redis, a password without a user name belongs to the user `default`.
        values["open-match-core"]["redis"]["user"] = json!("default");
        values["redis"] = json!({
            "auth": {"enabled": true},
            "fullnameOverride": secret,
            "secretMountPath": "/app/secrets/redis",
        });
    }
    values
}

fn certificates(OpenMatch { certified, client_namespaces, .. }: &OpenMatch) -> Vec<Certificate> {
    let lifetime = *certified.certificate_lifetime;
    let services =
        SERVICES.map(|service| service_names(&format!("open-match-{service}"), NAMESPACE));
    // `localhost` is needed because each service's HTTP gateway calls its own gRPC port.
    let hosts = (services.into_iter().flatten().chain(["localhost".to_owned()]))
        .chain(certified.names.iter().map(ToString::to_string));
    let server =
        CertificateSubject { hosts: hosts.collect(), service: Some(PUBLIC_SERVICE), lifetime };
    let secret = |name, subject, layout| Certificate {
        namespace: NAMESPACE.to_owned(),
        name,
        subject,
        layout,
        keeps_existing: false,
    };
    let own = [
        secret(
            "open-match-tls-server",
            Some(server),
            &[("public.cert", SecretEntry::Certificate), ("private.key", SecretEntry::Key)][..],
        ),
        secret("open-match-tls-rootca", None, &[("public.cert", SecretEntry::Ca)]),
    ];
    // Open Match also calls match functions over TLS, so their certificate must be valid for a
    // server too.
    let clients = client_namespaces.iter().map(|namespace| {
        let hosts = vec![format!("*.{namespace}.svc"), format!("*.{namespace}.svc.cluster.local")];
        Certificate {
            subject: Some(CertificateSubject { hosts, service: None, lifetime }),
            ..Certificate::for_client(namespace.as_str(), CLIENT, lifetime)
        }
    });
    own.into_iter().chain(clients).collect()
}
