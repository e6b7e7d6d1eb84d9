//! Reads secrets from AWS Secrets Manager.

use aws_config::Region;
use keelyard_engine::Result;
use keelyard_spec::AwsSecretId;
use keelyard_target::StoredSecret;

use crate::account::Account;
use crate::errors::{WithAction, required};

pub(crate) async fn read(account: &Account, id: &AwsSecretId) -> Result<StoredSecret> {
    // Secrets Manager finds a secret only at the endpoint of the secret's own region.
    let region = id.region().unwrap_or_else(|| account.names.region.clone());
    let config = aws_sdk_secretsmanager::config::Builder::from(&account.config)
        .region(Region::new(region.to_string()));
    let request = aws_sdk_secretsmanager::Client::from_conf(config.build()).get_secret_value();
    match request.secret_id(id.as_str()).send().await.action("secretsmanager:GetSecretValue") {
        Ok(reply) => {
            let binary =
                reply.secret_binary.map(aws_sdk_secretsmanager::primitives::Blob::into_inner);
            let content = reply.secret_string.map(String::into_bytes).or(binary);
            required(content, "secret").map(StoredSecret::Found)
        }
        Err(error) if error.is_denial() || error.code() == "DecryptionFailure" => {
            Ok(StoredSecret::Denied(error.to_string()))
        }
        Err(error)
            if ["ResourceNotFoundException", "InvalidRequestException"].contains(&error.code()) =>
        {
            Ok(StoredSecret::Missing(format!("in {region}, {error}")))
        }
        Err(error) => Err(error.into()),
    }
}
