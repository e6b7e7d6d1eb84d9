//! A node pool's size. GKE takes a node count per zone, whether the file gives the size per zone or in
//! total.

use google_cloud_container_v1::model::node_pool::Status;
use google_cloud_container_v1::model::node_pool_autoscaling::LocationPolicy;
use google_cloud_container_v1::model::{NodePool, NodePoolAutoscaling};
use keelyard_cloud::signed;
use keelyard_spec::{Capacity, Pool, Size, gke};

use super::live::{LivePool, bounds, zone_count};

/// A pool of fixed size needs no autoscaling, unless that size cannot be divided evenly among its zones.
pub(super) fn autoscaling(pool: &Pool, zones: usize) -> NodePoolAutoscaling {
    let Size { min, max, per_zone, .. } = *pool.size;
    if min == max && (per_zone || max.is_multiple_of(zone_count(zones))) {
        return NodePoolAutoscaling::new();
    }
    let is_on_demand = pool.capacity.is_none_or(|it| *it == Capacity::OnDemand);
    let is_balanced =
        pool.gke.location_policy.map_or(is_on_demand, |it| *it == gke::LocationPolicy::Balanced);
    let policy = if is_balanced { LocationPolicy::Balanced } else { LocationPolicy::Any };
    let scaling = NodePoolAutoscaling::new().set_enabled(true).set_location_policy(policy);
    if per_zone {
        scaling.set_min_node_count(signed(min)).set_max_node_count(signed(max))
    } else {
        scaling.set_total_min_node_count(signed(min)).set_total_max_node_count(signed(max))
    }
}

/// Whether `pool` was created by something else, and already has the fixed `size`. Its autoscaler and
/// the spread of its nodes over the zones then stay as they are.
pub(super) fn is_unchanged_since_adoption(size: Size, wanted: &NodePool, pool: &LivePool) -> bool {
    let zones = pool.model.locations.len();
    let total = size.max.saturating_mul(if size.per_zone { zone_count(zones) } else { 1 });
    let live = pool.bounds().or(pool.size.map(|it| (it, it)));
    pool.is_from_elsewhere()
        && size.min == size.max
        && wanted.locations.len() == zones
        && live == Some((total, total))
}

/// The node count per zone for a new generation. It is rounded up, so that the total is no less than the
/// previous generation's.
pub(super) fn initial(size: Size, zones: usize, previous: Option<u32>) -> u32 {
    if size.per_zone {
        size.wanted(previous.map(|all| all.div_ceil(zone_count(zones))))
    } else {
        size.wanted(previous).div_ceil(zone_count(zones))
    }
}

/// The node count per zone that `pool` must be resized to, and its total size afterwards.
///
/// An autoscaled pool is resized only when its bounds change, because an upgrade or a rounded initial
/// size can also take it outside them.
pub(super) fn required_resize(
    size: Size,
    wanted: &NodePool,
    pool: &LivePool,
) -> Option<(u32, u32)> {
    let is_stable = matches!(pool.model.status, Status::Running | Status::RunningWithError);
    let (live, zones) = (pool.size.filter(|_| is_stable)?, pool.model.locations.len());
    let per_zone = match bounds(wanted, zones) {
        None if is_unchanged_since_adoption(size, wanted, pool) => return None,
        None => initial(size, wanted.locations.len(), None),
        Some(new) if Some(new) == pool.bounds() => return None,
        Some((min, _)) if live < min => min.div_ceil(zone_count(zones)),
        Some((min, max)) if live > max => {
            (max / zone_count(zones)).max(min.div_ceil(zone_count(zones))).max(1)
        }
        Some(_) => return None,
    };
    (per_zone.saturating_mul(zone_count(zones)) != live)
        .then_some((per_zone, per_zone.saturating_mul(zone_count(wanted.locations.len()))))
}
