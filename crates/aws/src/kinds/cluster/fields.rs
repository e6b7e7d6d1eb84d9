//! The cluster's fields. Each row reads the live and the wanted value, puts the wanted value into
//! `CreateCluster`, and says what a change takes. The plan and the update both follow from the rows.

use anyhow::anyhow;
use aws_sdk_eks::Client;
use aws_sdk_eks::operation::create_cluster::builders::CreateClusterFluentBuilder as CreateRequest;
use aws_sdk_eks::types::builders::VpcConfigRequestBuilder;
use aws_sdk_eks::types::{
    AuthenticationMode, ClusterStatus, EncryptionConfig, KubernetesNetworkConfigRequest, LogSetup,
    LogType, Logging, Provider, Update, UpdateAccessConfigRequest, VpcConfigRequest,
};
use keelyard_cloud::{fixed_at_creation, unless_empty};
use keelyard_engine::{Diff, Effect, Inputs, Job, Result, VersionedComponent};
use keelyard_target::UpgradeChecks;

use super::spec::ClusterSpec;
use crate::clients::eks::cluster::{Endpoints, LiveCluster};
use crate::clients::iam::role_name;
use crate::errors::WithAction;
use crate::kinds::values::Values;
use crate::tags::OWNER;

#[derive(Clone, Copy)]
pub(super) struct Compared<'a> {
    pub(super) spec: &'a ClusterSpec,
    /// `None` if the cluster does not exist yet.
    pub(super) live: Option<&'a LiveCluster>,
    pub(super) inputs: Inputs<'a>,
}

struct Field {
    path: &'static str,
    /// Returns `None` where the field is not compared.
    read: fn(Compared<'_>) -> Option<Values>,
    create: Option<Create>,
    change: fn(Compared<'_>) -> Change,
}

type Create = fn(&ClusterSpec, &Job<'_>, CreateRequest) -> CreateRequest;

enum Change {
    Update(Call),
    /// Only a new cluster can have another value, and keelyard never replaces a cluster.
    Fixed,
    /// The plan is refused, with this advice.
    Forbidden(String),
}

/// The update calls, in the order in which they are made. EKS takes one kind of change in each call:
/// <https://github.com/hashicorp/terraform-provider-aws/blob/main/internal/service/eks/cluster.go>
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Call {
    DeletionProtection,
    AuthenticationMode,
    Logging,
    SecurityGroups,
    EndpointAccess,
    Subnets,
    Encryption,
    Version,
}

/// Plans list the fields in this order.
const FIELDS: &[Field] = &[
    Field {
        path: "kubernetes",
        read: |it| {
            let minors = [it.live.map(|live| live.minor), Some(it.spec.minor)];
            let versions = minors.map(|minor| minor.map(version));
            Some(Values::Version(VersionedComponent::ControlPlane, versions))
        },
        create: Some(|spec, _, request| request.version(version(spec.minor))),
        change: |it| match it.live {
            Some(&LiveCluster { minor, .. }) if it.spec.minor < minor => Change::Forbidden(
                format!("keelyard never downgrades a cluster, so write `1.{minor}`"),
            ),
            Some(LiveCluster { minor, tags, .. }) if !tags.contains_key(OWNER) => {
                Change::Forbidden(format!(
                    "adopt the cluster at `1.{minor}` first, and upgrade it afterwards"
                ))
            }
            _ => Change::Update(Call::Version),
        },
    },
    Field {
        path: "network.services",
        read: |it| {
            let live = it.live.and_then(|live| live.services.as_deref());
            Some(Values::of(live, it.spec.services.as_deref()?))
        },
        create: Some(|spec, _, request| {
            let config = KubernetesNetworkConfigRequest::builder();
            request.kubernetes_network_config(
                config.set_service_ipv4_cidr(spec.services.clone()).build(),
            )
        }),
        change: |_| Change::Fixed,
    },
    Field {
        path: "api.public",
        read: |it| {
            let live = it.live.map(|live| live.endpoints.public.is_some());
            Some(Values::of(live, it.spec.endpoints.public.is_some()))
        },
        create: VPC_CONFIG,
        change: |_| Change::Update(Call::EndpointAccess),
    },
    Field {
        path: "api.allow",
        read: |it| {
            let live = it.live.and_then(|live| live.endpoints.public.clone());
            Some(Values::of(live, it.spec.endpoints.public.clone()))
        },
        create: VPC_CONFIG,
        change: |_| Change::Update(Call::EndpointAccess),
    },
    Field {
        path: "api.private",
        read: |it| {
            Some(Values::of(it.live.map(|live| live.endpoints.private), it.spec.endpoints.private))
        },
        create: VPC_CONFIG,
        change: |_| Change::Update(Call::EndpointAccess),
    },
    // An adopted cluster may take only the ConfigMap `aws-auth`, whose mappings then stay valid.
    Field {
        path: "authenticationMode",
        read: |it| {
            let live = it.live?.described.access_config()?.authentication_mode()?;
            (it.spec.needs_access_entries && *live == AuthenticationMode::ConfigMap)
                .then(|| Values::of(live.as_str(), AuthenticationMode::ApiAndConfigMap.as_str()))
        },
        create: None,
        change: |_| Change::Update(Call::AuthenticationMode),
    },
    Field {
        path: "logs",
        read: |it| {
            let live = it.live.and_then(|live| unless_empty(live.logs.clone()));
            Some(Values::of(live, unless_empty(it.spec.logs())))
        },
        create: Some(|spec, _, request| request.logging(logging(&spec.logs()))),
        change: |_| Change::Update(Call::Logging),
    },
    Field {
        path: "kmsKey",
        read: |it| Some(Values::of(it.live.and_then(LiveCluster::kms_key), kms_key(it.spec))),
        create: Some(|spec, _, request| request.set_encryption_config(encryption(spec))),
        // Encryption cannot be turned off: https://docs.aws.amazon.com/eks/latest/userguide/enable-kms.html
        change: |it| match it.live.and_then(LiveCluster::kms_key) {
            Some(_) => Change::Fixed,
            None => Change::Update(Call::Encryption),
        },
    },
    Field {
        path: "deletionProtection",
        read: |it| Some(Values::of(it.live.map(|live| live.is_protected), is_protected(it.spec))),
        create: Some(|spec, _, request| request.deletion_protection(is_protected(spec))),
        change: |_| Change::Update(Call::DeletionProtection),
    },
    Field {
        path: "role",
        read: |Compared { spec, live, inputs }| {
            let wanted = spec.role.known(inputs).map_or(&*spec.role_name, |arn| role_name(arn));
            Some(Values::of(role_name(&live?.role), wanted))
        },
        create: Some(|spec, job, request| request.role_arn(spec.role.ready(job))),
        change: |_| Change::Fixed,
    },
    Field {
        path: "vpc",
        read: |it| Some(Values::input(it.live?.vpc.clone(), it.spec.vpc.known(it.inputs).cloned())),
        // EKS takes the VPC from the subnets.
        create: None,
        change: |_| Change::Fixed,
    },
    Field {
        path: "subnets",
        read: |it| {
            Some(Values::input(it.live?.subnets.clone(), it.spec.subnets(it.live?, it.inputs)))
        },
        create: VPC_CONFIG,
        change: |_| Change::Update(Call::Subnets),
    },
    Field {
        path: "securityGroups",
        read: |it| {
            Some(Values::input(
                it.live?.security_groups.clone(),
                it.spec.security_groups(it.live?, it.inputs),
            ))
        },
        create: VPC_CONFIG,
        change: |_| Change::Update(Call::SecurityGroups),
    },
    Field {
        path: "status",
        read: |it| {
            (it.live?.status == ClusterStatus::Failed).then(|| Values::of("FAILED", "ACTIVE"))
        },
        create: None,
        change: |it| {
            let issues = it.live.map(|live| live.issues.join("; ")).unwrap_or_default();
            Change::Forbidden(format!("destroy the cluster, and apply again. {issues}"))
        },
    },
];

/// One member of the request holds the endpoints, the subnets and the security groups.
const VPC_CONFIG: Option<Create> = Some(|spec, job, request| {
    let subnets = spec.subnets.iter().map(|subnet| subnet.ready(job).clone());
    let config = endpoints(&spec.endpoints)
        .set_subnet_ids(Some(subnets.collect()))
        .security_group_ids(&job.input(spec.api_group).id);
    request.resources_vpc_config(config.build())
});

impl Call {
    /// Starts the update, which EKS then carries out in the background.
    pub(super) async fn send(
        self,
        eks: &Client,
        spec: &ClusterSpec,
        live: &LiveCluster,
        inputs: Inputs<'_>,
    ) -> Result<Option<Update>> {
        let (request, vpc) =
            (eks.update_cluster_config().name(&live.name), VpcConfigRequest::builder());
        let request = match self {
            Self::DeletionProtection => request.deletion_protection(is_protected(spec)),
            Self::AuthenticationMode => {
                let config = UpdateAccessConfigRequest::builder();
                request.access_config(
                    config.authentication_mode(AuthenticationMode::ApiAndConfigMap).build(),
                )
            }
            Self::Logging => request.logging(logging(&spec.logs())),
            Self::SecurityGroups => request.resources_vpc_config(
                vpc.set_security_group_ids(spec.security_groups(live, inputs)).build(),
            ),
            Self::EndpointAccess => {
                request.resources_vpc_config(endpoints(&spec.endpoints).build())
            }
            Self::Subnets => {
                request.resources_vpc_config(vpc.set_subnet_ids(spec.subnets(live, inputs)).build())
            }
            Self::Encryption => {
                let request = eks.associate_encryption_config().cluster_name(&live.name);
                let reply = request.set_encryption_config(encryption(spec)).send().await;
                return Ok(reply.action("eks:AssociateEncryptionConfig")?.update);
            }
            Self::Version => return upgrade(eks, spec, live).await,
        };
        Ok(request.send().await.action("eks:UpdateClusterConfig")?.update)
    }
}

async fn upgrade(eks: &Client, spec: &ClusterSpec, live: &LiveCluster) -> Result<Option<Update>> {
    let request = (eks.update_cluster_version())
        .name(&live.name)
        .version(version(spec.minor))
        .set_force((spec.upgrade_checks == UpgradeChecks::Override).then_some(true));
    match request.send().await.action("eks:UpdateClusterVersion") {
        // This is the code for an upgrade that insights block:
        // https://docs.aws.amazon.com/eks/latest/APIReference/API_UpdateClusterVersion.html
        Err(error) if error.code() == "InvalidStateException" => {
            Err(anyhow!("{error}; fix what the upgrade insights report, or add `--force-upgrade`")
                .into())
        }
        reply => Ok(reply?.update),
    }
}

/// Each field that differs, with the call that changes it, or `None` if no call can.
pub(super) fn differences(compared: Compared<'_>) -> impl Iterator<Item = (Diff, Option<Call>)> {
    FIELDS.iter().filter_map(move |field| {
        let (effect, call) = match (field.change)(compared) {
            Change::Update(call) => (Effect::InPlace, Some(call)),
            Change::Fixed => (fixed_at_creation(), None),
            Change::Forbidden(advice) => (Effect::Forbidden(advice), None),
        };
        let diff = (field.read)(compared)?.diff(field.path, effect);
        (!diff.is_empty()).then_some((diff, call))
    })
}

/// Puts every field's wanted value into `request`.
pub(super) fn fill(request: CreateRequest, spec: &ClusterSpec, job: &Job<'_>) -> CreateRequest {
    let setters = FIELDS.iter().filter_map(|field| field.create);
    setters.fold(request, |request, set| set(spec, job, request))
}

fn version(minor: u64) -> String {
    format!("1.{minor}")
}

fn is_protected(spec: &ClusterSpec) -> bool {
    spec.settings.deletion_protection.is_some_and(|it| it.value)
}

fn kms_key(spec: &ClusterSpec) -> Option<&str> {
    spec.settings.kms_key.as_ref().map(|arn| arn.as_str())
}

fn endpoints(Endpoints { public, private }: &Endpoints) -> VpcConfigRequestBuilder {
    VpcConfigRequest::builder()
        .endpoint_public_access(public.is_some())
        .set_public_access_cidrs(public.clone())
        .endpoint_private_access(*private)
}

/// EKS does not change a log type that a request leaves out, so each unwanted type is turned off by name.
fn logging(wanted: &[String]) -> Logging {
    let setups = [true, false].into_iter().filter_map(|is_on| {
        let types =
            LogType::values().iter().filter(|name| wanted.iter().any(|it| it == *name) == is_on);
        let types: Vec<_> = types.map(|name| LogType::from(*name)).collect();
        (!types.is_empty())
            .then(|| LogSetup::builder().enabled(is_on).set_types(Some(types)).build())
    });
    Logging::builder().set_cluster_logging(Some(setups.collect())).build()
}

#[allow(deprecated, reason = "`resources` has no effect, but EKS has always been sent it")]
fn encryption(spec: &ClusterSpec) -> Option<Vec<EncryptionConfig>> {
    let provider = Provider::builder().key_arn(kms_key(spec)?).build();
    Some(vec![EncryptionConfig::builder().resources("secrets").provider(provider).build()])
}
