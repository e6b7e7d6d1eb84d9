//! Rules for AWS tags, and for the labels and taints that become tags.

use std::collections::{BTreeMap, BTreeSet};

use keelyard_spec::eks::{TagHolder, is_tag_text};
use keelyard_spec::rules;
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Span, Spanned, TextMap, quoted};

const MAX_TAGS: usize = 50;
/// The tags that keelyard and EKS add to a pool's Auto Scaling group, which gets the most. One is
/// for the pool's own label.
const ADDED_TAGS: usize = 12;
const LONGEST_LABEL_KEY: usize = 63;

pub(super) fn check(file: &Cluster, report: &mut Diagnostics) {
    let none = TextMap::default();
    let shared = file.tags.as_deref().unwrap_or(&none);
    syntax(shared, report);
    case_duplicates(shared, report);
    autoscaler_tag(file, shared, report);
    if let Some(tags) = &file.tags {
        count(tags.span, "tags", shared.keys().count(), report);
    }
    for (name, pool) in file.pools.iter() {
        syntax(&pool.eks.tags, report);
        autoscaler_tag(file, &pool.eks.tags, report);
        for key in pool.eks.tags.keys().filter(|key| !TagHolder::Pool.takes(key)) {
            let message =
                format!("the tag {} marks the instances that Karpenter owns", quoted(key));
            report.push(
                Diagnostic::error(rules::RESERVED_TAG, key.span, message)
                    .help("remove it, or Karpenter may terminate this pool's nodes"),
            );
        }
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

/// The autoscaler's IAM policy admits only Auto Scaling groups on which this tag is `owned`.
fn autoscaler_tag(file: &Cluster, tags: &TextMap, report: &mut Diagnostics) {
    let own = format!("k8s.io/cluster-autoscaler/{}", file.cloud_name());
    let overridden = tags.iter().find(|(key, value)| key.value == own && value.value != "owned");
    if let Some((key, _)) = overridden.filter(|_| file.addons.cluster_autoscaler.is_some()) {
        let message = "with this value, Cluster Autoscaler would not be allowed to resize the pool";
        report.push(
            Diagnostic::error(rules::RESERVED_TAG, key.span, message)
                .help("remove this tag, because EKS sets it to `owned`"),
        );
    }
}

fn syntax(tags: &TextMap, report: &mut Diagnostics) {
    let fits = |text: &str, longest| text.chars().count() <= longest && is_tag_text(text);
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
                    format!("{} is not a valid tag {part}", quoted(text)),
                )
                .help(format!("use up to {longest} letters, digits, spaces and `_.:/=+-@`")),
            );
        }
    }
}

/// Reports keys that differ only in case. This matters only for top-level tags, because IAM roles
/// do not get a pool's tags.
fn case_duplicates(tags: &TextMap, report: &mut Diagnostics) {
    let mut seen = BTreeMap::new();
    for key in tags.keys() {
        let first = *seen.entry(key.to_lowercase()).or_insert(key);
        if first.value != key.value {
            let message =
                format!("the tags {} and {} differ only in case", quoted(first), quoted(key));
            let found = Diagnostic::error(rules::INVALID_TAG, key.span, message);
            report.push(
                found
                    .related(first.span, "the first tag")
                    .help("IAM treats them as the same key; remove one of the two"),
            );
        }
    }
}

fn count(span: Span, what: &str, count: usize, report: &mut Diagnostics) {
    let room = MAX_TAGS - ADDED_TAGS;
    if count > room {
        report.push(
            Diagnostic::error(rules::TOO_MANY_TAGS, span, format!("there are {count} {what} here, but only {room} fit"))
                .help(format!("AWS allows {MAX_TAGS} tags, keelyard and EKS add {ADDED_TAGS}, and each label and taint \
                 becomes a tag for the Cluster Autoscaler")),
        );
    }
}

fn label(key: &Spanned<String>, value: &Spanned<String>, report: &mut Diagnostics) {
    if key.starts_with("eks.amazonaws.com/") {
        let message = format!("the label {} is reserved", quoted(key));
        report.push(
            Diagnostic::error(rules::RESERVED_LABEL, key.span, message)
                .help("EKS sets the labels under `eks.amazonaws.com/` itself"),
        );
    }
    if key.len() > LONGEST_LABEL_KEY {
        report.push(too_long(rules::INVALID_LABEL, key.span));
    }
    if value.is_empty() {
        report.push(
            Diagnostic::error(
                rules::INVALID_LABEL,
                value.span,
                "EKS does not allow an empty label value",
            )
            .help("give it a value, such as `true`"),
        );
    }
}

fn too_long(rule: &'static rules::Rule, span: Span) -> Diagnostic {
    Diagnostic::error(rule, span, "this key is too long for EKS")
        .help(format!("use at most {LONGEST_LABEL_KEY} characters, including the prefix"))
}
