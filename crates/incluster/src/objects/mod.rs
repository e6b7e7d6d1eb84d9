//! Namespaces, Secrets and manifests.
//!
//! All are written with server-side apply, so fields that other clients add to an object are left
//! alone.

mod address;
mod category;
mod compare;
mod desired;
mod duplicates;
mod kind;
mod list;
mod live;
mod prerequisites;
mod rejection;
mod retention;
mod scaling;
mod schema;

pub(crate) use address::{Address, crd_id, namespace_id};
pub use category::key_of;
pub(crate) use category::{Category, is_built_in_cluster_kind, is_crd, is_custom_group};
pub(crate) use compare::{Update, remove_nulls, scale_down};
pub(crate) use desired::{ApplyOrder, DesiredObject, all as desired_objects, encode_string_data};
pub(crate) use kind::{Objects, await_established};
pub use live::is_ours;
pub(crate) use live::{metadata_of, true_conditions};
pub(crate) use prerequisites::Prerequisite;
pub(crate) use retention::{CreatedFor, RESOURCE_POLICY, StillDesired, is_kept, record_release_in};
pub(crate) use scaling::{ScaleTargets, end_of_ordinals, with_replicas_of};
