//! Compares free-form values, such as a chart's values or a Kubernetes object, field by field.

use std::collections::HashSet;

use keelyard_redact::{KeyContext, MASK, RedactionLevel, mask_values, redact};
use serde_json::{Map, Value};

use super::{Diff, DisplayValue, Effect, FieldChange, merge_key, pair_items};

/// The scalar values that the user's files state in plain text, or stated at an earlier apply.
///
/// Any other text comes from the cluster or from a values file, so a plan shows it only under keys
/// that cannot hold a secret.
#[derive(Default)]
pub struct PublicText<'a>(HashSet<&'a Value>);

impl<'a> PublicText<'a> {
    pub fn of(trees: impl IntoIterator<Item = &'a Value>) -> Self {
        let (mut scalars, mut pending) = (HashSet::new(), trees.into_iter().collect::<Vec<_>>());
        while let Some(value) = pending.pop() {
            match value {
                Value::Object(members) => pending.extend(members.values()),
                Value::Array(items) => pending.extend(items),
                scalar => drop(scalars.insert(scalar)),
            }
        }
        Self(scalars)
    }

    /// Whether `tree` contains a string that is not public.
    pub fn has_private_text_in(&self, tree: &Value) -> bool {
        PublicText::of([tree]).0.iter().any(|it| it.is_string() && !self.0.contains(it))
    }

    fn show(&self, value: &Value, context: KeyContext) -> Value {
        mask_values(value, context, &|scalar| self.0.contains(scalar))
    }
}

/// One side of a comparison. `None` is an absent key, which Helm treats differently from a null.
type Side<'a> = Option<(&'a Value, KeyContext)>;

struct Comparison<'a> {
    public: &'a PublicText<'a>,
    effect: &'a Effect,
    fields: &'a mut Vec<FieldChange>,
}

impl Diff {
    /// Records each difference below `path`. Items of lists are compared by their merge keys.
    pub fn compare(
        &mut self,
        path: &str,
        [from, to]: [&Value; 2],
        context: KeyContext,
        public: &PublicText<'_>,
        effect: &Effect,
    ) {
        let [from, to] = [from, to].map(|side| (!side.is_null()).then_some((side, context)));
        Comparison { public, effect, fields: &mut self.fields }.value(path, from, to);
    }
}

impl Comparison<'_> {
    fn value(&mut self, path: &str, from: Side<'_>, to: Side<'_>) {
        if from.zip(to).is_some_and(|((from, _), (to, _))| is_same(from, to)) {
            return;
        }
        let sides = || [from, to].into_iter().flatten().map(|(value, _)| value);
        let items = || sides().filter_map(Value::as_array).flatten();
        if sides().all(Value::is_object) && sides().any(|it| *it != Value::Object(Map::new())) {
            self.map(path, [from, to], None);
        } else if sides().all(Value::is_array)
            && items().next().is_some()
            && items().all(Value::is_object)
        {
            self.list(path, from, to);
        } else if sides().next().is_some() {
            let [from, to] = [from, to].map(|side| match side {
                None => DisplayValue::UNSET,
                Some((Value::Null, _)) => DisplayValue::text("null"),
                Some((value, context)) => DisplayValue::Plain(self.public.show(value, context)),
            });
            self.record(path, from, to);
        }
    }

    /// Compares two maps, except for the key `skipped`, whose value is already part of `path`.
    fn map(&mut self, path: &str, sides: [Side<'_>; 2], skipped: Option<&str>) {
        let maps =
            sides.map(|side| side.and_then(|(value, context)| Some((value.as_object()?, context))));
        let mut seen = HashSet::new();
        let keys = maps.into_iter().flatten().flat_map(|(map, _)| map.keys());
        for key in keys.filter(|key| Some(key.as_str()) != skipped && seen.insert(*key)) {
            let [from, to] = maps.map(|side| {
                side.and_then(|(map, context)| Some((map.get(key)?, context.member(map, key))))
            });
            let dot = if path.is_empty() { "" } else { "." };
            self.value(&format!("{path}{dot}{key}"), from, to);
        }
    }

    fn list(&mut self, path: &str, from: Side<'_>, to: Side<'_>) {
        let Some((_, context)) = to.or(from) else { return };
        let [old, new] = [from, to].map(|side| {
            side.and_then(|(value, _)| value.as_array()).map_or(&[][..], Vec::as_slice)
        });
        let (key, pairs, public) =
            (merge_key(&[old, new]), pair_items(old, new, is_same), self.public);
        let label = |items: &[Value], index: usize| {
            let name = key.zip(items[index].as_object()).map(|(key, item)| {
                DisplayValue::Plain(public.show(&item[key], context.member(item, key))).to_string()
            });
            name.filter(|it| !it.contains(MASK)).ok_or(index)
        };
        let paired: Vec<_> = pairs.iter().flatten().copied().collect();
        let removed =
            (0..old.len()).filter(|index| !paired.contains(index)).map(|it| (Some(it), None));
        for (old_index, new_index) in removed.chain(pairs.iter().copied().zip((0..).map(Some))) {
            let sides =
                [old_index.map(|it| (&old[it], context)), new_index.map(|it| (&new[it], context))];
            let has_more =
                sides.iter().flatten().any(|(it, _)| it.as_object().is_some_and(|it| it.len() > 1));
            match new_index.map(|it| label(new, it)).or(old_index.map(|it| label(old, it))) {
                Some(Ok(name)) => {
                    self.map(&format!("{path}[{name}]"), sides, key.filter(|_| has_more));
                }
                Some(Err(index)) => self.value(&format!("{path}[{index}]"), sides[0], sides[1]),
                None => {}
            }
        }
        if !paired.is_sorted() {
            let mut before = paired.clone();
            before.sort_unstable();
            let [from, to] = [before, paired].map(|order| {
                let labels = order
                    .into_iter()
                    .map(|it| label(old, it).map_or_else(Value::from, Value::from));
                DisplayValue::Plain(labels.collect())
            });
            self.record(&format!("{path} (order)"), from, to);
        }
    }

    fn record(&mut self, path: &str, from: DisplayValue, to: DisplayValue) {
        let [from, to] = [from, to]
            .map(|it| if it == DisplayValue::text(MASK) { DisplayValue::Secret } else { it });
        let (path, effect) = (redact(path, RedactionLevel::Setting), self.effect.clone());
        self.fields.push(FieldChange { path, from, to, effect });
    }
}

/// Like `==`, but `1` equals `1.0`, because Helm stores every number as a float:
/// <https://github.com/helm/helm/issues/6867>.
pub fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => {
            one.as_f64() == other.as_f64()
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len()
                && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            let is_in_other =
                |(key, one)| other.get::<String>(key).is_some_and(|other| is_same(one, other));
            one.len() == other.len() && one.iter().all(is_in_other)
        }
        _ => one == other,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Compares the two values as if only `to` came from the user's file.
    fn differences(from: &Value, to: &Value) -> Vec<String> {
        let mut diff = Diff::default();
        diff.compare(
            "",
            [from, to],
            KeyContext::default(),
            &PublicText::of([to]),
            &Effect::InPlace,
        );
        diff.fields.iter().map(|it| format!("{}: {} -> {}", it.path, it.from, it.to)).collect()
    }

    #[test]
    fn a_list_is_compared_by_its_merge_key() {
        let [a, b, c] = ["A", "B", "C"].map(|name| json!({"name": name, "value": "text"}));
        let theirs = json!({"name": "THEIRS", "value": "only in the cluster"});
        assert_eq!(
            differences(&json!({"env": [a, theirs, b]}), &json!({"env": [b, c, a]})),
            [
                "env[THEIRS].value: (secret) -> (none)",
                "env[C].value: (none) -> text",
                r#"env (order): ["A","B"] -> ["B","A"]"#,
            ]
        );
    }

    #[test]
    fn a_list_with_no_merge_key_shows_only_the_items_that_differ() {
        let [get, list, watch] = ["get", "list", "watch"].map(|verb| json!({"verbs": [verb]}));
        assert_eq!(
            differences(&json!({"rules": [get, list]}), &json!({"rules": [watch, get, list]})),
            [r#"rules[0].verbs: (none) -> ["watch"]"#]
        );
    }

    #[test]
    fn text_from_the_cluster_is_masked_unless_its_key_cannot_hold_a_secret() {
        assert_eq!(
            differences(
                &json!({"replicas": 1, "image": "web:1", "args": ["-v", "theirs"], "password": "a"}),
                &json!({"replicas": 0, "image": "web:2", "args": ["-v"], "password": "b"}),
            ),
            [
                "replicas: 1 -> 0",
                "image: web:1 -> web:2",
                r#"args: ["-v","(secret)"] -> ["-v"]"#,
                "password: (secret) -> (secret)",
            ]
        );
    }
}
