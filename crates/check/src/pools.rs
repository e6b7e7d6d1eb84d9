//! Rules for the names and sizes of pools.

use std::time::Duration;

use keelyard_spec::gke::Gke;
use keelyard_spec::rules;
use keelyard_spec::{
    Cluster, CountOrPercent, Diagnostic, Diagnostics, Name, Size, Spanned, Target,
};

use crate::findings::{Positioned, invalid};

/// This leaves room in a host name for the generation and the node's number.
const LONGEST_NAME: usize = 40;

pub(crate) fn check(cluster: &Cluster, report: &mut Diagnostics) {
    for (name, pool) in cluster.pools.iter() {
        let (rule, longest) = match cluster.target {
            Target::Eks(_) => (rules::NODEGROUP_NAME_LENGTH, LONGEST_NAME),
            Target::Gke(_) => (rules::GKE_NAME_LENGTH, Gke::LONGEST_POOL_NAME),
            Target::Ignition(_) | Target::Local(_) => (rules::NAME_TOO_LONG, LONGEST_NAME),
        };
        let length = name.as_str().len();
        if length > longest {
            let message = format!("this pool's name has {length} characters");
            report.push(Diagnostic::error(rule, name.span, message).help(format!(
                "nodes are named after their pool; use at most {longest} characters"
            )));
        }
        size(pool.size, report);
        let no_pods = pool.max_pods.filter(|count| count.value == 0);
        // GKE's rolling update can work with surge nodes alone.
        let no_nodes = pool
            .rollout
            .max_unavailable
            .filter(|_| !matches!(cluster.target, Target::Gke(_)))
            .filter(|portion| {
                matches!(portion.value, CountOrPercent::Count(0) | CountOrPercent::Percent(0))
            });
        for (key, zero) in
            [("maxPods", no_pods.position()), ("maxUnavailable", no_nodes.position())]
        {
            if let Some(span) = zero {
                report.push(
                    Diagnostic::error(rules::INVALID_VALUE, span, format!("`{key}` cannot be 0"))
                        .help("use 1 or more, or remove this setting"),
                );
            }
        }
    }
    renames(cluster, report);
    timeouts(cluster.namespaces.values().map(|namespace| namespace.timeout), report);
}

fn renames(cluster: &Cluster, report: &mut Diagnostics) {
    let mut taken: Vec<_> =
        cluster.pools.keys().map(|name| (name, "the pool of that name")).collect();
    for former in cluster.pools.values().filter_map(|pool| pool.renamed_from.as_ref()) {
        if let Some(&(other, label)) = taken.iter().find(|(name, _)| name.value == former.value) {
            let message = format!("the name `{former}` is still in use");
            report.push(
                Diagnostic::error(rules::CONFLICTING_SETTINGS, former.span, message)
                    .related(other.span, label)
                    .help("`renamedFrom` must name a pool that is no longer in the file, and only one \
                     pool can replace it"),
            );
        }
        taken.push((former, "another pool that replaces it"));
    }
}

pub(crate) fn timeouts(all: impl IntoIterator<Item = Spanned<Duration>>, report: &mut Diagnostics) {
    for timeout in all.into_iter().filter(|timeout| timeout.is_zero()) {
        report.push(invalid(
            timeout.span,
            "this duration cannot be zero",
            "use a duration such as `30m`",
        ));
    }
}

fn size(size: Spanned<Size>, report: &mut Diagnostics) {
    let Size { min, max, initial, .. } = size.value;
    let message = match initial {
        _ if min > max => format!("`min` ({min}) is greater than `max` ({max})"),
        Some(initial) if !(min..=max).contains(&initial) => {
            format!("`initial` ({initial}) is not between `min` ({min}) and `max` ({max})")
        }
        _ => return,
    };
    report.push(
        Diagnostic::error(rules::MIN_ABOVE_DESIRED, size.span, message)
            .help("keep min <= initial <= max"),
    );
}

pub(crate) fn known_pools<'a>(
    file: &Cluster,
    named: impl IntoIterator<Item = &'a Spanned<Name>>,
    report: &mut Diagnostics,
) {
    for pool in named.into_iter().filter(|pool| file.pools.keys().all(|known| known != *pool)) {
        let known: Vec<_> = file.pools.keys().map(|it| it.as_str()).collect();
        report.push(
            Diagnostic::error(rules::UNKNOWN_POOL, pool.span, format!("there is no pool `{pool}`"))
                .help(format!("the pools are: {}", known.join(", "))),
        );
    }
}
