//! A call of a supported module, with its inputs evaluated as far as possible.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::rc::Rc;
use std::str::FromStr;

use crate::terraform::version::Versions;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Module {
    EksNodeGroup,
    GkeCluster,
    GkeNodePools,
    IgnitionKubernetes,
    AgonesOnEks,
}

impl Module {
    pub const ALL: [Self; 5] = [
        Self::EksNodeGroup,
        Self::GkeCluster,
        Self::GkeNodePools,
        Self::IgnitionKubernetes,
        Self::AgonesOnEks,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::EksNodeGroup => "eks-node-group",
            Self::GkeCluster => "gke-cluster",
            Self::GkeNodePools => "gke-node-pools",
            Self::IgnitionKubernetes => "ignition-kubernetes",
            Self::AgonesOnEks => "agones-on-eks",
        }
    }

    /// The providers whose settings the module's resources get.
    pub(crate) const fn providers(self) -> &'static [&'static str] {
        match self {
            Self::EksNodeGroup | Self::AgonesOnEks => &["aws"],
            Self::GkeCluster => &["google", "google-beta"],
            Self::GkeNodePools => &["google"],
            Self::IgnitionKubernetes => &[],
        }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Module {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|it| it.name() == name);
        found.ok_or_else(|| {
            format!("the supported modules are {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

pub struct ModuleCall {
    pub(crate) module: Module,
    /// The Terraform address, such as `module.workers["games"]`, or the path of a `.tfvars` file.
    pub address: String,
    /// The address without instance keys. It is `None` if the call has no `module` block.
    pub(crate) block: Option<String>,
    /// The instance keys and block names that tell the call from the others. It is `None` if the call has no `module` block.
    pub(crate) label: Option<String>,
    /// The file and line, as in `main.tf:12`.
    pub(crate) location: String,
    /// The call's arguments, without meta-arguments such as `source` and `count`.
    pub(crate) inputs: Vec<Input>,
    /// The versions that the module can have. It is `None` if nothing states a version.
    pub(crate) versions: Option<Versions>,
    /// If the module's source code is at hand, the value that each of its variables has.
    pub(crate) variables: Option<HashMap<String, Value>>,
    pub(crate) providers: Vec<Provider>,
    /// For a node group, the Kubernetes version of its cluster, if anything states it.
    pub(crate) cluster_version: Value,
    /// For a node group, the default tags that it shares with the other node groups of its cluster.
    pub(crate) cluster_tags: Value,
    /// The call's managed resources in the state.
    pub(crate) resources: Vec<Resource>,
}

impl ModuleCall {
    pub(crate) fn new(module: Module, address: String, location: String) -> Self {
        Self {
            module,
            address,
            block: None,
            label: None,
            location,
            inputs: Vec::new(),
            versions: None,
            variables: None,
            providers: Vec::new(),
            cluster_version: Value::Null,
            cluster_tags: Value::Null,
            resources: Vec::new(),
        }
    }

    /// Whether the call has this address, is an instance of it, or is nested in it.
    pub fn matches_address(&self, address: &str) -> bool {
        self.address
            .strip_prefix(address)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', '.']))
    }

    pub(crate) fn input(&self, name: &str) -> &Value {
        self.inputs.iter().find(|it| it.name == name).map_or(&Value::Null, |it| &it.value)
    }

    /// The node group in the state, or `Null`.
    pub(crate) fn live_node_group(&self) -> &Value {
        let found = self.resources.iter().rfind(|it| it.r#type == "aws_eks_node_group");
        found.map_or(&Value::Null, |it| &it.attributes)
    }

    /// The name of the cluster that a node group joins.
    pub(crate) fn cluster_name(&self) -> Value {
        self.input("cluster_name").clone().or_live(&self.live_node_group()["cluster_name"])
    }

    /// The Kubernetes version of a node group. It is `Null` if the node group follows its cluster.
    pub(crate) fn node_version(&self) -> Value {
        let [version, release, ami_type] =
            ["kubernetes_version", "ami_release_version", "ami_type"]
                .map(|name| self.input(name).clone().first());
        // Except on Bottlerocket, a release starts with its Kubernetes version.
        let is_bottlerocket = ami_type.string().is_some_and(|it| it.starts_with("BOTTLEROCKET"));
        let of_release =
            release.string().filter(|_| !is_bottlerocket && ami_type.first_unknown().is_none());
        let live = self.live_node_group().get("version").unless("");
        version.or_live(&live).or(live).or(of_release)
    }

    /// The AWS provider's `default_tags`. The state shows them too, as the difference between a resource's
    /// `tags_all` and its `tags`.
    pub(crate) fn default_tags(&self) -> Value {
        let blocks = self.providers.iter().find(|it| it.name == "aws");
        let stated =
            Value::from(blocks.map(|it| it.settings.get("default_tags").first().get("tags")));
        let group = self.live_node_group();
        let own: HashSet<_> = group["tags"].as_members().iter().map(|(key, _)| key).collect();
        let live = group["tags_all"].as_members().iter().filter(|(key, _)| !own.contains(key));
        let live = Value::Map(live.cloned().collect());
        if stated.first_unknown().is_some() && !group["tags_all"].is_empty() {
            return live;
        }
        Value::merged([live, stated]).without_nulls()
    }
}

/// A `provider` block.
pub(crate) struct Provider {
    pub(crate) name: &'static str,
    pub(crate) location: String,
    /// The block's arguments. The nested blocks of one type are a list of maps.
    pub(crate) settings: Value,
}

impl Provider {
    /// The account in which an AWS provider acts, if its settings leave only one.
    pub(crate) fn aws_account(setting: impl Fn(&str) -> Value) -> Option<String> {
        if let [only] = &setting("allowed_account_ids").items()[..] {
            return only.string();
        }
        let arn = setting("assume_role").items().pop()?.get("role_arn").string()?;
        arn.split(':').nth(4).map(str::to_owned)
    }
}

pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) location: String,
    pub(crate) value: Value,
}

pub(crate) struct Resource {
    /// The address within the module and without the instance key, as in `aws_eks_node_group.default`.
    pub(crate) address: String,
    /// The resource type, such as `aws_eks_node_group`.
    pub(crate) r#type: String,
    pub(crate) attributes: Rc<Value>,
}
