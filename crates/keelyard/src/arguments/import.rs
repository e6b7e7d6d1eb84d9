//! The arguments of `import`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use keelyard_import::{Assignment, Module};
use keelyard_spec::{Name, eks, gke};

#[derive(Args)]
pub(crate) struct Import {
    #[command(subcommand)]
    pub(crate) source: ImportSource,
    /// Set or override a value in the generated file, such as `eks.region=us-east-1`; can be
    /// repeated
    #[arg(long = "set", value_name = "PATH=VALUE", global = true)]
    pub(crate) assignments: Vec<Assignment>,
}

#[derive(Subcommand)]
pub(crate) enum ImportSource {
    /// Import a running EKS cluster, without changing it
    Eks {
        /// The cluster's region
        #[arg(long)]
        region: eks::Region,
        /// The cluster's name
        #[arg(long, value_name = "NAME")]
        cluster: String,
        /// Import what the cluster file with this `stack` has added to the cluster
        #[arg(long, value_name = "NAME")]
        stack: Option<Name>,
        #[command(flatten)]
        manifests: Manifests,
    },
    /// Import a running GKE cluster, without changing it
    Gke {
        /// The ID of the cluster's project
        #[arg(long)]
        project: gke::Project,
        /// The cluster's region or zone
        #[arg(long)]
        location: String,
        /// The cluster's name
        #[arg(long, value_name = "NAME")]
        cluster: String,
        #[command(flatten)]
        manifests: Manifests,
    },
    /// Import an eksctl config file
    Eksctl {
        /// The file that has the ClusterConfig
        file: PathBuf,
        /// Set a variable that the file refers to as ${NAME}, instead of taking it from the
        /// environment; can be repeated
        #[arg(long = "var", value_name = "NAME=VALUE")]
        variables: Vec<String>,
    },
    /// Import one module's inputs from a .tfvars or .tfvars.json file
    Tfvars {
        /// The module: eks-node-group, gke-cluster, gke-node-pools, ignition-kubernetes or
        /// agones-on-eks
        #[arg(long, value_name = "NAME")]
        module: Module,
        /// The .tfvars or .tfvars.json file that holds the module's inputs
        file: PathBuf,
    },
    /// Import every call of a supported module in a Terraform directory
    Terraform {
        /// The directory of the Terraform root module
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Set an input variable, like Terraform's -var; can be repeated
        #[arg(long = "var", value_name = "NAME=VALUE")]
        variables: Vec<String>,
        /// Read input variables from a file, like Terraform's -var-file; can be repeated
        #[arg(long = "var-file", value_name = "FILE")]
        variable_files: Vec<PathBuf>,
        /// Resolve references to resources from a state file, or from the output of
        /// `terraform show -json`
        #[arg(long, value_name = "FILE")]
        state: Option<PathBuf>,
        /// Import only the module call at this address, such as `module.workers`; can be repeated
        #[arg(long, value_name = "ADDRESS")]
        only: Vec<String>,
        /// Instead of a cluster file, print the `removed` blocks that make Terraform forget the
        /// modules
        #[arg(long, conflicts_with = "assignments")]
        removed: bool,
    },
}

#[derive(Args)]
pub(crate) struct Manifests {
    /// Write the objects that keelyard has applied from `manifests` to this new file
    #[arg(long = "manifests", value_name = "FILE")]
    pub(crate) path: Option<String>,
}
