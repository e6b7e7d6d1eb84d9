//! The graph of an apply.

use crate::status;
use keelyard_addons::Bundle;
use keelyard_spec::outputs;
use keelyard_target::Infrastructure;

use super::builder::Builder;
use super::network::ClusterNetwork;
use crate::kinds::link::Link;
use crate::lookup::{LatestAmis, Lookups, Network};

impl Builder<'_> {
    pub(crate) fn describe(
        &mut self,
        addons: &Bundle,
        lookups: &Lookups,
        latest_amis: Option<LatestAmis>,
    ) -> Infrastructure {
        self.latest_amis = latest_amis;
        let network = match &lookups.network {
            Network::Managed(layout) => ClusterNetwork::Managed(self.network.add(
                self.graph,
                self.file.cloud_name(),
                layout,
            )),
            Network::Existing(vpc) => ClusterNetwork::Existing(vpc),
        };
        let cluster = match &lookups.existing {
            Some(cluster) => Link::Existing(cluster.clone()),
            None => Link::to(self.control_plane(&network, lookups)),
        };
        let access_entries = self.access_entries(&cluster, lookups);
        let live = cluster.clone();
        self.outputs.add_status(outputs::EKS_CLUSTER, move |inputs| {
            Some(status::cluster_outputs(live.known(inputs)?))
        });
        network.add_outputs(&mut self.outputs);
        self.addons(addons, &cluster, lookups, |builder, inputs| {
            builder.pools(&cluster, &network, lookups, inputs)
        });
        Infrastructure {
            api: cluster.need().into_iter().chain(access_entries).collect(),
            outputs: self.outputs.clone(),
            balancer: Some(self.account.prices.load_balancer()),
        }
    }
}
