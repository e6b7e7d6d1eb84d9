//! Finds settings that their indentation has put under a chart's `values`, where Helm ignores them.

use crate::addons::Addons;
use crate::read::Section;
use crate::shape::{Key, Shape};
use crate::yaml::{Entry, Node, Value};
use crate::{Cluster, Diagnostic, Release, quoted, rules};

/// The top-level keys under which there are charts.
const WITH_CHARTS: [&str; 3] = ["addons", "charts", "ignition"];

impl Cluster {
    /// Warns of each top-level key, add-on and chart under `values`. Real charts have values with
    /// the same names, so the value must also have the shape of keelyard's setting.
    pub fn misindented_keys(&self, is_managed_addon: fn(&str) -> bool) -> Vec<Diagnostic> {
        let all_values = self.inline_values();
        if all_values.is_empty() {
            return Vec::new();
        }
        let mut search = Search {
            top: Self::keys(),
            addons: Addons::keys(),
            chart: Shape::Section(Release::keys()),
            is_managed_addon,
            found: Vec::new(),
        };
        for (chart, values) in all_values {
            search.visit(chart, values, 0);
        }
        search.found
    }

    /// Each `values` in the file, with the name of its chart.
    pub(crate) fn inline_values(&self) -> Vec<(&str, &Node)> {
        let mut all_values = Vec::new();
        for key in WITH_CHARTS {
            self.document.root.get(key).inspect(|node| find_values(key, node, &mut all_values));
        }
        all_values
    }
}

/// Collects each `values` below `node`, with the name of its chart.
fn find_values<'a>(name: &'a str, node: &'a Node, found: &mut Vec<(&'a str, &'a Node)>) {
    for entry in node.entries() {
        match &**entry.key {
            "values" => found.push((name, &entry.node)),
            "valuesFrom" | "inlinePolicy" => {}
            key => find_values(key, &entry.node, found),
        }
    }
}

struct Search {
    top: Vec<Key>,
    addons: Vec<Key>,
    chart: Shape,
    is_managed_addon: fn(&str) -> bool,
    found: Vec<Diagnostic>,
}

impl Search {
    fn visit(&mut self, chart: &str, values: &Node, depth: usize) {
        for Entry { key, node, .. } in values.entries() {
            let name: &str = key;
            let is_named = |it: &&Key| it.name == name && name != Key::ANY;
            // Deep in a chart's values, short names such as `api` are too common to mean anything.
            let top = self.top.iter().find(is_named).filter(|it| {
                (depth == 0 || WITH_CHARTS.contains(&name)) && is_distinctive(&it.shape, node)
            });
            // Some charts, such as that of Agones, keep their values under their own name.
            let is_other = |it: &&Key| it.name == Key::ANY && (self.is_managed_addon)(name);
            let addon = self
                .addons
                .iter()
                .find(is_named)
                .or_else(|| self.addons.iter().find(is_other))
                .filter(|_| name != chart);
            let (what, place) = if top.is_some_and(|it| fits(&it.shape, node)) {
                ("a top-level setting", "at the start of its line")
            } else if addon.is_some_and(|it| fits(&it.shape, node)) {
                ("an add-on", "directly under `addons`")
            } else if depth == 0 && node.get("chart").is_some() && fits(&self.chart, node) {
                ("a chart", "directly under `charts`")
            } else {
                self.visit(chart, node, depth + 1);
                continue;
            };
            let message = format!(
                "{} looks like {what}, but it is among the `values` of {}",
                quoted(name),
                quoted(chart)
            );
            self.found.push(
                Diagnostic::warning(rules::MISINDENTED_KEY, key.span, message)
                    .help(format!("unless the chart has such a value, put this key {place}")),
            );
        }
    }
}

/// Whether a value of this shape is unlikely in a chart. A text such as `name`, a map of texts such
/// as `tags`, and an empty value are common there.
fn is_distinctive(shape: &Shape, node: &Node) -> bool {
    let is_word = |item: &Node| item.text().is_some_and(|it| !it.contains(char::is_whitespace));
    match (shape, &node.value) {
        (Shape::Section(_), Value::Map(entries)) => !entries.is_empty(),
        (Shape::Map(each), Value::Map(entries)) => {
            matches!(**each, Shape::Section(_)) && !entries.is_empty()
        }
        (Shape::List(_), Value::List(items)) => !items.is_empty() && items.iter().all(is_word),
        _ => false,
    }
}

fn fits(shape: &Shape, node: &Node) -> bool {
    match (shape, &node.value) {
        (Shape::Any, _)
        | (_, Value::Null)
        | (Shape::Text(_) | Shape::Boolean | Shape::Count, Value::Scalar { .. }) => true,
        (Shape::Choice(words), Value::Scalar { text, .. }) => words.contains(&&**text),
        (Shape::Either(shapes), _) => shapes.iter().any(|it| fits(it, node)),
        (Shape::List(each), Value::List(items)) => items.iter().all(|it| fits(each, it)),
        (Shape::List(each), Value::Scalar { .. }) => fits(each, node),
        (Shape::Map(each), Value::Map(entries)) => entries.iter().all(|it| fits(each, &it.node)),
        (Shape::Section(keys), Value::Map(entries)) => entries.iter().all(|entry| {
            keys.iter().any(|key| key.name == &**entry.key && fits(&key.shape, &entry.node))
        }),
        _ => false,
    }
}
