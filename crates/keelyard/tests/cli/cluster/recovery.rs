//! Apply recovers from processes that have stopped and from runs that were interrupted.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::web_server;
use crate::support::eventually;
use crate::support::sandbox::{Sandbox, enter_empty_network_namespace};
use crate::support::{CommandOutput, HEAD, KEELYARD, Run};

const CONTROL_PLANE: [&str; 4] =
    ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

impl Sandbox {
    fn kill(&self, folder: &str) {
        let pid = self.process(folder).unwrap();
        kill(pid, Signal::SIGKILL).unwrap();
        eventually("the process has exited", || self.process(folder) != Some(pid));
    }

    /// Kills the node's init process, which is the parent of its kubelet.
    fn kill_node(&self, name: &str) {
        let kubelet = format!("nodes/{name}/kubelet");
        let status =
            fs_err::read_to_string(format!("/proc/{}/status", self.process(&kubelet).unwrap()));
        let status = status.unwrap();
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap();
        kill(Pid::from_raw(parent.trim().parse().unwrap()), Signal::SIGKILL).unwrap();
        eventually("the node has stopped", || self.process(&kubelet).is_none());
    }

    /// Starts a command, and returns it once it has logged `words`.
    pub(super) fn start_until(&self, line: &str, words: &str) -> Child {
        let mut command = self.keelyard_command(line);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().contains(words)), "it never said {words:?}");
        child
    }
}

pub(super) fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
}

#[test]
fn apply_restarts_stopped_processes_and_keeps_their_data() {
    let sandbox = Sandbox::new(&format!("{HEAD}pools: {{work: {{}}}}\nnamespaces: {{shop: {{}}}}"));
    let before = sandbox.footprint();
    sandbox.apply();
    sandbox.load_busybox();
    sandbox.write("pods.yaml", web_server("web", "shop", "work"));
    sandbox.kubectl("apply --filename pods.yaml").ok();
    sandbox.assert_reaches("-n shop web", "web", "web");
    let pod = sandbox.get("-n shop pod web", "{.metadata.uid}");

    sandbox.kill("control-plane/kube-scheduler");
    sandbox.kill_node("work-1-0");
    sandbox.keelyard("status").exits(0, "dev is not healthy");
    assert_eq!(
        sandbox.plan(),
        [
            "update control-plane kube-scheduler; status: stopped -> ready",
            "update pool work; nodes.work-1-0: stopped -> ready",
        ]
    );
    sandbox.apply();
    sandbox.assert_reaches("-n shop web", "web", "web");

    let kubelet = sandbox.process("nodes/work-1-0/kubelet");
    sandbox.kill("control-plane/etcd");
    sandbox.apply();
    sandbox.shell("nft flush ruleset");
    assert_eq!(sandbox.plan(), ["update network dev; status: its rules are gone -> ready"]);
    sandbox.apply();
    assert_eq!(sandbox.process("nodes/work-1-0/kubelet"), kubelet, "a healthy node was restarted");

    // A node restarts a program that exits, if the program has run for longer than a failed start
    // takes.
    eventually("the kubelet is old", || {
        sandbox.shell(&format!("ps -o etimes= {}", kubelet.unwrap())).trim().parse::<u32>().unwrap()
            > 11
    });
    sandbox.kill("nodes/work-1-0/kubelet");
    eventually("the kubelet is back", || sandbox.process("nodes/work-1-0/kubelet").is_some());

    // This simulates a reboot: every process is killed, and the network is reset.
    sandbox.kill_node("work-1-0");
    for component in CONTROL_PLANE {
        sandbox.kill(&format!("control-plane/{component}"));
    }
    enter_empty_network_namespace();
    sandbox.edit("keelyard.yaml", "shop: {}", "shop: {labels: {edited: meanwhile}}");
    sandbox
        .keelyard("plan --exit-code")
        .exits(3, "the objects inside the cluster will be planned after these changes");
    sandbox.apply();
    assert_eq!(sandbox.get("namespace shop", "{.metadata.labels.edited}"), "meanwhile");
    assert_eq!(sandbox.get("-n shop pod web", "{.metadata.uid}"), pod);
    sandbox.assert_reaches("-n shop web", "web", "web");

    sandbox.kubectl("delete node work-1-0").ok();
    assert_eq!(sandbox.plan(), ["update pool work; nodes.work-1-0: not registered -> ready"]);
    sandbox.apply();
    assert_eq!(sandbox.get("node work-1-0", "{.metadata.labels.keelyard/pool}"), "work");

    sandbox.kill("control-plane/kube-apiserver");
    sandbox.edit("keelyard.yaml", "shop:", "agones-games:");
    sandbox.keelyard("stop").exits(1, "cannot see whether matches are running");
    assert!(sandbox.process("nodes/work-1-0/kubelet").is_some());
    sandbox.edit("keelyard.yaml", "agones-games:", "shop:");
    sandbox.keelyard("destroy --yes").ok();
    assert_eq!(sandbox.footprint(), before);
}

#[test]
fn apply_repairs_hung_processes_and_deleted_resources() {
    let sandbox = Sandbox::new(&format!("{HEAD}pools: {{work: {{}}}}\nmanifests: web.yaml"));
    // This link stands in for the host's own interface, on which keelyard turns forwarding on.
    sandbox.shell("ip link add uplink type bridge");
    let before = sandbox.footprint();
    sandbox.write("web.yaml", "");
    sandbox.apply();
    sandbox.load_busybox();
    sandbox.write("web.yaml", web_server("web", "default", "work"));
    sandbox.apply();
    sandbox.await_pods("default");

    let kubelet = sandbox.process("nodes/work-1-0/kubelet");
    let bridge = "$(ip -br link show type bridge | grep -o '^ky[0-9a-f]*')";
    for damage in [
        format!("ip link set {bridge} down"),
        format!("ip link delete {bridge}"),
        "nft flush ruleset".into(),
    ] {
        sandbox.shell(&damage);
        sandbox.apply();
        let pod = sandbox.get("pod web", "{.status.podIP}");
        eventually("the pod is back", || {
            sandbox.shell(&format!("busybox wget -qO- {pod} || true")) == "web\n"
        });
    }
    sandbox.kubectl("delete clusterrolebinding keelyard:kubelet-client").ok();
    sandbox.kubectl("label node work-1-0 keelyard/pool-").ok();
    assert_eq!(
        sandbox.plan(),
        ["update pool work; labels.keelyard/pool: null -> work; roles: missing -> granted"]
    );
    sandbox.apply();
    sandbox.assert_reaches("web", "web", "web");
    assert_eq!(sandbox.process("nodes/work-1-0/kubelet"), kubelet);

    // A process that has just started is given time to become ready, so the lock files are
    // backdated.
    sandbox.shell("find state/local/dev -maxdepth 3 -name alive -exec touch -d '1 hour ago' {} +");
    for folder in ["control-plane/kube-scheduler", "nodes/work-1-0/coredns"] {
        kill(sandbox.process(folder).unwrap(), Signal::SIGSTOP).unwrap();
    }
    sandbox.apply();
    sandbox.assert_reaches("web", "web", "web");

    sandbox.kill_node("work-1-0");
    sandbox.edit("keelyard.yaml", "work: {}", "work: {maxPods: 9}");
    assert!(sandbox.apply().contains("deleted pool work, generation 1"));
    sandbox.await_pods("default");
    assert_eq!(sandbox.get("pod web", "{.spec.nodeName}"), "work-2-0");

    let mut elsewhere = sandbox.command("unshare");
    elsewhere
        .args(["--net", KEELYARD, "destroy", "--yes"])
        .run()
        .exits(1, "another network namespace");
    sandbox.keelyard("destroy --yes").ok();
    assert_eq!(sandbox.footprint(), before);
}

#[test]
fn a_run_can_be_stopped_or_killed_anywhere() {
    let sandbox = Sandbox::new(&format!("{HEAD}pools: {{work: {{size: 2}}}}"));
    let before = sandbox.footprint();

    let first = sandbox.start_until("apply --yes", "creating control-plane kube-apiserver");
    signal(&first, Signal::SIGSTOP);
    sandbox.keelyard("apply --yes").exits(4, &format!(", process {}, since ", first.id()));
    sandbox.keelyard("destroy --yes").exits(4, "another keelyard");
    sandbox.keelyard("plan").exits(0, "+ pool work");
    signal(&first, Signal::SIGINT);
    signal(&first, Signal::SIGCONT);
    let log = CommandOutput::from(first.wait_with_output().unwrap()).exits(1, "interrupted");
    assert!(!log.contains("creating pool"), "{log}");

    let [api, _] = ["creating pool", "work-1-"].map(|words| {
        let mut run = sandbox.start_until("apply --yes", words);
        run.kill().unwrap();
        run.wait().unwrap();
        sandbox.process("control-plane/kube-apiserver")
    });
    sandbox.apply();
    assert_eq!(sandbox.node_names(), "work-1-0 work-1-1");
    assert_eq!(sandbox.process("control-plane/kube-apiserver"), api);

    let mut run = sandbox.start_until("destroy --yes", "deleted control-plane");
    run.kill().unwrap();
    run.wait().unwrap();
    sandbox.keelyard("destroy --yes").ok();
    assert_eq!(sandbox.footprint(), before);
}

#[test]
fn a_component_that_cannot_start_says_why() {
    let sandbox = Sandbox::new(HEAD);
    sandbox.apply();
    let endpoint = sandbox.keelyard("status --output json").json()["outputs"]["endpoint"].clone();
    sandbox.kill("control-plane/kube-apiserver");
    let address = endpoint.as_str().unwrap().trim_start_matches("https://");
    let mut listener = None;
    eventually("the port is free", || {
        listener = std::net::TcpListener::bind(address).ok();
        listener.is_some()
    });
    sandbox.keelyard("apply --yes").exits(1, "address already in use");
    drop(listener);
    sandbox.apply();
}
