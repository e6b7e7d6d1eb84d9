//! Builds the tree from the parser's events, and limits its size and depth.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use super::{Entry, Node, Value};
use crate::budget::{BYTES_PER_NODE, Budget};
use crate::rules;
use crate::{Diagnostic, Diagnostics, Span, Spanned, quoted};

const MAX_DEPTH: usize = 64;
/// How much all the aliases of one file may add to it, as measured by [`Size::expanded_bytes`].
const MAX_ALIAS_EXPANSION: usize = 4 << 20;

/// The documents of `text` that are not empty. Returns `None` after an error that stops the parser.
pub(crate) fn documents(
    text: &str,
    budget: &mut Budget,
    report: &mut Diagnostics,
) -> Option<Vec<Node>> {
    Builder::default().build(text, budget, report)
}

/// Like [`documents`], for the cluster file or a file that it extends. `file` is its index.
pub(crate) fn layer(
    text: &str,
    file: usize,
    budget: &mut Budget,
    report: &mut Diagnostics,
) -> Option<Vec<Node>> {
    Builder { file, allows_reset: true, ..Builder::default() }.build(text, budget, report)
}

/// The size that a node would have with its aliases expanded.
#[derive(Clone, Copy)]
struct Size {
    nodes: usize,
    text_bytes: usize,
    depth: usize,
}

impl Size {
    const EMPTY_NODE: Self = Self { nodes: 1, text_bytes: 0, depth: 0 };

    /// About how many bytes it would take to write the node out as YAML.
    fn expanded_bytes(self) -> usize {
        16 * self.nodes + self.text_bytes
    }

    fn add_child(&mut self, child: Self) {
        self.nodes += child.nodes;
        self.text_bytes += child.text_bytes;
        self.depth = self.depth.max(child.depth);
    }
}

/// A list or a map whose end the parser has not reached.
struct OpenCollection {
    span: Span,
    anchor: usize,
    is_list: bool,
    children: Vec<Node>,
    size: Size,
}

#[derive(Default)]
struct Builder {
    file: usize,
    allows_reset: bool,
    /// The position of each key whose value has the tag `!reset`.
    reset_keys: HashSet<Span>,
    documents: Vec<Node>,
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, (Node, Size)>,
    alias_expansion: usize,
    /// Whether `import` has left a `!missing` value. Rules would only report noise about the file.
    has_placeholders: bool,
}

impl Builder {
    fn build(
        mut self,
        text: &str,
        budget: &mut Budget,
        report: &mut Diagnostics,
    ) -> Option<Vec<Node>> {
        let file = self.file;
        let outcome = budget.spend(text.len(), rules::TOO_LARGE, Span::whole_file(file));
        let outcome = outcome.and_then(|()| {
            Parser::new_from_str(text).try_for_each(|event| {
                let (event, span) = event.map_err(|error| syntax_error(&error, text, file))?;
                let span = Span::new(file, span.byte_range().unwrap_or_default());
                self.accept(event, span, budget, report)
            })
        });
        outcome.map_err(|diagnostic| report.push(diagnostic)).ok()?;
        (!self.has_placeholders).then_some(self.documents)
    }

    /// Notes the tag `!reset` on the value that starts at `span`.
    fn reset(&mut self, span: Span, has_anchor: bool, report: &mut Diagnostics) {
        let map = self.open.last().filter(|_| self.open.iter().all(|it| !it.is_list));
        let help = match map.and_then(|it| it.children.as_chunks::<2>().1.first()) {
            _ if has_anchor => {
                "an alias would lose it; write `!reset {<<: *NAME}` in the alias's place"
            }
            Some(key) if key.text() != Some("<<") => {
                self.reset_keys.insert(key.span);
                return;
            }
            _ => "put it after a key outside any list; a list replaces the inherited one",
        };
        report.push(
            Diagnostic::error(rules::SYNTAX, span, "`!reset` cannot be used here").help(help),
        );
    }

    fn accept(
        &mut self,
        event: Event<'_>,
        span: Span,
        budget: &mut Budget,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        if event.tag().is_some_and(|tag| tag.suffix() == "missing") {
            let message = "`keelyard import` could not determine this value";
            let help = "replace `!missing value` with the value";
            report.push(Diagnostic::error(rules::SYNTAX, span, message).help(help));
            self.has_placeholders = true;
        } else if self.allows_reset && event.tag().is_some_and(|tag| tag.suffix() == "reset") {
            self.reset(span, event.anchor_id().is_some(), report);
        } else if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
            report.push(
                Diagnostic::error(rules::SYNTAX, span, "YAML tags are not supported").help(
                    format!(
                        "put quotes around a value that starts with `{}`",
                        tag.original_handle()
                    ),
                ),
            );
        }
        let is_list = matches!(event, Event::SequenceStart { .. });
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                budget.spend(BYTES_PER_NODE, rules::TOO_LARGE, span)?;
                let node = Node { value: scalar(&value, style, tag.as_deref()), span };
                self.add(node, Size { text_bytes: value.len(), ..Size::EMPTY_NODE }, anchor_id);
            }
            Event::SequenceStart { anchor_id: anchor, .. }
            | Event::MappingStart { anchor_id: anchor, .. } => {
                budget.spend(BYTES_PER_NODE, rules::TOO_LARGE, span)?;
                self.check_depth(1, span)?;
                let (children, size) = (Vec::new(), Size::EMPTY_NODE);
                self.open.push(OpenCollection { span, anchor, is_list, children, size });
            }
            Event::SequenceEnd { .. } => self.close(|items, _| Value::List(items.into())),
            Event::MappingEnd { .. } => {
                self.close(|children, reset_keys| map(&children, reset_keys, report));
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, span, budget)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, build: impl FnOnce(Vec<Node>, &HashSet<Span>) -> Value) {
        let Some(OpenCollection { span, anchor, children, size, .. }) = self.open.pop() else {
            return;
        };
        // A block collection has no opening token, so it takes the span of its first child.
        let span = children.first().filter(|_| span.start == span.end).map_or(span, |it| it.span);
        let node = Node { value: build(children, &self.reset_keys), span };
        self.add(node, Size { depth: size.depth + 1, ..size }, anchor);
    }

    fn alias(&mut self, anchor: usize, span: Span, budget: &mut Budget) -> Result<(), Diagnostic> {
        let (node, size) = self.anchors.get(&anchor).cloned().ok_or_else(|| {
            Diagnostic::error(
                rules::SYNTAX,
                span,
                "this alias is inside the value that it refers to",
            )
            .help("move the alias out of the value that has its anchor")
        })?;
        self.check_depth(size.depth, span)?;
        self.alias_expansion += size.expanded_bytes();
        if self.alias_expansion > MAX_ALIAS_EXPANSION {
            let limit = MAX_ALIAS_EXPANSION >> 20;
            let message = format!("the aliases in this file expand to more than {limit} MiB");
            return Err(Diagnostic::error(rules::ALIAS_EXPLOSION, span, message)
                .help("use fewer aliases inside anchors"));
        }
        budget.spend(
            BYTES_PER_NODE * size.nodes + size.text_bytes,
            rules::ALIAS_EXPLOSION,
            span,
        )?;
        self.add(Node { span, ..node }, size, 0);
        Ok(())
    }

    fn check_depth(&self, added: usize, span: Span) -> Result<(), Diagnostic> {
        if self.open.len() + added > MAX_DEPTH { Err(too_deep(span)) } else { Ok(()) }
    }

    /// The parser gives the anchor 0 to a node that has none.
    fn add(&mut self, node: Node, size: Size, anchor: usize) {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), size));
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.size.add_child(size);
                parent.children.push(node);
            }
            None if node.is_null() => {}
            None => self.documents.push(node),
        }
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Value {
    let plain = matches!(style, ScalarStyle::Plain { .. })
        && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
    if plain && matches!(text, "" | "~" | "null" | "Null" | "NULL") {
        Value::Null
    } else {
        Value::Scalar { text: text.into(), plain }
    }
}

/// Pairs keys with values. A map's own keys override merged keys, and an earlier merge overrides a
/// later one.
fn map(children: &[Node], reset_keys: &HashSet<Span>, report: &mut Diagnostics) -> Value {
    let mut entries = Vec::new();
    let mut merged = Vec::new();
    let mut seen = HashMap::<Rc<str>, Span>::new();
    for [key, node] in children.as_chunks().0 {
        let Value::Scalar { text, plain } = &key.value else {
            let message = format!("expected a key, found {}", key.description());
            report.push(
                Diagnostic::error(rules::SYNTAX, key.span, message)
                    .help("put quotes around text such as `null` or `{{ name }}`"),
            );
            continue;
        };
        if *plain && &**text == "<<" {
            merge(node, &mut merged, report);
        } else if let Some(&first) = seen.get(text) {
            report.push(
                Diagnostic::error(
                    rules::DUPLICATE_KEY,
                    key.span,
                    format!("duplicate key {}", quoted(text)),
                )
                .related(first, "first set here")
                .help("remove one of the two"),
            );
        } else {
            seen.insert(text.clone(), key.span);
            let span = if node.text().is_some() { node.span } else { key.span };
            entries.push(Entry {
                key: Spanned { value: text.clone(), span: key.span },
                node: Node { value: node.value.clone(), span },
                resets: reset_keys.contains(&key.span),
            });
        }
    }
    merged.retain(|entry| seen.insert(entry.key.value.clone(), entry.key.span).is_none());
    entries.append(&mut merged);
    Value::Map(entries.into())
}

fn merge(node: &Node, merged: &mut Vec<Entry>, report: &mut Diagnostics) {
    match &node.value {
        Value::Map(entries) => merged.extend_from_slice(entries),
        Value::List(items) => items.iter().for_each(|item| merge(item, merged, report)),
        Value::Null | Value::Scalar { .. } => report.push(
            Diagnostic::error(
                rules::SYNTAX,
                node.span,
                format!("`<<` cannot merge {}", node.description()),
            )
            .help("give it the alias of a map, as in `<<: *defaults`"),
        ),
    }
}

fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(rules::TOO_DEEP, span, format!("nested more than {MAX_DEPTH} levels deep"))
        .help("look for brackets that are never closed")
}

fn syntax_error(error: &ScanError, text: &str, file: usize) -> Diagnostic {
    let start = error.marker().byte_offset().unwrap_or_default();
    let span = Span::new(file, start..text.ceil_char_boundary(start + 1));
    // Text that is copied from a web page often has non-breaking spaces, which look like ordinary
    // spaces.
    if let Some(colon) = text[..span.end].find(":\u{a0}") {
        let space = Span::new(file, colon + 1..colon + 3);
        return Diagnostic::error(rules::SYNTAX, space, "this is a non-breaking space")
            .help("type an ordinary space in its place");
    }
    let help = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(span),
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => "indent with spaces",
        ErrorKind::UnknownAnchor => {
            "define `&name` above its first `*name` in the same file, or put quotes around a value that starts with `*`"
        }
        _ if text.get(start..).is_some_and(|rest| rest.starts_with("```")) => {
            "remove the Markdown fence"
        }
        _ => "check the indentation, brackets and quotes here and on the line before",
    };
    Diagnostic::error(rules::SYNTAX, span, format!("not valid YAML: {}", error.info())).help(help)
}
