//! Fluent Bit, which sends container logs to CloudWatch. keelyard creates the log group itself, so
//! that its entries expire and it is deleted with the cluster.

use keelyard_spec::addons::Logging;
use keelyard_tools::PublishedChart;
use serde_json::json;

use super::{Definition, Helm, Pods};
use crate::aws::{EKS_CHARTS, allow, annotated_account, arn, pod_annotations};
use crate::context::{Context, merged};
use crate::release::ChartDefaults;
use crate::{Bundle, CloudNeed, KUBE_SYSTEM, LogGroup, Stage};

pub(super) const ADDON: Definition = Definition {
    key: CHART.name,
    pods: |_| Pods { added_per_node: 1, ..Pods::NONE },
    bundle,
    helm: Helm::plain(&CHART),
};

const CHART: ChartDefaults = ChartDefaults {
    name: "fluent-bit",
    namespace: KUBE_SYSTEM,
    published: PublishedChart { repository: EKS_CHARTS, chart: "aws-for-fluent-bit" },
    version: |_| "0.2.0",
    stage: Stage::Addon,
};

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let region = &*context.eks()?.region;
    let Logging { aws, log_retention } = context.file.addons.fluent_bit.as_deref()?;
    let name = format!("/aws/eks/{}/workloads", context.file.cloud_name());
    let values = json!({
        "cloudWatchLogs": {"region": region.as_str(), "logGroupName": name, "autoCreateGroup": false},
        "serviceAccount": {"name": CHART.name},
        "annotations": pod_annotations(aws),
    });
    let values = merged([context.placement_on_each_node(&aws.addon), values]);
    let streams = arn(region, "logs", &format!("log-group:{name}:*"));
    let policy = vec![allow("logs", "CreateLogStream DescribeLogStreams PutLogEvents", streams)];
    let log_group = CloudNeed::LogGroup(LogGroup { name, retention_days: **log_retention });
    let release = CHART.release(context, &aws.addon, values);
    Some(release.with_role(context, aws, &[], policy, annotated_account).needing([log_group]))
}
