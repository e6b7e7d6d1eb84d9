//! The monthly cost of a wanted pool and of a live one.

use aws_sdk_eks::types::CapacityTypes;
use keelyard_cloud::sorted;
use keelyard_engine::Charge;
use keelyard_spec::eks::Family;

use super::adoption::device_in;
use super::launch_template::{Origin, TemplateVersion};
use super::live::LivePool;
use super::requests;
use super::spec::{PoolSpec, TemplateSource};
use super::template_data::{DISK_TYPE, Fields, wanted_fields};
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
    let template = pool.template_version.as_ref().map(|it| with_default_disks(it, group.family()));
    let nodes = Nodes {
        instance_types: &group.instance_types,
        is_spot: group.capacity == CapacityTypes::Spot,
        is_windows: image.is_some_and(|it| it.to_uppercase().starts_with("WINDOWS")),
        template: template.as_ref(),
        count: [group.min, group.max],
    };
    nodes.charges(prices)
}

/// An adopted template may leave the size or the type of a disk to the AMI. The file then leaves it
/// out too, so the disk gets the price of the file's default, and a plan shows no change in cost.
fn with_default_disks(template: &TemplateVersion, family: Family) -> Fields {
    let mut fields = template.fields.clone();
    if template.origin == Origin::Managed {
        return fields;
    }
    if let Some((main, size)) = family.main_disk() {
        fields.entry(format!("blockDevices.{main}.size")).or_insert(size.into());
    }
    let devices = sorted(fields.keys().filter_map(|path| Some(device_in(path)?.0)));
    for device in devices {
        fields.entry(format!("blockDevices.{device}.type")).or_insert(DISK_TYPE.into());
    }
    fields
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
