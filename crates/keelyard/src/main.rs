//! The `keelyard` binary, which parses arguments, prints output and sets the exit status.

mod arguments;
#[cfg_attr(not(feature = "clouds"), path = "clouds/disabled.rs")]
mod clouds;
mod commands;
mod environment;
mod exit;
mod file;
mod interrupt;
mod log_reader;
mod several;
mod ui;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Arguments;
use crate::exit::Exit;

fn main() -> ExitCode {
    let Arguments { command, verbose } = Arguments::parse();
    ui::logs::start(verbose);
    let exit = commands::run(command).unwrap_or_else(|error| {
        ui::error(format_args!("{error:#}"));
        if error.is::<keelyard_target::lock::Locked>() { Exit::Locked } else { Exit::Failed }
    });
    ExitCode::from(exit as u8)
}
