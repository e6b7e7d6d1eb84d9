//! The monthly cost of a wanted pool and of a live one.

use aws_sdk_eks::types::CapacityTypes;
use keelyard_engine::Charge;
use keelyard_spec::eks::Family;

use super::live::LivePool;
use super::requests;
use super::spec::{PoolSpec, TemplateSource};
use super::template_data::{Fields, wanted_fields};
use crate::prices::Prices;

struct Nodes<'a> {
    instance_types: &'a [String],
    is_spot: bool,
    is_windows: bool,
    /// `None` if keelyard does not manage the launch template.
    template: Option<&'a Fields>,
    count: [u32; 2],
}

pub(super) fn wanted(spec: &PoolSpec, prices: &Prices) -> Vec<Charge> {
    let template =
        matches!(spec.template_source, TemplateSource::Managed { .. }).then(|| wanted_fields(spec));
    let nodes = Nodes {
        instance_types: &spec.instance_types,
        is_spot: requests::capacity(spec) == Some(CapacityTypes::Spot),
        is_windows: spec.family() == Family::Windows,
        template: template.as_ref(),
        count: [spec.settings.size.min, spec.settings.size.max],
    };
    nodes.charges(prices)
}

pub(crate) fn live(pool: &LivePool, prices: &Prices) -> Vec<Charge> {
    let Some(group) = &pool.group else { return Vec::new() };
    let image =
        group.ami_type.as_deref().or_else(|| pool.template_version.as_ref()?.hashes.get("os"));
    let nodes = Nodes {
        instance_types: &group.instance_types,
        is_spot: group.capacity == CapacityTypes::Spot,
        is_windows: image.is_some_and(|it| it.to_uppercase().starts_with("WINDOWS")),
        template: pool.template_version.as_ref().map(|it| &it.fields),
        count: [group.min, group.max],
    };
    nodes.charges(prices)
}

impl Nodes<'_> {
    fn charges(&self, prices: &Prices) -> Vec<Charge> {
        let tenancy = self.template.and_then(|it| it.get("placement.tenancy"));
        let nodes = match (self.is_spot, self.is_windows) {
            _ if tenancy.is_some_and(|it| it != "default") => {
                Charge::each("dedicated nodes", None, self.count)
            }
            (true, _) => Charge::each("spot nodes", None, self.count),
            (_, true) => Charge::each("Windows nodes", None, self.count),
            _ => prices.nodes(self.instance_types, self.count),
        };
        let Some(fields) = self.template else {
            return vec![nodes, Charge::each("disks", None, self.count)];
        };
        let disks = fields.iter().filter_map(|(key, size)| {
            let r#type = fields.get(&format!("{}.type", key.strip_suffix(".size")?))?;
            Some(prices.disks(r#type.as_str()?, size.as_f64()?, self.count))
        });
        let has_provisioned_io =
            fields.keys().any(|key| matches!(key.rsplit('.').next(), Some("iops" | "throughput")));
        let provisioned_io = has_provisioned_io
            .then(|| Charge::each("provisioned IOPS and throughput", None, self.count));
        [nodes].into_iter().chain(disks).chain(provisioned_io).collect()
    }
}
