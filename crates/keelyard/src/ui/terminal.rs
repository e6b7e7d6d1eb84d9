//! Reports a run on standard output and standard error.

use anyhow::Result;
use async_trait::async_trait;
use keelyard_engine::Progress;
use keelyard_run::{Proposal, Reporter};
use keelyard_spec::{Diagnostics, Source};
use keelyard_target::{DownloadProgress, Prompting};

use super::fetching::FetchDisplay;
use super::progress::StepDisplay;

pub(crate) struct Terminal;

#[async_trait(?Send)]
impl Reporter for Terminal {
    fn log(&self, line: &str) {
        super::log(line);
    }

    fn note(&self, note: &str) {
        super::note(note);
    }

    fn warning(&self, message: &str) {
        super::warning(message);
    }

    fn error(&self, message: &str) {
        super::error(message);
    }

    fn findings(&self, sources: &[Source], findings: &Diagnostics) {
        super::diagnostics::show(sources, findings);
    }

    fn proposal(&self, proposal: &Proposal) -> Result<()> {
        super::result(super::plan::render(proposal))
    }

    fn steps(&self) -> Box<dyn Progress> {
        Box::<StepDisplay>::default()
    }

    fn downloads(&self) -> Box<dyn DownloadProgress> {
        Box::<FetchDisplay>::default()
    }

    fn prompting(&self) -> Prompting {
        super::prompting()
    }

    async fn ask(&self, question: &str) -> Result<String> {
        let question = question.to_owned();
        tokio::task::spawn_blocking(move || super::ask(&question)).await?
    }
}
