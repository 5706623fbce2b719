//! The environment that roles and commands get: it leads to the throwaway cluster, and never to the user's own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use testbed::{Plane, Program};
use value::Diagnostic;
use walkdir::WalkDir;

use crate::Result;

pub(crate) type Environment = BTreeMap<String, String>;

const TEMPORARY: &str = "tmp";

/// Variables that would send a client to another cluster, whatever `KUBECONFIG` says.
const OTHER_CLUSTER: &[&str] = &["K8S_AUTH_", "KUBERNETES_SERVICE_", "KUBERNETES_MASTER", "HELM_KUBE", "KUBECONFIG"];

/// Our own environment laid over `defaults`, with no way to any cluster.
pub(crate) fn inherited(defaults: Vec<(String, String)>) -> Environment {
    let own =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let all = defaults.into_iter().chain(own);
    all.filter(|(name, _)| !OTHER_CLUSTER.iter().any(|prefix| name.starts_with(prefix))).collect()
}

/// Points `environment` at the plane, and at the programs that [`provide`] adds.
pub(crate) fn connect(environment: &mut Environment, plane: &Plane, kubeconfig: &Path) {
    let inside = |name: &str| plane.dir().join(name).display().to_string();
    let path = environment.get("PATH").map_or("/usr/bin:/bin", String::as_str);
    environment.insert("PATH".into(), format!("{path}:{}", inside("bin")));
    environment.insert("KUBECONFIG".into(), kubeconfig.display().to_string());
    environment.insert("KUBECACHEDIR".into(), inside("kubectl-cache"));
    environment.insert("TMPDIR".into(), inside(TEMPORARY));
}

/// Has this process make its temporary files where they go with the plane, even after `kill -9`.
pub(crate) fn keep_temporary_files(plane: &Plane) -> Result<()> {
    let dir = plane.dir().join(TEMPORARY);
    std::fs::create_dir(&dir).map_err(|error| Diagnostic::io("make", &dir, error))?;
    // Only the first call counts, and a process has one plane.
    let _ = tempfile::env::override_temp_dir(&dir);
    Ok(())
}

/// Puts `program` on the connected PATH, unless the user has it, and returns where. Without it, much may still work.
pub(crate) fn provide(plane: &Plane, program: Program) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    if std::env::split_paths(&path).any(|dir| dir.join(program.name()).is_file()) {
        return None;
    }
    let bin = plane.dir().join("bin");
    let link = bin.join(program.name());
    let outcome = program.path().map_err(Diagnostic::from).and_then(|real| {
        let linked = std::fs::create_dir_all(&bin).and_then(|()| std::os::unix::fs::symlink(real, &link));
        if link.exists() { Ok(bin) } else { linked.map(|()| bin).map_err(|error| Diagnostic::io("make", &link, error)) }
    });
    outcome
        .map_err(|mut problem| {
            problem.severity = value::Severity::Warning;
            problem.report();
        })
        .ok()
}

/// Provides kubectl and helm if a YAML file or script under `paths` speaks of them.
pub(crate) fn provide_mentioned(plane: &Plane, paths: &[PathBuf]) {
    let files = paths.iter().flat_map(WalkDir::new).flatten().map(|entry| entry.into_path());
    let files = files.filter(|file| file.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "sh"));
    let mut unmentioned = vec![(Program::Kubectl, "kubectl "), (Program::Helm, "helm")];
    for source in files.filter_map(|file| value::Source::read(file).ok()) {
        let text = source.text().to_lowercase();
        for (program, _) in unmentioned.extract_if(.., |(_, word)| text.contains(*word)) {
            provide(plane, program);
        }
    }
}
