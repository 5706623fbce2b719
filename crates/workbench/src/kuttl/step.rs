use std::path::{Path, PathBuf};
use std::time::Duration;

use project::layout::{Manifest, manifests};
use value::yaml::Node;
use value::{Diagnostic, value};

use super::command::Command;
use super::fields;
use super::suite::files_in;
use crate::Result;

/// One step of a case. Its parts are carried out in the order in which they stand here.
#[derive(Default)]
pub(crate) struct Step {
    pub(crate) name: String,
    /// Each has a kind, and perhaps a name, a namespace and labels.
    pub(crate) delete: Vec<Manifest>,
    pub(super) commands: Vec<Command>,
    pub(super) apply: Vec<Manifest>,
    pub(super) asserts: Vec<Manifest>,
    pub(super) errors: Vec<Manifest>,
    /// Commands that must succeed for the step to pass.
    pub(super) checks: Vec<Command>,
    pub(super) timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Apply,
    Assert,
    Errors,
}

impl Step {
    /// All files in `dir` as one step that applies them. A folder that does not exist gives an empty step.
    pub(crate) fn of_folder(dir: &Path) -> Result<Self> {
        let mut step = Self::default();
        files_in(dir).iter().try_for_each(|file| step.add_file(file, Purpose::Apply).map(drop))?;
        Ok(step)
    }

    pub(super) fn acts(&self) -> bool {
        !(self.delete.is_empty() && self.commands.is_empty() && self.apply.is_empty())
    }

    pub(super) fn mentions(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut objects = [&self.apply, &self.asserts, &self.errors].into_iter().flatten();
        objects.any(|object| object.span().path() == file)
            || self.commands.iter().chain(&self.checks).any(|command| command.text.contains(&*name))
    }

    /// Returns how many objects it holds.
    pub(super) fn add_file(&mut self, file: &Path, purpose: Purpose) -> Result<usize> {
        let (dir, manifests) = (file.parent().unwrap_or(file), manifests(file)?);
        let count = manifests.len();
        for manifest in manifests {
            let is_setting =
                matches!(manifest.group(), "kuttl.dev" | "kudo.dev") && manifest.kind().starts_with("Test");
            match (is_setting, manifest.kind(), purpose) {
                (true, "TestStep", _) => self.add_test_step(&manifest.node, dir)?,
                (true, "TestAssert", _) => self.add_test_assert(&manifest.node, dir)?,
                (true, kind, _) => {
                    return Err(Diagnostic::error(format!("`{kind}` is not supported in a step")).at(manifest.span()));
                }
                (false, _, Purpose::Apply) => self.apply.push(manifest),
                (false, _, Purpose::Assert) => self.asserts.push(manifest),
                (false, _, Purpose::Errors) => self.errors.push(manifest),
            }
        }
        Ok(count)
    }

    fn add_test_step(&mut self, node: &Node, dir: &Path) -> Result<()> {
        let known = ["apiVersion", "kind", "metadata", "delete", "commands", "apply", "assert", "error", "unitTest"];
        fields::only_keys(node, "a TestStep", &known)?;
        if let Some(name) = node.value["metadata"]["name"].as_str() {
            name.clone_into(&mut self.name);
        }
        self.commands.extend(Command::read_all(node, dir)?);
        for reference in fields::list(node, "delete")? {
            self.delete.push(deletion(reference)?);
        }
        for (key, objects) in [("apply", &mut self.apply), ("assert", &mut self.asserts), ("error", &mut self.errors)] {
            for entry in fields::list(node, key)? {
                objects.extend(listed_manifests(entry, dir)?);
            }
        }
        Ok(())
    }

    fn add_test_assert(&mut self, node: &Node, dir: &Path) -> Result<()> {
        // Collectors only fetch logs after a failure, and a simulated Pod has none.
        let known = ["apiVersion", "kind", "metadata", "timeout", "commands", "collectors"];
        fields::only_keys(node, "a TestAssert", &known)?;
        self.timeout = fields::timeout(node)?.or(self.timeout);
        self.checks.extend(Command::read_all(node, dir)?);
        Ok(())
    }
}

fn deletion(node: &Node) -> Result<Manifest> {
    fields::only_keys(node, "an entry of `delete`", &["apiVersion", "kind", "name", "namespace", "labels"])?;
    let (Some(api_version), Some(kind)) = (fields::text(node, "apiVersion")?, fields::text(node, "kind")?) else {
        return Err(Diagnostic::error("an entry of `delete` needs `apiVersion` and `kind`").at(&node.span));
    };
    let (name, namespace) = (fields::text(node, "name")?, fields::text(node, "namespace")?);
    let metadata = value!({"name": name, "namespace": namespace, "labels": &node.value["labels"]});
    Ok(Manifest { object: value!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), node: node.clone() })
}

pub(super) fn listed_path(entry: &Node, dir: &Path) -> Result<PathBuf> {
    let missing =
        || Diagnostic::error(format!("`{}` is no file or folder in {}", entry.value, dir.display())).at(&entry.span);
    entry.as_str().map(|name| dir.join(name)).filter(|path| path.exists()).ok_or_else(missing)
}

/// The objects in the file, or in the files of the folder, that `entry` names.
pub(super) fn listed_manifests(entry: &Node, dir: &Path) -> Result<Vec<Manifest>> {
    let path = listed_path(entry, dir)?;
    let files = if path.is_dir() { files_in(&path) } else { vec![path] };
    Ok(files.iter().map(|file| manifests(file)).collect::<Result<Vec<_>>>()?.concat())
}
