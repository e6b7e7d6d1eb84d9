//! Errors and warnings about a file.

use std::collections::BTreeMap;
use std::fmt;

use crate::Span;
use crate::rules;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub rule: &'static rules::Rule,
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    /// What the user can do about it.
    pub help: String,
    /// A second place in the file that is involved, with its label.
    pub related: Option<(Span, &'static str)>,
}

impl Diagnostic {
    pub fn error(rule: &'static rules::Rule, span: Span, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { rule, severity: Severity::Error, span, message, help: String::new(), related: None }
    }

    pub fn warning(rule: &'static rules::Rule, span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(rule, span, message) }
    }

    /// An error if the failure is certain, and otherwise a warning.
    pub fn error_if(
        is_certain: bool,
        rule: &'static rules::Rule,
        span: Span,
        message: impl Into<String>,
    ) -> Self {
        if is_certain {
            Self::error(rule, span, message)
        } else {
            Self::warning(rule, span, message)
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub fn related(self, span: Span, label: &'static str) -> Self {
        Self { related: Some((span, label)), ..self }
    }
}

/// A cloud lookup can return a finding as its error, which is then shown at its line in the file.
impl std::error::Error for Diagnostic {}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}; {}", self.message, self.help)
    }
}

/// The findings about one file, in the order of their positions.
///
/// A mistake inside an anchor is found once for each alias, but is kept only once.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    found: BTreeMap<(Span, String), Diagnostic>,
    omitted: usize,
    has_errors: bool,
    silenced: Vec<rules::Silenced>,
}

impl Diagnostics {
    /// The most findings to keep. Nobody reads more, and this many print quickly.
    pub const LIMIT: usize = 200;

    /// Ignores any later warnings of these rules.
    pub fn silence(&mut self, rules: &[rules::Silenced]) {
        self.silenced.extend(rules);
    }

    pub fn push(&mut self, diagnostic: Diagnostic) {
        if diagnostic.severity == Severity::Warning
            && self.silenced.contains(&rules::Silenced(diagnostic.rule))
        {
            return;
        }
        self.has_errors |= diagnostic.severity == Severity::Error;
        if self.is_full() {
            self.omitted += 1;
        } else {
            self.found.insert((diagnostic.span, diagnostic.message.clone()), diagnostic);
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Diagnostic) -> bool) {
        self.found.retain(|_, it| keep(it));
    }

    pub fn has_errors(&self) -> bool {
        self.has_errors
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.found.values()
    }

    /// How many findings were dropped because of [`Self::LIMIT`].
    pub fn omitted(&self) -> usize {
        self.omitted
    }

    pub(crate) fn is_full(&self) -> bool {
        self.found.len() >= Self::LIMIT
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<All: IntoIterator<Item = Diagnostic>>(&mut self, all: All) {
        all.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }
}

/// Quotes the user's text for a message. The text is escaped to fit on one line, and truncated if
/// it is long.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 80;
    let shown = &text[..text.floor_char_boundary(LONGEST)];
    let ellipsis = if shown.len() < text.len() { "…" } else { "" };
    let printable: String = shown
        .chars()
        .map(|c| if "\"'\\".contains(c) { c.to_string() } else { c.escape_debug().to_string() })
        .collect();
    format!("`{printable}{ellipsis}`")
}
