//! The CloudWatch agent, which sends metrics to Container Insights. keelyard creates the log group
//! itself, so that its entries expire and it is deleted with the cluster.

use keelyard_spec::addons::Logging;
use keelyard_tools::PublishedChart;
use serde_json::json;

use super::{Definition, Helm, Pods};
use crate::aws::{EKS_CHARTS, annotated_account};
use crate::context::{Context, merged};
use crate::release::ChartDefaults;
use crate::{Bundle, CloudNeed, LogGroup, Stage};

pub(super) const ADDON: Definition = Definition {
    key: CHART.name,
    pods: |_| Pods { added_per_node: 1, ..Pods::NONE },
    bundle,
    helm: Helm::plain(&CHART),
};

const CHART: ChartDefaults = ChartDefaults {
    name: "cloudwatch-metrics",
    namespace: "amazon-cloudwatch",
    published: PublishedChart { repository: EKS_CHARTS, chart: "aws-cloudwatch-metrics" },
    version: |_| "0.0.11",
    stage: Stage::Addon,
};

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let file = context.file;
    let Logging { aws, log_retention } =
        context.eks().and(file.addons.cloudwatch_metrics.as_deref())?;
    let values = json!({
        "clusterName": file.cloud_name(),
        // The agent identifies its instance through the metadata service, which it cannot reach
        // from the pod network.
        "hostNetwork": true,
        "serviceAccount": {"name": CHART.name},
    });
    let values = merged([context.placement_on_each_node(&aws.addon), values]);
    let name = format!("/aws/containerinsights/{}/performance", file.cloud_name());
    let log_group = CloudNeed::LogGroup(LogGroup { name, retention_days: **log_retention });
    let release = CHART.release(context, &aws.addon, values);
    let policies = ["CloudWatchAgentServerPolicy"];
    Some(
        release
            .with_role(context, aws, &policies, Vec::new(), annotated_account)
            .needing([log_group]),
    )
}
