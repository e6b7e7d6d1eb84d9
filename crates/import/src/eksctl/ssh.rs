//! SSH access to the nodes of a group.

use std::path::{Path, PathBuf};

use keelyard_spec::eks::PublicKey;
use keelyard_spec::{Diagnostics, Source};

use super::network::{EVERYWHERE, Network};
use super::reader::Key;
use crate::value::Value;

const DEFAULT_PATH: &str = "~/.ssh/id_rsa.pub";
const LARGEST_KEY_FILE: usize = 1 << 20;

pub(super) fn read(group: Key<'_>, public: &Value, network: &Network) -> Value {
    // The second spellings are those of v1alpha3 and v1alpha4.
    let ssh = group.get("ssh");
    let allow = ssh.get("allow").or(group.get("allowSSH"));
    let name = ssh.get("publicKeyName").or(group.get("sshPublicKeyName"));
    let text = ssh.get("publicKey").or(group.get("sshPublicKey"));
    let path = ssh.get("publicKeyPath").or(group.get("sshPublicKeyPath"));
    let sources = ssh.get("sourceSecurityGroupIds");
    let has_key = name.is_set() || text.is_set() || path.is_set();
    if !(allow.is_true() || has_key && !allow.is_set()) {
        // eksctl then imports no key and opens no port, but still gives the nodes a named key pair.
        [text, path, sources].into_iter().for_each(Key::ignore);
        return Value::map([("key", name.value())]);
    }
    let key = if text.is_set() {
        ("publicKey", text.value().with_string(|it| parsed(text, it)))
    } else if name.is_set() {
        ("key", name.value())
    } else {
        match path.value().or(DEFAULT_PATH) {
            Value::String(written) => from_path(path, &written),
            unknown => ("publicKey", unknown),
        }
    };
    let from = if sources.is_set() {
        sources.values()
    } else if public.is("true") {
        ssh.or(allow).note("opens port 22 to the internet, as eksctl does; narrow `ssh.from`");
        vec![EVERYWHERE.into()]
    } else {
        let unknown = allow.lacking("eksctl admits SSH from the VPC, and looks up its range");
        vec![public.clone().when_known(|_| network.range.clone().or(unknown))]
    };
    Value::map([key, ("from", from.into())])
}

/// Only a valid public key is copied, so that a private key cannot reach the output.
fn parsed(key: Key<'_>, text: &str) -> Value {
    match text.parse::<PublicKey>() {
        Ok(public_key) => public_key.to_string().into(),
        Err(help) => key.missing(format!("EC2 cannot import this SSH key ({help})")),
    }
}

/// eksctl takes a path that does not exist for the name of a key pair.
fn from_path(key: Key<'_>, written: &str) -> (&'static str, Value) {
    let reader = key.reader;
    let places: Vec<PathBuf> = match written.strip_prefix("~/") {
        Some(rest) => {
            Vec::from_iter(reader.variables.environment("HOME").map(|it| Path::new(&it).join(rest)))
        }
        None => vec![written.into(), reader.path.with_file_name("").join(written)],
    };
    let value = match places.iter().find(|it| it.is_file()) {
        Some(path) => {
            parsed(key, Source::read(path, LARGEST_KEY_FILE, &mut Diagnostics::default()).text())
        }
        None if !written.contains(['/', '.']) => return ("key", written.into()),
        None => key.missing(format!("there is no SSH public key at {written}")),
    };
    ("publicKey", value)
}
