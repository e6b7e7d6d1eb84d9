//! Stops a local cluster, unless that would end a match.

use anyhow::{Result, bail, ensure};
use keelyard_engine::retry_read;
use keelyard_incluster::{GameServer, Inspector, summarize_names};
use keelyard_spec::Cluster;
use keelyard_target::{MatchPolicy, Prompting, Target};

use crate::Interrupt;
use crate::agones::evidence_of_matches;

/// Returns `false` if the cluster does not exist. Only a second interrupt ends it early, because a
/// cluster that is half stopped is of no use.
pub async fn stop(
    target: &dyn Target,
    file: &Cluster,
    matches: MatchPolicy,
    prompting: Prompting,
    interrupt: &Interrupt,
) -> Result<bool> {
    let guard = Box::pin(async {
        if matches == MatchPolicy::Spare { require_no_matches(target, file).await } else { Ok(()) }
    });
    interrupt.until_aborted(target.stop(guard, prompting)).await
}

async fn require_no_matches(target: &dyn Target, file: &Cluster) -> Result<()> {
    let Some(client) = target.connect().await?.if_connected() else {
        let Some(evidence) = evidence_of_matches(target, file, &[]).await? else { return Ok(()) };
        bail!(
            "cannot see whether matches are running: the Kubernetes API is down, and {evidence}. To \
             end any that are, add `--end-matches`"
        );
    };
    let inspector = Inspector::new(client, target.owner());
    let servers = retry_read(async || inspector.servers().await).await?;
    let playing: Vec<_> =
        servers.iter().filter(|it| it.has_match()).map(GameServer::title).collect();
    ensure!(
        playing.is_empty(),
        "stopping the cluster would end the matches on {}; wait until they are over, or add \
         `--end-matches`",
        summarize_names(&playing)
    );
    Ok(())
}
