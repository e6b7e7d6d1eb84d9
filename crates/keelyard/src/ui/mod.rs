//! All output. Results go to standard output, and everything else goes to standard error.
//!
//! Each message is redacted and escaped here. Results are built from values that are already
//! redacted.
//!
//! Text is always written with colours, and `anstream` strips them for a pipe or under `NO_COLOR`.

mod consequences;
mod cost;
pub(crate) mod diagnostics;
pub(crate) mod fetching;
mod fields;
pub(crate) mod inventory;
pub(crate) mod logs;
pub(crate) mod markdown;
pub(crate) mod plan;
pub(crate) mod plan_json;
mod progress;
pub(crate) mod status;
pub(crate) mod style;
pub(crate) mod summary;
mod table;
pub(crate) mod terminal;

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use indicatif::MultiProgress;
use keelyard_redact::{RedactionLevel, printable, printable_lines, redact};
use keelyard_target::Prompting;
use serde::Serialize;

use self::style::{BAD, CAUTION, STRONG};
use crate::arguments::{DEFAULT_FILE, File};

/// The lines at the bottom of a terminal that are redrawn. They are hidden when there is no
/// terminal.
static LIVE_LINES: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub(crate) fn result(text: impl Display) -> Result<()> {
    stream(text).map(drop)
}

/// Prints a part of a result. It breaks once the output has no reader left.
fn stream(text: impl Display) -> Result<ControlFlow<()>> {
    let mut output = anstream::stdout().lock();
    match write!(output, "{text}").and_then(|()| output.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(ControlFlow::Break(())),
        outcome => outcome.map(ControlFlow::Continue).context("cannot write the result"),
    }
}

/// Prints lines from the log of another program.
pub(crate) fn log_lines(prefix: &str, lines: &[String]) -> Result<ControlFlow<()>> {
    let lines = lines.iter().map(|line| [prefix, &line.replace('\t', "  "), "\n"].concat());
    stream(printable_lines(&redact(&lines.collect::<String>(), RedactionLevel::ExternalOutput)))
}

/// Prints a one-line result, escaping any control characters in its names or paths.
pub(crate) fn line(text: impl Display) -> Result<()> {
    result(printable(&text.to_string()) + "\n")
}

pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value)?;
    // JSON does not escape these characters, although a terminal or a CI runner may interpret them.
    let is_control = |it: char| matches!(it, '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) {
            escaped.extend([format!("\\u{:04x}", u32::from(character))]);
        } else {
            escaped.push(character);
        }
    }
    result(escaped.replace("##[", "##\\u005b") + "\n")
}

pub(crate) fn log(message: impl Display) {
    log_styled(safe(message));
}

/// Lines for standard error that have not been printed yet.
#[derive(Default)]
pub(crate) struct HeldLog(Vec<String>);

thread_local! {
    static HELD_LOG: RefCell<Option<HeldLog>> = const { RefCell::new(None) };
}

impl HeldLog {
    pub(crate) fn print(&self) {
        self.0.iter().for_each(log_styled);
    }
}

/// Runs `work`, and returns what it logs instead of printing that.
pub(crate) fn with_log_held<T>(work: impl FnOnce() -> T) -> (T, HeldLog) {
    let outer = HELD_LOG.replace(Some(HeldLog::default()));
    (work(), HELD_LOG.replace(outer).unwrap_or_default())
}

/// Says which of several files the output that follows is about.
pub(crate) fn file_heading(file: &File) {
    log_styled(format_args!("\n{STRONG}==> {}{STRONG:#}", keelyard_spec::path_name(&file.path)));
}

/// Prints a line whose parts are already redacted and escaped.
fn log_styled(line: impl Display) {
    HELD_LOG.with_borrow_mut(|held| match held {
        Some(HeldLog(lines)) => lines.push(line.to_string()),
        None => log_at_once(line),
    });
}

/// A failure to write a log must not stop the run.
fn log_at_once(line: impl Display) {
    let _ = LIVE_LINES.suspend(|| writeln!(anstream::stderr().lock(), "{line}"));
}

pub(crate) fn error(message: impl Display) {
    log_styled(format_args!("{BAD}error{BAD:#}: {}", safe(message)));
}

pub(crate) fn warning(message: impl Display) {
    log_styled(format_args!("{CAUTION}warning{CAUTION:#}: {}", safe(message)));
}

pub(crate) fn note(note: &str) {
    log_styled(format_args!("{STRONG}note:{STRONG:#} {}", safe_line(note)));
}

/// Redacts secrets, and escapes anything that a terminal or a CI runner would interpret.
fn safe(message: impl Display) -> String {
    printable_lines(&redacted(&message.to_string()))
}

fn safe_line(message: &str) -> String {
    printable(&redacted(message))
}

fn redacted(message: &str) -> String {
    redact(message, RedactionLevel::Message)
}

pub(crate) fn prompting() -> Prompting {
    let has_terminal = io::stdin().is_terminal() && io::stderr().is_terminal();
    if has_terminal { Prompting::Allowed } else { Prompting::Never }
}

/// Shows `question`, and blocks until the user has typed a line.
pub(crate) fn ask(question: &str) -> Result<String> {
    write!(anstream::stderr(), "{STRONG}{}{STRONG:#} ", safe_line(question))?;
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default())
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Formats a keelyard command so that the user can paste it into a shell.
pub(crate) fn command(verb: &str, File { path, rehearsal }: &File) -> String {
    let mut words = vec!["keelyard".to_owned()];
    words.extend(rehearsal.map(|_| "rehearse".to_owned()));
    words.push(verb.to_owned());
    words.extend((path != Path::new(DEFAULT_FILE)).then(|| shell_word(&path.to_string_lossy())));
    // An apply without these flags would undo them.
    if let Some(options) = rehearsal.filter(|_| verb == "apply") {
        words.extend(options.blocks_egress.then(|| "--no-egress".to_owned()));
        words.extend(options.kubernetes.map(|it| format!("--kubernetes {it}")));
    }
    words.join(" ")
}

pub(crate) fn shell_word(text: &str) -> String {
    printable(&shlex::try_quote(text).unwrap_or(text.into()))
}

pub(crate) fn next(commands: &[String]) -> String {
    format!("\nNext:\n  {STRONG}{}{STRONG:#}\n", commands.join("\n  "))
}
