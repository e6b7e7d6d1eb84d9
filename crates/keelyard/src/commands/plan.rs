use std::path::Path;

use anyhow::{Result, ensure};
use keelyard_run::{Planned, SavedPlan};
use serde_json::{Value, json};

use crate::arguments::{Plan, PlanFormat, Scope};
use crate::exit::Exit;
use crate::file::{ExaminedFile, Input, Needs};
use crate::ui::markdown::Section;
use crate::ui::summary::Row;
use crate::{environment, several, ui};

/// What is left of one cluster's plan once its thread has ended.
struct Outcome {
    rendered: Rendered,
    row: Row,
    has_changes: bool,
    /// The notes and warnings, which follow the plan.
    remarks: ui::HeldLog,
    saved: Option<SavedPlan>,
}

enum Rendered {
    Text(String),
    Json(Value),
    Markdown(Section),
}

pub(super) fn run(Plan { files, exit_code, scope, output, out }: Plan) -> Result<Exit> {
    let plan = |input| super::block_on(plan(input, scope, output, out.as_deref()));
    let outcomes = match <[_; 1]>::try_from(files.each()) {
        Ok([file]) => {
            let outcome = plan(Input::read(file))?;
            match &outcome.rendered {
                Rendered::Text(text) => ui::result(text)?,
                Rendered::Json(members) => ui::json(members)?,
                Rendered::Markdown(section) => ui::result(section.render_alone())?,
            }
            outcome.remarks.print();
            vec![outcome]
        }
        Err(files) => match plan_several(files, output, plan)? {
            Some(outcomes) => outcomes,
            None => return Ok(Exit::Failed),
        },
    };
    let has_changes = outcomes.iter().any(|it| it.has_changes);
    if let Some(path) = &out {
        outcomes.into_iter().filter_map(|it| it.saved).collect::<SavedPlan>().write(path)?;
    }
    Ok(if exit_code && has_changes { Exit::Changes } else { Exit::Done })
}

/// Returns `None` if any plan has failed. The others are still shown.
fn plan_several(
    files: Vec<crate::arguments::File>,
    format: PlanFormat,
    plan: impl Fn(Input) -> Result<Outcome> + Sync,
) -> Result<Option<Vec<Outcome>>> {
    let (mut outcomes, mut rows, mut members, mut sections) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    several::run(files, plan, |file, outcome| {
        let path = file.path.to_string_lossy();
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) => {
                ui::error(format_args!("{error:#}"));
                rows.push(Row::failed(file));
                members.push(ui::summary::json_of_failure(file, &error));
                sections.push(Section::of_failure(&path, &error));
                return Ok(());
            }
        };
        match &outcome.rendered {
            Rendered::Text(text) => ui::result(text)?,
            Rendered::Json(plan) => members.push(ui::summary::json_of(file, plan)),
            Rendered::Markdown(section) => sections.push(section.clone()),
        }
        outcome.remarks.print();
        rows.push(outcome.row.clone());
        outcomes.push(outcome);
        Ok(())
    })?;
    match format {
        PlanFormat::Text => ui::result(ui::summary::render(&rows))?,
        PlanFormat::Json => ui::json(&json!({"clusters": members}))?,
        PlanFormat::Markdown => ui::result(ui::markdown::render_several(&rows, &sections))?,
    }
    Ok((outcomes.len() == rows.len()).then_some(outcomes))
}

async fn plan(
    input: Input,
    scope: Scope,
    format: PlanFormat,
    out: Option<&Path>,
) -> Result<Outcome> {
    let file = input.file.clone();
    let checked = ExaminedFile::check(input, Needs::Nothing)?.into_checked()?;
    if let Some(path) = out {
        ensure!(
            !checked.contents.paths.contains(path),
            "{} is, or would become, an input of {}; save the plan somewhere else",
            path.display(),
            file.path.display()
        );
    }
    let planned = keelyard_run::plan(checked, scope.into(), environment::host(&file.path)).await?;
    let (Planned { proposal, .. }, refusal) = (&planned, planned.refusal().await?);
    let ((), remarks) = ui::with_log_held(|| {
        proposal.notes().for_each(|note| ui::note(&note));
        refusal.inspect(|it| ui::warning(format_args!("apply would be refused: {it}")));
    });
    Ok(Outcome {
        rendered: match format {
            PlanFormat::Text => Rendered::Text(ui::plan::render(proposal)),
            PlanFormat::Json => Rendered::Json(ui::plan_json::of(proposal)),
            PlanFormat::Markdown => Rendered::Markdown(Section::of(proposal)),
        },
        row: Row::of_plan(&file, proposal),
        has_changes: !proposal.plan.is_empty(),
        remarks,
        saved: out.map(|_| planned.to_saved()).transpose()?,
    })
}
