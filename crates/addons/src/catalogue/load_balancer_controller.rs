//! The AWS Load Balancer Controller.

use keelyard_spec::addons::AwsAddon;
use keelyard_spec::eks::Region;
use keelyard_tools::PublishedChart;
use serde_json::{Value, json};

use super::{Definition, Helm, Pods};
use crate::aws::{EKS_CHARTS, allow, annotated_account, arn, only_if, pod_annotations};
use crate::context::{Context, merged};
use crate::release::ChartDefaults;
use crate::{Bundle, KUBE_SYSTEM, Release, ResourceOutput, Stage};

pub const NAME: &str = "aws-load-balancer-controller";
const ELB: &str = "elasticloadbalancing";

pub(super) const ADDON: Definition = Definition {
    key: NAME,
    pods: |_| Pods { count: 2, ..Pods::NONE },
    bundle,
    helm: Helm::plain(&CHART),
};

const CHART: ChartDefaults = ChartDefaults {
    name: NAME,
    namespace: KUBE_SYSTEM,
    published: PublishedChart { repository: EKS_CHARTS, chart: NAME },
    version: |_| "3.5.0",
    stage: Stage::LoadBalancers,
};

/// The file's settings, or the defaults if another add-on needs the controller.
fn settings(context: Context<'_>) -> Option<AwsAddon> {
    let file = context.file;
    // An existing cluster is assumed to run a controller already, and so is a file with this chart.
    let has_one = *context.eks()?.existing || file.charts.keys().any(|name| name.as_str() == NAME);
    let is_needed = !has_one && file.addons.exposures().any(|it| context.has_load_balancer(it));
    let settings = file.addons.load_balancer_controller.as_deref().cloned();
    settings.or_else(|| is_needed.then(AwsAddon::implied))
}

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let (region, settings) = (&*context.eks()?.region, &settings(context)?);
    let cluster = context.file.cloud_name();
    let mut values = json!({
        // Without these values and the VPC ID, the controller asks the instance metadata service,
        // which pods cannot reach.
        // See <https://github.com/kubernetes-sigs/aws-load-balancer-controller/issues/3695>.
        "clusterName": cluster,
        "region": region.as_str(),
        // With this webhook, no Service can be created while the controller is down.
        "enableServiceMutatorWebhook": false,
        "keepTLSSecret": true,
        "serviceAccount": {"name": NAME},
        "podAnnotations": pod_annotations(settings),
    });
    if let Some(tags) = &context.file.tags {
        values["defaultTags"] = tags.to_plain();
    }
    let values = merged([context.placement(&settings.addon), values]);
    let release = Release {
        outputs: vec![(ResourceOutput::vpc(), |vpc| json!({"vpcId": vpc}))],
        ..CHART.release(context, &settings.addon, values)
    };
    let policy = [read_only(), security_groups(region, cluster), load_balancers(region, cluster)];
    Some(release.with_role(context, settings, &[], policy.concat(), annotated_account))
}

/// An IAM condition that the resource being created (`RequestTag`) or changed (`ResourceTag`) is
/// tagged as this cluster's.
fn is_tagged_for(cluster: &str, tag: &str) -> Value {
    json!({"StringEquals": {format!("aws:{tag}/elbv2.k8s.aws/cluster"): cluster}})
}

fn read_only() -> Vec<Value> {
    vec![
        allow(
            "ec2",
            "DescribeAccountAttributes DescribeAddresses DescribeAvailabilityZones DescribeCoipPools
             DescribeInstances DescribeInternetGateways DescribeIpamPools DescribeNetworkInterfaces
             DescribeRouteTables DescribeSecurityGroups DescribeSubnets DescribeTags
             DescribeVpcPeeringConnections DescribeVpcs GetCoipPoolUsage GetSecurityGroupsForVpc",
            "*",
        ),
        allow(ELB, "Describe*", "*"),
        allow("acm", "DescribeCertificate ListCertificates", "*"),
        allow("iam", "GetServerCertificate ListServerCertificates", "*"),
        allow("cognito-idp", "DescribeUserPoolClient", "*"),
    ]
}

fn security_groups(region: &Region, cluster: &str) -> Vec<Value> {
    let groups = arn(region, "ec2", "security-group/*");
    vec![
        // The controller also opens the nodes' security groups, which it does not own, to its load
        // balancers.
        allow(
            "ec2",
            "AuthorizeSecurityGroupIngress CreateSecurityGroup RevokeSecurityGroupIngress",
            "*",
        ),
        only_if(
            allow("ec2", "CreateTags", &*groups),
            json!({"StringEquals": {"ec2:CreateAction": "CreateSecurityGroup"}}),
        ),
        only_if(
            allow("ec2", "CreateTags DeleteSecurityGroup DeleteTags", groups),
            is_tagged_for(cluster, "ResourceTag"),
        ),
    ]
}

fn load_balancers(region: &Region, cluster: &str) -> Vec<Value> {
    let firewalls = "AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource";
    let listeners = ["listener/*", "listener-rule/*"].map(|kind| arn(region, ELB, kind));
    vec![
        only_if(
            allow("iam", "CreateServiceLinkedRole", "*"),
            json!({"StringEquals": {"iam:AWSServiceName": "elasticloadbalancing.amazonaws.com"}}),
        ),
        only_if(allow(ELB, "CreateLoadBalancer CreateTargetGroup", "*"), is_tagged_for(cluster, "RequestTag")),
        only_if(
            allow(ELB, "AddTags", "*"),
            json!({"StringEquals": {"elasticloadbalancing:CreateAction": ["CreateLoadBalancer", "CreateTargetGroup"]}}),
        ),
        only_if(
            allow(
                ELB,
                "AddTags DeleteLoadBalancer DeleteTargetGroup ModifyCapacityReservation ModifyIpPools
                 ModifyListenerAttributes ModifyLoadBalancerAttributes ModifyTargetGroup
                 ModifyTargetGroupAttributes RemoveTags SetIpAddressType SetSecurityGroups SetSubnets",
                "*",
            ),
            is_tagged_for(cluster, "ResourceTag"),
        ),
        allow(ELB, "AddTags RemoveTags", listeners.to_vec()),
        // A `TargetGroupBinding` can name a target group that the controller did not create.
        allow(ELB, "DeregisterTargets RegisterTargets", arn(region, ELB, "targetgroup/*")),
        allow(
            ELB,
            "AddListenerCertificates CreateListener CreateRule DeleteListener DeleteRule ModifyListener
             ModifyRule RemoveListenerCertificates SetRulePriorities SetWebAcl",
            "*",
        ),
        allow("wafv2", firewalls, "*"),
        allow("waf-regional", firewalls, "*"),
        allow("shield", "CreateProtection DeleteProtection DescribeProtection GetSubscriptionState", "*"),
    ]
}
