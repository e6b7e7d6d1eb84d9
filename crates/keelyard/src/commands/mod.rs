//! The commands, one in each file.

mod agones;
mod apply;
mod check;
mod destroy;
mod explain;
mod fetch_tools;
mod import;
mod init;
mod kubeconfig;
mod list;
mod load_image;
mod logs;
mod pki;
mod plan;
mod render;
mod show;
mod status;
mod stop;
mod token;

use anyhow::{Result, bail};
use clap::CommandFactory;
use keelyard_run::Consent;
use keelyard_spec::Cluster;
use keelyard_target::{Prompting, Target};

use crate::arguments::{Arguments, Command, File, OnCluster};
use crate::exit::Exit;
use crate::ui;

pub(crate) fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Init(arguments) => init::run(&arguments),
        Command::Import(arguments) => import::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Show(file) => show::run(file),
        Command::List(arguments) => block_on(list::run(arguments)),
        Command::Explain { rule } => explain::run(rule.as_deref()),
        Command::OnCluster(command) => on_cluster(command),
        Command::Rehearse(arguments) => on_cluster(arguments.into()),
        Command::Token(arguments) => block_on(token::run(arguments)),
        Command::Pki(arguments) => block_on(pki::run(arguments)),
        Command::Render(arguments) => block_on(render::run(arguments)),
        Command::Schema => ui::json(&keelyard_spec::shape::schema()).map(|()| Exit::Done),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "keelyard", &mut script);
            ui::result(String::from_utf8(script)?).map(|()| Exit::Done)
        }
        Command::Man { out } => {
            fs_err::create_dir_all(&out)?;
            clap_mangen::generate_to(Arguments::command(), out)?;
            Ok(Exit::Done)
        }
        #[cfg(target_os = "linux")]
        Command::Internal { .. } => keelyard_local::run_internal().map(|()| Exit::Done),
    }
}

fn on_cluster(command: OnCluster) -> Result<Exit> {
    match command {
        OnCluster::Plan(arguments) => plan::run(arguments),
        OnCluster::Apply(arguments) => block_on(apply::run(arguments)),
        OnCluster::Destroy(arguments) => block_on(destroy::run(arguments)),
        OnCluster::Status(arguments) => status::run(arguments),
        OnCluster::Kubeconfig(arguments) => block_on(kubeconfig::run(arguments)),
        OnCluster::Agones(arguments) => block_on(agones::run(arguments)),
        OnCluster::LoadImage(arguments) => block_on(load_image::run(arguments)),
        OnCluster::Stop(arguments) => block_on(stop::run(arguments)),
        OnCluster::Logs(arguments) => block_on(logs::run(arguments)),
        OnCluster::FetchTools(file) => block_on(fetch_tools::run(file)),
    }
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    // This fails only if a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // An interrupted prompt is still blocked reading standard input, so do not wait for it.
    runtime.shutdown_background();
    outcome
}

/// How the run obtains consent. Prints an error and returns `None` if there is neither `--yes` nor
/// a terminal.
fn consent(yes: bool) -> Option<Consent> {
    if !yes && ui::prompting() == Prompting::Never {
        ui::error("cannot ask for confirmation without a terminal; pass `--yes`");
        return None;
    }
    Some(if yes { Consent::Given } else { Consent::ToBeAsked })
}

async fn no_such_cluster<T>(cluster: &Cluster, target: &dyn Target, file: &File) -> Result<T> {
    let is_ignition = matches!(cluster.target, keelyard_spec::Target::Ignition(_));
    let command = ui::command(if is_ignition { "pki init" } else { "apply" }, file);
    let location = target.run_context().await?.location;
    bail!("there is no cluster named {} in {location}; run `{command}` to create it", cluster.name)
}
