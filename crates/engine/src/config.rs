//! Ansible's settings, as far as they change what a run does: from `ansible.cfg` and the environment.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use value::{Diagnostic, Map, Source, Span, Value};

use crate::{Environment, PluginDirs, to_bool};

/// Where `ansible-operator`'s image keeps a project.
const IMAGE_HOME: &str = "/opt/ansible";

/// The default is what Ansible has with no file, no variables and no home directory.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The `ansible.cfg` that was read.
    pub file: Option<PathBuf>,
    pub template: template::Settings,
    /// `hash_behaviour = merge`.
    pub merge_maps: bool,
    pub roles_path: Vec<PathBuf>,
    /// Plugin directories that the settings name, and the collections path.
    pub plugins: PluginDirs,
    pub inventory: Vec<PathBuf>,
    /// With no inventory, localhost is in no group, not even `all`. So it is for `play`, but not in an operator.
    pub implicit_localhost: bool,
    /// From `vault_password_file`; see [`Config::add_vault_password_file`].
    pub vault_passwords: Vec<String>,
    pub gathering: Gathering,
    pub force_handlers: bool,
    pub private_role_vars: bool,
    /// `inject_facts_as_vars = false`.
    pub facts_only_in_namespace: bool,
    /// `error_on_missing_handler = false`.
    pub allow_missing_handler: bool,
    /// `display_skipped_hosts = false`.
    pub hide_skipped: bool,
    pub no_log: bool,
    /// `None` stands for "Ansible managed".
    pub ansible_managed: Option<String>,
    /// Outside an image: the project's folder, which the path prefix `/opt/ansible` then means.
    pub project_dir: Option<PathBuf>,
}

/// Whether a play that says nothing gathers facts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gathering {
    #[default]
    Implicit,
    Explicit,
    /// Only the first play does.
    Smart,
}

impl Config {
    /// Reads the first of `$ANSIBLE_CONFIG`, `dir/ansible.cfg`, `~/.ansible.cfg` and `/etc/ansible/ansible.cfg`.
    /// A variable in `env` wins over the file.
    pub fn load(dir: &Path, env: &Environment) -> Result<Self, Diagnostic> {
        let named = env.get("ANSIBLE_CONFIG").map(|path| dir.join(env.expand(path)));
        let named = named.map(|path| if path.is_dir() { path.join("ansible.cfg") } else { path });
        let usual =
            ["ansible.cfg", "~/.ansible.cfg", "/etc/ansible/ansible.cfg"].map(|path| dir.join(env.expand(path)));
        let file = named.into_iter().chain(usual).find(|path| path.is_file());
        let entries = file.as_deref().map(read_defaults).transpose()?.unwrap_or_default();
        let from = Sources { dir, env, entries };

        let mut config = Self {
            file,
            merge_maps: from.choice("hash_behaviour", "ANSIBLE_HASH_BEHAVIOUR", &["replace", "merge"])? == 1,
            roles_path: from.paths("roles_path", "ANSIBLE_ROLES_PATH").unwrap_or_else(|| {
                from.usual_paths("roles").into_iter().chain([PathBuf::from("/etc/ansible/roles")]).collect()
            }),
            plugins: from.plugin_dirs(),
            inventory: from.split("inventory", "ANSIBLE_INVENTORY", ',').unwrap_or_default(),
            gathering: [Gathering::Implicit, Gathering::Explicit, Gathering::Smart]
                [from.choice("gathering", "ANSIBLE_GATHERING", &["implicit", "explicit", "smart"])?],
            force_handlers: from.flag("force_handlers", "ANSIBLE_FORCE_HANDLERS", false),
            private_role_vars: from.flag("private_role_vars", "ANSIBLE_PRIVATE_ROLE_VARS", false),
            facts_only_in_namespace: !from.flag("inject_facts_as_vars", "ANSIBLE_INJECT_FACT_VARS", true),
            allow_missing_handler: !from.flag("error_on_missing_handler", "ANSIBLE_ERROR_ON_MISSING_HANDLER", true),
            hide_skipped: !from.flag("display_skipped_hosts", "ANSIBLE_DISPLAY_SKIPPED_HOSTS", true),
            no_log: from.flag("no_log", "ANSIBLE_NO_LOG", false),
            ansible_managed: from.get("ansible_managed", "").map(|(text, _)| text.to_owned()),
            ..Self::default()
        };
        config.template.native = from.flag("jinja2_native", "ANSIBLE_JINJA2_NATIVE", false);
        if let Some((names, span)) = from.get("jinja2_extensions", "ANSIBLE_JINJA2_EXTENSIONS") {
            config.template.set_extensions(names).map_err(|error| error.diagnostic().at(span))?;
        }
        for path in from.split("vault_password_file", "ANSIBLE_VAULT_PASSWORD_FILE", '\n').unwrap_or_default() {
            config.add_vault_password_file(&path)?;
        }
        Ok(config)
    }

    /// Reads a password, or runs the file for one if it is executable.
    pub fn add_vault_password_file(&mut self, path: &Path) -> Result<(), Diagnostic> {
        use std::os::unix::fs::PermissionsExt;
        let failed = |cause| Diagnostic::io("read the vault password file", path, cause);
        let password = if path.metadata().map_err(failed)?.permissions().mode() & 0o111 == 0 {
            std::fs::read(path).map_err(failed)?
        } else {
            let output = std::process::Command::new(Path::new(".").join(path)).output().map_err(failed)?;
            if !output.status.success() {
                return Err(Diagnostic::io("run the vault password script", path, output.status));
            }
            output.stdout
        };
        self.vault_passwords.push(String::from_utf8_lossy(&password).trim().to_owned());
        Ok(())
    }

    /// `path`, moved from `/opt/ansible` to [`Config::project_dir`] if that is set.
    pub fn localize(&self, path: impl Into<PathBuf>) -> PathBuf {
        let path = path.into();
        match (&self.project_dir, path.strip_prefix(IMAGE_HOME)) {
            (Some(project), Ok(below)) if !path.starts_with(project) => project.join(below),
            _ => path,
        }
    }

    /// Lays `later` over `earlier`, as `hash_behaviour` says.
    pub fn combine(&self, earlier: &mut Map, later: &Map) {
        if earlier.is_empty() {
            return earlier.clone_from(later);
        }
        for (key, value) in later {
            match (earlier.get_mut(key), value) {
                (Some(Value::Map(inner)), Value::Map(over)) if self.merge_maps => self.combine(inner, over),
                _ => drop(earlier.insert(key, value)),
            }
        }
    }
}

struct Sources<'a> {
    dir: &'a Path,
    env: &'a Environment,
    entries: HashMap<String, Span>,
}

impl Sources<'_> {
    fn get(&self, key: &str, variable: &str) -> Option<(&str, Option<&Span>)> {
        let in_file = || self.entries.get(key).map(|span| (span.text().trim_matches(['"', '\'']), Some(span)));
        self.env.get(variable).map(|text| (text, None)).or_else(in_file)
    }

    fn flag(&self, key: &str, variable: &str, default: bool) -> bool {
        self.get(key, variable).map_or(default, |(text, _)| to_bool(&text.into()) == Some(true))
    }

    fn choice(&self, key: &str, variable: &str, choices: &[&str]) -> Result<usize, Diagnostic> {
        let Some((text, span)) = self.get(key, variable) else { return Ok(0) };
        choices.iter().position(|choice| *choice == text).ok_or_else(|| {
            let error = Diagnostic::error(format!("`{text}` is not a value for {key} ({variable})"));
            error.at(span).hint(format!("use one of {}", choices.join(", ")))
        })
    }

    fn paths(&self, key: &str, variable: &str) -> Option<Vec<PathBuf>> {
        self.split(key, variable, ':')
    }

    fn split(&self, key: &str, variable: &str, separator: char) -> Option<Vec<PathBuf>> {
        let (text, span) = self.get(key, variable)?;
        let base = span.and_then(|span| span.path().parent()).unwrap_or(self.dir);
        let paths = text.split(separator).map(str::trim).filter(|path| !path.is_empty());
        Some(paths.map(|path| base.join(self.env.expand(path)).components().collect()).collect())
    }

    fn usual_paths(&self, below: &str) -> Vec<PathBuf> {
        let home = self.get("home", "ANSIBLE_HOME").map_or("~/.ansible", |(text, _)| text);
        [&self.env.expand(home), "/usr/share/ansible"].iter().map(|base| self.dir.join(base).join(below)).collect()
    }

    fn plugin_dirs(&self) -> PluginDirs {
        let dirs = |key, variable, usual| self.paths(key, variable).unwrap_or_else(|| self.usual_paths(usual));
        PluginDirs {
            modules: dirs("library", "ANSIBLE_LIBRARY", "plugins/modules"),
            module_utils: dirs("module_utils", "ANSIBLE_MODULE_UTILS", "plugins/module_utils"),
            filters: dirs("filter_plugins", "ANSIBLE_FILTER_PLUGINS", "plugins/filter"),
            tests: dirs("test_plugins", "ANSIBLE_TEST_PLUGINS", "plugins/test"),
            lookups: dirs("lookup_plugins", "ANSIBLE_LOOKUP_PLUGINS", "plugins/lookup"),
            collections: (self.paths("", "ANSIBLE_COLLECTIONS_PATH"))
                .or_else(|| self.paths("collections_path", "ANSIBLE_COLLECTIONS_PATHS"))
                .unwrap_or_else(|| dirs("collections_paths", "", "collections")),
        }
    }
}

/// The values of the `[defaults]` section.
fn read_defaults(path: &Path) -> Result<HashMap<String, Span>, Diagnostic> {
    let source = Source::read(path)?;
    let span = |part: &str| {
        let start = part.as_ptr().addr() - source.text().as_ptr().addr();
        Span::new(&source, start..start + part.len())
    };
    let (mut entries, mut section) = (HashMap::new(), None);
    for written in source.text().trim_start_matches('\u{feff}').lines() {
        let line = written.split(" ;").next().unwrap_or_default().trim();
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        match (line.strip_prefix('[').and_then(|line| line.split_once(']')), line.split_once(['=', ':']), section) {
            (Some((name, _)), ..) => section = Some(name),
            (_, Some((key, value)), Some("defaults")) => {
                drop(entries.insert(key.trim().to_lowercase(), span(value.trim())))
            }
            (_, Some(_), Some(_)) => {}
            (_, None, Some(_)) if written.starts_with([' ', '\t']) => {}
            (.., Some(_)) => return Err(Diagnostic::error("expected `key = value`").at(&span(line))),
            (.., None) => return Err(Diagnostic::error("expected a section, such as `[defaults]`").at(&span(line))),
        }
    }
    Ok(entries)
}
