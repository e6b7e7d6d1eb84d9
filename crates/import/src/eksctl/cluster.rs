//! The cluster as a whole: its name, version and control plane, and the order of the other parts.

use std::collections::HashSet;

use keelyard_facts::Date;
use keelyard_facts::calendar::{self, Service};
use keelyard_spec::eks::Region;
use keelyard_spec::names::shortened;

use super::addons::Addons;
use super::network::{self, Network};
use super::reader::Key;
use super::{access, pools, service_accounts};
use crate::draft::Draft;
use crate::value::Value;

pub(super) const LONGEST_NAME: usize = 63;
const DEFAULT_VERSION: &str = "1.34";
const LOG_TYPES: [&str; 5] = ["api", "audit", "authenticator", "controller-manager", "scheduler"];

/// What the other parts depend on. A value from `--set` overrides the file's.
pub(super) struct Cluster {
    /// The name as the config file spells it.
    pub(super) name: Value,
    pub(super) region: Option<Region>,
    /// A config file has no account, so only `--set` gives one.
    pub(super) account: Option<String>,
    pub(super) minor: Option<u64>,
    /// Whether `--set` has changed the version, so that the file's pinned versions no longer suit.
    pub(super) is_moved: bool,
}

impl Cluster {
    pub(super) fn partition(&self) -> &'static str {
        self.region.as_ref().map_or("aws", Region::partition)
    }

    pub(super) fn managed_policy(&self, name: &str) -> Value {
        format!("arn:{}:iam::aws:policy/{name}", self.partition()).into()
    }

    /// The version that `key` pins, unless it was chosen for another version of Kubernetes.
    pub(super) fn pinned(&self, key: Key<'_>) -> Value {
        if self.is_moved {
            key.skip("it was chosen for another version of Kubernetes");
            return Value::Null;
        }
        key.value()
    }
}

pub(super) fn translate(config: Key<'_>, draft: &Draft<'_>, today: Date) -> Value {
    config.get("apiVersion").ignore();
    config.get("kind").ignore();
    let metadata = config.get("metadata");
    let name = metadata.required("name");
    // `check` would blame each zone and ARN for a region that is only a placeholder.
    let region = metadata.required("region").with_string(|text| match text.parse::<Region>() {
        Ok(_) => text.into(),
        Err(help) => metadata.get("region").missing(format!("this is not a region ({help})")),
    });
    let given = draft.get("kubernetes");
    let version = version(metadata.get("version"), given == Value::Null, today);
    let cluster = Cluster {
        name: name.clone(),
        region: draft.get("eks.region").or(region.clone()).as_str().and_then(|it| it.parse().ok()),
        account: draft.get("eks.account").string(),
        is_moved: minor(&given).zip(minor(&version)).is_some_and(|(new, old)| new != old),
        minor: minor(&given.or(version.clone())),
    };
    let name = name.with_string(|it| Names::up_to(LONGEST_NAME).unique(it));
    // Scripts, tags and policies refer to the name in EKS, so that one must not change.
    let name_in_eks = (name != cluster.name).then(|| cluster.name.clone());

    let mut network = Network::read(config, &cluster);
    let mut addons = Addons::read(config, &cluster);
    let pools = pools::read(config, &cluster, &network, &mut addons);
    network.suit(config, &pools);
    let namespaces = service_accounts::read(config, &cluster, &mut addons);
    addons.complete(config, &cluster, &pools);
    let (node_role, pools) = pools::settings(pools, addons.has_cni_role());
    let (admins, access) = access::read(config);
    let (logs, retention) = logs(config.get("cloudWatch.clusterLogging"));
    let role = Value::map([
        ("arn", config.get("iam.serviceRoleARN").value()),
        ("permissionsBoundary", boundary(config.get("iam"))),
    ]);
    let services = config.get("kubernetesNetworkConfig.serviceIPv4CIDR").value();
    let eks = [("region", region), ("clusterName", name_in_eks.into())];
    let eks = eks.into_iter().chain(network.settings).chain([
        ("admins", admins),
        ("role", role),
        ("nodeRole", node_role),
        ("selfManagedAddons", addons.self_managed().into()),
        ("logs", logs),
        ("logRetention", retention),
        ("kmsKey", config.get("secretsEncryption.keyARN").value()),
    ]);
    Value::map([
        ("name", name),
        ("kubernetes", version),
        ("tags", Value::Map(metadata.get("tags").text_map())),
        ("eks", Value::map(eks)),
        ("network", Value::map([("nodes", network.nodes), ("services", services)])),
        ("api", network::api(config)),
        ("access", access),
        ("pools", pools),
        ("namespaces", namespaces),
        ("addons", addons.settings()),
    ])
}

fn boundary(iam: Key<'_>) -> Value {
    let is_created = !iam.get("serviceRoleARN").is_set();
    is_created.then(|| iam.get("serviceRolePermissionsBoundary").value()).into()
}

fn minor(version: &Value) -> Option<u64> {
    version.string()?.split('.').nth(1)?.parse().ok()
}

/// The notes are for a version that `is_kept`, and not replaced by `--set`.
fn version(key: Key<'_>, is_kept: bool, today: Date) -> Value {
    let known = calendar::minors(Service::Eks);
    let chosen = |version: String| {
        if is_kept {
            key.note(format_args!("names no exact version, so the file has {version}"));
        }
        Value::from(version)
    };
    let version = match (key.value(), &known) {
        (written, Some(known)) if written.is("latest") => chosen(format!("1.{}", known.end())),
        (written, _) if written == Value::Null || written.is("auto") || written.is("default") => {
            chosen(DEFAULT_VERSION.to_owned())
        }
        (written, _) => written,
    };
    if let Some((minor, known)) = minor(&version).zip(known).filter(|_| is_kept) {
        let end = calendar::support(Service::Eks, minor).and_then(|it| it.extended_ends);
        if minor < *known.start() || end.is_some_and(|end| end <= today) {
            key.note(format_args!(
                "is 1.{minor}, which EKS no longer offers; to move the file to a current version, \
                 add a flag such as `--set kubernetes=1.{}`",
                known.end()
            ));
        }
    }
    version
}

/// The log types, and their retention.
fn logs(logging: Key<'_>) -> (Value, Value) {
    let (types, days) = (logging.get("enableTypes").values(), logging.get("logRetentionInDays"));
    if types.is_empty() {
        days.skip("`enableTypes` turns on no logs");
        return Default::default();
    }
    let types = if types.iter().any(|it| it.is("*") || it.is("all")) {
        LOG_TYPES.to_vec().into()
    } else {
        Value::List(types).each(|it| it.with_string(|it| it.replace("rManager", "r-manager")))
    };
    // By default, eksctl's logs never expire.
    (types, days.number().or(0))
}

/// Turns eksctl's names into keelyard's, which are distinct DNS labels.
pub(super) struct Names {
    taken: HashSet<String>,
    longest: usize,
}

impl Names {
    pub(super) fn up_to(longest: usize) -> Self {
        Self { taken: HashSet::new(), longest }
    }

    pub(super) fn unique(&mut self, wanted: &str) -> String {
        let lower = wanted.to_lowercase();
        let name = lower.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        let mut name = shortened(name.trim_matches('-').to_owned(), self.longest);
        while !self.taken.insert(name.clone()) {
            name = shortened(format!("{name}-{}", self.taken.len()), self.longest);
        }
        name
    }

    /// Like [`Self::unique`], with a note on `key` if the name changes.
    pub(super) fn claim(&mut self, key: Key<'_>, wanted: &str) -> String {
        let name = self.unique(wanted);
        if name != wanted {
            key.note(format_args!(
                "becomes `{name}`, because each name must be distinct, and have up to {} \
                 lower-case letters, digits and hyphens",
                self.longest
            ));
        }
        name
    }
}
