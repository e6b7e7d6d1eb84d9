//! Guesses whether a cluster may have running matches when its Kubernetes API is unreachable.

use anyhow::Result;
use keelyard_addons::agones::DEFAULT_PORTS;
use keelyard_spec::contents::Manifest;
use keelyard_spec::{Cluster, Ports, Protocol};
use keelyard_target::{Coverage, Health, PoolStatus, Target};

use crate::run::Run;

impl Run {
    pub(crate) async fn evidence_of_matches(&self) -> Result<Option<String>> {
        let manifests = self.file().map(|it| &it.contents.manifests[..]).unwrap_or_default();
        evidence_of_matches(&*self.target, &self.cluster, manifests).await
    }
}

/// Describes the evidence of Agones in the file or the cloud. Returns `None` if there is none, or if
/// no node is running.
pub(crate) async fn evidence_of_matches(
    target: &dyn Target,
    file: &Cluster,
    manifests: &[Manifest],
) -> Result<Option<String>> {
    let evidence = match evidence_in_file(file, manifests) {
        Some(evidence) => Some(format!("the file has {evidence}")),
        None => target.evidence_of_agones().await?,
    };
    if evidence.is_none() {
        return Ok(None);
    }
    let status = target.status(Coverage::CloudOnly).await?;
    Ok(evidence.filter(|_| status.is_some_and(|it| it.pools.iter().any(has_running_nodes))))
}

fn has_running_nodes(pool: &PoolStatus) -> bool {
    match &pool.cloud {
        Some(cloud) => cloud.size > 0,
        None => pool.nodes.iter().any(|node| node.health != Health::Stopped),
    }
}

fn evidence_in_file(file: &Cluster, manifests: &[Manifest]) -> Option<String> {
    let charts = file.charts.iter().flat_map(|(name, release)| {
        let chart = release.common().chart.chart.as_ref().map(std::string::ToString::to_string);
        chart.into_iter().chain([name.to_string()]).map(|it| format!("the chart {it}"))
    });
    let labels_and_taints = file.pools.values().flat_map(|pool| {
        let labels = pool.labels.keys().map(|key| format!("the node label {}", key.as_str()));
        labels.chain(pool.taints.iter().map(|it| format!("the taint {}", it.key)))
    });
    let names = (file.addons.agones.iter().map(|_| "`addons.agones`".to_owned()))
        .chain(charts)
        .chain(labels_and_taints)
        .chain(manifests.iter().map(|it| format!("a {}.{}", it.kind, it.group)))
        .chain(file.manifests.iter().map(|path| format!("the manifests {}", path.as_str())))
        .chain(file.namespaces.keys().map(|name| format!("the namespace {name}")))
        .chain(file.firewall.keys().map(|name| format!("the firewall rule {name}")));
    let opens_game_ports = |ports: &Ports| matches!(*ports, Ports::Range { first, last, protocol: Protocol::Udp } if (first, last) == DEFAULT_PORTS);
    let rule = file.firewall.iter().find(|(_, rule)| rule.ports.iter().any(opens_game_ports));
    (names.into_iter().find(|it| it.to_lowercase().contains("agones")))
        .or(rule.map(|(name, _)| format!("the firewall rule {name}, for Agones's usual ports")))
}
