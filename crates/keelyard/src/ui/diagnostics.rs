//! Renders diagnostics, each with its source line and a caret.

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use keelyard_redact::{Quoting, masked_line, printable};
use keelyard_spec::{Diagnostic, Diagnostics, Position, Severity, Source, Span};
use serde_json::{Value, json};

use super::{redacted, safe};

pub(crate) fn show(sources: &[Source], report: &Diagnostics) {
    for diagnostic in report.iter() {
        super::log_styled(Renderer::styled().render(&[group(sources, diagnostic)]) + "\n");
    }
    if report.omitted() > 0 {
        super::log(format_args!("and {} more in {}\n", report.omitted(), sources[0].name()));
    }
}

pub(crate) fn json(sources: &[Source], report: &Diagnostics) -> Vec<Value> {
    let member = |Diagnostic { rule, severity, span, message, help, .. }: &Diagnostic| {
        let source = &sources[span.file];
        let Position { line, column } = source.position(span.start);
        json!({
            "rule": rule.id,
            "severity": severity,
            "message": redacted(message),
            "help": redacted(help),
            "file": source.path().to_string_lossy(),
            "line": line,
            "column": column,
        })
    };
    report.iter().map(member).collect()
}

/// Renders diagnostics as GitHub Actions workflow commands, which appear at their lines in a pull
/// request.
pub(crate) fn github(sources: &[Source], report: &Diagnostics) -> String {
    let escaped = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let line = |Diagnostic { rule, severity, span, message, help, .. }: &Diagnostic| {
        let source = &sources[span.file];
        let Position { line, column } = source.position(span.start);
        let path = source.path();
        let file = escaped(&printable(&path.strip_prefix(".").unwrap_or(path).to_string_lossy()))
            .replace(':', "%3A")
            .replace(',', "%2C");
        let command = if *severity == Severity::Error { "error" } else { "warning" };
        let text = escaped(safe(format_args!("{message}\n{help}")).trim_end());
        format!("::{command} file={file},line={line},col={column},title={}::{text}\n", rule.id)
    };
    report.iter().map(line).collect()
}

fn group<'a>(sources: &'a [Source], diagnostic: &'a Diagnostic) -> Group<'a> {
    let Diagnostic { rule, severity, span, message, help, related } = diagnostic;
    let level = if *severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(safe(message)).id(rule.id));
    // A diagnostic about the whole file has no line to quote.
    if !span.is_whole_file() {
        let source = &sources[span.file];
        let path = source.name();
        let quoting =
            if source.is_confidential() { Quoting::HarmlessValues } else { Quoting::Settings };
        let line = Line::around(source, span.start, quoting);
        let mut snippet = line.snippet().annotation(line.mark(AnnotationKind::Primary, *span));
        let mut elsewhere = None;
        if let Some((other, label)) = *related {
            if other.file == span.file && line.contains_position(other.start) {
                snippet =
                    snippet.annotation(line.mark(AnnotationKind::Context, other).label(label));
            } else {
                let source = &sources[other.file];
                let line = Line::around(source, other.start, quoting);
                let mark = line.mark(AnnotationKind::Context, other).label(label);
                elsewhere = Some(line.snippet().path(source.name()).annotation(mark));
            }
        }
        let Position { line: number, column } = source.position(span.start);
        group = if line.is_cut {
            group.element(Origin::path(path).line(number).char_column(column)).element(snippet)
        } else {
            group.element(snippet.path(path))
        };
        group = group.elements(elsewhere);
    }
    group.elements((!help.is_empty()).then(|| Level::HELP.message(safe(help))))
}

/// One source line with its secrets masked. A long line is cut, since a JSON file may be a single
/// line.
struct Line {
    number: usize,
    /// The byte offset at which `text` starts in the file.
    offset: usize,
    text: String,
    is_cut: bool,
}

impl Line {
    fn around(source: &Source, position: usize, quoting: Quoting) -> Self {
        const CONTEXT_BYTES: usize = 2000;
        let position = source.text().floor_char_boundary(position);
        let (start, mut text) = masked_line(source.text(), position, CONTEXT_BYTES, quoting);
        let cut = text.floor_char_boundary((position - start).saturating_sub(CONTEXT_BYTES));
        let number = source.position(position).line;
        Self { number, offset: start + cut, text: text.split_off(cut), is_cut: cut > 0 }
    }

    fn contains_position(&self, position: usize) -> bool {
        (self.offset..self.offset + self.text.len()).contains(&position)
    }

    fn snippet<'a>(&self) -> Snippet<'a, Annotation<'a>> {
        Snippet::source(self.text.clone()).line_start(self.number)
    }

    fn mark<'a>(&self, kind: AnnotationKind, span: Span) -> Annotation<'a> {
        let within = |it: usize| self.text.floor_char_boundary(it.saturating_sub(self.offset));
        kind.span(within(span.start)..within(span.end.max(span.start)))
    }
}
