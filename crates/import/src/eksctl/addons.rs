//! EKS add-ons, and the add-ons that stand in for eksctl's defaults and policies.

use std::collections::{BTreeMap, HashSet};

use super::cluster::Cluster;
use super::pools::Pool;
use super::reader::Key;
use super::roles::{CLOUDWATCH_POLICY, CNI_POLICY, EBS_POLICY, Role, RoleKeys};
use crate::value::Value;

pub(super) const AUTOSCALER: &str = "cluster-autoscaler";
pub(super) const LOAD_BALANCER_CONTROLLER: &str = "aws-load-balancer-controller";
const CNI: &str = "vpc-cni";
const EBS: &str = "ebs-csi";
const EFS: &str = "aws-efs-csi-driver";
const CLOUDWATCH: &str = "amazon-cloudwatch-observability";
const METRICS_SERVER: &str = "metrics-server";
const CORE: [&str; 3] = [CNI, "kube-proxy", "coredns"];
/// In a cluster file, these keys mean Helm charts. EKS's add-ons of the same names need other keys.
const CHARTS: [&str; 3] = [METRICS_SERVER, "cert-manager", "fluent-bit"];
/// These add-ons are known to need no IAM role.
const WITHOUT_ROLE: [&str; 2] = [METRICS_SERVER, "eks-pod-identity-agent"];

/// The ServiceAccounts to which keelyard gives a role by itself.
const BUILT_IN_ACCOUNTS: [(&str, &str); 4] = [
    (CNI, "kube-system/aws-node"),
    (EBS, "kube-system/ebs-csi-controller-sa"),
    (AUTOSCALER, "kube-system/cluster-autoscaler"),
    (LOAD_BALANCER_CONTROLLER, "kube-system/aws-load-balancer-controller"),
];
/// The ServiceAccounts of other add-ons. A config file does not name them if it uses IRSA.
const OTHER_ACCOUNTS: [(&str, &str); 4] = [
    (EFS, "kube-system/efs-csi-controller-sa"),
    ("aws-fsx-csi-driver", "kube-system/fsx-csi-controller-sa"),
    ("aws-mountpoint-s3-csi-driver", "kube-system/s3-csi-driver-sa"),
    (CLOUDWATCH, "amazon-cloudwatch/cloudwatch-agent"),
];

fn account_in(table: &[(&str, &'static str)], addon: &str) -> Option<&'static str> {
    table.iter().find(|(name, _)| *name == addon).map(|(_, account)| *account)
}

#[derive(Default)]
struct Addon {
    version: Value,
    values: Value,
    pool: Option<String>,
    /// `NAMESPACE/NAME`, unless keelyard knows the account by itself.
    account: Value,
    role: Role,
    /// Whether the add-on gets the role that keelyard gives it by default, through Pod Identity.
    has_default_role: bool,
}

impl Addon {
    fn uses_node_role(&self) -> bool {
        !self.has_default_role && self.role == Role::default()
    }
}

#[derive(Default)]
pub(super) struct Addons {
    all: BTreeMap<String, Addon>,
    has_defaults: bool,
}

impl Addons {
    pub(super) fn read(config: Key<'_>, cluster: &Cluster) -> Self {
        let options = config.get("addonsConfig");
        let has_defaults = !options.get("disableDefaultAddons").is_true();
        let mut addons = Self { has_defaults, ..Self::default() };
        let automatic = options.get("autoApplyPodIdentityAssociations");
        let older = config.get("iam.autoCreatePodIdentityAssociations");
        let uses_pod_identity = automatic.or(older).is_true();
        let oidc = config.get("iam.withOIDC");
        let has_oidc = oidc.is_true();
        let mut seen = HashSet::new();
        for key in config.get("addons").items() {
            match key.get("name").peek().map(|it| it.to_lowercase()) {
                Some(name) if !seen.insert(name.clone()) => key.skip("it is listed twice"),
                Some(name) => addons.read_one(key, &name, cluster, has_oidc, uses_pod_identity),
                None => key.skip("its `name` is not known"),
            }
        }
        // The CNI plugin gets a role in the same way, even if the file does not list it.
        if has_defaults && !addons.all.contains_key(CNI) {
            let mut plugin = Addon { has_default_role: uses_pod_identity, ..Addon::default() };
            plugin.role.is_irsa = has_oidc && !uses_pod_identity;
            addons.all.insert(CNI.to_owned(), plugin);
        }
        let has_irsa = addons.all.values().any(|it| it.role.is_irsa);
        if has_oidc && !has_irsa && !config.get("iam.serviceAccounts").is_set() {
            oidc.note("takes effect only once a role has `identity: irsa`");
        }
        addons
    }

    fn read_one(
        &mut self,
        key: Key<'_>,
        name: &str,
        cluster: &Cluster,
        has_oidc: bool,
        uses_pod_identity: bool,
    ) {
        key.get("name").ignore();
        let name = if name == "aws-ebs-csi-driver" { EBS } else { name };
        let default = key.get("useDefaultPodIdentityAssociations");
        let asks_for_default =
            default.or(key.get("createDefaultPodIdentityAssociations")).is_true();
        let uses_pod_identity = uses_pod_identity || asks_for_default;
        let built_in = account_in(&BUILT_IN_ACCOUNTS, name);
        let is_built_in = built_in.is_some();
        let mut account = Value::from(account_in(&OTHER_ACCOUNTS, name));
        let mut role = Role::default();
        if let Some(association) = key.get("podIdentityAssociations").items().first() {
            role = Role::read(*association, &RoleKeys::POD_IDENTITY, cluster, self);
            account = association_account(*association, &account);
            if let Some(own) = built_in.filter(|it| !account.is(it)) {
                association.note(format_args!("gives its role to `{own}`, which the add-on uses"));
            }
        } else if name == CNI || !CORE.contains(&name) {
            role = Role::read(key, &RoleKeys::ADDON, cluster, self);
            let is_given = role.has_permissions();
            // eksctl gives some add-ons the policies that they are known to need.
            match name {
                _ if is_given || is_built_in => {}
                EFS if has_oidc || uses_pod_identity => role.presets.push("efs"),
                CLOUDWATCH if uses_pod_identity => {
                    role.attach(cluster.managed_policy(CLOUDWATCH_POLICY));
                }
                _ if asks_for_default || uses_pod_identity && !WITHOUT_ROLE.contains(&name) => {
                    key.note("gets no role; if it calls AWS, set its `serviceAccount` and `role`");
                }
                _ => {}
            }
            let has_role = is_built_in || !role.is_empty();
            role.is_irsa = is_given || has_role && has_oidc && !uses_pod_identity;
        }
        let own_policy = [(CNI, CNI_POLICY), (EBS, EBS_POLICY)].into_iter().find(|it| it.0 == name);
        if let Some((_, policy)) =
            own_policy.filter(|it| role.has_permissions() && !role.may_have(it.1))
        {
            key.note(format_args!(
                "also gets the policy {policy}, which keelyard attaches to this add-on's role; to grant less, give the `arn` of a role of your own"
            ));
        }
        let account = match account {
            _ if is_built_in => Value::Null,
            Value::Null if !role.is_empty() => {
                key.get("name").missing("keelyard does not know this add-on's ServiceAccount")
            }
            known => known,
        };
        let (version, values) = (version(key.get("version"), cluster), values(key));
        let has_default_role = uses_pod_identity && is_built_in;
        let addon = Addon { version, values, pool: None, account, role, has_default_role };
        self.all.insert(name.to_owned(), addon);
    }

    /// Adds an add-on unless it is there already, and returns its role.
    pub(super) fn add(&mut self, name: &str) -> &mut Role {
        &mut self.all.entry(name.to_owned()).or_default().role
    }

    /// The name of each add-on that has a ServiceAccount, by that account's `NAMESPACE/NAME`.
    pub(super) fn owners(&self) -> BTreeMap<String, String> {
        let each = self.all.iter().filter_map(|(name, Addon { account, .. })| {
            let account = account_in(&BUILT_IN_ACCOUNTS, name).or(account.as_str())?;
            Some((account.to_owned(), name.to_owned()))
        });
        each.collect()
    }

    /// Adds what eksctl installs and configures without being asked.
    pub(super) fn complete(&mut self, config: Key<'_>, cluster: &Cluster, pools: &[Pool]) {
        let is_offered = ["aws", "aws-eusc"].contains(&cluster.partition());
        if self.has_defaults && is_offered && pools.iter().any(Pool::takes_any_pod) {
            self.add(METRICS_SERVER);
        }
        let has_windows = pools.iter().any(|it| !it.is_linux());
        if let Some(Addon { values, .. }) = self.all.get_mut(CNI).filter(|_| has_windows) {
            let ipam = ("enableWindowsIpam".to_owned(), "true".into());
            *values = Value::object([vec![ipam], std::mem::take(values).members()].concat());
        }
        if !pools.iter().any(Pool::takes_any_pod) {
            self.place_controllers(pools);
        }
        let is_permitted = pools.iter().all(|it| it.role.may_have(EBS_POLICY));
        if let Some(driver) =
            self.all.get_mut(EBS).filter(|it| it.uses_node_role() && !is_permitted)
        {
            driver.has_default_role = true;
            config.get("addons").note(
                "has the EBS CSI driver, which gets a role of its own because a node role lacks \
                 its policy",
            );
        }
    }

    /// If every pool has a taint, the programs that keelyard installs must tolerate one pool's.
    fn place_controllers(&mut self, pools: &[Pool]) {
        let pool = pools.iter().filter(|it| it.is_linux()).min_by_key(|it| it.starts_empty());
        for name in [AUTOSCALER, LOAD_BALANCER_CONTROLLER] {
            if let Some(addon) = self.all.get_mut(name) {
                addon.pool = pool.map(|it| it.name.clone());
            }
        }
    }

    /// A cluster has the core add-ons even if its file does not list them.
    fn is_written(name: &str, addon: &Addon) -> bool {
        let is_plain = addon.version.is_empty() && addon.values.is_empty();
        !(CORE.contains(&name) && is_plain && addon.uses_node_role())
    }

    pub(super) fn has_cni_role(&self) -> bool {
        self.all.get(CNI).is_some_and(|it| !it.uses_node_role())
    }

    pub(super) fn self_managed(&self) -> Vec<&'static str> {
        CORE.into_iter().filter(|it| !self.has_defaults && !self.all.contains_key(*it)).collect()
    }

    pub(super) fn settings(self) -> Value {
        let written = self.all.into_iter().filter(|(name, it)| Self::is_written(name, it));
        let each = written.map(|(name, addon)| {
            let uses_node_role = [CNI, EBS].contains(&name.as_str()) && addon.uses_node_role();
            let Addon { version, values, pool, account, mut role, .. } = addon;
            let has_role = !role.is_empty() || account_in(&BUILT_IN_ACCOUNTS, &name).is_some();
            match name.as_str() {
                CNI => role.detach(CNI_POLICY),
                EBS => role.detach(EBS_POLICY),
                _ => false,
            };
            let account =
                account.with_string(|it| it.trim_start_matches("kube-system/").to_owned());
            let identity = [("serviceAccount", account), ("role", role.settings())];
            let identity = identity.into_iter().filter(|_| has_role);
            let is_chart = CHARTS.contains(&name.as_str());
            let settings = [
                ("addonName", is_chart.then_some(name.as_str()).into()),
                ("version", version),
                ("values", values),
                ("pool", pool.into()),
                ("useNodeRole", uses_node_role.then_some(true).into()),
                // eksctl creates no StorageClass.
                ("storageClass", (name == EBS).then_some(false).into()),
            ];
            let key = if is_chart { format!("eks-{name}") } else { name };
            (key, Value::map(settings.into_iter().chain(identity)))
        });
        Value::Map(each.collect())
    }
}

/// An add-on's association may leave out the namespace, which is then the add-on's own.
fn association_account(association: Key<'_>, usual: &Value) -> Value {
    let usual = usual.as_str().and_then(|it| it.split('/').next()).unwrap_or("kube-system");
    let namespace = association.get("namespace").text().unwrap_or(usual.to_owned());
    association.required("serviceAccountName").with_string(|name| format!("{namespace}/{name}"))
}

/// eksctl also takes `latest` and a part of a version, which it looks up.
fn version(key: Key<'_>, cluster: &Cluster) -> Value {
    if key.peek().is_some_and(|it| !it.contains("-eksbuild.")) {
        key.skip("it is not an exact version, so the add-on starts at EKS's default version");
        return Value::Null;
    }
    cluster.pinned(key).with_string(|it| format!("v{}", it.trim_start_matches('v')))
}

fn values(addon: Key<'_>) -> Value {
    let key = addon.get("configurationValues");
    key.embedded().map_or_else(
        || key.value().when_known(|_| key.missing("the values are not a map in JSON or YAML")),
        Key::settings,
    )
}
