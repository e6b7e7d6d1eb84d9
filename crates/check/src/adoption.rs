//! Rules for `cloudName`, which names an existing resource to adopt.

use keelyard_spec::{CloudName, Cluster, Diagnostic, Diagnostics, Spanned, Target, quoted, rules};

use crate::findings::invalid;

pub(crate) fn check(file: &Cluster, report: &mut Diagnostics) {
    let pools = || file.pools.values().map(|pool| &pool.cloud_name);
    let firewall = || file.firewall.values().map(|rule| &rule.cloud_name);
    match &file.target {
        Target::Eks(eks) => {
            let roles = [&*eks.role].into_iter().chain(file.roles().map(|(role, _)| role));
            each_unique(roles.map(|role| &role.cloud_name), report);
            let ssh = file.pools.values().filter_map(|pool| pool.eks.template.ssh.as_ref());
            each_unique(ssh.map(|ssh| &ssh.cloud_name), report);
        }
        Target::Gke(gke) => {
            each_unique(firewall(), report);
            each_unique(gke.addresses.values().map(|address| &address.cloud_name), report);
        }
        Target::Ignition(_) | Target::Local(_) => return,
    }
    each_unique(pools(), report);
    no_clash_with_generations(file, report);
}

fn each_unique<'a>(
    all: impl Iterator<Item = &'a Option<Spanned<CloudName>>>,
    report: &mut Diagnostics,
) {
    let all: Vec<_> = all.flatten().collect();
    for (index, name) in all.iter().enumerate() {
        if let Some(first) = all[..index].iter().find(|it| it.value == name.value) {
            let message = format!("{} would be adopted twice", quoted(name.as_str()));
            report.push(
                Diagnostic::error(rules::CONFLICTING_SETTINGS, name.span, message)
                    .related(first.span, "the other setting")
                    .help("remove one of the two"),
            );
        }
    }
}

/// An adopted pool counts as generation 1 whatever its name is, so that name must not be one that a
/// later generation needs.
fn no_clash_with_generations(file: &Cluster, report: &mut Diagnostics) {
    for (own, name) in
        file.pools.iter().filter_map(|(own, it)| Some((own, it.cloud_name.as_ref()?)))
    {
        let Some((stem, number)) = name.as_str().rsplit_once('-') else { continue };
        let is_its_first = stem == own.as_str() && number == "1";
        let is_a_generation =
            number.parse::<u32>().is_ok() && file.pools.keys().any(|it| it.as_str() == stem);
        if is_a_generation && !is_its_first {
            let message = format!(
                "keelyard will need this name for generation {number} of the pool `{stem}`"
            );
            report.push(invalid(
                name.span,
                message,
                format!("rename the pool `{stem}` in the file"),
            ));
        }
    }
}
