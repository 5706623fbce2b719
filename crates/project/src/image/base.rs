//! What an image is built on.

use oci_client::manifest::{IMAGE_DOCKER_LAYER_GZIP_MEDIA_TYPE, IMAGE_LAYER_GZIP_MEDIA_TYPE};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use value::Diagnostic;

use super::blob::{Blob, Content};
use super::layer::Packed;
use super::registry::Registry;
use super::{Platform, Result};

#[derive(Default)]
pub(super) struct Base {
    pub(super) layers: Vec<Blob>,
    pub(super) config: Config,
}

/// The parts of an image's configuration that one built on it keeps.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Config {
    architecture: String,
    pub(super) config: Option<Settings>,
    pub(super) rootfs: RootFs,
    pub(super) history: Option<Vec<Json>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Settings {
    pub(super) env: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
pub(super) struct RootFs {
    pub(super) diff_ids: Vec<String>,
}

/// An image's manifest, or an index of several.
#[derive(Deserialize)]
#[serde(untagged)]
enum Manifest {
    Index { manifests: Vec<Descriptor> },
    Image { config: Descriptor, layers: Vec<Descriptor> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    size: u64,
    #[serde(default)]
    platform: Json,
}

impl Base {
    pub(super) fn scratch(system: Packed) -> Self {
        let mut base = Self { layers: Vec::new(), config: Config { history: Some(Vec::new()), ..Config::default() } };
        base.add(system);
        base
    }

    pub(super) fn pull(registry: &Registry, platform: &Platform) -> Result<Self> {
        let name = &registry.image;
        let unreadable =
            |cause: &dyn std::fmt::Display| Diagnostic::error(format!("cannot read the base {name}: {cause}"));
        let lacking = || Diagnostic::error(format!("the base {name} has no image for {platform}"));
        let fetch =
            |digest| serde_json::from_slice(&registry.manifest(digest)?).map_err(|_| unreadable(&"it is no image"));
        let mut manifest = fetch(None)?;
        if let Manifest::Index { manifests } = manifest {
            let fits = |platform_of: &Json| {
                platform_of["os"] == "linux" && platform_of["architecture"] == platform.architecture
            };
            manifest =
                fetch(Some(manifests.into_iter().find(|entry| fits(&entry.platform)).ok_or_else(lacking)?.digest))?;
        }
        let Manifest::Image { config, layers } = manifest else { return Err(lacking()) };

        let blob = |Descriptor { mut media_type, digest, size, .. }| {
            if media_type == IMAGE_DOCKER_LAYER_GZIP_MEDIA_TYPE {
                media_type = IMAGE_LAYER_GZIP_MEDIA_TYPE.to_owned();
            }
            Blob { media_type, digest, size, content: Content::Remote(registry.clone()) }
        };
        let config: Config = serde_json::from_reader(blob(config).open()?).map_err(|error| unreadable(&error))?;
        if config.architecture != platform.architecture {
            return Err(lacking());
        }
        if config.rootfs.diff_ids.len() != layers.len() {
            return Err(unreadable(&"its manifest and its configuration list different layers"));
        }
        Ok(Self { layers: layers.into_iter().map(blob).collect(), config })
    }

    pub(super) fn add(&mut self, layer: Packed) {
        // A history must tell of every layer, or be absent.
        if let Some(history) = &mut self.config.history {
            history.push(json!({"created_by": format!("rolecall build: {}", layer.name)}));
        }
        self.config.rootfs.diff_ids.push(layer.diff_id);
        self.layers.push(layer.blob);
    }
}
