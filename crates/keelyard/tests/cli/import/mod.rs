//! The `import` command, and the adoption of what it imports. The crate `keelyard-import` tests the
//! translations.

mod adopted_eks;
mod adopted_gke;
#[cfg(target_os = "linux")]
mod adopted_release;
mod command;
mod eksctl;
mod foreign_eks;
mod foreign_eks_neighbours;
mod foreign_scaling_groups;
#[cfg(target_os = "linux")]
mod limits;
mod round_trip_eks;
mod running_gke;
#[cfg(target_os = "linux")]
mod running_releases;
mod state;

use crate::support::Project;

impl Project {
    /// Runs `import`, saves its standard output as the cluster file, and returns its standard error.
    #[track_caller]
    fn import(&self, line: &str) -> String {
        let ran = self.keelyard(&format!("import {line}"));
        let stderr = ran.stderr.clone();
        self.write("keelyard.yaml", ran.ok());
        stderr
    }
}
