use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use fs_err as fs;
use serde_json::{Value, json};

use crate::arguments::Kubeconfig;
use crate::exit::Exit;
use crate::{environment, file, ui};

pub(super) async fn run(Kubeconfig { file, merge }: Kubeconfig) -> Result<Exit> {
    let cluster = file::parsed(&file)?;
    let target = environment::target(&cluster, &file.path).await?;
    let Some(ours) = target.kubeconfig(&own_program()?).await? else {
        return super::no_such_cluster(&cluster, &*target, &file).await;
    };
    if merge {
        let path = kubectl_file()?;
        merge_into(&path, &ours).with_context(|| format!("cannot add to {}", path.display()))?;
        let context = ours["current-context"].as_str().unwrap_or_default();
        ui::line(format_args!("{} now uses the context {context}.", path.display()))?;
    } else {
        ui::result(to_yaml(&ours)?)?;
    }
    Ok(Exit::Done)
}

/// The bare name if that finds this very program, since it outlasts an upgrade that moves it.
fn own_program() -> Result<PathBuf> {
    const NAME: &str = "keelyard";
    let own = std::env::current_exe()?;
    let is_found =
        which::which(NAME).is_ok_and(|found| fs::canonicalize(found).is_ok_and(|it| it == own));
    Ok(if is_found { NAME.into() } else { own })
}

/// Of several, kubectl takes the current context from the first.
fn kubectl_file() -> Result<PathBuf> {
    let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
    match std::env::split_paths(&listed).find(|path| !path.as_os_str().is_empty()) {
        Some(first) => Ok(first),
        None => Ok(etcetera::home_dir()?.join(".kube/config")),
    }
}

fn merge_into(path: &Path, ours: &Value) -> Result<()> {
    let text = keelyard_store::read_regular(path)?.unwrap_or_default();
    // The parser's own error would quote the file, keys and all.
    let theirs: Option<Value> =
        serde_saphyr::from_str(&text).map_err(|_| anyhow!("it is not YAML"))?;
    let mut merged = theirs.unwrap_or_else(|| ours.clone());
    ensure!(merged.is_object(), "it is not a kubeconfig");
    for list in ["clusters", "users", "contexts"] {
        let mut entries = merged[list].as_array().cloned().unwrap_or_default();
        let entry = &ours[list][0];
        match entries.iter_mut().find(|it| it["name"] == entry["name"]) {
            // A context of that name keeps the namespace that the user has chosen.
            Some(known) if list == "contexts" && known["context"]["cluster"] == entry["name"] => {}
            Some(known) => *known = entry.clone(),
            None => entries.push(entry.clone()),
        }
        merged[list] = json!(entries);
    }
    merged["current-context"] = ours["current-context"].clone();

    keelyard_store::replace_keeping_links(path, to_yaml(&merged)?.as_bytes())
}

fn to_yaml(config: &Value) -> Result<String> {
    // Scripts expect each key and its value on one line, as kubectl writes them.
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    Ok(serde_saphyr::to_string_with_options(config, options)?)
}
