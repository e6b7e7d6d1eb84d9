use anyhow::Result;
use keelyard_addons::Bundle;
use keelyard_spec::contents::Contents;
use keelyard_target::{Coverage, Status};
use serde_json::{Value, json};

use crate::arguments::{self, Format};
use crate::exit::Exit;
use crate::file::{ExaminedFile, Input};
use crate::ui::summary::Row;
use crate::{environment, several, ui};

pub(super) fn run(arguments::Status { files, output }: arguments::Status) -> Result<Exit> {
    let read = |input| super::block_on(read(input));
    let files = match <[_; 1]>::try_from(files.each()) {
        Ok([file]) => {
            let status = read(Input::read(file.clone()))?;
            match output {
                Format::Text => ui::result(ui::status::render(&status, &file))?,
                Format::Json => ui::json(&members(&status))?,
            }
            status.warnings.iter().for_each(ui::warning);
            return Ok(Exit::Done);
        }
        Err(files) => files,
    };
    let (mut rows, mut clusters, mut exit) = (Vec::new(), Vec::new(), Exit::Done);
    several::run(files, read, |file, outcome| {
        match outcome {
            Ok(status) => {
                if output == Format::Text {
                    ui::result(ui::status::render(&status, file))?;
                }
                status.warnings.iter().for_each(ui::warning);
                rows.push(Row::of_status(file, &status));
                clusters.push(ui::summary::json_of(file, &members(&status)));
            }
            Err(error) => {
                ui::error(format_args!("{error:#}"));
                rows.push(Row::failed(file));
                clusters.push(ui::summary::json_of_failure(file, &error));
                exit = Exit::Failed;
            }
        }
        Ok(())
    })?;
    match output {
        Format::Text => ui::result(ui::summary::render(&rows))?,
        Format::Json => ui::json(&json!({"clusters": clusters}))?,
    }
    Ok(exit)
}

async fn read(input: Input) -> Result<Status> {
    let file = input.file.clone();
    let cluster = ExaminedFile::parse(input).into_cluster()?;
    let target = environment::target(&cluster, &file.path).await?;
    let Some(mut status) = target.status(Coverage::Full).await? else {
        return super::no_such_cluster(&cluster, &*target, &file).await;
    };
    let (addons, in_cluster) =
        (Bundle::of(&cluster, &Contents::default()), environment::in_cluster(target)?);
    if !addons.releases.is_empty() {
        in_cluster.add_status(&mut status, &addons).await?;
    }
    status.warnings.extend(in_cluster.warnings(&cluster).await?);
    status.warnings.extend(in_cluster.unready_manifests(&cluster).await?);
    Ok(status)
}

fn members(status: &Status) -> Value {
    let mut members = json!(status);
    members["healthy"] = json!(status.is_healthy());
    members
}
