//! Kills keelyard after each write to a cloud or to its API server, until a run gets to its end.

use std::collections::HashSet;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use keelyard_fakes::Verdict;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::cloud::{CallSummary, CloudProject, Fake};
use super::json::text;

/// More runs than this mean that a run undoes the work of the one before.
const MAX_RUNS: usize = 200;

#[derive(Clone, Default)]
pub(crate) struct Killer(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    running: Option<Pid>,
    /// A run may have to repeat these writes, so they do not end it again.
    writes: HashSet<String>,
}

impl Killer {
    /// The hook to pass to `ControlPlane::start_with`.
    pub(crate) fn on_write(&self) -> impl Fn(&Value) + use<> {
        let shared = Arc::clone(&self.0);
        move |event| {
            let [verb, url] = ["verb", "requestURI"].map(|key| text(&event[key]));
            // Helm's records are numbered, and each attempt adds one.
            let name = text(&event["objectRef"]["name"]);
            let name = name.trim_end_matches(char::is_numeric);
            let write = format!("{verb} {} {name}", text(&event["objectRef"]["resource"]));
            let state = &mut *shared.lock().unwrap();
            if let Some(running) = state.running
                && !url.contains("dryRun")
                && state.writes.insert(write)
            {
                kill(running, Signal::SIGKILL).unwrap();
            }
        }
    }

    /// Repeats `command` until it succeeds, and returns the writes after which it was killed.
    pub(crate) fn repeat<F: Fake>(
        &self,
        project: &CloudProject<F>,
        command: &mut Command,
    ) -> HashSet<String> {
        let ((sender, acted), shared) = (mpsc::channel(), Arc::clone(&self.0));
        project.cloud.intercept_calls(move |call| {
            let summary = F::summarize(call);
            let is_write = summary.is_mutating && !summary.action.starts_with("ssm:");
            let is_new = is_write && shared.lock().unwrap().writes.insert(describe(&summary));
            if is_new { Verdict::ActThenHang(sender.clone()) } else { Verdict::Proceed }
        });
        for _ in 0..MAX_RUNS {
            let log = std::fs::File::create(project.path("log")).unwrap();
            let mut run = command.stdout(Stdio::null()).stderr(log).spawn().unwrap();
            self.0.lock().unwrap().running = Some(Pid::from_raw(run.id().cast_signed()));
            let status = loop {
                if acted.recv_timeout(Duration::from_millis(50)).is_ok() {
                    run.kill().unwrap();
                }
                // The lock keeps the other thread from signalling a process that is gone.
                let mut state = self.0.lock().unwrap();
                if let Some(status) = run.try_wait().unwrap() {
                    state.running = None;
                    break status;
                }
            };
            acted.try_iter().for_each(drop);
            if status.code().is_some() {
                assert!(status.success(), "{}", project.read("log"));
                project.cloud.intercept_calls(|_| Verdict::Proceed);
                return std::mem::take(&mut self.0.lock().unwrap().writes);
            }
        }
        panic!("no run has got to its end; the last one said:\n{}", project.read("log"));
    }
}

/// Leaves out the UUID that an SDK makes anew for each attempt of a call.
fn describe(CallSummary { action, place, params, .. }: &CallSummary<'_>) -> String {
    let is_uuid = |text: &str| text.len() == 36 && text.matches('-').count() == 4;
    format!("{action} {place} {params}").split('"').filter(|it| !is_uuid(it)).collect()
}
