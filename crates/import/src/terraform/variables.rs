//! The values that the environment, `.tfvars` files and `--var` give to variables.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

use super::expression::constant;
use super::files::{self, Attribute, Block};
use super::folder::{Folder, files_in, is_input};
use super::{Arguments, sensitive, syntax};
use crate::budget::Budget;
use crate::call::Input;
use crate::value::Value;

pub(super) fn read_tfvars(path: &Path, budget: &Budget) -> Result<Vec<Input>> {
    let inputs = files::attributes(path, budget)?.into_iter().map(|attribute| {
        let value = constant(&attribute, budget);
        Input { name: attribute.name, location: attribute.location, value }
    });
    Ok(inputs.collect())
}

/// The root module's variables. A later source overrides an earlier one.
pub(super) fn of_root(
    root: &Folder,
    arguments: &Arguments,
    budget: &Budget,
) -> Result<HashMap<String, Value>> {
    let default_files = ["terraform.tfvars", "terraform.tfvars.json"].map(|it| root.path.join(it));
    let paths = (default_files.into_iter().filter(|it| is_input(it)))
        .chain(files_in(&root.path, ".auto.tfvars", budget)?)
        .chain(arguments.variable_files.iter().cloned());
    let mut values = HashMap::new();
    for path in paths {
        values.extend(read_tfvars(&path, budget)?.into_iter().map(|it| (it.name, it.value)));
    }
    for flag in &arguments.variables {
        let (name, text) = flag.split_once('=').context("--var takes `name=value`")?;
        let location = format!("--var {name}");
        let variable = root.block("variable", name).with_context(|| {
            format!("{location}: {} declares no such variable", root.path.display())
        })?;
        values.insert(name.to_owned(), from_text(variable, text, location, budget)?);
    }
    // The environment has the lowest precedence, and a value that is overridden is not even parsed.
    for variable in root.all("variable") {
        let key = format!("TF_VAR_{}", variable.name);
        if let Some(text) = arguments.environment.get(&key)
            && !values.contains_key(&variable.name)
        {
            values.insert(variable.name.clone(), from_text(variable, text, key, budget)?);
        }
        // The reason may quote a secret that was written without quotation marks.
        if let Some(value) = values.get_mut(&variable.name)
            && let Value::Unknown(cause) = value
            && sensitive::is_marked(variable, budget)
        {
            let reason = format!("the value of `var.{}` is not a valid literal", variable.name);
            *value = Value::unknown(&cause.location, reason);
        }
    }
    Ok(values)
}

/// Parses `text` as HCL, unless the variable has a primitive type or none.
fn from_text(variable: &Block, text: &str, location: String, budget: &Budget) -> Result<Value> {
    let is_plain = variable.get("type").is_none_or(|it| {
        let keyword = it.expression.as_variable().map(hcl_edit::Ident::as_str);
        matches!(keyword.or(it.expression.as_str()), Some("string" | "number" | "bool"))
    });
    if is_plain {
        return Ok(text.into());
    }
    let expression = syntax::expression(text.trim(), budget)?
        .map_err(|error| anyhow!("{location}: {}", error.message()))?;
    Ok(constant(
        &Attribute { name: variable.name.clone(), location, expression, lines: None },
        budget,
    ))
}
