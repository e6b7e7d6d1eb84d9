use anyhow::Result;

use crate::arguments::Pki;
use crate::exit::Exit;
use crate::{environment, file, ui};

pub(super) async fn run(Pki::Init(file): Pki) -> Result<Exit> {
    let cluster = file::checked(&file, file::Needs::MachineInputs)?.cluster;
    let path = environment::ignition(&cluster, &file.path, "pki init")?.generate_keys().await?;
    ui::result(format!(
        "Created the keys of {} in {}.\nBack up that file: the cluster cannot be managed without \
         it.\n{}",
        cluster.name,
        keelyard_spec::path_name(&path),
        ui::next(&[ui::command("render", &file) + " --out configs"])
    ))?;
    Ok(Exit::Done)
}
