//! Stops a local cluster, unless that would end a match.

use std::rc::Rc;

use anyhow::{Result, bail};
use keelyard_engine::retry_read;
use keelyard_incluster::{GameServer, Inspector, summarize_names};
use keelyard_target::{ApiAccess, MatchPolicy, Prompting, Target};

/// Returns `false` if the cluster does not exist.
pub async fn stop(
    target: Rc<dyn Target>,
    matches: MatchPolicy,
    prompting: Prompting,
) -> Result<bool> {
    let _lock = target.lock_state_directory()?;
    let access = target.connect().await?;
    if matches!(access, ApiAccess::NoCluster) {
        return Ok(false);
    }
    // A cluster whose API is down must still be stoppable, as it is after an interrupted `stop`.
    if let (MatchPolicy::Spare, Some(client)) = (matches, access.if_connected()) {
        let inspector = Inspector::new(client, target.owner());
        let servers = retry_read(async || inspector.servers().await).await?;
        let playing: Vec<_> =
            servers.iter().filter(|it| it.has_match()).map(GameServer::title).collect();
        if !playing.is_empty() {
            bail!(
                "stopping the cluster would end the matches on {}; wait until they are over, or \
                 add `--end-matches`",
                summarize_names(&playing)
            );
        }
    }
    target.stop(prompting).await.map(|()| true)
}
