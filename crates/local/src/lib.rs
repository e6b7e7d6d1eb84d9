//! A Kubernetes cluster on this Linux machine.
//!
//! The control plane is four ordinary processes that run as the user. Each node is a process tree
//! in its own namespaces, attached to a bridge. A controller provides volumes and load
//! balancers. Whatever needs root or a separate process is done by a helper, which is keelyard
//! started again: see [`internal`].

#![cfg(target_os = "linux")]

mod api;
mod context;
mod controller;
mod disk;
mod images;
mod internal;
mod inventory;
mod kinds;
mod layout;
mod log;
mod node;
mod process;
mod root;
mod routes;
mod slow;
mod state;
mod status;
mod stop;
mod system;
mod target;
mod toolchain;
mod volume;

pub use internal::run_internal;
pub use inventory::clusters;
pub use target::Local;
