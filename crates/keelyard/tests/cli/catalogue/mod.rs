//! A snapshot of the message of each rule that needs a cloud or stored keys. Each case also has a
//! near miss that must pass. `keelyard-check` has the snapshots of the other rules.

mod looked_up;
#[cfg(target_os = "linux")]
mod with_keys;

use keelyard_spec::rules;
use serde_json::Value;

use crate::support::json::list;
use crate::support::{CommandOutput, HEAD, Project, repository};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Violation,
    NearMiss,
}

impl Side {
    /// Picks this side of each `«violation¦near miss»` in `text`.
    fn of(self, text: &str) -> String {
        let pieces = text.split(['«', '¦', '»']).enumerate();
        let other = if self == Self::Violation { 2 } else { 1 };
        pieces.filter(|(index, _)| index % 3 != other).map(|(_, piece)| piece).collect()
    }
}

/// The messages of `rule` for the violation. The near miss must have no errors, and no finding of
/// `rule`.
#[track_caller]
fn message(rule: &str, check: impl Fn(Side) -> CommandOutput) -> String {
    let [violation, near_miss] =
        [Side::Violation, Side::NearMiss].map(|side| list(&check(side).json()["diagnostics"]));
    assert!(
        near_miss.iter().all(|it| it["rule"] != rule && it["severity"] != "error"),
        "{rule}: {near_miss:#?}"
    );
    let line = |it: &Value| {
        let [severity, message, help] =
            ["severity", "message", "help"].map(|key| it[key].as_str().unwrap_or_default());
        let declared = rules::find(rule).unwrap().severity.to_string();
        assert!(declared.contains(severity), "{rule} is declared as: {declared}");
        format!("{severity}[{rule}] {}:{}: {message}\n    {help}\n", it["line"], it["column"])
    };
    let lines: Vec<_> = violation.iter().filter(|it| it["rule"] == rule).map(line).collect();
    assert!(!lines.is_empty(), "{rule} is not among {violation:#?}");
    lines.concat()
}

#[test]
fn several_files() {
    let messages = message("same-cluster", |side| {
        let project = Project::with_file(HEAD);
        project.write("other.yaml", side.of("{extends: keelyard.yaml, name: «dev¦prod»}"));
        project.keelyard("check keelyard.yaml other.yaml --output json")
    });
    insta::assert_snapshot!(messages);
}

#[test]
fn every_rule_has_its_message_in_a_snapshot() {
    let snapshots = ["check/tests/rules", "keelyard/tests/cli"].map(|tests| {
        fs_err::read_dir(repository().join("crates").join(tests).join("catalogue/snapshots"))
            .unwrap()
    });
    let snapshots = snapshots.into_iter().flatten().map(|it| it.unwrap().path());
    let all: String = snapshots.map(|it| fs_err::read_to_string(it).unwrap()).collect();
    let missing: Vec<_> =
        rules::ALL.iter().map(|it| it.id).filter(|id| !all.contains(&format!("[{id}]"))).collect();
    assert_eq!(missing, [""; 0]);
}
