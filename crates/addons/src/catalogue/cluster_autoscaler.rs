//! The Cluster Autoscaler, for EKS.

use keelyard_spec::Cluster;
use keelyard_tools::PublishedChart;
use serde_json::{Value, json};

use super::{Definition, Helm, Pods};
use crate::aws::{allow, annotated_account, only_if, pod_annotations};
use crate::context::{Context, for_minor, merged};
use crate::release::ChartDefaults;
use crate::{Bundle, KUBE_SYSTEM, Stage};

pub(super) const ADDON: Definition = Definition {
    key: CHART.name,
    pods: |_| Pods { count: 1, precede_scale_up: true, ..Pods::NONE },
    bundle,
    helm: Helm::plain(&CHART),
};

const CHART: ChartDefaults = ChartDefaults {
    name: "cluster-autoscaler",
    namespace: KUBE_SYSTEM,
    published: PublishedChart {
        repository: "https://kubernetes.github.io/autoscaler",
        chart: "cluster-autoscaler",
    },
    version: |_| "9.59.0",
    stage: Stage::Capacity,
};

/// The image's minor version must match the cluster's. Changing an entry changes running clusters.
const IMAGES: [(u64, &str); 6] = [
    (31, "v1.31.5"),
    (32, "v1.32.7"),
    (33, "v1.33.6"),
    (34, "v1.34.5"),
    (35, "v1.35.2"),
    (36, "v1.36.1"),
];

/// Whether the file has an add-on that adds nodes to its pools.
pub fn has_autoscaler(file: &Cluster) -> bool {
    file.addons.cluster_autoscaler.is_some()
}

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let (eks, settings) = (context.eks()?, context.file.addons.cluster_autoscaler.as_deref()?);
    let cluster = context.file.cloud_name();
    let values = json!({
        "autoDiscovery": {"clusterName": cluster},
        "awsRegion": eks.region.as_str(),
        "image": {"tag": for_minor(&IMAGES, context.minor())},
        "extraArgs": {"expander": "least-waste"},
        "rbac": {"serviceAccount": {"name": CHART.name}},
        "podAnnotations": pod_annotations(settings),
    });
    let values = merged([context.placement(&settings.addon), values]);
    let for_irsa = |role: &str| json!({"rbac": annotated_account(role)});
    let release = CHART.release(context, &settings.addon, values);
    Some(release.with_role(context, settings, &[], policy(cluster), for_irsa))
}

fn policy(cluster: &str) -> Vec<Value> {
    // EKS puts this tag on the Auto Scaling group of each node group.
    let tag = format!("aws:ResourceTag/k8s.io/cluster-autoscaler/{cluster}");
    vec![
        only_if(
            allow("autoscaling", "SetDesiredCapacity TerminateInstanceInAutoScalingGroup", "*"),
            json!({"StringEquals": {tag: "owned"}}),
        ),
        allow(
            "autoscaling",
            "DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLaunchConfigurations
             DescribeScalingActivities DescribeTags",
            "*",
        ),
        allow(
            "ec2",
            "DescribeImages DescribeInstanceTypes DescribeLaunchTemplateVersions
             GetInstanceTypesFromInstanceRequirements",
            "*",
        ),
        allow("eks", "DescribeNodegroup", "*"),
    ]
}
