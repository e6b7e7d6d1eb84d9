//! The summary of a run on several cluster files.

use anstyle::Style;
use keelyard_run::Proposal;
use keelyard_spec::path_name;
use keelyard_target::{PoolStatus, Status};
use serde_json::{Value, json};

use super::style::{BAD, CAUTION, GOOD, STRONG};
use super::{consequences, counted, redacted};
use crate::arguments::File;

/// The outcome for one file.
#[derive(Clone)]
pub(crate) struct Row {
    pub(super) file: String,
    pub(super) outcome: String,
    style: Style,
}

impl Row {
    pub(crate) fn new(file: &File, style: Style, outcome: impl Into<String>) -> Self {
        Self { file: path_name(&file.path), outcome: outcome.into(), style }
    }

    pub(crate) fn failed(file: &File) -> Self {
        Self::new(file, BAD, "failed")
    }

    pub(crate) fn of_plan(file: &File, proposal: &Proposal) -> Self {
        let Proposal { plan, uncompared, .. } = proposal;
        let mut harms: Vec<_> =
            plan.changes.iter().flat_map(consequences::harms).map(|it| it.0).collect();
        harms.sort_unstable();
        harms.dedup();
        let (style, total) = match (plan.is_empty(), harms.is_empty()) {
            (true, _) => (GOOD, "no changes".to_owned()),
            (false, is_harmless) => {
                (if is_harmless { CAUTION } else { BAD }, super::plan::total(plan))
            }
        };
        let remarks = (proposal.creates_cluster().then_some("a new cluster").into_iter())
            .chain(harms)
            .chain((!uncompared.is_empty()).then_some("not fully compared"));
        Self::new(file, style, [&*total].into_iter().chain(remarks).collect::<Vec<_>>().join("; "))
    }

    pub(crate) fn of_status(file: &File, status: &Status) -> Self {
        let (style, health) =
            if status.is_healthy() { (GOOD, "healthy") } else { (BAD, "not healthy") };
        let nodes = counted(status.pools.iter().map(PoolStatus::size).sum(), "node");
        Self::new(file, style, format!("{health}: Kubernetes {}, {nodes}", status.kubernetes))
    }
}

pub(crate) fn render(rows: &[Row]) -> String {
    let rows = rows.iter().map(|Row { file, outcome, style }| {
        vec![file.clone(), format!("{style}{outcome}{style:#}")]
    });
    format!("\n{STRONG}Summary{STRONG:#}\n{}", super::table::rows("  ", rows))
}

/// The JSON that the command prints for this file alone, and the file's path.
pub(crate) fn json_of(file: &File, members: &Value) -> Value {
    let mut all = json!({"file": file.path.to_string_lossy()});
    keelyard_spec::overlay(&mut all, members.clone());
    all
}

pub(crate) fn json_of_failure(file: &File, error: &anyhow::Error) -> Value {
    json_of(file, &json!({"error": redacted(&format!("{error:#}"))}))
}
