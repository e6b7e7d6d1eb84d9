//! What needs consent of its own. Each refusal leaves the very same object, and has a near miss that passes.

mod accidents;
mod charts;
mod destroy;
mod files;
mod matches;
mod nodes;
mod objects;
mod outages;
mod places;
mod protection;

use super::APPLY;
use super::fixtures::{CLAIM_SPEC, LOSE, claim, config_map, crd, stateful_set};
