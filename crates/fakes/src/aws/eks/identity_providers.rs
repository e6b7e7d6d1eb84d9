//! The OIDC identity providers with which a cluster authenticates users.

use serde_json::{Value, json};

use super::{clusters, updates};
use crate::aws::cloud::Cloud;
use crate::aws::fault::Reply;
use crate::aws::members::{Members, push};
use crate::aws::resource::Kind;

const CONFIGS: &str = "identityProviderConfigs";

pub(super) fn associate(cloud: &mut Cloud, params: &Value) -> Reply {
    let cluster = clusters::named(cloud, params)?;
    let config =
        json!({"type": "oidc", "name": params.required("oidc.identityProviderConfigName")?});
    params.required("oidc.issuerUrl")?;
    params.required("oidc.clientId")?;
    updates::check_idle(cloud, &cluster, "AssociateIdentityProviderConfig")?;
    let id = cluster.id.clone();
    Ok(updates::start(
        cloud,
        &cluster,
        "AssociateIdentityProviderConfig",
        &json!({}),
        move |cloud| {
            cloud.edit(Kind::Cluster, &id, |it| push(&mut it.internal[CONFIGS], config));
        },
    ))
}

pub(super) fn list(cloud: &Cloud, params: &Value) -> Reply {
    Ok(json!({CONFIGS: clusters::named(cloud, params)?.internal.list(CONFIGS)}))
}
