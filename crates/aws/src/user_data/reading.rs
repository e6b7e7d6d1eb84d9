//! Recovers a pool's settings from the user data that keelyard has written for them.

use base64::prelude::{BASE64_STANDARD, Engine};
use keelyard_spec::eks::Family;
use serde_json::{Map, Value, json};

use super::join::JoinParams;
use super::linux::{BASH, BOOTSTRAP, KUBELET_ARGUMENTS};
use super::windows::{DECODED, GUARDED};

/// The settings that may have given `text`. Two scripts can give the same user data, so the caller
/// checks each reading against the hashes of the real settings.
pub(crate) fn readings(
    text: &str,
    family: Family,
    max_pods: Option<u32>,
    join: Option<&JoinParams>,
) -> Vec<Value> {
    let boot = match family {
        Family::Al2023 => amazon_linux(text),
        Family::Al2 if join.is_none() => amazon_linux(text),
        Family::Al2 => with_bootstrap_script(text),
        Family::Bottlerocket => bottlerocket(text, max_pods, join),
        Family::Windows => windows(text),
        Family::Custom => None,
    };
    let Some(mut boot) = boot else { return Vec::new() };
    if let Some(join) = join {
        let values = [
            &join.cluster,
            &join.url,
            &join.ca,
            &join.dns().to_string(),
            &join.services.to_string(),
            "ipv6",
        ];
        boot.bootstrap_flags.retain(|_, it| values.iter().all(|derived| it != derived));
    }
    let flags = boot.kubelet_flags.iter().filter_map(|it| it.strip_prefix("--")?.split_once('='));
    let flags = flags.filter(|(name, _)| match *name {
        "max-pods" => max_pods.is_none(),
        "register-with-taints" => join.is_none(),
        _ => true,
    });
    let flags: Value = flags.collect();
    let script = boot.before_join.as_deref();
    let bare = script.and_then(|it| it.strip_prefix(BASH)?.strip_prefix('\n'));
    let each = bare.map(Some).into_iter().chain([script]).map(|before_join| {
        json!({
            "maxPods": max_pods,
            "kubelet": {"flags": flags, "config": boot.kubelet_config},
            "eks": {
                "beforeJoin": before_join,
                "afterJoin": boot.after_join,
                "bootstrapFlags": boot.bootstrap_flags,
                "bottlerocket": boot.bottlerocket,
            },
        })
    });
    each.collect()
}

#[derive(Default)]
struct Boot {
    before_join: Option<String>,
    after_join: Option<String>,
    kubelet_flags: Vec<String>,
    kubelet_config: Value,
    bootstrap_flags: Map<String, Value>,
    bottlerocket: Value,
}

/// The headers and the decoded body of each part of a MIME message.
fn parts(message: &str) -> Option<Vec<(&str, String)>> {
    if message.is_empty() {
        return Some(Vec::new());
    }
    let (boundary, rest) = message.split_once("boundary=\"")?.1.split_once('"')?;
    let body = rest.strip_suffix(&format!("\n--{boundary}--\n"))?;
    let separator = format!("\n--{boundary}\n");
    let each = body.split(&separator).skip(1).map(|part| {
        let (headers, body) = part.split_once("\n\n")?;
        let is_encoded = headers.ends_with("base64");
        Some((
            headers,
            if is_encoded { decoded(&body.replace('\n', ""))? } else { body.to_owned() },
        ))
    });
    each.collect()
}

fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()
}

fn split_flags(joined: &str) -> Vec<String> {
    format!(" {joined}").split(" --").skip(1).map(|it| format!("--{it}")).collect()
}

fn amazon_linux(text: &str) -> Option<Boot> {
    let mut boot = Boot::default();
    for (headers, body) in parts(text)? {
        if headers.contains("x-shellscript") {
            boot.before_join = Some(body);
        } else {
            let mut kubelet = serde_saphyr::from_str::<Value>(&body)
                .ok()?
                .pointer_mut("/spec/kubelet")
                .map_or(json!({}), Value::take);
            boot.kubelet_flags =
                serde_json::from_value(kubelet["flags"].take()).unwrap_or_default();
            boot.kubelet_config = kubelet["config"].take();
        }
    }
    Some(boot)
}

fn with_bootstrap_script(text: &str) -> Option<Boot> {
    /// The script in the here-document that `text` starts with, if it does, and the rest of `text`.
    fn sourced(text: &str) -> (Option<String>, &str) {
        let parts = text.strip_prefix("source /dev/fd/3 3<<'").and_then(|rest| {
            let (end, rest) = rest.split_once("'\n")?;
            rest.split_once(&format!("\n{end}\n"))
        });
        parts.map_or((None, text), |(script, rest)| (Some(script.to_owned()), rest))
    }
    let (_, script) = parts(text)?.pop()?;
    let (before_join, rest) = sourced(script.strip_prefix(BASH)?.strip_prefix('\n')?);
    let (kubelet, rest) = rest.strip_prefix(KUBELET_ARGUMENTS)?.split_once('\n')?;
    let (arguments, rest) = rest.strip_prefix(BOOTSTRAP)?.split_once(" || exit\n")?;
    let words = shlex::split(arguments)?;
    let flags = words
        .as_chunks()
        .0
        .iter()
        .map(|[name, value]| (name.trim_start_matches('-').to_owned(), json!(value)));
    Some(Boot {
        before_join,
        after_join: sourced(rest).0,
        kubelet_flags: split_flags(&shlex::split(kubelet)?.concat()),
        bootstrap_flags: flags.collect(),
        ..Boot::default()
    })
}

fn bottlerocket(text: &str, max_pods: Option<u32>, join: Option<&JoinParams>) -> Option<Boot> {
    const OF_JOIN: [&str; 5] =
        ["cluster-name", "api-server", "cluster-certificate", "cluster-dns-ip", "node-taints"];
    let mut settings = toml::from_str::<Value>(text).ok()?["settings"].take();
    if let Some(kubernetes) = settings.get_mut("kubernetes").and_then(Value::as_object_mut) {
        kubernetes.retain(|key, _| match key.as_str() {
            "max-pods" => max_pods.is_none(),
            other => join.is_none() || !OF_JOIN.contains(&other),
        });
    }
    if let Some(tables) = settings.as_object_mut() {
        tables.retain(|key, it| key != "kubernetes" || *it != json!({}));
    }
    Some(Boot { bottlerocket: settings, ..Boot::default() })
}

fn windows(text: &str) -> Option<Boot> {
    let (mut boot, mut has_joined) = (Boot::default(), false);
    let mut rest = text;
    while !rest.is_empty() {
        if let Some(script) = rest.strip_prefix(GUARDED) {
            let place = if has_joined { &mut boot.after_join } else { &mut boot.before_join };
            let (script, after) = literal(script)?;
            (*place, rest) = (Some(script), after);
        } else if let Some(call) = rest.strip_prefix("& \"") {
            (has_joined, rest) = (true, call.split_once('"')?.1);
            while let Some((name, value)) =
                rest.strip_prefix(" -").and_then(|it| it.split_once(' '))
            {
                let (value, after) = literal(value)?;
                rest = after;
                if name == "KubeletExtraArgs" {
                    boot.kubelet_flags = split_flags(&value);
                } else {
                    boot.bootstrap_flags.insert(name.to_owned(), value.into());
                }
            }
        }
        rest = rest.split_once('\n')?.1;
    }
    Some(boot)
}

/// The value of the PowerShell expression that `text` starts with, and the rest of `text`.
fn literal(text: &str) -> Option<(String, &str)> {
    if let Some(encoded) = text.strip_prefix(DECODED) {
        let (base64, rest) = encoded.split_once("')))")?;
        return Some((decoded(base64)?, rest));
    }
    let (mut pieces, mut rest) = (Vec::new(), text);
    // Two quotes in a row stand for one.
    while let Some(quoted) = rest.strip_prefix('\'') {
        let piece;
        (piece, rest) = quoted.split_once('\'')?;
        pieces.push(piece);
    }
    Some((pieces.join("'"), rest))
}
