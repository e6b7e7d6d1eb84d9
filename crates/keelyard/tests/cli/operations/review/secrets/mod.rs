//! A different canary in each place that a secret can come from, and none in any output.

mod cluster;
mod elsewhere;

use std::cell::RefCell;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::APPLY;
use crate::support::Run;
use crate::support::sandbox::Sandbox;

/// Each canary starts with this, and goes on with the name of its place.
const CANARY: &str = "canary7";
const PLANS: [&str; 3] = ["plan --out plan.json", "plan --output json", "plan --output markdown"];
const CHECKS: [&str; 3] = ["check", "check --output json", "check --output github"];

/// All that the commands have printed.
#[derive(Default)]
struct Watch(RefCell<String>);

impl Watch {
    #[track_caller]
    fn look_at(&self, text: &str) {
        // In base64, it takes one of three forms by its offset.
        let encoded = ["", "a", "aa"]
            .map(|before| BASE64_STANDARD.encode(format!("{before}{CANARY}"))[4..8].to_owned());
        let is_there =
            text.to_lowercase().contains(CANARY) || encoded.iter().any(|it| text.contains(it));
        assert!(!is_there, "{text}");
        self.0.borrow_mut().push_str(text);
    }

    #[track_caller]
    fn run(&self, command: &mut Command, code: i32) {
        let version =
            if self.0.borrow().contains("is ready") { "canary7-env-new" } else { "canary7-env" };
        self.look_at(&command.env("PASSWORD", version).run().exits(code, ""));
    }

    #[track_caller]
    fn run_all(&self, sandbox: &Sandbox, lines: &[&str], code: i32) {
        for line in lines {
            self.run(&mut sandbox.keelyard_command(line), code);
        }
    }

    /// Every form of a plan, then an apply.
    #[track_caller]
    fn plan_and_apply(&self, sandbox: &Sandbox, code: i32) {
        self.run_all(sandbox, &PLANS, code);
        self.look_at(&sandbox.read("plan.json"));
        self.run_all(sandbox, &[APPLY], code);
    }

    #[track_caller]
    fn has_seen(&self, text: &str) {
        assert!(self.0.borrow().contains(text), "{text:?} is not in:\n{}", self.0.borrow());
    }
}

#[test]
fn no_command_prints_a_secret_and_a_plan_shows_what_cannot_be_one() {
    let watch = Watch::default();
    cluster::in_a_cluster(&watch);
    elsewhere::in_files_with_errors(&watch);
    elsewhere::in_the_clouds(&watch);
    elsewhere::in_terraform(&watch);
    for visible in [
        "values.image.tag: v1.2.3-alpine → v1.2.4-alpine",
        "image: web:v1.2.3-alpine → web:v1.2.4-alpine",
    ] {
        watch.has_seen(visible);
    }
}
