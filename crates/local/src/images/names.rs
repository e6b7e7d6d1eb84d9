//! Reads the names of the images in an archive.

use std::collections::BTreeSet;
use std::io::{self, BufReader, ErrorKind, Read, Write};

use anyhow::{Result, anyhow, ensure};
use keelyard_target::ImageArchive;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ImageName {
    /// The name under which containerd imports the image.
    pub(crate) imported: String,
    /// The fully qualified name, by which the kubelet asks for the image.
    pub(crate) full: String,
}

/// A reader that writes everything that it has read to `copy`.
struct Tee<R, W> {
    source: R,
    copy: W,
}

impl<R: Read, W: Write> Read for Tee<R, W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.copy.write_all(&buffer[..count]).map(|()| count)
    }
}

/// Decompresses an OCI archive, or one from `docker save`, into `copy`, and returns the names of its
/// images. It parses as it copies, so that other data is refused before it can fill the disk.
pub(super) fn copy_archive(
    ImageArchive { title, content }: ImageArchive,
    copy: impl Write,
) -> Result<BTreeSet<ImageName>> {
    let not_an_archive = || {
        anyhow!(
            "{title} is not an image archive; expected a complete tar with an index.json, either \
             plain or compressed with gzip, zstd or xz"
        )
    };
    // Errors about the content are dropped, because they quote its raw bytes.
    let explain = |error: io::Error| match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => error.into(),
        _ => not_an_archive(),
    };
    let (source, _) = niffler::get_reader(content).map_err(|_| not_an_archive())?;
    let names = read_names(Tee { source, copy }).map_err(explain)?.ok_or_else(not_an_archive)?;
    ensure!(
        !names.is_empty(),
        "{title} does not name its image; save it by name and tag, as in `docker save web:1`"
    );
    Ok(names)
}

fn read_names(content: impl Read) -> io::Result<Option<BTreeSet<ImageName>>> {
    const MAX_INDEX_SIZE: u64 = 4 << 20;
    const MAX_PADDING: u64 = 16 << 20;
    let (mut oci, mut docker) = (None::<Value>, None::<Value>);
    let mut archive = tar::Archive::new(content);
    for entry in archive.entries()? {
        let entry = entry?;
        let slot = match entry.path()?.to_str().map(|path| path.trim_start_matches("./")) {
            Some("index.json") => &mut oci,
            Some("manifest.json") => &mut docker,
            _ => continue,
        };
        *slot = Some(serde_json::from_reader(BufReader::new(entry.take(MAX_INDEX_SIZE)))?);
    }
    // Reading to the end verifies the checksum of a compressed archive, and lets a pipe's writer finish.
    io::copy(&mut archive.into_inner().take(MAX_PADDING), &mut io::sink())?;
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default().into_iter();
    Ok(match (oci, docker) {
        (Some(index), _) => {
            Some(items(&index["manifests"]).filter_map(|it| name_from_annotations(&it)).collect())
        }
        (None, Some(images)) => {
            let tags = items(&images).flat_map(|image| items(&image["RepoTags"]));
            let names = tags.filter_map(|tag| tag.as_str().map(fully_qualified));
            Some(names.map(|full| ImageName { imported: full.clone(), full }).collect())
        }
        (None, None) => None,
    })
}

fn name_from_annotations(manifest: &Value) -> Option<ImageName> {
    let annotation = |key: &str| manifest["annotations"][key].as_str();
    // The OCI annotation may hold only a tag, which is not an image name.
    let standard =
        annotation("org.opencontainers.image.ref.name").filter(|it| it.contains(['/', ':']));
    let imported = annotation("io.containerd.image.name").or(standard)?;
    Some(ImageName { imported: imported.to_owned(), full: fully_qualified(imported) })
}

/// Adds the default registry and tag, as the kubelet does for a pod's `image`.
fn fully_qualified(name: &str) -> String {
    let is_registry = |first: &str| first.contains(['.', ':']) || first == "localhost";
    let (registry, path) =
        name.split_once('/').filter(|(first, _)| is_registry(first)).unwrap_or(("docker.io", name));
    let library = if registry == "docker.io" && !path.contains('/') { "library/" } else { "" };
    let tag = if path.contains(':') { "" } else { ":latest" };
    format!("{registry}/{library}{path}{tag}")
}

#[cfg(test)]
mod tests {
    use super::fully_qualified;

    #[test]
    fn names_are_completed_as_the_kubelet_completes_them() {
        for (name, full) in [
            ("web", "docker.io/library/web:latest"),
            ("web:1", "docker.io/library/web:1"),
            ("docker.io/web:1", "docker.io/library/web:1"),
            ("team/web:1", "docker.io/team/web:1"),
            ("localhost/web:1", "localhost/web:1"),
            ("example.com:5000/web", "example.com:5000/web:latest"),
        ] {
            assert_eq!(fully_qualified(name), full);
        }
    }
}
