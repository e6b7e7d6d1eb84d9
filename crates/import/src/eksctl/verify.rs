//! Runs `check` on the result, so that a file without `!missing` does not surprise its user.
//!
//! Config files are often templates with placeholders such as `<account-id>`, and self-managed
//! groups may have labels that a managed node group cannot.

use std::collections::HashMap;

use anyhow::Result;
use keelyard_facts::Date;
use keelyard_spec::contents::Contents;
use keelyard_spec::{Diagnostic, Diagnostics, Severity, Source, Sources, Span, rules, yaml};

use crate::Imported;
use crate::value::Value;

/// Inside these settings, which are copied whole, an error may be about a map or a list.
const DOCUMENTS: [&str; 2] = [".kubelet.config.", ".inlinePolicy."];

/// A key or a scalar of the cluster file.
struct Place {
    /// A position in a list is written as a number.
    path: Vec<String>,
    /// `None` for a key.
    text: Option<String>,
}

/// Removes the reserved labels and tags from `file`, and replaces each value that `check` refuses by
/// a `!missing`. Returns the notes on what was removed, and on any other error.
pub(super) fn settle(
    file: &mut Value,
    location: &str,
    today: Date,
    render: impl Fn(Value) -> Result<Imported>,
) -> Result<Vec<String>> {
    // While a value is missing, most errors would only follow from that.
    let is_complete = render(file.clone())?.missing.is_empty();
    let text = render(known_part(file.clone()))?.text;
    let errors = errors(&text, today);
    let mut places: HashMap<_, _> = errors.iter().map(|it| (it.span, None)).collect();
    for document in yaml::parse(&text, &mut Diagnostics::default()).iter().flatten() {
        locate(document, &mut Vec::new(), &mut places);
    }
    let (mut notes, mut removed) = (Vec::new(), Vec::new());
    for Diagnostic { rule, span, message, help, .. } in errors {
        let nowhere = Place { path: Vec::new(), text: None };
        let Place { path, text } = places[&span].as_ref().unwrap_or(&nowhere);
        let (name, problem) = (path.join("."), format!("{message} ({help})"));
        let is_reserved = rule == rules::RESERVED_LABEL || rule == rules::RESERVED_TAG;
        if is_reserved && remove(file, path) {
            notes.push(format!("{location}: `{name}` is not imported: {problem}"));
            removed.push(name);
        } else if is_complete && !removed.contains(&name) {
            let is_copied = DOCUMENTS.iter().any(|it| name.contains(it));
            match find(file, path) {
                Some(Value::Unknown(_)) => {}
                // The version is kept as written, and a value from `--set` is the user's own.
                Some(value)
                    if name != "kubernetes"
                        && text.as_ref().map_or(is_copied, |it| value.is(it)) =>
                {
                    *value = Value::unknown(location, problem);
                }
                _ => notes.push(format!("`check` will refuse `{name}`: {problem}")),
            }
        }
    }
    Ok(notes)
}

fn known_part(value: Value) -> Value {
    match value {
        Value::Unknown(_) => Value::Null,
        Value::List(_) => value.each(known_part),
        Value::Map(members) => {
            let known = members.into_iter().map(|(key, it)| (key, known_part(it)));
            Value::Map(known.filter(|(_, it)| *it != Value::Null).collect())
        }
        other => other,
    }
}

fn errors(text: &str, today: Date) -> Vec<Diagnostic> {
    let mut report = Diagnostics::default();
    let mut sources = Sources::new(Source::new("keelyard.yaml", text));
    if let Some(cluster) = sources.parse(&mut report) {
        keelyard_check::check(&cluster, today, &mut report);
        let (contents, _) = Contents::read(&cluster, &sources, Severity::Warning, &mut report);
        keelyard_check::check_contents(&cluster, &contents, &mut report);
    }
    report.iter().filter(|it| it.severity == Severity::Error).cloned().collect()
}

fn locate(node: &yaml::Node, path: &mut Vec<String>, places: &mut HashMap<Span, Option<Place>>) {
    let mut visit = |name: String, key: Span, child: &yaml::Node| {
        path.push(name);
        for (span, text) in [(key, None), (child.span, child.text())] {
            if let Some(place) = places.get_mut(&span) {
                *place = Some(Place { path: path.clone(), text: text.map(str::to_owned) });
            }
        }
        locate(child, path, places);
        path.pop();
    };
    match &node.value {
        yaml::Value::List(items) => {
            items.iter().enumerate().for_each(|(at, it)| visit(at.to_string(), it.span, it));
        }
        yaml::Value::Map(entries) => {
            entries.iter().for_each(|it| visit(it.key.to_string(), it.key.span, &it.node));
        }
        _ => {}
    }
}

fn find<'a>(file: &'a mut Value, path: &[String]) -> Option<&'a mut Value> {
    path.iter().try_fold(file, |value, name| match value {
        Value::Map(members) => members.iter_mut().find(|(key, _)| key == name).map(|(_, it)| it),
        Value::List(items) => items.get_mut(name.parse::<usize>().ok()?),
        _ => None,
    })
}

fn remove(file: &mut Value, path: &[String]) -> bool {
    let Some((name, parents)) = path.split_last() else { return false };
    let Some(Value::Map(members)) = find(file, parents) else { return false };
    members.extract_if(.., |(key, _)| key == name).count() > 0
}
