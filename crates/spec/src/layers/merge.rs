//! Lays one file's settings over another's. Maps merge by key, and every other value replaces the
//! one below it.

use std::collections::HashMap;

use crate::shape::Shape;
use crate::yaml::{Entry, Node, Value};
use crate::{Diagnostic, Diagnostics, closest, quoted, rules};

pub(super) fn all(layers: &[Node], shape: &Shape, report: &mut Diagnostics) -> Option<Node> {
    layers.iter().fold(None, |below, layer| Some(merged(below.as_ref(), layer, shape, report)))
}

fn merged(below: Option<&Node>, above: &Node, shape: &Shape, report: &mut Diagnostics) -> Node {
    let own = match (&above.value, below) {
        (Value::Map(own), _) => own,
        // A key whose contents are commented out must not remove what it inherits. In a chart's
        // values, though, Helm gives null a meaning of its own.
        (Value::Null, Some(below)) if !matches!(shape, Shape::Any) => return below.clone(),
        _ => return above.clone(),
    };
    let inherited = below.filter(|_| !shape.is_single_value()).map_or(&[][..], Node::entries);
    let positions: HashMap<&str, _> = inherited.iter().map(|it| &**it.key).zip(0..).collect();
    let mut entries: Vec<_> = inherited.iter().cloned().map(Some).collect();
    for Entry { key, node, resets } in own.iter() {
        let position = positions.get(&***key).copied();
        if *resets && position.is_none() {
            report.push(nothing_to_reset(key, key.span, inherited));
        }
        let below = position.map(|it| &inherited[it].node).filter(|_| !resets);
        let entry = (!(*resets && node.is_null())).then(|| {
            let node = merged(below, node, shape.member(key), report);
            Entry { key: key.clone(), node, resets: false }
        });
        match position {
            Some(position) => entries[position] = entry,
            None => entries.push(entry),
        }
    }
    Node { value: Value::Map(entries.into_iter().flatten().collect()), span: above.span }
}

fn nothing_to_reset(key: &str, span: crate::Span, inherited: &[Entry]) -> Diagnostic {
    let help = match closest(key, inherited.iter().map(|it| &**it.key)) {
        Some(meant) => format!("did you mean {}?", quoted(meant)),
        None => "remove the `!reset`, or extend a file that sets this key".to_owned(),
    };
    let message = format!("there is no inherited {} to reset", quoted(key));
    Diagnostic::warning(rules::NOTHING_TO_RESET, span, message).help(help)
}
