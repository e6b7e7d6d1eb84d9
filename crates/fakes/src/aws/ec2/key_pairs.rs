//! Key pairs. The fake stores the public keys that are imported, and generates none.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{store, success};
use crate::aws::cloud::Cloud;
use crate::aws::fault::{Fault, Reply, ensure};
use crate::aws::members::Members;
use crate::aws::resource::Kind;

fn id_of(cloud: &Cloud, name: &str) -> Option<String> {
    cloud.all(Kind::KeyPair).find(|pair| pair.text("KeyName") == name).map(|pair| pair.id.clone())
}

/// EC2 imports only RSA and Ed25519 keys. It returns them with the key pair's name as the comment.
pub(super) fn import(cloud: &mut Cloud, params: &Value) -> Reply {
    let material =
        BASE64_STANDARD.decode(params.required("PublicKeyMaterial")?).unwrap_or_default();
    let material = String::from_utf8_lossy(&material);
    match material.split_whitespace().collect::<Vec<_>>()[..] {
        [algorithm @ ("ssh-rsa" | "ssh-ed25519"), key, ..] => {
            create(cloud, params, Some(&format!("{algorithm} {key} {}\n", params.text("KeyName"))))
        }
        _ => {
            Err(Fault::client("InvalidKey.Format", "Key is not in valid OpenSSH public key format"))
        }
    }
}

pub(super) fn create(cloud: &mut Cloud, params: &Value, public_key: Option<&str>) -> Reply {
    let name = params.required("KeyName")?;
    ensure!(
        id_of(cloud, name).is_none(),
        Fault::client("InvalidKeyPair.Duplicate", "The keypair already exists")
    );
    let mut pair = store::draft(cloud, Kind::KeyPair, json!({"KeyName": name}));
    pair.internal["PublicKey"] = public_key.into();
    store::create(cloud, pair, params)
}

pub(super) fn describe(cloud: &Cloud, params: &Value) -> Reply {
    let mut pairs = store::select(cloud, Kind::KeyPair, params)?;
    for name in params.texts("KeyNames") {
        ensure!(
            id_of(cloud, &name).is_some(),
            Fault::client(
                "InvalidKeyPair.NotFound",
                format!("The key pair '{name}' does not exist")
            )
        );
    }
    pairs.retain(|pair| !params.has("KeyNames") || params.lists("KeyNames", pair.text("KeyName")));
    for pair in pairs.iter_mut().filter(|_| params.is_set("IncludePublicKey")) {
        let stored = store::find(cloud, Kind::KeyPair, pair.text("KeyPairId"))?;
        pair["PublicKey"] = stored.internal["PublicKey"].clone();
    }
    Ok(json!({"KeyPairs": pairs}))
}

/// Deleting a key pair that does not exist succeeds.
pub(super) fn delete(cloud: &mut Cloud, params: &Value) -> Value {
    if let Some(id) =
        id_of(cloud, params.text("KeyName")).as_deref().or(params.optional("KeyPairId"))
    {
        cloud.remove(Kind::KeyPair, id);
    }
    success()
}
