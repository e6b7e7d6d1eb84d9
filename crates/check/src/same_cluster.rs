//! The rule for two cluster files in one run.

use keelyard_spec::eks::Eks;
use keelyard_spec::{Cluster, Diagnostic, Target, rules};

/// An error in `file` if it would undo what `other`, the file named `other_name`, does.
pub fn same_cluster(file: &Cluster, other: &Cluster, other_name: &str) -> Option<Diagnostic> {
    let (is_same, help) = match (&file.target, &other.target) {
        (Target::Eks(own), Target::Eks(theirs)) => {
            let may_share_account = account(own).zip(account(theirs)).is_none_or(|(a, b)| a == b);
            let is_same = own.region == theirs.region && may_share_account;
            if is_same && file.stack != other.stack && (*own.existing || *theirs.existing) {
                return shared_principal(file, other, other_name)
                    .filter(|_| file.cloud_name() == other.cloud_name());
            }
            (is_same, "change `name` or `eks.region`, or set a different `eks.account` in each")
        }
        (Target::Gke(own), Target::Gke(theirs)) => (
            (&own.project, &own.location) == (&theirs.project, &theirs.location),
            "change `name`, `gke.project` or `gke.location`",
        ),
        (own, theirs) => (own.kind() == theirs.kind(), "change `name`"),
    };
    (is_same && file.cloud_name() == other.cloud_name()).then(|| {
        let message = format!("{other_name} describes the same cluster, {}", file.name);
        Diagnostic::error(rules::SAME_CLUSTER, file.name.span, message).help(help)
    })
}

/// A principal has one access entry, so two stacks can only agree to make it an administrator.
fn shared_principal(file: &Cluster, other: &Cluster, other_name: &str) -> Option<Diagnostic> {
    let is_limited = |cluster: &Cluster, principal: &str| {
        let limited = cluster.access.values().filter(|it| !it.is_cluster_admin());
        limited.flat_map(|it| it.principals.iter()).any(|it| it.to_string() == principal)
    };
    let theirs = other.eks_principals();
    let shared = file.eks_principals().into_iter().find(|own| {
        theirs.iter().any(|it| it.as_str() == own.as_str())
            && [file, other].iter().any(|it| is_limited(it, own.as_str()))
    })?;
    let message = format!("{other_name} also gives {shared} access to {}", file.name);
    let help = "keep a principal in one stack, and take it out of the others with `!reset`";
    Some(Diagnostic::error(rules::SAME_CLUSTER, shared.span, message).help(help))
}

fn account(eks: &Eks) -> Option<&str> {
    let of_role = || Some(eks.assume_role.as_ref()?.arn.account());
    eks.account.as_ref().map(|it| it.as_str()).or_else(of_role)
}
