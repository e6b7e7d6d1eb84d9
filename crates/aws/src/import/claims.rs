//! Says which other tools still count the resources as theirs.

use keelyard_cloud::sorted;

use super::pools::without_terraform_suffix;
use super::{Claim, Importer};

const STACK_TAG: &str = "aws:cloudformation:stack-name";
const EKSCTL_TAG: &str = "alpha.eksctl.io/cluster-name";
const MANUAL: &str = "docs/migrating.md";

impl Importer<'_> {
    pub(super) fn note_claims(&self) {
        if self.scope.claim != Claim::Adopts {
            return;
        }
        let of_pools = self.live.pools.iter().map(|it| &it.group.tags);
        let all: Vec<_> = self.tags_of_resources().chain(of_pools).collect();
        let mut stacks = sorted(all.iter().filter_map(|it| it.get(STACK_TAG)));
        if stacks.is_empty() && all.iter().any(|it| it.contains_key(EKSCTL_TAG)) {
            stacks.push(format!("eksctl-{}-*", self.names.cluster));
        }
        let names = self.live.pools.iter().map(|it| &it.group.name);
        let mut names = names.chain(self.live.roles.iter().map(|it| &it.name));
        let mut words = all.iter().flat_map(|it| it.iter()).flat_map(|(key, value)| [key, value]);
        let has_terraform = names.any(|it| without_terraform_suffix(it) != it.as_str())
            || words.any(|it| {
                ["terraform", "opentofu"].iter().any(|tool| it.to_lowercase().contains(tool))
            });
        if !stacks.is_empty() {
            self.note(format!(
                "these CloudFormation stacks still claim the resources, and deleting one deletes \
                 its resources: {}; to let go, give every resource in a stack \
                 `DeletionPolicy: Retain`, and then delete the stack (see {MANUAL})",
                stacks.join(", ")
            ));
        }
        if has_terraform || stacks.is_empty() {
            let claim = if has_terraform {
                "Terraform appears to manage these resources, and its next apply would undo keelyard's changes"
            } else {
                "no tag shows which tool has created the cluster, and Terraform leaves none"
            };
            self.note(format!(
                "{claim}; to make Terraform let go, replace each adopted resource with a `removed` \
                 block that has `destroy = false` (see {MANUAL})"
            ));
        }
    }
}
