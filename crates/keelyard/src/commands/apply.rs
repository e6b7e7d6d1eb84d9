use anyhow::{Result, bail};
use futures::{FutureExt, future};
use keelyard_run::{Applied, CheckedFile, Consent, Interrupt, Options, Prepared, SavedPlan};
use keelyard_target::{PoolStatus, Status, UpgradeChecks};

use crate::arguments::{Apply, File};
use crate::exit::Exit;
use crate::file::{ExaminedFile, Input, Needs};
use crate::ui::style::{CAUTION, FAINT, GOOD};
use crate::ui::summary::Row;
use crate::{environment, interrupt, several, ui};

pub(super) async fn run(arguments: Apply) -> Result<Exit> {
    let Apply {
        files,
        yes,
        plan,
        scope,
        ignore_budgets,
        force_upgrade,
        allow_data_loss,
        allow_outage,
        overrides,
    } = arguments;
    let saved = plan.map(|path| SavedPlan::read(&path)).transpose()?;
    let is_cloud_only = scope.cloud_only || saved.as_ref().is_some_and(|it| it.scope().cloud_only);
    let all = check_all(files.each(), if is_cloud_only { Needs::Nothing } else { Needs::Secrets })?;
    if let Some(saved) = &saved {
        all.iter().try_for_each(|(_, checked)| saved.require_cluster(&checked.cluster))?;
    }
    let Some(consent) = saved.map(Consent::Saved).or_else(|| super::consent(yes)) else {
        return Ok(Exit::Usage);
    };
    let mut options =
        Options { scope: scope.into(), ignores_pdbs: ignore_budgets, ..overrides.into() };
    options.upgrade_checks =
        if force_upgrade { UpgradeChecks::Override } else { UpgradeChecks::Obey };
    options.permissions.data_loss = allow_data_loss;
    options.permissions.outage = allow_outage;
    interrupt::watch(async |interrupt| {
        let mut applies = Vec::new();
        for (file, checked) in all {
            let host = environment::host(&file.path);
            let prepared = Prepared::new(checked, options, consent.clone(), host, interrupt);
            let mut prepared = prepared.boxed_local();
            // A saved plan that is stale for the last cluster must leave the first one unchanged.
            if matches!(consent, Consent::Saved(_)) {
                prepared = future::ok(prepared.await?).boxed_local();
            }
            applies.push((file, prepared));
        }
        let (mut outcome, mut rows, is_one_of_several) =
            (Ok(Exit::Done), Vec::new(), applies.len() > 1);
        for (file, prepared) in applies {
            if !matches!(outcome, Ok(Exit::Done)) {
                rows.push(Row::new(&file, FAINT, "not applied"));
                continue;
            }
            if is_one_of_several {
                ui::file_heading(&file);
            }
            outcome = apply(&file, prepared, interrupt).await;
            rows.push(match outcome {
                Ok(Exit::Done) => Row::new(&file, GOOD, "ready"),
                Ok(Exit::Paused) => Row::new(&file, CAUTION, "paused"),
                _ => Row::failed(&file),
            });
        }
        if is_one_of_several {
            ui::result(ui::summary::render(&rows))?;
        }
        outcome
    })
    .await
}

/// Checks every file first, so that a mistake in the last one leaves the first cluster unchanged.
fn check_all(files: Vec<File>, needs: Needs) -> Result<Vec<(File, CheckedFile)>> {
    let examined = files.into_iter().map(|it| ExaminedFile::check(Input::read(it), needs));
    let examined = examined.collect::<Result<Vec<_>>>()?;
    several::require_distinct(&examined)?;
    several::prepare_clouds(&examined);
    examined.into_iter().map(|it| Ok((it.file.clone(), it.into_checked()?))).collect()
}

async fn apply(
    file: &File,
    prepared: impl Future<Output = Result<Prepared>>,
    interrupt: &Interrupt,
) -> Result<Exit> {
    match Box::pin(prepared.await?.apply(interrupt)).await? {
        Applied::Healthy(status) => ui::result(summary(&status, file)).map(|()| Exit::Done),
        Applied::Stopped(reason) => Ok(reason.into()),
        Applied::Unhealthy(unhealthy_components) => {
            let headline = format!(
                "the cluster did not become healthy; run `{}` for details",
                ui::command("status", file)
            );
            bail!([vec![headline], unhealthy_components].concat().join("\n  "))
        }
    }
}

fn summary(status: &Status, file: &File) -> String {
    let Status { name, kubernetes, outputs, .. } = status;
    let fetched = outputs.get("kubectl").filter(|_| which::which("kubectl").is_err());
    let kubectl = fetched.map_or("kubectl".to_owned(), |path| ui::shell_word(path));
    let nodes = status.pools.iter().map(PoolStatus::size).sum();
    let resource = if nodes == 0 { "namespaces" } else { "nodes" };
    let next = [ui::command("kubeconfig", file) + " --merge", format!("{kubectl} get {resource}")];
    let nodes = ui::counted(nodes, "node");
    format!(
        "\n{GOOD}{name} is ready{GOOD:#}: Kubernetes {kubernetes}, {nodes}.\n{}",
        ui::next(&next)
    )
}
