//! The cluster file: its types, its reader and its schema. Nothing here uses the network.

mod budget;
pub mod contents;
mod diagnostic;
mod layers;
mod misindented;
mod misplaced_references;
pub mod missing;
pub mod names;
mod outline;
pub mod outputs;
mod read;
mod rehearsal;
pub mod rules;
mod settings;
pub mod shape;
mod source;
mod unsupported;
mod upgrade_step;
pub mod yaml;

pub use diagnostic::{Diagnostic, Diagnostics, Severity, quoted};
pub use layers::{Sources, is_opaque};
pub use outline::Outline;
pub use read::{Map, Narrowed, Tracked, closest, is_typo_of};
pub use rehearsal::{Labels, Rehearsal, RehearsalOptions, placeholder as rehearsal_placeholder};
pub use settings::*;
pub use source::{Position, Source, Span, Spanned, path_name};
pub use yaml::go_integer;

/// The maximum size of a cluster file or a values file, in bytes.
pub const MAX_FILE_SIZE: usize = 4 << 20;
