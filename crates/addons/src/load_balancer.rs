//! The load balancer of an add-on's Service.

use keelyard_spec::Target;
use keelyard_spec::addons::{Exposure, LoadBalancerKind};
use keelyard_spec::names::{avoiding_prefix, shortened};
use serde_json::{Value, json};

use crate::context::Context;

/// AWS's limit on the name of a load balancer. See
/// <https://github.com/kubernetes/kubernetes/issues/22118>.
const MAX_NAME_LENGTH: usize = 32;

/// AWS refuses a name that begins with this. See
/// <https://docs.aws.amazon.com/elasticloadbalancing/latest/APIReference/API_CreateLoadBalancer.html>.
const RESERVED_PREFIX: &str = "internal-";

impl Context<'_> {
    fn balancer(self, exposure: Exposure<'_>) -> LoadBalancerKind {
        let default =
            if self.file.has_load_balancers() { exposure.kind() } else { LoadBalancerKind::None };
        exposure.settings.balancer.map_or(default, |it| it.value)
    }

    pub(crate) fn has_load_balancer(self, exposure: Exposure<'_>) -> bool {
        self.balancer(exposure) != LoadBalancerKind::None
    }

    /// The Helm values of a Service. The chart takes its type under `type_key`. On AWS, the name of
    /// its load balancer ends in `title`.
    pub(crate) fn service(self, exposure: Exposure<'_>, type_key: &str, title: &str) -> Value {
        if !self.has_load_balancer(exposure) {
            return json!({type_key: "ClusterIP"});
        }
        let mut service = json!({type_key: "LoadBalancer"});
        if let Some(ranges) = &exposure.settings.allow {
            service["loadBalancerSourceRanges"] = json!(ranges.value);
        }
        let is_internal = self.balancer(exposure) == LoadBalancerKind::Internal;
        match self.file.target {
            // A Service that is created without these annotations gets a Classic Load Balancer,
            // which is left behind if they are added later.
            Target::Eks(_) => {
                let name = avoiding_prefix(format!("{}-{title}", self.file.name), RESERVED_PREFIX);
                service["annotations"] = aws_annotations([
                    ("type", "external"),
                    ("nlb-target-type", "ip"),
                    ("scheme", if is_internal { "internal" } else { "internet-facing" }),
                    ("name", &shortened(name, MAX_NAME_LENGTH)),
                ]);
            }
            Target::Gke(_) if is_internal => {
                service["annotations"] =
                    json!({"networking.gke.io/load-balancer-type": "Internal"});
            }
            _ => {}
        }
        service
    }
}

/// Annotations for the AWS Load Balancer Controller. Each key is given without the common prefix.
pub(crate) fn aws_annotations<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    let prefixed =
        |(key, value)| (format!("service.beta.kubernetes.io/aws-load-balancer-{key}"), value);
    pairs.into_iter().map(prefixed).collect()
}
