use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, anyhow};
use keelyard_target::LogFiles;

use crate::arguments::Logs;
use crate::exit::Exit;
use crate::log_reader::LogReader;
use crate::{environment, file, ui};

const OVERVIEW_LINES: usize = 10;
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub(super) async fn run(arguments: Logs) -> Result<Exit> {
    let Logs { file, name, follow, tail } = arguments.with_optional_file();
    let cluster = file::parsed(&file)?;
    let target = environment::local_target(&cluster, &file.path, "logs")?;
    let mut logs = target.logs()?;
    if logs.is_empty() {
        return super::no_such_cluster(&cluster, &*target, &file).await;
    }
    if let Some(name) = &name {
        logs = named(name, logs)?;
    }
    let tail = tail.or(name.is_none().then_some(OVERVIEW_LINES));
    let is_one_of_several = logs.len() > 1;
    let readers = logs.into_iter().map(|log| {
        let prefix = if is_one_of_several { format!("[{}] ", title(&log)) } else { String::new() };
        (prefix, LogReader::new(log.previous, log.current))
    });
    let mut readers: Vec<_> = readers.collect();
    for (prefix, reader) in &mut readers {
        let lines = reader.new_lines()?;
        let first = tail.map_or(0, |count| lines.len().saturating_sub(count));
        if ui::log_lines(prefix, &lines[first..])?.is_break() {
            return Ok(Exit::Done);
        }
    }
    if !follow {
        return Ok(Exit::Done);
    }
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        for (prefix, reader) in &mut readers {
            if ui::log_lines(prefix, &reader.new_lines()?)?.is_break() {
                return Ok(Exit::Done);
            }
        }
    }
}

fn title(LogFiles { node, program, .. }: &LogFiles) -> String {
    node.as_ref().map_or((*program).to_owned(), |node| format!("{node}/{program}"))
}

fn named(name: &str, all: Vec<LogFiles>) -> Result<Vec<LogFiles>> {
    let has_name = |it: &LogFiles| {
        [Some(it.program), it.node.as_deref(), Some(&title(it))].contains(&Some(name))
    };
    let (found, others): (Vec<_>, Vec<_>) = all.into_iter().partition(has_name);
    if !found.is_empty() {
        return Ok(found);
    }
    let names = others.iter().flat_map(|it| [Some(it.program), it.node.as_deref()]).flatten();
    let names = Vec::from_iter(names.collect::<BTreeSet<_>>()).join(", ");
    Err(anyhow!("the cluster has no component or node named `{name}`; it has {names}"))
}
