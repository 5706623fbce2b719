//! An image as one file: an OCI layout in a tar, with the extra list that `docker load` reads.

use std::fs::Permissions;
use std::io::BufWriter;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use oci_client::Reference;
use serde_json::json;
use value::Diagnostic;

use super::Result;
use super::blob::Blob;
use super::layer::file_header;
use super::manifest::{Image, index};

/// The file is replaced whole or not at all.
pub(super) fn write(path: &Path, image: &Image, tag: &Reference) -> Result<()> {
    let failed = |error| Diagnostic::io("write", path, error);
    if path.exists() && !path.is_file() {
        return Err(Diagnostic::io("write", path, "it is not a file").hint("name a file, as in --output image.tar"));
    }
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    std::fs::create_dir_all(&folder).map_err(failed)?;
    let mut partial =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder).map_err(failed)?;
    let mut tar = tar::Builder::new(BufWriter::new(&mut partial));

    let mut root = image.root().descriptor();
    root["annotations"] =
        json!({"io.containerd.image.name": tag.whole(), "org.opencontainers.image.ref.name": tag.tag()});
    let mut lists = vec![("oci-layout", json!({"imageLayoutVersion": "1.0.0"})), ("index.json", index(vec![root]))];
    if let [only] = &image.variants[..] {
        let layers: Vec<String> = only.layers.iter().map(Blob::path).collect();
        lists.push((
            "manifest.json",
            json!([{"Config": only.config.path(), "RepoTags": [tag.whole()], "Layers": layers}]),
        ));
    }
    for (name, list) in lists {
        let text = list.to_string();
        tar.append_data(&mut file_header(text.len() as u64), name, text.as_bytes()).map_err(failed)?;
    }
    let manifests = image.variants.iter().map(|variant| &variant.manifest).chain(&image.index);
    for blob in manifests.chain(image.blobs()) {
        tar.append_data(&mut file_header(blob.size), blob.path(), blob.open()?).map_err(failed)?;
    }
    tar.into_inner().and_then(|buffered| Ok(buffered.into_inner()?)).map_err(failed)?;
    partial.persist(path).map(drop).map_err(|error| failed(error.error))
}
