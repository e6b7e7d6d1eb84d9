//! What `terraform init` and `terraform workspace` have recorded in `.terraform`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::source::{self, Source};
use super::version::Version;
use super::{Environment, files};
use crate::budget::{Budget, Exhausted};
use crate::value::{Value, json};

pub(super) struct Installed {
    /// By the names of the `module` blocks that lead to each, as in `cluster.workers`.
    modules: BTreeMap<String, InstalledModule>,
    pub(super) workspace: Option<String>,
}

pub(super) struct InstalledModule {
    address: String,
    /// Only a module from a registry has a version.
    pub(super) version: Option<Version>,
    pub(super) folder: PathBuf,
}

impl Installed {
    pub(super) fn read(root: &Path, environment: &Environment, budget: &Budget) -> Result<Self> {
        let variable = |name| environment.get(name).filter(|it| !it.is_empty());
        let data = root.join(variable("TF_DATA_DIR").map_or(".terraform", String::as_str));
        let read = |name| {
            let path = data.join(name);
            path.is_file().then(|| files::read(&path, budget)).transpose()
        };
        let workspace = variable("TF_WORKSPACE").cloned().or(read("environment")?);
        let workspace = workspace.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
        let text = read("modules/modules.json")?.unwrap_or_else(|| "{}".to_owned());
        budget.charge(json::parsed_size(&text))?;
        let mut manifest: Value = serde_json::from_str(files::without_bom(&text))
            .with_context(|| format!("{}/modules/modules.json is not JSON", data.display()))?;
        let modules = manifest.take("Modules").items().into_iter().filter_map(|it| {
            let module = InstalledModule {
                address: it["Source"].string()?,
                version: it["Version"].as_str().and_then(Version::parse),
                folder: root.join(it["Dir"].as_str()?),
            };
            Some((it["Key"].string()?, module))
        });
        Ok(Self { modules: modules.collect(), workspace })
    }

    /// The module of the call `key`, unless the call's `address` has changed since it was installed.
    pub(super) fn module(&self, key: &str, address: &str) -> Option<&InstalledModule> {
        self.modules.get(key).filter(|it| {
            source::origin(&it.address) == source::origin(address)
                && source::git_ref(&it.address) == source::git_ref(address)
        })
    }

    /// Whether the module of the call `key` calls a supported module, at any depth.
    pub(super) fn wraps_supported_module(
        &self,
        key: &str,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let prefix = format!("{key}.");
        let below = self.modules.range(prefix.clone()..);
        for (_, module) in below.take_while(|(key, _)| key.starts_with(&prefix)) {
            budget.charge_each(module.address.len(), 8)?;
            if Source::remote(&module.address).reaches_supported_module() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
