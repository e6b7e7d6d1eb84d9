//! EKS add-ons, and the add-ons that stand in for eksctl's defaults and policies.

use std::collections::{BTreeMap, HashSet};

use keelyard_spec::eks::Family;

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
/// EKS has add-ons of these names too, but in a cluster file they mean Helm charts.
const CHARTS: [&str; 3] = [METRICS_SERVER, "cert-manager", "fluent-bit"];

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
    /// `NAMESPACE/NAME`, unless keelyard knows the account by itself.
    account: Value,
    role: Role,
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
        // eksctl then gives the CNI plugin an IRSA role, for which keelyard creates the provider.
        if has_oidc && has_defaults && !addons.all.contains_key(CNI) {
            addons.add(CNI).is_irsa = true;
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
        if CHARTS.contains(&name) {
            key.note(format_args!("becomes keelyard's `{name}`, which is a Helm chart"));
            for other in ["version", "configurationValues"] {
                key.get(other).skip("the Helm chart has its own versions and values");
            }
            self.add(name);
            return;
        }
        let default = key.get("useDefaultPodIdentityAssociations");
        let asks_for_default =
            default.or(key.get("createDefaultPodIdentityAssociations")).is_true();
        let uses_pod_identity = uses_pod_identity || asks_for_default;
        let is_built_in = account_in(&BUILT_IN_ACCOUNTS, name).is_some();
        let mut account = Value::from(account_in(&OTHER_ACCOUNTS, name));
        let mut role = Role::default();
        if let Some(association) = key.get("podIdentityAssociations").items().first() {
            role = Role::read(*association, &RoleKeys::POD_IDENTITY, cluster, self);
            account = association_account(*association, &account);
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
                _ if asks_for_default || uses_pod_identity && name != "eks-pod-identity-agent" => {
                    key.note("gets no role; if it calls AWS, set its `serviceAccount` and `role`");
                }
                _ => {}
            }
            let has_role = is_built_in || !role.is_empty();
            role.is_irsa = is_given || has_role && has_oidc && !uses_pod_identity;
        }
        let account = match account {
            _ if is_built_in => Value::Null,
            Value::Null if !role.is_empty() => {
                key.get("name").missing("keelyard does not know this add-on's ServiceAccount")
            }
            known => known,
        };
        let (version, values) = (version(key.get("version"), cluster), values(key));
        self.all.insert(name.to_owned(), Addon { version, values, account, role });
    }

    /// Adds an add-on unless it is there already, and returns its role.
    pub(super) fn add(&mut self, name: &str) -> &mut Role {
        &mut self.all.entry(name.to_owned()).or_default().role
    }

    /// The name of each add-on that has a ServiceAccount, by that account's `NAMESPACE/NAME`.
    pub(super) fn owners(&self) -> BTreeMap<String, String> {
        let implied = self.has_defaults.then_some((CNI, &Value::Null));
        let listed = self.all.iter().map(|(name, addon)| (name.as_str(), &addon.account));
        let each = listed.chain(implied).filter_map(|(name, account)| {
            let account = account_in(&BUILT_IN_ACCOUNTS, name).or(account.as_str())?;
            Some((account.to_owned(), name.to_owned()))
        });
        each.collect()
    }

    /// Adds what eksctl installs and configures without being asked.
    pub(super) fn complete(&mut self, cluster: &Cluster, pools: &[Pool]) {
        let takes_any_pod =
            |it: &Pool| it.family != Family::Windows && it.settings["taints"].is_empty();
        let is_offered = ["aws", "aws-eusc"].contains(&cluster.partition());
        if self.has_defaults && is_offered && pools.iter().any(takes_any_pod) {
            self.add(METRICS_SERVER);
        }
        let has_cni = self.has_defaults || self.all.contains_key(CNI);
        if has_cni && pools.iter().any(|it| it.family == Family::Windows) {
            let values = &mut self.all.entry(CNI.to_owned()).or_default().values;
            let ipam = ("enableWindowsIpam".to_owned(), "true".into());
            *values = Value::object([vec![ipam], std::mem::take(values).members()].concat());
        }
    }

    /// A cluster has the core add-ons anyway, and listing `vpc-cni` would give it a role.
    fn is_written(name: &str, Addon { version, values, role, .. }: &Addon) -> bool {
        !(CORE.contains(&name)
            && version.is_empty()
            && values.is_empty()
            && *role == Role::default())
    }

    pub(super) fn has_cni_role(&self) -> bool {
        self.all.get(CNI).is_some_and(|it| Self::is_written(CNI, it))
    }

    pub(super) fn self_managed(&self) -> Vec<&'static str> {
        CORE.into_iter().filter(|it| !self.has_defaults && !self.all.contains_key(*it)).collect()
    }

    pub(super) fn settings(self) -> Value {
        let written = self.all.into_iter().filter(|(name, it)| Self::is_written(name, it));
        let each = written.map(|(name, Addon { version, values, account, mut role })| {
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
            (
                name,
                Value::map([("version", version), ("values", values)].into_iter().chain(identity)),
            )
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
