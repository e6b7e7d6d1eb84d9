//! Prints `tracing` events to standard error, through the redactor.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use tracing::Level;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::{self, format, time::FormatTime};
use tracing_subscriber::prelude::*;

use super::{log_at_once, safe_line};

/// Many concurrent requests wait for the same reason, so a message is repeated at most this often.
const REPEAT_AFTER: Duration = Duration::from_secs(30);

pub(crate) fn start(verbosity: u8) {
    let level = match verbosity {
        0 => Level::WARN,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    let waits = fmt::layer()
        .without_time()
        .with_level(false)
        .with_target(false)
        .with_writer(|| Lines(print_wait))
        .with_filter(filter_fn(|event| *event.level() == Level::WARN));
    let requests = fmt::layer()
        .with_timer(Uptime(Instant::now()))
        .with_target(false)
        .with_writer(|| Lines(|line| log_at_once(line)))
        .with_filter(filter_fn(|event| *event.level() > Level::WARN));
    // The SDKs' own events stay off, because they contain whole requests and responses.
    let own_events = Targets::new().with_target("keelyard", level);
    tracing_subscriber::registry().with(waits).with(requests).with(own_events).init();
}

fn print_wait(line: &str) {
    static PRINTED: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());
    let mut printed = PRINTED.lock().unwrap_or_else(PoisonError::into_inner);
    printed.retain(|_, when| when.elapsed() < REPEAT_AFTER);
    if !printed.contains_key(line) {
        printed.insert(line.to_owned(), Instant::now());
        log_at_once(line);
    }
}

/// The library's own uptime has nine decimal places.
struct Uptime(Instant);

impl FormatTime for Uptime {
    fn format_time(&self, writer: &mut format::Writer<'_>) -> std::fmt::Result {
        write!(writer, "{:.3}s", self.0.elapsed().as_secs_f64())
    }
}

/// Receives each event in one write, and passes it on as one line that is safe to print.
struct Lines(fn(&str));

impl Write for Lines {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.0(&safe_line(String::from_utf8_lossy(event).trim()));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
