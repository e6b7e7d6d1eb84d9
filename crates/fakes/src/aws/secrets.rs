//! Secrets Manager, whose secrets have only their current version.
//!
//! API reference: <https://docs.aws.amazon.com/secretsmanager/latest/apireference/Welcome.html>

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::fault::{Fault, Reply};
use super::members::Members;

pub(super) fn handle(cloud: &mut Cloud, operation: &str, params: &Value) -> Reply {
    // An ARN ends with six random characters.
    let arn = |name: &str| cloud.arn("secretsmanager", &format!("secret:{name}-a1B2c3"));
    let id = params.optional("Name").map_or_else(|| params.required("SecretId"), Ok)?;
    let arn = if id.starts_with("arn:") { id.to_owned() } else { arn(id) };
    let is_here = arn.contains(&format!(":{}:", cloud.region));
    let missing = Fault::client(
        "ResourceNotFoundException",
        "Secrets Manager can't find the specified secret.",
    );
    match operation {
        "CreateSecret" => {
            cloud.secrets.insert(arn.clone(), json!({"ARN": arn, "Name": id}));
        }
        _ if !is_here || !cloud.secrets.contains_key(&arn) => return Err(missing),
        "PutSecretValue" => {}
        "GetSecretValue" => return Ok(cloud.secrets[&arn].clone()),
        _ => return Err(Fault::unimplemented(&format!("secretsmanager:{operation}"))),
    }
    let secret = cloud.secrets.entry(arn).or_default();
    for member in ["SecretString", "SecretBinary"] {
        secret[member] = params[member].clone();
    }
    Ok(json!({"ARN": secret["ARN"], "Name": secret["Name"]}))
}
