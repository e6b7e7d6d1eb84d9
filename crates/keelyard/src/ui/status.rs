//! Renders a cluster's status as tables.

use keelyard_redact::printable;
use keelyard_target::{CloudPool, Component, Health, LoadBalancer, PoolStatus, Status};

use super::safe_line;
use super::style::{BAD, GOOD, STRONG};
use crate::arguments::File;

pub(crate) fn render(status: &Status, file: &File) -> String {
    let Status {
        name,
        target,
        kubernetes,
        control_plane,
        pools,
        addons,
        load_balancers,
        certificates,
        outputs,
        ..
    } = status;
    let addons = if addons.is_empty() {
        String::new()
    } else {
        table("Add-ons", addons.iter().map(component))
    };
    let load_balancers = match load_balancers.as_deref() {
        None | Some([]) => String::new(),
        Some(all) => table("Load balancers", all.iter().map(load_balancer)),
    };
    let certificates = certificates.iter().map(|certificate| {
        vec![certificate.name.clone(), format!("expires {}", certificate.expires.strftime("%F"))]
    });
    let outputs = outputs.iter().map(|(name, value)| vec![printable(name), printable(value)]);
    let (verdict, next) = if status.is_healthy() {
        (format!("{GOOD}healthy{GOOD:#}"), String::new())
    } else {
        let state = if status.is_stopped() { "stopped" } else { "not healthy" };
        (format!("{BAD}{state}{BAD:#}"), super::next(&[super::command("apply", file)]))
    };
    format!(
        "{STRONG}{name}{STRONG:#} is {verdict}: {target}, Kubernetes {kubernetes}\n{}{}{addons}{load_balancers}{}{}{next}",
        table("Control plane", control_plane.iter().map(component)),
        pools.iter().map(pool).collect::<String>(),
        table("Credentials", certificates),
        table("Outputs", outputs),
    )
}

fn component(component: &Component) -> Vec<String> {
    vec![
        component.name.clone(),
        component.version.as_deref().map(printable).unwrap_or_default(),
        health(&component.health),
    ]
}

fn load_balancer(
    LoadBalancer { namespace, service, address, ports }: &LoadBalancer,
) -> Vec<String> {
    let address = address.as_deref().map_or(format!("{BAD}no address{BAD:#}"), printable);
    vec![format!("{namespace}/{service}"), address, ports.join(", ")]
}

fn pool(pool: &PoolStatus) -> String {
    let nodes = pool.nodes.iter().map(|node| {
        vec![node.name.clone(), node.kubernetes.clone(), node.address.clone(), health(&node.health)]
    });
    let size = super::counted(pool.size(), "node");
    let title = format!("Pool {}, generation {}: {size}", pool.name, pool.generation);
    let Some(cloud) = &pool.cloud else { return table(&title, nodes) };
    let outputs = cloud.outputs.iter();
    let outputs =
        outputs.filter_map(|(name, it)| Some(vec![(*name).to_owned(), CloudPool::text_of(it)?]));
    let details = [vec!["health".to_owned(), health(&cloud.health)]].into_iter().chain(outputs);
    table(&format!("{title} (min {}, max {})", cloud.min, cloud.max), details) + &rows(nodes)
}

fn health(health: &Health) -> String {
    let style = if health.is_ready() { GOOD } else { BAD };
    format!("{style}{}{style:#}", safe_line(&health.to_string()))
}

fn table(title: &str, body: impl Iterator<Item = Vec<String>>) -> String {
    format!("\n{STRONG}{title}{STRONG:#}\n{}", rows(body))
}

fn rows(rows: impl Iterator<Item = Vec<String>>) -> String {
    super::table::rows("  ", rows)
}
