//! Finds references such as `{env: NAME}` under a chart's `values`, where Helm takes them for maps.

use keelyard_redact::{KeyContext, Sensitivity};

use crate::yaml::{Entry, Node, Value};
use crate::{Cluster, Diagnostic, ValueSource, quoted, rules};

/// A map under a key with one of these endings commonly has `env: PROD` as its only entry.
const LABEL_MAPS: [&str; 4] = ["labels", "selector", "annotations", "tags"];

impl Cluster {
    pub fn misplaced_references(&self) -> Vec<Diagnostic> {
        let (outputs, mut found) = (std::cell::LazyCell::new(|| self.outputs()), Vec::new());
        let mut pending: Vec<_> =
            self.inline_values().into_iter().map(|(_, node)| ("", node)).collect();
        while let Some((key, node)) = pending.pop() {
            if !key.is_empty() && looks_like_reference(key, node, || &outputs) {
                let message = format!(
                    "{} looks like a reference, but Helm gets it as a map, because it is under \
                     `values`",
                    quoted(key)
                );
                found
                    .push(Diagnostic::warning(rules::MISPLACED_REFERENCE, node.span, message).help(
                    "move it to `valuesFrom`, where its key is its whole path, such as `db.host`",
                ));
            } else if let Value::List(items) = &node.value {
                pending.extend(items.iter().map(|item| (key, item)));
            } else {
                pending.extend(node.entries().iter().map(|it| (&**it.key, &it.node)));
            }
        }
        found
    }
}

/// Real charts have values such as `logging: {output: stdout}`, so the shape alone is not enough.
fn looks_like_reference<'a>(key: &str, node: &Node, outputs: impl Fn() -> &'a Vec<String>) -> bool {
    let Some(Entry { key: source, node: argument, .. }) =
        node.entries().iter().find(|it| &**it.key != "key")
    else {
        return false;
    };
    let text = argument.text().unwrap_or_default();
    let is_secret =
        || KeyContext::default().below(key).sensitivity(&"x1y".into()) == Sensitivity::Secret;
    let is_variable = text.starts_with(|it: char| it.is_ascii_uppercase())
        && text.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_');
    let is_likely = match &***source {
        "env" if LABEL_MAPS.iter().any(|it| key.to_lowercase().ends_with(it)) => false,
        "env" => is_variable || is_secret(),
        "file" => !text.starts_with('/') && (text.starts_with('.') || is_secret()),
        "output" => outputs().iter().any(|it| it == text),
        other => other.ends_with("Secret"),
    };
    is_likely && ValueSource::is_written_by(node)
}
