//! Which fields of an object are ours to set, and what setting them makes of it. All of it is pure.
//!
//! What a server, a webhook or a controller has filled in is no difference, and is never stripped.

mod managers;
mod merge;
mod patch;
mod quantity;
mod renderings;
mod stated;
#[cfg(test)]
mod tests;

pub(crate) use managers::{HELM, is_set_by_hand, managers_of_spec};
pub(crate) use merge::{Merged, Omissions, Writer};
pub(crate) use patch::merge_patch;
pub use quantity::parse as parse_quantity;
pub(crate) use renderings::{purely_generated, stated_by_either};
pub(crate) use stated::{STATED, outline, stated_by_keelyard};
