//! Identifies a module by its `source` argument.

use std::rc::Rc;

use super::folder::Folder;
use super::outputs;
use crate::call::Module;

#[derive(Clone)]
pub(super) enum Source {
    /// `copy` is the module's source code, unless a version number identifies it.
    Supported {
        module: Module,
        copy: Option<Rc<Folder>>,
    },
    /// `cloudposse/label/null`, which generates names and tags.
    Label,
    Local(Rc<Folder>),
    /// Any other remote module, as `owner/repository` or `owner/repository/folder`. The text is empty
    /// for a module that cannot be read.
    Remote(Rc<str>),
}

impl Source {
    pub(super) fn remote(address: &str) -> Self {
        let origin = origin(address);
        match Module::ALL.into_iter().find(|it| origin_of(*it) == origin) {
            Some(module) => Self::Supported { module, copy: None },
            None if origin == "cloudposse/terraform-null-label" => Self::Label,
            None => Self::Remote(origin.into()),
        }
    }

    /// If the source is a submodule of a supported module, returns that module and the submodule's folder.
    pub(super) fn submodule(&self) -> Option<(Module, &str)> {
        let Self::Remote(origin) = self else { return None };
        let folder = |module| origin.strip_prefix(origin_of(module))?.strip_prefix('/');
        Module::ALL.into_iter().find_map(|module| Some((module, folder(module)?)))
    }

    pub(super) fn reaches_supported_module(&self) -> bool {
        match self {
            Self::Supported { .. } => true,
            Self::Local(folder) => folder.reaches_supported_module,
            Self::Label | Self::Remote(_) => false,
        }
    }

    /// Whether the module creates an EKS cluster, as far as can be told.
    pub(super) fn creates_cluster(&self) -> bool {
        match self {
            Self::Local(folder) => folder.creates_cluster,
            Self::Remote(origin) => outputs::of_cluster(origin).is_some(),
            Self::Supported { .. } | Self::Label => false,
        }
    }
}

pub(super) fn is_path(address: &str) -> bool {
    ["./", "../", "/"].iter().any(|it| address.starts_with(it)) || matches!(address, "." | "..")
}

pub(super) fn list_of_modules() -> String {
    Module::ALL.map(|it| format!("{it} ({})", origin_of(it))).join(", ")
}

/// Recognises a copy of a supported module by the variables that the folder declares.
pub(super) fn identify_by_variables(declares: impl Fn(&str) -> bool) -> Option<Module> {
    Module::ALL.into_iter().find(|it| identifying_variables(*it).iter().all(|name| declares(name)))
}

pub(super) const fn origin_of(module: Module) -> &'static str {
    match module {
        Module::EksNodeGroup => "cloudposse/terraform-aws-eks-node-group",
        Module::GkeCluster => "airasia/terraform-google-gke_cluster",
        Module::GkeNodePools => "dominodatalab/terraform-gcp-gke",
        Module::IgnitionKubernetes => "getamis/terraform-ignition-kubernetes",
        Module::AgonesOnEks => {
            "aws-solutions-library-samples/\
             guidance-for-game-server-hosting-using-agones-and-open-match-on-amazon-eks/\
             terraform/intra-cluster"
        }
    }
}

const fn identifying_variables(module: Module) -> &'static [&'static str] {
    match module {
        Module::EksNodeGroup => {
            &["cluster_name", "subnet_ids", "desired_size", "kubernetes_labels", "resources_to_tag"]
        }
        Module::GkeCluster => &["name_suffix", "pods_ip_range_name", "master_private_ip_cidr"],
        Module::GkeNodePools => {
            &["deploy_id", "node_pools", "additional_node_pools", "allowed_ssh_ranges"]
        }
        Module::IgnitionKubernetes => {
            &["etcd_endpoints", "internal_endpoint", "tls_bootstrap_token", "apiserver_flags"]
        }
        Module::AgonesOnEks => &["cluster_name", "configure_agones", "configure_open_match"],
    }
}

/// The tag, branch or commit in the address of a Git repository, or of an archive of one.
pub(super) fn git_ref(address: &str) -> Option<&str> {
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let archive = || {
        let file = path.split_once("/archive/")?.1.split("//").next()?;
        [".zip", ".tar.gz"].iter().find_map(|it| file.strip_suffix(it))
    };
    query.split('&').find_map(|it| it.strip_prefix("ref=")?.split("//").next()).or_else(archive)
}

/// Normalises a registry, Git or archive address to `owner/repository[/folder]`, without host or version.
pub(super) fn origin(address: &str) -> String {
    let address = address.to_lowercase();
    let address = address.split('?').next().unwrap_or_default();
    let is_url = address.contains(':') || address.starts_with("github.com/");
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let (package, folder) = address.split_once("//").unwrap_or((address, ""));
    let parts: Vec<_> = package.split(['/', ':']).filter(|it| !it.is_empty()).collect();
    let repository = |owner, name: &str| format!("{owner}/{}", name.trim_end_matches(".git"));
    let mut origin = match parts[..] {
        [.., owner, name, provider] if !is_url => format!("{owner}/terraform-{provider}-{name}"),
        [_, owner, name, "archive", ..] => repository(owner, name),
        ["github.com", owner, name, ref folder @ ..] if !folder.is_empty() => {
            format!("{}/{}", repository(owner, name), folder.join("/"))
        }
        [.., owner, name] => repository(owner, name),
        _ => package.to_owned(),
    };
    for part in folder.split('/').filter(|it| !matches!(*it, "" | "." | "*")) {
        origin.extend(["/", part]);
    }
    origin
}
