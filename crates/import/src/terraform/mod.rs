//! Reads a Terraform configuration, and evaluates the inputs of each module call.

mod arguments;
mod calls;
mod clusters;
mod convert;
mod expression;
mod files;
mod folder;
mod functions;
mod installed;
mod instance;
mod json;
mod label;
mod named;
mod outputs;
mod providers;
mod reference;
mod repetition;
mod resources;
mod scope;
mod sensitive;
mod shared;
mod source;
mod state;
mod syntax;
mod template;
mod types;
mod variables;
pub(crate) mod version;
mod whitespace;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use self::folder::Folder;
pub(crate) use self::functions::parse_yaml;
use self::installed::Installed;
pub(crate) use self::label::Label;
use self::scope::{Run, Scope};
use self::state::State;
use self::version::Versions;
use crate::budget::Budget;
use crate::call::{Module, ModuleCall};

/// Environment variables, by name.
pub type Environment = HashMap<String, String>;

/// This process's environment variables, without those that are not UTF-8.
pub fn environment() -> Environment {
    let text = |it: std::ffi::OsString| it.into_string().ok();
    std::env::vars_os().filter_map(|(name, value)| text(name).zip(text(value))).collect()
}

/// The variables and the state that Terraform itself would run with.
#[derive(Default)]
pub struct Arguments {
    /// Each variable is `name=value`, and overrides the variable files.
    pub variables: Vec<String>,
    pub variable_files: Vec<PathBuf>,
    /// A state file, or the output of `terraform show -json`.
    pub state: Option<PathBuf>,
    /// It has `TF_VAR_NAME`, `TF_WORKSPACE` and `TF_DATA_DIR`.
    pub environment: Environment,
}

/// Reads a `.tfvars` or `.tfvars.json` file as the inputs of one call of `module`.
pub fn call_from_tfvars(module: Module, path: &Path, budget: &Budget) -> Result<ModuleCall> {
    let mut inputs = budget.verify(variables::read_tfvars(path, budget))?;
    // No module can have an input of this name.
    let versions = inputs.extract_if(.., |it| it.name == "version").last().map(|it| {
        let versions = it.value.string().and_then(|text| Versions::of_constraint(&text));
        versions.with_context(|| format!("{}: `version` is not a version constraint", it.location))
    });
    let call = ModuleCall::new(module, path.display().to_string(), format!("{}:1", path.display()));
    let mut call = ModuleCall { versions: versions.transpose()?, inputs, ..call };
    clusters::share(std::slice::from_mut(&mut call), Vec::new(), budget)?;
    Ok(call)
}

/// The result of searching a folder.
pub struct FoundCalls {
    pub calls: Vec<ModuleCall>,
    /// A note for each module call that is skipped.
    pub notes: Vec<String>,
}

/// Finds each call of a supported module in `folder`, and in the local modules that it calls. A folder that
/// is itself a supported module counts as one call.
pub fn find_calls(folder: &Path, arguments: &Arguments, budget: &Budget) -> Result<FoundCalls> {
    budget.verify(evaluate_folder(folder, arguments, budget))
}

fn evaluate_folder(folder: &Path, arguments: &Arguments, budget: &Budget) -> Result<FoundCalls> {
    let environment = arguments.environment.clone();
    let installed = Installed::read(folder, &environment, budget)?;
    let (root, notes) = Folder::load(folder, &installed, budget)?;
    let root_module = root.as_supported_module();
    if !root.reaches_supported_module && root_module.is_none() {
        let (folder, modules) = (folder.display(), source::list_of_modules());
        let error = format!("{folder} calls none of the modules that can be imported: {modules}");
        bail!([notes, vec![error]].concat().join("\n"));
    }
    let variables = variables::of_root(&root, arguments, budget)?;
    let state = arguments.state.as_deref().map(|path| State::read(path, budget)).transpose()?;
    let scope = Scope::root(Run {
        root,
        state,
        installed,
        environment,
        budget: budget.clone(),
        variables,
        values: RefCell::default(),
        depth: Cell::new(0),
    });
    // Evaluating a sensitive variable tells the redactor about it. The state may hold a copy of the value
    // even if no call references the variable.
    for variable in scope.folder.all("variable").filter(|it| it.get("sensitive").is_some()) {
        drop(scope.variable(&variable.name));
    }
    let mut calls = match root_module {
        Some(module) => vec![calls::of_root(module, &scope)?],
        None => calls::below(&scope)?,
    };
    ensure!(
        !calls.is_empty(),
        "`count` or `for_each` leaves no instance of any call in {}; set the variables with --var or --var-file",
        folder.display()
    );
    if calls.iter().any(|it| it.module == Module::EksNodeGroup) {
        clusters::share(&mut calls, clusters::declared(&scope), budget)?;
    }
    Ok(FoundCalls { calls, notes })
}
