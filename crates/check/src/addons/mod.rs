//! Rules for the settings of add-ons.

mod agones;
mod games;
mod names;

pub(crate) use agones::check_contents;
use keelyard_addons::Bundle;
use keelyard_spec::addons::{IngressNginx, LoadBalancerKind, LoadBalancerSettings};
use keelyard_spec::contents::Contents;
use keelyard_spec::gke::Scope;
use keelyard_spec::rules;
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Span, Target};

use crate::findings::{Exclusive, Positioned, invalid, unsupported};
use crate::pools::known_pools;

pub(crate) fn check(file: &Cluster, report: &mut Diagnostics) {
    let addons = &file.addons;
    known_pools(file, addons.managed().chain(addons.charts()).flat_map(|(_, it)| &it.pool), report);
    names::check(file, report);
    addons.exposures().for_each(|it| exposure(file, it.settings, report));
    if let Some(nginx) = &addons.ingress_nginx {
        ingress_nginx(file, nginx, nginx.span, report);
    }
    for ports in Bundle::of(file, &Contents::default()).open_ports() {
        if let Some(rule) = file.firewall.keys().find(|it| it.as_str() == ports.name) {
            report.push(invalid(
                rule.span,
                "an add-on creates a firewall rule with this name",
                "rename this rule",
            ));
        }
    }
    games::check(file, report);
}

fn is_cloud(file: &Cluster) -> bool {
    matches!(file.target, Target::Eks(_) | Target::Gke(_))
}

fn exposure(
    file: &Cluster,
    LoadBalancerSettings { balancer, allow }: &LoadBalancerSettings,
    report: &mut Diagnostics,
) {
    if let Some(ranges) = allow.as_ref().filter(|it| it.is_empty()) {
        report.push(invalid(
            ranges.span,
            "an empty list would open the load balancer to everyone",
            "add a CIDR range, or remove this setting",
        ));
    }
    match balancer.map(|it| (it.value, it.span)) {
        Some((LoadBalancerKind::None, span)) => {
            Exclusive {
                key: "balancer: none",
                position: Some(span),
                reason: "without a load balancer there is nothing to restrict",
            }
            .excludes([("allow", allow.position())], report);
        }
        None if !file.has_load_balancers() => {
            let reason = "on this target, the Service has no load balancer unless you set `balancer: public`";
            unsupported(
                "a Service without a load balancer",
                allow.position(),
                "allow",
                reason,
                report,
            );
        }
        _ => {}
    }
}

fn ingress_nginx(file: &Cluster, settings: &IngressNginx, span: Span, report: &mut Diagnostics) {
    let message = "ingress-nginx is retired: it has had no security fixes since March 2026";
    report.push(
        Diagnostic::warning(rules::RETIRED_ADDON, span, message)
            .help("plan a migration to the Gateway API, or to your cloud's ingress controller"),
    );
    let Some(name) = &settings.address else { return };
    let Target::Gke(gke) = &file.target else { return };
    match gke.addresses.iter().find(|(known, _)| *known == name) {
        None => report.push(invalid(
            name.span,
            format!("`gke.addresses` has no address `{name}`"),
            "add it there, or correct the name",
        )),
        Some((known, address)) if address.scope == Scope::Global => {
            let found = invalid(
                name.span,
                "a `LoadBalancer` Service cannot use a global address",
                "give the address `scope: regional`",
            );
            report.push(found.related(known.span, "the address"));
        }
        Some(_) => {}
    }
    let closed = settings.exposure.balancer.filter(|it| it.value != LoadBalancerKind::Public);
    Exclusive {
        key: "balancer",
        position: closed.position(),
        reason: "a static external address needs a public load balancer",
    }
    .excludes([("address", Some(name.span))], report);
}
