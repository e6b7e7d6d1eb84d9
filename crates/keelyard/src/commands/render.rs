use anyhow::Result;

use crate::arguments::Output;
use crate::exit::Exit;
use crate::ui::fetching::FetchDisplay;
use crate::{environment, file, ui};

pub(super) async fn run(Output { file, out }: Output) -> Result<Exit> {
    let cluster = file::checked(&file, file::Needs::MachineInputs)?.cluster;
    let target = environment::ignition(&cluster, &file.path, "render")?;
    let rendered = target.render(&out, &FetchDisplay::default()).await?;
    rendered.warnings.iter().for_each(ui::warning);
    if let Some(path) = rendered.saved {
        ui::log(format_args!("{} has changed; back it up again.", path.display()));
    }
    rendered.files.iter().try_for_each(|path| ui::line(path.display()))?;
    ui::log(format_args!(
        "Boot the machines from these configs, then run `{}`.",
        ui::command("apply", &file)
    ));
    Ok(Exit::Done)
}
