//! The IAM policies that the cluster file keeps in files of their own.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::ReferencedFile;
use crate::budget::Budget;
use crate::eks::InlinePolicy;
use crate::read::Setting;
use crate::source::require_regular_file;
use crate::{
    Cluster, Diagnostic, Diagnostics, MAX_FILE_SIZE, Source, Span, path_name, rules, yaml,
};

/// Reads the statements of each policy file. The keys are the paths as the settings spell them.
pub(super) fn read(
    cluster: &Cluster,
    folder: &Path,
    budget: &mut Budget,
    report: &mut Diagnostics,
) -> (BTreeMap<String, Vec<Value>>, Vec<ReferencedFile>) {
    let (mut policies, mut files) = (BTreeMap::new(), Vec::new());
    for policy in cluster.roles().filter_map(|(_, it)| it.inline_policy.as_deref()) {
        let InlinePolicy::File(entry) = policy else { continue };
        let path = folder.join(&**entry);
        if let Err(cause) = require_regular_file(&path) {
            let message = format!("cannot read {}: {cause}", path_name(&path));
            let error = Diagnostic::error(rules::UNREADABLE_FILE, entry.span, message);
            report.push(error.help(super::RELATIVE_PATHS));
        } else if !policies.contains_key(&entry.value) && !budget.is_exceeded() {
            let mut report = Diagnostics::default();
            let source = Source::read_referenced(&path, MAX_FILE_SIZE, &mut report);
            let statements = statements(&source, budget, &mut report);
            policies.insert(entry.value.clone(), statements.unwrap_or_default());
            files.push(ReferencedFile { source, report });
        }
    }
    (policies, files)
}

fn statements(
    source: &Source,
    budget: &mut Budget,
    report: &mut Diagnostics,
) -> Option<Vec<Value>> {
    let documents = yaml::documents(source.text(), budget, report)?;
    if let [document] = &documents[..]
        && let InlinePolicy::Statements(statements) = InlinePolicy::read(document, report)?
    {
        return Some(statements);
    }
    if !report.has_errors() {
        let message = format!("{} is not one IAM policy document", source.name());
        let error = Diagnostic::error(rules::INVALID_POLICY, Span::default(), message);
        report.push(error.help("write one JSON or YAML document that has a `Statement`"));
    }
    None
}
