//! Checks that no one else's node group needs a zone or a NAT gateway that the file removes.

use anyhow::anyhow;
use keelyard_engine::{Ownership, Result};

use super::VpcLayout;
use crate::account::Account;
use crate::clients::eks::node_group::NodeGroup;
use crate::tags::ownership;

pub(super) async fn require_no_foreign_nodes(account: &Account, layout: &VpcLayout) -> Result<()> {
    let dropped = layout.dropped_subnets.iter().map(|it| (it, "be deleted with its zone"));
    let unrouted = layout.subnets_losing_nat.iter().map(|it| (it, "lose its NAT gateway"));
    let affected: Vec<_> = dropped.chain(unrouted).collect();
    if affected.is_empty() {
        return Ok(());
    }
    for group in NodeGroup::all(account).await? {
        if ownership(&account.names, &group.tags) == Ownership::Foreign
            && let Some((subnet, change)) =
                affected.iter().find(|(subnet, _)| group.subnets.contains(subnet))
        {
            let name = &group.name;
            return Err(anyhow!(
                "{subnet} would {change}, but someone else's node group {name} is in it"
            )
            .into());
        }
    }
    Ok(())
}
