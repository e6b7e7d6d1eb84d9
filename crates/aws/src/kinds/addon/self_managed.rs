//! The self-managed copy of a core add-on, which the managed add-on takes over. EKS would reset its
//! settings, so they are read from the cluster and passed on as the add-on's values:
//! <https://docs.aws.amazon.com/eks/latest/userguide/kubernetes-field-management.html>

use anyhow::anyhow;
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use k8s_openapi::api::core::v1::{ConfigMap, ServiceAccount};
use keelyard_engine::Result;
use keelyard_incluster::failure;
use kube::api::{Api, ListParams};
use kube::core::NamespaceResourceScope;
use kube::{Client, Resource, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::schema::{Schema, Violation};
use crate::account::Account;
use crate::clients::ec2::{filter, tag_map};
use crate::clients::eks::cluster::LiveCluster;
use crate::kinds::ec2::network_interfaces;

/// Neither of these `DaemonSet`s can take the place of the other.
const CORE_DAEMON_SETS: [&str; 2] = ["aws-node", "kube-proxy"];
/// Fragments of the fields in which a conflict means that someone has customized the copy. The
/// other fields, such as images and probes, differ between any two versions.
const SETTINGS: [&str; 8] = [
    ".affinity",
    ".args",
    ".data.",
    ".env[",
    ".nodeSelector",
    ".replicas",
    ".resources",
    ".tolerations",
];
/// This variable differs between any two versions too.
const VERSION_VARIABLE: &str = "VPC_CNI_VERSION";
/// The switches in the `ConfigMap` `amazon-vpc-cni`, and the values that set them:
/// <https://github.com/aws/amazon-vpc-cni-k8s/blob/master/charts/aws-vpc-cni/templates/configmap.yaml>
const CNI_SWITCHES: [(&str, &str); 3] = [
    ("enable-network-policy-controller", "enableNetworkPolicy"),
    ("enable-windows-ipam", "enableWindowsIpam"),
    ("enable-windows-prefix-delegation", "enableWindowsPrefixDelegation"),
];
/// The VPC CNI plugin puts this tag on each network interface of its node when it starts:
/// <https://github.com/aws/amazon-vpc-cni-k8s/blob/master/pkg/ipamd/ipamd.go>
const CNI_TAG: &str = "node.k8s.amazonaws.com/instance_id";
const DEFAULT_DNS_REPLICAS: u64 = 2;

/// The settings of a copy.
#[derive(Default)]
pub(super) struct SelfManaged {
    pub(super) values: Map<String, Value>,
    pub(super) image_tag: Option<String>,
    /// The role that the copy's service account has through IRSA.
    pub(super) role: Option<String>,
}

impl SelfManaged {
    pub(super) async fn read(client: &Client, addon: &str) -> Result<Self> {
        let (mut values, mut role) = (json!({}), None);
        let workload = match addon {
            "coredns" => {
                let deployment = get::<Deployment>(client, "coredns").await?;
                let (config, spec) =
                    (get::<ConfigMap>(client, "coredns").await?, &deployment["spec"]);
                values["corefile"] = config["data"]["Corefile"].clone();
                values["replicaCount"] =
                    spec["replicas"].as_u64().filter(|it| *it != DEFAULT_DNS_REPLICAS).into();
                deployment
            }
            "vpc-cni" => {
                let daemon_set = get::<DaemonSet>(client, "aws-node").await?;
                let pod = &daemon_set["spec"]["template"]["spec"];
                values["env"] = environment(&pod["containers"][0]);
                let of_init = environment(&pod["initContainers"][0]);
                values["init"] = if of_init.is_null() { of_init } else { json!({"env": of_init}) };
                let switches = get::<ConfigMap>(client, "amazon-vpc-cni").await?;
                for (key, value) in
                    CNI_SWITCHES.iter().filter(|(key, _)| switches["data"][key] == "true")
                {
                    values[value] = switches["data"][key].clone();
                }
                let account = get::<ServiceAccount>(client, "aws-node").await?;
                role = account["metadata"]["annotations"]["eks.amazonaws.com/role-arn"]
                    .as_str()
                    .map(str::to_owned);
                daemon_set
            }
            _ => get::<DaemonSet>(client, addon).await?,
        };
        let image = workload["spec"]["template"]["spec"]["containers"][0]["image"].as_str();
        let values = values.as_object().into_iter().flatten().filter(|(_, it)| !it.is_null());
        Ok(Self {
            values: values.map(|(key, it)| (key.clone(), it.clone())).collect(),
            image_tag: image.and_then(|it| Some(it.rsplit_once(':')?.1.to_owned())),
            role,
        })
    }

    /// Drops what the add-on has no value for, such as the variables that EKS sets itself. If one
    /// of them is customized, EKS reports a conflict.
    pub(super) fn values_within(&self, schema: &Schema) -> Value {
        let mut values = Value::Object(self.values.clone());
        for Violation { path, .. } in schema.violations(&values) {
            let Some((key, parents)) = path.split_last() else { continue };
            let parent = parents.iter().try_fold(&mut values, |it, key| it.get_mut(key));
            parent.and_then(Value::as_object_mut).and_then(|it| it.shift_remove(key));
        }
        values
    }
}

/// Fails if the copy has been deleted in favour of another network plugin, which the add-on would
/// then break.
pub(super) async fn require_not_replaced(
    account: &Account,
    api: Option<&Client>,
    addon: &str,
) -> Result<()> {
    let own = match addon {
        "vpc-cni" => "aws-node",
        "kube-proxy" => addon,
        _ => return Ok(()),
    };
    let sign = match api {
        Some(client) => {
            let others = possible_substitutes(client, own).await?.join(", ");
            (!others.is_empty()).then(|| format!("the cluster runs {others} and no {own}"))
        }
        None => has_only_nodes_without_cni(account)
            .await?
            .then(|| "none of the cluster's nodes seems to run the VPC CNI plugin".to_owned()),
    };
    sign.map_or(Ok(()), |sign| {
        Err(anyhow!(
            "{sign}; to keep it so, add `{addon}` to `eks.selfManagedAddons`, or else list \
             `{addon}` under `addons`"
        )
        .into())
    })
}

/// If `own` is missing, the `DaemonSet`s that may do its work. A network plugin can have any name,
/// but it must run on the host's network.
async fn possible_substitutes(client: &Client, own: &str) -> Result<Vec<String>> {
    let api = Api::<DaemonSet>::all(client.clone());
    let all = api.list(&ListParams::default()).await.map_err(failure)?;
    if all.iter().any(|it| it.name_any() == own) {
        return Ok(Vec::new());
    }
    let host_network = |it: &DaemonSet| it.spec.as_ref()?.template.spec.as_ref()?.host_network;
    let names = all.iter().filter(|it| host_network(it) == Some(true)).map(ResourceExt::name_any);
    Ok(names.filter(|name| !CORE_DAEMON_SETS.contains(&name.as_str())).collect())
}

async fn has_only_nodes_without_cni(account: &Account) -> Result<bool> {
    let Some(group) = LiveCluster::read(account).await?.and_then(|it| it.security_group) else {
        return Ok(false);
    };
    let mut of_nodes = network_interfaces::find(account, vec![filter("group-id", [group])]).await?;
    of_nodes.retain(|it| it.attachment().is_some_and(|it| it.instance_id.is_some()));
    Ok(!of_nodes.is_empty()
        && !of_nodes.iter().any(|it| tag_map(it.tag_set()).contains_key(CNI_TAG)))
}

/// The lines of a `ConfigurationConflict` message that name a customized field, such as
/// `ConfigMap coredns - .data.Corefile`.
pub(super) fn customized_fields(conflicts: &str) -> Vec<&str> {
    let is_setting = |line: &&str| {
        SETTINGS.iter().any(|field| line.contains(field)) && !line.contains(VERSION_VARIABLE)
    };
    conflicts.lines().map(str::trim).filter(is_setting).collect()
}

/// An object in `kube-system`, or null if there is none.
async fn get<K>(client: &Client, name: &str) -> Result<Value>
where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>
        + Clone
        + DeserializeOwned
        + Serialize
        + std::fmt::Debug,
{
    let api = Api::<K>::namespaced(client.clone(), "kube-system");
    Ok(json!(api.get_opt(name).await.map_err(failure)?))
}

/// The container's variables that have a literal value, or null if there are none.
fn environment(container: &Value) -> Value {
    let variables = container["env"].as_array().into_iter().flatten();
    let literal = variables
        .filter_map(|it| Some((it["name"].as_str()?.to_owned(), it.get("value")?.clone())));
    Some(literal.collect::<Map<_, _>>()).filter(|it| !it.is_empty()).into()
}
