//! `keelyard import`, which prints a cluster file for a running cluster, an eksctl file, or the
//! calls of Terraform modules.

use std::path::Path;

use anyhow::{Result, ensure};
use keelyard_import::terraform::{self, Arguments, FoundCalls};
use keelyard_import::{Assignment, Budget, Imported, Missing, ModuleCall};
use keelyard_incluster::summarize_names;
use keelyard_spec::missing;
use keelyard_target::RunningCluster;
use serde_json::Value;

use super::block_on;
use crate::arguments::{Import, ImportSource, Manifests};
use crate::exit::Exit;
use crate::{clouds, ui};

pub(super) fn run(Import { source, assignments }: Import) -> Result<Exit> {
    let budget = &Budget::default();
    match source {
        ImportSource::Eks { region, cluster, stack, manifests } => {
            let cluster = clouds::import_eks(region, &cluster, stack.as_ref());
            print_file(block_on(import_running(cluster, &manifests, &assignments, budget))?)?;
        }
        ImportSource::Gke { project, location, cluster, manifests } => {
            clouds::prepare_gke();
            let cluster = clouds::import_gke(&project, &location, &cluster);
            print_file(block_on(import_running(cluster, &manifests, &assignments, budget))?)?;
        }
        ImportSource::Eksctl { file, variables } => {
            let environment = &|name: &str| std::env::var(name).ok();
            let file =
                keelyard_import::EksctlFile { path: &file, variables: &variables, environment };
            let today = crate::environment::today()?;
            print_file(keelyard_import::import_eksctl(&file, &assignments, today, budget)?)?;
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
    manifests: &Manifests,
    assignments: &[Assignment],
    budget: &Budget,
) -> Result<Imported> {
    let mut cluster = Box::pin(cluster).await?;
    let objects = Box::pin(keelyard_incluster::import(&mut cluster)).await?;
    let RunningCluster { mut settings, mut notes, .. } = cluster;
    if objects.is_empty() {
        let unused = manifests.path.iter();
        notes.extend(
            unused.map(|it| format!("{it} was not written, because no manifest was found")),
        );
    } else {
        let others = settings["manifests"].as_array().cloned().unwrap_or_default();
        settings["manifests"] = [save(&objects, manifests)?].into_iter().chain(others).collect();
    }
    keelyard_import::import_running(settings, notes, assignments, budget)
}

/// Writes `objects` to the file that `--manifests` names, and returns their entry in `manifests`.
fn save(objects: &[Value], Manifests { path }: &Manifests) -> Result<Value> {
    let Some(path) = path else {
        let titles = objects.iter().map(|it| {
            [&it["kind"], &it["metadata"]["name"]]
                .map(|it| it.as_str().unwrap_or_default())
                .join(" ")
        });
        let reason = format!(
            "keelyard has applied {} from manifests, which `--manifests FILE` would write out",
            summarize_names(&titles.collect::<Vec<_>>())
        );
        return Ok(missing::value("the cluster", &reason));
    };
    ensure!(!Path::new(path).exists(), "{path} exists already, and an import overwrites nothing");
    let text = keelyard_import::documents(objects);
    keelyard_store::write_private(Path::new(path), text.as_bytes())?;
    Ok(path.as_str().into())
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
