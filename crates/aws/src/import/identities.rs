//! The IAM roles of pods, as entries of `serviceAccounts`.

use keelyard_addons::{POD_IDENTITY_AGENT, WorkloadIdentity};
use keelyard_spec::Name;
use serde_json::{Value, json};

use super::Importer;
use super::roles::Use;
use crate::kinds::pod_identity::LiveAssociation;
use crate::kinds::role::LiveRole;
use crate::kinds::trust_policy::{Trusted, web_identity};

/// The pods of one `ServiceAccount`, and the ARN of their role.
#[derive(Clone, Copy)]
pub(super) struct Pods<'a> {
    pub(super) namespace: &'a str,
    pub(super) service_account: &'a str,
    pub(super) role: &'a str,
    pub(super) is_irsa: bool,
}

impl Importer<'_> {
    /// The value of `namespaces`.
    pub(super) fn service_accounts(&self) -> Value {
        let known = self.known_addons();
        let of_addons = known.iter().filter_map(|it| self.pods_of_chart(it.identity.as_ref()?));
        let of_addons: Vec<_> = of_addons.map(|it| (it.namespace, it.service_account)).collect();
        let associations = (self.live.associations.iter())
            .filter(|it| !of_addons.contains(&(&it.namespace, &it.service_account)))
            .filter_map(|it| self.association(it));
        let mut namespaces = json!({});
        for (pods, settings) in
            associations.chain(self.live.roles.iter().filter_map(|it| self.irsa(it)))
        {
            namespaces[pods.namespace]["serviceAccounts"][pods.service_account] = settings;
        }
        namespaces
    }

    fn association<'a>(&self, association: &'a LiveAssociation) -> Option<(Pods<'a>, Value)> {
        let LiveAssociation { namespace, service_account, role, tags, .. } = association;
        let what = format!("the Pod Identity association of {}", association.name());
        if !self.includes(&what, tags) {
            return None;
        }
        if let Some(reason) = self.obstacle(association) {
            self.leave_out(&what, reason);
            return None;
        }
        self.note_kept(&what, association.without_setting.clone());
        let pods = Pods { namespace, service_account, role, is_irsa: false };
        let role = self.workload_role(pods, &association.name(), None);
        Some((pods, json!({"create": self.scope.owns(tags), "eks": role})))
    }

    fn obstacle(&self, association: &LiveAssociation) -> Option<&'static str> {
        if Name::new(&association.service_account).is_none() {
            Some("`serviceAccounts` does not take its name")
        } else if self.live.addons.iter().all(|it| it.name != POD_IDENTITY_AGENT) {
            Some("keelyard would install the add-on eks-pod-identity-agent for it")
        } else {
            None
        }
    }

    /// Whether the file has an identity that needs the Pod Identity agent.
    pub(super) fn has_pod_identities(&self) -> bool {
        let (mut associations, mut addons) =
            (self.live.associations.iter(), self.live.addons.iter());
        associations.any(|it| self.scope.takes(&it.tags) && self.obstacle(it).is_none())
            || addons.any(|it| self.scope.takes(&it.tags) && it.roles.pod_identity.len() == 1)
    }

    /// The entry for a role that the pods of one `ServiceAccount` assume through IRSA.
    fn irsa<'a>(&self, role: &'a LiveRole) -> Option<(Pods<'a>, Value)> {
        let trusted = web_identity(&role.trust, &self.live.cluster)?;
        let purpose = self.purpose_of(&role.arn);
        let is_of_addon = purpose.is_some_and(|it| !it.contains('/'))
            || self.live.addons.iter().any(|it| it.roles.irsa.as_ref() == Some(&role.arn));
        if is_of_addon || !self.scope.takes(&role.tags) {
            return None;
        }
        let account = trusted.service_account().filter(|(namespace, name)| {
            let path = format!("{namespace}/{name}");
            [namespace, name].iter().all(|it| Name::new(it).is_some())
                && self.live.associations.iter().all(|it| it.name() != path)
        });
        let entry = account
            .ok_or("it is not the one role of one ServiceAccount".to_owned())
            .and_then(|(namespace, service_account)| {
                let path = format!("{namespace}/{service_account}");
                let mut settings = self.managed_role(&role.arn, &Use::new(&path, trusted, &[]))?;
                settings["identity"] = "irsa".into();
                let pods = Pods { namespace, service_account, role: &role.arn, is_irsa: true };
                Ok((pods, json!({"create": purpose.is_some(), "eks": settings})))
            });
        entry.map_err(|reason| self.leave_out(&format!("the IAM role {}", role.name), &reason)).ok()
    }

    /// The settings of the role of `pods`. `own` is what keelyard gives the role of a known add-on.
    pub(super) fn workload_role(
        &self,
        pods: Pods<'_>,
        purpose: &str,
        own: Option<&WorkloadIdentity>,
    ) -> Value {
        let cluster = &self.live.cluster;
        let provider = cluster.oidc_provider().unwrap_or_default();
        let Pods { namespace, service_account, .. } = pods;
        let trusted = if pods.is_irsa {
            Trusted::WebIdentity { provider: &provider, namespace, service_account }
        } else {
            Trusted::PodIdentity
        };
        let of_addons = self.live.addons.iter().flat_map(|it| it.roles.arns());
        let users = of_addons.chain(self.live.associations.iter().map(|it| &it.role));
        let mut r#use = Use::new(purpose, trusted, own.map_or(&[], |it| &it.policies));
        r#use.statements = own.map_or(&[], |it| &it.statements);
        r#use.is_shared = users.filter(|it| *it == pods.role).count() > 1;
        let mut settings = self.role(pods.role, &r#use);
        settings["identity"] = pods.is_irsa.then_some("irsa").into();
        settings
    }
}
