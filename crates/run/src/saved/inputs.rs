//! The hash of everything that the user has given a plan, since a plan does not show all of it.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use anyhow::{Context, Result};
use aws_lc_rs::pbkdf2::{PBKDF2_HMAC_SHA256, derive};
use serde_json::{Value, json};

use crate::run::Run;

/// The inputs include secrets, so they are hashed as slowly as a password to resist guessing.
const ITERATIONS: NonZeroU32 = NonZeroU32::new(600_000).unwrap();

/// The sources of the secrets that `run` has not read.
pub(super) fn unread_secrets(run: &Run) -> BTreeSet<String> {
    let Some(file) = run.file() else { return BTreeSet::new() };
    let sources = file.cluster.secret_uses().into_iter().map(|it| it.source);
    sources.filter(|it| file.contents.secrets.get(it).is_none()).map(ToString::to_string).collect()
}

/// The hash leaves out the secrets whose sources are in `unread`.
pub(super) fn hash(run: &Run, salt: &str, unread: &BTreeSet<String>) -> Result<String> {
    let file = run.file().context("only an apply has a saved plan")?;
    let sources = file.cluster.secret_uses().into_iter().map(|it| it.source);
    let secrets = (sources.filter(|it| !unread.contains(&it.to_string())))
        .map(|it| file.contents.secrets.get(it).map(hex::encode));
    let charts = run.addons.releases.iter().map(|release| release.source.identity());
    let mut inputs = vec![
        file.sources.meaning(),
        secrets.collect(),
        file.contents.manifests.iter().map(|it| it.object.clone()).collect(),
        json!(file.contents.values),
        charts.collect::<Result<_>>()?,
    ];
    inputs.extend(file.contents.policies.values().map(|statements| json!(statements)));
    let (mut inputs, mut hash) = (Value::from(inputs), [0; 32]);
    inputs.sort_all_objects();
    derive(
        PBKDF2_HMAC_SHA256,
        ITERATIONS,
        salt.as_bytes(),
        inputs.to_string().as_bytes(),
        &mut hash,
    );
    Ok(hex::encode(hash))
}
