use anyhow::Result;

use crate::arguments::{Format, List, Place};
use crate::exit::Exit;
use crate::{clouds, environment, ui};

pub(super) async fn run(List { place, output }: List) -> Result<Exit> {
    let mut clusters = match place {
        Place::Eks { mut region } => {
            region.sort_by(|one, other| one.as_str().cmp(other.as_str()));
            region.dedup();
            clouds::eks_clusters(region).await?
        }
        Place::Gke { project } => clouds::gke_clusters(&project).await?,
        Place::Local => environment::local_clusters()?,
    };
    clusters.sort_by(|one, other| (&one.location, &one.name).cmp(&(&other.location, &other.name)));
    match output {
        Format::Text => ui::result(ui::inventory::render(&clusters))?,
        Format::Json => ui::json(&ui::inventory::json(&clusters))?,
    }
    Ok(Exit::Done)
}
