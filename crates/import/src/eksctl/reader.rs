//! Reads the keys of a config file. Each method that returns a key's value marks the key as read,
//! and `leftovers` reports all the others. Ask for a value only in order to use it.

use std::cell::RefCell;
use std::fmt::Display;
use std::path::Path;

use keelyard_redact::{KeyContext, remember_from_text, remember_from_values};
use keelyard_spec::{path_name, yaml};
use serde_json::Value as Json;

use super::tree::{self, Content, Node, State};
use super::variables::{Variables, references};
use crate::Budget;
use crate::value::Value;

pub(super) struct Reader<'a> {
    pub(super) path: &'a Path,
    pub(super) variables: Variables<'a>,
    pub(super) budget: &'a Budget,
    /// Each note with its line.
    pub(super) notes: RefCell<Vec<(usize, String)>>,
}

impl Reader<'_> {
    pub(super) fn key<'a>(&'a self, node: &'a Node) -> Key<'a> {
        Key { reader: self, node: Some(node), nearest: node }
    }

    fn location(&self, node: &Node) -> String {
        format!("{}:{}", path_name(self.path), node.line)
    }

    pub(super) fn note(&self, node: &Node, text: impl Display) {
        self.notes.borrow_mut().push((node.line, format!("{}: {text}", self.location(node))));
    }
}

/// A key of the config file, which may be absent.
#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    pub(super) reader: &'a Reader<'a>,
    node: Option<&'a Node>,
    /// The node itself, or else the nearest one above it.
    nearest: &'a Node,
}

impl<'a> Key<'a> {
    fn mark(self, state: State) {
        self.node.inspect(|node| node.mark(state));
    }

    fn child(self, node: Option<&'a Node>) -> Self {
        Self { node, nearest: node.unwrap_or(self.nearest), ..self }
    }

    fn content(self) -> &'a Content {
        self.node.map_or(&Content::Null, |node| &node.content)
    }

    /// The key at `path`, whose parts are joined by dots.
    pub(super) fn get(self, path: &str) -> Self {
        path.split('.').fold(self, |key, name| {
            if matches!(key.content(), Content::Map(_)) {
                key.mark(State::Opened);
            }
            key.child(key.node.and_then(|node| node.member(name)))
        })
    }

    /// This key if it is set, and otherwise its other spelling.
    pub(super) fn or(self, other: Self) -> Self {
        if other.is_set() && !self.is_set() { other } else { self }
    }

    pub(super) fn is_set(self) -> bool {
        self.node.is_some_and(|node| !node.is_empty())
    }

    /// The text as it is written. The key is not marked as read.
    pub(super) fn raw(self) -> Option<&'a str> {
        self.node?.text()
    }

    /// The text with its variables replaced. The key is not marked as read.
    pub(super) fn peek(self) -> Option<String> {
        self.expand(self.raw().filter(|it| !it.is_empty())?).ok()
    }

    fn expand(self, text: &str) -> Result<String, String> {
        let text = self.reader.variables.expand(text)?;
        self.reader.budget.charge(text.len()).map_err(|error| error.to_string())?;
        remember_from_text(&text);
        Ok(text)
    }

    /// Accounts for a key that needs no setting and no note.
    pub(super) fn ignore(self) {
        self.mark(State::Read);
    }

    /// Says how the key's meaning changes. `note` follows the key's name.
    pub(super) fn note(self, note: impl Display) {
        self.reader.note(self.nearest, format_args!("`{}` {note}", self.nearest.path));
    }

    /// Leaves the key out, and says why.
    pub(super) fn skip(self, reason: impl Display) {
        if self.is_set() {
            self.mark(State::Read);
            self.note(format_args!("is not imported: {reason}"));
        }
    }

    /// A `!missing` in place of this key's value.
    pub(super) fn missing(self, reason: impl Into<String>) -> Value {
        self.mark(State::Read);
        self.lacking(reason)
    }

    /// A `!missing` for something that this key does not say.
    pub(super) fn lacking(self, reason: impl Into<String>) -> Value {
        Value::unknown(self.reader.location(self.nearest), reason)
    }

    fn mistyped(self, expected: &str) -> Value {
        self.missing(format!("`{}` must be {expected}", self.nearest.path))
    }

    /// A string, or `Null` if the key is not set.
    pub(super) fn value(self) -> Value {
        self.mark(State::Read);
        match self.raw().map(|text| self.expand(text)) {
            _ if !self.is_set() => Value::Null,
            Some(Ok(text)) => text.into(),
            Some(Err(reason)) => self.missing(reason),
            None => self.mistyped("a single value"),
        }
    }

    /// Like [`Self::value`], for a key that this map must have.
    pub(super) fn required(self, name: &str) -> Value {
        let key = self.get(name);
        key.value().or(key.missing(format!("`{name}` is not set")))
    }

    pub(super) fn number(self) -> Value {
        self.value().with_string(|text| match text.trim().parse::<u32>() {
            Ok(number) => Value::Number(number.into()),
            Err(_) => self.mistyped("a whole number"),
        })
    }

    pub(super) fn boolean(self) -> Value {
        self.value().with_string(|text| {
            yaml::boolean(text).map_or_else(|| self.mistyped("`true` or `false`"), Value::Bool)
        })
    }

    /// A value that decides what else is written has no place for a `!missing`, so it gets a note.
    fn known(self, value: Value) -> Value {
        let Some(cause) = value.first_unknown() else { return value };
        self.skip(&cause.reason);
        Value::Null
    }

    pub(super) fn text(self) -> Option<String> {
        self.known(self.value()).string()
    }

    pub(super) fn flag(self) -> Option<bool> {
        self.known(self.boolean()).string().map(|text| text == "true")
    }

    pub(super) fn is_true(self) -> bool {
        self.flag() == Some(true)
    }

    /// The items of a list. Any other value is its own only item, unless a variable gives a list.
    pub(super) fn items(self) -> Vec<Self> {
        match self.content() {
            _ if !self.is_set() => Vec::new(),
            Content::List(items) => {
                self.mark(State::Opened);
                items.iter().map(|it| self.child(Some(it))).filter(|it| it.is_set()).collect()
            }
            Content::Scalar { text, .. } if references(text).next().is_some() => {
                let list = self.peek().filter(|it| it.starts_with('['));
                list.and_then(|it| self.parse(&it)).map_or_else(|| vec![self], Self::items)
            }
            _ => vec![self],
        }
    }

    pub(super) fn values(self) -> Vec<Value> {
        self.items().into_iter().map(Self::value).collect()
    }

    /// The members of a map, by their names as written.
    pub(super) fn members(self) -> Vec<(&'a str, Self)> {
        let Content::Map(members) = self.content() else { return Vec::new() };
        self.mark(State::Opened);
        members.iter().map(|(name, node)| (name.as_str(), self.child(Some(node)))).collect()
    }

    /// Converts the members of a map whose names the user chooses.
    pub(super) fn each(self, convert: impl Fn(Self) -> Value) -> Vec<(String, Value)> {
        let each = self.members().into_iter().map(|(name, key)| match self.expand(name) {
            Ok(name) => (name, convert(key)),
            Err(reason) => (name.to_owned(), key.missing(reason)),
        });
        Value::object(each.collect()).members()
    }

    /// A map of labels or tags.
    pub(super) fn text_map(self) -> Vec<(String, Value)> {
        self.each(|key| key.value().or(""))
    }

    /// A document that has no schema, such as a policy.
    pub(super) fn document(self) -> Value {
        let value = match self.content() {
            Content::Null => Value::Null,
            Content::Scalar { is_plain: true, .. } => self.value().with_string(typed),
            Content::Scalar { .. } => self.value().or(""),
            Content::List(items) => {
                Value::List(items.iter().map(|it| self.child(Some(it)).document()).collect())
            }
            Content::Map(_) => Value::Map(self.each(Self::document)),
        };
        self.mark(State::Read);
        value
    }

    /// Like [`Self::document`], for values that may have passwords. `Draft` conceals those.
    pub(super) fn settings(self) -> Value {
        let value = self.document();
        remember_from_values(&strings(&value), KeyContext::default(), false);
        value
    }

    /// The YAML or JSON document that this key holds as text. Its keys are accounted for one by one.
    pub(super) fn embedded(self) -> Option<Self> {
        let Some(text) = self.raw().filter(|it| !it.is_empty()) else { return Some(self) };
        let is_one_variable = references(text).any(|it| it.range.len() == text.trim().len());
        if is_one_variable { self.parse(&self.peek()?) } else { self.parse(text) }
    }

    fn parse(self, text: &str) -> Option<Self> {
        let node = self.node?;
        let documents = tree::documents(text, Some(node), self.reader.budget).ok()?;
        let [document] = <[Node; 1]>::try_from(documents).ok()?;
        document.text().is_none().then(|| {
            self.mark(State::Opened);
            self.child(Some(node.embedded.get_or_init(|| document.into())))
        })
    }

    pub(super) fn script(self) -> Value {
        let Some(text) = self.raw() else { return self.value() };
        self.mark(State::Read);
        match self.reader.variables.expand_script(text) {
            Ok((script, left)) => {
                if !left.is_empty() {
                    self.note(format_args!(
                        "leaves `{}` to the node's shell; to fill in a variable now, pass `--var`",
                        Vec::from_iter(left).join("`, `")
                    ));
                }
                remember_from_text(&script);
                self.reader.budget.charge(script.len()).map_or(Value::Null, |()| script.into())
            }
            Err(reason) => self.missing(reason),
        }
    }
}

/// A number that JSON would spell differently stays text, such as an account ID with leading zeros.
fn typed(text: &str) -> Value {
    let number = text.parse::<serde_json::Number>().ok().filter(|it| it.to_string() == text);
    yaml::boolean(text).map(Value::Bool).or(number.map(Value::Number)).unwrap_or(text.into())
}

/// The strings of `value` in their places.
fn strings(value: &Value) -> Json {
    match value {
        Value::String(text) => text.as_str().into(),
        Value::List(items) => items.iter().map(strings).collect(),
        Value::Map(members) => members.iter().map(|(key, it)| (key.clone(), strings(it))).collect(),
        _ => Json::Null,
    }
}
