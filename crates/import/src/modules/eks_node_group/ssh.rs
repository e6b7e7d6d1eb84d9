//! SSH access to the nodes.

use super::history::REWRITE;
use super::{Inputs, section};
use crate::terraform::version::v;
use crate::value::Value;

const EVERYONE: &str = "0.0.0.0/0";

pub(super) fn settings(inputs: &Inputs<'_>) -> Value {
    for name in ["security_group_description", "security_group_use_name_prefix"] {
        inputs.leave_out(name, "keelyard names and describes a pool's security group itself");
    }
    if inputs.get("remote_access_enabled").is("false") {
        for name in ["ec2_ssh_key", "security_group_rules"] {
            inputs.leave_out(name, "the module uses it only with `remote_access_enabled`");
        }
        return Value::Null;
    }
    let (key_input, groups_input) = match inputs.get("ec2_ssh_key").first() {
        Value::Null if !inputs.is_before(REWRITE) => {
            ("ec2_ssh_key_name", "ssh_access_security_group_ids")
        }
        _ => ("ec2_ssh_key", "source_security_group_ids"),
    };
    let key = inputs.get(key_input).first();
    if key.is_empty() && inputs.is_before(v(0, 28, 0)) {
        inputs.leave_out(groups_input, "this version of the module uses it only with an SSH key");
        return Value::Null;
    }
    let rules = inputs.get("security_group_rules");
    let has_rules = rules != Value::Null;
    let mut from = if has_rules { sources(inputs, rules) } else { inputs.get(groups_input) };
    let live = inputs.adopt("aws_security_group").pop();
    inputs.adopt_all(&["aws_security_group_rule"]);
    match (key.is_empty(), from.is_empty() && !has_rules) {
        (true, true) => return Value::Null,
        (false, true) if live.is_some() => {
            inputs.note(
                key_input,
                "has no source security groups, so the module has opened port 22 to 0.0.0.0/0; the file keeps it open",
            );
            from = vec![EVERYONE].into();
        }
        (false, true) => inputs.note(
            key_input,
            "has no source security groups, so port 22 stays closed; the module would open it to 0.0.0.0/0",
        ),
        _ => {}
    }
    section([("key", key), ("from", from), ("cloudName", live.map(|it| it.get("name")).into())])
}

/// Who the input `security_group_rules` admits to port 22.
fn sources(inputs: &Inputs<'_>, rules: Value) -> Value {
    rules.when_known(|rules| {
        let mut sources = Vec::new();
        for rule in rules.items().into_iter().filter(|it| it["type"].is("ingress")) {
            if rule["from_port"].is("22") && rule["to_port"].is("22") {
                let keys = ["cidr_blocks", "ipv6_cidr_blocks", "source_security_group_id"];
                sources.extend(keys.into_iter().flat_map(|it| rule.get(it).items()));
            } else {
                let what =
                    "has a rule for other ports than 22, which is left out; add it to `firewall`";
                inputs.note("security_group_rules", what);
            }
        }
        sources
    })
}
