//! Values that Terraform marks as sensitive. They become unknown, as does everything computed from them.

use keelyard_redact::{Confidence, KeyContext, Sensitivity, remember, remember_from_values};
use serde_json::Value as Json;

use super::expression::constant;
use super::files::Block;
use super::functions::position_of;
use crate::budget::{Budget, Exhausted, STEP};
use crate::value::Value;

/// Resource types and attributes that providers mark as sensitive in their schemas. Older states do not
/// record those marks.
const MARKED_BY_PROVIDER: [(&str, &str); 9] = [
    ("random_password", "result"),
    ("random_password", "bcrypt_hash"),
    ("aws_ssm_parameter", "value"),
    ("aws_secretsmanager_secret_version", "secret_string"),
    ("aws_iam_access_key", "secret"),
    ("google_secret_manager_secret_version", "secret_data"),
    ("google_service_account_key", "private_key"),
    ("kubernetes_secret", "data"),
    ("vault_generic_secret", "data"),
];

/// Replaces `value` by an unknown value, whose reason names it as `subject`. The redactor remembers the
/// value, since a state may hold copies of it that are not marked.
pub(super) fn conceal(
    value: Value,
    location: &str,
    subject: &str,
    budget: &Budget,
) -> Result<Value, Exhausted> {
    if value.is_empty() || value.is("") || matches!(value, Value::Unknown(_)) {
        return Ok(value);
    }
    let mut pending = vec![value];
    while let Some(next) = pending.pop() {
        match next {
            Value::List(items) => pending.extend(items),
            Value::Map(members) => pending.extend(members.into_iter().map(|(_, it)| it)),
            Value::String(text) => remember_secret(&text, budget)?,
            _ => {}
        }
    }
    budget.copy(&Value::unknown(location, format!("{subject} is sensitive")))
}

fn remember_secret(text: &str, budget: &Budget) -> Result<(), Exhausted> {
    budget.charge(redactor_size(text))?;
    remember(text, Confidence::Certain);
    // A Helm release's sensitive `values` are YAML, and its unmarked `metadata` repeats them as JSON.
    let limits = serde_saphyr::options! {
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: text.len() },
        budget: serde_saphyr::budget! { max_total_scalar_bytes: 16 * text.len() },
    };
    if let Ok(values @ Json::Object(_)) = serde_saphyr::from_str_with_options(text, limits) {
        budget.charge(redactor_size_of_all(&values))?;
        remember_from_values(&values, KeyContext::default(), true);
    }
    Ok(())
}

/// Roughly what the redactor stores for a secret: several encodings of it, and each of its lines.
fn redactor_size(text: &str) -> usize {
    4 * STEP + 8 * text.len() + 2 * STEP * text.lines().count()
}

fn redactor_size_of_all(values: &Json) -> usize {
    match values {
        Json::Array(items) => items.iter().map(redactor_size_of_all).sum(),
        Json::Object(members) => members.values().map(redactor_size_of_all).sum(),
        scalar => redactor_size(scalar.as_str().unwrap_or_default()),
    }
}

/// Whether a `variable` or `output` block is `sensitive` or `ephemeral`.
pub(super) fn is_marked(block: &Block, budget: &Budget) -> bool {
    let mut marks = ["sensitive", "ephemeral"].iter().filter_map(|it| block.get(it));
    marks.any(|it| constant(it, budget).is("true"))
}

/// Conceals the value of a block that [`is_marked`].
pub(super) fn conceal_if_marked(
    block: &Block,
    address: &str,
    value: Value,
    budget: &Budget,
) -> Result<Value, Exhausted> {
    if is_marked(block, budget) {
        return conceal(value, &block.location, &format!("`{address}`"), budget);
    }
    Ok(value)
}

/// Conceals the parts of a resource's argument `name` that may be secret. Only the provider's schema says
/// for certain, so this goes by the names of the resource type and of the keys.
pub(super) fn conceal_argument(
    resource: &Block,
    name: &str,
    value: Value,
    budget: &Budget,
) -> Result<Value, Exhausted> {
    fn has_secret(value: &Value, context: KeyContext) -> bool {
        match value {
            Value::List(items) => items.iter().any(|it| has_secret(it, context)),
            Value::Map(members) => {
                members.iter().any(|(key, it)| has_secret(it, context.below(key)))
            }
            scalar => context.sensitivity(&scalar.string().into()) == Sensitivity::Secret,
        }
    }
    let r#type = resource.name.split('.').next().unwrap_or_default();
    let subject = format!("`{}.{name}`", resource.resource_address());
    if MARKED_BY_PROVIDER.contains(&(r#type, name)) {
        return conceal(value, &resource.location, &subject, budget);
    }
    budget.charge_each(value.size(), 8)?;
    let holds_secrets = ["secret", "sensitive"].iter().any(|it| r#type.contains(it))
        && !["name", "metadata"].contains(&name);
    if holds_secrets || has_secret(&value, KeyContext::default().below(name)) {
        return budget
            .copy(&Value::unknown(&resource.location, format!("{subject} may be a secret")));
    }
    Ok(value)
}

/// Conceals the sensitive attributes of the resource at `address`, whose entry in the state is `instance`.
pub(super) fn conceal_attributes(
    attributes: &mut Value,
    r#type: &str,
    address: &str,
    instance: &Value,
    budget: &Budget,
) -> Result<(), Exhausted> {
    let mut conceal_at = |path: &[String]| {
        let Some(attribute) = path.first() else { return Ok(()) };
        let mut value = &mut *attributes;
        for key in path {
            let Some(inner) = child(value, key, budget)? else { return Ok(()) };
            value = inner;
        }
        let subject = format!("`{address}.{attribute}`");
        budget.charge(subject.len())?;
        *value = conceal(std::mem::take(value), "the state", &subject, budget)?;
        Ok(())
    };
    for (_, name) in MARKED_BY_PROVIDER.iter().filter(|(it, _)| *it == r#type) {
        conceal_at(&[(*name).to_owned()])?;
    }
    // A state file lists the path of each sensitive attribute.
    for steps in items(&instance["sensitive_attributes"]) {
        let keys = items(steps).iter().map(|step| {
            step["value"]["value"].string().or_else(|| step["value"].string()).unwrap_or_default()
        });
        conceal_at(&keys.collect::<Vec<_>>())?;
    }
    // `terraform show -json` mirrors the attributes instead, with `true` in place of each sensitive one.
    visit_marks(&instance["sensitive_values"], &mut Vec::new(), &mut conceal_at)
}

fn items(value: &Value) -> &[Value] {
    if let Value::List(items) = value { items } else { &[] }
}

fn visit_marks(
    marks: &Value,
    path: &mut Vec<String>,
    visit: &mut impl FnMut(&[String]) -> Result<(), Exhausted>,
) -> Result<(), Exhausted> {
    if *marks == Value::Bool(true) {
        return visit(path);
    }
    let members = marks.as_members().iter().map(|(key, it)| (key.clone(), it));
    let items = items(marks).iter().enumerate().map(|(index, it)| (index.to_string(), it));
    for (key, inner) in members.chain(items) {
        path.push(key);
        visit_marks(inner, path, visit)?;
        path.pop();
    }
    Ok(())
}

fn child<'a>(
    value: &'a mut Value,
    key: &str,
    budget: &Budget,
) -> Result<Option<&'a mut Value>, Exhausted> {
    budget.charge(STEP + key.len())?;
    Ok(match value {
        Value::Map(members) => position_of(members, key, budget)?.map(|it| &mut members[it].1),
        Value::List(items) => key.parse::<usize>().ok().and_then(|index| items.get_mut(index)),
        _ => None,
    })
}
