//! Reads a file in Terraform's native or JSON syntax into attributes and blocks.

use std::collections::HashSet;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{self, Attribute as Argument, Body, Structure};

use super::json::JsonFile;
use super::named::Named;
use super::syntax;
use crate::budget::{Budget, Exhausted, SYSTEM_CALL};

const MAX_FILE_MEBIBYTES: u64 = 4;
/// How many line breaks [`parse`] removes from one file. Each takes another parse of the file.
const MAX_JOINED_LINES: usize = 64;

pub(super) struct Attribute {
    pub(super) name: String,
    pub(super) location: String,
    pub(super) expression: Expression,
    /// The file that the spans in `expression` point into. An expression from a JSON file has none.
    pub(super) lines: Option<Rc<Lines>>,
}

impl Attribute {
    pub(super) fn source_of(&self, part: &impl Span) -> Option<&str> {
        self.lines.as_ref()?.text.get(part.span()?)
    }

    /// A placeholder with this attribute's location. It is used to evaluate text that was parsed
    /// separately, whose spans do not point into the file.
    pub(super) fn without_lines(&self) -> Self {
        let (name, location) = (String::new(), self.location.clone());
        Self { name, location, expression: Expression::null(), lines: None }
    }

    pub(super) fn location_of(&self, part: &Expression) -> String {
        match (&self.lines, part.span()) {
            (Some(lines), Some(span)) => lines.location(span.start),
            _ => self.location.clone(),
        }
    }
}

pub(super) struct Block {
    pub(super) kind: String,
    /// The block's labels, joined by dots.
    pub(super) name: String,
    pub(super) location: String,
    pub(super) attributes: Named<Attribute>,
    /// In the JSON syntax, a nested block looks like an attribute, and is read as one.
    pub(super) nested: Vec<Block>,
}

impl Block {
    pub(super) fn new(
        kind: &str,
        name: String,
        location: String,
        attributes: Vec<Attribute>,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        budget.charge(2 * (size_of::<Self>() + name.len()) + location.len())?;
        let attributes = attributes.into_iter().map(|it| (it.name.clone(), it)).collect();
        Ok(Self { kind: kind.to_owned(), name, location, attributes, nested: Vec::new() })
    }

    pub(super) fn get(&self, name: &str) -> Option<&Attribute> {
        self.attributes.get(name)
    }

    /// An attribute that Terraform requires to be a plain string.
    pub(super) fn literal(&self, name: &str) -> Option<&str> {
        self.get(name)?.expression.as_str()
    }

    pub(super) fn is_repeated(&self) -> bool {
        self.get("count").or(self.get("for_each")).is_some()
    }

    /// The type of a nested block, or of the blocks that a `dynamic` one generates.
    pub(super) fn nested_type(&self) -> &str {
        if self.kind == "dynamic" { &self.name } else { &self.kind }
    }

    pub(super) fn resource_address(&self) -> String {
        resource_address(&self.kind, &self.name)
    }

    /// Applies the block of the same name from an override file.
    pub(super) fn override_with(&mut self, later: Self) {
        let replaced: HashSet<_> = later.nested.iter().map(Self::nested_type).collect();
        self.nested.retain(|it| !replaced.contains(it.nested_type()));
        self.nested.extend(later.nested);
        self.attributes.merge(later.attributes);
    }
}

/// How an expression refers to a `resource` or `data` block.
pub(super) fn resource_address(kind: &str, name: &str) -> String {
    if kind == "data" { format!("data.{name}") } else { name.to_owned() }
}

/// A file's text, with the index that turns an offset into `file:line`.
pub(super) struct Lines {
    file: String,
    text: String,
    ends: Vec<usize>,
}

impl Lines {
    fn new(path: &Path, text: String) -> Self {
        let ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let file = path.strip_prefix(".").unwrap_or(path).display().to_string();
        Self { file, text, ends }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn location(&self, offset: usize) -> String {
        self.line(self.ends.partition_point(|end| *end < offset) + 1)
    }

    pub(super) fn line(&self, number: usize) -> String {
        format!("{}:{number}", self.file)
    }

    fn start_of(&self, item: &impl Span) -> String {
        self.location(item.span().map_or(0, |span| span.start))
    }
}

/// Reads a configuration file or a `.tfvars` file.
pub(super) fn read(path: &Path, budget: &Budget) -> Result<String> {
    to_text(path, read_bytes(path, budget)?)
}

pub(super) fn read_bytes(path: &Path, budget: &Budget) -> Result<Vec<u8>> {
    let bytes = bytes_up_to(path, MAX_FILE_MEBIBYTES)?;
    budget.charge(SYSTEM_CALL + bytes.len())?;
    Ok(bytes)
}

pub(super) fn read_up_to(path: &Path, mebibytes: u64) -> Result<String> {
    to_text(path, bytes_up_to(path, mebibytes)?)
}

fn bytes_up_to(path: &Path, mebibytes: u64) -> Result<Vec<u8>> {
    // Opening a FIFO blocks until it has a writer. A pipe that the shell passes in already has one.
    let is_inherited =
        ["/dev/stdin", "/dev/fd", "/proc/self/fd"].iter().any(|it| path.starts_with(it));
    ensure!(
        is_inherited || fs_err::metadata(path)?.is_file(),
        "cannot read {}: it is not a regular file",
        path.display()
    );
    let limit = mebibytes << 20;
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= limit,
        "{} is larger than the limit of {mebibytes} MiB",
        path.display()
    );
    bytes.shrink_to_fit();
    Ok(bytes)
}

fn to_text(path: &Path, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).ok().with_context(|| format!("{} is not UTF-8 text", path.display()))
}

pub(super) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Reads a `.tfvars` or `.tfvars.json` file.
pub(super) fn attributes(path: &Path, budget: &Budget) -> Result<Vec<Attribute>> {
    with_file(path, budget, |lines| {
        if is_json(path) {
            return JsonFile { lines, budget }.attributes();
        }
        let body = parse(lines, budget)?;
        if let Some(block) = body.blocks().next() {
            let (location, name) = (lines.start_of(block), block.ident.as_str());
            bail!("{location}: `{name}` is a block, but a .tfvars file holds only `name = value`");
        }
        Ok(body
            .into_attributes()
            .map(|it| attribute(it, lines, budget))
            .collect::<Result<_, _>>()?)
    })
}

/// Reads a `.tf` or `.tf.json` file.
pub(super) fn blocks(path: &Path, budget: &Budget) -> Result<Vec<Block>> {
    with_file(path, budget, |lines| {
        if is_json(path) {
            return JsonFile { lines, budget }.blocks();
        }
        let blocks = parse(lines, budget)?.into_blocks().map(|it| block(it, lines, budget));
        Ok(blocks.collect::<Result<_, _>>()?)
    })
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "json")
}

fn with_file<T>(
    path: &Path,
    budget: &Budget,
    parse: impl FnOnce(&Rc<Lines>) -> Result<T>,
) -> Result<T> {
    let result = read(path, budget).and_then(|text| {
        let lines = Lines::new(path, without_bom(&text).replace("\r\n", "\n"));
        budget.charge_each(lines.ends.capacity(), size_of::<usize>())?;
        parse(&Rc::new(lines))
    });
    budget.blame(|| path.display().to_string());
    result
}

/// Parses HCL's native syntax. The parser itself refuses nesting that is too deep for the stack.
fn parse(lines: &Lines, budget: &Budget) -> Result<Body> {
    let mut text = lines.text.clone();
    let mut joins = 0..MAX_JOINED_LINES;
    loop {
        let error = match syntax::body(&text, budget)? {
            Ok(body) => return Ok(body),
            Err(error) => error,
        };
        let offset = error.location().offset();
        match joins.next().and(break_beside_operator(&text, offset)) {
            Some(gap) => text.replace_range(gap.clone(), &" ".repeat(gap.len())),
            None => bail!("{}: {}", lines.location(offset), error.message()),
        }
    }
}

/// Finds a line break next to an operator at `offset`. Terraform accepts such a break inside a `for`
/// expression, but the `hcl-edit` parser does not.
fn break_beside_operator(text: &str, offset: usize) -> Option<Range<usize>> {
    const OPERATORS: [char; 8] = ['?', ':', '&', '|', '+', '-', '*', '/'];
    let (before, after) = text.split_at_checked(offset)?;
    let (before, after) = (before.trim_end(), after.trim_start());
    let gap = before.len()..text.len() - after.len();
    let is_beside = before.ends_with(OPERATORS) || after.starts_with(OPERATORS);
    (is_beside && text[gap.clone()].contains('\n')).then_some(gap)
}

fn block(parsed: structure::Block, lines: &Rc<Lines>, budget: &Budget) -> Result<Block, Exhausted> {
    let name = parsed.labels.iter().map(|it| &**it).collect::<Vec<_>>().join(".");
    let (location, mut attributes, mut nested) = (lines.start_of(&parsed), Vec::new(), Vec::new());
    for part in parsed.body {
        match part {
            Structure::Attribute(it) => attributes.push(attribute(it, lines, budget)?),
            Structure::Block(it) => nested.push(block(it, lines, budget)?),
        }
    }
    Ok(Block { nested, ..Block::new(parsed.ident.as_str(), name, location, attributes, budget)? })
}

fn attribute(parsed: Argument, lines: &Rc<Lines>, budget: &Budget) -> Result<Attribute, Exhausted> {
    let (name, location) = (parsed.key.as_str().to_owned(), lines.start_of(&parsed));
    budget.charge(location.len())?;
    Ok(Attribute { name, location, expression: parsed.value, lines: Some(Rc::clone(lines)) })
}
