//! The NGINX ingress controller.

use keelyard_spec::addons::{Exposure, IngressNginx, LoadBalancerKind};
use keelyard_tools::PublishedChart;
use serde_json::{Value, json};

use super::{Definition, Helm, Pods};
use crate::context::Context;
use crate::release::ChartDefaults;
use crate::{Bundle, ResourceOutput, Stage, firewall, recovery};

pub(super) const ADDON: Definition = Definition {
    key: CHART.name,
    pods: |_| Pods { count: 1, memory_mib: 90, ..Pods::NONE },
    bundle,
    helm: Helm::with(&CHART, settings_in),
};

const CHART: ChartDefaults = ChartDefaults {
    name: "ingress-nginx",
    namespace: "ingress-nginx",
    published: PublishedChart {
        repository: "https://kubernetes.github.io/ingress-nginx",
        chart: "ingress-nginx",
    },
    version: |_| "4.15.1",
    stage: Stage::Addon,
};

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let IngressNginx { addon, address, exposure } = context.file.addons.ingress_nginx.as_deref()?;
    let exposure = Exposure::public_by_default(exposure);
    let mut controller = context.placement(addon);
    controller["service"] = context.service(exposure, "type", "ingress");
    controller["admissionWebhooks"] = json!({"patch": context.placement(addon)});
    let mut release = CHART.release(context, addon, json!({"controller": controller}));
    release.awaits_load_balancers = context.has_load_balancer(exposure);
    release.load_balancers = release.awaits_load_balancers.into();
    if let Some(name) = address {
        release.outputs.push((
            ResourceOutput::address(name.as_str()),
            |address| json!({"controller": {"service": {"loadBalancerIP": address}}}),
        ));
    }
    let webhook = firewall::webhook(context, &firewall::Webhook::NGINX, addon);
    Some(Bundle::from(release).needing(webhook))
}

fn settings_in(values: &Value) -> Value {
    recovery::exposure(&values["controller"]["service"], "type", LoadBalancerKind::Public)
}
