//! Refuses dangerous changes unless their flag is given. Only the consequences of a change decide
//! this.

use std::collections::BTreeSet;

use keelyard_engine::{Change, Consequence};
use keelyard_incluster::summarize_names;
use keelyard_redact::printable;

use crate::Permissions;
use crate::run::Run;

#[derive(Clone, Copy, Default)]
pub(crate) struct Guards {
    pub(crate) permissions: Permissions,
    pub(crate) may_skip_drains: bool,
    pub(crate) protection: Option<Protection>,
}

/// Who controls a cluster's deletion protection.
#[derive(Clone, Copy)]
pub(crate) enum Protection {
    SetByFile,
    /// The file is a stack on a cluster that it does not own.
    SetByOwner,
}

impl Protection {
    pub(crate) fn how_to_disable(self) -> &'static str {
        match self {
            Self::SetByFile => "apply `deletionProtection: false` first, with no other change",
            Self::SetByOwner => "the cluster's owner must turn it off first",
        }
    }
}

impl Run {
    pub(crate) async fn guards(&self) -> anyhow::Result<Guards> {
        let options = self.options();
        Ok(Guards {
            permissions: options.permissions,
            may_skip_drains: options.scope.no_drain,
            protection: self.protection().await?,
        })
    }
}

impl Guards {
    /// Gives every reason to refuse `changes`, so that the user can add all the necessary flags at
    /// once.
    pub(crate) fn refusal<'a>(self, changes: impl Iterator<Item = &'a Change>) -> Option<String> {
        let [mut data, mut outages, mut matches, mut possible_matches, mut others] =
            [const { BTreeSet::new() }; 5];
        for Change { key, consequences, .. } in changes {
            for consequence in consequences.iter() {
                match consequence {
                    Consequence::DeletesData { what, .. } => data.insert(format!("{key}: {what}")),
                    Consequence::CausesOutage { what, .. } => {
                        outages.insert(format!("{key}: {what}"))
                    }
                    Consequence::EndsMatch(server) => matches.insert(server.clone()),
                    Consequence::MayEndMatches(why) => possible_matches.insert(why.clone()),
                    Consequence::CannotDrain(why) => others.insert(format!(
                        "{key} would lose nodes, which cannot be drained: {why}. To remove them \
                         without a drain, add `--cloud-only --no-drain`"
                    )),
                    Consequence::LocksOutCaller(caller) => others.insert(format!(
                        "{key}: {caller} would not be an administrator of the cluster, and these are its credentials. Give it `level: admin` for the whole cluster, or apply as another administrator"
                    )),
                    Consequence::SkipsDrain(why) if !self.may_skip_drains => {
                        others.insert(format!("{key} would lose nodes, {why}; add `--no-drain`"))
                    }
                    _ => false,
                };
            }
        }
        let mut reasons = Vec::from_iter(others);
        for (harms, is_allowed, harm, flag) in [
            (data, self.permissions.data_loss, "lose data", "--allow-data-loss"),
            (outages, self.permissions.outage, "cause an outage", "--allow-outage"),
        ] {
            let remedy = match (self.protection, is_allowed) {
                _ if harms.is_empty() => continue,
                (Some(protection), _) => format!(
                    "The cluster has deletion protection, so no flag allows this; {}.",
                    protection.how_to_disable()
                ),
                (None, false) => format!("If you intend this, add `{flag}`."),
                (None, true) => continue,
            };
            let list = harms.iter().map(|it| printable(it)).collect::<Vec<_>>().join("\n  ");
            reasons.push(format!("the changes would {harm}:\n  {list}\n{remedy}"));
        }
        if !self.permissions.end_matches {
            reasons.extend((!matches.is_empty()).then(|| {
                let servers = summarize_names(&Vec::from_iter(matches));
                format!(
                    "the changes would end the matches on {servers}; wait until they are over, \
                     or add `--end-matches`"
                )
            }));
            reasons.extend(possible_matches.first().map(|why| {
                format!(
                    "cannot see whether matches are running: {why}. To end any that are, add \
                     `--end-matches`"
                )
            }));
        }
        (!reasons.is_empty()).then(|| reasons.join("\n"))
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use keelyard_engine::{Action, DisplayValue, Effect, FieldChange, Key};

    use super::*;

    pub(crate) fn change(
        action: Action,
        kind: &'static str,
        consequences: &[Consequence],
    ) -> Change {
        Change {
            action,
            key: Key { kind, name: "x".to_owned() },
            generation: None,
            fields: Vec::new(),
            objects: Vec::new(),
            consequences: consequences.iter().cloned().collect(),
            order: None,
        }
    }

    type Grant = fn(&mut Guards);

    fn harms(text: &str) -> [(Consequence, Grant); 5] {
        let text = || text.to_owned();
        [
            (Consequence::DeletesData { id: text(), what: text() }, |it| {
                it.permissions.data_loss = true;
            }),
            (Consequence::CausesOutage { workload: None, what: text() }, |it| {
                it.permissions.outage = true;
            }),
            (Consequence::EndsMatch(text()), |it| it.permissions.end_matches = true),
            (Consequence::MayEndMatches(text()), |it| it.permissions.end_matches = true),
            (Consequence::SkipsDrain(text()), |it| it.may_skip_drains = true),
        ]
    }

    #[test]
    fn each_harm_needs_its_own_flag_regardless_of_kind_action_and_text() {
        let actions = [Action::Create, Action::Update, Action::Replace, Action::Delete];
        for (kind, text) in [("pool", "data loss"), ("node-group", ""), ("", "nothing is lost")] {
            for (action, (harm, own)) in
                actions.into_iter().flat_map(|it| harms(text).map(|harm| (it, harm)))
            {
                let changes = [change(action, kind, &[harm])];
                let mut granted = Guards::default();
                own(&mut granted);
                assert_eq!(granted.refusal(changes.iter()), None);

                let Guards { permissions, may_skip_drains, .. } = granted;
                let permissions = Permissions {
                    data_loss: !permissions.data_loss,
                    outage: !permissions.outage,
                    end_matches: !permissions.end_matches,
                };
                let all_others =
                    Guards { permissions, may_skip_drains: !may_skip_drains, protection: None };
                assert!(all_others.refusal(changes.iter()).is_some(), "{changes:?}");
            }
        }
    }

    #[test]
    fn text_that_only_sounds_harmful_needs_no_flag() {
        let mut harmless = change(
            Action::Delete,
            "pool",
            &[Consequence::DiscardsEmptyDir("data loss".to_owned())],
        );
        harmless.fields.push(FieldChange {
            path: "taints".to_owned(),
            from: DisplayValue::UNSET,
            to: DisplayValue::text("a=b:NoExecute"),
            effect: Effect::Replace,
        });
        assert_eq!(
            Guards { protection: Some(Protection::SetByFile), ..Guards::default() }
                .refusal([harmless].iter()),
            None
        );
    }

    #[test]
    fn deletion_protection_overrides_the_flags_for_data_loss_and_outages() {
        for (harm, grant) in harms("").into_iter().take(2) {
            let mut guards =
                Guards { protection: Some(Protection::SetByFile), ..Guards::default() };
            grant(&mut guards);
            let refusal = guards.refusal([change(Action::Delete, "any", &[harm])].iter()).unwrap();
            assert!(refusal.contains("deletionProtection"), "{refusal}");
        }
    }
}
