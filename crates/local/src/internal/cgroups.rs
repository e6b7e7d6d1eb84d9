//! A node's own cgroup in each hierarchy, under cgroup v1 or v2.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::state::if_present;

pub(super) const ROOT: &str = "/sys/fs/cgroup";

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Cgroup {
    pub(super) mount_point: PathBuf,
    /// The hierarchy's controllers, such as `cpu,cpuacct`. The v2 hierarchy has an empty string.
    pub(super) controllers: String,
    path: PathBuf,
}

/// The cgroups that a node called `name` would have, if this process started it.
pub(super) fn plan(name: &str) -> Result<Vec<Cgroup>> {
    let read = |file| fs::read_to_string(Path::new("/proc/self").join(file));
    let cgroups = plan_from(name, &read("cgroup")?, &read("mountinfo")?);
    ensure!(
        !cgroups.is_empty(),
        "nodes need cgroups, and none are mounted at {ROOT}; `ip netns exec` hides them, and \
         `nsenter --net=/run/netns/NAME` keeps them"
    );
    Ok(cgroups)
}

pub(crate) fn require_cgroups() -> Result<()> {
    plan("any").map(drop)
}

fn plan_from(name: &str, own: &str, mounts: &str) -> Vec<Cgroup> {
    let cgroup = |line: &str| {
        let (controllers, own) = line.split_once(':')?.1.split_once(':')?;
        let (root, mount_point) = mounts.lines().rev().find_map(|it| mount_of(controllers, it))?;
        // Under cgroup v2, a cgroup with processes cannot enable controllers for its children. This
        // process's cgroup has processes, so the node's cgroup goes at the top.
        let parent = match Path::new(own).strip_prefix(root) {
            Ok(own) if mount_point != ROOT => Path::new(mount_point).join(own),
            _ => mount_point.into(),
        };
        let (mount_point, controllers) = (mount_point.into(), controllers.to_owned());
        Some(Cgroup { mount_point, controllers, path: parent.join(name) })
    };
    own.lines().filter_map(cgroup).collect()
}

/// The root and the mount point of this `mountinfo` line, if it mounts the hierarchy of
/// `controllers`.
fn mount_of<'a>(controllers: &str, line: &'a str) -> Option<(&'a str, &'a str)> {
    let (mount, filesystem) = line.split_once(" - ")?;
    let [_, _, _, root, mount_point, ..] = mount.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_match = match filesystem.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => controllers.is_empty(),
        ["cgroup", _, options] => {
            controllers.split(',').all(|it| options.split(',').any(|o| o == it))
        }
        _ => false,
    };
    (is_match && mount_point.starts_with(ROOT)).then_some((root, mount_point))
}

impl Cgroup {
    /// Whether this is the single hierarchy of a machine that has only cgroup v2.
    pub(super) fn is_unified(&self) -> bool {
        self.mount_point == Path::new(ROOT)
    }

    /// Creates the cgroup, and moves this process into it.
    pub(super) fn enter(&self) -> Result<()> {
        if self.is_unified() {
            enable_controllers(&self.mount_point, &["cpu", "memory", "pids"])?;
        }
        fs::create_dir_all(&self.path)?;
        if self.controllers.split(',').any(|it| it == "cpuset") {
            // A new v1 cpuset has no CPUs and no memory nodes, and accepts no process until it
            // does.
            for file in ["cpuset.cpus", "cpuset.mems"] {
                fs::write(self.path.join(file), fs::read(self.path.with_file_name(file))?)?;
            }
        }
        Ok(fs::write(self.path.join("cgroup.procs"), "0")?)
    }

    /// The processes in the cgroup and in its descendants.
    pub(super) fn processes(&self) -> Result<Vec<Pid>> {
        let (mut waiting, mut all) = (vec![self.path.clone()], Vec::new());
        // A pod's cgroup may be removed at any moment.
        while let Some(cgroup) = waiting.pop() {
            let pids = fs::read_to_string(cgroup.join("cgroup.procs")).unwrap_or_default();
            all.extend(
                pids.lines()
                    .filter_map(|it| it.parse().ok())
                    .filter(|it| *it > 0)
                    .map(Pid::from_raw),
            );
            let entries = if_present(fs::read_dir(cgroup))?.into_iter().flatten().flatten();
            waiting.extend(entries.map(|it| it.path()).filter(|it| it.is_dir()));
        }
        Ok(all)
    }

    /// Removes the cgroup and its descendants, once their processes have exited.
    pub(super) fn remove(&self) -> Result<()> {
        let deadline = Instant::now() + Duration::from_secs(30);
        loop {
            match if_present(remove_tree(&self.path)) {
                Err(error)
                    if error.kind() == ErrorKind::ResourceBusy && Instant::now() < deadline =>
                {
                    std::thread::sleep(Duration::from_millis(10));
                }
                outcome => return Ok(outcome.map(drop)?),
            }
        }
    }
}

/// Moves this process out of the node's root cgroup. Under cgroup v2, that cgroup must be empty
/// before it can enable controllers for pods.
pub(super) fn leave_root_cgroup() -> Result<()> {
    let root = Path::new(ROOT);
    fs::create_dir(root.join("node"))?;
    fs::write(root.join("node/cgroup.procs"), "0")?;
    let available = fs::read_to_string(root.join("cgroup.controllers"))?;
    enable_controllers(root, &available.split_whitespace().collect::<Vec<_>>())
}

/// Enables each available controller in `wanted` for the children of a v2 cgroup.
fn enable_controllers(cgroup: &Path, wanted: &[&str]) -> Result<()> {
    let available = fs::read_to_string(cgroup.join("cgroup.controllers"))?;
    for controller in available.split_whitespace().filter(|it| wanted.contains(it)) {
        fs::write(cgroup.join("cgroup.subtree_control"), format!("+{controller}")).with_context(
            || format!("cannot enable the {controller} cgroup controller for nodes"),
        )?;
    }
    Ok(())
}

fn remove_tree(cgroup: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(cgroup)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_tree(&entry.path())?;
        }
    }
    fs::remove_dir(cgroup)
}

#[cfg(test)]
mod tests {
    use super::plan_from;

    fn paths(own: &str, mounts: &str) -> Vec<String> {
        plan_from("n", own, mounts).iter().map(|it| it.path.display().to_string()).collect()
    }

    #[test]
    fn under_v2_a_node_is_at_the_top() {
        let mounts = "35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate";
        assert_eq!(paths("0::/user.slice/session-3.scope", mounts), ["/sys/fs/cgroup/n"]);
    }

    #[test]
    fn under_v1_a_node_is_below_its_caller_in_each_mounted_hierarchy() {
        let own = "4:rdma:/\n3:cpu,cpuacct:/box/job\n2:cpuset:/\n0::/job";
        let mounts = "1 0 0:1 /box /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n\
                      2 0 0:2 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n\
                      3 0 0:3 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw";
        let expected = ["cpu,cpuacct/job/n", "cpuset/n", "unified/job/n"];
        assert_eq!(paths(own, mounts), expected.map(|it| format!("/sys/fs/cgroup/{it}")));
    }
}
