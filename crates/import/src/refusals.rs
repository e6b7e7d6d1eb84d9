//! Runs `check` on the text of a cluster file, and says which setting each error is about.

use std::collections::HashMap;

use keelyard_facts::Date;
use keelyard_spec::contents::Contents;
use keelyard_spec::rules::Rule;
use keelyard_spec::{Diagnostic, Diagnostics, Severity, Source, Sources, Span, yaml};

/// The support calendars need a date, but only warn, so any date gives the same errors.
const ANY_DATE: Date = Date::new(2026, 1, 1);

/// An error of `check`.
pub(crate) struct Refusal {
    pub(crate) rule: &'static Rule,
    /// A position in a list is written as a number. The path is empty for an error about the whole file.
    pub(crate) path: Vec<String>,
    /// The scalar that the error is about. `None` for a key, a map or a list.
    pub(crate) text: Option<String>,
    pub(crate) problem: String,
}

/// The path and the text of what is at each span.
type Places = HashMap<Span, (Vec<String>, Option<String>)>;

pub(crate) fn of(text: &str) -> Vec<Refusal> {
    let errors = errors(text);
    if errors.is_empty() {
        return Vec::new();
    }
    let mut places: Places = errors.iter().map(|it| (it.span, (Vec::new(), None))).collect();
    for document in yaml::parse(text, &mut Diagnostics::default()).iter().flatten() {
        locate(document, &mut Vec::new(), &mut places);
    }
    let refusals = errors.into_iter().map(|Diagnostic { rule, span, message, help, .. }| {
        let (path, text) = places[&span].clone();
        let problem = if help.is_empty() { message } else { format!("{message} ({help})") };
        Refusal { rule, path, text, problem }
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

/// Fills in each key and value whose span is in `places`.
fn locate(node: &yaml::Node, path: &mut Vec<String>, places: &mut Places) {
    let mut visit = |name: String, key: Span, child: &yaml::Node| {
        path.push(name);
        for (span, text) in [(key, None), (child.span, child.text())] {
            if let Some(found) = places.get_mut(&span) {
                *found = (path.clone(), text.map(str::to_owned));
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
