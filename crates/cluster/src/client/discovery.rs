//! Which kinds the cluster has. What was found is kept; a miss never is.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{join_all, try_join};
use parking_lot::{Mutex, RwLock};
use value::Value;

use super::{Client, Request};
use crate::address::Url;
use crate::raw::{Json, digest};
use crate::{Error, Resource, Result, runtime};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";
/// How long a kind may take to appear after we have written its CRD.
const CRD_SETTLES_WITHIN: Duration = Duration::from_secs(10);

/// By `apiVersion`.
type Catalog = BTreeMap<String, Vec<Arc<Resource>>>;

#[derive(Default)]
pub(super) struct Discovery {
    catalog: RwLock<Catalog>,
    /// When the whole catalog was last asked for. Locked while asking, so that those who wait share one answer.
    asked: tokio::sync::Mutex<Option<Instant>>,
    /// When we last wrote a CRD, by its group.
    defined: Mutex<HashMap<String, Instant>>,
}

impl Client {
    /// Finds a kind by its name, plural, singular or short name. A bare version searches every group that has it.
    pub fn resource(&self, api_version: &str, kind: &str) -> Result<Arc<Resource>> {
        match self.known_resource(api_version, kind) {
            Some(resource) => Ok(resource),
            None => runtime().block_on(self.discover(api_version, kind)),
        }
    }

    /// Every kind in every group that answers, asked for anew.
    pub fn resources(&self) -> Result<Vec<Arc<Resource>>> {
        runtime().block_on(self.load_catalog(Some(Instant::now())))?;
        Ok(self.shared.discovery.catalog.read().values().flatten().cloned().collect())
    }

    pub(crate) fn known_resource(&self, api_version: &str, kind: &str) -> Option<Arc<Resource>> {
        let catalog = self.shared.discovery.catalog.read();
        catalog.get(api_version).and_then(|resources| search(resources.iter(), kind)).or_else(|| {
            let others = catalog.values().flatten().filter(|resource| resource.version == api_version);
            // While the core group is missing from the catalog, another group's kind must not stand in for its own.
            (!api_version.contains('/') && catalog.contains_key("v1")).then(|| search(others, kind))?
        })
    }

    pub(crate) async fn discover(&self, api_version: &str, kind: &str) -> Result<Arc<Resource>> {
        let mut pause = Duration::from_millis(10);
        let group = api_version.split_once('/').map(|(group, _)| group);
        loop {
            let now = Instant::now();
            self.load_catalog(None).await?;
            if self.known_resource(api_version, kind).is_none() {
                match group {
                    Some(_) => self.load_version(api_version).await?,
                    None => self.load_catalog(Some(now)).await?,
                }
            }
            if let Some(resource) = self.known_resource(api_version, kind) {
                return Ok(resource);
            }
            if !self.shared.discovery.expects(group) {
                return Err(Error::UnknownKind { api_version: api_version.into(), kind: kind.into() });
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(500));
        }
    }

    /// A write to a CRD changes what its group serves, though not at once.
    pub(crate) fn note_write(&self, resource: &Resource, name: &str, defines: bool) {
        if resource.is_definition() {
            let group = name.split_once('.').map_or("", |(_, group)| group);
            let discovery = &self.shared.discovery;
            discovery.catalog.write().retain(|api_version, _| api_version.split('/').next() != Some(group));
            if defines {
                discovery.defined.lock().insert(group.into(), Instant::now());
            }
        }
    }

    /// A 404 names the missing object, unless it is the kind that is missing.
    pub(crate) fn note_failure(&self, resource: &Resource, error: &Error) {
        let unnamed = |body: &str| Json(body).get("details").get("name").is_missing();
        if resource.group.contains('.') && error.as_api().is_some_and(|error| error.code == 404 && unnamed(&error.body))
        {
            self.shared.discovery.catalog.write().remove(&resource.api_version);
        }
    }

    /// Does nothing if the catalog was asked for after `since`, or at all if that is `None`.
    async fn load_catalog(&self, since: Option<Instant>) -> Result<()> {
        let mut asked = self.shared.discovery.asked.lock().await;
        if asked.is_some() && *asked >= since {
            return Ok(());
        }
        let now = Instant::now();
        let (core, named) = try_join(self.load_root("/api"), self.load_root("/apis")).await?;
        let mut catalog = Catalog::new();
        for resource in core.into_iter().chain(named) {
            catalog.entry(resource.api_version.clone()).or_default().push(Arc::new(resource));
        }
        *self.shared.discovery.catalog.write() = catalog;
        *asked = Some(now);
        Ok(())
    }

    async fn load_root(&self, path: &str) -> Result<Vec<Resource>> {
        let answer = self.call(&Request::get(Url::new(path)).accept(AGGREGATED)).await?;
        let [kind, items, groups] = Json(&answer).pick(["kind", "items", "groups"]);
        match &*kind.text() {
            "APIGroupDiscoveryList" => {
                let groups = items.elements().into_iter().map(|group| Ok(aggregated(&group.parse()?)));
                Ok(groups.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
            }
            // Servers before 1.27 describe one version of one group at a time.
            "APIVersions" => self.describe("v1", true).await,
            "APIGroupList" => {
                let groups = groups.parse()?;
                let versions = groups.items().iter().flat_map(|group| {
                    group["versions"].items().iter().map(|version| {
                        self.describe(
                            version["groupVersion"].as_str().unwrap_or(""),
                            *version == group["preferredVersion"],
                        )
                    })
                });
                Ok(join_all(versions.collect::<Vec<_>>()).await.into_iter().flatten().flatten().collect())
            }
            _ => Err(Error::Malformed(format!("{}{path} does not list API groups", self.server()))),
        }
    }

    async fn load_version(&self, api_version: &str) -> Result<()> {
        let known = self.shared.discovery.catalog.read().get(api_version).and_then(|known| known.first().cloned());
        match self.describe(api_version, known.is_some_and(|known| known.preferred)).await {
            Ok(resources) => {
                let resources = resources.into_iter().map(Arc::new).collect();
                self.shared.discovery.catalog.write().insert(api_version.into(), resources);
                Ok(())
            }
            // 503 is an aggregated server that is down, which Ansible's client also reads as having no kinds.
            Err(error) if matches!(error.code(), Some(404 | 503)) || matches!(error, Error::Invalid(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn describe(&self, api_version: &str, preferred: bool) -> Result<Vec<Resource>> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let root = if api_version.contains('/') { Url::new("/apis").segment(group)? } else { Url::new("/api") };
        let answer = Json(&self.call(&Request::get(root.segment(version)?)).await?).parse()?;
        let entries = answer["resources"].items();
        let whole = entries.iter().filter(|entry| !text(&entry["name"]).contains('/'));
        let resources = whole.map(|entry| {
            let plural = text(&entry["name"]);
            let below =
                |other: &Value| Some(other["name"].as_str()?.strip_prefix(&plural)?.strip_prefix('/')?.to_owned());
            Resource {
                kind: text(&entry["kind"]),
                singular: text(&entry["singularName"]),
                namespaced: entry["namespaced"].is_truthy(),
                subresources: entries.iter().filter_map(below).collect(),
                ..common(group, version, &plural, preferred, entry)
            }
        });
        Ok(resources.collect())
    }
}

impl Discovery {
    fn expects(&self, group: Option<&str>) -> bool {
        let mut defined = self.defined.lock();
        defined.retain(|_, written| written.elapsed() < CRD_SETTLES_WITHIN);
        // The empty group stands for a CRD whose name we did not see.
        group.map_or(!defined.is_empty(), |group| defined.contains_key(group) || defined.contains_key(""))
    }
}

/// Two matches count as none.
fn search<'a>(resources: impl Iterator<Item = &'a Arc<Resource>> + Clone, name: &str) -> Option<Arc<Resource>> {
    let tests: [fn(&Resource, &str) -> bool; 4] = [
        |resource, name| resource.kind == name,
        |resource, name| resource.plural == name,
        |resource, name| !name.is_empty() && resource.singular == name,
        |resource, name| resource.short_names.iter().any(|short| short == name),
    ];
    tests.iter().find_map(|test| {
        let mut matches = resources.clone().filter(|resource| test(resource, name));
        matches.next().filter(|_| matches.next().is_none()).cloned()
    })
}

/// Versions come in order of preference.
fn aggregated(group: &Value) -> Vec<Resource> {
    let name = text(&group["metadata"]["name"]);
    let mut resources = Vec::new();
    for (rank, version) in group["versions"].items().iter().enumerate() {
        for entry in version["resources"].items() {
            resources.push(Resource {
                kind: text(&entry["responseKind"]["kind"]),
                singular: text(&entry["singularResource"]),
                namespaced: entry["scope"] == "Namespaced",
                subresources: entry["subresources"].items().iter().map(|below| text(&below["subresource"])).collect(),
                ..common(&name, &text(&version["version"]), &text(&entry["resource"]), rank == 0, entry)
            });
        }
    }
    resources.retain(|resource| !resource.kind.is_empty());
    resources
}

fn common(group: &str, version: &str, plural: &str, preferred: bool, entry: &Value) -> Resource {
    let texts = |key: &str| entry[key].items().iter().map(text).collect();
    Resource {
        id: digest((group, version, plural)),
        group: group.into(),
        version: version.into(),
        api_version: if group.is_empty() { version.into() } else { format!("{group}/{version}") },
        plural: plural.into(),
        short_names: texts("shortNames"),
        categories: texts("categories"),
        verbs: texts("verbs"),
        preferred,
        ..Resource::default()
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
