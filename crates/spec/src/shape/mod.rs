//! The shape of each setting. Error messages, the JSON Schema and the reference all come from it.

mod reference;
mod schema;
mod support;

pub use reference::reference;
pub use schema::schema;
pub(crate) use support::{Restriction, Support};

use crate::TargetKind;
use crate::read::Setting;

pub(crate) enum Shape {
    /// A single value, with the name of its type, such as "a duration".
    Text(&'static str),
    Boolean,
    Count,
    Choice(Vec<&'static str>),
    List(Box<Shape>),
    Map(Box<Shape>),
    Section(Vec<Key>),
    Either(Vec<Shape>),
    Any,
}

#[expect(clippy::struct_excessive_bools, reason = "each is an attribute of a setting")]
pub(crate) struct Key {
    pub(crate) name: &'static str,
    about: &'static str,
    pub(crate) shape: Shape,
    default: Option<&'static str>,
    required: bool,
    /// Whether the key turns something on even with no value after it, as `coredns:` does.
    pub(crate) is_set_by_null: bool,
    pub(crate) support: Support,
    /// Whether the value is a path, or a list of paths, relative to the file that states it.
    pub(crate) is_path: bool,
    /// Whether the key's section is one value, which a file replaces instead of merging with it.
    is_part_of_value: bool,
    /// The outermost shared type that brings this key into its section.
    shared_type: Option<SharedType>,
}

impl Key {
    /// The name that stands for every key that the section does not list.
    pub(crate) const ANY: &str = "NAME";

    pub(crate) fn of<T: Setting>(
        name: &'static str,
        about: &'static str,
        default: Option<&'static str>,
        support: Support,
    ) -> Self {
        let (shape, required) = (T::shape(), default.is_none() && T::absent().is_none());
        let is_set_by_null = T::IS_OPTIONAL && shape.is_selected_by_null();
        Self {
            name,
            about,
            shape,
            default,
            required,
            is_set_by_null,
            support,
            is_path: false,
            is_part_of_value: false,
            shared_type: None,
        }
    }

    pub(crate) fn path(self) -> Self {
        Self { is_path: true, ..self }
    }

    pub(crate) fn part_of_value(self) -> Self {
        Self { is_part_of_value: true, ..self }
    }

    /// The doc comment, followed by how the key's targets differ from the `inherited` ones.
    fn description(&self, inherited: &[TargetKind]) -> String {
        let mut sentences = vec![self.about.to_owned()];
        sentences.extend(self.support.notes(self.name, inherited));
        sentences.join(" ")
    }
}

/// A group of keys that several settings take, and that the reference describes only once.
#[derive(Clone, Copy)]
pub(crate) struct SharedType {
    pub(crate) title: &'static str,
    pub(crate) about: &'static str,
    pub(crate) own_keys: fn() -> Vec<Key>,
}

impl SharedType {
    /// The keys of this type, each marked as coming from it.
    pub(crate) fn keys(self) -> Vec<Key> {
        (self.own_keys)().into_iter().map(|key| Key { shared_type: Some(self), ..key }).collect()
    }
}

impl Shape {
    /// The key `name` of this section, or of the section among this setting's forms.
    pub(crate) fn key(&self, name: &str) -> Option<&Key> {
        match self {
            Self::Section(keys) => {
                [name, Key::ANY].iter().find_map(|name| keys.iter().find(|key| key.name == *name))
            }
            Self::Either(shapes) => shapes.iter().find_map(|it| it.key(name)),
            _ => None,
        }
    }

    /// The shape of this map's value at the key `name`. An unknown key takes any value.
    pub(crate) fn member(&self, name: &str) -> &Self {
        match self {
            Self::Map(each) => each,
            _ => self.key(name).map_or(&Self::Any, |key| &key.shape),
        }
    }

    /// The shape of this list's items.
    pub(crate) fn item(&self) -> &Self {
        match self {
            Self::List(each) => each,
            Self::Either(shapes) => {
                shapes.iter().find(|it| matches!(it, Self::List(_))).map_or(&Self::Any, Self::item)
            }
            _ => &Self::Any,
        }
    }

    /// Whether a key with no value stands for this section with its defaults.
    pub(crate) fn is_selected_by_null(&self) -> bool {
        matches!(self, Self::Section(_)) && !self.is_single_value()
    }

    /// Whether a map of this shape is one value, as `{env: NAME}` is.
    pub(crate) fn is_single_value(&self) -> bool {
        match self {
            Self::Section(keys) => keys.iter().any(|key| key.is_part_of_value),
            Self::Either(shapes) => shapes.iter().any(Self::is_single_value),
            _ => false,
        }
    }

    pub(crate) fn description(&self) -> String {
        match self {
            Self::Text(name) => (*name).to_owned(),
            Self::Boolean => "true or false".to_owned(),
            Self::Count => "a whole number".to_owned(),
            Self::Choice(words) => format!("`{}`", words.join("` or `")),
            Self::List(_) => "a list".to_owned(),
            Self::Map(_) | Self::Section(_) => "a map".to_owned(),
            Self::Either(shapes) => {
                shapes.iter().map(Self::description).collect::<Vec<_>>().join(" or ")
            }
            Self::Any => "any value".to_owned(),
        }
    }

    pub(crate) fn how_to_write(&self) -> String {
        match self {
            Self::Text(_) => {
                "write a single value, in quotes if it is empty or contains brackets or `: `".into()
            }
            Self::List(_) => "write `[first, second]`, or one `- item` on each line".into(),
            Self::Map(_) => "write `name: value` pairs, with a space after each colon".into(),
            Self::Section(keys) => {
                let names: Vec<_> = keys.iter().map(|key| key.name).collect();
                format!("write `key: value` pairs; the keys here are {}", names.join(", "))
            }
            _ => format!("write {}", self.description()),
        }
    }
}
