//! A saved plan. It records what `plan` showed so that `apply` can compare, but `apply` always
//! plans again.

mod cluster;
mod inputs;
mod work;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
pub(crate) use cluster::ClusterPlan;
use keelyard_spec::Cluster;
use serde_json::{Value, json};

use crate::Scope;
use crate::run::Run;

/// The current format. Format 1 lacks the account and the risks of each change. Formats 1 and 2
/// lack the objects of releases, and have fewer fields.
const FORMAT: u64 = 3;
const FOR_ANOTHER_CLUSTER: &str = "the saved plan is for another cluster; nothing was changed";

/// The plans of the clusters of one run, which all have the same flags.
#[derive(Clone, Default)]
pub struct SavedPlan(Vec<ClusterPlan>);

impl From<ClusterPlan> for SavedPlan {
    fn from(plan: ClusterPlan) -> Self {
        Self(vec![plan])
    }
}

impl FromIterator<Self> for SavedPlan {
    fn from_iter<All: IntoIterator<Item = Self>>(all: All) -> Self {
        Self(all.into_iter().flat_map(|it| it.0).collect())
    }
}

impl SavedPlan {
    pub fn write(&self, path: &Path) -> Result<()> {
        let members = match &self.0[..] {
            [only] => json!(only),
            several => json!({"format": FORMAT, "clusters": several}),
        };
        let text = serde_json::to_string_pretty(&members)? + "\n";
        // A pipe cannot be replaced atomically, and has no file mode to set.
        if path.metadata().is_ok_and(|it| !it.is_file()) {
            return Ok(fs_err::write(path, text)?);
        }
        keelyard_store::replace(path, text.as_bytes())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let is_no_plan = || format!("{} is not a plan saved by `plan --out`", path.display());
        let members: Value =
            serde_json::from_slice(&fs_err::read(path)?).ok().with_context(is_no_plan)?;
        let format = members["format"].as_u64().with_context(is_no_plan)?;
        ensure!(format <= FORMAT, "{} is from a newer keelyard", path.display());
        let clusters = members.get("clusters").cloned().unwrap_or_else(|| json!([members]));
        let clusters: Vec<ClusterPlan> =
            serde_json::from_value(clusters).ok().with_context(is_no_plan)?;
        Ok(Self(clusters.into_iter().map(ClusterPlan::migrated).collect()))
    }

    pub fn scope(&self) -> Scope {
        self.0.first().map(ClusterPlan::scope).unwrap_or_default()
    }

    /// Fails unless the plan has a cluster of this name. It calls no cloud.
    pub fn require_cluster(&self, cluster: &Cluster) -> Result<()> {
        ensure!(self.0.iter().any(|it| it.is_named(cluster)), FOR_ANOTHER_CLUSTER);
        Ok(())
    }

    /// The plan of the cluster that `run` acts on. Fails if it was made from other inputs.
    pub(crate) async fn of(&self, run: &Run) -> Result<&ClusterPlan> {
        let mut refusal = None;
        for plan in self.0.iter().filter(|it| it.has_owner_of(run)) {
            match plan.require_same_account(run).await {
                Ok(()) => return plan.require_same_inputs(run).map(|()| plan),
                Err(error) => refusal = Some(error),
            }
        }
        refusal.map_or_else(|| bail!(FOR_ANOTHER_CLUSTER), Err)
    }
}
