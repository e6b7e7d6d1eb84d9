//! A Kubernetes cluster on this Linux machine.
//!
//! The control plane is four ordinary processes that run as the user. Each node is a process tree
//! in its own namespaces, attached to a bridge. Whatever needs root or a separate process is done
//! by a helper, which is keelyard started again: see [`internal`].

#![cfg(target_os = "linux")]

mod api;
mod context;
mod images;
mod internal;
mod kinds;
mod layout;
mod node;
mod process;
mod root;
mod slow;
mod state;
mod status;
mod target;
mod toolchain;

pub use internal::run_internal;
pub use status::clusters;
pub use target::Local;
