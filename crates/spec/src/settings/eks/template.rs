//! The settings of a pool that go into its launch template.

use base64::prelude::{BASE64_STANDARD, Engine};
use keelyard_spec_derive::Setting;

use super::{Arn, Id, PublicKey};
use crate::read::{Keys, Section, Setting, choice};
use crate::rules;
use crate::shape::{Key, Shape};
use crate::yaml::{Node, Value};
use crate::{Diagnostic, Diagnostics, Map, Spanned, TextMap, Tracked, TrafficSource};

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Template {
    /// The ID of your own AMI. Set `os` to tell keelyard which kind of user data the AMI takes.
    pub image_id: Option<Spanned<Id>>,
    #[setting(flatten)]
    pub boot: Tracked<BootScripts>,
    /// User data to send unchanged, instead of the user data that keelyard generates. Write it as
    /// text or as `{base64: …}`. Unless the pool sets `imageId`, it must be MIME multipart on
    /// Amazon Linux, TOML on Bottlerocket, and a `<powershell>` block on Windows.
    pub user_data: Option<Spanned<UserData>>,
    /// Block devices by device name. An entry adds a volume, or configures one of the operating
    /// system's own volumes.
    pub block_devices: Map<String, Tracked<BlockDevice>>,
    /// SSH access to the nodes.
    pub ssh: Option<Ssh>,
    /// The IDs of more security groups to attach to the nodes. keelyard never changes these groups.
    pub security_groups: Vec<Spanned<Id>>,
    /// Whether to attach the cluster security group, which lets the nodes reach the control plane,
    /// each other and the internet.
    #[setting(default = "true")]
    pub cluster_security_group: Spanned<bool>,
    /// The instance metadata service (IMDS).
    pub metadata: Tracked<Metadata>,
    /// The EC2 placement of the instances.
    pub placement: Tracked<Placement>,
    /// The CPU options of the instances.
    pub cpu: Tracked<Cpu>,
    /// Whether to enable Nitro Enclaves.
    #[setting(default = "false")]
    pub enclave: bool,
    /// Whether CloudWatch gets instance metrics every minute instead of every five minutes.
    #[setting(default = "false")]
    pub detailed_monitoring: bool,
    /// Whether the instances are EBS-optimized, which gives EBS dedicated bandwidth.
    #[setting(default = "true")]
    pub ebs_optimized: bool,
    /// The resource types that are tagged at launch. If unset, `instance`, `volume` and
    /// `network-interface`. List `spot-instances-request` only with `capacity: spot`.
    pub tag_resources: Option<Vec<TaggedResource>>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct BootScripts {
    /// A script to run before the node joins the cluster: bash, or PowerShell on Windows.
    /// Bottlerocket does not support it.
    pub before_join: Option<Spanned<String>>,
    /// A script to run after the node joins the cluster. Only AL2 and Windows support it.
    pub after_join: Option<Spanned<String>>,
    /// Options for the AMI's bootstrap script, without their leading dashes. Only AL2 and Windows
    /// have such a script.
    pub bootstrap_flags: TextMap,
    /// Bottlerocket's settings, which are the tables under `settings` in its user data. Write each
    /// table as a nested map, such as `{kubernetes: {log-level: 4}}`.
    pub bottlerocket: Map<String, Spanned<serde_json::Value>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UserData(pub Vec<u8>);

impl UserData {
    /// EC2's limit on user data, in bytes.
    pub const LARGEST: usize = 16 << 10;
}

#[derive(Setting)]
#[setting(target = eks)]
struct Encoded {
    /// The user data in base64, for data that is not text.
    base64: Spanned<String>,
}

impl Setting for UserData {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        if !matches!(node.value, Value::Map(_)) {
            return String::read(node, report).map(|text| Self(text.into_bytes()));
        }
        let Encoded { base64 } = Encoded::read(node, report)?;
        let bytes = BASE64_STANDARD.decode(base64.split_whitespace().collect::<String>());
        let error = |cause| {
            Diagnostic::error(rules::INVALID_VALUE, base64.span, format!("invalid base64: {cause}"))
                .help(
                    "if the user data is plain text, write it directly as the value of `userData`",
                )
        };
        bytes.map(Self).map_err(|cause| report.push(error(cause))).ok()
    }

    fn shape() -> Shape {
        Shape::Either(vec![String::shape(), Encoded::shape()])
    }
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct BlockDevice {
    /// The size in GiB. If unset, a volume that is created from a `snapshot` has the snapshot's
    /// size, and one of the operating system's own volumes has its default size. Any other volume
    /// has 20 GiB.
    pub size: Option<Spanned<u32>>,
    /// The EBS volume type. If unset, `gp3`.
    pub r#type: Option<Spanned<String>>,
    /// The provisioned IOPS, for `gp3`, `io1` and `io2` volumes.
    pub iops: Option<Spanned<u32>>,
    /// The throughput in MiB/s, for `gp3` volumes.
    pub throughput: Option<Spanned<u32>>,
    /// Whether the volume is encrypted.
    #[setting(default = "true")]
    pub encrypted: Spanned<bool>,
    /// The ARN of the KMS key that encrypts the volume. Its key policy must let Auto Scaling use
    /// it. If unset, the account's default EBS key.
    pub kms_key: Option<Spanned<Arn>>,
    /// The ID of a snapshot to create the volume from.
    pub snapshot: Option<Spanned<Id>>,
    /// Whether the volume is deleted when its instance terminates.
    #[setting(default = "true")]
    pub delete_on_termination: bool,
    /// The name of an instance store volume, such as `ephemeral0`, to map instead of an EBS volume.
    pub virtual_name: Option<Spanned<String>>,
    /// Whether to suppress a device that the AMI defines.
    #[setting(default = "false")]
    pub no_device: Spanned<bool>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Ssh {
    /// The name of an existing EC2 key pair. EC2 Instance Connect works without one.
    pub key: Option<String>,
    /// An RSA or Ed25519 public key, as the line of a `.pub` file. keelyard imports it as an EC2 key
    /// pair, and deletes that with the pool. Use it instead of `key`.
    pub public_key: Option<Spanned<PublicKey>>,
    /// Who may reach port 22. Each entry is a CIDR range, a security group ID or `control-plane`.
    /// If unset, the port stays closed.
    #[setting(value(
        "iap",
        targets(gke),
        reason = "Identity-Aware Proxy is a Google Cloud service"
    ))]
    pub from: Vec<Spanned<TrafficSource>>,
    /// The name of an existing security group for `--adopt` to take over. keelyard uses it instead
    /// of creating a security group for this pool, and puts both the SSH rules and the pool's
    /// `firewall` rules in it.
    pub cloud_name: Option<Spanned<crate::CloudName>>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Metadata {
    /// Whether the metadata service is enabled.
    #[setting(default = "true")]
    pub enabled: Spanned<bool>,
    /// Whether to require IMDSv2.
    #[setting(default = "true")]
    pub require_tokens: bool,
    /// The hop limit of the metadata service's `PUT` responses, from 1 to 64. With 2 or more, every
    /// pod can get the node's IAM credentials.
    #[setting(default = "1")]
    pub hop_limit: Spanned<u32>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Placement {
    /// The name of a placement group.
    pub group: Option<Spanned<String>>,
    /// The partition number in that placement group, from 1 to 7.
    pub partition: Option<Spanned<u32>>,
    /// The tenancy, which decides whether the instances share hardware with other accounts.
    pub tenancy: Option<Spanned<Tenancy>>,
    /// The ARN of the host resource group whose Dedicated Hosts run the instances. `tenancy: host`
    /// needs it.
    pub host_resource_group: Option<Spanned<Arn>>,
    #[setting(flatten)]
    refused: RefusedPlacement,
}

/// The parts of a launch template's placement that do not work in a node group.
#[derive(Clone, Debug, PartialEq)]
struct RefusedPlacement;

impl Section for RefusedPlacement {
    fn from_keys(keys: &mut Keys<'_>) -> Option<Self> {
        // See <https://docs.aws.amazon.com/autoscaling/ec2/userguide/create-launch-template.html>.
        const NO_HOST: &str =
            "Auto Scaling cannot target one Dedicated Host; use `hostResourceGroup` instead";
        for (key, help) in [
            ("zone", "Auto Scaling ignores it; list the zone in the pool's `zones` instead"),
            ("hostId", NO_HOST),
            ("affinity", NO_HOST),
            ("spreadDomain", "EC2 reserves it for future use; remove this setting"),
        ] {
            let Some(span) = keys.mention(key) else { continue };
            let message = format!("`placement.{key}` is not supported for a node group");
            keys.report
                .push(Diagnostic::error(rules::UNSUPPORTED_SETTING, span, message).help(help));
        }
        Some(Self)
    }

    fn keys() -> Vec<Key> {
        Vec::new()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Setting)]
pub enum Tenancy {
    Default,
    Dedicated,
    Host,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Cpu {
    /// The number of CPU cores to enable. Set it together with `threadsPerCore`.
    pub cores: Option<Spanned<u32>>,
    /// The number of threads per core. 1 turns off simultaneous multithreading.
    pub threads_per_core: Option<Spanned<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaggedResource {
    Instance,
    Volume,
    NetworkInterface,
    SpotInstancesRequest,
}

impl TaggedResource {
    const ALL: [Self; 4] =
        [Self::Instance, Self::Volume, Self::NetworkInterface, Self::SpotInstancesRequest];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Instance => "instance",
            Self::Volume => "volume",
            Self::NetworkInterface => "network-interface",
            Self::SpotInstancesRequest => "spot-instances-request",
        }
    }
}

impl Setting for TaggedResource {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        if node.text() == Some("elastic-gpu") {
            let message = "EC2 has retired Elastic Graphics, and refuses to tag `elastic-gpu`";
            report.push(
                Diagnostic::error(rules::INVALID_VALUE, node.span, message)
                    .help("remove this entry"),
            );
            return None;
        }
        choice(node, report, &Self::ALL.map(|it| (it.as_str(), it)))
    }

    fn shape() -> Shape {
        Shape::Choice(Self::ALL.map(Self::as_str).into())
    }
}
