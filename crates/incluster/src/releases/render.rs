//! Renders a chart for a plan, and tells a broken chart from one that depends on earlier steps of
//! this apply.

use std::time::Duration;

use anyhow::{Error, Result, bail};
use keelyard_engine::{DisplayValue, Key};
use keelyard_tools::{ClusterAccess, PreparedRelease, Revision};
use tokio::time::{Instant, sleep_until};

use super::record::{Record, Status};
use super::rendering::Rendering;
use super::{ReleaseName, TRANSIENT_ERRORS};
use crate::errors::is_denial;

/// Helm's errors for a chart that no change to the cluster can fix.
const PERMANENT_ERRORS: [&str; 4] =
    ["Chart.yaml", "chart requires kubeVersion", "parse error at", "missing in charts/ directory"];
const INVALID_VALUES: &str = "don't meet the specifications of the schema";
const UNKNOWN_KIND: &str = "no matches for kind";
/// The minimum time between two renderings, so that a timestamp in a template differs between them.
const TICK: Duration = Duration::from_secs(1);

pub(super) struct Renderer<'a> {
    pub(super) installation: &'a PreparedRelease,
    pub(super) release: &'a ReleaseName,
    pub(super) current: Option<&'a Record>,
    /// The Kubernetes version that the cluster will have.
    pub(super) kubernetes: &'a str,
    /// The resources that this apply writes before the release.
    pub(super) earlier: &'a [&'a Key],
    /// Whether some of the release's values are unknown until those resources are written.
    pub(super) lacks_values: bool,
    /// Whether `valuesFrom` has given a placeholder to a value that the chart may validate.
    pub(super) has_placeholders: bool,
}

pub(super) enum RenderOutcome {
    Done(Box<Renderings>),
    /// Rendering failed, for a reason that an earlier step may resolve.
    Waits(Error),
    /// The chart needs the cluster, and the credentials may not read all that Helm asks for.
    Denied(Error),
}

pub(super) struct Renderings {
    pub(super) rendering: Rendering,
    /// The same chart and values, rendered once more.
    pub(super) repeat: Option<Rendering>,
    /// The same chart and values, rendered without cluster access.
    pub(super) offline: Option<Rendering>,
    /// Whether earlier steps may change the result.
    pub(super) is_provisional: bool,
    /// Whether the chart was rendered offline, because the credentials may not read its objects.
    pub(super) is_denied: bool,
}

impl Renderer<'_> {
    /// `destination` is `None` if there is no cluster yet.
    pub(super) async fn render(
        &self,
        destination: Option<&ClusterAccess>,
    ) -> Result<RenderOutcome> {
        let revision = if self.current.is_some() { Revision::Upgrade } else { Revision::First };
        let cluster_templates = if self.earlier.is_empty() {
            Vec::new()
        } else {
            self.installation.templates_with_lookups()?
        };
        let may_change = self.lacks_values || !cluster_templates.is_empty();
        let first = match destination {
            Some(destination) => Some(self.installation.render(destination, revision).await),
            None => None,
        };
        let next_tick = Instant::now() + TICK;
        let offline = self.installation.render_offline(self.kubernetes, revision).await;
        let parse = |text: &str| Rendering::of(text, self.release);
        let is_denied = matches!(&first, Some(Err(error)) if is_denial(&format!("{error:#}")));
        let done = |rendering, repeat, offline: Option<&str>, is_provisional| {
            let offline = offline.map(parse);
            Ok(RenderOutcome::Done(
                Renderings { rendering, repeat, offline, is_provisional, is_denied }.into(),
            ))
        };
        let first = match first {
            Some(Err(error)) if is_denied => {
                if !self.installation.templates_with_lookups()?.is_empty() {
                    return Ok(RenderOutcome::Denied(error));
                }
                None
            }
            first => first,
        };
        let (error, offline) = match (first.zip(destination), offline) {
            (Some((Ok(first), destination)), offline) => {
                self.wait_for(next_tick).await;
                let mut repeat = parse(&first);
                // Helm refuses to dry-run the upgrade of a pending release. The apply step repairs
                // that state first.
                let next = match self.current.map(|it| it.status) {
                    Some(Status::Deployed) => self.installation.render_next(destination).await,
                    _ => self.installation.render(destination, revision).await,
                };
                let rendering =
                    Rendering { crds: std::mem::take(&mut repeat.crds), ..parse(&next?) };
                return done(rendering, Some(repeat), offline.ok().as_deref(), may_change);
            }
            (None, Ok(offline)) => (None, offline),
            (Some((Err(error), _)), Ok(offline)) => (Some(error), offline),
            (Some((Err(error), _)), Err(_)) | (None, Err(error)) => {
                let is_malformed = mentions(&error, &PERMANENT_ERRORS);
                return if may_resolve(&error, &cluster_templates)
                    || self.has_placeholders && !is_malformed
                {
                    Ok(RenderOutcome::Waits(error))
                } else {
                    Err(error)
                };
            }
        };

        let (rendering, is_provisional) = (parse(&offline), may_change || error.is_some());
        // A pool adds no kinds, and does not change the API server's version.
        let cluster_changes = self.earlier.iter().any(|it| it.kind != "pool");
        let lacks_kind = |error: &Error| mentions(error, &[UNKNOWN_KIND]);
        match error {
            Some(error) if lacks_kind(&error) && !cluster_changes && rendering.crds.is_empty() => {
                bail!("{error:#}\nIf another chart installs the CRD, name that chart in `after`.");
            }
            Some(error) if lacks_kind(&error) => {}
            Some(error) if !cluster_changes && !may_resolve(&error, &cluster_templates) => {
                return Err(error);
            }
            // Without its lookups, the offline rendering may lack objects that the release has and
            // will keep.
            Some(error) if self.current.is_some() => return Ok(RenderOutcome::Waits(error)),
            _ => {}
        }
        self.wait_for(next_tick).await;
        let repeat = self.installation.render_offline(self.kubernetes, revision).await?;
        done(rendering, Some(parse(&repeat)), Some(&offline), is_provisional)
    }

    /// A first install shows no fields, so timestamps do not matter and there is no need to wait.
    async fn wait_for(&self, next_tick: Instant) {
        if self.current.is_some() {
            sleep_until(next_tick).await;
        }
    }
}

/// Whether an earlier step may resolve `error`. `cluster_templates` names the templates that query
/// the cluster.
fn may_resolve(error: &Error, cluster_templates: &[String]) -> bool {
    // Any template may include a partial.
    let queries_cluster = cluster_templates
        .iter()
        .any(|it| it.starts_with('_') || mentions(error, &[&format!("/{it}")]));
    let lacks_a_value = mentions(error, &[&DisplayValue::Unknown.to_string()]);
    queries_cluster && !mentions(error, &PERMANENT_ERRORS) && !mentions(error, &[INVALID_VALUES])
        || lacks_a_value
        || mentions(error, &TRANSIENT_ERRORS)
}

pub(super) fn mentions(error: &Error, fragments: &[&str]) -> bool {
    let message = format!("{error:#}");
    fragments.iter().any(|it| message.contains(it))
}
