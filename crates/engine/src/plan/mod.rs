//! What is loaded once and run many times.

mod survey;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use value::Diagnostic;

pub use survey::{PlacedTask, Survey};
pub use tree::{Action, Loop, Role, Task};
pub(crate) use tree::{Block, EntryPoints, Imported, Keywords, Place, Play, RoleUse, Step, Steps};

use crate::inventory::Inventory;
use crate::load::{Library, LoadError, Loader};
use crate::{Config, PluginDirs, Registry};

/// A playbook or role, ready to run. Cheap to clone, and many threads may run it at once.
#[derive(Clone)]
pub struct Plan(Arc<Loaded>);

struct Loaded {
    library: Library,
    dir: PathBuf,
    plays: Vec<Play>,
    inventory: Inventory,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Playbook(PathBuf),
    /// A role's directory, run as the one role of a play on localhost. Its siblings can be named as roles.
    Role(PathBuf),
}

impl Plan {
    /// The stack that a run needs at the limits of nesting. Only what is used is ever mapped.
    pub const STACK_BYTES: usize = 16 << 20;

    /// Loads the target with all that it imports. What it includes is loaded when a run first reaches it.
    pub fn load(target: &Target, config: Arc<Config>, registry: Arc<Registry>) -> Result<Self, Diagnostic> {
        Ok(Self::load_into(Library::new(config, registry), target, &value::Map::new())?)
    }

    /// `known` are the variables that the name of an imported playbook may use.
    pub(crate) fn load_into(library: Library, target: &Target, known: &value::Map) -> Result<Self, LoadError> {
        let (dir, plays) = Loader::new(&library).target(target, known)?;
        let inventory = Inventory::load(&library)?;
        Ok(Self(Arc::new(Loaded { library, dir, plays, inventory })))
    }

    pub fn config(&self) -> &Config {
        &self.0.library.config
    }

    pub fn registry(&self) -> &Registry {
        &self.0.library.registry
    }

    /// The playbook's directory, or the one that holds the role.
    pub fn dir(&self) -> &Path {
        &self.0.dir
    }

    /// The plugin directories that exist: of the settings, the playbook and each role that has been loaded.
    pub fn plugin_dirs(&self) -> Arc<PluginDirs> {
        self.0.library.plugin_dirs()
    }

    pub(crate) fn library(&self) -> &Library {
        &self.0.library
    }

    pub(crate) fn plays(&self) -> &[Play] {
        &self.0.plays
    }

    pub(crate) fn inventory(&self) -> &Inventory {
        &self.0.inventory
    }
}
