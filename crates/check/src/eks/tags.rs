//! Tags, and the labels and taints that become tags.

use std::collections::{BTreeMap, BTreeSet};

use keelyard_spec::rules;
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Span, Spanned, TextMap, quoted};

const MOST: usize = 50;
/// On a pool's Auto Scaling group, which has the most: keelyard's, EKS's and the pool's own label.
const ADDED: usize = 12;
const LONGEST_LABEL_KEY: usize = 63;

pub(super) fn check(file: &Cluster, report: &mut Diagnostics) {
    let none = TextMap::default();
    let shared = file.tags.as_deref().unwrap_or(&none);
    syntax(shared, report);
    twins(shared, report);
    if let Some(tags) = &file.tags {
        count(tags.span, "tags", shared.keys().count(), report);
    }
    for (name, pool) in file.pools.iter() {
        syntax(&pool.eks.tags, report);
        let tags: BTreeSet<_> =
            shared.keys().chain(pool.eks.tags.keys()).map(|key| key.as_str()).collect();
        let all = tags.len() + pool.labels.keys().count() + pool.taints.len();
        count(name.span, "tags, labels and taints", all, report);
        for (key, value) in pool.labels.iter() {
            label(key, value, report);
        }
        for taint in pool.taints.iter().filter(|taint| taint.key.len() > LONGEST_LABEL_KEY) {
            report.push(too_long(rules::INVALID_TAINT, taint.span));
        }
    }
}

/// IAM's rule, which is the strictest of the services that get the tags.
fn syntax(tags: &TextMap, report: &mut Diagnostics) {
    let fits = |text: &str, longest| {
        text.chars().count() <= longest
            && text.chars().all(|c| c.is_alphanumeric() || " _.:/=+-@".contains(c))
    };
    for (key, value) in tags.iter() {
        let lower = key.to_lowercase();
        if ["aws:", "eks:", "keelyard-"].iter().any(|prefix| lower.starts_with(prefix)) {
            report.push(
                Diagnostic::error(
                    rules::RESERVED_TAG,
                    key.span,
                    format!("the tag {} is reserved", quoted(key)),
                )
                .help("use a key that does not start with `aws:`, `eks:` or `keelyard-`"),
            );
        }
        let parts = [
            ("key", key, !key.is_empty() && fits(key, 128), 128),
            ("value", value, fits(value, 256), 256),
        ];
        for (part, text, _, longest) in parts.into_iter().filter(|(_, _, is_valid, _)| !is_valid) {
            report.push(
                Diagnostic::error(
                    rules::INVALID_TAG,
                    text.span,
                    format!("{} is not a tag {part}", quoted(text)),
                )
                .help(format!("use up to {longest} letters, digits, spaces and `_.:/=+-@`")),
            );
        }
    }
}

/// Only for the file's own tags, since no role gets a pool's.
fn twins(tags: &TextMap, report: &mut Diagnostics) {
    let mut seen = BTreeMap::new();
    for key in tags.keys() {
        let first = *seen.entry(key.to_lowercase()).or_insert(key);
        if first.value != key.value {
            let message =
                format!("the tags {} and {} differ only in case", quoted(first), quoted(key));
            let found = Diagnostic::error(rules::INVALID_TAG, key.span, message);
            report.push(
                found
                    .related(first.span, "the first")
                    .help("keep one: IAM takes them for the same"),
            );
        }
    }
}

fn count(span: Span, what: &str, count: usize, report: &mut Diagnostics) {
    let room = MOST - ADDED;
    if count > room {
        report.push(
            Diagnostic::error(rules::TOO_MANY_TAGS, span, format!("there are {count} {what} here, and room for {room}"))
                .help(format!("AWS takes {MOST} tags, keelyard and EKS add {ADDED}, and each label and taint is one for the autoscaler")),
        );
    }
}

fn label(key: &Spanned<String>, value: &Spanned<String>, report: &mut Diagnostics) {
    if key.starts_with("eks.amazonaws.com/") {
        let message = format!("the label {} is reserved", quoted(key));
        report.push(
            Diagnostic::error(rules::RESERVED_LABEL, key.span, message)
                .help("EKS sets these itself"),
        );
    }
    if key.len() > LONGEST_LABEL_KEY {
        report.push(too_long(rules::INVALID_LABEL, key.span));
    }
    if value.is_empty() {
        report.push(
            Diagnostic::error(rules::INVALID_LABEL, value.span, "EKS takes no empty label")
                .help("give it a value, such as `true`"),
        );
    }
}

fn too_long(rule: &'static rules::Rule, span: Span) -> Diagnostic {
    Diagnostic::error(rule, span, "this key is too long for EKS")
        .help(format!("use {LONGEST_LABEL_KEY} characters at most, its prefix included"))
}
