//! User data for Amazon Linux 2023 and Amazon Linux 2.

use anyhow::Result;
use ipnet::IpNet;
use keelyard_spec::Pool;
use serde_json::{Map, Value, json};

use super::flags::{bootstrap_flags, kubelet_flags};
use super::join::JoinParams;
use super::mime::{self, Part};

pub(super) const BASH: &str = "#!/bin/bash";
pub(super) const KUBELET_ARGUMENTS: &str = "export KUBELET_EXTRA_ARGS=";
pub(super) const BOOTSTRAP: &str = "/etc/eks/bootstrap.sh ";

pub(super) fn al2023(pool: &Pool, join: Option<&JoinParams>) -> Result<String> {
    let mut spec = Value::Null;
    if let Some(JoinParams { cluster, url, ca, services }) = join {
        spec["cluster"] = json!({"name": cluster, "apiServerEndpoint": url, "certificateAuthority": ca, "cidr": services});
    }
    let config: Map<_, _> =
        pool.kubelet.as_ref().map(|it| it.config.to_plain()).unwrap_or_default();
    if !config.is_empty() {
        spec["kubelet"]["config"] = config.into();
    }
    let flags = kubelet_flags(pool, join);
    if !flags.is_empty() {
        spec["kubelet"]["flags"] = flags.into();
    }
    let document = (!spec.is_null()).then(
        || json!({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec}),
    );
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    let yaml = document.map(|it| serde_saphyr::to_string_with_options(&it, options)).transpose()?;
    Ok(mime::message(before_join(pool).into_iter().chain(yaml.map(Part::NodeConfig))))
}

pub(super) fn al2(pool: &Pool, join: Option<&JoinParams>) -> Result<String> {
    let Some(join) = join else { return Ok(mime::message(before_join(pool))) };
    let mut flags = vec![
        ("apiserver-endpoint", join.url.clone()),
        ("b64-cluster-ca", join.ca.clone()),
        ("dns-cluster-ip", join.dns().to_string()),
    ];
    if let IpNet::V6(services) = join.services {
        flags.extend([
            ("ip-family", "ipv6".to_owned()),
            ("service-ipv6-cidr", services.to_string()),
        ]);
    }
    let flags = bootstrap_flags(pool, flags)
        .into_iter()
        .flat_map(|(name, value)| [format!("--{name}"), value]);
    let words: Vec<_> = flags.chain([join.cluster.clone()]).collect();
    let boot = &pool.eks.template.boot;
    let lines = [
        Some(BASH.to_owned()),
        boot.before_join.as_ref().map(|script| sourced(script)),
        Some(format!(
            "{KUBELET_ARGUMENTS}{}",
            shlex::try_quote(&kubelet_flags(pool, Some(join)).join(" "))?
        )),
        Some(format!("{BOOTSTRAP}{} || exit", shlex::try_join(words.iter().map(String::as_str))?)),
        boot.after_join.as_ref().map(|script| sourced(script)),
    ];
    Ok(mime::message([Part::Script(lines.into_iter().flatten().map(|line| line + "\n").collect())]))
}

fn before_join(pool: &Pool) -> Option<Part> {
    let script = pool.eks.template.boot.before_join.as_ref()?;
    Some(Part::Script(if script.starts_with("#!") {
        script.to_string()
    } else {
        format!("{BASH}\n{script}")
    }))
}

/// Sources `script` from a here-document. The variables that it exports reach the bootstrap script,
/// and a quote that it leaves open does not.
fn sourced(script: &str) -> String {
    let end = mime::delimiter(script);
    format!("source /dev/fd/3 3<<'{end}'\n{script}\n{end}")
}
