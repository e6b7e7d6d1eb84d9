//! A place in a chart's values, written as in Helm's `--set`.

use std::fmt;

use serde_json::{Value, json};

use crate::Diagnostics;
use crate::read::{Setting, parsed};
use crate::shape::Shape;
use crate::yaml::Node;

const MAX_STEPS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValuePath(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Key(String),
    Index(u8),
}

impl ValuePath {
    pub fn parse(text: &str) -> Option<Self> {
        let mut steps = Vec::new();
        for part in text.replace(r"\.", "\0").split('.') {
            let mut pieces = part.split('[');
            let key = pieces.next().filter(|it| !it.is_empty() && !it.contains([']', '\\']))?;
            steps.push(Step::Key(key.replace('\0', ".")));
            for index in pieces {
                steps.push(Step::Index(index.strip_suffix(']')?.parse().ok()?));
            }
        }
        (steps.len() <= MAX_STEPS && !text.contains(char::is_control)).then_some(Self(steps))
    }

    /// The value here in `values`, unless it is missing or null.
    pub fn get<'a>(&self, values: &'a Value) -> Option<&'a Value> {
        let found = self.0.iter().try_fold(values, |outer, step| match step {
            Step::Key(key) => outer.get(key),
            Step::Index(index) => outer.get(usize::from(*index)),
        });
        found.filter(|it| !it.is_null())
    }

    /// Puts `value` here in `values`, in place of anything that is in its way.
    pub fn set(&self, values: &mut Value, value: Value) {
        let place = self.0.iter().fold(values, |outer, step| match step {
            Step::Key(key) => {
                if !outer.is_object() {
                    *outer = json!({});
                }
                &mut outer[key]
            }
            Step::Index(index) => {
                let index = usize::from(*index);
                let mut items = outer.as_array_mut().map(std::mem::take).unwrap_or_default();
                items.resize(items.len().max(index + 1), Value::Null);
                *outer = items.into();
                &mut outer[index]
            }
        });
        *place = value;
    }

    /// Removes this value from `values`. A list is one value, so all of a list that holds it goes.
    pub fn remove(&self, values: &mut Value) {
        let keys: Vec<_> = self.keys().collect();
        let Some((last, outer)) = keys.split_last() else { return };
        let map = outer.iter().try_fold(values, |map, key| map.get_mut(key));
        map.and_then(Value::as_object_mut).and_then(|it| it.shift_remove(*last));
    }

    /// The keys that lead here, up to the first list.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map_while(|step| if let Step::Key(key) = step { Some(&**key) } else { None })
    }

    /// Whether this is `outer`, or a place inside it.
    pub fn is_within(&self, outer: &Self) -> bool {
        self.0.starts_with(&outer.0)
    }
}

impl Setting for ValuePath {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, |text| {
            Self::parse(text).ok_or(
                r"write keys with dots between them, such as `db.password` or `env[0].value`; a dot in a key is `\.`",
            )
        })
    }

    fn shape() -> Shape {
        Shape::Text("a path in a chart's values")
    }
}

impl fmt::Display for ValuePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Key(key) => {
                let dot = if position == 0 { "" } else { "." };
                write!(formatter, "{dot}{}", key.replace('.', r"\."))
            }
            Step::Index(index) => write!(formatter, "[{index}]"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_reaches_through_maps_and_lists() {
        let mut values = json!({"env": [{"name": "A"}], "db": "inline"});
        for text in [r"annotations.example\.com/role", "env[0].value", "db.password", "args[1]"] {
            let path = ValuePath::parse(text).unwrap();
            path.set(&mut values, json!("x"));
            assert_eq!((path.to_string().as_str(), path.get(&values)), (text, Some(&json!("x"))));
        }
        let expected = json!({
            "env": [{"name": "A", "value": "x"}],
            "db": {"password": "x"},
            "annotations": {"example.com/role": "x"},
            "args": [null, "x"],
        });
        assert_eq!(values, expected);

        for text in ["env[0].value", "db.password", "args[1]", "annotations", "absent.key"] {
            ValuePath::parse(text).unwrap().remove(&mut values);
        }
        assert_eq!(values, json!({"db": {}}));
    }

    #[test]
    fn a_malformed_path_is_refused() {
        for text in
            ["", "a.", ".a", "a..b", "a[", "a[x]", "a[0]b", "a[-1]", "a[256]", "[0]", r"a\b"]
        {
            assert_eq!(ValuePath::parse(text), None, "{text}");
        }
    }
}
