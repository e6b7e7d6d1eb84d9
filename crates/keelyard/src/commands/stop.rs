use anyhow::Result;
use keelyard_target::MatchPolicy;

use crate::arguments::Stop;
use crate::exit::Exit;
use crate::{environment, file, interrupt, ui};

pub(super) async fn run(Stop { file, end_matches }: Stop) -> Result<Exit> {
    let cluster = file::parsed(&file)?;
    let target = environment::local_target(&cluster, &file.path, "stop")?;
    let matches = if end_matches { MatchPolicy::End } else { MatchPolicy::Spare };
    let stop = async |interrupt: &_| {
        keelyard_run::stop(&*target, &cluster, matches, ui::prompting(), interrupt).await
    };
    if !interrupt::watch(stop).await? {
        return super::no_such_cluster(&cluster, &*target, &file).await;
    }
    let start = ui::command("apply", &file);
    ui::line(format_args!(
        "{} is stopped, and its data is kept. `{start}` starts it again.",
        cluster.name
    ))?;
    Ok(Exit::Done)
}
