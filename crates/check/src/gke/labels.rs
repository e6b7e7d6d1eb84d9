//! Rules for `tags` on GKE, where they become resource labels.

use keelyard_spec::gke::Gke;
use keelyard_spec::rules;
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, quoted};

pub(super) fn check(file: &Cluster, report: &mut Diagnostics) {
    let Some(tags) = &file.tags else { return };
    let fits = |text: &str| {
        text.chars().count() <= 63
            && text.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase() || "_-".contains(c))
    };
    for (key, value) in tags.iter() {
        if ["goog-", "keelyard-"].iter().any(|prefix| key.starts_with(prefix)) {
            report.push(
                Diagnostic::error(
                    rules::RESERVED_TAG,
                    key.span,
                    format!("the tag {} is reserved", quoted(key)),
                )
                .help("use a key that does not start with `goog-` or `keelyard-`"),
            );
        }
        let parts = [
            ("key", key, fits(key) && key.starts_with(char::is_alphabetic)),
            ("value", value, fits(value)),
        ];
        for (part, text, _) in parts.into_iter().filter(|(_, _, is_valid)| !is_valid) {
            report.push(
                Diagnostic::error(rules::INVALID_TAG, text.span, format!("{} is not a valid tag {part}", quoted(text)))
                    .help("use up to 63 lower-case letters, digits, `_` and `-`, and start a key with a letter"),
            );
        }
    }
    let count = tags.keys().count();
    if count > Gke::MAX_TAGS {
        let message = format!("there are {count} tags here, but only {} fit", Gke::MAX_TAGS);
        report.push(
            Diagnostic::error(rules::TOO_MANY_TAGS, tags.span, message)
                .help("Google Cloud allows 64 labels, and keelyard and GKE add their own"),
        );
    }
}
