//! Converts YAML to JSON, giving each scalar the type that `kubectl` would give it.

use serde_json::{Number, Value as Json};

use super::{Node, Value, boolean};

impl Node {
    pub(crate) fn to_json(&self) -> Json {
        self.typed_by(plain_scalar)
    }

    /// Like [`Self::to_json`], but a scalar stays text unless JSON spells its number or boolean in
    /// the same way.
    pub(crate) fn to_json_as_written(&self) -> Json {
        self.typed_by(|text| match plain_scalar(text) {
            typed if serde_json::to_string(&typed).is_ok_and(|it| it == text) => typed,
            _ => text.into(),
        })
    }

    /// Like [`Self::to_json`], but every scalar is text.
    pub(crate) fn to_json_as_text(&self) -> Json {
        self.typed_by(|text| text.into())
    }

    fn typed_by(&self, plain: fn(&str) -> Json) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Scalar { text, plain: true } => plain(text),
            Value::Scalar { text, plain: false } => Json::from(&**text),
            Value::List(items) => items.iter().map(|item| item.typed_by(plain)).collect(),
            Value::Map(entries) => entries
                .iter()
                .map(|entry| (entry.key.to_string(), entry.node.typed_by(plain)))
                .collect(),
        }
    }
}

fn plain_scalar(text: &str) -> Json {
    boolean(text).map(Json::Bool).or_else(|| number(text).map(Json::Number)).unwrap_or(text.into())
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    go_integer(text)
        .map(Number::from)
        .or_else(|| Number::from_f64(text.replace('_', "").parse().ok()?))
}

/// Parses an integer as Go does, and so as Kubernetes does in YAML and in flags.
pub fn go_integer(text: &str) -> Option<i64> {
    let text = text.replace('_', "");
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        // A leading zero means octal, as in the common `defaultMode: 0644`.
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    i64::from_str_radix(&format!("{sign}{digits}"), radix).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::plain_scalar;

    #[test]
    fn plain_scalars_are_typed_as_kubectl_types_them() {
        for (text, expected) in [
            ("0644", json!(420)),
            ("0o644", json!(420)),
            ("0", json!(0)),
            ("-12", json!(-12)),
            ("0x1F", json!(31)),
            ("1_000", json!(1000)),
            ("0.5", json!(0.5)),
            ("yes", json!(true)),
            ("Off", json!(false)),
            ("500m", json!("500m")),
            ("1.2.3", json!("1.2.3")),
            ("-inf", json!("-inf")),
            ("-", json!("-")),
            ("2026-01-02", json!("2026-01-02")),
        ] {
            assert_eq!(plain_scalar(text), expected, "{text}");
        }
    }
}
