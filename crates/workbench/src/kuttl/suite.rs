use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use project::layout::{is_manifest_file, manifests};
use value::Diagnostic;
use value::yaml::Node;
use walkdir::WalkDir;

use super::command::Command;
use super::fields;
use super::step::{Purpose, Step, listed_manifests, listed_path};
use crate::Result;

const HONOURED: &[&str] =
    &["apiVersion", "kind", "metadata", "name", "testDirs", "timeout", "crdDir", "manifestDirs", "commands"];
/// These choose kuttl's cluster or shape its output, and cannot change what a test means.
const MOOT: &[&str] = &[
    "artifactsDir",
    "ignoreFiles",
    "kindConfig",
    "kindContainers",
    "kindContext",
    "kindNodeCache",
    "parallel",
    "reportFormat",
    "reportGranularity",
    "reportName",
    "skipClusterDelete",
    "skipDelete",
    "startControlPlane",
    "startKIND",
    "suppress",
];

#[derive(Default)]
pub(crate) struct Suite {
    pub(crate) cases: Vec<Case>,
    /// What `kuttl-test.yaml` wants installed, and then run, before the first case.
    pub(crate) setup: [Step; 2],
    pub(crate) timeout: Option<Duration>,
    pub(crate) warnings: Vec<Diagnostic>,
}

pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) dir: PathBuf,
    pub(crate) steps: Vec<Step>,
}

impl Suite {
    pub(crate) fn read(project: &Path) -> Result<Self> {
        let mut suite = Self::default();
        let mut roots = Vec::new();
        let file = project.join("kuttl-test.yaml");
        if file.exists() {
            for manifest in manifests(&file)? {
                roots.extend(suite.configure(&manifest.node, project)?);
            }
        }
        if roots.is_empty() {
            roots.push(project.join("tests"));
        }
        for root in &roots {
            let mut folders = WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
            while let Some(entry) = folders.next() {
                let Some(dir) = entry.ok().map(|entry| entry.into_path()).filter(|path| path.is_dir()) else {
                    continue;
                };
                let steps = steps(&dir, &mut suite.warnings)?;
                if !steps.is_empty() {
                    let name = dir.strip_prefix(if roots.len() == 1 { root } else { project }).unwrap_or(&dir);
                    suite.cases.push(Case { name: name.display().to_string(), dir, steps });
                    folders.skip_current_dir();
                }
            }
        }
        if suite.cases.is_empty() {
            return Err(Diagnostic::error(format!("there are no tests in {}", roots[0].display())).hint(
                "a test is a folder there, with objects to apply in 00-create.yaml and what to expect in 00-assert.yaml",
            ));
        }
        Ok(suite)
    }

    /// Returns the folders that hold cases.
    fn configure(&mut self, node: &Node, project: &Path) -> Result<Vec<PathBuf>> {
        fields::only_keys(node, "a TestSuite", &[HONOURED, MOOT].concat())?;
        let moot: Vec<&str> = MOOT.iter().copied().filter(|key| node.get(key).is_some()).collect();
        if !moot.is_empty() {
            self.warnings.push(Diagnostic::warning(format!("kuttl-test.yaml: no effect here: {}", moot.join(", "))));
        }
        self.timeout = fields::timeout(node)?;
        let [install, prepare] = &mut self.setup;
        for folder in node.get("crdDir").into_iter().chain(fields::list(node, "manifestDirs")?) {
            install.apply.extend(listed_manifests(folder, project)?);
        }
        prepare.commands = Command::read_all(node, project)?;
        fields::list(node, "testDirs")?.iter().map(|folder| listed_path(folder, project)).collect()
    }
}

pub(super) fn files_in(dir: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(dir).min_depth(1).max_depth(1).sort_by_file_name().into_iter().flatten();
    entries.map(|entry| entry.into_path()).filter(|path| is_manifest_file(path) && path.is_file()).collect()
}

fn steps(dir: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Step>> {
    let mut steps = BTreeMap::<u64, Step>::new();
    let mut unnumbered = Vec::new();
    for file in files_in(dir) {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let Some((Ok(number), label)) = stem.split_once('-').map(|(number, label)| (number.parse(), label)) else {
            unnumbered.push(file);
            continue;
        };
        if label.ends_with(".gotmpl") {
            return Err(Diagnostic::error(format!("{}: Go templates are not supported in tests", file.display())));
        }
        let purpose = match label.split('-').next() {
            Some("assert") => Purpose::Assert,
            Some("errors") => Purpose::Errors,
            _ => Purpose::Apply,
        };
        let step = steps.entry(number).or_default();
        if step.name.is_empty() || (purpose == Purpose::Apply && !step.acts()) {
            step.name.clone_from(&stem);
        }
        if step.add_file(&file, purpose)? == 0 {
            warnings.push(Diagnostic::warning(format!("{} is empty, so it tests nothing", file.display())));
        }
    }
    // An `assert.yaml` that lacks its number would let a test pass without being looked at.
    unnumbered.retain(|file| !steps.is_empty() && !steps.values().any(|step| step.mentions(file)));
    warnings.extend(unnumbered.iter().map(|file| {
        Diagnostic::warning(format!("{} belongs to no step", file.display()))
            .hint("start its name with a step's number, as in `00-`")
    }));
    Ok(steps.into_values().collect())
}
