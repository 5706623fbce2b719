//! The files, roles and plugin directories that one plan has met.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};
use template::{TemplateFile, vault};
use value::yaml::{self, Node};
use value::{Diagnostic, Map, Source, Span, Text, TextKind};

use super::cache::FileCache;
use super::{Result, candidates, document, invalid};
use crate::plan::{EntryPoints, Place, Play, Role, Steps};
use crate::{Config, PluginDirs, Registry};

/// The names of roles and vault values can come from variables, so each of these stores starts over at this size.
const MAX_REMEMBERED: usize = 1024;

pub(crate) struct Library {
    pub(crate) config: Arc<Config>,
    pub(crate) registry: Arc<Registry>,
    pub(super) task_files: FileCache<(PathBuf, Arc<Place>), Steps>,
    roles: RwLock<HashMap<RoleKey, Arc<Role>>>,
    documents: FileCache<PathBuf, Node>,
    templates: FileCache<PathBuf, Arc<TemplateFile>>,
    decrypted: Mutex<HashMap<String, Vec<u8>>>,
    plugin_dirs: RwLock<Arc<PluginDirs>>,
    has_template_plugins: AtomicBool,
    /// Only a survey keeps one.
    record: Option<Mutex<Record>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RoleKey {
    pub(super) name: Text,
    pub(super) collection: Option<Text>,
    pub(super) path: PathBuf,
    pub(super) playbook_dir: PathBuf,
    pub(super) entry_points: EntryPoints,
}

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) problems: Vec<Diagnostic>,
    pub(crate) task_files: Vec<Node>,
    pub(crate) variable_files: Vec<Node>,
}

impl Library {
    pub(crate) fn new(config: Arc<Config>, registry: Arc<Registry>) -> Self {
        let library = Self {
            config,
            registry,
            task_files: FileCache::default(),
            roles: RwLock::default(),
            documents: FileCache::default(),
            templates: FileCache::default(),
            decrypted: Mutex::default(),
            plugin_dirs: RwLock::default(),
            has_template_plugins: AtomicBool::new(false),
            record: None,
        };
        library.add_plugin_dirs(library.config.plugins.clone());
        library
    }

    pub(crate) fn keeping_record(self) -> Self {
        Self { record: Some(Mutex::default()), ..self }
    }

    pub(crate) fn take_record(&self) -> Record {
        self.record.as_ref().map(|record| std::mem::take(&mut *record.lock())).unwrap_or_default()
    }

    pub(super) fn is_surveyed(&self) -> bool {
        self.record.is_some()
    }

    /// What has been tolerated since the last call.
    pub(crate) fn take_problems(&self) -> Vec<value::Diagnostic> {
        self.record.as_ref().map(|record| std::mem::take(&mut record.lock().problems)).unwrap_or_default()
    }

    pub(super) fn tolerate<T>(&self, result: Result<T>) -> Result<Option<T>> {
        match (result, &self.record) {
            (Err(error), Some(record)) => {
                record.lock().problems.push(error.into());
                Ok(None)
            }
            (result, _) => result.map(Some),
        }
    }

    fn note_file(&self, node: &Node, list: fn(&mut Record) -> &mut Vec<Node>) {
        if let Some(mut record) = self.record.as_ref().map(Mutex::lock) {
            let files = list(&mut record);
            if !files.iter().any(|known| known.span.path() == node.span.path()) {
                files.push(node.clone());
            }
        }
    }

    pub(super) fn parse_task_file(&self, source: &Arc<Source>) -> Result<Node> {
        self.parse(source).inspect(|node| self.note_file(node, |record| &mut record.task_files))
    }

    pub(crate) fn document(&self, path: &Path) -> Result<Node> {
        self.documents.get(path.to_owned(), path, |source| self.parse(source))
    }

    /// A file that holds a map, or nothing.
    pub(crate) fn variables(&self, path: &Path) -> Result<Map> {
        let node = self.document(path)?;
        self.note_file(&node, |record| &mut record.variable_files);
        let empty = (!node.value.is_truthy()).then(Map::new);
        node.value.as_map().cloned().or(empty).ok_or_else(|| invalid("expected a map of variables", &node.span))
    }

    /// An entry of `vars_files`; `None` if there is no such file.
    pub(crate) fn vars_file(&self, play: &Play, name: &str) -> Result<Option<Map>> {
        let places = candidates(std::slice::from_ref(&play.place.playbook_dir), "vars", &self.config.localize(name));
        places.iter().find(|path| path.exists()).map(|path| self.variables(path)).transpose()
    }

    pub(crate) fn template(&self, path: &Path) -> Result<Arc<TemplateFile>> {
        self.templates.get(path.to_owned(), path, |source| {
            let plain = self.decrypt_file(source)?.map_or_else(|| source.clone(), |text| Source::new(path, text));
            Ok(Arc::new(TemplateFile::new(plain)))
        })
    }

    fn parse(&self, source: &Arc<Source>) -> Result<Node> {
        let Some(plain) = self.decrypt_file(source)? else { return Ok(document::parse(source)?) };
        // Diagnostics must quote the file as it is stored, not what it decrypts to.
        let header = Span::new(source, 0..source.text().find('\n').unwrap_or_default());
        Ok(Node::from_value(&yaml::parse(&plain, TextKind::Yaml).map_err(|error| error.at(&header))?, &header))
    }

    fn decrypt_file(&self, source: &Arc<Source>) -> Result<Option<String>> {
        if !vault::is_encrypted(source.text().as_bytes()) {
            return Ok(None);
        }
        let plain =
            self.decrypt(source.text()).map_err(|error| super::LoadError::Missing(error.at(&Span::whole(source))))?;
        Ok(Some(String::from_utf8_lossy(&plain).into_owned()))
    }

    pub(crate) fn decrypt(&self, ciphertext: &str) -> Result<Vec<u8>, Diagnostic> {
        if let Some(plain) = self.decrypted.lock().get(ciphertext) {
            return Ok(plain.clone());
        }
        let passwords = &self.config.vault_passwords;
        let Some(plain) = passwords.iter().find_map(|password| vault::decrypt(ciphertext, password.as_bytes()).ok())
        else {
            let message = match passwords.len() {
                0 => "Attempting to decrypt but no vault secrets found",
                _ => "Decryption failed (no vault secrets were found that could decrypt)",
            };
            return Err(Diagnostic::error(message)
                .hint("give the password with --vault-password-file or ANSIBLE_VAULT_PASSWORD_FILE"));
        };
        remember(&mut self.decrypted.lock(), ciphertext.to_owned(), plain.clone());
        Ok(plain)
    }

    pub(super) fn role(&self, key: RoleKey, load: impl FnOnce(&RoleKey) -> Result<Role>) -> Result<Arc<Role>> {
        if let Some(role) = self.roles.read().get(&key) {
            return Ok(role.clone());
        }
        let role = Arc::new(load(&key)?);
        remember(&mut self.roles.write(), key, role.clone());
        Ok(role)
    }

    pub(crate) fn plugin_dirs(&self) -> Arc<PluginDirs> {
        self.plugin_dirs.read().clone()
    }

    pub(crate) fn has_template_plugins(&self) -> bool {
        self.has_template_plugins.load(Ordering::Relaxed)
    }

    /// Takes note of the plugins beside a playbook or inside a role.
    pub(super) fn add_plugins_in(&self, dir: &Path) {
        let below = |name| vec![dir.join(name)];
        self.add_plugin_dirs(PluginDirs {
            modules: below("library"),
            module_utils: below("module_utils"),
            filters: below("filter_plugins"),
            tests: below("test_plugins"),
            lookups: below("lookup_plugins"),
            collections: below("collections"),
        });
    }

    fn add_plugin_dirs(&self, more: PluginDirs) {
        let mut shared = self.plugin_dirs.write();
        let dirs = Arc::make_mut(&mut shared);
        for (known, more) in [
            (&mut dirs.modules, more.modules),
            (&mut dirs.module_utils, more.module_utils),
            (&mut dirs.filters, more.filters),
            (&mut dirs.tests, more.tests),
            (&mut dirs.lookups, more.lookups),
            (&mut dirs.collections, more.collections),
        ] {
            // A project's own directories come before those of the settings.
            let more = more.into_iter().map(|dir| self.config.localize(dir));
            let new: Vec<_> = more.filter(|dir| dir.is_dir() && !known.contains(dir)).collect();
            known.splice(..0, new);
        }
        self.has_template_plugins.store(!dirs.filters.is_empty() || !dirs.tests.is_empty(), Ordering::Relaxed);
    }
}

fn remember<K: Eq + std::hash::Hash, V>(store: &mut HashMap<K, V>, key: K, value: V) {
    if store.len() >= MAX_REMEMBERED {
        store.clear();
    }
    store.insert(key, value);
}
