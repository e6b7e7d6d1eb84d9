//! Rules for the keys of `addons` that keelyard does not define itself.

use keelyard_facts::eks::ADDONS;
use keelyard_spec::addons::Addons;
use keelyard_spec::{
    Cluster, Diagnostic, Diagnostics, Spanned, TargetKind, closest, is_typo_of, quoted, rules,
};

use crate::syntax::is_subdomain;

/// Software that users look for among the add-ons, but that EKS does not offer under this name.
const CHARTS: [&str; 33] = [
    "argo-cd",
    "argo-rollouts",
    "argo-workflows",
    "aws-node-termination-handler",
    "calico",
    "cilium",
    "crossplane",
    "datadog",
    "descheduler",
    "envoy-gateway",
    "external-secrets",
    "falco",
    "flux",
    "gatekeeper",
    "gpu-operator",
    "grafana",
    "istio",
    "karpenter",
    "keda",
    "kube-prometheus-stack",
    "kubernetes-dashboard",
    "kyverno",
    "linkerd",
    "loki",
    "longhorn",
    "metallb",
    "nvidia-device-plugin",
    "prometheus",
    "reloader",
    "sealed-secrets",
    "traefik",
    "vault",
    "velero",
];
/// A shorter text is part of too many names to point to one of them.
const SHORTEST_ABBREVIATION: usize = 3;

pub(super) fn check(file: &Cluster, report: &mut Diagnostics) {
    let target = file.target.kind();
    for (key, settings) in file.addons.others.0.iter() {
        let own = Addons::keys_on(target);
        report.extend(match target {
            TargetKind::Eks => on_eks(settings.addon_name.as_ref().unwrap_or(key), &own),
            _ => Some(elsewhere(key, &own)),
        });
    }
}

fn on_eks(name: &Spanned<String>, own: &[&'static str]) -> Option<Diagnostic> {
    // The rules for EKS report a name with invalid characters.
    if ADDONS.contains(name) || !is_subdomain(&name.replace('_', "-")) {
        return None;
    }
    // An add-on from AWS Marketplace has a name of the form `vendor_product`.
    let is_comparable = |known: &&str| name.contains('_') || !known.contains('_');
    let known: Vec<_> = own.iter().copied().chain(ADDONS.all().filter(is_comparable)).collect();
    let mistake = mistake(name, &known);
    let message = format!(
        "{} is not in keelyard's table of EKS add-ons, dated {}",
        quoted(name),
        ADDONS.as_of()
    );
    let found = Diagnostic::error_if(mistake.is_some(), rules::UNKNOWN_ADDON, name.span, message);
    Some(found.help(mistake.unwrap_or_else(|| match closest(name, known.into_iter()) {
        Some(near) => format!("did you mean `{near}`? A Helm chart goes under `charts`"),
        None => "`plan` asks EKS whether it exists; a Helm chart goes under `charts`".to_owned(),
    })))
}

fn elsewhere(name: &Spanned<String>, own: &[&'static str]) -> Diagnostic {
    let help = mistake(name, own).unwrap_or_else(|| {
        format!("this target has {}; any other Helm chart goes under `charts`", own.join(", "))
    });
    Diagnostic::error(rules::UNKNOWN_KEY, name.span, format!("unknown add-on {}", quoted(name)))
        .help(help)
}

/// The advice for a name that is certainly not that of a new add-on.
fn mistake(name: &str, known: &[&'static str]) -> Option<String> {
    if let Some(chart) = CHARTS.iter().find(|it| is_typo_of(name, it)) {
        return Some(format!("install the Helm chart of {chart} under `charts`"));
    }
    let spelt_out = name.replace("alb-", "lb-").replace("lb-", "load-balancer-");
    // The words of a known name may be in another order, or some may be missing.
    let is_abbreviated = |known: &&str| {
        name.len() >= SHORTEST_ABBREVIATION
            && spelt_out.split('-').all(|word| known.split(['-', '_']).any(|it| it == word))
    };
    let typo = closest(name, known.iter().copied()).filter(|it| is_typo_of(name, it));
    let meant = known.iter().copied().find(is_abbreviated).or(typo)?;
    Some(format!("did you mean `{meant}`?"))
}
