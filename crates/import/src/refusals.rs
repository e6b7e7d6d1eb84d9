//! Runs `check` on the text of a cluster file, and says which setting each error is about.

use std::collections::HashMap;

use keelyard_facts::Date;
use keelyard_spec::contents::Contents;
use keelyard_spec::{Diagnostic, Diagnostics, Severity, Source, Sources, Span, yaml};

/// The support calendars need a date, but only warn, so any date gives the same errors.
const ANY_DATE: Date = Date::new(2026, 1, 1);

/// An error of `check`.
pub(crate) struct Refusal {
    /// A position in a list is written as a number. The path is empty for an error about the whole file.
    pub(crate) path: Vec<String>,
    pub(crate) problem: String,
}

pub(crate) fn of(text: &str) -> Vec<Refusal> {
    let errors = errors(text);
    if errors.is_empty() {
        return Vec::new();
    }
    let mut paths: HashMap<_, _> = errors.iter().map(|it| (it.span, Vec::new())).collect();
    for document in yaml::parse(text, &mut Diagnostics::default()).iter().flatten() {
        locate(document, &mut Vec::new(), &mut paths);
    }
    let refusals = errors.into_iter().map(|Diagnostic { span, message, help, .. }| Refusal {
        path: paths[&span].clone(),
        problem: if help.is_empty() { message } else { format!("{message} ({help})") },
    });
    refusals.collect()
}

fn errors(text: &str) -> Vec<Diagnostic> {
    let mut report = Diagnostics::default();
    let mut sources = Sources::new(Source::new("keelyard.yaml", text));
    if let Some(cluster) = sources.parse(&mut report) {
        keelyard_check::check(&cluster, ANY_DATE, &mut report);
        let (contents, _) = Contents::read(&cluster, &sources, Severity::Warning, &mut report);
        keelyard_check::check_contents(&cluster, &contents, &mut report);
    }
    report.iter().filter(|it| it.severity == Severity::Error).cloned().collect()
}

/// Fills in the path of each key and value whose span is in `paths`.
fn locate(node: &yaml::Node, path: &mut Vec<String>, paths: &mut HashMap<Span, Vec<String>>) {
    let mut visit = |name: String, key: Span, child: &yaml::Node| {
        path.push(name);
        for span in [key, child.span] {
            if let Some(found) = paths.get_mut(&span) {
                found.clone_from(path);
            }
        }
        locate(child, path, paths);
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
