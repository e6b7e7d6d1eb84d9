//! The id and the severity of every rule. Users' files and scripts depend on the ids, so they never
//! change.
//!
//! The rules' explanations are in `keelyard-check`, so that rewording one rebuilds few crates.

use std::fmt;

use crate::read::{Setting, parsed};
use crate::shape::Shape;
use crate::yaml::Node;
use crate::{Diagnostics, closest};

macro_rules! rules {
    ($($name:ident = $id:literal, $severity:ident;)*) => {
        $(pub const $name: &Rule = &Rule { id: $id, severity: RuleSeverity::$severity };)*
        pub const ALL: &[&Rule] = &[$($name),*];
    };
}

rules! {
    ADDON_CANNOT_SCHEDULE = "addon-cannot-schedule", ErrorOrWarning;
    ADDON_VERSION_UNSUPPORTED = "addon-version-unsupported", Error;
    ADMISSION_PLUGIN = "admission-plugin", ErrorOrWarning;
    AGONES_BAD_SETTINGS = "agones-bad-settings", Error;
    AGONES_CANNOT_SCHEDULE = "agones-cannot-schedule", ErrorOrWarning;
    AGONES_K8S_VERSION = "agones-k8s-version", Warning;
    AGONES_NAMESPACE = "agones-namespace", Error;
    AGONES_UNREACHABLE = "agones-unreachable", Warning;
    AL2_AFTER_1_32 = "al2-after-1-32", Error;
    ALIAS_EXPLOSION = "alias-explosion", Error;
    ALL_POOLS_TAINTED = "all-pools-tainted", ErrorOrWarning;
    AMI_RELEASE_MINOR = "ami-release-minor", Error;
    API_CIDRS_LOCK_OUT_NODES = "api-cidrs-lock-out-nodes", Warning;
    APISERVER_CLOUD_PROVIDER = "apiserver-cloud-provider", Error;
    APISERVER_SAN_MISSING = "apiserver-san-missing", Error;
    ARCH_AMI_MISMATCH = "arch-ami-mismatch", Error;
    BOTTLEROCKET_SETTING = "bottlerocket-setting", ErrorOrWarning;
    BOTTLEROCKET_WRONG_DISK = "bottlerocket-wrong-disk", Warning;
    CERT_EXPIRY = "cert-expiry", ErrorOrWarning;
    CHANNEL_NEEDS_AUTO_REPAIR = "channel-needs-auto-repair", Warning;
    CHANNEL_NEEDS_AUTO_UPGRADE = "channel-needs-auto-upgrade", Error;
    CIDR_OVERLAP = "cidr-overlap", ErrorOrWarning;
    CIRCULAR_ORDER = "circular-order", Error;
    CLOUD_ROLLS_GAME_POOL = "cloud-rolls-game-pool", Warning;
    COMPONENT_CONFLICT = "component-conflict", ErrorOrWarning;
    COMPONENT_FIELD = "component-field", ErrorOrWarning;
    COMPONENT_VALUE = "component-value", ErrorOrWarning;
    CONFLICTING_SETTINGS = "conflicting-settings", Error;
    DEFAULT_SERVICE_CIDR_CLASH = "default-service-cidr-clash", Warning;
    DISK_BELOW_IMAGE = "disk-below-image", Warning;
    DISK_MACHINE_FAMILY = "disk-machine-family", ErrorOrWarning;
    DISK_SIZE_IGNORED = "disk-size-ignored", Error;
    DORMANT_ADDON = "dormant-addon", Warning;
    DUPLICATE_KEY = "duplicate-key", Error;
    DUPLICATE_OBJECT = "duplicate-object", Error;
    DUPLICATE_TAINT = "duplicate-taint", Error;
    EBS_IOPS_TYPE = "ebs-iops-type", Error;
    EBS_KMS_POLICY = "ebs-kms-policy", Warning;
    EBS_VOLUME_LIMIT = "ebs-volume-limit", Error;
    EMPTY_FILE = "empty-file", Error;
    ENCRYPTION_KEY_LENGTH = "encryption-key-length", Error;
    ENDPOINT_PORT = "endpoint-port", Warning;
    ENI_POD_LIMIT = "eni-pod-limit", ErrorOrWarning;
    EVEN_ETCD = "even-etcd", Warning;
    EVICTION_TURNED_OFF = "eviction-turned-off", Warning;
    EXTENDED_SUPPORT_BILL = "extended-support-bill", Warning;
    EXTENDS_CYCLE = "extends-cycle", Error;
    EXTERNAL_CLOUD_NO_CCM = "external-cloud-no-ccm", Warning;
    EXTERNAL_SNAT_ON_PUBLIC_POOL = "external-snat-on-public-pool", Warning;
    FEATURE_GATE_OFF = "feature-gate-off", ErrorOrWarning;
    FLAG_QUOTING = "flag-quoting", Warning;
    FOUNDATION_CHANGED = "foundation-changed", Warning;
    GAME_PORT_IN_USE = "game-port-in-use", ErrorOrWarning;
    GKE_LIMIT = "gke-limit", ErrorOrWarning;
    GKE_NAME_LENGTH = "gke-name-length", Error;
    GKE_SYSTEM_LABEL = "gke-system-label", Warning;
    GPU_MACHINE_FAMILY = "gpu-machine-family", ErrorOrWarning;
    GPU_ZONE = "gpu-zone", Error;
    INTERNAL_FRONTEND = "internal-frontend", Warning;
    INVALID_ADDON_VALUES = "invalid-addon-values", Error;
    INVALID_CERTIFICATE = "invalid-certificate", Error;
    INVALID_FLAG = "invalid-flag", Error;
    INVALID_KEY = "invalid-key", Error;
    INVALID_LABEL = "invalid-label", Error;
    INVALID_POLICY = "invalid-policy", Error;
    INVALID_PRINCIPAL = "invalid-principal", Error;
    INVALID_SECRET = "invalid-secret", Error;
    INVALID_TAG = "invalid-tag", Error;
    INVALID_TAINT = "invalid-taint", Error;
    INVALID_VALUE = "invalid-value", Error;
    LAUNCH_OPTION = "launch-option", ErrorOrWarning;
    LB_SUBNET_TAGS = "lb-subnet-tags", Warning;
    MACHINE_TOO_SMALL = "machine-too-small", ErrorOrWarning;
    MACHINE_ZONE = "machine-zone", Error;
    MAINTENANCE_TOO_SHORT = "maintenance-too-short", ErrorOrWarning;
    MASTER_CIDR = "master-cidr", Error;
    MAX_PODS_UNSET = "max-pods-unset", Warning;
    MIN_ABOVE_DESIRED = "min-above-desired", Error;
    MISINDENTED_KEY = "misindented-key", Warning;
    MISPLACED_REFERENCE = "misplaced-reference", Warning;
    MISSING_KEY = "missing-key", Error;
    MISSING_PERMISSION = "missing-permission", ErrorOrWarning;
    NAME_TOO_LONG = "name-too-long", Error;
    NETWORK_POLICY_NOT_ENFORCED = "network-policy-not-enforced", Warning;
    NO_AUTOSCALER = "no-autoscaler", Warning;
    NO_CHANNEL = "no-channel", Warning;
    NO_ETCD = "no-etcd", Error;
    NO_MANIFESTS = "no-manifests", Error;
    NO_METADATA = "no-metadata", Warning;
    NO_ROOM_TO_REPLACE = "no-room-to-replace", Warning;
    NO_TARGET = "no-target", Error;
    NO_WEBHOOK_CONFIG = "no-webhook-config", Warning;
    NODE_MASK_VS_POD_CIDR = "node-mask-vs-pod-cidr", Error;
    NODE_PORT_EXPOSED = "node-port-exposed", ErrorOrWarning;
    NODE_RANGE_TOO_SMALL = "node-range-too-small", ErrorOrWarning;
    NODEGROUP_NAME_LENGTH = "nodegroup-name-length", Error;
    NOT_AN_OBJECT = "not-an-object", Error;
    NOTHING_TO_RESET = "nothing-to-reset", Warning;
    NOT_CHECKED = "not-checked", Warning;
    NOT_THE_ROOT_DISK = "not-the-root-disk", Warning;
    NOT_UTF8 = "not-utf8", Error;
    OPEN_MATCH_ON_ARM = "open-match-on-arm", ErrorOrWarning;
    OVERRIDDEN_VALUE = "overridden-value", Warning;
    PLAIN_ETCD = "plain-etcd", Warning;
    POD_RANGE_TOO_SMALL = "pod-range-too-small", ErrorOrWarning;
    PREFIX_NEEDS_NITRO = "prefix-needs-nitro", Warning;
    PREFLIGHT = "preflight", Error;
    PRIVATE_API_UNREACHABLE = "private-api-unreachable", Warning;
    PRIVATE_NODES_NO_NAT = "private-nodes-no-nat", Warning;
    PUBLIC_RANGE_PRIVATE_API = "public-range-private-api", Warning;
    PUBLIC_SUBNET_NO_IP = "public-subnet-no-ip", Error;
    QUOTA_EXCEEDED = "quota-exceeded", ErrorOrWarning;
    RANGE_SIZE = "range-size", Error;
    READ_ONLY_PATH = "read-only-path", Warning;
    RECIPIENTS_CHANGED = "recipients-changed", Warning;
    RECIPIENTS_MISSING = "recipients-missing", ErrorOrWarning;
    REGIONAL_QUOTA = "regional-quota", ErrorOrWarning;
    REMOVED_FLAG = "removed-flag", ErrorOrWarning;
    REMOVED_KUBELET_FLAG = "removed-kubelet-flag", ErrorOrWarning;
    REMOVED_OR_LOCKED_GATE = "removed-or-locked-gate", ErrorOrWarning;
    RESERVED_API_RANGE = "reserved-api-range", ErrorOrWarning;
    RESERVED_FLAG = "reserved-flag", Error;
    RESERVED_KUBELET_SETTING = "reserved-kubelet-setting", Error;
    RESERVED_LABEL = "reserved-label", Error;
    RESERVED_TAG = "reserved-tag", Error;
    RESERVED_TAINT = "reserved-taint", Error;
    RETIRED_ADDON = "retired-addon", Warning;
    SAME_CLUSTER = "same-cluster", Error;
    SAME_RANGE_TWICE = "same-range-twice", Error;
    SECONDARY_RANGE_MISSING = "secondary-range-missing", Error;
    SECRET_TOO_LARGE = "secret-too-large", Error;
    SECRET_UNAVAILABLE = "secret-unavailable", ErrorOrWarning;
    SERVICE_CIDR_RANGE = "service-cidr-range", Error;
    SINGLE_AZ = "single-az", Error;
    SKIP_MINOR_OR_SKEW = "skip-minor-or-skew", Error;
    SPOT_GAME_POOL = "spot-game-pool", Warning;
    SURGE_BOTH_ZERO = "surge-both-zero", Error;
    SYNTAX = "syntax", Error;
    TOO_DEEP = "too-deep", Error;
    TOO_LARGE = "too-large", Error;
    TOO_MANY_NODES = "too-many-nodes", Error;
    TOO_MANY_TAGS = "too-many-tags", Error;
    TWO_TARGETS = "two-targets", Error;
    UNEVEN_SIZE = "uneven-size", Warning;
    UNKNOWN_ADDON = "unknown-addon", ErrorOrWarning;
    UNKNOWN_AMI_TYPE = "unknown-ami-type", ErrorOrWarning;
    UNKNOWN_DISK_TYPE = "unknown-disk-type", ErrorOrWarning;
    UNKNOWN_IAM_ROLE = "unknown-iam-role", Warning;
    UNKNOWN_IMAGE_TYPE = "unknown-image-type", ErrorOrWarning;
    UNKNOWN_KEY = "unknown-key", Error;
    UNKNOWN_LOCATION = "unknown-location", Warning;
    UNKNOWN_MACHINE = "unknown-machine", Warning;
    UNKNOWN_NAMESPACE = "unknown-namespace", Warning;
    UNKNOWN_OAUTH_SCOPE = "unknown-oauth-scope", Warning;
    UNKNOWN_OUTPUT = "unknown-output", Error;
    UNKNOWN_POOL = "unknown-pool", Error;
    UNKNOWN_PRINCIPAL = "unknown-principal", Error;
    UNKNOWN_VERSION = "unknown-version", Warning;
    UNREADABLE_FILE = "unreadable-file", Error;
    UNSUPPORTED_AZ = "unsupported-az", Error;
    UNSUPPORTED_SETTING = "unsupported-setting", Error;
    UNSUPPORTED_VERSION = "unsupported-version", Error;
    USERDATA_16K = "userdata-16k", ErrorOrWarning;
    USERDATA_FORMAT = "userdata-format", ErrorOrWarning;
    USERDATA_WRONG_OS = "userdata-wrong-os", ErrorOrWarning;
    VERSION_NOT_OFFERED = "version-not-offered", ErrorOrWarning;
    VERSION_SKEW = "version-skew", Warning;
    WINDOWS_IPAM = "windows-ipam", Warning;
    WRONG_TYPE = "wrong-type", Error;
}

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    pub id: &'static str,
    pub severity: RuleSeverity,
}

/// The severities that the findings of a rule can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleSeverity {
    Error,
    Warning,
    /// A finding is an error if the failure is certain, and otherwise a warning.
    ErrorOrWarning,
}

impl fmt::Display for RuleSeverity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::ErrorOrWarning => "error or warning",
        })
    }
}

/// Looks up a rule. The error is a help text that suggests what to try instead.
pub fn find(id: &str) -> Result<&'static Rule, String> {
    let suggestion = || match closest(id, ALL.iter().map(|rule| rule.id)) {
        Some(id) => format!("did you mean `{id}`?"),
        None => "`keelyard explain` lists the rules".to_owned(),
    };
    ALL.iter().copied().find(|rule| rule.id == id).ok_or_else(suggestion)
}

/// A rule whose warnings the cluster file hides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Silenced(pub &'static Rule);

impl Setting for Silenced {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |id| match find(id)? {
            Rule { severity: RuleSeverity::Error, .. } => {
                Err("that rule reports errors, and only warnings can be silenced".to_owned())
            }
            rule => Ok(Self(rule)),
        })
    }

    fn shape() -> Shape {
        Shape::Text("a rule id")
    }
}
