//! The rule for two cluster files in one run.

use keelyard_spec::eks::Eks;
use keelyard_spec::{Cluster, Diagnostic, Target, rules};

/// An error in `file` if it would undo what `other`, the file named `other_name`, does.
pub fn same_cluster(file: &Cluster, other: &Cluster, other_name: &str) -> Option<Diagnostic> {
    let (is_same, help) = match (&file.target, &other.target) {
        (Target::Eks(own), Target::Eks(theirs)) => {
            let may_share_account = account(own).zip(account(theirs)).is_none_or(|(a, b)| a == b);
            let are_stacks = file.stack != other.stack && (*own.existing || *theirs.existing);
            (
                own.region == theirs.region && may_share_account && !are_stacks,
                "change `name` or `eks.region`, or set a different `eks.account` in each",
            )
        }
        (Target::Gke(own), Target::Gke(theirs)) => (
            (&own.project, &own.location) == (&theirs.project, &theirs.location),
            "change `name`, `gke.project` or `gke.location`",
        ),
        (own, theirs) => (own.kind() == theirs.kind(), "change `name`"),
    };
    (is_same && file.name == other.name).then(|| {
        let message = format!("{other_name} describes the same cluster, {}", file.name);
        Diagnostic::error(rules::SAME_CLUSTER, file.name.span, message).help(help)
    })
}

fn account(eks: &Eks) -> Option<&str> {
    let of_role = || Some(eks.assume_role.as_ref()?.arn.account());
    eks.account.as_ref().map(|it| it.as_str()).or_else(of_role)
}
