//! Turns the cluster file into in-cluster resources, and sets the order of their creation and
//! deletion.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use keelyard_addons::{Bundle, Release, ResourceOutput, Stage, StorageClass};
use keelyard_engine::{Graph, ObjectRef, Ref, Registered, ResourceId};
use keelyard_spec::Cluster;
use keelyard_spec::contents::Contents;
use keelyard_target::{Infrastructure, ResourceOutputs};

use crate::InCluster;
use crate::context::PlanContext;
use crate::load_balancers::{self, LoadBalancers};
use crate::objects::{
    self, ApplyOrder, Category, DesiredObject, Objects, Prerequisite, StillDesired,
};
use crate::ownership::ObjectOwner;
use crate::releases::{self, ReleaseName, Releases};
use crate::storage_class::StorageClasses;
use crate::tls::{self, CertificateAuthorities, CertificateSpec, Certificates};

struct Kinds {
    objects: HashMap<Category, Registered<Objects>>,
    ca_kind: Registered<CertificateAuthorities>,
    certificates: Registered<Certificates>,
    releases: Registered<Releases>,
    storage_classes: Registered<StorageClasses>,
}

impl InCluster {
    /// Registers the in-cluster kinds with nothing desired, so that the plan deletes everything
    /// that the cluster file has created. `graph` must already have the target's kinds.
    pub fn describe_destroy(&self, graph: &mut Graph, file: &Cluster, addons: &Bundle) {
        for kind in graph.kinds() {
            graph.delete_in_order(load_balancers::KIND, kind);
        }
        graph.delete_in_order(load_balancers::KIND, releases::KIND);
        self.register(
            graph,
            file,
            HashMap::new(),
            StillDesired {
                deletes_cluster: self.target.capabilities().owns_cluster,
                ..StillDesired::default()
            },
            Releases::for_destroy(Rc::new(PlanContext::new(self, &[], &[])), file, addons),
            true,
        );
        if self.target.capabilities().has_cloud {
            graph.register(LoadBalancers(self.clone()));
        }
    }

    /// Adds every in-cluster resource of the cluster file. `graph` must already have the target's
    /// resources.
    pub fn describe(
        &self,
        graph: &mut Graph,
        infrastructure: Infrastructure,
        file: &Cluster,
        contents: &Contents,
        addons: &Bundle,
    ) {
        let Infrastructure { api, outputs, balancer: load_balancer_charge } = infrastructure;
        // Pods need the target's resources: nodes, a network, DNS and cloud identities.
        let of_target = graph.resources();
        let mut prerequisites = of_target.clone();
        let all = objects::desired_objects(file, contents, addons, &self.target.owner());
        let charts = addons.releases.iter().filter(|it| it.stage == Stage::Chart);
        let still_desired = StillDesired {
            namespaces: all.iter().filter_map(|it| it.namespace.clone()).collect(),
            charts: charts.clone().map(|it| ReleaseName::new(&it.namespace, &it.name)).collect(),
            deletes_cluster: false,
        };
        let context = Rc::new(PlanContext::new(self, &all, &addons.releases));
        for certificate in addons.releases.iter().flat_map(|it| &it.certificates) {
            let (namespace, name) = (certificate.namespace.clone(), certificate.name.to_owned());
            context
                .owners_mut()
                .add(&ObjectRef::core("Secret", Some(namespace), name), ObjectOwner::Dependency);
        }
        let (early, late): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| it.order == ApplyOrder::BeforeAddons);
        // A manifest may have to wait for its CRD until the last chart is installed.
        let late_timeout = charts.map(|it| it.timeout).sum::<Duration>() + Objects::TIMEOUT;
        let timeouts = late.iter().map(|desired| (desired.title(), late_timeout)).collect();
        let outputs = Rc::new(RefCell::new(outputs));
        let releases =
            Releases::new(context, file, addons, Rc::clone(&outputs), load_balancer_charge);
        let kinds = self.register(graph, file, timeouts, still_desired, releases, false);

        let mut providers = HashMap::new();
        if let Some(class) = addons.default_storage_class {
            let added = graph.add(&kinds.storage_classes, class.name, class, api.iter().copied());
            prerequisites.push(added.id());
            providers.insert(Prerequisite::StorageClass(Some(class.name.to_owned())), added.id());
            providers.insert(Prerequisite::StorageClass(None), added.id());
        }
        for desired in early {
            let is_prerequisite =
                desired.provides().is_some() || desired.category() == Category::Secret;
            // No pod can start before its ServiceAccount exists, so that waits for the identity.
            let has_identity = matches!(
                desired.provides(),
                Some(Prerequisite::ServiceAccount { namespace, name })
                    if file.service_accounts().any(|it| it.path() == format!("{namespace}/{name}"))
            );
            let needs = if has_identity { &of_target } else { &api };
            let added = kinds.add_object(graph, desired, &mut providers, needs);
            prerequisites.extend(is_prerequisite.then_some(added));
        }
        let mut added = Vec::<(&Release, Ref<Releases>)>::new();
        for release in &addons.releases {
            let earlier = added.iter().filter(|(other, _)| {
                other.stage < release.stage || release.after.contains(&other.name)
            });
            let earlier: Vec<_> = earlier.map(|(_, it)| *it).collect();
            add_load_balancers(release, &earlier, &mut outputs.borrow_mut());
            let certificates =
                kinds.add_certificates(graph, release, &providers, &api, &mut outputs.borrow_mut());
            let needs =
                earlier.iter().map(|it| it.id()).chain(prerequisites.clone()).chain(certificates);
            added
                .push((release, graph.add(&kinds.releases, &release.name, release.clone(), needs)));
        }
        // The remaining objects wait for the add-ons but not for the user's charts, because a chart
        // may need such an object to become ready.
        prerequisites
            .extend(added.iter().filter(|(it, _)| it.stage < Stage::Chart).map(|(_, it)| it.id()));
        for desired in late {
            kinds.add_object(graph, desired, &mut providers, &prerequisites);
        }
    }

    fn register(
        &self,
        graph: &mut Graph,
        file: &Cluster,
        mut timeouts: HashMap<String, Duration>,
        still_desired: StillDesired,
        releases: Releases,
        is_destroy: bool,
    ) -> Kinds {
        let still_desired = Rc::new(still_desired);
        let target_kinds = graph.kinds();
        timeouts.extend(file.namespaces.iter().map(|(name, it)| (name.to_string(), *it.timeout)));
        let timeouts = Rc::new(timeouts);
        let objects = Category::ALL.map(|category| {
            let kind = Objects {
                category,
                context: Rc::clone(&releases.context),
                timeouts: Rc::clone(&timeouts),
                still_desired: Rc::clone(&still_desired),
                spellings: RefCell::default(),
                dry_runs: RefCell::default(),
                outputs: Rc::clone(&releases.outputs),
            };
            (category, graph.register(kind))
        });
        let kinds = Kinds {
            objects: objects.into(),
            ca_kind: graph
                .register(CertificateAuthorities { in_cluster: self.clone(), is_destroy }),
            certificates: graph.register(Certificates(self.clone())),
            releases: graph.register(releases),
            storage_classes: graph.register(StorageClasses {
                in_cluster: self.clone(),
                has_driver: !is_destroy && StorageClass::of_provisioner(file).is_some(),
            }),
        };
        // In-cluster objects are deleted before cloud resources, because a finalizer may need a
        // controller, which needs its node, its cloud identity and its Secrets.
        for first in graph.kinds().split_off(target_kinds.len()) {
            for then in &target_kinds {
                graph.delete_in_order(first, then);
            }
        }
        for then in [
            Category::Namespace.name(),
            Category::Secret.name(),
            tls::CERTIFICATE_KIND,
            tls::CA_KIND,
        ] {
            graph.delete_in_order(releases::KIND, then);
        }
        kinds
    }
}

/// Adds the addresses that `release` takes from the Services of the `earlier` releases.
fn add_load_balancers(release: &Release, earlier: &[Ref<Releases>], outputs: &mut ResourceOutputs) {
    for output in release.outputs() {
        let ResourceOutput::LoadBalancer { service, .. } = output else { continue };
        let (service, earlier) = (service.clone(), earlier.to_vec());
        outputs.add(output.clone(), move |inputs| {
            earlier.iter().find_map(|it| inputs.get(*it)?.addresses.get(&service)).cloned()
        });
    }
}

impl Kinds {
    fn add_object(
        &self,
        graph: &mut Graph,
        desired: DesiredObject,
        providers: &mut HashMap<Prerequisite, ResourceId>,
        prerequisites: &[ResourceId],
    ) -> ResourceId {
        let earlier = desired.needs().filter_map(|need| providers.get(&need));
        let needs: Vec<_> = earlier.chain(prerequisites).copied().collect();
        let (category, name, provided) = (desired.category(), desired.title(), desired.provides());
        let is_default_class = matches!(provided, Some(Prerequisite::StorageClass(_)))
            && StorageClass::is_default(&desired.object);
        let added = graph.add(&self.objects[&category], name, desired, needs).id();
        providers.extend(is_default_class.then_some((Prerequisite::StorageClass(None), added)));
        providers.extend(provided.map(|prerequisite| (prerequisite, added)));
        added
    }

    fn add_certificates(
        &self,
        graph: &mut Graph,
        release: &Release,
        providers: &HashMap<Prerequisite, ResourceId>,
        api: &[ResourceId],
        outputs: &mut ResourceOutputs,
    ) -> Vec<ResourceId> {
        if release.certificates.is_empty() {
            return Vec::new();
        }
        let prerequisites_in = |namespace: &str| {
            let provider = providers.get(&Prerequisite::Namespace(namespace.to_owned()));
            provider.into_iter().chain(api).copied().collect::<Vec<_>>()
        };
        let name = format!("{}/{}-authority", release.namespace, release.name);
        let ca = graph.add(&self.ca_kind, name, (), prerequisites_in(&release.namespace));
        let added = release.certificates.iter().map(|desired| {
            let needs = prerequisites_in(&desired.namespace).into_iter().chain([ca.id()]);
            let name = format!("{}/{}", desired.namespace, desired.name);
            let spec =
                CertificateSpec { desired: desired.clone(), release: release.name.clone(), ca };
            let certificate = graph.add(&self.certificates, name, spec, needs);
            outputs.add(ResourceOutput::CaBundle(desired.name), move |inputs| {
                inputs.get(certificate)?.ca_bundle(inputs.get(ca)?)
            });
            certificate.id()
        });
        added.chain([ca.id()]).collect()
    }
}
