//! Calls to the `helm` program.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use cluster::Scratch;
use value::{Diagnostic, Map, TextKind, json, value, yaml};

use crate::record::Id;
use crate::{Context, KEG_LABEL, digest};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Helm's own settings that would lead it to another cluster or user than ours.
const OVERRIDES: &str = "HELM_KUBE";
/// On each revision, with the digest of what it was to deploy.
const WANTED_LABEL: &str = "rolecall.dev/wanted";

/// `helmVERSION` as the driver's image has it, or else `helm`, on `PATH` or among a test control plane's programs.
pub fn find_helm(version: &str, variable: impl Fn(&str) -> Option<String>) -> Option<PathBuf> {
    let lists: Vec<_> = ["PATH", "KUBEBUILDER_ASSETS"].into_iter().filter_map(variable).collect();
    let find =
        |name: &str| lists.iter().flat_map(std::env::split_paths).map(|dir| dir.join(name)).find(|it| it.is_file());
    find(&format!("helm{version}")).or_else(|| find("helm")).and_then(|path| std::path::absolute(path).ok())
}

pub(crate) struct Chart {
    /// What Helm is given: one of `files`, their folder, or a chart that it must fetch.
    argument: String,
    files: Vec<(String, Vec<u8>)>,
    digest: String,
}

impl Chart {
    pub(crate) fn archive(bytes: Vec<u8>) -> Self {
        Self::new("./chart.tgz", vec![("chart.tgz".into(), bytes)])
    }

    pub(crate) fn folder(files: Vec<(String, Vec<u8>)>) -> Self {
        Self::new("./chart", files.into_iter().map(|(name, bytes)| (format!("chart/{name}"), bytes)).collect())
    }

    pub(crate) fn remote(reference: &str) -> Self {
        Self::new(reference, Vec::new())
    }

    fn new(argument: &str, files: Vec<(String, Vec<u8>)>) -> Self {
        let parts: String = files.iter().map(|(name, bytes)| format!("\n{name} {}", digest(bytes))).collect();
        Self { argument: argument.into(), files, digest: digest(format!("{argument}{parts}")) }
    }
}

/// A release as a plan wants it.
pub(crate) struct Install {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) chart: Arc<Chart>,
    /// The contents of the values files.
    pub(crate) values: Vec<String>,
    pub(crate) set_files: Vec<(String, String)>,
    pub(crate) wait: bool,
    pub(crate) timeout_seconds: Option<i64>,
}

impl Install {
    pub(crate) fn id(&self) -> Id {
        Id { kind: None, namespace: self.namespace.clone(), name: self.name.clone() }
    }

    pub(crate) fn digest(&self) -> String {
        let set_files: Map = self.set_files.iter().cloned().collect();
        digest(json::to_vec(&value!([(self.id().to_string()), (&self.chart.digest), (self.values.clone()), set_files])))
    }
}

/// A release as Helm has it.
#[derive(Clone)]
pub(crate) struct Release {
    /// What scripts get as `info`.
    pub(crate) info: Map,
    /// The keg that its label names.
    pub(crate) keg: Option<String>,
    /// The [`Install::digest`] of its newest revision, if that is ours.
    pub(crate) wanted: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Install,
    /// An install over one that failed, whose objects it adopts.
    Reinstall,
    Upgrade,
}

pub(crate) struct Helm<'a> {
    cx: &'a Context<'a>,
    /// Gives Helm our connection with no owner added: Kubernetes must not collect what Helm is to uninstall.
    session: cluster::Session,
}

impl<'a> Helm<'a> {
    pub(crate) fn new(cx: &'a Context<'a>) -> Self {
        Self { cx, session: cx.session.client().session() }
    }

    pub(crate) fn program(&self) -> Result<&Path> {
        self.cx.helm.ok_or_else(|| {
            Diagnostic::error("the package needs `helm`, which is not on PATH").hint("install Helm 3.13 or later")
        })
    }

    /// The release, without its values.
    pub(crate) fn get(&self, id: &Id) -> Result<Option<Release>> {
        let fields = [
            ".Version",
            ".Info.Status",
            ".Info.LastDeployed.Format \"Mon Jan _2 15:04:05 2006\"",
            "printf \"%s-%s\" .Chart.Metadata.Name .Chart.Metadata.Version",
            &format!("index .Labels \"{KEG_LABEL}\""),
            &format!("index .Labels \"{WANTED_LABEL}\""),
            ".Manifest",
        ];
        let template = format!("--template={{{{with .Release}}}}{{{{{}}}}}{{{{end}}}}", fields.join("}}\n{{"));
        let text = match self.call("get", id, &["get", "all", &template], None) {
            Err(error) if error.message.ends_with("release: not found") => return Ok(None),
            text => text?,
        };
        let unreadable = || Diagnostic::error(format!("Helm get failed: cannot read its answer about {id}"));
        let [revision, status, deployed, chart, keg, wanted, manifest] = text.splitn(7, '\n').collect::<Vec<_>>()[..]
        else {
            return Err(unreadable());
        };
        let mut manifest =
            yaml::parse_all(manifest, TextKind::Yaml).map_err(|error| unreadable().note(&error.message))?;
        manifest.retain(|object| object.as_map().is_some());
        let mut info = Map::new().with("name", &id.name).with("namespace", &id.namespace);
        info.insert("revision", revision.parse::<i64>().map_err(|_| unreadable())?);
        info.extend([("status", status), ("lastDeployed", deployed), ("released", deployed), ("chart", chart)]);
        let keg = (!keg.is_empty()).then(|| keg.into());
        Ok(Some(Release { info: info.with("manifest", manifest), keg, wanted: wanted.into() }))
    }

    pub(crate) fn add_values(&self, id: &Id, release: &mut Release) -> Result<()> {
        for (key, all) in [("userSuppliedValues", "--all=false"), ("computedValues", "--all=true")] {
            if !release.info.contains_key(key) {
                let values = json::parse(self.call("get", id, &["get", "values", "--output=json", all], None)?);
                let values = values.map_err(|error| Diagnostic::error(format!("Helm get failed: {error}")))?;
                release.info.insert(key, values.as_map().cloned().unwrap_or_default());
            }
        }
        Ok(())
    }

    pub(crate) fn deploy(&self, install: &Install, keg_name: &str, step: Step) -> Result<()> {
        let (verb, flag) = match step {
            Step::Install => ("install", None),
            Step::Reinstall => ("install", Some("--replace")),
            Step::Upgrade => ("upgrade", Some("--reuse-values")),
        };
        let mut flags =
            vec![verb.into(), format!("--labels={KEG_LABEL}={keg_name},{WANTED_LABEL}={}", install.digest())];
        flags.extend(flag.map(Into::into));
        flags.extend((0..install.values.len()).map(|index| format!("--values=values-{index}.yaml")));
        flags.extend(
            install.set_files.iter().enumerate().map(|(index, (key, _))| format!("--set-file={key}=file-{index}")),
        );
        if install.wait {
            flags.push("--wait".into());
            flags.extend(install.timeout_seconds.map(|seconds| format!("--timeout={seconds}s")));
        }
        self.call(verb, &install.id(), &flags.iter().map(String::as_str).collect::<Vec<_>>(), Some(install)).map(drop)
    }

    pub(crate) fn uninstall(&self, id: &Id) -> Result<()> {
        self.call("purge", id, &["uninstall", "--ignore-not-found"], None).map(drop)
    }

    pub(crate) fn roll_back(&self, id: &Id) -> Result<()> {
        self.call("rollback", id, &["rollback", "--no-hooks"], None).map(drop)
    }

    /// Gives what Helm prints on standard output. `verb` is the driver's word for the call.
    fn call(&self, verb: &str, id: &Id, arguments: &[&str], install: Option<&Install>) -> Result<String> {
        let failed = |cause: &dyn std::fmt::Display| Diagnostic::error(format!("Helm {verb} failed: {cause}"));
        let dir = workspace(install).map_err(|error| failed(&format_args!("cannot write its files: {error}")))?;
        let (out, err) = (dir.path().join("stdout"), dir.path().join("stderr"));
        let mut command = Command::new(self.program()?);
        command.args(arguments).arg(format!("--namespace={}", id.namespace)).args(["--", &id.name]);
        command.args(install.map(|install| &install.chart.argument)).current_dir(dir.path()).stdin(Stdio::null());
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(OVERRIDES)) {
            command.env_remove(name);
        }
        command.env("KUBECONFIG", self.session.kubeconfig().map_err(|error| failed(&error))?);
        command.env("KUBECACHEDIR", dir.path().join("cache"));
        let mut start = || command.stdout(fs::File::create(&out)?).stderr(fs::File::create(&err)?).spawn();
        let mut child = start().map_err(|error| failed(&format_args!("cannot start it: {error}")))?;
        let status = loop {
            if let Some(status) = child.try_wait().map_err(|error| failed(&error))? {
                break status;
            }
            if let Err(cancelled) = self.cx.pause(Duration::from_millis(10)) {
                let _ = child.kill().and_then(|()| child.wait());
                return Err(cancelled);
            }
        };
        let read =
            |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).map_err(|it| failed(&it));
        if status.success() {
            return read(&out);
        }
        // Warnings come before the error.
        let complaint = read(&err)?;
        let cause = complaint.split_once("Error: ").map_or(&*complaint, |(_, cause)| cause).trim();
        Err(if cause.is_empty() { failed(&status) } else { failed(&cause) })
    }
}

/// A private folder with the files of `install`.
fn workspace(install: Option<&Install>) -> io::Result<Scratch> {
    let dir = Scratch::new()?;
    let Some(install) = install else { return Ok(dir) };
    let write = |name: &str, bytes: &[u8]| {
        let path = dir.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, bytes))
    };
    install.chart.files.iter().try_for_each(|(name, bytes)| write(name, bytes))?;
    for (index, values) in install.values.iter().enumerate() {
        write(&format!("values-{index}.yaml"), values.as_bytes())?;
    }
    for (index, (_, content)) in install.set_files.iter().enumerate() {
        write(&format!("file-{index}"), content.as_bytes())?;
    }
    Ok(dir)
}
