//! The text of a file, and positions in it.

use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use crate::rules;
use crate::{Diagnostic, Diagnostics};

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The file's index in [`Sources`](crate::Sources). It is 0 in any other file.
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub(crate) fn new(file: usize, Range { start, end }: Range<usize>) -> Self {
        Self { file, start, end }
    }

    pub(crate) fn whole_file(file: usize) -> Self {
        Self::new(file, 0..0)
    }

    /// Whether a finding here is about the file as a whole, and has no line to quote.
    pub fn is_whole_file(self) -> bool {
        self == Self::whole_file(self.file)
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// A value and its position in the file. Equality ignores the position.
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

/// A line and a column as editors count them: from 1, and in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// The text of one file. It has no `Debug`, because it may hold secrets.
#[derive(Clone)]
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

    /// Whether any value in the file may be a secret, whatever its key is.
    pub fn is_confidential(&self) -> bool {
        self.is_confidential
    }

    /// Reads the cluster file, which may be a pipe such as `/dev/stdin`, up to `limit` bytes.
    /// A file that cannot be read is reported, and has no text.
    pub fn read(path: &Path, limit: usize, report: &mut Diagnostics) -> Self {
        let help = "name a cluster file that exists, or write one with `keelyard init local`";
        Self::decode(path, read_at_most(path, limit), limit, help, report)
    }

    /// Reads a manifest or a values file, which must be a regular file.
    pub(crate) fn read_referenced(path: &Path, limit: usize, report: &mut Diagnostics) -> Self {
        let help = "make it a regular file that you can read, or remove it";
        let source = Self::decode(path, read_regular_file(path, limit), limit, help, report);
        Self { is_confidential: true, ..source }
    }

    fn decode(
        path: &Path,
        bytes: io::Result<Option<Vec<u8>>>,
        limit: usize,
        help_if_unreadable: &str,
        report: &mut Diagnostics,
    ) -> Self {
        let name = path_name(path);
        let (rule, message, help) = match bytes.map(|bytes| bytes.map(String::from_utf8)) {
            Ok(Some(Ok(text))) => return Self::new(path, &text),
            Ok(Some(Err(cause))) => {
                (rules::NOT_UTF8, format!("{name} is not UTF-8 text: {cause}"), "save it as UTF-8")
            }
            Ok(None) => (
                rules::TOO_LARGE,
                format!("{name} is larger than {} MiB", limit >> 20),
                "check that this is the file that you meant",
            ),
            Err(cause) => {
                (rules::UNREADABLE_FILE, format!("cannot read {name}: {cause}"), help_if_unreadable)
            }
        };
        report.push(Diagnostic::error(rule, Span::default(), message).help(help));
        Self::new(path, "")
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file's path, escaped for use in a message.
    pub fn name(&self) -> String {
        path_name(&self.path)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The directory that the paths in this file are relative to.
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

/// A path for use in a message. It is escaped, because a file name can contain a newline or a
/// terminal escape sequence.
pub fn path_name(path: &Path) -> String {
    keelyard_redact::printable(&path.to_string_lossy())
}

/// Opening a FIFO or reading a terminal blocks until something writes to it, so neither is opened.
pub(crate) fn require_regular_file(path: &Path) -> io::Result<()> {
    let r#type = path.metadata()?.file_type();
    let found = match r#type {
        _ if r#type.is_file() => return Ok(()),
        _ if r#type.is_dir() => "a directory",
        _ if r#type.is_fifo() => "a pipe",
        _ if r#type.is_socket() => "a socket",
        _ => "a device",
    };
    Err(io::Error::other(format!("it is {found}, not a regular file")))
}

/// Returns `None` if the file is larger than `limit`.
pub(crate) fn read_regular_file(path: &Path, limit: usize) -> io::Result<Option<Vec<u8>>> {
    require_regular_file(path)?;
    read_at_most(path, limit)
}

/// Stops one byte after `limit`, so that an endless stream is refused like a long file.
fn read_at_most(path: &Path, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= limit).then_some(bytes))
}
