//! Adds what runs inside a cluster to the settings that `import` has read from its cloud.

mod certificates;
mod objects;
mod releases;

use anyhow::Result;
use keelyard_addons::Bundle;
use keelyard_engine::retry_read;
use keelyard_spec::Cluster;
use keelyard_spec::contents::Contents;
use keelyard_target::{ApiAccess, RunningCluster};
use serde_json::Value;

/// Returns the objects that keelyard has applied from `manifests`, which a cluster file cannot hold.
pub async fn import(cluster: &mut RunningCluster) -> Result<Vec<Value>> {
    let client = match cluster.api.clone() {
        ApiAccess::Connected(client) => client,
        ApiAccess::NoCluster => return Ok(Vec::new()),
        ApiAccess::Unreachable(outage) | ApiAccess::PrivateEndpoint(outage) => {
            let effect = if cluster.is_to_adopt {
                "the file has no Helm releases"
            } else {
                "the file lacks what keelyard has put inside the cluster, and an apply without \
                 `--cloud-only` would delete that"
            };
            let outage = outage.without_workaround();
            cluster.notes.push(format!("without the Kubernetes API, {effect}: {outage}"));
            return Ok(Vec::new());
        }
    };
    let (records, objects, certificates) = futures::try_join!(
        retry_read(async || crate::releases::every(&client).await),
        retry_read(async || objects::read(&client, &cluster.owner).await),
        retry_read(async || certificates::read(&client, &cluster.owner).await),
    )?;
    releases::add(cluster, &records);
    certificates::add(&mut cluster.settings, &certificates);
    Ok(objects::add(cluster, objects))
}

/// The file that `settings` describe so far, and its add-ons.
fn parsed(settings: &Value) -> Option<(Cluster, Bundle)> {
    let file = Cluster::of_settings(settings)?;
    let bundle = Bundle::of(&file, &Contents::default());
    Some((file, bundle))
}
