//! Stops a local cluster, unless that would end a match.

use anyhow::{Result, ensure};
use keelyard_engine::retry_read;
use keelyard_incluster::{GameServer, Inspector, summarize_names};
use keelyard_target::{MatchPolicy, Prompting, Target};

use crate::Interrupt;

/// Returns `false` if the cluster does not exist. Only a second interrupt ends it early, because a
/// cluster that is half stopped is of no use.
pub async fn stop(
    target: &dyn Target,
    matches: MatchPolicy,
    prompting: Prompting,
    interrupt: &Interrupt,
) -> Result<bool> {
    let guard = Box::pin(async {
        if matches == MatchPolicy::Spare { require_no_matches(target).await } else { Ok(()) }
    });
    interrupt.until_aborted(target.stop(guard, prompting)).await
}

async fn require_no_matches(target: &dyn Target) -> Result<()> {
    // A cluster whose API is down must still be stoppable, as it is after an interrupted `stop`.
    let Some(client) = target.connect().await?.if_connected() else { return Ok(()) };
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
