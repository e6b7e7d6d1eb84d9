//! The EKS target. It stores no state, and finds the resources that it owns by their tags.

mod access;
mod account;
mod clients;
mod discovery;
mod errors;
mod import;
mod inventory;
mod kinds;
mod lock;
mod lookup;
mod names;
mod prices;
mod readiness;
mod secrets;
mod status;
mod tags;
mod target;
mod token;
mod transport;
mod user_data;
mod wanted;

pub use access::{Access, AssumedRole, Mfa};
pub use import::import;
pub use inventory::clusters;
pub use target::Eks;
pub use token::token;
