//! Compares two inline policies statement by statement.

use std::collections::BTreeMap;

use keelyard_cloud::sorted;
use keelyard_engine::{Diff, DisplayValue, Effect};
use serde_json::Value;

use crate::kinds::trust_policy::as_list;

const PATH: &str = "inlinePolicy";

/// What a statement means. IAM may reorder a document, and takes one value for a list of one.
#[derive(PartialEq)]
struct Statement {
    id: Option<String>,
    /// The sorted values of each element. A condition's element is `Condition.OPERATOR.KEY`.
    elements: BTreeMap<String, Vec<String>>,
}

impl Statement {
    fn of(statement: &Value) -> Self {
        let members = |value: &Value| value.as_object().cloned().unwrap_or_default();
        let texts = |value: &Value| {
            let text = |it: &Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
            sorted(as_list(value).iter().map(text))
        };
        let mut elements = BTreeMap::new();
        for (name, value) in members(statement).iter().filter(|(name, _)| *name != "Sid") {
            if name != "Condition" {
                elements.insert(name.clone(), texts(value));
            }
            for (operator, by_key) in members(value) {
                let by_key = members(&by_key).into_iter();
                elements.extend(
                    by_key.map(|(key, it)| (format!("{name}.{operator}.{key}"), texts(&it))),
                );
            }
        }
        Self { id: statement["Sid"].as_str().map(str::to_owned), elements }
    }

    fn path(&self) -> String {
        self.id.as_ref().map_or(PATH.to_owned(), |id| format!("{PATH}[{id}]"))
    }

    /// For example, `Allow s3:GetObject on arn:aws:s3:::assets/*`.
    fn sentence(&self) -> String {
        let words = [
            ("Effect", ""),
            ("Action", ""),
            ("NotAction", "all but "),
            ("Resource", "on "),
            ("NotResource", "on all but "),
        ];
        let clauses = words.into_iter().filter_map(|(element, word)| {
            Some(format!("{word}{}", self.elements.get(element)?.join(", ")))
        });
        let conditions = self.elements.iter().filter_map(|(element, values)| {
            let (operator, key) = element.strip_prefix("Condition.")?.split_once('.')?;
            Some(format!("if {key} {operator} {}", values.join(" or ")))
        });
        clauses.chain(conditions).collect::<Vec<_>>().join(" ")
    }

    /// Records each value that one element gains or loses.
    fn diff_from(&self, old: &Self, diff: &mut Diff) {
        for element in sorted(old.elements.keys().chain(self.elements.keys())) {
            let path = format!("{}.{element}", self.path());
            let [from, to] =
                [old, self].map(|it| it.elements.get(&element).cloned().unwrap_or_default());
            from.iter().filter(|it| !to.contains(it)).for_each(|it| diff.revoke(&path, it));
            to.iter().filter(|it| !from.contains(it)).for_each(|it| added(&path, it, diff));
        }
    }
}

fn added(path: &str, what: &str, diff: &mut Diff) {
    diff.changed(path, DisplayValue::UNSET, DisplayValue::text(what), Effect::InPlace);
}

/// The statements of a policy document.
pub(super) fn of(policy: Option<&Value>) -> &[Value] {
    policy.map_or(&[], |it| as_list(&it["Statement"]))
}

pub(super) fn is_same(one: &Value, other: &Value) -> bool {
    Statement::of(one) == Statement::of(other)
}

pub(super) fn diff(live: &[Value], wanted: &[Value]) -> Diff {
    let [live, wanted] =
        [live, wanted].map(|all| all.iter().map(Statement::of).collect::<Vec<_>>());
    let has_id_of = |one: &Statement, other: &Statement| one.id.is_some() && one.id == other.id;
    let mut diff = Diff::default();
    for old in live.iter().filter(|old| !wanted.iter().any(|it| it == *old || has_id_of(it, old))) {
        diff.revoke(&old.path(), old.sentence());
    }
    for new in wanted.iter().filter(|it| !live.contains(it)) {
        match live.iter().find(|old| has_id_of(new, old)) {
            Some(old) => new.diff_from(old, &mut diff),
            None => added(&new.path(), &new.sentence(), &mut diff),
        }
    }
    diff
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lines(live: &Value, wanted: &Value) -> Vec<String> {
        let fields = diff(as_list(live), as_list(wanted)).into_fields();
        fields.iter().map(|it| format!("{}: {}", it.path, it.sides().join(" → "))).collect()
    }

    #[test]
    fn a_policy_that_iam_has_rewritten_is_unchanged() {
        let live = json!([
            {"Effect": "Deny", "Action": "s3:*", "Resource": "*", "Condition": {"Bool": {"aws:SecureTransport": false}}},
            {"Resource": "*", "Action": ["s3:B", "s3:A"], "Effect": "Allow"},
        ]);
        let wanted = json!([
            {"Effect": "Allow", "Action": ["s3:A", "s3:B"], "Resource": ["*"]},
            {"Effect": "Deny", "Action": ["s3:*"], "Resource": "*", "Condition": {"Bool": {"aws:SecureTransport": ["false"]}}},
        ]);
        assert_eq!(lines(&live, &wanted), [""; 0]);
    }

    #[test]
    fn only_the_statements_that_change_are_shown() {
        let same = json!({"Effect": "Allow", "Action": "sqs:*", "Resource": "*"});
        let live = json!([
            same,
            {"Sid": "Assets", "Effect": "Allow", "Action": ["s3:Get", "s3:List"], "Resource": "*"},
            {"Effect": "Allow", "NotAction": "iam:*", "Resource": "*"},
        ]);
        let wanted = json!([
            {"Effect": "Deny", "Action": "s3:*", "NotResource": "arn:a", "Condition": {"Null": {"k": "true"}}},
            {"Sid": "Assets", "Effect": "Allow", "Action": ["s3:Get", "s3:Put"], "Resource": "*"},
            same,
        ]);
        let expected = [
            "inlinePolicy: Allow all but iam:* on * → (none)",
            "inlinePolicy: (none) → Deny s3:* on all but arn:a if k Null true",
            "inlinePolicy[Assets].Action: s3:List → (none)",
            "inlinePolicy[Assets].Action: (none) → s3:Put",
        ];
        assert_eq!(lines(&live, &wanted), expected);
    }
}
