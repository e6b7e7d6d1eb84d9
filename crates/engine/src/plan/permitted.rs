//! Whether a resource may be created, replaced or adopted.

use super::{Instance, Refusal};
use crate::{Diff, DisplayValue, Effect, Key, Ownership};

pub(super) fn check_creatable(key: &Key, diff: &Diff) -> Result<(), Refusal> {
    let refusal = diff
        .creation_blocker
        .clone()
        .map(|reason| Refusal::Uncreatable { key: key.clone(), reason });
    refusal.map_or(Ok(()), Err)
}

pub(super) fn check_replaceable(
    key: &Key,
    instance: &Instance,
    diff: &Diff,
) -> Result<(), Refusal> {
    for field in &diff.fields {
        if let Effect::Forbidden(remedy) = &field.effect {
            let (field, remedy) = (Box::new(field.clone()), remedy.clone());
            return Err(Refusal::Forbidden { key: key.clone(), field, remedy });
        }
    }
    check_adoptable(key, instance, diff)
}

/// An adoption must not replace a resource, terminate nodes or revoke access, because the user
/// expects the adopted cluster to keep running.
pub(super) fn check_adoptable(key: &Key, instance: &Instance, diff: &Diff) -> Result<(), Refusal> {
    let is_in_place = diff.is_in_place();
    let touches_nodes =
        diff.consequences.terminate_nodes() || diff.consequences_in_place.terminate_nodes();
    if instance.ownership == Ownership::Ours
        || is_in_place && !touches_nodes && !diff.revokes_access
    {
        return Ok(());
    }
    let fields = diff.fields.iter().filter(|it| match (is_in_place, touches_nodes) {
        (false, _) => it.effect != Effect::InPlace,
        (true, true) => true,
        (true, false) => it.to == DisplayValue::UNSET,
    });
    Err(Refusal::NotAdoptable { key: key.clone(), fields: fields.cloned().collect() })
}
