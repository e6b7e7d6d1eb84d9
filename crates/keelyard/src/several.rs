//! Runs a command on several cluster files side by side.

use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

use anyhow::{Context, Result, bail};
use keelyard_spec::{Diagnostic, Diagnostics, Rehearsal, Target};

use crate::arguments::File;
use crate::file::{ExaminedFile, Input};
use crate::{clouds, ui};

/// A cluster mostly waits for its cloud, so there are many more of these than cores.
const MAX_THREADS: usize = 32;
/// As large as that of the main thread, since the futures of a plan are large.
const STACK_SIZE: usize = 8 << 20;

/// Runs `work` on each file, on threads of their own, and passes the outcomes to `report` in the
/// order of the files. What one file logs is held back until its turn.
pub(crate) fn run<T: Send>(
    files: Vec<File>,
    work: impl Fn(Input) -> Result<T> + Sync,
    mut report: impl FnMut(&File, Result<T>) -> Result<()>,
) -> Result<()> {
    let inputs: Vec<_> = files.into_iter().map(Input::read).collect();
    let parsed: Vec<_> = inputs.iter().cloned().map(ExaminedFile::parse).collect();
    require_distinct(&parsed)?;
    prepare_clouds(&parsed);
    let (jobs, outcomes): (Vec<_>, Vec<_>) = (inputs.into_iter())
        .map(|input| {
            let ((sender, receiver), file) = (mpsc::channel(), input.file.clone());
            ((input, sender), (file, receiver))
        })
        .unzip();
    let jobs = Mutex::new(jobs.into_iter());
    let next_job = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    thread::scope(|scope| {
        for _ in 0..outcomes.len().min(MAX_THREADS) {
            thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || {
                while let Some((input, sender)) = next_job() {
                    // Nobody receives the outcome once the report has failed.
                    let _ = sender.send(ui::with_log_held(|| work(input)));
                }
            })?;
        }
        outcomes.into_iter().try_for_each(|(file, receiver)| {
            let (outcome, log) = receiver.recv().context("a thread has stopped")?;
            ui::file_heading(&file);
            log.print();
            report(&file, outcome)
        })
    })
}

/// Does what the clouds' clients need to be done before any thread starts.
pub(crate) fn prepare_clouds(files: &[ExaminedFile]) {
    if files.iter().filter_map(ExaminedFile::cluster).any(|it| matches!(it.target, Target::Gke(_)))
    {
        clouds::prepare_gke();
    }
}

/// For each file, an error if an earlier one describes the same cluster.
pub(crate) fn duplicates(files: &[ExaminedFile]) -> Vec<Option<Diagnostic>> {
    let rehearsal = |file: &ExaminedFile| {
        Rehearsal::of(file.cluster()?, file.file.rehearsal?).map(|it| it.cluster)
    };
    let rehearsals: Vec<_> = files.iter().map(rehearsal).collect();
    let cluster = |index: usize| rehearsals[index].as_ref().or(files[index].cluster());
    let duplicate = |index| {
        (0..index).find_map(|earlier| {
            keelyard_check::same_cluster(cluster(index)?, cluster(earlier)?, &files[earlier].name())
        })
    };
    (0..files.len()).map(duplicate).collect()
}

pub(crate) fn require_distinct(files: &[ExaminedFile]) -> Result<()> {
    let found = files.iter().zip(duplicates(files)).find_map(|(file, it)| Some((file, it?)));
    let Some((file, duplicate)) = found else { return Ok(()) };
    let mut report = Diagnostics::default();
    report.push(duplicate);
    ui::diagnostics::show(file.sources(), &report);
    bail!("two of the files conflict over one cluster")
}
