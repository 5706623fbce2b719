//! Kinds, and the addresses of objects and lists.

use std::fmt::{self, Write};
use std::sync::{Arc, OnceLock};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{Error, Result};

/// A kind as discovery describes it.
#[derive(Debug, Default)]
pub struct Resource {
    /// Empty for the core group.
    pub group: String,
    pub version: String,
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub singular: String,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
    pub verbs: Vec<String>,
    pub subresources: Vec<String>,
    pub namespaced: bool,
    /// Whether this is its group's preferred version.
    pub preferred: bool,
    /// The same for each description of one kind.
    pub(crate) id: u64,
    /// Custom resources refuse every strategic merge patch alike, so one answer serves for all.
    pub(crate) strategic_refusal: OnceLock<Error>,
}

impl Resource {
    /// Whether `kubectl` would take `word` for this kind: any of its names, with or without the group.
    pub fn goes_by(&self, word: &str) -> bool {
        let (name, group) = word.split_once('.').unwrap_or((word, &self.group));
        let mut names = [&self.kind, &self.plural, &self.singular].into_iter().chain(&self.short_names);
        group.eq_ignore_ascii_case(&self.group) && names.any(|known| known.eq_ignore_ascii_case(name))
    }

    /// One object. For a create the name may be empty. A cluster-scoped kind ignores the namespace.
    pub fn at<'a>(self: &'a Arc<Self>, namespace: &'a str, name: &'a str) -> At<'a> {
        At {
            resource: self,
            namespace: self.scoped(namespace),
            name,
            subresource: "",
            live: false,
            dry_run: false,
            unowned: false,
        }
    }

    /// The objects in a namespace, or in all of them if it is empty.
    pub fn all<'a>(self: &'a Arc<Self>, namespace: &'a str) -> Query<'a> {
        Query { resource: self, namespace: self.scoped(namespace), labels: "", fields: "", live: false }
    }

    pub fn has_verb(&self, verb: &str) -> bool {
        self.verbs.iter().any(|other| other == verb)
    }

    pub fn has_subresource(&self, name: &str) -> bool {
        self.subresources.iter().any(|other| other == name)
    }

    pub(crate) fn is_definition(&self) -> bool {
        self.kind == "CustomResourceDefinition" && self.group == "apiextensions.k8s.io"
    }

    fn scoped<'a>(&self, namespace: &'a str) -> &'a str {
        if self.namespaced { namespace } else { "" }
    }

    fn collection(&self, namespace: &str) -> Result<Url> {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let url = Url::new(format!("/{root}/{}", self.api_version));
        if namespace.is_empty() { url } else { url.segment("namespaces")?.segment(namespace)? }.segment(&self.plural)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gvk {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl Gvk {
    pub fn names(&self, resource: &Resource) -> bool {
        self.kind == resource.kind && self.group == resource.group && self.version == resource.version
    }
}

/// Where one object is, and how to ask for it.
#[derive(Clone, Copy, Debug)]
pub struct At<'a> {
    pub resource: &'a Arc<Resource>,
    pub namespace: &'a str,
    pub name: &'a str,
    pub subresource: &'a str,
    pub(crate) live: bool,
    pub(crate) dry_run: bool,
    pub(crate) unowned: bool,
}

impl<'a> At<'a> {
    #[must_use]
    pub fn part(self, subresource: &'a str) -> Self {
        Self { subresource, ..self }
    }

    /// Ask the server, whatever is remembered.
    #[must_use]
    pub fn live(self) -> Self {
        Self { live: true, ..self }
    }

    /// Have the server say what a write would do, and store nothing.
    #[must_use]
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Add no owner to what is created here.
    #[must_use]
    pub fn unowned(self) -> Self {
        Self { unowned: true, ..self }
    }

    pub fn to_ref(self) -> ObjectRef {
        ObjectRef { resource: self.resource.clone(), key: Key::new(self.namespace, self.name) }
    }

    /// Whether the server answers with the whole object.
    pub(crate) fn is_whole(self) -> bool {
        matches!(self.subresource, "" | "status")
    }

    pub(crate) fn collection(self) -> Result<Url> {
        if self.resource.namespaced && self.namespace.is_empty() {
            let Resource { api_version, kind, .. } = &**self.resource;
            return Err(Error::NamespaceRequired { api_version: api_version.clone(), kind: kind.clone() });
        }
        self.resource.collection(self.namespace)
    }

    pub(crate) fn url(self) -> Result<Url> {
        let url = self.collection()?.segment(self.name)?;
        if self.subresource.is_empty() { Ok(url) } else { url.segment(self.subresource) }
    }
}

/// Which objects to list.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    pub resource: &'a Arc<Resource>,
    pub namespace: &'a str,
    pub labels: &'a str,
    pub fields: &'a str,
    pub(crate) live: bool,
}

impl<'a> Query<'a> {
    #[must_use]
    pub fn labels(self, labels: &'a str) -> Self {
        Self { labels, ..self }
    }

    #[must_use]
    pub fn fields(self, fields: &'a str) -> Self {
        Self { fields, ..self }
    }

    /// Ask the server, whatever is remembered.
    #[must_use]
    pub fn live(self) -> Self {
        Self { live: true, ..self }
    }

    pub(crate) fn url(self) -> Result<Url> {
        Ok(self
            .resource
            .collection(self.namespace)?
            .param("labelSelector", self.labels)
            .param("fieldSelector", self.fields))
    }
}

/// An object's namespace and name. It prints as `namespace/name`, or as the name alone.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(Arc<str>);

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self([namespace, "/", name].concat().into())
    }

    /// Empty for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        self.0.split_once('/').map_or("", |(namespace, _)| namespace)
    }

    pub fn name(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, name)| name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0.strip_prefix('/').unwrap_or(&self.0))
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// An object's address, to keep. It prints as `Kind namespace/name`.
#[derive(Clone)]
pub struct ObjectRef {
    pub resource: Arc<Resource>,
    pub key: Key,
}

impl ObjectRef {
    pub fn at(&self) -> At<'_> {
        self.resource.at(self.key.namespace(), self.key.name())
    }
}

impl PartialEq for ObjectRef {
    fn eq(&self, other: &Self) -> bool {
        self.resource.id == other.resource.id && self.key == other.key
    }
}

impl Eq for ObjectRef {}

impl std::hash::Hash for ObjectRef {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.resource.id, &self.key).hash(state);
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.resource.kind, self.key)
    }
}

impl fmt::Debug for ObjectRef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// What the path of a request for a resource says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    pub api_version: String,
    pub namespace: String,
    pub plural: String,
    pub name: String,
    pub subresource: String,
}

impl Route {
    /// `None` for any other path, such as discovery's.
    pub fn parse(path: &str) -> Option<Self> {
        let decoded = percent_decode_str(path).decode_utf8_lossy();
        let segments: Vec<&str> = decoded.trim_matches('/').split('/').collect();
        let (api_version, rest) = match &segments[..] {
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return None,
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => ("", rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let part = |index: usize| rest.get(index).copied().unwrap_or_default().to_owned();
        let namespace = namespace.to_owned();
        (!rest.is_empty()).then(|| Self {
            api_version,
            namespace,
            plural: part(0),
            name: part(1),
            subresource: part(2),
        })
    }
}

/// A path and query in which users' text is only ever one segment or one value.
#[derive(Clone, Debug)]
pub(crate) struct Url(String);

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

impl Url {
    pub(crate) fn new(path: impl Into<String>) -> Self {
        Self(path.into())
    }

    /// The server decodes a path before it splits it, so escaping alone would not keep these from changing the address.
    pub(crate) fn segment(mut self, segment: &str) -> Result<Self> {
        if matches!(segment, "" | "." | "..") || segment.contains('/') {
            return Err(Error::Invalid(format!(
                "{segment:?} is not a valid name: it may not be empty, '.' or '..', or hold a '/'"
            )));
        }
        let _ = write!(self.0, "/{}", utf8_percent_encode(segment, ESCAPED));
        Ok(self)
    }

    /// An empty value is left out.
    pub(crate) fn param(self, name: &str, value: &str) -> Self {
        if value.is_empty() { self } else { self.argument(name, value) }
    }

    pub(crate) fn argument(mut self, name: &str, value: &str) -> Self {
        let separator = if self.0.contains('?') { '&' } else { '?' };
        let _ = write!(self.0, "{separator}{name}={}", utf8_percent_encode(value, ESCAPED));
        self
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pods() -> Arc<Resource> {
        Arc::new(Resource { api_version: "v1".into(), plural: "pods".into(), namespaced: true, ..Resource::default() })
    }

    #[test]
    fn selectors_are_one_value_each() {
        let url = pods().all("a").labels("tier in (x,y)&watch=1").url().unwrap();
        assert_eq!(url.as_str(), "/api/v1/namespaces/a/pods?labelSelector=tier%20in%20%28x%2Cy%29%26watch%3D1");
    }

    #[test]
    fn a_namespace_is_an_object_too() {
        let route = Route::parse("/api/v1/namespaces/a/finalize").unwrap();
        assert_eq!([route.namespace, route.plural, route.name, route.subresource], ["", "namespaces", "a", "finalize"]);
        assert_eq!(Route::parse("/apis/apps/v1"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_name_addresses_that_object_or_is_refused(namespace in "[a./%?# é]{0,4}", name in "[a2F./%?# é]{0,4}") {
            if let Ok(url) = pods().at(&namespace, &name).url() {
                let uri: http::Uri = url.as_str().parse().unwrap();
                let route = Route { api_version: "v1".into(), namespace, plural: "pods".into(), name, subresource: String::new() };
                prop_assert_eq!(Route::parse(uri.path()), Some(route));
            }
        }
    }
}
