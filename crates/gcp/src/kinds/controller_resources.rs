//! The forwarding rules, target pools, network endpoint groups, instance groups and firewall rules that
//! the cluster's controllers leave behind in a network that keelyard created.
//!
//! One step of a destroy finds and deletes them after the cluster is deleted. By then the network has no
//! other cluster.

use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use anyhow::anyhow;
use google_cloud_compute_v1::model::{Firewall, ForwardingRule, Operation};
use keelyard_engine::{Consequences, Diff, Found, Inputs, Job, Kind, Listing, Policy, Result};

use super::{address, vpc};
use crate::errors::{CallResult, IfFound};
use crate::names::{resource_path, short_name};
use crate::project::Project;
use crate::{live_cluster, operations};

/// The name of the kind, which is also the id of its only resource.
pub(crate) const ID: &str = "leftovers";

/// The prefixes of the names that GKE and its controllers give their resources.
/// <https://cloud.google.com/kubernetes-engine/docs/concepts/firewall-rules>
const PREFIXES: [&str; 5] = ["k8s-", "k8s1-", "k8s2-", "gke-", "gkegw1-"];

pub(crate) struct ControllerResources(pub(crate) Rc<Project>);

pub(crate) fn is_from_controller(name: &str, description: Option<&String>) -> bool {
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || description
            .is_some_and(|it| it.contains("kubernetes.io/") || it.contains("networking.gke.io/"))
}

/// Whether one of `rules` was created for the load balancer `name`. An external load balancer names no
/// network, but its firewall rule does. With the older naming scheme the two share a name, and with the
/// newer one they share the cluster's id.
pub(crate) fn has_firewall_rule(name: &str, rules: &[Firewall]) -> bool {
    let cluster = name.strip_prefix("k8s2-").and_then(|rest| rest.split('-').nth(1));
    rules.iter().map(|rule| short_name(&rule.self_link)).any(|rule| {
        rule.strip_prefix("k8s-fw-") == Some(name)
            || cluster.is_some_and(|id| rule.starts_with(&format!("k8s2-{id}-")))
    })
}

impl ControllerResources {
    async fn delete_load_balancers(
        &self,
        network: &str,
        rules: &[Firewall],
        job: &Job<'_>,
    ) -> Result<()> {
        let (project, names) = (&*self.0, &self.0.names);
        let addresses: Vec<_> = address::all(project, &[])
            .await?
            .into_iter()
            .filter_map(|it| it.observed.address)
            .collect();
        // Any cluster in the project may have put a load balancer on one of the file's addresses. So the
        // address identifies a forwarding rule only if no cluster is left.
        let has_no_clusters = live_cluster::all_in_project(project).await?.is_empty();
        let is_ours = |it: &ForwardingRule| {
            let is_in_network = resource_path(&it.network) == network
                || has_no_clusters
                    && it.ip_address.as_ref().is_some_and(|it| addresses.contains(it));
            is_from_controller(short_name(&it.self_link), it.description.as_ref())
                && (is_in_network || has_firewall_rule(short_name(&it.self_link), rules))
        };
        let all = project
            .forwarding_rules()
            .list("forwardingRules.list", &names.project, |it, page| {
                it.list()
                    .set_project(&names.project)
                    .set_region(&names.region)
                    .set_page_token(page)
                    .send()
            })
            .await;
        for rule in all.if_found()?.into_iter().flatten().filter(is_ours) {
            let name = announce_deletion(job, &rule.self_link);
            let started = project
                .forwarding_rules()
                .call("forwardingRules.delete", name, |it| {
                    it.delete()
                        .set_project(&names.project)
                        .set_region(&names.region)
                        .set_forwarding_rule(name)
                        .send()
                })
                .await;
            operations::await_deletion(project, started, job).await?;
        }
        let all = project
            .global_forwarding_rules()
            .list("globalForwardingRules.list", &names.project, |it, page| {
                it.list().set_project(&names.project).set_page_token(page).send()
            })
            .await;
        for rule in all.if_found()?.into_iter().flatten().filter(is_ours) {
            let name = announce_deletion(job, &rule.self_link);
            let started = project
                .global_forwarding_rules()
                .call("globalForwardingRules.delete", name, |it| {
                    it.delete().set_project(&names.project).set_forwarding_rule(name).send()
                })
                .await;
            operations::await_deletion(project, started, job).await?;
        }
        let all = project
            .target_pools()
            .list("targetPools.list", &names.project, |it, page| {
                it.list()
                    .set_project(&names.project)
                    .set_region(&names.region)
                    .set_page_token(page)
                    .send()
            })
            .await;
        for pool in all
            .if_found()?
            .into_iter()
            .flatten()
            .filter(|pool| has_firewall_rule(short_name(&pool.self_link), rules))
        {
            let name = announce_deletion(job, &pool.self_link);
            let started = project
                .target_pools()
                .call("targetPools.delete", name, |it| {
                    it.delete()
                        .set_project(&names.project)
                        .set_region(&names.region)
                        .set_target_pool(name)
                        .send()
                })
                .await;
            operations::await_deletion(project, started, job).await?;
        }
        Ok(())
    }

    async fn delete_endpoint_groups(&self, network: &str, job: &Job<'_>) -> Result<()> {
        let (project, names) = (&*self.0, &self.0.names);
        let scopes = project
            .endpoint_groups()
            .list("networkEndpointGroups.aggregatedList", &names.project, |it, page| {
                it.aggregated_list().set_project(&names.project).set_page_token(page).send()
            })
            .await;
        let scopes = scopes.if_found()?.unwrap_or_default();
        let groups = scopes.iter().flat_map(|(_, list)| &list.network_endpoint_groups);
        for group in groups.filter(|it| resource_path(&it.network) == network && it.zone.is_some())
        {
            // A Service can choose the name of its network endpoint group. Then only the description
            // shows that a controller created the group.
            if is_from_controller(short_name(&group.self_link), None)
                || group.description.as_ref().is_some_and(|it| it.contains("cluster-uid"))
            {
                let (zone, name) =
                    (short_name(&group.zone), announce_deletion(job, &group.self_link));
                let started = project
                    .endpoint_groups()
                    .call("networkEndpointGroups.delete", name, |it| {
                        it.delete()
                            .set_project(&names.project)
                            .set_zone(zone)
                            .set_network_endpoint_group(name)
                            .send()
                    })
                    .await;
                await_backend_deletion(project, started, job).await?;
            }
        }
        Ok(())
    }

    /// An Ingress or an internal load balancer reaches the nodes through these unmanaged groups.
    /// <https://github.com/kubernetes/ingress-gce/blob/master/LIMITATIONS.md#cleaning-up-cloud-resources>
    async fn delete_instance_groups(&self, network: &str, job: &Job<'_>) -> Result<()> {
        let (project, id) = (&*self.0, &self.0.names.project);
        let scopes =
            project.unmanaged_groups().list("instanceGroups.aggregatedList", id, |it, page| {
                let request = it.aggregated_list().set_project(id).set_filter("name eq k8s-ig--.*");
                request.set_page_token(page).send()
            });
        let scopes = scopes.await.if_found()?.unwrap_or_default();
        let groups = scopes.iter().flat_map(|(_, list)| &list.instance_groups);
        for group in groups.filter(|it| resource_path(&it.network) == network) {
            let (zone, name) = (short_name(&group.zone), announce_deletion(job, &group.self_link));
            let started = project.unmanaged_groups().call("instanceGroups.delete", name, |it| {
                it.delete().set_project(id).set_zone(zone).set_instance_group(name).send()
            });
            await_backend_deletion(project, started.await, job).await?;
        }
        Ok(())
    }
}

/// Waits for the deletion of a group that a backend service may still use.
async fn await_backend_deletion(
    project: &Project,
    started: CallResult<Operation>,
    job: &Job<'_>,
) -> Result<()> {
    match started {
        // Waiting would not help, because the controller that would detach the group was deleted with
        // the cluster.
        Err(error) if error.is_in_use() => {
            Err(anyhow!("{error}; delete that load balancer, then destroy again").into())
        }
        started => operations::await_deletion(project, started, job).await,
    }
}

/// Reports that the resource at `link` is being deleted, and returns its name.
fn announce_deletion<'a>(job: &Job<'_>, link: impl Into<Option<&'a String>>) -> &'a str {
    let name = short_name(link);
    job.note(format!("deleting {name}"));
    name
}

impl Kind for ControllerResources {
    type Spec = Infallible;
    /// The network's path.
    type Observed = String;

    fn name(&self) -> &'static str {
        ID
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(15))
    }

    async fn list(&self, _: &[(&str, &Infallible)]) -> Result<Listing<String>> {
        let found = vpc::owned_network(&self.0).await?.map(|network| Found {
            uses: vec![network.clone(), self.0.names.subnet_path()],
            ..Found::new("of controllers", ID, network)
        });
        Ok(Listing::Complete(Vec::from_iter(found)))
    }

    fn diff(&self, never: &Infallible, _: Option<&String>, _: Inputs<'_>) -> Diff {
        match *never {}
    }

    fn deletion_consequences(&self, _: &String) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, never: &Infallible, _: &Job<'_>) -> Result<String> {
        match *never {}
    }

    async fn update(&self, never: &Infallible, _: &String, _: &Job<'_>) -> Result<String> {
        match *never {}
    }

    async fn await_ready(&self, network: &String, _: &Job<'_>) -> Result<String> {
        Ok(network.clone())
    }

    /// The firewall rules are deleted last, because they identify the load balancers if the step is
    /// retried.
    async fn delete(&self, network: &String, job: &Job<'_>) -> Result<()> {
        let (project, names) = (&*self.0, &self.0.names);
        let mut rules = vpc::firewall::in_network(project, network).await?;
        rules.retain(|it| is_from_controller(short_name(&it.self_link), it.description.as_ref()));
        Box::pin(self.delete_load_balancers(network, &rules, job)).await?;
        Box::pin(self.delete_endpoint_groups(network, job)).await?;
        Box::pin(self.delete_instance_groups(network, job)).await?;
        for rule in &rules {
            let name = announce_deletion(job, &rule.self_link);
            let started = project
                .firewalls()
                .call("firewalls.delete", name, |it| {
                    it.delete().set_project(&names.project).set_firewall(name).send()
                })
                .await;
            operations::await_deletion(project, started, job).await?;
        }
        Ok(())
    }
}
