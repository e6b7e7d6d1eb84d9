//! The user data that a node runs as it boots. Text from the cluster file is always quoted,
//! whatever it contains.
//!
//! If EKS picks the AMI, EKS adds the part that joins the node to the cluster. Otherwise keelyard
//! writes that part:
//! <https://docs.aws.amazon.com/eks/latest/userguide/launch-templates.html>

mod bottlerocket;
mod flags;
mod join;
mod linux;
mod mime;
mod reading;
mod windows;

use anyhow::{Result, ensure};
use keelyard_spec::Pool;
use keelyard_spec::eks::{Family, UserData};

use self::flags::kubelet_flags;
pub(crate) use self::join::JoinParams;
pub(crate) use self::reading::readings;

/// Whether the pool has settings that can be applied only if keelyard calls the bootstrap script
/// itself.
pub(crate) fn needs_own_bootstrap(pool: &Pool) -> bool {
    let boot = &pool.eks.template.boot;
    let has_options = !kubelet_flags(pool, None).is_empty()
        || !boot.bootstrap_flags.is_empty()
        || boot.after_join.is_some();
    has_options && matches!(pool.eks.family(), Family::Al2 | Family::Windows)
}

/// Fails if [`render`] would, and needs no cluster.
pub(crate) fn validate(pool: &Pool, cluster: &str) -> Result<()> {
    let has_own_ami = pool.eks.template.image_id.is_some() || needs_own_bootstrap(pool);
    render(pool, has_own_ami.then(|| JoinParams::placeholder(cluster)).as_ref()).map(drop)
}

/// Returns no bytes if the pool needs no user data.
pub(crate) fn render(pool: &Pool, join: Option<&JoinParams>) -> Result<Vec<u8>> {
    let bytes = match (&pool.eks.template.user_data, pool.eks.family()) {
        (Some(given), _) => given.0.clone(),
        (None, Family::Al2023) => linux::al2023(pool, join)?.into(),
        (None, Family::Al2) => linux::al2(pool, join)?.into(),
        (None, Family::Bottlerocket) => bottlerocket::settings(pool, join)?.into(),
        (None, Family::Windows) => windows::script(pool, join).into(),
        (None, Family::Custom) => Vec::new(),
    };
    let (size, largest) = (bytes.len(), UserData::LARGEST);
    ensure!(
        size <= largest,
        "its user data has {size} bytes, but EC2 takes at most {largest}; have a short script fetch the rest"
    );
    Ok(bytes)
}
