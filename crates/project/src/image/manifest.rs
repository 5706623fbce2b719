//! The documents that turn layers into an image.

use std::collections::HashSet;

use jiff::Timestamp;
use oci_client::manifest::{IMAGE_CONFIG_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE};
use serde_json::{Value as Json, json};

use super::Platform;
use super::base::Base;
use super::blob::Blob;
use super::system::{ENTRY_POINT, HOME, UID};

const DEFAULT_PATH: &str = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub(super) struct Image {
    /// Never empty.
    pub(super) variants: Vec<Variant>,
    /// There is one for several platforms.
    pub(super) index: Option<Blob>,
}

/// The image for one platform.
pub(super) struct Variant {
    platform: Platform,
    pub(super) manifest: Blob,
    pub(super) config: Blob,
    pub(super) layers: Vec<Blob>,
}

impl Image {
    pub(super) fn new(variants: Vec<Variant>) -> Self {
        let entries = variants.iter().map(|variant| {
            let mut entry = variant.manifest.descriptor();
            entry["platform"] = json!({"architecture": variant.platform.architecture, "os": "linux"});
            entry
        });
        let index = (variants.len() > 1).then(|| Blob::of_json(OCI_IMAGE_INDEX_MEDIA_TYPE, &index(entries.collect())));
        Self { variants, index }
    }

    /// What the tag points at.
    pub(super) fn root(&self) -> &Blob {
        self.index.as_ref().unwrap_or(&self.variants[0].manifest)
    }

    /// Each layer and configuration, once.
    pub(super) fn blobs(&self) -> impl Iterator<Item = &Blob> {
        let mut seen = HashSet::new();
        let all = self.variants.iter().flat_map(|variant| variant.layers.iter().chain([&variant.config]));
        all.filter(move |blob| seen.insert(&blob.digest))
    }
}

pub(super) fn index(manifests: Vec<Json>) -> Json {
    json!({"schemaVersion": 2, "mediaType": OCI_IMAGE_INDEX_MEDIA_TYPE, "manifests": manifests})
}

pub(super) fn variant(Base { layers, config: base }: Base, platform: Platform, date: Timestamp) -> Variant {
    let mut environment = base.config.unwrap_or_default().env.unwrap_or_default();
    if !environment.iter().any(|variable| variable.starts_with("PATH=")) {
        environment.push(DEFAULT_PATH.to_owned());
    }
    for (name, value) in [("HOME=", HOME), ("USER_NAME=", "ansible"), ("USER_UID=", &UID.to_string())] {
        environment.retain(|variable| !variable.starts_with(name));
        environment.push(format!("{name}{value}"));
    }
    let mut config = json!({
        "created": date.to_string(),
        "architecture": platform.architecture,
        "os": "linux",
        "config": {"User": UID.to_string(), "Env": environment, "Entrypoint": ENTRY_POINT, "WorkingDir": HOME},
        "rootfs": {"type": "layers", "diff_ids": base.rootfs.diff_ids},
    });
    if let Some(history) = base.history {
        config["history"] = history.into();
    }
    let config = Blob::of_json(IMAGE_CONFIG_MEDIA_TYPE, &config);
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": OCI_IMAGE_MEDIA_TYPE,
        "config": config.descriptor(),
        "layers": layers.iter().map(Blob::descriptor).collect::<Json>(),
    });
    Variant { platform, manifest: Blob::of_json(OCI_IMAGE_MEDIA_TYPE, &manifest), config, layers }
}
