//! The logic of `plan`, `apply` and `destroy`: describe, observe, plan, assess, prompt and act.
//!
//! This crate prints nothing and parses no arguments. Its caller passes it [`Options`] and a
//! [`Host`].

mod account;
mod agones;
mod apply;
mod approval;
mod assess;
mod consent;
mod destroy;
mod file;
mod guards;
mod host;
mod host_problem;
mod options;
mod proposal;
mod round;
mod run;
mod saved;
mod secrets;
mod settings;
mod step_guard;
mod stop;
mod uncompared;
mod upgrade_steps;

pub use account::{Intent, check_account};
pub use apply::{Applied, Prepared};
pub use consent::Consent;
pub use destroy::{Destroyed, destroy};
pub use file::CheckedFile;
pub use host::{Host, Interrupt, Reporter};
pub use options::{Options, Permissions, Scope};
pub use proposal::{Planned, Proposal, plan};
pub use round::StopReason;
pub use saved::SavedPlan;
pub use stop::stop;
pub use uncompared::Uncompared;
pub use upgrade_steps::UpgradeStep;
