use anyhow::Result;

use crate::arguments::File;
use crate::exit::Exit;
use crate::file::{ExaminedFile, Input};
use crate::ui;

pub(super) fn run(file: File) -> Result<Exit> {
    let examined = ExaminedFile::parse(Input::read(file));
    // In a file with a mistake, a secret may be under a key that would not hide it.
    examined.require_no_errors()?;
    ui::result(examined.sources().to_annotated_yaml()).map(|()| Exit::Done)
}
