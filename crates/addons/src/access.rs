//! The RBAC objects that grant the entries of `access`.

use keelyard_spec::{Access, AccessLevel, Cluster, Name, Principal, Target};
use serde_json::{Value, json};

use crate::GeneratedObject;

const RBAC: &str = "rbac.authorization.k8s.io";

/// The core resources, without their subresources. A `get` on `pods/exec` or `nodes/proxy` can run
/// a command, so no rule of the level `plan` may have `get` on every core resource.
const CORE_RESOURCES: [&str; 15] = [
    "configmaps",
    "endpoints",
    "events",
    "limitranges",
    "namespaces",
    "nodes",
    "persistentvolumeclaims",
    "persistentvolumes",
    "pods",
    "podtemplates",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "serviceaccounts",
    "services",
];
/// The other API groups of Kubernetes and of the add-ons, whose subresources only hold state.
const GROUPS: [&str; 22] = [
    "admissionregistration.k8s.io",
    "agones.dev",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "apps",
    "autoscaling",
    "autoscaling.agones.dev",
    "batch",
    "cert-manager.io",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "elbv2.k8s.aws",
    "flowcontrol.apiserver.k8s.io",
    "multicluster.agones.dev",
    "networking.k8s.io",
    "node.k8s.io",
    "policy",
    RBAC,
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

/// The name of the entry's bindings, and on EKS of the Kubernetes group that they bind. It has the
/// level because a binding's role cannot change.
pub fn access_group(file: &Cluster, entry: &Name, access: &Access) -> String {
    let stack = file.stack.as_ref().map(|it| it.as_str());
    let parts =
        ["keelyard"].into_iter().chain(stack).chain([entry.as_str(), access.level.as_str()]);
    parts.collect::<Vec<_>>().join(":")
}

pub(crate) fn objects(file: &Cluster) -> impl Iterator<Item = GeneratedObject> {
    file.access.iter().flat_map(|(entry, access)| of_entry(file, entry, access))
}

fn of_entry(file: &Cluster, entry: &Name, access: &Access) -> Vec<GeneratedObject> {
    let name = access_group(file, entry, access);
    let subjects: Value = match file.target {
        Target::Eks(_) if !access.has_eks_group() => return Vec::new(),
        Target::Eks(_) => json!([subject("Group", &name)]),
        _ => access.principals.iter().filter_map(|it| subject_of(it)).collect(),
    };
    let role = match *access.level {
        AccessLevel::Admin if access.is_cluster_admin() => "cluster-admin",
        AccessLevel::Admin | AccessLevel::Edit | AccessLevel::View => access.level.as_str(),
        AccessLevel::Plan => &name,
    };
    let api_version = format!("{RBAC}/v1");
    let object =
        |kind, namespace, body| GeneratedObject::new(&api_version, kind, namespace, &name, body);
    let role = json!({"apiGroup": RBAC, "kind": "ClusterRole", "name": role});
    let binding = json!({"roleRef": role, "subjects": subjects});
    let in_namespaces = access.namespaces().iter();
    let mut objects: Vec<_> =
        in_namespaces.map(|it| object("RoleBinding", Some(it.as_str()), binding.clone())).collect();
    if *access.level == AccessLevel::Plan {
        objects.push(object("ClusterRole", None, json!({"rules": rules_for_plans()})));
    }
    if access.namespaces.is_none() {
        objects.push(object("ClusterRoleBinding", None, binding));
    }
    objects
}

/// A plan looks for the file's objects among all kinds, and Helm keeps its records in Secrets.
fn rules_for_plans() -> Value {
    json!([
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]},
        {"apiGroups": [""], "resources": CORE_RESOURCES, "verbs": ["get"]},
        {"apiGroups": GROUPS, "resources": ["*"], "verbs": ["get"]},
    ])
}

fn subject_of(principal: &Principal) -> Option<Value> {
    match principal {
        Principal::User(name)
        | Principal::ServiceAccount(name)
        | Principal::WorkforceUser(name) => Some(subject("User", name)),
        Principal::Group(name) | Principal::WorkforceGroup(name) => Some(subject("Group", name)),
        Principal::Aws(_) => None,
    }
}

fn subject(kind: &str, name: &str) -> Value {
    json!({"apiGroup": RBAC, "kind": kind, "name": name})
}
