//! The GKE target. It stores no state, and finds its resources by their ownership labels. A resource
//! that cannot have labels carries them in its description.

mod account;
mod agones;
mod channel;
mod client;
mod credentials;
mod dependents;
mod endpoint;
mod errors;
mod failure_causes;
mod import;
mod inventory;
mod kinds;
mod kubernetes;
mod labels;
mod live_cluster;
mod lookup;
mod method;
mod names;
mod oauth;
mod operations;
mod prices;
mod project;
mod quota;
mod region;
mod secrets;
mod status;
mod target;
mod unmanaged;
mod version;
mod wanted;

pub use credentials::token;
pub use import::import;
pub use inventory::clusters;
pub use target::Gke;
