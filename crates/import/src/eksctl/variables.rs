//! The variables of a config file. eksctl has none, but many files are written for `envsubst`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use anyhow::{Context, Result};
use keelyard_redact::{KeyContext, RedactionLevel, Sensitivity, redact};
use keelyard_spec::MAX_FILE_SIZE;
use keelyard_spec::eks::{Arn, PublicKey};

/// A longer text between braces is not taken for a reference.
const LONGEST_REFERENCE: usize = 256;

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// `$NAME`, `${NAME}`, `${NAME:-default}`, or a template's `{{ name }}`.
pub(super) struct Reference<'a> {
    pub(super) range: Range<usize>,
    name: &'a str,
    default: Option<&'a str>,
    /// Whether the shell's syntax is used, so that the value may come from the environment.
    is_shell: bool,
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|it| !is_name_character(it)).unwrap_or(text.len());
    text.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_').then(|| text.split_at(end))
}

fn enclosed<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    let rest = text.strip_prefix(open)?;
    let (inside, _) = rest[..rest.floor_char_boundary(LONGEST_REFERENCE)].split_once(close)?;
    (!inside.contains('\n')).then_some(inside)
}

/// Anything else stays text, such as the policy variable `${aws:username}`.
fn reference_at(text: &str, start: usize) -> Option<Reference<'_>> {
    let rest = &text[start..];
    let (length, name, default, is_shell) = if let Some(inside) = enclosed(rest, "{{", "}}") {
        (inside.len() + 4, inside.trim(), None, false)
    } else if let Some(inside) = enclosed(rest, "${", "}") {
        let (name, operation) = split_name(inside)?;
        let default = operation.strip_prefix(":-").or(operation.strip_prefix(":="));
        (operation.is_empty() || default.is_some()).then_some(())?;
        (inside.len() + 3, name, default, true)
    } else {
        let (name, _) = split_name(rest.strip_prefix('$')?)?;
        (name.len() + 1, name, None, true)
    };
    Some(Reference { range: start..start + length, name, default, is_shell })
}

pub(super) fn references(text: &str) -> impl Iterator<Item = Reference<'_>> {
    let mut end = 0;
    text.match_indices(['$', '{']).filter_map(move |(start, _)| {
        let reference = (start >= end).then(|| reference_at(text, start))??;
        end = reference.range.end;
        Some(reference)
    })
}

/// Replaces each reference for which `replacement` returns a text.
pub(super) fn replace(
    text: &str,
    mut replacement: impl FnMut(&Reference<'_>) -> Result<Option<String>, String>,
) -> Result<String, String> {
    let (mut result, mut copied) = (String::new(), 0);
    for reference in references(text) {
        let Some(value) = replacement(&reference)? else { continue };
        result.extend([&text[copied..reference.range.start], &value]);
        copied = reference.range.end;
        if result.len() > text.len() + MAX_FILE_SIZE {
            return Err("the variables make this value too long".to_owned());
        }
    }
    Ok(result + &text[copied..])
}

pub(super) struct Variables<'a> {
    given: HashMap<&'a str, &'a str>,
    environment: Environment<'a>,
    /// The names that the file uses outside its scripts.
    of_file: HashSet<String>,
}

impl<'a> Variables<'a> {
    /// `flags` are the arguments of `--var`.
    pub(super) fn new(flags: &'a [String], environment: Environment<'a>) -> Result<Self> {
        let given = flags.iter().map(|it| it.split_once('=').context("--var takes `NAME=VALUE`"));
        Ok(Self { given: given.collect::<Result<_>>()?, environment, of_file: HashSet::new() })
    }

    /// Records the variables in `text`, which is not a script.
    pub(super) fn declare(&mut self, text: &str) {
        self.of_file.extend(references(text).map(|it| it.name.to_owned()));
    }

    pub(super) fn environment(&self, name: &str) -> Option<String> {
        (self.environment)(name).filter(|it| !it.is_empty())
    }

    /// The names of `--var` that `text` never refers to.
    pub(super) fn unused_in(&self, text: &str) -> BTreeSet<&'a str> {
        let used: HashSet<_> = references(text).map(|it| it.name).collect();
        self.given.keys().copied().filter(|name| !used.contains(name)).collect()
    }

    /// The error is the reason why the text has no value.
    pub(super) fn expand(&self, text: &str) -> Result<String, String> {
        replace(text, |reference| self.value(reference).map(Some))
    }

    /// In a script, a variable is the shell's own, unless `--var` gives it or the rest of the file
    /// uses it too. The second value has the names that are left although the script never sets them.
    pub(super) fn expand_script(&self, text: &str) -> Result<(String, BTreeSet<String>), String> {
        let assigned = text.match_indices('=').map(|(at, _)| {
            text[..at].rsplit(|it| !is_name_character(it)).next().unwrap_or_default()
        });
        let (assigned, mut left): (HashSet<_>, _) = (assigned.collect(), BTreeSet::new());
        let script = replace(text, |reference| {
            let Reference { name, is_shell, .. } = *reference;
            let is_unset = !assigned.contains(name);
            if self.given.contains_key(name) || is_unset && self.of_file.contains(name) {
                return self.value(reference).map(Some);
            }
            if is_unset && is_shell && !name.contains(char::is_lowercase) {
                left.insert(name.to_owned());
            }
            Ok(None)
        });
        Ok((script?, left))
    }

    fn value(&self, reference: &Reference<'_>) -> Result<String, String> {
        let Reference { name, default, is_shell, .. } = *reference;
        if let Some(value) = self.given.get(name) {
            return Ok((*value).to_owned());
        }
        match is_shell.then(|| self.environment(name)).flatten() {
            Some(value) if is_secret(name, &value) => Err(format!(
                "the variable `{name}` may hold a secret, so only `--var` can give its value"
            )),
            Some(value) => Ok(value),
            None => default.map(str::to_owned).ok_or_else(|| {
                let sources = if is_shell { "in the environment or " } else { "" };
                format!("the variable `{name}` is not set {sources}with `--var`")
            }),
        }
    }
}

fn is_secret(name: &str, value: &str) -> bool {
    // `KMS_KEY` and `SSH_KEY` have the names of secrets, but are public.
    let is_public = value.parse::<Arn>().is_ok() || value.parse::<PublicKey>().is_ok();
    let has_secret_name =
        KeyContext::default().below(name).sensitivity(&value.into()) == Sensitivity::Secret;
    let is_ec2_id = |word: &str| {
        let (kind, digits) = word.split_once('-').unwrap_or_default();
        ["ami", "lt", "sg", "snap", "subnet", "vpc"].contains(&kind)
            && digits.chars().all(|it| it.is_ascii_hexdigit())
    };
    let mut words = value.split(|it: char| it.is_whitespace() || ",[]\"'".contains(it));
    let has_token = words.any(|it| !is_ec2_id(it) && redact(it, RedactionLevel::FreeText) != it);
    !is_public && (has_secret_name || has_token)
}
