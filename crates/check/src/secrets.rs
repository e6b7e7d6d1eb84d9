//! Rules for the names, types and keys of Secrets.

use keelyard_spec::rules;
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Secret, closest, quoted};

use crate::syntax::{is_secret_key, is_subdomain};

/// Each type with its required keys. Any key of an inner list will do.
const TYPES: [(&str, &[&[&str]]); 5] = [
    ("kubernetes.io/basic-auth", &[&["username", "password"]]),
    ("kubernetes.io/dockercfg", &[&[".dockercfg"]]),
    ("kubernetes.io/dockerconfigjson", &[&[".dockerconfigjson"]]),
    ("kubernetes.io/ssh-auth", &[&["ssh-privatekey"]]),
    ("kubernetes.io/tls", &[&["tls.crt"], &["tls.key"]]),
];

pub(crate) fn check(cluster: &Cluster, report: &mut Diagnostics) {
    for (name, secret) in cluster.namespaces.values().flat_map(|it| it.secrets.iter()) {
        if !is_subdomain(name) {
            let message = format!("{} is not a valid Secret name", quoted(name));
            report.push(Diagnostic::error(rules::INVALID_SECRET, name.span, message).help(
                "use up to 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end",
            ));
        }
        // The message does not quote the key, because `{password:hunter2}` without a space parses
        // as one key.
        for key in secret.data.keys().filter(|key| !is_secret_key(key)) {
            report.push(
                Diagnostic::error(
                    rules::INVALID_SECRET,
                    key.span,
                    "this is not a valid Secret key",
                )
                .help("use up to 253 letters, digits, `-`, `_` and `.`"),
            );
        }
        report.extend(typed(secret));
    }
}

/// What the API server requires of each built-in type:
/// <https://kubernetes.io/docs/concepts/configuration/secret/#secret-types>
fn typed(Secret { r#type, data }: &Secret) -> Option<Diagnostic> {
    let r#type = r#type.as_ref()?;
    let has = |key: &str| data.keys().any(|it| **it == key);
    let error = |message: String, help: String| {
        Diagnostic::error(rules::INVALID_SECRET, r#type.span, message).help(help)
    };
    let Some((_, required)) = TYPES.iter().find(|(name, _)| **r#type == *name) else {
        let known = || TYPES.iter().map(|(name, _)| *name);
        let help = match closest(r#type, known()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("use one of {}, or a manifest", known().collect::<Vec<_>>().join(", ")),
        };
        return Some(error(
            format!("`secrets` does not support the type {}", quoted(r#type)),
            help,
        ));
    };
    let missing = required.iter().find(|choices| !choices.iter().any(|key| has(key)))?;
    let message = format!("a Secret of this type needs the key `{}`", missing.join("` or `"));
    Some(error(message, "add the key, or remove `type`".to_owned()))
}
