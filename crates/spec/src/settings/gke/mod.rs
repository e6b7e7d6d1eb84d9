//! The settings that apply only to GKE.

pub mod capacity;
mod cluster;
mod identity;
mod maintenance;
mod names;
mod pool;

pub use cluster::{Address, Channel, Gke, Scope, ServiceAccount, Timeouts, Vpc};
pub use identity::WorkloadIdentity;
pub use maintenance::{Day, Maintenance, TimeOfDay};
pub use names::{Location, Project, Reference};
pub use pool::{Gpu, LocationPolicy, Pool};
