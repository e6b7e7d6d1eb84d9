//! Builds a cluster file's target, using the directories that the environment variables name.

use std::ffi::OsString;
use std::path::{Path, PathBuf, absolute};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use etcetera::base_strategy::{BaseStrategy, Xdg};
use keelyard_facts::Date;
use keelyard_ignition::Ignition;
use keelyard_incluster::{Finalizers, InCluster};
use keelyard_run::{Host, Reporter};
use keelyard_spec::Cluster;
use keelyard_target::{ClusterSummary, Prompting, Target};
use keelyard_tools::ToolCache;

use crate::ui::terminal::Terminal;
use crate::{clouds, ui};

/// The targets that have a subdirectory in the state directory, which holds one directory per
/// cluster.
pub(crate) const TARGETS_WITH_STATE: [&str; 2] = ["local", "ignition"];

/// The [`Host`] for runs of the cluster file at this path.
struct Process(PathBuf);

pub(crate) fn host(path: &Path) -> Rc<dyn Host> {
    Rc::new(Process(path.to_owned()))
}

#[async_trait(?Send)]
impl Host for Process {
    async fn open(&self, cluster: &Cluster) -> Result<InCluster> {
        in_cluster(target(cluster, &self.0).await?)
    }

    fn reporter(&self) -> Rc<dyn Reporter> {
        Rc::new(Terminal)
    }
}

/// Builds the target of the cluster file at `path`. Fails if the credentials are for an AWS account
/// that the file does not allow.
pub(crate) async fn target(cluster: &Cluster, path: &Path) -> Result<Rc<dyn Target>> {
    let target = build_target(cluster, path, ui::prompting()).await?;
    if matches!(&cluster.target, keelyard_spec::Target::Eks(eks) if eks.account.is_some()) {
        target.run_context().await?;
    }
    Ok(target)
}

/// Like [`target`], but without verifying the account, for a command that calls no cloud.
pub(crate) async fn unverified_target(cluster: &Cluster, path: &Path) -> Result<Rc<dyn Target>> {
    build_target(cluster, path, Prompting::Never).await
}

async fn build_target(
    cluster: &Cluster,
    path: &Path,
    prompting: Prompting,
) -> Result<Rc<dyn Target>> {
    match &cluster.target {
        keelyard_spec::Target::Eks(settings) => clouds::eks(cluster, settings, prompting).await,
        keelyard_spec::Target::Gke(settings) => clouds::gke(cluster, settings),
        keelyard_spec::Target::Ignition(_) => Ok(Rc::new(ignition(cluster, path, "this")?)),
        keelyard_spec::Target::Local(settings) => local(cluster, path, settings),
    }
}

pub(crate) fn in_cluster(target: Rc<dyn Target>) -> Result<InCluster> {
    let program = std::env::current_exe()?;
    let (tool_cache, finalizers) = (tool_cache()?, Finalizers::Wait);
    Ok(InCluster {
        target,
        tool_cache,
        program,
        downloads: || Terminal.downloads(),
        finalizers,
        lock: None,
    })
}

/// Builds the Ignition target, for a `command` that no other target supports.
pub(crate) fn ignition(cluster: &Cluster, path: &Path, command: &str) -> Result<Ignition> {
    let keelyard_spec::Target::Ignition(settings) = &cluster.target else {
        bail!(
            "`{command}` only works on `ignition` clusters, and {} has another target",
            path.display()
        )
    };
    let directory = path.parent().unwrap_or(Path::new(""));
    Ok(Ignition::new(
        cluster.clone(),
        (**settings).clone(),
        directory,
        &state_directory()?,
        tool_cache()?,
    ))
}

/// Builds the local target, for a `command` that no other target supports.
pub(crate) fn local_target(
    cluster: &Cluster,
    path: &Path,
    command: &str,
) -> Result<Rc<dyn Target>> {
    let keelyard_spec::Target::Local(settings) = &cluster.target else {
        bail!(
            "`{command}` only works on `local` clusters and on rehearsals, and {} has another target",
            path.display()
        )
    };
    local(cluster, path, settings)
}

#[cfg(not(target_os = "linux"))]
fn local(_: &Cluster, _: &Path, _: &keelyard_spec::Local) -> Result<Rc<dyn Target>> {
    bail!("`local` needs Linux, and this is {}; use a Linux VM", std::env::consts::OS)
}

#[cfg(target_os = "linux")]
fn local(
    cluster: &Cluster,
    path: &Path,
    settings: &keelyard_spec::Local,
) -> Result<Rc<dyn Target>> {
    Ok(Rc::new(keelyard_local::Local::new(
        cluster.clone(),
        path,
        settings,
        &state_directory()?,
        tool_cache()?,
    )))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn local_clusters() -> Result<Vec<ClusterSummary>> {
    Ok(Vec::new())
}

#[cfg(target_os = "linux")]
pub(crate) fn local_clusters() -> Result<Vec<ClusterSummary>> {
    keelyard_local::clusters(&state_directory()?)
}

/// The date that time-dependent rules and prices use.
pub(crate) fn today() -> Result<Date> {
    let day: jiff::civil::Date = match variable("KEELYARD_TODAY") {
        Some(text) => text
            .to_string_lossy()
            .parse()
            .context("KEELYARD_TODAY is not a date like 2027-01-31")?,
        None => jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date(),
    };
    Ok(Date::new(day.year(), day.month(), day.day()))
}

pub(crate) fn state_directory() -> Result<PathBuf> {
    directory("KEELYARD_STATE_DIR", |xdg| xdg.state_dir())
}

fn tool_cache() -> Result<ToolCache> {
    let mirror = variable("KEELYARD_DOWNLOAD_MIRROR").map(|url| url.to_string_lossy().into_owned());
    Ok(ToolCache::new(directory("KEELYARD_CACHE_DIR", |xdg| Some(xdg.cache_dir()))?, mirror))
}

pub(crate) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn directory(name: &str, default: fn(Xdg) -> Option<PathBuf>) -> Result<PathBuf> {
    let own = || Some(default(Xdg::new().ok()?)?.join("keelyard"));
    let path = variable(name).map(PathBuf::from).or_else(own);
    let path = absolute(path.with_context(|| format!("there is no home directory; set {name}"))?)?;
    ensure!(path.to_str().is_some(), "{} is not UTF-8; set {name}", path.display());
    Ok(path)
}
