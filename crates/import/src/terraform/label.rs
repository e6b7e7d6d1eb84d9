//! Computes the outputs of `cloudposse/label/null`, which names most resources in Cloud Posse's modules.

use std::collections::HashSet;

use super::convert::{self, EvalError, EvalResult, boolean, string, strings};
use super::functions::{self, MAX_GROWTH, Search};
use super::version::{Version, v};
use crate::budget::Budget;
use crate::value::Value;

const PARTS: [&str; 6] = ["namespace", "tenant", "environment", "stage", "name", "attributes"];
const DEFAULT_ORDER: [&str; 5] = ["namespace", "environment", "stage", "name", "attributes"];
const DEFAULT_PATTERN: &str = "/[^-a-zA-Z0-9]/";
/// How many characters of a shortened ID are reserved for the hash of the full one.
const HASH_LENGTH: usize = 5;
/// Each of these arguments overrides the value in `context`, unless the argument is null. A module before
/// the given version has no such argument, and drops it from the context.
const OVERRIDABLE: [(&str, Version); 12] = [
    ("enabled", Version::OLDEST),
    ("namespace", Version::OLDEST),
    ("tenant", v(0, 25, 0)),
    ("environment", Version::OLDEST),
    ("stage", Version::OLDEST),
    ("name", Version::OLDEST),
    ("delimiter", Version::OLDEST),
    ("label_order", Version::OLDEST),
    ("regex_replace_chars", Version::OLDEST),
    ("id_length_limit", v(0, 19, 0)),
    ("label_key_case", v(0, 23, 0)),
    ("label_value_case", v(0, 23, 0)),
];
/// Each of these arguments is merged into the map in `context`.
const MERGED: [&str; 3] = ["tags", "additional_tag_map", "descriptor_formats"];

/// A call of the label module, represented by its `context` output, from which all other outputs follow.
pub(crate) struct Label<'a> {
    pub(super) context: Value,
    pub(super) budget: &'a Budget,
}

impl<'a> Label<'a> {
    pub(crate) fn new(
        version: Version,
        argument: impl Fn(&str) -> Value,
        budget: &'a Budget,
    ) -> Self {
        let fits = |value: &Value| budget.require(value.size(), MAX_GROWTH).is_ok();
        let argument = |name| Value::from(Some(argument(name)).filter(fits));
        let outer = argument("context");
        let both = |name| [outer.get(name), argument(name)];
        let mut context = Vec::from(OVERRIDABLE.map(|(name, since)| {
            let [inherited, own] = both(name);
            let value = own.or(inherited).or((name == "enabled").then_some(true));
            (name, (version >= since).then_some(value).into())
        }));

        let mut attributes = both("attributes").map(Value::items);
        if version < v(0, 22, 1) {
            attributes.reverse();
        }
        let attributes = Value::List(convert::distinct(&attributes.concat()));
        context.push(("attributes", attributes.each(|it| it.unless(""))));
        context.extend(MERGED.map(|name| (name, Value::merged(both(name)))));
        // In a chain of labels, the first label that sets `labels_as_tags` decides it for the rest.
        let [inherited, own] = both("labels_as_tags");
        let is_unset = inherited == Value::Null || inherited == vec!["unset"].into();
        let chosen = (version >= v(0, 25, 0)).then_some(if is_unset { own } else { inherited });
        context.push(("labels_as_tags", Value::from(chosen).or(vec!["default"])));
        let context = context.into_iter().map(|(name, value)| (name.to_owned(), value));
        Self { context: Value::Map(context.collect()), budget }
    }

    /// The label that a module derives from this one to name a resource.
    pub(crate) fn with_attributes(&self, attributes: &Value) -> Self {
        let argument = |name: &str| match name {
            "context" => self.context.clone(),
            "attributes" => attributes.clone(),
            _ => Value::Null,
        };
        Self::new(Version::NEWEST, argument, self.budget)
    }

    /// An argument as it was given, either directly or in `context`.
    pub(crate) fn given(&self, name: &str) -> &Value {
        &self.context[name]
    }

    /// The tags of an enabled label. `location` is reported for those that are unknown.
    pub(crate) fn tags(&self, location: &str) -> Value {
        self.try_tags(location).unwrap_or_else(|error| error.at(location))
    }

    pub(super) fn output(&self, name: &str) -> EvalResult {
        let enabled = || boolean(&self.get("enabled")?);
        Ok(match name {
            "context" => self.budget.copy(&self.context)?,
            "enabled" => enabled()?.into(),
            "tags" if !enabled()? => Value::Map(Vec::new()),
            "attributes" if !enabled()? => Value::List(Vec::new()),
            "id" | "id_full" | "delimiter" if !enabled()? => "".into(),
            _ if PARTS.contains(&name) && !enabled()? => "".into(),
            "id" => self.id()?.into(),
            "id_full" => self.full_id()?.into(),
            "normalized_context" => {
                let members = self.context.as_members().iter();
                let members = members.map(|(key, _)| Ok((key.clone(), self.normalized(key)?)));
                Value::Map(members.collect::<EvalResult<_>>()?)
            }
            "tags_as_list_of_maps" => self.tags_as_list()?,
            "descriptors" => self.descriptors()?,
            _ => self.normalized(name)?,
        })
    }

    /// The value that the module uses for an argument.
    fn normalized(&self, name: &str) -> EvalResult {
        let given = self.get(name)?;
        Ok(match name {
            "tags" => self.try_tags("the label module")?,
            "attributes" => self.words(name)?.into(),
            _ if PARTS.contains(&name) => self.part(name)?.into(),
            "delimiter" => given.or("-"),
            "label_order" if given.is_empty() => DEFAULT_ORDER.to_vec().into(),
            "regex_replace_chars" => given.unless("").or(DEFAULT_PATTERN),
            "id_length_limit" => given.or(0),
            "label_key_case" => given.or("title"),
            "label_value_case" => given.or("lower"),
            "labels_as_tags" if strings(&given)?.iter().any(|it| it == "default") => {
                convert::set(&PARTS.map(Value::from))
            }
            _ if given == Value::Null => {
                return Err(EvalError::Invalid(format!("a label has no output `{name}`")));
            }
            _ => given,
        })
    }

    fn get(&self, name: &str) -> EvalResult {
        Ok(self.budget.copy(&self.context[name])?)
    }

    fn setting(&self, name: &str) -> EvalResult<String> {
        string(&self.normalized(name)?)
    }

    /// Removes the characters that `regex_replace_chars` matches.
    fn clean(&self, words: &mut [String]) -> EvalResult<()> {
        let pattern = self.setting("regex_replace_chars")?;
        // Compiling the usual pattern for each part of each label would exhaust the budget.
        let search = (pattern != DEFAULT_PATTERN && !words.is_empty())
            .then(|| Search::new(&pattern, self.budget))
            .transpose()?;
        for word in words {
            match &search {
                Some(search) => *word = search.replace(word, "", self.budget)?,
                None => word.retain(|it| it.is_ascii_alphanumeric() || it == '-'),
            }
        }
        Ok(())
    }

    fn words(&self, part: &str) -> EvalResult<Vec<String>> {
        let case = self.setting("label_value_case")?;
        let (mut words, mut seen) = (strings(&self.get(part)?.items().into())?, HashSet::new());
        self.clean(&mut words)?;
        let words = words.iter().map(|it| in_case(it, &case));
        Ok(words.filter(|it| !it.is_empty() && seen.insert(it.clone())).collect())
    }

    fn part(&self, name: &str) -> EvalResult<String> {
        if !PARTS.contains(&name) {
            return Err(EvalError::Invalid(format!("a label has no part `{name}`")));
        }
        Ok(self.budget.join(&self.words(name)?, &self.setting("delimiter")?)?)
    }

    fn parts(&self, names: &Value) -> EvalResult<Vec<String>> {
        strings(names)?.iter().map(|it| self.part(it)).collect()
    }

    fn full_id(&self) -> EvalResult<String> {
        let mut parts = self.parts(&self.normalized("label_order")?)?;
        parts.retain(|it| !it.is_empty());
        Ok(self.budget.join(&parts, &self.setting("delimiter")?)?)
    }

    fn id(&self) -> EvalResult<String> {
        let (id, limit) =
            (self.full_id()?, convert::integer(&self.normalized("id_length_limit")?)?);
        if !(1..id.chars().count()).contains(&limit) {
            return Ok(id);
        }
        let delimiter = self.setting("delimiter")?;
        let room = limit.saturating_sub(HASH_LENGTH + delimiter.chars().count());
        let mut start: String = id.chars().take(room).collect();
        if room > 0 && !start.ends_with(&delimiter) {
            start += &delimiter;
        }
        // The letters are for patterns that remove the digits.
        let hash = functions::md5_hex(id.as_bytes()) + "qrstuvwxyz";
        let mut hash = [in_case(&hash, &self.setting("label_value_case")?)];
        self.clean(&mut hash)?;
        Ok(start.chars().chain(hash[0].chars()).take(limit).collect())
    }

    fn try_tags(&self, location: &str) -> EvalResult {
        let chosen = strings(&self.normalized("labels_as_tags")?)?;
        let case = self.setting("label_key_case")?;
        let parts = PARTS.into_iter().filter(|part| chosen.iter().any(|it| it == part));
        let generated = parts.map(|part| {
            let value = if part == "name" { self.id() } else { self.part(part) };
            (in_case(part, &case), value.map_or_else(|it| it.at(location), Value::from).unless(""))
        });
        Ok(Value::merged([Value::map(generated), self.get("tags")?]))
    }

    fn tags_as_list(&self) -> EvalResult {
        let tags = self.normalized("tags")?;
        let maps = convert::sorted(convert::map(&tags)?).into_iter().map(|(key, value)| {
            let tag = Value::map([("key", key.as_str().into()), ("value", value.clone())]);
            Ok(Value::merged([tag, self.get("additional_tag_map")?]))
        });
        maps.collect::<EvalResult<_>>().map(Value::List)
    }

    fn descriptors(&self) -> EvalResult {
        let descriptors =
            convert::map(&self.context["descriptor_formats"])?.iter().map(|(name, it)| {
                let parts = Value::from(self.parts(&it["labels"])?).items();
                let text = functions::format(
                    &string(&it["format"])?,
                    &Vec::from_iter(&parts),
                    self.budget,
                )?;
                Ok((name.clone(), text.into()))
            });
        descriptors.collect::<EvalResult<_>>().map(Value::Map)
    }
}

fn in_case(word: &str, case: &str) -> String {
    match case {
        "none" => word.to_owned(),
        "upper" => word.to_uppercase(),
        "title" => functions::title(&word.to_lowercase()),
        _ => word.to_lowercase(),
    }
}
