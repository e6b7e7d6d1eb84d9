use std::fs;

use keelyard_facts::Date;
use keelyard_spec::contents::Contents;
use keelyard_spec::rules::Rule;
use keelyard_spec::{Diagnostic, Diagnostics, MAX_FILE_SIZE, Position, Severity, Source, Sources};
use tempfile::TempDir;

/// A minimal cluster file for `local`.
pub(crate) const HEAD: &str = "name: dev\nkubernetes: \"1.34\"\nlocal: {}\n";
/// A date on which every Kubernetes version that the tests use was supported.
pub(crate) const TODAY: Date = Date::new(2025, 11, 1);

#[derive(Debug)]
pub(crate) struct Finding {
    pub(crate) diagnostic: Diagnostic,
    pub(crate) position: Position,
}

impl Finding {
    pub(crate) fn rule(&self) -> &'static Rule {
        self.diagnostic.rule
    }

    pub(crate) fn is_error(&self) -> bool {
        self.diagnostic.severity == Severity::Error
    }
}

/// A directory for a cluster file and the files that it refers to.
pub(crate) struct Project(TempDir);

impl Project {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Runs the rules on the cluster file `text`, in the same order as `keelyard check`.
    pub(crate) fn check(&self, text: &str, today: Date) -> Vec<Finding> {
        self.write("keelyard.yaml", text);
        let (mut report, mut others) = (Diagnostics::default(), Vec::new());
        let source = Source::read(&self.0.path().join("keelyard.yaml"), MAX_FILE_SIZE, &mut report);
        let mut sources = Sources::new(source);
        if !report.has_errors()
            && let Some(cluster) = sources.parse(&mut report)
        {
            keelyard_check::check(&cluster, today, &mut report);
            let contents;
            (contents, others) = Contents::read(&cluster, &sources, Severity::Warning, &mut report);
            keelyard_check::check_contents(&cluster, &contents, &mut report);
        }
        let others = others.iter().map(|file| (std::slice::from_ref(&file.source), &file.report));
        let reports = [(&*sources, &report)].into_iter().chain(others);
        let all = reports.flat_map(|(sources, report)| {
            report.iter().map(|it| self.locate(&sources[it.span.file], it))
        });
        all.collect()
    }

    /// Also removes the temporary directory from the message, so that snapshots are stable.
    fn locate(&self, source: &Source, diagnostic: &Diagnostic) -> Finding {
        let message = diagnostic.message.replace(&format!("{}/", self.0.path().display()), "");
        let position = source.position(diagnostic.span.start);
        Finding { diagnostic: Diagnostic { message, ..diagnostic.clone() }, position }
    }
}

pub(crate) fn findings(text: &str) -> Vec<Finding> {
    Project::new().check(text, TODAY)
}

pub(crate) fn rule_ids(text: &str) -> Vec<&'static str> {
    findings(text).iter().map(|it| it.rule().id).collect()
}

/// Puts each value in place of the `$` in `file`. Each of `bad` must break only `rule`, and each of
/// `good` must break no rule.
#[track_caller]
pub(crate) fn assert_rule_in(file: &str, rule: &str, bad: &[&str], good: &[&str]) {
    for value in bad {
        assert_eq!(rule_ids(&file.replace('$', value)), [rule], "{value}");
    }
    for value in good {
        assert_eq!(rule_ids(&file.replace('$', value)), [""; 0], "{value}");
    }
}

/// Like [`assert_rule_in`], but it also asserts each finding's severity.
#[track_caller]
pub(crate) fn assert_severities(
    file: &str,
    rule: &str,
    errors: &[&str],
    warnings: &[&str],
    good: &[&str],
) {
    for (values, is_error) in [(errors, true), (warnings, false)] {
        for value in values {
            let found = findings(&file.replace('$', value));
            let found: Vec<_> = found.iter().map(|it| (it.rule().id, it.is_error())).collect();
            assert_eq!(found, [(rule, is_error)], "{value}");
        }
    }
    assert_rule_in(file, rule, &[], good);
}
