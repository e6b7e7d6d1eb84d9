//! Reads cluster files and the files that they refer to.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

mod inputs;
mod layers;
mod reference;
mod rehearsal;
mod targets;
mod yaml;

use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Position, Source};

/// A minimal cluster file for `local`.
const HEAD: &str = "name: dev\nkubernetes: \"1.34\"\nlocal: {}\n";

#[track_caller]
fn cluster(text: &str) -> Cluster {
    let mut report = Diagnostics::default();
    let cluster =
        keelyard_spec::Sources::new(Source::new("keelyard.yaml", text)).parse(&mut report);
    assert_eq!(report.iter().next(), None, "{text}");
    cluster.unwrap()
}

/// A finding as `rule line:column message; help`.
fn describe(source: &Source, diagnostic: &Diagnostic) -> String {
    let Position { line, column } = source.position(diagnostic.span.start);
    format!("{} {line}:{column} {diagnostic}", diagnostic.rule.id)
}
