//! Decides which address each load balancer has.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use k8s_openapi::api::core::v1::Service;

use super::Cloud;
use crate::layout::Layout;

/// The address in the status of a Service, if it is in the range that keelyard assigns from.
pub(crate) fn assigned_address(layout: &Layout, service: &Service) -> Option<Ipv4Addr> {
    let [ingress] = &service.status.as_ref()?.load_balancer.as_ref()?.ingress.as_ref()?[..] else {
        return None;
    };
    ingress.ip.as_ref()?.parse().ok().filter(|it| layout.nodes.contains(it))
}

/// The address of each of `services` that keelyard serves, or the reason why it gets none.
pub(super) fn assign<'a>(
    layout: &Layout,
    cloud: Option<Cloud>,
    of_nodes: impl Iterator<Item = Ipv4Addr>,
    services: &'a [Service],
) -> Vec<(&'a Service, Result<Ipv4Addr, String>)> {
    let mut free: BTreeSet<_> = layout.load_balancer_addresses().collect();
    for address in of_nodes {
        free.remove(&address);
    }
    // In a rehearsal, a requested address is one of the cloud's, which cannot be used here.
    let requested = |service: &'a Service| {
        let text = service.spec.as_ref()?.load_balancer_ip.as_deref();
        text.filter(|it| cloud.is_none() && !it.is_empty())
    };
    let (mut assigned, mut waiting) = (Vec::new(), Vec::new());
    for service in services.iter().filter(|it| is_served(layout, cloud, it)) {
        let is_wanted = |it: &Ipv4Addr| requested(service).is_none_or(|own| own.parse() == Ok(*it));
        match assigned_address(layout, service).filter(|it| is_wanted(it) && free.remove(it)) {
            Some(kept) => assigned.push((service, Ok(kept))),
            None => waiting.push(service),
        }
    }
    // A Service that asks for an address comes before one that would take any.
    waiting.sort_by_key(|it| requested(it).is_none());
    let range = layout.nodes;
    assigned.extend(waiting.into_iter().map(|service| {
        let address = match requested(service) {
            Some(text) => text.parse().ok().filter(|it| free.remove(it)).ok_or_else(|| {
                format!("the loadBalancerIP {text} is not a free address near the end of {range}")
            }),
            None => free.pop_last().ok_or_else(|| format!("no address of {range} is free")),
        };
        (service, address)
    }));
    assigned
}

fn is_served(layout: &Layout, cloud: Option<Cloud>, service: &Service) -> bool {
    let Some(spec) = &service.spec else { return false };
    let ingress =
        service.status.as_ref().and_then(|it| it.load_balancer.as_ref()?.ingress.as_ref());
    let has_other_controller =
        ingress.is_some_and(|it| !it.is_empty()) && assigned_address(layout, service).is_none();
    // In a rehearsal, a class names one of the cloud's kinds of load balancer.
    spec.type_.as_deref() == Some("LoadBalancer")
        && (spec.load_balancer_class.is_none() || cloud.is_some())
        && !has_other_controller
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn assigned(cloud: Option<Cloud>, services: &[(Value, Option<&str>)]) -> Vec<String> {
        let services = services.iter().enumerate().map(|(index, (spec, address))| {
            let ingress = Vec::from_iter(address.map(|it| json!({"ip": it})));
            let mut service = json!({
                "metadata": {"name": index.to_string()},
                "spec": spec,
                "status": {"loadBalancer": {"ingress": ingress}},
            });
            service["spec"]["type"] = json!("LoadBalancer");
            from_value(service).unwrap()
        });
        let services: Vec<Service> = services.collect();
        let nodes = [[10, 9, 0, 2], [10, 9, 0, 3]].map(Ipv4Addr::from).into_iter();
        let all = assign(&Layout::example("10.9.0.0/29"), cloud, nodes, &services).into_iter();
        let line = |(service, address): (&Service, Result<Ipv4Addr, _>)| {
            let address = address.map_or("none".to_owned(), |it| it.to_string());
            format!("{} {address}", service.metadata.name.as_ref().unwrap())
        };
        Vec::from_iter(all.map(line).collect::<BTreeSet<_>>())
    }

    #[test]
    fn a_service_keeps_its_address_and_never_gets_that_of_a_node() {
        let new = (json!({}), None);
        let services = [new.clone(), (json!({}), Some("10.9.0.6")), new.clone(), new];
        assert_eq!(assigned(None, &services), ["0 10.9.0.5", "1 10.9.0.6", "2 10.9.0.4", "3 none"]);
    }

    #[test]
    fn a_requested_address_is_given_if_it_is_free() {
        let asks = |address| (json!({"loadBalancerIP": address}), None);
        let services = [(json!({}), None), asks("10.9.0.6"), asks("10.9.0.1"), asks("192.0.2.1")];
        assert_eq!(assigned(None, &services), ["0 10.9.0.5", "1 10.9.0.6", "2 none", "3 none"]);
        assert_eq!(assigned(Some(Cloud::Gke), &services[3..]), ["0 10.9.0.6"]);
    }

    #[test]
    fn the_services_of_other_controllers_are_left_alone() {
        let services = [
            (json!({"loadBalancerClass": "service.k8s.aws/nlb"}), None),
            (json!({}), Some("192.0.2.1")),
        ];
        assert_eq!(assigned(None, &services), [""; 0]);
        assert_eq!(assigned(Some(Cloud::Eks), &services), ["0 10.9.0.6"]);
    }
}
