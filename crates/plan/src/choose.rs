//! Which resources to plan.

use std::path::{Path, PathBuf};

use cluster::{Client, Error, ObjectRef};
use operator::watches::Watch;
use operator::{Project, cluster_problem};
use project::layout::{Manifest, manifests};
use value::{Diagnostic, Value, nearest};

use crate::Options;

pub enum Choice {
    /// Every watched resource in the cluster.
    All,
    /// `KIND/NAME`, with the kind spelled in any way that `kubectl` takes.
    Named(String),
    /// The watched resources in a file, as they would be once all of the file is applied.
    File(PathBuf),
}

#[derive(Default)]
pub(crate) struct Chosen<'a> {
    pub(crate) resources: Vec<Candidate<'a>>,
    /// The objects of the file.
    pub(crate) given: Vec<Given>,
}

pub(crate) struct Candidate<'a> {
    pub(crate) watch: &'a Watch,
    pub(crate) object: ObjectRef,
}

pub(crate) struct Given {
    pub(crate) object: ObjectRef,
    pub(crate) manifest: Manifest,
}

pub(crate) fn choose<'a>(client: &Client, project: &'a Project, options: &Options) -> Result<Chosen<'a>, Diagnostic> {
    let namespace = options.namespace.as_deref().unwrap_or(client.default_namespace());
    let resources = match &options.choice {
        Choice::All => all(client, project, options)?,
        Choice::Named(text) => vec![named(client, project, namespace, text)?],
        Choice::File(path) => return from_file(client, project, namespace, path),
    };
    Ok(Chosen { resources, given: Vec::new() })
}

fn all<'a>(client: &Client, project: &'a Project, options: &Options) -> Result<Vec<Candidate<'a>>, Diagnostic> {
    let listed = options.namespace.clone().or_else(|| std::env::var("WATCH_NAMESPACE").ok());
    let namespaces = operator::parse_namespaces(&listed.unwrap_or_default());
    let (mut found, mut unknown) = (Vec::new(), Vec::new());
    for watch in project.watches() {
        let resource = match client.resource(&watch.gvk.api_version(), &watch.gvk.kind) {
            Err(error @ Error::UnknownKind { .. }) => {
                unknown.push(Diagnostic::warning(error.to_string()).at(watch.span_of("kind")));
                continue;
            }
            resource => resource.map_err(cluster_problem)?,
        };
        let everywhere = [String::new()];
        for namespace in if namespaces.is_empty() || !resource.namespaced { &everywhere[..] } else { &namespaces } {
            let keys = client.session().keys(resource.all(namespace).labels(&watch.selector)).map_err(|error| {
                let refused = error.code() == Some(403) && namespace.is_empty() && resource.namespaced;
                if refused {
                    cluster_problem(error).hint("name one namespace with --namespace")
                } else {
                    cluster_problem(error)
                }
            })?;
            found.extend(
                keys.into_iter().map(|key| Candidate { watch, object: ObjectRef { resource: resource.clone(), key } }),
            );
        }
    }
    if unknown.len() == project.watches().count() {
        return Err(Diagnostic::error(format!("{} has none of the kinds that the project watches", client.server()))
            .hint("check that KUBECONFIG names the right cluster, and that the CRDs are installed"));
    }
    unknown.iter().for_each(Diagnostic::report);
    Ok(found)
}

fn named<'a>(client: &Client, project: &'a Project, namespace: &str, text: &str) -> Result<Candidate<'a>, Diagnostic> {
    let Some((kind, name)) = text.split_once('/').filter(|(kind, name)| !kind.is_empty() && !name.is_empty()) else {
        return Err(Diagnostic::error(format!("`{text}` is neither a folder nor KIND/NAME")));
    };
    for watch in project.watches() {
        match client.resource(&watch.gvk.api_version(), &watch.gvk.kind) {
            Ok(resource) if resource.goes_by(kind) => {
                return Ok(Candidate { watch, object: resource.at(namespace, name).to_ref() });
            }
            Err(error) if !matches!(error, Error::UnknownKind { .. }) || kind.eq_ignore_ascii_case(&watch.gvk.kind) => {
                return Err(cluster_problem(error));
            }
            _ => {}
        }
    }
    let kinds: Vec<&str> = project.watches().map(|watch| watch.gvk.kind.as_str()).collect();
    let hint = nearest(kind, &kinds).map(|kind| format!("did you mean `{kind}`?"));
    Err(Diagnostic::error(format!("`{text}` is no folder, and the project watches no kind `{kind}`"))
        .hint(hint.unwrap_or_else(|| format!("it watches {}", kinds.join(", ")))))
}

fn from_file<'a>(
    client: &Client,
    project: &'a Project,
    namespace: &str,
    path: &Path,
) -> Result<Chosen<'a>, Diagnostic> {
    let mut chosen = Chosen::default();
    for manifest in manifests(path)? {
        let resource = client.resource(manifest.api_version(), manifest.kind());
        let resource = resource.map_err(|error| cluster_problem(error).at(manifest.span()))?;
        if manifest.name().is_empty() {
            return Err(Diagnostic::error("this object has no `metadata.name`").at(manifest.span()));
        }
        let object = resource.at(manifest.namespace().unwrap_or(namespace), manifest.name()).to_ref();
        let watch =
            project.watches().find(|watch| watch.gvk.group == resource.group && watch.gvk.kind == resource.kind);
        if let Some(watch) = watch {
            if watch.gvk.version != resource.version {
                return Err(Diagnostic::error(format!("the project watches this kind as {}", watch.gvk.api_version()))
                    .at(manifest.span())
                    .hint("write it in that version, since the server converts only what it has stored"));
            }
            chosen.resources.push(Candidate { watch, object: object.clone() });
        }
        chosen.given.push(Given { object, manifest });
    }
    if chosen.resources.is_empty() {
        return Err(Diagnostic::error(format!("{} holds no resource that the project watches", path.display())));
    }
    Ok(chosen)
}

impl Given {
    /// Has the plan take it as applied: its own fields replace those in the cluster, and its metadata is merged in.
    pub(crate) fn apply(&self, session: &cluster::Session) -> Result<Value, Diagnostic> {
        let (at, mut wanted) = (self.object.at().unowned(), self.manifest.object.clone());
        let applied = match session.get(at) {
            Err(error) if error.is_not_found() => session.create(at, &wanted),
            Err(error) => Err(error),
            Ok(stored) => {
                let mut metadata = stored["metadata"].clone();
                for field in ["labels", "annotations"] {
                    for (key, value) in wanted["metadata"][field].as_map().into_iter().flatten() {
                        metadata.entry(&[field]).make_map().insert(key.clone(), value.clone());
                    }
                }
                *wanted.entry(&["metadata"]) = metadata;
                session.replace(at, &wanted)
            }
        };
        applied.map_err(|error| cluster_problem(error).at(self.manifest.span()))
    }
}
