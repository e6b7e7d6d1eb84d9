//! The EBS volumes that can outlive a cluster: those of its PVCs, and those that its nodes leave
//! behind.

use std::collections::BTreeMap;
use std::rc::Rc;

use aws_sdk_ec2::types::{Volume, VolumeState};
use keelyard_cloud::disks::{Disk, Provider, provisioned};
use keelyard_engine::waiting::read_concurrently;
use keelyard_engine::{Job, Ownership, Result};

use crate::account::Account;
use crate::clients::ec2::{filter, owned_by, tag_map};
use crate::clients::eks::cluster::LiveCluster;
use crate::clients::kubernetes;
use crate::errors::{IfFound, WithAction};
use crate::tags::ownership;

/// The most values that EC2 takes in one filter.
const FILTER_VALUES: usize = 200;

pub(crate) struct Volumes {
    pub(crate) account: Rc<Account>,
    pub(crate) owns_cluster: bool,
}

impl Volumes {
    fn cluster_tag(&self) -> String {
        format!("kubernetes.io/cluster/{}", self.account.names.cluster)
    }

    fn disk(&self, volume: &Volume) -> Option<Disk> {
        let is_deleting =
            matches!(volume.state, Some(VolumeState::Deleting | VolumeState::Deleted))
                || volume.attachments().iter().any(|it| it.delete_on_termination == Some(true));
        let (id, tags) =
            (volume.volume_id.clone().filter(|_| !is_deleting)?, tag_map(volume.tags()));
        let pvc =
            tags.get("kubernetes.io/created-for/pvc/name").map(|it| format!(", of the PVC {it}"));
        // Terraform modules also put the cluster's tag on volumes that they create.
        let is_for_cluster = pvc.is_some()
            || tags.contains_key("CSIVolumeName")
            || ownership(&self.account.names, &tags) == Ownership::Ours;
        Some(Disk {
            name: id.clone(),
            id,
            description: format!(
                "{} GiB{}",
                volume.size.unwrap_or_default(),
                pvc.unwrap_or_default()
            ),
            is_shared: tags
                .get(&self.cluster_tag())
                .is_some_and(|it| it != "owned" || !is_for_cluster),
        })
    }
}

impl Provider for Volumes {
    const KIND: &str = "volume";

    async fn list(&self) -> Result<Vec<Disk>> {
        let account = &*self.account;
        let mut filters = vec![owned_by(&account.names)];
        let is_foreign =
            |it: LiveCluster| ownership(&account.names, &it.tags) == Ownership::Foreign;
        if self.owns_cluster && !LiveCluster::read(account).await?.is_some_and(is_foreign) {
            let ids = provisioned(kubernetes::connect(account).await?, "ebs.csi.aws.com").await?;
            filters.extend(ids.chunks(FILTER_VALUES).map(|ids| filter("volume-id", ids)));
            filters.push(filter("tag-key", [self.cluster_tag()]));
        }
        let lists = read_concurrently(filters.into_iter().map(async |filter| {
            let pages = account.ec2.describe_volumes().filters(filter).into_paginator();
            Ok(pages.items().send().try_collect().await.action("ec2:DescribeVolumes")?)
        }))
        .await?;
        let disks = lists.iter().flatten().filter_map(|volume| self.disk(volume));
        Ok(disks.map(|it| (it.id.clone(), it)).collect::<BTreeMap<_, _>>().into_values().collect())
    }

    async fn delete(&self, disk: &Disk, _: &Job<'_>) -> Result<()> {
        let request = self.account.ec2.delete_volume().volume_id(&disk.id);
        request.send().await.action("ec2:DeleteVolume").if_found()?;
        Ok(())
    }
}
