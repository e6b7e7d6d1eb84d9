//! A state directory on a disk that fills up.

use std::process::Child;

use nix::sys::signal::Signal;

use super::recovery::signal;
use super::web_server;
use crate::support::sandbox::Sandbox;
use crate::support::{CommandOutput, HEAD};

const FULL: &str = "state/local/dev is full";

fn fill(sandbox: &Sandbox) {
    sandbox.shell("cat /dev/zero >>state/filler || true");
}

fn finish(run: Child) -> CommandOutput {
    run.wait_with_output().unwrap().into()
}

#[test]
fn a_full_disk_is_named_and_blocks_neither_a_later_apply_nor_a_destroy() {
    let sandbox = Sandbox::new(&format!("{HEAD}pools: {{work: {{}}}}\nmanifests: web.yaml"));
    sandbox.write("web.yaml", web_server("web", "default", "work"));
    sandbox.shell("mkdir state; mount -t tmpfs -o size=400m tmpfs state");
    let before = sandbox.footprint();
    sandbox.load_busybox();
    fill(&sandbox);
    sandbox.keelyard("apply --yes").exits(1, FULL);
    sandbox.keelyard("load-image busybox.tar").exits(1, "is full");

    for step in ["creating control-plane etcd", "creating pool"] {
        sandbox.shell("rm state/filler");
        let apply = sandbox.start_until("apply --yes", step);
        // Filling the disk can take longer than the rest of the apply.
        signal(&apply, Signal::SIGSTOP);
        fill(&sandbox);
        signal(&apply, Signal::SIGCONT);
        finish(apply).exits(1, FULL);
    }
    sandbox.shell("rm state/filler");
    sandbox.apply();
    sandbox.assert_reaches("web", "web", "web");

    fill(&sandbox);
    sandbox.keelyard("status").exits(0, FULL);
    sandbox.keelyard("destroy --yes").ok();
    assert_eq!(sandbox.footprint(), before);
    sandbox.shell("umount state");
}
