//! Names a problem of this machine, such as a full disk, that an apply would otherwise only show the
//! symptoms of.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use keelyard_target::Target;

use crate::{Applied, Reporter};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Warns of a problem as soon as there is one, since `apply` may go on waiting for a long time. If
/// `apply` fails, the problem is named again at the end.
pub(crate) async fn watch_during(
    apply: impl Future<Output = Result<Applied>>,
    target: &dyn Target,
    reporter: &dyn Reporter,
) -> Result<Applied> {
    let (mut apply, mut first_seen) = (pin!(apply), None);
    let outcome = loop {
        if let Ok(outcome) = tokio::time::timeout(POLL_INTERVAL, &mut apply).await {
            break outcome;
        }
        if first_seen.is_none() {
            first_seen = target.host_problem().inspect(|it| reporter.warning(it));
        }
    };
    match (outcome, target.host_problem()) {
        (Ok(Applied::Healthy(status)), _) => Ok(Applied::Healthy(status)),
        (Err(error), Some(problem)) if !format!("{error:#}").contains(&problem) => {
            Err(error.context(problem))
        }
        (Ok(applied), Some(problem)) => {
            reporter.error(&problem);
            Ok(applied)
        }
        (outcome, _) => outcome,
    }
}
