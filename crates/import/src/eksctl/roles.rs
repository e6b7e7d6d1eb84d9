//! The IAM roles of nodes, ServiceAccounts and add-ons.

use super::addons::{AUTOSCALER, Addons, LOAD_BALANCER_CONTROLLER};
use super::cluster::Cluster;
use super::reader::Key;
use crate::value::Value;

pub(super) const CNI_POLICY: &str = "AmazonEKS_CNI_Policy";
pub(super) const EBS_POLICY: &str = "service-role/AmazonEBSCSIDriverPolicy";
pub(super) const CLOUDWATCH_POLICY: &str = "CloudWatchAgentServerPolicy";
const SSM_POLICY: &str = "AmazonSSMManagedInstanceCore";
/// Every node role of keelyard's has these policies, or a wider one.
const NODE_POLICIES: [&str; 3] = [
    "AmazonEKSWorkerNodePolicy",
    "AmazonEC2ContainerRegistryReadOnly",
    "AmazonEC2ContainerRegistryPullOnly",
];
/// What App Mesh needs besides its own API.
const APP_MESH_ACTIONS: [(&str, &str); 2] = [
    (
        "servicediscovery",
        "CreateService DeleteService DeregisterInstance GetInstance GetInstancesHealthStatus \
         GetOperation GetService ListInstances ListNamespaces ListServices RegisterInstance \
         UpdateInstanceCustomHealthStatus",
    ),
    (
        "route53",
        "ChangeResourceRecordSets CreateHealthCheck DeleteHealthCheck GetHealthCheck UpdateHealthCheck",
    ),
];

#[derive(Clone, Copy)]
enum Grant {
    Policy(&'static str),
    Preset(&'static str),
    /// keelyard has these permissions only as the role of an add-on.
    Addon(&'static str),
    AppMesh(&'static str),
}

/// The keys of `withAddonPolicies` and `wellKnownPolicies`, in all their spellings.
const GRANTS: [(&str, Grant); 16] = [
    ("albIngress", Grant::Addon(LOAD_BALANCER_CONTROLLER)),
    ("appMesh", Grant::AppMesh("appmesh:*")),
    ("appMeshPreview", Grant::AppMesh("appmesh-preview:*")),
    ("autoScaler", Grant::Addon(AUTOSCALER)),
    ("awsLoadBalancerController", Grant::Addon(LOAD_BALANCER_CONTROLLER)),
    ("certManager", Grant::Preset("cert-manager")),
    ("cloudWatch", Grant::Policy(CLOUDWATCH_POLICY)),
    ("ebs", Grant::Policy(EBS_POLICY)),
    ("ebsCSI", Grant::Policy(EBS_POLICY)),
    ("ebsCSIController", Grant::Policy(EBS_POLICY)),
    ("efs", Grant::Preset("efs")),
    ("efsCSIController", Grant::Preset("efs")),
    ("externalDNS", Grant::Preset("external-dns")),
    ("fsx", Grant::Preset("fsx")),
    ("imageBuilder", Grant::Policy("AmazonEC2ContainerRegistryPowerUser")),
    ("xRay", Grant::Preset("xray")),
];

/// The names that one part of the config file has for the parts of a role.
pub(super) struct RoleKeys {
    pub(super) arn: &'static str,
    pub(super) policies: &'static str,
    pub(super) policy: &'static str,
    pub(super) boundary: &'static str,
    pub(super) grants: &'static str,
}

impl RoleKeys {
    const NODES: Self = Self {
        arn: "instanceRoleARN",
        boundary: "instanceRolePermissionsBoundary",
        grants: "withAddonPolicies",
        ..Self::SERVICE_ACCOUNT
    };
    pub(super) const SERVICE_ACCOUNT: Self = Self {
        arn: "attachRoleARN",
        policies: "attachPolicyARNs",
        policy: "attachPolicy",
        boundary: "permissionsBoundary",
        grants: "wellKnownPolicies",
    };
    pub(super) const ADDON: Self = Self { arn: "serviceAccountRoleARN", ..Self::SERVICE_ACCOUNT };
    pub(super) const POD_IDENTITY: Self = Self {
        arn: "roleARN",
        policies: "permissionPolicyARNs",
        policy: "permissionPolicy",
        boundary: "permissionsBoundaryARN",
        ..Self::SERVICE_ACCOUNT
    };
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Role {
    pub(super) arn: Value,
    pub(super) policies: Vec<Value>,
    pub(super) presets: Vec<&'static str>,
    statements: Vec<Value>,
    boundary: Value,
    pub(super) is_irsa: bool,
}

impl Role {
    pub(super) fn read(
        key: Key<'_>,
        keys: &RoleKeys,
        cluster: &Cluster,
        addons: &mut Addons,
    ) -> Self {
        let arn = key.get(keys.arn);
        if arn.is_set() {
            for other in [keys.policies, keys.policy, keys.boundary, keys.grants] {
                key.get(other).skip("keelyard never changes an existing role");
            }
            return Self { arn: arn.value(), ..Self::default() };
        }
        let mut role = Self {
            policies: key.get(keys.policies).values(),
            statements: key.get(keys.policy).get("Statement").document().items(),
            boundary: key.get(keys.boundary).value(),
            ..Self::default()
        };
        role.grant(key.get(keys.grants), cluster, addons);
        role
    }

    pub(super) fn of_nodes(group: Key<'_>, cluster: &Cluster, addons: &mut Addons) -> Self {
        let (iam, wants_ssm) = (group.get("iam"), group.get("ssh.enableSsm").flag());
        let profile = iam.get("instanceProfileARN");
        if profile.is_set() && !iam.get(RoleKeys::NODES.arn).is_set() {
            let arn =
                profile.missing("a managed node group takes the role of the instance profile");
            return Self { arn, ..Self::default() };
        }
        let mut role = Self::read(iam, &RoleKeys::NODES, cluster, addons);
        if role.arn != Value::Null {
            return role;
        }
        role.policies.extend(iam.get("policyARNs").or(group.get("policyARNs")).values());
        // A list of policies replaces eksctl's own, of which keelyard lacks only this one.
        if wants_ssm == Some(true) || !iam.get(RoleKeys::NODES.policies).is_set() {
            role.attach(cluster.managed_policy(SSM_POLICY));
        }
        role.grant(iam.get("withAddonsPolicies"), cluster, addons);
        for name in NODE_POLICIES {
            role.detach(name);
        }
        role
    }

    fn grant(&mut self, key: Key<'_>, cluster: &Cluster, addons: &mut Addons) {
        for (name, grant) in GRANTS.into_iter().filter(|(name, _)| key.get(name).is_true()) {
            match grant {
                Grant::Policy(policy) => self.attach(cluster.managed_policy(policy)),
                Grant::Preset(preset) if self.presets.contains(&preset) => {}
                Grant::Preset(preset) => self.presets.push(preset),
                Grant::AppMesh(action) => self.statements.push(app_mesh(action)),
                Grant::Addon(addon) => {
                    addons.add(addon);
                    key.get(name).note(format_args!(
                        "becomes the add-on `{addon}`, which keelyard installs with a role of its own"
                    ));
                }
            }
        }
    }

    pub(super) fn attach(&mut self, policy: Value) {
        if !self.policies.contains(&policy) {
            self.policies.push(policy);
        }
    }

    /// Removes a policy that AWS manages, and returns whether the role had it.
    pub(super) fn detach(&mut self, name: &str) -> bool {
        self.policies.extract_if(.., |it| is_managed_policy(it, name)).count() > 0
    }

    /// Whether the role has a policy that AWS manages. An existing role may have any.
    pub(super) fn may_have(&self, name: &str) -> bool {
        self.arn != Value::Null || self.policies.iter().any(|it| is_managed_policy(it, name))
    }

    pub(super) fn has_permissions(&self) -> bool {
        !(self.arn == Value::Null
            && self.policies.is_empty()
            && self.presets.is_empty()
            && self.statements.is_empty())
    }

    /// Whether the file says nothing about the role.
    pub(super) fn is_empty(&self) -> bool {
        !self.has_permissions() && self.boundary == Value::Null
    }

    /// keelyard attaches the CNI policy to a node role, unless the plugin has a role of its own.
    pub(super) fn for_nodes(&self, has_cni_role: bool) -> Value {
        let mut role = self.clone();
        let keeps_policy = role.detach(CNI_POLICY) && has_cni_role;
        let cni = ("cniPolicy".to_owned(), keeps_policy.then_some(true).into());
        Value::map(role.settings().members().into_iter().chain([cni]))
    }

    pub(super) fn settings(self) -> Value {
        let inline = (!self.statements.is_empty()).then(|| {
            Value::map([("Version", "2012-10-17".into()), ("Statement", self.statements.into())])
        });
        Value::map([
            ("identity", self.is_irsa.then_some("irsa").into()),
            ("arn", self.arn),
            ("policies", self.policies.into()),
            ("presets", self.presets.into()),
            ("inlinePolicy", inline.into()),
            ("permissionsBoundary", self.boundary),
        ])
    }
}

fn is_managed_policy(arn: &Value, name: &str) -> bool {
    arn.as_str().and_then(|it| it.split_once(":iam::aws:policy/")).is_some_and(|(_, it)| it == name)
}

fn app_mesh(own_action: &str) -> Value {
    let others = APP_MESH_ACTIONS.into_iter().flat_map(|(service, actions)| {
        actions.split_whitespace().map(move |action| format!("{service}:{action}"))
    });
    let actions: Vec<_> = [own_action.to_owned()].into_iter().chain(others).collect();
    Value::map([("Effect", "Allow".into()), ("Action", actions.into()), ("Resource", "*".into())])
}
