//! The command line's commands, flags and arguments. The doc comments here are the help text.

#![expect(clippy::struct_excessive_bools, reason = "each is a command-line flag")]
#![expect(clippy::doc_markdown, reason = "help text is not rendered as Markdown")]

mod files;
mod import;
mod list;
mod local;

use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
pub(crate) use files::{DEFAULT_FILE, File, Files};
pub(crate) use import::{Import, ImportSource, Manifests};
use keelyard_incluster::Finalizers;
use keelyard_run::{Options, Permissions};
use keelyard_spec::RehearsalOptions;
use keelyard_spec::eks::{Arn, Region};
pub(crate) use list::{List, Place};
pub(crate) use local::{LoadImage, Logs, Rehearse, Stop};

/// Create, update and delete a Kubernetes cluster from one YAML file
#[derive(Parser)]
#[command(
    name = "keelyard",
    version,
    after_help = "To get started, run `keelyard init local` and then `keelyard apply`."
)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Log each request and each Helm run to standard error; -vv also logs retries and command
    /// lines
    #[arg(long, short, global = true, action = ArgAction::Count)]
    pub(crate) verbose: u8,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write a commented starter cluster file, and a JSON Schema for your editor
    Init(Init),
    /// Print a cluster file for a running cluster, an eksctl file or a Terraform module
    Import(Import),
    /// Check a cluster file for errors, without calling any API
    Check(Check),
    /// Print a cluster file merged with the files that it extends, and where each value comes from
    Show(File),
    /// List the clusters that keelyard has created
    List(List),
    /// Explain a rule of `check` and how to satisfy it, or list all rules
    Explain {
        /// The id of the rule, such as `unknown-key`; without it, all rules are listed
        rule: Option<String>,
    },
    #[command(flatten)]
    OnCluster(OnCluster),
    /// Run a command on a local copy of an EKS or GKE cluster, without calling the cloud
    Rehearse(Rehearse),
    /// Print an ExecCredential for kubectl; the kubeconfig of an EKS or GKE cluster runs this
    #[command(subcommand)]
    Token(Token),
    /// Manage the CAs and keys of an Ignition cluster
    #[command(subcommand)]
    Pki(Pki),
    /// Write the Ignition config for each control plane machine and each pool
    Render(Output),
    /// Print the JSON Schema of the cluster file
    Schema,
    /// Print a shell completion script
    Completions {
        /// The shell to print the script for
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command
    Man {
        /// The directory to write the man pages to
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Run a part of a local cluster that needs its own process; only keelyard calls this
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    Internal {
        /// A description that identifies the process in the output of `ps`, and is otherwise
        /// ignored
        label: Vec<String>,
    },
}

/// The commands that also work on a rehearsal.
#[derive(Subcommand)]
pub(crate) enum OnCluster {
    /// Show what `apply` would change, without changing anything
    Plan(Plan),
    /// Create or update the cluster to match the file, and wait until it is healthy
    Apply(Apply),
    /// Delete the cluster, keeping cloud disks and logs by default
    Destroy(Destroy),
    /// Show the cluster's health, versions, pools, add-ons, certificates and outputs
    Status(Status),
    /// Print a kubeconfig for the cluster, or merge it into yours
    Kubeconfig(Kubeconfig),
    /// Work with the Agones add-on
    #[command(subcommand)]
    Agones(Agones),
    /// Load the container images in an archive onto every node of a local cluster
    LoadImage(LoadImage),
    /// End all processes of a local cluster, and keep its data; `apply` starts it again
    Stop(Stop),
    /// Show or follow the logs of a local cluster's components and nodes
    Logs(Logs),
    /// Download the tools and charts that the cluster needs, so that `apply` does not have to
    FetchTools(File),
}

impl OnCluster {
    fn rehearsed(mut self, options: RehearsalOptions) -> Self {
        let rehearsal = match &mut self {
            Self::Plan(Plan { files, .. })
            | Self::Apply(Apply { files, .. })
            | Self::Status(Status { files, .. }) => &mut files.rehearsal,
            Self::Destroy(Destroy { file, .. })
            | Self::Kubeconfig(Kubeconfig { file, .. })
            | Self::Agones(Agones::Credentials(Output { file, .. }))
            | Self::LoadImage(LoadImage { file, .. })
            | Self::Stop(Stop { file, .. })
            | Self::Logs(Logs { file, .. })
            | Self::FetchTools(file) => &mut file.rehearsal,
        };
        *rehearsal = Some(options);
        self
    }
}

#[derive(Subcommand)]
pub(crate) enum Agones {
    /// Write the client certificate, key and CA certificate for calling the Agones allocator
    Credentials(Output),
}

#[derive(Args)]
pub(crate) struct Init {
    /// Where the cluster will run
    pub(crate) target: TargetName,
    #[command(flatten)]
    pub(crate) file: File,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum TargetName {
    /// Amazon EKS
    Eks,
    /// Google Kubernetes Engine
    Gke,
    /// Your own Flatcar or Fedora CoreOS machines, booted from Ignition configs
    Ignition,
    /// This Linux computer
    Local,
}

#[derive(Args)]
pub(crate) struct Check {
    #[command(flatten)]
    pub(crate) files: Files,
    /// Also run the lookups that `plan` runs, such as those of zones, instance types and versions
    #[arg(long)]
    pub(crate) online: bool,
    /// Fail on warnings as well as on errors
    #[arg(long)]
    pub(crate) strict: bool,
    /// The output format
    #[arg(long, short, default_value = "text")]
    pub(crate) output: CheckFormat,
}

#[derive(Args)]
pub(crate) struct Plan {
    #[command(flatten)]
    pub(crate) files: Files,
    /// Exit with status 3 if there are changes
    #[arg(long)]
    pub(crate) exit_code: bool,
    #[command(flatten)]
    pub(crate) scope: Scope,
    /// The output format
    #[arg(long, short, default_value = "text")]
    pub(crate) output: PlanFormat,
    /// Also save the plan to this file, for `apply --plan`
    #[arg(long, value_name = "FILE")]
    pub(crate) out: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Apply {
    #[command(flatten)]
    pub(crate) files: Files,
    /// Skip the confirmation prompt; required without a terminal
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Apply a plan saved by `plan --out` without a prompt, and stop if the changes now differ from
    /// it
    #[arg(long, value_name = "FILE")]
    pub(crate) plan: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) scope: Scope,
    /// During a drain, delete the pods whose eviction a PodDisruptionBudget blocks
    #[arg(long, conflicts_with = "no_drain")]
    pub(crate) ignore_budgets: bool,
    /// Upgrade an EKS cluster even if its upgrade insights would block that
    #[arg(long)]
    pub(crate) force_upgrade: bool,
    /// Allow the changes that the plan marks as data loss
    #[arg(long)]
    pub(crate) allow_data_loss: bool,
    /// Allow removing nodes whose pods cannot run on any other node
    #[arg(long)]
    pub(crate) allow_outage: bool,
    #[command(flatten)]
    pub(crate) overrides: Overrides,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Overrides {
    /// Allow ending matches (Agones GameServers that are Allocated or Reserved) instead of waiting
    #[arg(long)]
    pub(crate) end_matches: bool,
    /// Remove finalizers from objects that are stuck in Terminating; what they guard is left behind
    #[arg(long)]
    pub(crate) strip_finalizers: bool,
}

impl From<Overrides> for Options {
    fn from(Overrides { end_matches, strip_finalizers }: Overrides) -> Self {
        Self {
            permissions: Permissions { end_matches, ..Permissions::default() },
            finalizers: if strip_finalizers { Finalizers::Strip } else { Finalizers::Wait },
            ..Self::default()
        }
    }
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Scope {
    /// Skip namespaces, Secrets, manifests and charts, and do not wait for nodes to become Ready
    #[arg(long)]
    pub(crate) cloud_only: bool,
    /// Remove nodes without evicting their pods first
    #[arg(long)]
    pub(crate) no_drain: bool,
    /// Take over existing resources that the file names but keelyard did not create
    #[arg(long)]
    pub(crate) adopt: bool,
    /// Update unpinned node images, add-ons and charts
    #[arg(long)]
    pub(crate) update: bool,
}

impl From<Scope> for keelyard_run::Scope {
    fn from(Scope { cloud_only, no_drain, adopt, update }: Scope) -> Self {
        Self { cloud_only, no_drain, adopt, update }
    }
}

#[derive(Args)]
pub(crate) struct Destroy {
    #[command(flatten)]
    pub(crate) file: File,
    /// Skip the confirmation prompt; required without a terminal
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Do not uninstall charts or delete objects inside the cluster first
    #[arg(long)]
    pub(crate) cloud_only: bool,
    /// Also delete the CAs and other keys of an Ignition cluster
    #[arg(long)]
    pub(crate) delete_keys: bool,
    /// Also delete the cluster's disks and logs, and anything else that the plan marks as data loss
    #[arg(long)]
    pub(crate) allow_data_loss: bool,
    #[command(flatten)]
    pub(crate) overrides: Overrides,
}

#[derive(Subcommand)]
pub(crate) enum Pki {
    /// Create the cluster's CAs and other keys in the state directory; run this once per cluster
    Init(File),
}

#[derive(Args)]
pub(crate) struct Output {
    #[command(flatten)]
    pub(crate) file: File,
    /// The directory to write the files to
    #[arg(long, value_name = "DIR")]
    pub(crate) out: PathBuf,
}

#[derive(Args)]
pub(crate) struct Status {
    #[command(flatten)]
    pub(crate) files: Files,
    /// The output format
    #[arg(long, short, default_value = "text")]
    pub(crate) output: Format,
}

#[derive(Args)]
pub(crate) struct Kubeconfig {
    #[command(flatten)]
    pub(crate) file: File,
    /// Add the cluster to your kubeconfig and make it the current context, instead of printing it
    #[arg(long)]
    pub(crate) merge: bool,
}

#[derive(Subcommand)]
pub(crate) enum Token {
    /// Print a token for Amazon EKS, using the AWS SDK's default credential chain
    Eks {
        /// The AWS region of the cluster
        #[arg(long)]
        region: Region,
        /// The name of the EKS cluster
        #[arg(long)]
        cluster: String,
        /// An IAM role to assume before creating the token
        #[arg(long, value_name = "ARN")]
        role_arn: Option<Arn>,
        /// The external ID that the role's trust policy requires
        #[arg(long, value_name = "ID", requires = "role_arn", allow_hyphen_values = true)]
        external_id: Option<String>,
    },
    /// Print a token for Google Kubernetes Engine, using Application Default Credentials
    Gke,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// Plain text, for people
    Text,
    /// JSON, for scripts
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum PlanFormat {
    /// Plain text, for people
    Text,
    /// JSON, for scripts
    Json,
    /// Markdown, for a pull request comment
    Markdown,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum CheckFormat {
    /// Plain text, for people
    Text,
    /// JSON, for scripts
    Json,
    /// GitHub Actions annotations, which appear on the pull request
    Github,
}
