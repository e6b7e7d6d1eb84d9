//! A Terraform value, any part of which may be unknown.

pub(crate) mod json;

use std::collections::{HashMap, HashSet};
use std::ops::Index;
use std::rc::Rc;

use keelyard_redact::{RedactionLevel, redact};
use serde_json::Number;

/// Roughly what the allocator adds to each string, list or map.
const ALLOCATION: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    List(Vec<Value>),
    /// The members keep the order in which they were written.
    Map(Vec<(String, Value)>),
    Unknown(Rc<UnknownCause>),
}

/// Why a value is not known.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct UnknownCause {
    /// The file and line, as in `main.tf:12`.
    pub(crate) location: String,
    /// A clause, as in "`module.vpc.id` is known only from the state".
    pub(crate) reason: String,
}

/// The conversions below return an unknown value unchanged, and a value of the wrong type too, so that the
/// check against the schema reports it.
impl Value {
    pub(crate) fn unknown(location: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Unknown(Rc::new(UnknownCause { location: location.into(), reason: reason.into() }))
    }

    /// Builds a map without the members that are null, `[]` or `{}`.
    pub(crate) fn map<K: Into<String>>(members: impl IntoIterator<Item = (K, Self)>) -> Self {
        let members = members.into_iter().filter(|(_, value)| !value.is_empty());
        Self::Map(members.map(|(key, value)| (key.into(), value)).collect())
    }

    /// Builds a map in which the last value of a repeated key wins, at the position of the first.
    pub(crate) fn object(members: Vec<(String, Self)>) -> Self {
        let mut keys = HashSet::with_capacity(members.len());
        if members.iter().all(|(key, _)| keys.insert(key)) {
            return Self::Map(members);
        }
        let (mut positions, mut unique) = (HashMap::new(), Vec::new());
        for (key, value) in members {
            let position = *positions.entry(key.clone()).or_insert(unique.len());
            match unique.get_mut(position) {
                Some(member) => *member = (key, value),
                None => unique.push((key, value)),
            }
        }
        Self::Map(unique)
    }

    /// Merges maps as Terraform's `merge` does. A value that is neither a map nor `Null` is the result.
    pub(crate) fn merged(maps: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Vec::new();
        for map in maps {
            if !matches!(map, Self::Map(_) | Self::Null) {
                return map;
            }
            all.extend(map.members());
        }
        Self::object(all)
    }

    /// Roughly the bytes of memory that a copy takes. An unknown value counts with its cause, which is
    /// printed for each copy.
    pub(crate) fn size(&self) -> usize {
        let member = |(key, value): &(String, Self)| {
            size_of::<String>() + ALLOCATION + key.len() + value.size()
        };
        let contents = match self {
            Self::Null | Self::Bool(_) | Self::Number(_) => return size_of::<Self>(),
            Self::String(text) => text.len(),
            Self::List(items) => items.iter().map(Self::size).sum(),
            Self::Map(members) => members.iter().map(member).sum(),
            Self::Unknown(cause) => cause.location.len() + cause.reason.len(),
        };
        size_of::<Self>() + ALLOCATION + contents
    }

    /// The number of values in this one, itself included.
    pub(crate) fn count(&self) -> usize {
        1 + match self {
            Self::List(items) => items.iter().map(Self::count).sum(),
            Self::Map(members) => members.iter().map(|(_, value)| value.count()).sum(),
            _ => 0,
        }
    }

    /// How deeply lists and maps are nested. A scalar has depth 1.
    pub(crate) fn depth(&self) -> usize {
        let deepest = match self {
            Self::List(items) => items.iter().map(Self::depth).max(),
            Self::Map(members) => members.iter().map(|(_, value)| value.depth()).max(),
            _ => None,
        };
        1 + deepest.unwrap_or(0)
    }

    /// The type as a message names it.
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Unknown(_) => "an unknown value",
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::List(items) => items.is_empty(),
            Self::Map(members) => members.is_empty(),
            _ => false,
        }
    }

    /// The cause of the first unknown value, at any depth.
    pub(crate) fn first_unknown(&self) -> Option<&Rc<UnknownCause>> {
        match self {
            Self::Unknown(cause) => Some(cause),
            Self::List(items) => items.iter().find_map(Self::first_unknown),
            Self::Map(members) => members.iter().find_map(|(_, value)| value.first_unknown()),
            _ => None,
        }
    }

    /// Whether a string at any depth contains a secret that the redactor knows.
    pub(crate) fn contains_secret(&self) -> bool {
        match self {
            Self::String(text) => redact(text, RedactionLevel::Name) != *text,
            Self::List(items) => items.iter().any(Self::contains_secret),
            Self::Map(members) => members.iter().any(|(_, value)| value.contains_secret()),
            _ => false,
        }
    }

    /// Converts a string, a number or a boolean to a string, as Terraform does.
    pub(crate) fn string(&self) -> Option<String> {
        match self {
            Self::String(text) => Some(text.clone()),
            Self::Number(number) => Some(number.to_string()),
            Self::Bool(boolean) => Some(boolean.to_string()),
            _ => None,
        }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// Whether the value converts to the string `text`.
    pub(crate) fn is(&self, text: &str) -> bool {
        match self {
            Self::String(own) => own == text,
            other => other.string().is_some_and(|own| own == text),
        }
    }

    /// A copy of the member `key`, or `Null` if there is none. A member of an unknown value is unknown.
    pub(crate) fn get(&self, key: &str) -> Self {
        self[key].clone()
    }

    /// Moves the member `key` out, and leaves `Null` in its place.
    pub(crate) fn take(&mut self, key: &str) -> Self {
        let Self::Map(members) = self else { return Self::Null };
        members.iter_mut().find(|(it, _)| it == key).map(|(_, value)| std::mem::take(value)).into()
    }

    /// Unwraps an optional input. The modules take such an input as a list of at most one item, and their
    /// older versions as a plain value. An empty string counts as unset.
    pub(crate) fn first(self) -> Self {
        match self {
            Self::List(items) => items.into_iter().next().unwrap_or_default(),
            other => other,
        }
        .unless("")
    }

    pub(crate) fn or(self, default: impl Into<Self>) -> Self {
        if self == Self::Null { default.into() } else { self }
    }

    /// Returns `live`, which comes from the state, in place of a value that has an unknown part.
    pub(crate) fn or_live(self, live: &Self) -> Self {
        if self.first_unknown().is_some() && !live.is_empty() { live.clone() } else { self }
    }

    /// Drops the members of a map that are `Null`, as a provider does with tags and labels.
    pub(crate) fn without_nulls(mut self) -> Self {
        if let Self::Map(members) = &mut self {
            members.retain(|(_, value)| *value != Self::Null);
        }
        self
    }

    /// Returns `Null` if the value equals `default`, since a default need not be written.
    pub(crate) fn unless(self, default: &str) -> Self {
        if self.is(default) { Self::Null } else { self }
    }

    /// Applies `convert` if the value is a string, a number or a boolean.
    pub(crate) fn with_string<T: Into<Self>>(self, convert: impl FnOnce(&str) -> T) -> Self {
        self.string().map_or(self, |text| convert(&text).into())
    }

    /// Applies `convert` if the value is not `Null` and has no unknown part.
    pub(crate) fn when_known<T: Into<Self>>(self, convert: impl FnOnce(Self) -> T) -> Self {
        match self.first_unknown() {
            Some(cause) => Self::Unknown(Rc::clone(cause)),
            None if self == Self::Null => self,
            None => convert(self).into(),
        }
    }

    /// Converts each item of a list, and drops the items that become `Null`.
    pub(crate) fn each(self, convert: impl FnMut(Self) -> Self) -> Self {
        let Self::List(items) = self else { return self };
        Self::List(items.into_iter().map(convert).filter(|it| *it != Self::Null).collect())
    }

    /// Converts each member of a map.
    pub(crate) fn each_member(self, mut convert: impl FnMut(&str, Self) -> Self) -> Self {
        let Self::Map(members) = self else { return self };
        Self::Map(
            members.into_iter().map(|(key, value)| (key.clone(), convert(&key, value))).collect(),
        )
    }

    /// The items of a list. `Null` has none, and any other value is its own only item.
    pub(crate) fn items(self) -> Vec<Self> {
        match self {
            Self::List(items) => items,
            Self::Null => Vec::new(),
            other => vec![other],
        }
    }

    /// The members of a map. Any other value has none.
    pub(crate) fn as_members(&self) -> &[(String, Self)] {
        if let Self::Map(members) = self { members } else { &[] }
    }

    /// Like [`Self::as_members`], but by value.
    pub(crate) fn members(self) -> Vec<(String, Self)> {
        if let Self::Map(members) = self { members } else { Vec::new() }
    }
}

/// Borrows what [`Value::get`] copies.
impl Index<&str> for Value {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        match self {
            Self::Map(members) => {
                members.iter().find(|(it, _)| it == key).map_or(&Self::Null, |(_, value)| value)
            }
            Self::Unknown(_) => self,
            _ => &Self::Null,
        }
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(boolean) => Self::Bool(boolean),
            Json::Number(number) => Self::Number(number),
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(members) => {
                Self::Map(members.into_iter().map(|(key, value)| (key, value.into())).collect())
            }
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<bool> for Value {
    fn from(boolean: bool) -> Self {
        Self::Bool(boolean)
    }
}

impl From<i32> for Value {
    fn from(number: i32) -> Self {
        Self::Number(number.into())
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(T::into).collect())
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map(T::into).unwrap_or_default()
    }
}
