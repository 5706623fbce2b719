//! Who provides a module or plugin that is not built in, as far as the files tell without running Python.

use std::path::{Path, PathBuf};

use engine::PluginDirs;
use template::PluginKind;
use value::Text;

use super::routing;
use crate::os::paths;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Provider {
    /// A file of the project, or of a collection that it has at hand.
    Project(PathBuf),
    /// A collection that is not at hand. It may be installed with Python's packages.
    Collection(String),
    /// ansible-core itself.
    Core,
}

/// The modules of ansible-core that are not built in.
const CORE_MODULES: &str = "apt apt_key apt_repository assemble cron deb822_repository debconf dnf dnf5 dpkg_selections expect fetch \
    getent group hostname iptables known_hosts mount_facts package package_facts pip reboot rpm_key service service_facts \
    subversion systemd systemd_service sysvinit user wait_for_connection yum yum_repository";

/// Collections whose modules we know in full, with those that are not built in. Any other name there is a slip.
const KNOWN_COLLECTIONS: [(&str, &str); 3] =
    [("operator_sdk.util", ""), ("community.kubernetes", KUBERNETES_MODULES), ("kubernetes.core", KUBERNETES_MODULES)];
const KUBERNETES_MODULES: &str = "helm helm_info helm_plugin helm_plugin_info helm_pull helm_registry_auth helm_repository helm_template \
    k8s_auth k8s_drain k8s_rollback k8s_taint";

const CORE_LOOKUPS: &str = "config";

/// `collections` is the keyword of that name.
pub fn provider_of_module(dirs: &PluginDirs, collections: &[Text], name: &str) -> Option<Provider> {
    let in_collection = |collection: &str, short: &str| {
        let at_hand =
            ["modules", "action"].iter().find_map(|kind| file_named(&collection_dirs(dirs, collection, kind), short));
        let known = KNOWN_COLLECTIONS.iter().find(|(known, _)| *known == collection);
        let may_exist = known.is_none_or(|(_, modules)| lists(modules, short)) && !is_core(collection);
        at_hand.map(Provider::Project).or(may_exist.then(|| Provider::Collection(collection.to_owned())))
    };
    let (collection, short) = split(name);
    if let Some(collection) = collection {
        return in_collection(collection, short);
    }
    let listed: Vec<Provider> = collections.iter().filter_map(|collection| in_collection(collection, short)).collect();
    let at_hand = listed.iter().find(|provider| matches!(provider, Provider::Project(_))).cloned();
    at_hand
        .or_else(|| file_named(&dirs.modules, short).map(Provider::Project))
        .or_else(|| installed(CORE_MODULES, "modules", short))
        .or(listed.into_iter().next())
}

/// Ansible looks for these modules in the retired `community.kubernetes`, which images no longer have.
pub(super) fn current_name(dirs: &PluginDirs, collections: &[Text], name: &str) -> String {
    match (provider_of_module(dirs, collections, name), split(name).1) {
        (Some(Provider::Collection(_)), "k8s_auth") => "community.okd.openshift_auth".to_owned(),
        (Some(Provider::Collection(collection)), short)
            if collection == "community.kubernetes" || collection == "kubernetes.core" =>
        {
            format!("kubernetes.core.{short}")
        }
        _ => name.to_owned(),
    }
}

pub fn provider_of_lookup(dirs: &PluginDirs, name: &str) -> Option<Provider> {
    match split(name) {
        (None, short) => {
            file_named(&dirs.lookups, short).map(Provider::Project).or_else(|| installed(CORE_LOOKUPS, "lookup", short))
        }
        (Some(collection), short) => {
            let at_hand = file_named(&collection_dirs(dirs, collection, "lookup"), short);
            Some(at_hand.map_or_else(|| Provider::Collection(collection.to_owned()), Provider::Project))
        }
    }
}

pub fn provider_of_plugin(dirs: &PluginDirs, kind: PluginKind, name: &str) -> Option<Provider> {
    let (collection, short) = split(name);
    let collection = || collection.map(str::to_owned).or_else(|| routing::collection_of(kind.as_str(), short));
    own_plugin(dirs, kind, name).map(Provider::Project).or_else(|| collection().map(Provider::Collection))
}

/// A file is taken to define a filter or test if it has that name in quotes, or as a keyword argument.
pub(super) fn own_plugin(dirs: &PluginDirs, kind: PluginKind, name: &str) -> Option<PathBuf> {
    let (collection, short) = split(name);
    let places = collection.map_or_else(
        || plugin_dirs(dirs, kind).to_vec(),
        |collection| collection_dirs(dirs, collection, kind.as_str()),
    );
    let marks = [format!("'{short}':"), format!("\"{short}\":"), format!("({short}="), format!(",{short}=")];
    let defines = |path: &PathBuf| {
        let source = std::fs::read_to_string(path).unwrap_or_default().replace(char::is_whitespace, "");
        path.extension().is_some_and(|extension| extension == "py") && marks.iter().any(|mark| source.contains(mark))
    };
    files(&places).find(defines).filter(|_| !name.starts_with("ansible.builtin."))
}

pub(super) fn plugin_dirs(dirs: &PluginDirs, kind: PluginKind) -> &[PathBuf] {
    match kind {
        PluginKind::Filter => &dirs.filters,
        PluginKind::Test => &dirs.tests,
    }
}

/// The collection, unless that is Ansible's own, and the name within it.
fn split(name: &str) -> (Option<&str>, &str) {
    match name.match_indices('.').nth(1) {
        Some((at, _)) => (Some(&name[..at]).filter(|collection| !is_core(collection)), &name[at + 1..]),
        None => (None, name),
    }
}

fn is_core(collection: &str) -> bool {
    matches!(collection, "ansible.builtin" | "ansible.legacy")
}

fn installed(core: &str, kind: &str, name: &str) -> Option<Provider> {
    lists(core, name).then_some(Provider::Core).or_else(|| routing::collection_of(kind, name).map(Provider::Collection))
}

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

fn collection_dirs(dirs: &PluginDirs, collection: &str, kind: &str) -> Vec<PathBuf> {
    let inside = Path::new("ansible_collections").join(collection.replace('.', "/")).join("plugins").join(kind);
    dirs.collections.iter().map(|root| root.join(&inside)).collect()
}

fn files(dirs: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    dirs.iter().flat_map(|dir| paths::list(dir).unwrap_or_default().into_iter().map(|name| dir.join(name)))
}

/// A module may be written in any language, so its extension does not count.
fn file_named(dirs: &[PathBuf], name: &str) -> Option<PathBuf> {
    files(dirs).find(|path| path.file_stem().is_some_and(|stem| stem == name) && path.is_file())
}
