use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value as Json, json};

use super::ReferencedFile;
use crate::budget::Budget;
use crate::rules;
use crate::source::require_regular_file;
use crate::yaml::{self, Value};
use crate::{Cluster, Diagnostic, Diagnostics, MAX_FILE_SIZE, Source, path_name};

/// Reads each values file. The keys are the paths as the cluster file spells them.
pub(super) fn read(
    cluster: &Cluster,
    folder: &Path,
    budget: &mut Budget,
    report: &mut Diagnostics,
) -> (BTreeMap<String, Json>, Vec<ReferencedFile>) {
    let addons =
        cluster.addons.managed().chain(cluster.addons.charts()).map(|(_, addon)| addon.clone());
    let (mut values, mut files) = (BTreeMap::new(), Vec::new());
    for addon in addons.chain(cluster.charts.values().map(crate::Release::common)) {
        for entry in addon.chart.path().into_iter().chain(&addon.values_files) {
            let path = folder.join(&**entry);
            let is_values_file = addon.values_files.contains(entry);
            // A chart is a directory or an archive.
            let readable = if path.is_dir() { Ok(()) } else { require_regular_file(&path) };
            if let Err(cause) = readable {
                let message = format!("cannot read {}: {cause}", path_name(&path));
                let help = if is_values_file {
                    super::RELATIVE_PATHS
                } else {
                    "without `repo` or `oci://`, `chart` is a path, relative to the file that states it"
                };
                report.push(
                    Diagnostic::error(rules::UNREADABLE_FILE, entry.span, message).help(help),
                );
            } else if is_values_file && !values.contains_key(&entry.value) && !budget.is_exceeded()
            {
                let mut report = Diagnostics::default();
                let source = Source::read_referenced(&path, MAX_FILE_SIZE, &mut report);
                values.insert(entry.value.clone(), merge_documents(&source, budget, &mut report));
                files.push(ReferencedFile { source, report });
            }
        }
    }
    (values, files)
}

/// Helm merges the documents of one file in the same way as separate files.
fn merge_documents(source: &Source, budget: &mut Budget, report: &mut Diagnostics) -> Json {
    let mut values = json!({});
    for document in yaml::documents(source.text(), budget, report).unwrap_or_default() {
        if let Value::Map(_) = document.value {
            crate::overlay(&mut values, document.to_json());
        } else {
            let message = format!("expected a map of values, found {}", document.description());
            report.push(
                Diagnostic::error(rules::WRONG_TYPE, document.span, message)
                    .help("write `name: value` pairs, with a space after each colon"),
            );
        }
    }
    values
}
