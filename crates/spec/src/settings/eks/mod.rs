//! The settings that apply only to EKS.

mod cluster;
mod image;
mod names;
mod policy;
mod pool;
mod presets;
mod public_key;
mod tags;
mod template;

pub use cluster::{AssumeRole, CoreAddon, Eks, LogType, Nat, NodeRole, Role, Vpc, Zones};
pub use image::{AmiType, Family, Os, Processor};
pub use names::{AccountId, Arn, Id, Region};
pub use policy::InlinePolicy;
pub use pool::{ExistingTemplate, Pool};
pub use presets::{
    ExternalSecrets, HostedZoneId, HostedZones, Permissions, PresetList, Presets, Repositories,
    ResourcePattern,
};
pub use public_key::PublicKey;
pub use tags::{TagHolder, is_tag_text};
pub use template::{
    BlockDevice, BootScripts, Cpu, Metadata, Placement, Ssh, TaggedResource, Template, Tenancy,
    UserData,
};
