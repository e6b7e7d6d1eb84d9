//! IAM bindings that belong to one cluster.
//!
//! A binding has no labels, and other clusters or people may give the same member the same role. So
//! each of these has a condition of its own, whose title names its owner. IAM keeps it apart from all
//! others, and removing it revokes none of theirs.

use google_cloud_iam_v1::model::{Binding, Policy};
use google_cloud_type::model::Expr;
use jiff::{SignedDuration, Timestamp};
use keelyard_cloud::tags::OWNER;
use keelyard_spec::names::fingerprint;

use crate::names::Names;

/// A condition that ends soon after this time always holds. It is the start of the year 9000.
const FAR_FUTURE: Timestamp = Timestamp::constant(221_845_392_000, 0);

/// One member in one of the cluster's bindings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Grant {
    pub(super) purpose: Purpose,
    pub(super) role: String,
    pub(super) member: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Pods,
    Users,
    Administrators,
    /// The binding grants nothing. It records that the member has a binding on the service account
    /// with this email address, which could not be found otherwise.
    RecordOf(String),
}

impl Purpose {
    /// Running clusters are found by these titles, so they must never change.
    fn condition(&self, names: &Names) -> Expr {
        let granted = format!("Granted for the cluster {} in {}", names.cluster, names.location);
        let (word, description, around) = match self {
            Self::Pods => ("pods", granted, FAR_FUTURE),
            Self::Users => ("users", granted, FAR_FUTURE),
            Self::Administrators => ("administrators", granted, FAR_FUTURE),
            Self::RecordOf(email) => ("record", email.clone(), Timestamp::UNIX_EPOCH),
        };
        let title = format!("{OWNER}={} {word}", names.owner);
        // Google calls a title purely informational, so each condition also has its own expression.
        // Seven digits of the hash span less than nine years.
        let seconds = i64::from_str_radix(&fingerprint(format!("{title} {description}"), 7), 16);
        let end = around + SignedDuration::from_secs(seconds.unwrap_or_default());
        let expression = format!("request.time < timestamp('{end}')");
        Expr::new().set_title(title).set_description(description).set_expression(expression)
    }

    fn of(binding: &Binding, names: &Names) -> Option<Self> {
        let condition = binding.condition.as_ref()?;
        let record = Self::RecordOf(condition.description.clone());
        let mut all = [Self::Pods, Self::Users, Self::Administrators, record].into_iter();
        all.find(|it| it.condition(names).title == condition.title)
    }
}

/// The cluster's grants in `policy`.
pub(super) fn all(policy: &Policy, names: &Names) -> Vec<Grant> {
    let ours = policy.bindings.iter().filter_map(|it| Some((it, Purpose::of(it, names)?)));
    let grants = ours.flat_map(|(Binding { role, members, .. }, purpose)| {
        let grant = move |member: &String| Grant {
            purpose: purpose.clone(),
            role: role.clone(),
            member: member.clone(),
        };
        members.iter().map(grant)
    });
    grants.collect()
}

/// Makes `wanted` the cluster's only grants to the members that `is_affected` selects.
pub(super) fn replace(
    policy: &mut Policy,
    names: &Names,
    is_affected: impl Fn(&str) -> bool,
    wanted: &[Grant],
) {
    for binding in &mut policy.bindings {
        let Some(purpose) = Purpose::of(binding, names) else { continue };
        let is_wanted = |member: &str| {
            let mut same =
                wanted.iter().filter(|it| (&it.purpose, &it.role) == (&purpose, &binding.role));
            same.any(|it| it.member == member)
        };
        binding.members.retain(|member| !is_affected(member) || is_wanted(member));
    }
    let held = all(policy, names);
    for Grant { purpose, role, member } in wanted.iter().filter(|it| !held.contains(it)) {
        let is_same = |it: &&mut Binding| {
            it.role == *role && Purpose::of(it, names).as_ref() == Some(purpose)
        };
        match policy.bindings.iter_mut().find(is_same) {
            Some(binding) => binding.members.push(member.clone()),
            None => policy.bindings.push(
                Binding::new()
                    .set_role(role)
                    .set_members([member])
                    .set_condition(purpose.condition(names)),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_conditions_have_the_same_expression_and_only_a_record_has_expired() {
        let mut expressions = HashSet::new();
        for cluster in ["dev", "prod"] {
            let names = Names::of_live("demo-project", "us-west1", cluster);
            let [first, second] = ["a", "b"].map(|it| Purpose::RecordOf(it.to_owned()));
            for purpose in [Purpose::Pods, Purpose::Users, Purpose::Administrators, first, second] {
                let expression = purpose.condition(&names).expression;
                let decade = if matches!(purpose, Purpose::RecordOf(_)) { 197 } else { 900 };
                assert!(expression.starts_with(&format!("request.time < timestamp('{decade}")));
                assert!(expressions.insert(expression));
            }
        }
    }
}
