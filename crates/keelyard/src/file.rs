//! Reads a cluster file, and checks it as thoroughly as each command needs.

use std::slice;

use anyhow::{Context, Result, bail};
use keelyard_run::CheckedFile;
use keelyard_spec::contents::{Contents, ReferencedFile};
use keelyard_spec::{
    Cluster, Diagnostic, Diagnostics, MAX_FILE_SIZE, Rehearsal, Severity, Source, Sources, Target,
    ValueSource,
};

use crate::arguments::File;
use crate::{environment, ui};

/// The text of a cluster file. It is read only once, because the file may be a pipe.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) file: File,
    source: Source,
    report: Diagnostics,
}

/// A cluster file, with the diagnostics for it and for the files that it refers to.
pub(crate) struct ExaminedFile {
    pub(crate) file: File,
    sources: Sources,
    report: Diagnostics,
    others: Vec<ReferencedFile>,
    cluster: Option<Cluster>,
    contents: Option<Contents>,
}

/// Which of the values that a file refers to must be available. Any other missing value is only a
/// warning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Needs {
    Nothing,
    /// The values of Secrets, and the secret values of charts.
    Secrets,
    /// The values that go into Ignition configs.
    MachineInputs,
}

impl Input {
    pub(crate) fn read(file: File) -> Self {
        let mut report = Diagnostics::default();
        let source = Source::read(&file.path, MAX_FILE_SIZE, &mut report);
        Self { file, source, report }
    }
}

/// Parses the file without running the rules, so that neither a rule nor a missing secret can block
/// access to a running cluster.
pub(crate) fn parsed(file: &File) -> Result<Cluster> {
    ExaminedFile::parse(Input::read(file.clone())).into_cluster()
}

/// Reads and checks everything that a plan or an Ignition config needs.
pub(crate) fn checked(file: &File, needs: Needs) -> Result<CheckedFile> {
    ExaminedFile::check(Input::read(file.clone()), needs)?.into_checked()
}

impl ExaminedFile {
    pub(crate) fn parse(Input { file, source, mut report }: Input) -> Self {
        let mut sources = Sources::new(source);
        let cluster = if report.has_errors() { None } else { sources.parse(&mut report) };
        Self { file, sources, report, others: Vec::new(), cluster, contents: None }
    }

    pub(crate) fn check(input: Input, needs: Needs) -> Result<Self> {
        let severity_if_missing =
            |what| if needs == what { Severity::Error } else { Severity::Warning };
        let mut file = Self::parse(input);
        let Self { sources, report, cluster: Some(cluster), .. } = &mut file else {
            return Ok(file);
        };
        keelyard_check::check(cluster, environment::today()?, report);
        let (mut contents, others) =
            Contents::read(cluster, sources, severity_if_missing(Needs::Secrets), report);
        if let Target::Ignition(settings) = &cluster.target {
            let (directory, state) = (sources.folder(), environment::state_directory().ok());
            let severity = severity_if_missing(Needs::MachineInputs);
            keelyard_ignition::check_inputs(
                cluster,
                settings,
                directory,
                state.as_deref(),
                severity,
                report,
            );
            keelyard_ignition::add_input_paths(cluster, settings, directory, &mut contents.paths);
        }
        keelyard_check::check_contents(cluster, &contents, report);
        Ok(Self { contents: Some(contents), others, ..file })
    }

    /// Prints the diagnostics, and returns the cluster unless one of them is an error.
    pub(crate) fn into_cluster(mut self) -> Result<Cluster> {
        Ok(self.take_cluster()?.cluster)
    }

    /// Like [`Self::into_cluster`], with the files and secrets that [`Self::check`] has read.
    pub(crate) fn into_checked(mut self) -> Result<CheckedFile> {
        let Rehearsal { cluster, skipped } = self.take_cluster()?;
        let mut contents = self.contents.context("the file has not been checked")?;
        // The state directory holds clusters' keys, so a saved plan must not overwrite anything in it.
        if let Ok(state) = environment::state_directory() {
            for target in environment::TARGETS_WITH_STATE {
                contents.paths.add(state.join(target));
            }
        }
        if cluster.is_rehearsal() {
            contents.secrets.add_placeholders(&cluster);
            announce_rehearsal(&cluster, &skipped);
        }
        Ok(CheckedFile {
            cluster: cluster.into(),
            contents,
            sources: self.sources,
            findings: self.report,
        })
    }

    fn take_cluster(&mut self) -> Result<Rehearsal> {
        self.require_no_errors()?;
        let name = self.name();
        let cluster = self.cluster.take().with_context(|| format!("{name} has errors"))?;
        let Some(options) = self.file.rehearsal else {
            return Ok(Rehearsal { cluster, skipped: Vec::new() });
        };
        Rehearsal::of(&cluster, options).with_context(|| {
            format!(
                "`rehearse` only works on `eks` and `gke` clusters, and {name} has another target"
            )
        })
    }

    pub(crate) fn name(&self) -> String {
        self.sources.cluster_file().name()
    }

    pub(crate) fn sources(&self) -> &Sources {
        &self.sources
    }

    /// Each report, with the files that its positions refer to.
    pub(crate) fn reports(&self) -> impl Iterator<Item = (&[Source], &Diagnostics)> {
        let others = self.others.iter().map(|file| (slice::from_ref(&file.source), &file.report));
        [(&*self.sources, &self.report)].into_iter().chain(others)
    }

    /// The cluster, which may lack its invalid settings.
    pub(crate) fn cluster(&self) -> Option<&Cluster> {
        self.cluster.as_ref()
    }

    /// The cluster, or `None` if any file has errors.
    pub(crate) fn valid_cluster(&self) -> Option<&Cluster> {
        self.cluster().filter(|_| self.reports().all(|(_, report)| !report.has_errors()))
    }

    pub(crate) fn contents(&self) -> Option<&Contents> {
        self.contents.as_ref()
    }

    pub(crate) fn add(&mut self, findings: impl IntoIterator<Item = Diagnostic>) {
        self.report.extend(findings);
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        let all = self.reports().flat_map(|(_, report)| report.iter());
        all.filter(|diagnostic| diagnostic.severity == severity).count()
    }

    /// Prints the diagnostics, and fails if any of them is an error.
    pub(crate) fn require_no_errors(&self) -> Result<()> {
        self.reports().for_each(|(sources, report)| ui::diagnostics::show(sources, report));
        self.verdict()
    }

    /// Fails if any of the diagnostics is an error.
    pub(crate) fn verdict(&self) -> Result<()> {
        if self.valid_cluster().is_none() {
            bail!("{} has {}", self.name(), ui::counted(self.count(Severity::Error), "error"));
        }
        Ok(())
    }
}

fn announce_rehearsal(cluster: &Cluster, skipped: &[String]) {
    if !skipped.is_empty() {
        ui::log(format_args!(
            "Rehearsing as {}. These settings only exist in the cloud, and are skipped or only imitated:",
            cluster.name
        ));
        ui::log(format_args!("  {}\n", skipped.join("\n  ")));
    }
    let secrets = cluster.secret_uses().into_iter().filter_map(|it| it.source.in_cloud());
    let outputs = cluster.values_from().filter_map(|it| match &**it.source {
        ValueSource::Output(name) if !cluster.outputs().contains(name) => {
            Some(format!("output {name}"))
        }
        _ => None,
    });
    let replaced: Vec<_> = secrets.map(ToString::to_string).chain(outputs).collect();
    if !replaced.is_empty() {
        ui::log("These values come from the cloud, and get a `rehearsal-placeholder` instead:");
        ui::log(format_args!("  {}\n", replaced.join("\n  ")));
    }
}
