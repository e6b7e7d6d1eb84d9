use std::io::{IsTerminal, stdin};
use std::path::Path;

use anyhow::{Result, ensure};
use keelyard_target::{ImageArchive, LoadedImages};

use crate::arguments::LoadImage;
use crate::exit::Exit;
use crate::{environment, file, ui};

pub(super) async fn run(LoadImage { file, archive }: LoadImage) -> Result<Exit> {
    let target = environment::target(&file::parsed(&file)?, &file.path).await?;
    let LoadedImages { names, nodes } = target.load_image(open(&archive)?).await?;
    let names = names.join(", ");
    if nodes == 0 {
        ui::line(format_args!("Stored {names}. Each node will load the archive when it starts."))?;
    } else {
        let nodes = ui::counted(nodes, "node");
        ui::line(format_args!(
            "Loaded {names} onto {nodes}. Nodes that start later will load the archive too."
        ))?;
    }
    Ok(Exit::Done)
}

fn open(path: &Path) -> Result<ImageArchive> {
    if path == Path::new("-") {
        ensure!(!stdin().is_terminal(), "standard input is a terminal; pipe an archive into it");
        return Ok(ImageArchive { title: "standard input".to_owned(), content: Box::new(stdin()) });
    }
    let content = Box::new(std::io::BufReader::new(fs_err::File::open(path)?));
    Ok(ImageArchive { title: path.display().to_string(), content })
}
