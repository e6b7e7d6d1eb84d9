//! Names a problem of this machine, such as a full disk, of which an apply would otherwise show only
//! the symptoms.

use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use futures::future::{Either, select};
use keelyard_target::{Coverage, Status, Target};

use crate::{Applied, Reporter};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A program that cannot write often neither exits nor becomes ready, so its step would run into a
/// deadline of minutes.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) async fn watch_during(
    apply: impl Future<Output = Result<Applied>>,
    target: &dyn Target,
    reporter: &dyn Reporter,
) -> Result<Applied> {
    let outcome = match select(pin!(apply), pin!(await_lasting_harm(target, reporter))).await {
        Either::Left((outcome, _)) => outcome,
        Either::Right((problem, _)) => bail!("{problem}; run the command again once that is fixed"),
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

/// Warns of a problem as soon as there is one, and returns it once it has kept the cluster unhealthy
/// for long. While the cluster is healthy the apply goes on, since it may be what fixes the problem.
async fn await_lasting_harm(target: &dyn Target, reporter: &dyn Reporter) -> String {
    let (mut last_fine, mut has_warned) = (Instant::now(), false);
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        let Some(problem) = target.host_problem() else {
            last_fine = Instant::now();
            continue;
        };
        if !std::mem::replace(&mut has_warned, true) {
            reporter.warning(&problem);
        }
        // While nothing runs, the apply is still at its prompt, or is fetching tools.
        let status = tokio::time::timeout(PATIENCE, target.status(Coverage::CloudOnly)).await;
        let is_fine = |it: &Status| it.is_healthy() || it.is_stopped();
        if matches!(status, Ok(Ok(status)) if status.as_ref().is_none_or(is_fine)) {
            last_fine = Instant::now();
        } else if last_fine.elapsed() > PATIENCE {
            return problem;
        }
    }
}
