//! The managed add-ons, and the Helm add-ons whose roles show that the cluster has them.

use keelyard_addons::{Bundle, CloudNeed, POD_IDENTITY_AGENT, WorkloadIdentity};
use keelyard_spec::addons::Addons;
use keelyard_spec::contents::Contents;
use keelyard_spec::eks::CoreAddon;
use keelyard_spec::{Cluster, TargetKind, overlay};
use keelyard_target::{Disclosure, values_for_file};
use serde_json::{Map, Value, json};

use super::identities::Pods;
use super::{Claim, Importer};
use crate::kinds::addon::{LiveAddon, SECRET_VALUES_TAG};
use crate::kinds::trust_policy::web_identity;
use crate::tags::has_foreign_origin;

const KUBE_SYSTEM: &str = "kube-system";

/// What one of the add-ons that keelyard knows needs from AWS, with its default settings.
pub(super) struct Known {
    key: &'static str,
    /// The name that EKS gives it, if it is a managed add-on.
    managed: Option<String>,
    pub(super) identity: Option<WorkloadIdentity>,
    log_group: Option<String>,
}

impl Importer<'_> {
    pub(super) fn addons(&self) -> Value {
        let known = self.known_addons();
        let managed = self.live.addons.iter().filter_map(|addon| {
            let what = format!("the add-on {}", addon.name);
            let entry = self.includes(&what, &addon.tags).then(|| self.managed(addon, &known))?;
            entry.map_err(|reason| self.leave_out(&what, reason)).ok().flatten()
        });
        let charts = known.iter().filter_map(|it| Some((it.key.to_owned(), self.chart(it)?)));
        managed.chain(charts).collect::<Map<_, _>>().into()
    }

    pub(super) fn known_addons(&self) -> Vec<Known> {
        let keys = Addons::keys_on(TargetKind::Eks).into_iter();
        let each = keys.filter_map(|key| {
            let mut file = self.head();
            // An existing cluster gets no add-on that the file does not list.
            overlay(&mut file, json!({"eks": {"existing": true}, "addons": {key: {}}}));
            let bundle = Bundle::of(&Cluster::of_settings(&file)?, &Contents::default());
            let log_group = bundle.needs.iter().find_map(|need| match need {
                CloudNeed::LogGroup(group) => Some(group.name.clone()),
                _ => None,
            });
            let identity = bundle.identities().next().cloned();
            let managed = bundle.managed.into_iter().find(|it| !it.is_implied).map(|it| it.name);
            Some(Known { key, managed, identity, log_group })
        });
        each.collect()
    }

    /// The key and the settings of `addon`, or `None` if a file has it without listing it.
    fn managed(
        &self,
        addon: &LiveAddon,
        known: &[Known],
    ) -> Result<Option<(String, Value)>, &'static str> {
        let name = addon.name.as_str();
        let is_core = CoreAddon::ALL.iter().any(|it| it.as_str() == name)
            && self.scope.claim != Claim::AddsTo;
        let is_implied = is_core || name == POD_IDENTITY_AGENT && self.has_pod_identities();
        if is_implied && addon.values == json!({}) && !addon.has_role() {
            return Ok(None);
        }
        let pods = self.pods_of(addon)?;
        let disclosure = if addon.tags.contains_key(SECRET_VALUES_TAG) {
            Disclosure::Only { public: &Value::Null, secret_paths: &[] }
        } else {
            Disclosure::AllButSecrets
        };
        let mut settings =
            values_for_file(name, &addon.values, disclosure, &mut self.notes.borrow_mut());
        let Some(Known { key, identity, .. }) =
            known.iter().find(|it| it.managed.as_deref() == Some(name))
        else {
            let is_a_chart = known.iter().any(|it| it.key == name);
            settings["addonName"] = is_a_chart.then_some(name).into();
            if let Some(pods) = pods {
                let account = format!("{}/{}", pods.namespace, pods.service_account);
                let short = account.strip_prefix(KUBE_SYSTEM).and_then(|it| it.strip_prefix('/'));
                settings["serviceAccount"] = short.unwrap_or(&account).into();
                settings["role"] = self.workload_role(pods, &format!("addon-{name}"), None);
            }
            return Ok(Some((
                if is_a_chart { format!("eks-{name}") } else { name.to_owned() },
                settings,
            )));
        };
        match (identity, pods) {
            (None, None) => {}
            (Some(_), None) => settings["useNodeRole"] = true.into(),
            (Some(own), Some(pods))
                if pods.is_irsa || pods.service_account == own.service_account =>
            {
                let (namespace, service_account) = (&*own.namespace, &*own.service_account);
                let pods = Pods { namespace, service_account, ..pods };
                settings["role"] = self.workload_role(pods, &own.purpose, Some(own));
            }
            (_, Some(_)) => {
                return Err("its role is for a ServiceAccount that keelyard gives none");
            }
        }
        if *key == "ebs-csi" && has_foreign_origin(&addon.tags) {
            settings["storageClass"] = false.into();
        }
        Ok(Some(((*key).to_owned(), settings)))
    }

    /// The pods that the add-on's role is for, if it has one.
    fn pods_of<'a>(&'a self, addon: &'a LiveAddon) -> Result<Option<Pods<'a>>, &'static str> {
        match (&addon.roles.irsa, &addon.roles.pod_identity[..]) {
            (None, []) => Ok(None),
            (None, [(service_account, role)]) => {
                let namespace = addon.namespace.as_deref().unwrap_or(KUBE_SYSTEM);
                Ok(Some(Pods { namespace, service_account, role, is_irsa: false }))
            }
            (Some(role), []) => {
                let trust = self.live.roles.get(role).map(|it| &it.trust);
                // EKS annotates the ServiceAccount itself, so only a role that keelyard manages
                // needs its real name.
                let (namespace, service_account) = trust
                    .and_then(|it| web_identity(it, &self.live.cluster)?.service_account())
                    .unwrap_or((KUBE_SYSTEM, &addon.name));
                Ok(Some(Pods { namespace, service_account, role, is_irsa: true }))
            }
            _ => Err("it has several roles, and the file can give it only one"),
        }
    }

    /// The settings of a Helm add-on, if keelyard has given its pods a role.
    fn chart(&self, known: &Known) -> Option<Value> {
        let own = known.identity.as_ref().filter(|_| known.managed.is_none())?;
        let pods = self.pods_of_chart(own)?;
        Some(json!({
            "role": self.workload_role(pods, &own.purpose, Some(own)),
            "logRetention": known.log_group.as_ref().and_then(|it| self.retention(it)),
        }))
    }

    pub(super) fn pods_of_chart<'a>(&'a self, own: &'a WorkloadIdentity) -> Option<Pods<'a>> {
        let (namespace, service_account) = (&*own.namespace, &*own.service_account);
        let path = format!("{namespace}/{service_account}");
        let mut associations = self.live.associations.iter().filter(|it| self.scope.owns(&it.tags));
        // An entry of `serviceAccounts` may have the same name as the add-on's ServiceAccount.
        let associated = associations.find(|it| it.name() == path).map(|it| &it.role);
        let associated = associated.filter(|it| self.purpose_of(it) != Some(&path));
        let created =
            self.live.roles.iter().find(|it| self.purpose_of(&it.arn) == Some(&own.purpose));
        let role = associated.or(created.map(|it| &it.arn))?;
        Some(Pods { namespace, service_account, role, is_irsa: associated.is_none() })
    }
}
