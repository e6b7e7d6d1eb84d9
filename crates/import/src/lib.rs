//! Writes a cluster file for a running cluster, an eksctl file, or the inputs of a Terraform module.

mod budget;
mod call;
mod draft;
mod eksctl;
mod modules;
mod refusals;
mod removed;
mod running;
mod shape;
pub mod terraform;
#[cfg(test)]
mod tests;
mod tidy;
mod value;
mod yaml;

use anyhow::{Context, Result};
pub use budget::Budget;
pub use call::{Module, ModuleCall};
use draft::Draft;
pub use draft::{Assignment, Missing};
pub use eksctl::{EksctlFile, Environment, import_eksctl};
pub use removed::removed_blocks;
pub use running::{documents, import_running};

pub struct Imported {
    pub text: String,
    /// Notes on the inputs that have no setting, or that mean something else in keelyard.
    pub notes: Vec<String>,
    /// The settings that are written as `!missing`. The file fails `check` while it has any.
    pub missing: Vec<Missing>,
}

/// Translates `calls` into one cluster file, and applies `assignments` to it.
pub fn import(
    calls: &[ModuleCall],
    assignments: &[Assignment],
    budget: &Budget,
) -> Result<Imported> {
    assignments.iter().try_for_each(Assignment::check)?;
    let mut draft = Draft::new(assignments, budget);
    // For each pool in the order of the file, the call that has added it.
    let mut origins = Vec::new();
    for call in calls {
        let result = modules::translate(call, &mut draft, budget);
        budget.blame(|| call.address.clone());
        budget.verify(result.with_context(|| call.address.clone()))?;
        origins.resize(draft.pool_count(), &*call.location);
    }
    draft.finish_checked(|pool| {
        let of_pool = pool.and_then(|it| origins.get(it).copied());
        of_pool.or(calls.first().map(|it| &*it.location)).unwrap_or_default().to_owned()
    })
}
