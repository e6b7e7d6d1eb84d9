//! What an IAM role for nodes or pods may do: its presets and its inline policy.

use keelyard_spec::contents::Contents;
use keelyard_spec::eks::{
    ExternalSecrets, HostedZones, InlinePolicy, Permissions, Presets, Region, Repositories,
    ResourcePattern,
};
use serde_json::{Value, json};

use crate::aws::{allow, arn, only_if};

/// The permissions that the file adds to a role.
#[derive(Clone, Default)]
pub struct StatedPermissions {
    /// The names of the AWS managed policies to attach.
    pub policies: Vec<&'static str>,
    pub statements: Vec<Value>,
}

impl StatedPermissions {
    pub fn of(settings: &Permissions, region: &Region, contents: &Contents) -> Self {
        let mut stated = Self::default();
        if let Some(presets) = &settings.presets {
            stated.add_presets(&presets.0, region);
        }
        let own = settings.inline_policy.as_deref().and_then(|policy| match policy {
            InlinePolicy::Statements(statements) => Some(statements),
            InlinePolicy::File(path) => contents.policies.get(&**path),
        });
        stated.statements.extend(own.into_iter().flatten().cloned());
        stated
    }

    fn add_presets(&mut self, presets: &Presets, region: &Region) {
        let Presets { external_dns, cert_manager, external_secrets, efs, fsx, xray, ecr_push } =
            presets;
        let statements = [
            external_dns.as_ref().map(|it| for_external_dns(it, region)),
            cert_manager.as_ref().map(|it| for_cert_manager(it, region)),
            external_secrets.as_ref().map(|it| for_external_secrets(it, region)),
            fsx.as_ref().map(|_| for_fsx(region)),
            ecr_push.as_ref().map(|it| for_ecr_push(it, region)),
        ];
        for (id, mut statement) in statements.into_iter().flatten().flatten() {
            statement["Sid"] = format!("Preset{id}").into();
            self.statements.push(statement);
        }
        // https://github.com/kubernetes-sigs/aws-efs-csi-driver/blob/master/docs/iam-policy-create.md
        self.policies.extend(efs.as_ref().map(|_| "service-role/AmazonEFSCSIDriverPolicy"));
        // https://docs.aws.amazon.com/xray/latest/devguide/security_iam_id-based-policy-examples.html
        self.policies.extend(xray.as_ref().map(|_| "AWSXRayDaemonWriteAccess"));
    }
}

/// Each statement has an ID, by which a plan names it.
type Statements = Vec<(&'static str, Value)>;

/// <https://github.com/kubernetes-sigs/external-dns/blob/master/docs/tutorials/aws.md>
fn for_external_dns(settings: &HostedZones, region: &Region) -> Statements {
    let actions = "ChangeResourceRecordSets ListResourceRecordSets ListTagsForResources";
    vec![
        ("ExternalDnsRecords", allow("route53", actions, zones(settings, region))),
        ("ExternalDnsZones", allow("route53", "ListHostedZones", "*")),
    ]
}

/// <https://cert-manager.io/docs/configuration/acme/dns01/route53/>
fn for_cert_manager(settings: &HostedZones, region: &Region) -> Statements {
    let actions = "ChangeResourceRecordSets ListResourceRecordSets";
    let only_txt = json!({
        "ForAllValues:StringEquals": {"route53:ChangeResourceRecordSetsRecordTypes": ["TXT"]},
    });
    vec![
        ("CertManagerChanges", allow("route53", "GetChange", route53(region, "change/*"))),
        (
            "CertManagerRecords",
            only_if(allow("route53", actions, zones(settings, region)), only_txt),
        ),
        ("CertManagerZones", allow("route53", "ListHostedZonesByName", "*")),
    ]
}

/// <https://external-secrets.io/latest/provider/aws-secrets-manager/>, and the page on Parameter
/// Store beside it.
fn for_external_secrets(settings: &ExternalSecrets, region: &Region) -> Statements {
    let ExternalSecrets { secrets, parameters, kms_keys } = settings;
    let is_narrowed = secrets.is_some() || parameters.is_some();
    let mut statements = Statements::new();
    if secrets.is_some() || !is_narrowed {
        // Secrets Manager ends each ARN with a hyphen and six random characters.
        let readable = resources(secrets.as_ref(), |name| {
            let suffix = if name.ends_with('*') { "" } else { "-??????" };
            arn(region, "secretsmanager", &format!("secret:{name}{suffix}"))
        });
        let read = "GetResourcePolicy GetSecretValue DescribeSecret ListSecretVersionIds";
        // A batch returns only the secrets that `GetSecretValue` would.
        let list = "ListSecrets BatchGetSecretValue";
        statements.push(("ExternalSecretsRead", allow("secretsmanager", read, readable)));
        statements.push(("ExternalSecretsList", allow("secretsmanager", list, "*")));
    }
    if parameters.is_some() || !is_narrowed {
        let readable = resources(parameters.as_ref(), |name| {
            arn(region, "ssm", &format!("parameter/{}", name.trim_start_matches('/')))
        });
        statements.push(("ExternalSecretsParameters", allow("ssm", "GetParameter*", readable)));
    }
    if !kms_keys.is_empty() {
        let keys: Value = kms_keys.iter().map(ToString::to_string).collect();
        statements.push(("ExternalSecretsKeys", allow("kms", "Decrypt", keys)));
    }
    statements
}

/// <https://github.com/kubernetes-sigs/aws-fsx-csi-driver/blob/master/docs/install.md>
fn for_fsx(region: &Region) -> Statements {
    let import_roles = format!(
        "arn:{}:iam::*:role/aws-service-role/s3.data-source.lustre.fsx.amazonaws.com/*",
        region.partition()
    );
    let for_imports = "CreateServiceLinkedRole AttachRolePolicy PutRolePolicy";
    let only_fsx = json!({"StringLike": {"iam:AWSServiceName": ["fsx.amazonaws.com"]}});
    let manage =
        "CreateFileSystem DeleteFileSystem DescribeFileSystems TagResource UpdateFileSystem";
    vec![
        ("FsxImportRoles", allow("iam", for_imports, import_roles)),
        ("FsxServiceRole", only_if(allow("iam", "CreateServiceLinkedRole", "*"), only_fsx)),
        ("FsxFileSystems", allow("fsx", manage, "*")),
        ("FsxBuckets", allow("s3", "ListBucket", "*")),
    ]
}

/// <https://docs.aws.amazon.com/AmazonECR/latest/userguide/image-push-iam.html>
fn for_ecr_push(Repositories { repositories }: &Repositories, region: &Region) -> Statements {
    let writable =
        resources(repositories.as_ref(), |name| arn(region, "ecr", &format!("repository/{name}")));
    let push = "BatchCheckLayerAvailability BatchGetImage CompleteLayerUpload InitiateLayerUpload
                PutImage UploadLayerPart";
    vec![
        ("EcrPush", allow("ecr", push, writable)),
        ("EcrLogin", allow("ecr", "GetAuthorizationToken", "*")),
    ]
}

fn zones(HostedZones { zones }: &HostedZones, region: &Region) -> Value {
    let ids = zones.as_ref().map_or(vec!["*"], |ids| ids.0.iter().map(|it| &*it.0).collect());
    ids.into_iter().map(|id| route53(region, &format!("hostedzone/{id}"))).collect()
}

/// Route 53's ARNs have neither a region nor an account.
fn route53(region: &Region, resource: &str) -> String {
    format!("arn:{}:route53:::{resource}", region.partition())
}

/// The ARNs of `patterns`, or of every name if there are none.
fn resources(
    patterns: Option<&keelyard_spec::Narrowed<ResourcePattern>>,
    arn_of: impl Fn(&str) -> String,
) -> Value {
    let Some(patterns) = patterns else { return json!([arn_of("*")]) };
    let arns = patterns.0.iter().map(|pattern| match pattern {
        ResourcePattern::Arn(arn) => arn.to_string(),
        ResourcePattern::Name(name) => arn_of(name),
    });
    arns.collect()
}
