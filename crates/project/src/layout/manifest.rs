use std::collections::HashSet;
use std::path::{Path, PathBuf};

use value::yaml::{self, Node};
use value::{Diagnostic, Source, Span, Value};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// One Kubernetes object in a project's file.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// What to send to a server.
    pub object: Value,
    /// What was written, and where.
    pub node: Node,
}

impl Manifest {
    pub fn api_version(&self) -> &str {
        self.object["apiVersion"].as_str().unwrap_or_default()
    }

    pub fn group(&self) -> &str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    pub fn kind(&self) -> &str {
        self.object["kind"].as_str().unwrap_or_default()
    }

    /// Empty if it has none.
    pub fn name(&self) -> &str {
        self.object["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.object["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty())
    }

    /// The place to point at when speaking of the whole object.
    pub fn span(&self) -> &Span {
        &self.node.get("kind").unwrap_or(&self.node).span
    }

    pub(super) fn is_crd(&self) -> bool {
        self.kind() == "CustomResourceDefinition"
    }
}

/// The objects in one YAML or JSON file, with each `List` opened. Every document must be an object.
pub fn manifests(path: &Path) -> Result<Vec<Manifest>, Diagnostic> {
    documents(path)?.into_iter().map(manifest).collect()
}

fn documents(path: &Path) -> Result<Vec<Node>, Diagnostic> {
    let open = |node: Node| match node.get("items").and_then(Node::as_list) {
        Some(items) if node.value["kind"] == "List" => items.to_vec(),
        _ => vec![node],
    };
    Ok(yaml::load_manifests(&Source::read(path)?)?.into_iter().flat_map(open).collect())
}

fn manifest(node: Node) -> Result<Manifest, Diagnostic> {
    match ["apiVersion", "kind"].into_iter().find(|key| node.value[*key].as_str().is_none()) {
        Some(key) => Err(Diagnostic::error(format!("this is no Kubernetes object: it has no `{key}`")).at(&node.span)),
        None => Ok(Manifest { object: node.to_value(), node }),
    }
}

/// Whether the name is that of a YAML or JSON file, and not an editor's hidden copy of one.
pub fn is_manifest_file(path: &Path) -> bool {
    let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let extension = path.extension().unwrap_or_default();
    !hidden && ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The objects in the files that lie directly in `dir`. Documents of any other sort are passed over.
pub(super) fn read_folder(dir: &Path, problems: &mut Vec<Diagnostic>) -> Vec<Manifest> {
    let files = entries(dir).into_iter().filter(|path| is_manifest_file(path) && path.is_file());
    let documents = files.filter_map(|path| documents(&path).map_err(|problem| problems.push(problem)).ok());
    documents.flatten().filter_map(|node| manifest(node).ok()).collect()
}

/// The objects that the kustomization in `dir` lists as its resources or, without one, all objects under `dir`.
pub(super) fn read_kustomized(dir: &Path, problems: &mut Vec<Diagnostic>) -> Vec<Manifest> {
    let mut walk = Walk { found: Vec::new(), visited: HashSet::new(), problems };
    walk.visit(dir);
    walk.found
}

struct Walk<'a> {
    found: Vec<Manifest>,
    visited: HashSet<PathBuf>,
    problems: &'a mut Vec<Diagnostic>,
}

impl Walk<'_> {
    fn visit(&mut self, path: &Path) {
        if !path.canonicalize().is_ok_and(|real| self.visited.insert(real)) {
            return;
        }
        let outcome = if path.is_file() {
            manifests(path).map(|objects| self.found.extend(objects))
        } else if let Some(file) = KUSTOMIZATIONS.iter().map(|name| path.join(name)).find(|file| file.is_file()) {
            self.follow(path, &file)
        } else {
            let inside = entries(path).into_iter().filter(|entry| entry.is_dir() || is_manifest_file(entry));
            inside.for_each(|entry| self.visit(&entry));
            Ok(())
        };
        self.problems.extend(outcome.err());
    }

    fn follow(&mut self, dir: &Path, file: &Path) -> Result<(), Diagnostic> {
        let kustomization = yaml::load(&Source::read(file)?)?;
        let list = |key| kustomization.get(key).and_then(Node::as_list).unwrap_or_default();
        for resource in list("resources").iter().chain(list("bases")) {
            match resource.as_str().map(|name| dir.join(name)).filter(|path| path.exists()) {
                Some(path) => self.visit(&path),
                None => {
                    let message = format!("`{}` is no file or folder here, so it is left out", resource.value);
                    self.problems.push(Diagnostic::warning(message).at(&resource.span));
                }
            }
        }
        if let Some(patch) = ["patches", "patchesStrategicMerge", "patchesJson6902"].into_iter().flat_map(list).next() {
            let message = "kustomize patches are not applied: the resources are read as they are written";
            self.problems.push(Diagnostic::warning(message).at(&patch.span));
        }
        Ok(())
    }
}
