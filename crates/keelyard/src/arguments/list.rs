//! The arguments of `list`.

use clap::{Args, Subcommand};
use keelyard_spec::eks::Region;
use keelyard_spec::gke::Project;

use super::Format;

#[derive(Args)]
pub(crate) struct List {
    #[command(subcommand)]
    pub(crate) place: Place,
    /// The output format
    #[arg(long, short, global = true, default_value = "text")]
    pub(crate) output: Format,
}

#[derive(Subcommand)]
pub(crate) enum Place {
    /// List the clusters in some regions of an AWS account
    Eks {
        /// The regions to look in
        #[arg(long, required = true, num_args = 1.., value_delimiter = ',')]
        region: Vec<Region>,
    },
    /// List the clusters in every location of a Google Cloud project
    Gke {
        /// The ID of the project
        #[arg(long)]
        project: Project,
    },
    /// List the clusters on this computer
    Local,
}
