//! `logs`, and the rotation of logs.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::sandbox::Sandbox;
use crate::support::{HEAD, eventually};

fn append(sandbox: &Sandbox, folder: &str, text: &str) {
    let path = sandbox.path(&format!("state/local/dev/{folder}/log"));
    fs_err::OpenOptions::new().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn logs_are_shown_followed_and_rotated() {
    let sandbox = Sandbox::new(&format!("{HEAD}pools: {{work: {{}}}}"));
    sandbox.keelyard("logs").exits(1, "there is no cluster named dev");
    sandbox.apply();
    let all = sandbox.keelyard("logs keelyard.yaml").ok();
    assert_eq!(all.lines().filter(|it| it.starts_with("[etcd] ")).count(), 10, "{all}");
    let node = sandbox.keelyard("logs keelyard.yaml work-1-0").exits(0, "[work-1-0/kubelet] ");
    assert!(node.contains("[work-1-0/containerd] ") && !node.contains("[etcd]"), "{node}");
    sandbox.keelyard("logs kubelet").exits(0, "Started kubelet");
    sandbox.keelyard("logs etdc").exits(1, "it has containerd, coredns, etcd,");
    append(&sandbox, "nodes/work-1-0/coredns", "red \u{1b}[31m\n");
    assert_eq!(sandbox.keelyard("logs work-1-0/coredns --tail 1").ok(), "red \\u{1b}[31m\n");

    let mut follow = sandbox.keelyard_command("logs kube-scheduler --follow --tail 1");
    let mut follow = follow.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follow.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.next().unwrap();
    let filler = ("x".repeat(1023) + "\n").repeat(11 << 10) + "before the rotation\n";
    for folder in ["control-plane/kube-scheduler", "controller", "nodes/work-1-0/coredns"] {
        append(&sandbox, folder, &filler);
        if folder.ends_with("scheduler") {
            assert!(lines.any(|it| it == "before the rotation"));
        }
        let log = sandbox.path(&format!("state/local/dev/{folder}/log"));
        eventually("the log is rotated", || log.metadata().unwrap().len() < 1 << 20);
        assert!(log.with_extension("previous").metadata().unwrap().len() > 10 << 20);
    }
    append(&sandbox, "control-plane/kube-scheduler", "after the rotation\n");
    assert!(lines.any(|it| it == "after the rotation"));

    // The command ends once nothing reads its output.
    drop(lines);
    append(&sandbox, "control-plane/kube-scheduler", "unread\n");
    assert!(follow.wait().unwrap().success());
}
