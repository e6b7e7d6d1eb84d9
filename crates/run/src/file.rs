//! A cluster file that has passed its checks, and the reporting of diagnostics that are found
//! later.

use std::rc::Rc;

use anyhow::{Result, ensure};
use keelyard_facts::Date;
use keelyard_spec::contents::Contents;
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Severity, Sources, rules};

use crate::Reporter;

pub struct CheckedFile {
    pub cluster: Rc<Cluster>,
    pub contents: Contents,
    pub sources: Sources,
    /// The warnings that have been shown already.
    pub findings: Diagnostics,
}

impl CheckedFile {
    /// Runs the rules on the file as it is at an intermediate minor version. Rules about end of
    /// support are irrelevant for a version that the upgrade only passes through.
    pub(crate) fn check_intermediate(&self, file: &Cluster, reporter: &dyn Reporter) -> Result<()> {
        let mut all = Diagnostics::default();
        keelyard_check::check(file, Date::default(), &mut all);
        let is_known = |found: &Diagnostic| {
            self.findings.iter().any(|it| (it.rule, it.span) == (found.rule, found.span))
        };
        let new = all.iter().filter(|it| !is_known(it) && it.rule != rules::VERSION_NOT_OFFERED);
        let new: Vec<_> = new.cloned().collect();
        if !new.is_empty() {
            reporter.log(&format!("At the upgrade step to Kubernetes {}:", file.kubernetes));
        }
        self.show(new, reporter)
    }

    /// Shows the findings of online lookups. Fails if any of them is an error.
    pub(crate) fn show(&self, findings: Vec<Diagnostic>, reporter: &dyn Reporter) -> Result<()> {
        let mut report = Diagnostics::default();
        report.silence(&self.cluster.silence);
        report.extend(findings);
        reporter.findings(&self.sources, &report);
        let errors = report.iter().filter(|it| it.severity == Severity::Error).count();
        let plural = if errors == 1 { "" } else { "s" };
        ensure!(errors == 0, "{} has {errors} error{plural}", self.sources.cluster_file().name());
        Ok(())
    }

    /// If the error in `outcome` is a diagnostic, shows it with its source line.
    pub(crate) fn locate<T>(&self, outcome: Result<T>, reporter: &dyn Reporter) -> Result<T> {
        if let Some(found) =
            outcome.as_ref().err().and_then(anyhow::Error::downcast_ref::<Diagnostic>)
        {
            self.show(vec![found.clone()], reporter)?;
        }
        outcome
    }
}
