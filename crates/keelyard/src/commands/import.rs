//! `keelyard import`, which prints a cluster file for a running cluster, an eksctl file, or the
//! calls of Terraform modules.

use anyhow::{Result, ensure};
use keelyard_import::terraform::{self, Arguments, FoundCalls};
use keelyard_import::{Assignment, Budget, Imported, Missing, ModuleCall};
use keelyard_target::RunningCluster;

use super::block_on;
use crate::arguments::{Import, ImportSource};
use crate::exit::Exit;
use crate::{clouds, ui};

pub(super) fn run(Import { source, assignments }: Import) -> Result<Exit> {
    let budget = &Budget::default();
    match source {
        ImportSource::Eks { region, cluster, stack } => {
            let cluster = clouds::import_eks(region, &cluster, stack.as_ref());
            print_file(block_on(import_running(cluster, &assignments, budget))?)?;
        }
        ImportSource::Gke { project, location, cluster } => {
            clouds::prepare_gke();
            let cluster = clouds::import_gke(&project, &location, &cluster);
            print_file(block_on(import_running(cluster, &assignments, budget))?)?;
        }
        ImportSource::Eksctl { file, variables } => {
            anyhow::bail!("cannot import {} with {variables:?}", file.display());
        }
        ImportSource::Tfvars { module, file } => {
            let call = terraform::call_from_tfvars(module, &file, budget)?;
            print_file(keelyard_import::import(&[call], &assignments, budget)?)?;
        }
        ImportSource::Terraform { folder, variables, variable_files, state, only, removed } => {
            let FoundCalls { calls, notes } = terraform::find_calls(
                &folder,
                &Arguments {
                    variables,
                    variable_files,
                    state,
                    environment: terraform::environment(),
                },
                budget,
            )?;
            print_notes(&notes);
            let (calls, others) = select(calls, &only)?;
            if removed {
                ui::result(keelyard_import::removed_blocks(&calls, &others)?)?;
            } else {
                print_file(keelyard_import::import(&calls, &assignments, budget)?)?;
            }
        }
    }
    Ok(Exit::Done)
}

async fn import_running(
    cluster: impl Future<Output = Result<RunningCluster>>,
    assignments: &[Assignment],
    budget: &Budget,
) -> Result<Imported> {
    let RunningCluster { settings, notes, .. } = Box::pin(cluster).await?;
    keelyard_import::import_running(settings, notes, assignments, budget)
}

fn print_file(Imported { text, notes, missing }: Imported) -> Result<()> {
    ui::result(text)?;
    print_notes(&notes);
    for Missing { path, location, reason } in &missing {
        ui::warning(format_args!(
            "{location}: {reason}; add `--set {}`",
            ui::shell_word(&format!("{path}=VALUE"))
        ));
    }
    if !missing.is_empty() {
        ui::log(format_args!(
            "The file lacks {}, and fails `check` until each `!missing` is replaced.",
            ui::counted(missing.len(), "value")
        ));
    }
    Ok(())
}

fn print_notes(notes: &[String]) {
    for note in notes {
        ui::note(note);
    }
}

/// Splits the calls into those that `--only` selects and the others.
fn select(calls: Vec<ModuleCall>, only: &[String]) -> Result<(Vec<ModuleCall>, Vec<ModuleCall>)> {
    let all = calls.iter().map(|it| &*it.address).collect::<Vec<_>>().join(", ");
    for address in only {
        ensure!(
            calls.iter().any(|it| it.matches_address(address)),
            "`--only` matches no module call at {address}; the calls are {all}"
        );
    }
    Ok(calls
        .into_iter()
        .partition(|call| only.is_empty() || only.iter().any(|it| call.matches_address(it))))
}
