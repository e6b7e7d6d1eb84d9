//! Reads the secrets that the file keeps in its cloud, and requires those that an apply needs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use keelyard_spec::contents::SecretUse;
use keelyard_spec::{SecretSource, Severity};
use keelyard_target::{StoredSecret, Target};

use crate::{CheckedFile, Intent, Reporter, Scope};

impl CheckedFile {
    /// A plan does without the secrets that its credentials may not read.
    pub(crate) async fn read_secrets(
        &mut self,
        target: &dyn Target,
        scope: Scope,
        intent: Intent,
        reporter: &dyn Reporter,
    ) -> Result<()> {
        let (secrets, mut lacking) = (&mut self.contents.secrets, self.cluster.secret_uses());
        lacking.retain(|it| {
            secrets.get(it.source).is_none() && !(scope.cloud_only && it.is_in_cluster())
        });
        let locations: BTreeSet<_> =
            lacking.iter().filter_map(|it| Some(&it.source.in_cloud()?.location)).collect();
        let reads = locations.into_iter().map(async |location| {
            let stored = target.read_secret(location).await;
            anyhow::Ok((location, stored.with_context(|| format!("cannot read {location}"))?))
        });
        let stored: BTreeMap<_, _> = try_join_all(reads).await?.into_iter().collect();

        let if_denied = if intent == Intent::Write { Severity::Error } else { Severity::Warning };
        let mut findings = Vec::new();
        for at @ SecretUse { source, .. } in lacking {
            let SecretSource::Cloud(secret) = source else {
                // `check` has already said why.
                let finding = at.unavailable(Severity::Error, format!("cannot read {source}"));
                findings.extend((intent == Intent::Write).then_some(finding));
                continue;
            };
            let unreadable = |why| format!("cannot read {}: {why}", secret.location);
            findings.extend(match &stored[&secret.location] {
                StoredSecret::Found(content) => {
                    let refusal = secrets.add_from_cloud(at, secret, content).err();
                    refusal.map(|message| at.unavailable(Severity::Error, message))
                }
                StoredSecret::Denied(why) => Some(at.unavailable(if_denied, unreadable(why))),
                StoredSecret::Missing(why) => {
                    Some(at.unavailable(Severity::Error, unreadable(why)))
                }
            });
        }
        self.show(findings, reporter)
    }
}
