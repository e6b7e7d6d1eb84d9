//! Hash functions.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY as SHA1, SHA256, SHA512, digest};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::invalid;
use crate::budget::Budget;
use crate::terraform::convert::{EvalResult, string};
use crate::value::Value;

pub(super) fn call(name: &str, arguments: &[Value], _: &Budget) -> EvalResult<Option<Value>> {
    Ok(Some(match (name, arguments, named(name)) {
        (_, [text], Some(hash)) => hash(string(text)?.as_bytes()).into(),
        ("uuidv5", [namespace, text], _) => uuid_v5(&string(namespace)?, &string(text)?)
            .ok_or_else(|| invalid(name, "is given an unknown namespace"))?
            .into(),
        _ => return Ok(None),
    }))
}

/// The hash function called `name`.
pub(super) fn named(name: &str) -> Option<fn(&[u8]) -> String> {
    Some(match name {
        "md5" => md5_hex,
        "sha1" => |it| hex::encode(digest(&SHA1, it)),
        "sha256" => |it| hex::encode(digest(&SHA256, it)),
        "sha512" => |it| hex::encode(digest(&SHA512, it)),
        "base64sha256" => |it| BASE64_STANDARD.encode(digest(&SHA256, it)),
        "base64sha512" => |it| BASE64_STANDARD.encode(digest(&SHA512, it)),
        _ => return None,
    })
}

pub(in crate::terraform) fn md5_hex(bytes: &[u8]) -> String {
    hex::encode(*md5::compute(bytes))
}

/// <https://www.rfc-editor.org/rfc/rfc9562#section-5.5>
fn uuid_v5(namespace: &str, name: &str) -> Option<String> {
    let namespace = match namespace {
        "dns" => "6ba7b810-9dad-11d1-80b4-00c04fd430c8",
        "url" => "6ba7b811-9dad-11d1-80b4-00c04fd430c8",
        "oid" => "6ba7b812-9dad-11d1-80b4-00c04fd430c8",
        "x500" => "6ba7b814-9dad-11d1-80b4-00c04fd430c8",
        other => other.trim_start_matches("urn:uuid:").trim_matches(['{', '}']),
    };
    let mut bytes = hex::decode(namespace.replace('-', "")).ok().filter(|it| it.len() == 16)?;
    bytes.extend(name.as_bytes());
    let mut id = digest(&SHA1, &bytes).as_ref().to_vec();
    id[6] = id[6] & 0x0f | 0x50;
    id[8] = id[8] & 0x3f | 0x80;
    Some([0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&id[part])).join("-"))
}
