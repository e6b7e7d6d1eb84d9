//! Reads secrets from Secret Manager.

use keelyard_cloud::errors::NotFound;
use keelyard_engine::Result;
use keelyard_spec::GcpSecretName;
use keelyard_spec::gke::Gke;
use keelyard_target::StoredSecret;

use crate::project::Project;

pub(crate) async fn read(
    project: &Project,
    gke: &Gke,
    name: &GcpSecretName,
) -> Result<StoredSecret> {
    let version = name.version(&gke.project);
    let client = project.secret_manager(name.region());
    let read = client.call("versions.access", &version, |it| {
        it.access_secret_version().set_name(&version).send()
    });
    match read.await {
        Ok(reply) => Ok(StoredSecret::Found(reply.payload.unwrap_or_default().data.into())),
        Err(error) if error.is_not_found() || error.is_api_disabled() => {
            Ok(StoredSecret::Missing(error.to_string()))
        }
        Err(error) if error.is_denied() => Ok(StoredSecret::Denied(error.to_string())),
        Err(error) => Err(error.into()),
    }
}
