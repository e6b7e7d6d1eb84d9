//! The only part of the binary that uses the cloud targets, so that a build can leave out their SDKs.

use std::rc::Rc;

use anyhow::Result;
use keelyard_aws::{Access, AssumedRole, Mfa};
use keelyard_cloud::api::Token;
use keelyard_spec::{Cluster, Name, eks, gke};
use keelyard_target::{ClusterSummary, Prompting, RunningCluster, Target};
use tokio::sync::{Mutex, MutexGuard};

use crate::environment::{state_directory, today};
use crate::{arguments, ui};

pub(crate) async fn eks(
    cluster: &Cluster,
    settings: &eks::Eks,
    prompting: Prompting,
) -> Result<Rc<dyn Target>> {
    let _turn = turn_to_prompt(prompting).await;
    let target =
        keelyard_aws::Eks::new(cluster.clone(), settings.clone(), mfa(prompting), today()?);
    Ok(Rc::new(Box::pin(target).await?))
}

/// Clusters that are opened at once must not each ask for an MFA code. The later ones find the
/// session that the first has saved.
async fn turn_to_prompt(prompting: Prompting) -> Option<MutexGuard<'static, ()>> {
    static TERMINAL: Mutex<()> = Mutex::const_new(());
    if prompting == Prompting::Allowed { Some(TERMINAL.lock().await) } else { None }
}

fn mfa(prompting: Prompting) -> Mfa {
    Mfa {
        ask: (prompting == Prompting::Allowed).then_some(ui::ask),
        session_directory: state_directory().ok().map(|it| it.join("aws-sessions")),
    }
}

pub(crate) fn gke(cluster: &Cluster, settings: &gke::Gke) -> Result<Rc<dyn Target>> {
    prepare_gke();
    Ok(Rc::new(keelyard_gcp::Gke::new(cluster.clone(), settings.clone(), today()?)))
}

/// Call this before any thread starts. After that, it does nothing.
pub(crate) fn prepare_gke() {
    #[cfg(target_os = "linux")]
    {
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(set_ca_bundle_variable);
    }
}

pub(crate) async fn eks_clusters(regions: Vec<eks::Region>) -> Result<Vec<ClusterSummary>> {
    let access = |region| Access { region, role: None, mfa: mfa(ui::prompting()) };
    keelyard_aws::clusters(&regions.into_iter().map(access).collect::<Vec<_>>(), today()?).await
}

pub(crate) async fn import_eks(
    region: eks::Region,
    cluster: &str,
    stack: Option<&Name>,
) -> Result<RunningCluster> {
    let access = Access { region, role: None, mfa: mfa(ui::prompting()) };
    keelyard_aws::import(&access, cluster, stack, today()?).await
}

pub(crate) async fn gke_clusters(project: &gke::Project) -> Result<Vec<ClusterSummary>> {
    prepare_gke();
    keelyard_gcp::clusters(project, today()?).await
}

pub(crate) async fn import_gke(
    project: &gke::Project,
    location: &str,
    cluster: &str,
) -> Result<RunningCluster> {
    keelyard_gcp::import(project, location, cluster, today()?).await
}

pub(crate) async fn token(cloud: arguments::Token) -> Result<Token> {
    match cloud {
        arguments::Token::Eks { region, cluster, role_arn, external_id } => {
            let role = role_arn.map(|arn| AssumedRole { arn: arn.to_string(), external_id });
            keelyard_aws::token(&Access { region, role, mfa: mfa(ui::prompting()) }, &cluster).await
        }
        arguments::Token::Gke => keelyard_gcp::token().await,
    }
}

/// Points `SSL_CERT_FILE` at the system's CA bundle. Each of Google's clients loads the CA
/// certificates separately, and without that variable it also opens each certificate's own file,
/// which takes three quarters of a plan's CPU time.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the clients take this setting only from the environment")]
fn set_ca_bundle_variable() {
    let is_set = |name| crate::environment::variable(name).is_some();
    let is_chosen = is_set("SSL_CERT_FILE") || is_set("SSL_CERT_DIR");
    if let Some(bundle) = openssl_probe::probe().cert_file.filter(|_| !is_chosen) {
        // SAFETY: The process has one thread. It starts others only for several files or for a
        // request, and this runs before both.
        unsafe { std::env::set_var("SSL_CERT_FILE", bundle) };
    }
}
