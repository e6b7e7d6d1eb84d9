//! Finds the calls of the supported modules, and evaluates their inputs and providers.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, anyhow};

use super::convert::EvalError;
use super::files::Block;
use super::instance::Instance;
use super::providers::ProviderBlock;
use super::scope::{NEEDS_STATE, Scope};
use super::sensitive;
use super::source::Source;
use crate::budget::{Exhausted, STEP};
use crate::call::{Input, Module, ModuleCall};
use crate::value::Value;

const META_ARGUMENTS: [&str; 6] =
    ["source", "version", "count", "for_each", "providers", "depends_on"];
/// The charge for the fixed work of evaluating and translating one call.
const CALL: usize = 16 << 10;

/// One of the module instances on the way to a call.
struct Level {
    block: String,
    /// The instance key. A `count` of 1 gives none.
    key: Option<String>,
    /// Whether other blocks in the same folder lead to supported modules too.
    has_siblings: bool,
}

/// Finds the calls in `root`, and in the modules that it calls.
pub(super) fn below(root: &Rc<Scope>) -> Result<Vec<ModuleCall>> {
    let mut found = Vec::new();
    search(root, &mut Vec::new(), &mut found)?;
    let mut uses = HashMap::<_, usize>::new();
    for (call, _) in &found {
        *uses.entry(call.label.clone()).or_default() += 1;
    }
    let calls = found.into_iter().map(|(call, long_label)| match uses[&call.label] {
        1 => call,
        _ => ModuleCall { label: Some(long_label), ..call },
    });
    Ok(calls.collect())
}

/// Adds each call to `found`, with a longer label for when its own is not unique.
fn search(
    scope: &Rc<Scope>,
    path: &mut Vec<Level>,
    found: &mut Vec<(ModuleCall, String)>,
) -> Result<()> {
    let budget = &scope.run.budget;
    budget.charge_each(scope.folder.calls().count(), STEP)?;
    let blocks: Vec<_> =
        scope.folder.calls().filter(|(_, it)| it.reaches_supported_module()).collect();
    for (block, _) in &blocks {
        let result = search_block(scope, block, blocks.len() > 1, path, found);
        budget.blame(|| block.location.clone());
        result?;
    }
    Ok(())
}

fn search_block(
    scope: &Rc<Scope>,
    block: &Block,
    has_siblings: bool,
    path: &mut Vec<Level>,
    found: &mut Vec<(ModuleCall, String)>,
) -> Result<()> {
    let instances = Instance::all(scope, &block.name).map_err(|it| unknown_instances(block, it))?;
    for instance in &instances {
        let key = &instance.element.key;
        let key = key.string().filter(|_| instances.len() > 1 || key.as_str().is_some());
        path.push(Level { block: block.name.clone(), key, has_siblings });
        if let Source::Supported { module, .. } = instance.source {
            let label = Some(label(path, false));
            found.push((
                ModuleCall { label, ..call(module, block, instance)? },
                self::label(path, true),
            ));
        } else if let Some(inner) = instance.inner_scope() {
            search(&inner, path, found)?;
        }
        path.pop();
    }
    Ok(())
}

/// Joins the keys and the block names that tell a call from the others. The short form leaves out the name
/// of a block whose key is a word.
fn label(path: &[Level], is_long: bool) -> String {
    let mut words: Vec<&str> = Vec::new();
    for Level { block, key, has_siblings } in path {
        let needs_block = match key {
            Some(key) if key.starts_with(char::is_alphabetic) => is_long && *has_siblings,
            Some(_) => words.is_empty() || *has_siblings,
            None => *has_siblings,
        };
        words.extend(needs_block.then_some(block).into_iter().chain(key).map(String::as_str));
    }
    match path.last() {
        Some(last) if words.is_empty() => last.block.clone(),
        _ => words.join("-"),
    }
}

fn unknown_instances(block: &Block, error: EvalError) -> anyhow::Error {
    let location =
        block.get("count").or(block.get("for_each")).map_or(&block.location, |it| &it.location);
    let reason = match error {
        EvalError::Unknown(cause) if cause.reason.ends_with(NEEDS_STATE) => {
            format!("{} ({}); pass the state with --state", cause.reason, cause.location)
        }
        EvalError::Unknown(cause) => format!("{} ({})", cause.reason, cause.location),
        EvalError::Unsupported(reason) | EvalError::Invalid(reason) => reason,
        EvalError::OverBudget => "the import is over its budget".to_owned(),
    };
    anyhow!("{location}: cannot determine the instances of `module.{}`: {reason}", block.name)
}

fn call(module: Module, block: &Block, instance: &Instance) -> Result<ModuleCall, Exhausted> {
    let run = &instance.parent.run;
    run.budget.charge(CALL + block.location.len())?;
    let inputs = block.attributes.iter().filter(|it| !META_ARGUMENTS.contains(&it.name.as_str()));
    let inputs = inputs.map(|it| {
        run.budget.charge(STEP + it.name.len() + it.location.len())?;
        Ok(Input {
            name: it.name.clone(),
            location: it.location.clone(),
            value: instance.evaluate(it),
        })
    });
    let copy = instance.scope_of_copy();
    let providers = module.providers().iter().filter_map(|&name| {
        let block = match &copy {
            Some(scope) => ProviderBlock::in_scope(scope, name),
            // These have provider blocks of their own, which take everything from their inputs.
            None if matches!(module, Module::AgonesOnEks | Module::GkeNodePools) => None,
            None => ProviderBlock::of_call(instance, name),
        };
        Some(block?.evaluate(name))
    });
    let resources = run.state.as_ref().map(|it| it.resources(&format!("{}.", instance.address)));
    Ok(ModuleCall {
        block: Some(instance.block_path("module.")),
        versions: instance.versions(),
        variables: copy.as_ref().map(variables).transpose()?,
        inputs: inputs.collect::<Result<_, _>>()?,
        providers: providers.collect(),
        resources: resources.transpose()?.unwrap_or_default(),
        ..ModuleCall::new(module, instance.address.clone(), block.location.clone())
    })
}

/// The call for a module that is applied as the root module, so that its variables are its inputs.
pub(super) fn of_root(module: Module, root: &Rc<Scope>) -> Result<ModuleCall, Exhausted> {
    let (run, mut inputs) = (&root.run, Vec::new());
    for block @ Block { name, location, .. } in root.folder.all("variable") {
        let Some(value) = run.variables.get(name) else { continue };
        let value = sensitive::conceal_if_marked(
            block,
            &format!("var.{name}"),
            run.budget.copy(value)?,
            &run.budget,
        )?;
        inputs.push(Input { name: name.clone(), location: location.clone(), value });
    }
    let folder = root.folder.path.display().to_string();
    let providers = module.providers().iter();
    let providers =
        providers.filter_map(|&it| Some(ProviderBlock::in_scope(root, it)?.evaluate(it)));
    Ok(ModuleCall {
        variables: Some(variables(root)?),
        inputs,
        providers: providers.collect(),
        resources: run.state.as_ref().map(|it| it.resources("")).transpose()?.unwrap_or_default(),
        ..ModuleCall::new(module, folder.clone(), folder)
    })
}

/// The value of each variable inside a copy of a supported module, or `Null` if it has none.
fn variables(scope: &Rc<Scope>) -> Result<HashMap<String, Value>, Exhausted> {
    let budget = &scope.run.budget;
    let values = scope.folder.all("variable").map(|block| {
        budget.charge(STEP + block.name.len())?;
        let is_given = match &scope.caller {
            Some(caller) => caller.block().is_some_and(|it| it.get(&block.name).is_some()),
            None => scope.run.variables.contains_key(&block.name),
        };
        let value = match scope.variable(&block.name) {
            _ if !is_given && block.get("default").is_none() => Value::Null,
            Ok(value) => value.into_value(budget)?,
            Err(error) => error.at(&block.location),
        };
        Ok((block.name.clone(), value))
    });
    values.collect()
}
