//! A file's text, and places in it.

use std::fs::File;
use std::io::Read;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};

use crate::rules;
use crate::{Diagnostic, Diagnostics};

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

impl From<Range<usize>> for Span {
    fn from(Range { start, end }: Range<usize>) -> Self {
        Self { start, end }
    }
}

/// A value and where the file states it. Equality ignores the place.
#[derive(Clone, Copy, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: PartialEq> PartialEq for Spanned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: std::fmt::Display> std::fmt::Display for Spanned<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.value.fmt(formatter)
    }
}

/// A place as editors count it: from 1, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// The text of one file. It has no `Debug`, because it may hold secrets.
pub struct Source {
    path: PathBuf,
    text: String,
    is_confidential: bool,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').to_owned();
        Self { path: path.into(), text, is_confidential: false }
    }

    pub(crate) fn confidential(self) -> Self {
        Self { is_confidential: true, ..self }
    }

    /// Whether any value in it may be a secret, whatever its key.
    pub fn is_confidential(&self) -> bool {
        self.is_confidential
    }

    /// Reads at most `limit` bytes. A file that cannot be read is reported, and has no text.
    pub fn read(path: &Path, limit: usize, report: &mut Diagnostics) -> Self {
        let text = read_text(path, limit).unwrap_or_else(|diagnostic| {
            report.push(diagnostic);
            String::new()
        });
        Self::new(path, &text)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its path, as a message prints it.
    pub fn name(&self) -> String {
        path_name(&self.path)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its documents, without their comments and their layout.
    pub fn meaning(&self) -> serde_json::Value {
        let documents = crate::yaml::documents(&self.text, &mut Diagnostics::default());
        documents.iter().flatten().map(crate::yaml::Node::to_json).collect()
    }

    /// The settings of a cluster file as they are written, so that `1.30` is not 1.3.
    pub fn settings(&self) -> serde_json::Value {
        let documents = crate::yaml::documents(&self.text, &mut Diagnostics::default());
        documents.iter().flatten().next().map(crate::yaml::Node::to_json_as_written).into()
    }

    /// What the paths that this file names are relative to.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn position(&self, offset: usize) -> Position {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Position {
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
        }
    }
}

/// A file's name can hold a newline or an escape sequence.
pub fn path_name(path: &Path) -> String {
    keelyard_redact::printable(&path.to_string_lossy())
}

/// Reads one byte past `limit` at most, so that an endless file is refused like a long one.
pub(crate) fn read_at_most(path: &Path, limit: usize) -> std::io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= limit).then_some(bytes))
}

fn read_text(path: &Path, limit: usize) -> Result<String, Diagnostic> {
    let error = |rule, message: String| Diagnostic::error(rule, Span::default(), message);
    let name = path_name(path);
    let bytes = read_at_most(path, limit)
        .map_err(|cause| {
            error(rules::UNREADABLE_FILE, format!("cannot read {name}: {cause}"))
                .help("name a file that exists, or write one with `keelyard init local`")
        })?
        .ok_or_else(|| {
            error(rules::TOO_LARGE, format!("{name} is larger than {} MiB", limit >> 20))
                .help("check that this is the file you meant")
        })?;
    String::from_utf8(bytes).map_err(|cause| {
        error(rules::NOT_UTF8, format!("{name} is not UTF-8 text: {cause}"))
            .help("save it with the encoding UTF-8")
    })
}
