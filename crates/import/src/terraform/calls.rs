//! Finds the calls of the five modules, with their inputs and providers.

use std::rc::Rc;

use anyhow::{Result, anyhow};
use hcl_edit::expr::{Expression, ObjectKey};

use super::convert::Stop;
use super::files::Block;
use super::instance::Instance;
use super::scope::Scope;
use super::sensitive;
use super::source::Source;
use crate::call::{Call, Input, Module};
use crate::value::Value;

const TERRAFORMS_OWN: [&str; 6] =
    ["source", "version", "count", "for_each", "providers", "depends_on"];

pub(super) fn below(scope: &Rc<Scope>) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    for block in scope.folder.all("module") {
        if !scope.folder.call(&block.name).is_some_and(|(_, source)| source.leads_to_call()) {
            continue;
        }
        let instances = scope.instances(&block.name).map_err(|stop| uncountable(block, stop))?;
        for instance in instances.all() {
            if let Source::Imported(module) = instance.source {
                calls.push(call(module, block, instance));
            } else if let Some(inside) = instance.inside() {
                calls.extend(below(&inside)?);
            }
        }
    }
    Ok(calls)
}

fn uncountable(block: &Block, stop: Stop) -> anyhow::Error {
    let place = block.get("count").or(block.get("for_each")).map_or(&block.place, |it| &it.place);
    let reason = match stop {
        Stop::Unknown(gap) if gap.reason.ends_with("only from the state") => {
            format!("{} ({}); give it with --state", gap.reason, gap.place)
        }
        Stop::Unknown(gap) => format!("{} ({})", gap.reason, gap.place),
        Stop::Unsupported(reason) | Stop::Invalid(reason) => reason,
    };
    anyhow!("{place}: cannot tell which instances `module.{}` has: {reason}", block.name)
}

fn call(module: Module, block: &Block, instance: &Instance) -> Call {
    let inputs = block.attributes.iter().filter(|it| !TERRAFORMS_OWN.contains(&it.name.as_str()));
    let inputs = inputs.map(|it| Input {
        name: it.name.clone(),
        place: it.place.clone(),
        value: instance.evaluate(it),
    });
    let state = instance.parent.run.state.as_ref();
    Call {
        module,
        address: instance.address.clone(),
        block: Some(unkeyed(instance)),
        label: Some(match &instance.key {
            Value::Text(key) => key.clone(),
            Value::Number(index) => format!("{}-{index}", block.name),
            _ => block.name.clone(),
        }),
        place: block.place.clone(),
        inputs: inputs.collect(),
        provider: provider_of(module, |name| provider(instance, name)),
        resources: state
            .map(|it| it.resources(&format!("{}.", instance.address)))
            .unwrap_or_default(),
    }
}

/// For a module that is applied in its own folder, so that the variables are its inputs.
pub(super) fn of_root(module: Module, root: &Rc<Scope>) -> Call {
    let inputs = root.folder.all("variable").filter_map(|block @ Block { name, place, .. }| {
        let value = root.run.variables.get(name)?.clone();
        let value = sensitive::of_block(block, &format!("var.{name}"), value);
        Some(Input { name: name.clone(), place: place.clone(), value })
    });
    let folder = root.folder.path.display().to_string();
    Call {
        module,
        address: folder.clone(),
        block: None,
        label: None,
        place: folder,
        inputs: inputs.collect(),
        provider: provider_of(module, |name| configured(root, name).into()),
        resources: root.run.state.as_ref().map(|it| it.resources("")).unwrap_or_default(),
    }
}

fn provider_of(module: Module, named: impl Fn(&str) -> Value) -> Value {
    match module {
        Module::EksNodeGroup | Module::AgonesOnEks => named("aws"),
        Module::GkeCluster | Module::GkeNodePools => named("google").or(named("google-beta")),
        Module::IgnitionKubernetes => Value::Null,
    }
}

fn unkeyed(instance: &Instance) -> String {
    let outer = instance.parent.caller.as_ref().map(|caller| unkeyed(caller) + ".");
    format!("{}module.{}", outer.unwrap_or_default(), instance.name)
}

/// The settings of the provider that is called `name` inside `instance`.
fn provider(instance: &Instance, name: &str) -> Value {
    let name = passed_as(instance, name).unwrap_or_else(|| name.to_owned());
    let scope = &instance.parent;
    configured(scope, &name).or_else(|| Some(provider(scope.caller.as_ref()?, &name))).into()
}

fn configured(scope: &Rc<Scope>, name: &str) -> Option<Value> {
    let (kind, alias) = name.split_once('.').map_or((name, None), |(kind, it)| (kind, Some(it)));
    // A block with no settings only stands for the caller's.
    let block = scope.folder.all("provider").find(|block| {
        block.name == kind
            && block.literal("alias") == alias
            && block.attributes.iter().any(|it| it.name != "alias" && it.name != "version")
    })?;
    Some(Value::map(["region", "project"].map(|setting| {
        (setting, block.get(setting).map(|it| scope.evaluate(it, Vec::new())).into())
    })))
}

/// The caller's name for it, from `providers = { aws = aws.west }`.
fn passed_as(instance: &Instance, name: &str) -> Option<String> {
    let passed = instance.block()?.get("providers")?.expression.as_object()?;
    let (_, outer) = passed.iter().find(|(inner, _)| match inner {
        ObjectKey::Ident(inner) => inner.as_str() == name,
        ObjectKey::Expression(inner) => spelling(inner) == name,
    })?;
    Some(spelling(outer.expr()))
}

fn spelling(reference: &Expression) -> String {
    let mut bare = reference.clone();
    hcl_edit::Decorate::decor_mut(&mut bare).clear();
    bare.to_string().trim_matches('"').to_owned()
}
