//! What a plan could not compare, because it lacks a secret or the right to write.

use keelyard_addons::ValuesFrom;
use keelyard_engine::{Consequence, Key, Plan};
use keelyard_incluster::summarize_names;
use keelyard_spec::contents::{SecretUse, SecretUser};

use crate::Proposal;
use crate::run::Run;

/// A resource whose change may differ from the plan when it is applied with every secret and right.
#[derive(Clone, Debug)]
pub struct Uncompared {
    pub key: Key,
    pub reason: String,
}

impl Run {
    pub(crate) fn uncompared(&self, plan: &Plan) -> Vec<Uncompared> {
        let Some(file) = self.file() else { return Vec::new() };
        let mut all = Vec::new();
        let mut add = |kind, name: &str, reason| {
            all.push(Uncompared { key: Key { kind, name: name.to_owned() }, reason });
        };
        let lacks =
            |place: &str, source: &str| format!("`{place}` needs {source}, which was not read");
        let mut values: Vec<(_, _, &ValuesFrom)> =
            self.addons.managed.iter().map(|it| ("addon", &it.name, &it.values_from)).collect();
        if !self.options().scope.cloud_only {
            for SecretUse { user, source, .. } in self.cluster.secret_uses() {
                if let SecretUser::Secret { namespace, name, key } = user
                    && file.contents.secrets.get(source).is_none()
                {
                    add("secret", &format!("{namespace}/{name}"), lacks(key, &source.to_string()));
                }
            }
            values.extend(
                self.addons.releases.iter().map(|it| ("release", &it.name, &it.values_from)),
            );
        }
        for (kind, name, values_from) in values {
            for (path, source) in values_from.unread_secrets() {
                add(kind, name, lacks(&path.to_string(), source));
            }
        }
        for change in &plan.changes {
            for consequence in change.consequences.iter() {
                if let Consequence::NotValidated(reason) = consequence {
                    add(change.key.kind, &change.key.name, reason.clone());
                }
            }
        }
        all
    }
}

impl Proposal {
    /// Each reason for which something was not compared, with the resources that it applies to.
    pub fn uncompared_by_reason(&self) -> Vec<(String, &str)> {
        let mut reasons = Vec::<(Vec<String>, &str)>::new();
        for Uncompared { key, reason } in &self.uncompared {
            match reasons.iter_mut().find(|(_, known)| known == reason) {
                Some((keys, _)) => keys.push(key.to_string()),
                None => reasons.push((vec![key.to_string()], reason)),
            }
        }
        reasons.into_iter().map(|(keys, reason)| (summarize_names(&keys), reason)).collect()
    }
}
