use std::collections::HashSet;

use anyhow::{Result, ensure};
use keelyard_addons::Bundle;
use keelyard_engine::{Adoption, Graph};
use keelyard_run::{Intent, check_account};
use keelyard_spec::contents::Contents;
use keelyard_spec::{Cluster, Diagnostic, Severity, Span, rules};
use keelyard_target::{ApplyOptions, Goal};
use serde_json::json;

use crate::arguments::{Check, CheckFormat, File};
use crate::exit::Exit;
use crate::file::{ExaminedFile, Input, Needs};
use crate::{environment, several, ui};

pub(super) fn run(Check { files, online, strict, output }: Check) -> Result<Exit> {
    let all =
        files.each().into_iter().map(|it| ExaminedFile::check(Input::read(it), Needs::Nothing));
    let mut all = all.collect::<Result<Vec<_>>>()?;
    if online {
        several::prepare_clouds(&all);
    }
    let duplicates = several::duplicates(&all);
    for (examined, duplicate) in all.iter_mut().zip(duplicates) {
        examined.add(duplicate);
        if online {
            examined.add(online_findings(examined));
        }
    }
    let (mut shown, mut diagnostics, mut exit) = (HashSet::new(), Vec::new(), Exit::Done);
    for examined in &all {
        for (sources, report) in examined.reports() {
            // A finding in a file that several cluster files share is shown once.
            let mut report = report.clone();
            report.retain(|it| {
                shown.insert((sources[it.span.file].name(), it.span.start, it.message.clone()))
            });
            match output {
                CheckFormat::Json => diagnostics.extend(ui::diagnostics::json(sources, &report)),
                CheckFormat::Github => ui::result(ui::diagnostics::github(sources, &report))?,
                CheckFormat::Text => ui::diagnostics::show(sources, &report),
            }
        }
        let verdict = verdict(examined, strict);
        if verdict.is_err() {
            exit = Exit::Failed;
        }
        match verdict {
            _ if output != CheckFormat::Text => {}
            Ok(line) => ui::line(line)?,
            Err(error) => ui::error(error),
        }
    }
    if output == CheckFormat::Json {
        ui::json(&json!({"diagnostics": diagnostics}))?;
    }
    Ok(exit)
}

fn verdict(examined: &ExaminedFile, strict: bool) -> Result<String> {
    examined.verdict()?;
    let (name, warnings) = (examined.name(), examined.count(Severity::Warning));
    let counted = ui::counted(warnings, "warning");
    ensure!(!strict || warnings == 0, "{name} has {counted}, which `--strict` does not allow");
    let rest = if warnings == 0 { String::new() } else { format!(", and {counted}") };
    Ok(format!("{name} has no errors{rest}."))
}

fn online_findings(examined: &ExaminedFile) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    if let Some((cluster, contents)) = examined.valid_cluster().zip(examined.contents())
        && let Err(error) =
            super::block_on(look_up(cluster, contents, &examined.file, &mut findings))
    {
        let other = || Diagnostic::error(rules::PREFLIGHT, Span::default(), format!("{error:#}"));
        findings.push(error.downcast_ref().cloned().unwrap_or_else(other));
    }
    findings
}

/// Runs the online lookups. Some only happen during planning, so this also plans everything except
/// the objects inside the cluster.
async fn look_up(
    cluster: &Cluster,
    contents: &Contents,
    file: &File,
    findings: &mut Vec<Diagnostic>,
) -> Result<()> {
    let target = environment::target(cluster, &file.path).await?;
    *findings = target.preflight().await?;
    let (mut graph, addons) = (Graph::default(), Bundle::of(cluster, contents));
    findings.extend(check_account(&*target, cluster, &addons, Intent::Read).await?);
    target.describe(&mut graph, Goal::Apply(ApplyOptions::default()), &addons).await?;
    let snapshot = keelyard_engine::observe(&graph).await?;
    keelyard_engine::preview(&graph, &snapshot, Adoption::Adopt).await?;
    let refusals =
        keelyard_engine::plan(&graph, &snapshot, Adoption::Adopt).err().into_iter().flatten();
    findings.extend(
        refusals.map(|it| Diagnostic::error(rules::PREFLIGHT, Span::default(), it.to_string())),
    );
    Ok(())
}
