//! A project whose commands run in their own network and mount namespaces, with no route out.

use std::cell::RefCell;
use std::ops::Deref;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{Pid, User};
use serde_json::Value;

use super::{CommandOutput, KEELYARD, Project, Run, repository};

pub(crate) const BUSYBOX: &str = "keelyard.invalid/busybox:1";

/// The binary and the tools are mounted here so that any user can reach them, wherever the
/// repository is.
const PROGRAM: &str = "/mnt/keelyard";
pub(crate) const CACHE: &str = "/mnt/cache";

pub(crate) struct Sandbox {
    project: Project,
    user: Option<User>,
    /// The id of each cluster that has existed, so that its cgroups can be found after it is
    /// deleted.
    ids: RefCell<Vec<String>>,
}

impl Deref for Sandbox {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// Moves this thread, and every process that it starts from now on, to an empty network namespace.
pub(crate) fn enter_empty_network_namespace() {
    unshare(CloneFlags::CLONE_NEWNET).expect("this test needs root; run `make test`");
    Project::new().command("ip").line("link set lo up").run().ok();
}

/// A directory that `make test` fills before the tests run.
pub(crate) fn prepared(name: &str) -> PathBuf {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(name);
    assert!(directory.exists(), "there is no {name} yet; run `make test`");
    directory
}

pub(crate) fn bind(from: &Path, to: &str) {
    mount(Some(from), to, None::<&str>, MsFlags::MS_BIND, None::<&str>).unwrap();
}

impl Sandbox {
    pub(crate) fn new(file: &str) -> Self {
        enter_empty_network_namespace();
        unshare(CloneFlags::CLONE_NEWNS).unwrap();
        let none = None::<&str>;
        mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none).unwrap();
        // The root is made shared again, as on most machines, so that a mount that escapes a node
        // is visible.
        mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_SHARED, none).unwrap();
        // keelyard records under /run which forwarding settings it has turned on.
        mount(Some("tmpfs"), "/run", Some("tmpfs"), MsFlags::empty(), Some("mode=755")).unwrap();
        let cache = prepared("tool-cache");
        mount(Some("tmpfs"), "/mnt", Some("tmpfs"), MsFlags::empty(), Some("mode=755")).unwrap();
        fs::write(PROGRAM, "").unwrap();
        bind(Path::new(KEELYARD), PROGRAM);
        fs::create_dir(CACHE).unwrap();
        bind(&cache, CACHE);
        Self { project: Project::with_file(file), user: None, ids: RefCell::default() }
    }

    /// Runs keelyard as `nobody`, with `sudoers` as the machine's only sudo rules.
    pub(crate) fn without_root(file: &str, sudoers: &str) -> Self {
        let mut sandbox = Self::new(file);
        let user = User::from_name("nobody").unwrap().unwrap();
        chown(sandbox.path(""), Some(user.uid.as_raw()), None).unwrap();
        sandbox.user = Some(user);
        fs::write("/mnt/sudoers", sudoers).unwrap();
        fs::set_permissions("/mnt/sudoers", PermissionsExt::from_mode(0o440)).unwrap();
        bind(Path::new("/mnt/sudoers"), "/etc/sudoers");
        sandbox
    }

    /// Gives this test a chart cache that other tests do not share.
    pub(crate) fn use_own_chart_cache(&self) {
        let directory = format!("{CACHE}/charts");
        fs::create_dir_all(&directory).unwrap();
        fs::create_dir(self.path("fetched")).unwrap();
        bind(&self.path("fetched"), &directory);
    }

    pub(crate) fn keelyard_command(&self, line: &str) -> Command {
        let mut command = self.command(PROGRAM);
        command.line(line).env("KEELYARD_CACHE_DIR", CACHE);
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    pub(crate) fn keelyard(&self, line: &str) -> CommandOutput {
        self.note_ids();
        self.keelyard_command(line).run()
    }

    /// Applies, and asserts that the next plan is empty. Returns the output of the apply.
    #[track_caller]
    pub(crate) fn apply(&self) -> String {
        let text = self.keelyard("apply --yes").exits(0, "is ready");
        self.keelyard("plan --exit-code").exits(0, "No changes.");
        self.write("kubeconfig", self.keelyard("kubeconfig").ok());
        text
    }

    #[track_caller]
    pub(crate) fn plan(&self) -> Vec<String> {
        self.keelyard("plan --output json").changes()
    }

    pub(crate) fn tool(directory: &str, program: &str) -> PathBuf {
        let mut tools = fs::read_dir(Path::new(CACHE).join("tools")).unwrap().flatten();
        let tool = tools.find(|it| it.file_name().to_string_lossy().starts_with(directory));
        tool.unwrap().path().join("bin").join(program)
    }

    pub(crate) fn kubectl(&self, line: &str) -> CommandOutput {
        let mut kubectl = self.command(Self::tool("kubernetes-1.34", "kubectl"));
        kubectl.env("KUBECONFIG", self.path("kubeconfig")).line(line).run()
    }

    #[track_caller]
    pub(crate) fn get(&self, what: &str, path: &str) -> String {
        self.kubectl(&format!("get {what} --output 'jsonpath={path}'")).ok()
    }

    #[track_caller]
    pub(crate) fn shell(&self, script: &str) -> String {
        self.command("sh").args(["-ec", script]).run().ok()
    }

    pub(crate) fn pack_busybox(&self, name: &str) {
        let script = repository().join("scripts/images/busybox.sh");
        self.command(script).args(["busybox.tar", name]).run().ok();
    }

    pub(crate) fn load_busybox(&self) {
        self.pack_busybox(BUSYBOX);
        self.keelyard("load-image keelyard.yaml busybox.tar").exits(0, BUSYBOX);
    }

    #[track_caller]
    pub(crate) fn await_pods(&self, namespace: &str) {
        self.kubectl(&format!("wait -n {namespace} --for=condition=Ready pod --all --timeout=3m"))
            .ok();
    }

    /// Finds the process that this sandbox's keelyard started with its settings in `directory`.
    pub(crate) fn process(&self, directory: &str) -> Option<Pid> {
        self.processes(&format!("state/local/dev/{directory}/")).first().copied()
    }

    fn processes(&self, directory: &str) -> Vec<Pid> {
        let directory = self.path(directory).display().to_string();
        let processes = fs::read_dir("/proc").unwrap().flatten().filter(|process| {
            fs::read_to_string(process.path().join("cmdline"))
                .is_ok_and(|it| it.contains(&directory))
        });
        processes
            .filter_map(|it| it.file_name().to_str()?.parse().ok())
            .map(Pid::from_raw)
            .collect()
    }

    /// Describes everything that a cluster could leave behind. A node's surviving processes would
    /// keep its cgroups.
    pub(crate) fn footprint(&self) -> String {
        self.shell("find state/local -mindepth 1 2>/dev/null || true")
            + &self.footprint_outside_state()
    }

    pub(crate) fn footprint_outside_state(&self) -> String {
        let machine = self.shell(
            "ip -o link; ip -4 address; ip -4 route; nft --stateless list ruleset; cat /proc/self/mounts
             cd /proc/sys
             grep . net/ipv4/ip_forward net/ipv4/conf/*/forwarding net/ipv4/conf/*/route_localnet
             grep . vm/overcommit_memory kernel/panic kernel/panic_on_oops kernel/keys/root_max*",
        );
        let cgroups = self.ids.borrow().clone().into_iter().map(|id| {
            self.command("find").line(&format!("/sys/fs/cgroup -name '*-{id}-*'")).run().stdout
        });
        format!("{machine}{}{:?}", cgroups.collect::<String>(), self.processes("state"))
    }

    fn cluster_names(&self) -> Vec<String> {
        let directories = fs::read_dir(self.path("state/local")).into_iter().flatten().flatten();
        directories.map(|directory| directory.file_name().into_string().unwrap()).collect()
    }

    fn note_ids(&self) {
        for name in self.cluster_names() {
            let record = fs::read(self.path(&format!("state/local/{name}/cluster.json")));
            let record: Value =
                serde_json::from_slice(&record.unwrap_or_default()).unwrap_or_default();
            let id = record["layout"]["id"].as_str().map(str::to_owned);
            let id = id.filter(|id| !self.ids.borrow().contains(id));
            self.ids.borrow_mut().extend(id);
        }
    }
}

/// A test that fails must not leave its cluster running.
impl Drop for Sandbox {
    fn drop(&mut self) {
        self.user = None;
        for name in self.cluster_names() {
            self.write("leftover.yaml", format!("name: {name}\nkubernetes: '1.34'\nlocal: {{}}"));
            drop(self.keelyard("destroy leftover.yaml --yes --end-matches --allow-data-loss"));
        }
        if !std::thread::panicking() {
            assert_eq!(self.processes("state/local/"), [], "the test has left a cluster running");
        }
    }
}
