//! The key pairs that keelyard imports for `ssh.publicKey`.

use serde_json::{Value, json};

use super::SMALL;
use crate::support::aws::{OnAws, POLICY};
use crate::support::json::{list, text};

const FIRST: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIE5nzdwC1uBSyoJzALNdniPsiMJTmyFogWMhfBwJtndK";
const SECOND: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIABljF/TyDGpijrToKmM+3qordNOPnmb+4F1gOEfn60U";

/// The only key pair.
fn key_pair(project: &OnAws) -> Value {
    let mut reply = project.call("ec2:DescribeKeyPairs", json!({"IncludePublicKey": true}));
    assert_eq!(list(&reply["KeyPairs"]).len(), 1, "{reply}");
    reply["KeyPairs"][0].take()
}

#[test]
fn a_public_key_is_imported_replaced_and_deleted() {
    let ssh = format!("eks: {{ssh: {{publicKey: {FIRST} ann@laptop}}}}, machine");
    let project = OnAws::new(&SMALL.replace("machine", &ssh));
    let before = project.cloud.inventory();
    project.cloud.restrict_to(serde_json::from_str(&POLICY.replace("CLUSTER", "dev")).unwrap());
    project.apply();
    let first = key_pair(&project);
    assert!(text(&first["PublicKey"]).starts_with(FIRST), "{first}");
    assert!(list(&first["Tags"]).contains(&json!({"Key": "keelyard-pool", "Value": "web"})));
    assert_eq!(project.template("web-1")["KeyName"], first["KeyName"]);

    project.change("ann@laptop", "ann@desktop");
    assert_eq!(project.plan(), [""; 0]);

    project.change(FIRST, SECOND);
    project.apply();
    let calls = project.mutations();
    assert_eq!(calls.first().unwrap(), "ec2:ImportKeyPair");
    assert_eq!(calls.last().unwrap(), "ec2:DeleteKeyPair");
    let second = key_pair(&project);
    assert!(text(&second["PublicKey"]).starts_with(SECOND), "{second}");
    assert_eq!(project.template("web-2")["KeyName"], second["KeyName"]);

    project.call("ec2:DeleteKeyPair", json!({"KeyName": second["KeyName"]}));
    project.apply();
    assert_eq!(project.mutations(), ["ec2:ImportKeyPair"]);
    project.destroy_leaving(&before);
}
