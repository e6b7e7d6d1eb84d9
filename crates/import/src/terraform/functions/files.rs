//! Filesystem functions and template functions. A relative path starts at the root module.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::patterns::Pattern;
use super::{hashes, invalid};
use crate::budget::SYSTEM_CALL;
use crate::terraform::convert::{self, EvalError, EvalResult, string};
use crate::terraform::expression::Evaluator;
use crate::terraform::whitespace::Indent;
use crate::terraform::{files, syntax};
use crate::value::Value;

/// Rendering a template takes as much of the stack as several levels of an expression.
const TEMPLATE_LEVELS: usize = 8;

pub(super) fn call(
    name: &str,
    arguments: &[Value],
    evaluator: &Evaluator,
) -> EvalResult<Option<Value>> {
    if let (Some(hash), [path]) = (name.strip_prefix("file").and_then(hashes::named), arguments) {
        return Ok(Some(hash(&read(&string(path)?, evaluator)?).into()));
    }
    let text_of = |path: &str| {
        String::from_utf8(read(path, evaluator)?)
            .map_err(|_| invalid(name, "is given a file that is not UTF-8 text"))
    };
    Ok(Some(match (name, arguments) {
        ("file", [path]) => text_of(&string(path)?)?.into(),
        ("filebase64", [path]) => BASE64_STANDARD.encode(read(&string(path)?, evaluator)?).into(),
        ("fileexists", [path]) => match resolve(&string(path)?, evaluator)? {
            path if path.is_dir() => return Err(invalid(name, "is given a directory")),
            path => path.is_file().into(),
        },
        ("fileset", [path, glob]) => file_set(&string(path)?, &string(glob)?, evaluator)?,
        ("templatefile", [path, variables]) => {
            let path = string(path)?;
            render(&path, &text_of(&path)?, variables, evaluator)?
        }
        ("templatestring", [text, variables]) => {
            render("the template", &string(text)?, variables, evaluator)?
        }
        ("pathexpand", [path]) => expand_home(&string(path)?, evaluator)?.into(),
        ("abspath", [path]) => match string(path)? {
            path if path.starts_with('/') => clean(&path).into(),
            path => {
                let root = fs_err::canonicalize(resolve(".", evaluator)?).map_err(unreadable)?;
                clean(&root.join(path).to_string_lossy()).into()
            }
        },
        ("dirname", [path]) => {
            let path = string(path)?;
            clean(path.rfind('/').map_or("", |at| &path[..=at])).into()
        }
        ("basename", [path]) => {
            let path = string(path)?;
            let last = path.rsplit('/').find(|it| !it.is_empty());
            last.unwrap_or(if path.is_empty() { "." } else { "/" }).into()
        }
        _ => return Ok(None),
    }))
}

/// A file that is missing here may exist where Terraform runs, so the error is one that `try` does not
/// catch.
fn unreadable(reason: impl std::fmt::Display) -> EvalError {
    EvalError::Unsupported(format!("{reason}"))
}

fn resolve(path: &str, evaluator: &Evaluator) -> EvalResult<PathBuf> {
    let scope =
        evaluator.scope.ok_or_else(|| unreadable("a file cannot be read in this context"))?;
    evaluator.budget.charge(SYSTEM_CALL)?;
    Ok(scope.run.root.path.join(expand_home(path, evaluator)?))
}

fn expand_home(path: &str, evaluator: &Evaluator) -> EvalResult<String> {
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.to_owned()) };
    if !rest.is_empty() && !rest.starts_with('/') {
        return Err(invalid("pathexpand", "cannot expand another user's home directory"));
    }
    let home = evaluator.scope.and_then(|it| it.run.environment.get("HOME")).map(String::as_str);
    Ok(clean(&[home.ok_or_else(|| unreadable("the home directory is not known"))?, rest].join("/")))
}

fn read(path: &str, evaluator: &Evaluator) -> EvalResult<Vec<u8>> {
    let found = resolve(path, evaluator)?;
    if !found.is_file() {
        return Err(unreadable(format!("`{path}` does not exist or is not a regular file")));
    }
    files::read_bytes(&found, evaluator.budget).map_err(unreadable)
}

fn render(source: &str, text: &str, variables: &Value, evaluator: &Evaluator) -> EvalResult {
    let template = syntax::template(text, evaluator.budget)?.map_err(|error| {
        unreadable(format!("{source}:{}: {}", error.location().line(), error.message()))
    })?;
    let bindings = convert::map(variables)?.iter();
    let bindings =
        bindings.map(|(name, value)| (name.as_str().into(), value.clone().into())).collect();
    let attribute = &evaluator.attribute.without_lines();
    let inner = Evaluator { scope: None, attribute, bindings, ..*evaluator };
    inner.nested_by(TEMPLATE_LEVELS, || inner.template(&template, Indent::Keep))
}

/// The shortest path with the same meaning, found without looking at the disk.
fn clean(path: &str) -> String {
    let (is_absolute, mut parts) = (path.starts_with('/'), Vec::new());
    for part in path.split('/').filter(|it| !matches!(*it, "" | ".")) {
        let is_resolved = part == ".." && (parts.pop_if(|it| *it != "..").is_some() || is_absolute);
        if !is_resolved {
            parts.push(part);
        }
    }
    match parts.join("/") {
        path if is_absolute => format!("/{path}"),
        path if path.is_empty() => ".".to_owned(),
        path => path,
    }
}

fn file_set(folder: &str, glob: &str, evaluator: &Evaluator) -> EvalResult {
    let (root, glob, budget) = (resolve(folder, evaluator)?, clean(glob), evaluator.budget);
    let pattern = Pattern::new(&glob_to_regex(&glob), budget)?;
    let fixed = &glob[..glob.find(['*', '?', '[', '{', '\\']).unwrap_or(glob.len())];
    let start = Path::new(fixed.rfind('/').map_or("", |at| &fixed[..at])).to_owned();
    let deepest = if glob.contains("**") { usize::MAX } else { glob.split('/').count() };
    let (mut pending, mut found) = (vec![start], Vec::new());
    while let Some(folder) = pending.pop() {
        // To Terraform, a folder that cannot be listed has no matches.
        for entry in fs_err::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            budget.charge(SYSTEM_CALL)?;
            let path = folder.join(entry.file_name());
            let text = path.to_string_lossy().into_owned();
            if entry.path().is_dir() && text.split('/').count() < deepest {
                pending.push(path);
            } else if entry.path().is_file() && pattern.matches(&text, budget)?.next().is_some() {
                found.push(text);
            }
        }
    }
    found.sort();
    Ok(found.into())
}

/// <https://developer.hashicorp.com/terraform/language/functions/fileset>
fn glob_to_regex(mut rest: &str) -> String {
    let (mut regex, mut open_braces) = (String::from("^"), 0_usize);
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        let is_whole_part = regex.ends_with(['^', '/']);
        match next {
            '*' if is_whole_part && (rest.starts_with("**/") || rest == "**") => {
                length = rest.len().min(3);
                regex += if length == 2 { ".*" } else { "(?:.*/)?" };
            }
            '*' => regex += "[^/]*",
            '?' => regex += "[^/]",
            '[' => {
                length = rest.find(']').map_or(rest.len(), |at| at + 1);
                regex += &rest[..length].replacen("[!", "[^", 1);
            }
            '{' => {
                open_braces += 1;
                regex += "(?:";
            }
            ',' if open_braces > 0 => regex.push('|'),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                regex.push(')');
            }
            '\\' => {
                length += rest[1..].chars().next().map_or(0, char::len_utf8);
                regex += &regex::escape(&rest[1..length]);
            }
            _ => regex += &regex::escape(&rest[..length]),
        }
        rest = &rest[length..];
    }
    regex + "$"
}
