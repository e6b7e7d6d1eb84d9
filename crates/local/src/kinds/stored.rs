//! What the cluster's folder holds although no apply has put it there. Only a destroy lists these
//! directories, so that its plan shows them.

use std::convert::Infallible;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use keelyard_engine::{
    Consequence, Consequences, Diff, Found, Inputs, Job, Kind, Listing, Policy, Result,
};

use super::cluster;
use crate::context::Context;
use crate::internal::{self, RootTask};
use crate::state::if_present;
use crate::volume::VolumeDirectory;

pub(super) const VOLUME: &str = "volume";

pub(super) struct StoredDirectories {
    pub(super) context: Rc<Context>,
    pub(super) content: Content,
}

#[derive(Clone, Copy)]
pub(super) enum Content {
    Volumes,
    /// The images that were loaded for a cluster that was never created.
    Images,
}

#[derive(Clone)]
pub(super) struct Directory {
    path: PathBuf,
    loss: Option<Consequence>,
}

fn found_volume(directory: VolumeDirectory) -> Found<Directory> {
    let (name, claim) = directory.volume_and_claim();
    let what = match claim {
        Some(claim) => format!("the volume of PVC {claim}, which cannot outlive a local cluster"),
        None => format!("the directory {}", directory.path.display()),
    };
    let loss = Some(Consequence::DeletesData { id: name.clone(), what });
    Found {
        uses: vec![cluster::KIND.to_owned()],
        ..Found::new(&name, format!("{VOLUME} {name}"), Directory { path: directory.path, loss })
    }
}

impl Kind for StoredDirectories {
    type Spec = Infallible;
    type Observed = Directory;

    fn name(&self) -> &'static str {
        match self.content {
            Content::Volumes => VOLUME,
            Content::Images => "images",
        }
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(30))
    }

    async fn list(&self, _: &[(&str, &Infallible)]) -> Result<Listing<Directory>> {
        let (state, name) = (&self.context.state, self.context.file.name.as_str());
        Ok(Listing::Complete(match self.content {
            Content::Volumes => {
                VolumeDirectory::all(&state.volumes())?.into_iter().map(found_volume).collect()
            }
            Content::Images if state.images().exists() && state.record()?.is_none() => {
                vec![Found::new(name, self.name(), Directory { path: state.images(), loss: None })]
            }
            Content::Images => Vec::new(),
        }))
    }

    fn diff(&self, never: &Infallible, _: Option<&Directory>, _: Inputs<'_>) -> Diff {
        match *never {}
    }

    fn deletion_consequences(&self, directory: &Directory) -> Consequences {
        directory.loss.clone().into_iter().collect()
    }

    async fn create(&self, never: &Infallible, _: &Job<'_>) -> Result<Directory> {
        match *never {}
    }

    async fn update(&self, never: &Infallible, _: &Directory, _: &Job<'_>) -> Result<Directory> {
        match *never {}
    }

    async fn await_ready(&self, directory: &Directory, _: &Job<'_>) -> Result<Directory> {
        Ok(directory.clone())
    }

    async fn delete(&self, Directory { path, .. }: &Directory, job: &Job<'_>) -> Result<()> {
        match self.content {
            Content::Volumes => {
                let task = RootTask::RemoveVolume(path.clone());
                Ok(internal::as_root(task, String::new(), Some(job)).await?)
            }
            Content::Images => Ok(if_present(fs_err::remove_dir_all(path)).map(drop)?),
        }
    }
}
