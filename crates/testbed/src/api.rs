use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::blocking::{Client, ClientBuilder, Response};

use crate::{Error, Json, Result, json};

const TIMEOUT: Duration = Duration::from_secs(90);
/// The server ends a watch before [`TIMEOUT`] would, so a quiet watch is never mistaken for a dead one.
const WATCH_SECONDS: u32 = 60;
const AGENT: &str = "rolecall-testbed";
const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

/// A plain, blocking client of the plane's API server. Every call goes to the server. Not for use on a tokio thread.
#[derive(Clone)]
pub struct Api {
    http: Client,
    server: String,
    token: String,
    accept: &'static str,
    /// The server records it as the writer of what we change.
    agent: &'static str,
    kinds: Arc<Mutex<HashMap<(String, String), Kind>>>,
}

/// A kind of object, as the server's discovery describes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Kind {
    /// The path of the collection; with an empty `namespace`, across all namespaces.
    pub fn collection(&self, namespace: &str) -> String {
        let root = group_path(&self.api_version);
        if self.namespaced && !namespace.is_empty() {
            format!("{root}/namespaces/{}/{}", utf8_percent_encode(namespace, PATH_SEGMENT), self.plural)
        } else {
            format!("{root}/{}", self.plural)
        }
    }

    /// The path of those objects in the collection that a label selector picks.
    pub fn selected(&self, namespace: &str, selector: &str) -> String {
        format!("{}?labelSelector={}", self.collection(namespace), utf8_percent_encode(selector, PATH_SEGMENT))
    }

    pub fn path(&self, namespace: &str, name: &str) -> String {
        format!("{}/{}", self.collection(namespace), utf8_percent_encode(name, PATH_SEGMENT))
    }
}

pub(crate) fn group_path(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

pub(crate) fn http_client() -> ClientBuilder {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the only provider that we build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().user_agent(AGENT).timeout(TIMEOUT)
}

impl Api {
    pub(crate) fn new(server: String, ca_pem: &str, token: String) -> Result<Self> {
        let http = reqwest::Certificate::from_pem(ca_pem.as_bytes())
            .and_then(|ca| http_client().tls_certs_only([ca]).no_proxy().build())
            .map_err(|err| Error::cannot("make a client for the API server", err))?;
        Ok(Self { http, server, token, accept: "application/json", agent: AGENT, kinds: Arc::default() })
    }

    /// The same client, speaking as whoever owns `token`.
    #[must_use]
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.to_owned(), ..self.clone() }
    }

    pub(crate) fn named(&self, agent: &'static str) -> Self {
        Self { agent, ..self.clone() }
    }

    pub(crate) fn accepting(&self, accept: &'static str) -> Self {
        Self { accept, ..self.clone() }
    }

    fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: String) -> Result<Response> {
        let method = method.parse().map_err(|err| Error::cannot(format_args!("send {method}"), err))?;
        let mut request = self.http.request(method, format!("{}{path}", self.server)).bearer_auth(&self.token);
        for (usual, value) in [("accept", self.accept), ("user-agent", self.agent)] {
            if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(usual)) {
                request = request.header(usual, value);
            }
        }
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let response = request.body(body).send().map_err(|err| Error::cannot("reach the API server", err))?;
        let code = response.status();
        if code.is_success() {
            return Ok(response);
        }
        let text = response.text().unwrap_or_default();
        let status: Json = serde_json::from_str(&text).unwrap_or_default();
        Err(Error { code: Some(code.as_u16()), ..Error::new(status["message"].as_str().unwrap_or(text.trim())) })
    }

    /// Any request, with the answer as text. A refusal is an [`Error`] with its `code` set.
    pub fn text(&self, method: &str, path: &str, headers: &[(&str, &str)], body: String) -> Result<String> {
        self.send(method, path, headers, body)?.text().map_err(|err| Error::cannot("read the API server's answer", err))
    }

    fn json(&self, method: &str, path: &str, media: &str, body: Option<&Json>) -> Result<Json> {
        let body = body.map(Json::to_string).unwrap_or_default();
        parse(&self.text(method, path, &[("content-type", media)], body)?)
    }

    pub fn get(&self, path: &str) -> Result<Json> {
        self.json("GET", path, "application/json", None)
    }

    /// Like [`Api::get`], but what does not exist is `None`.
    pub fn find(&self, path: &str) -> Result<Option<Json>> {
        unless_absent(self.get(path))
    }

    pub fn list(&self, path: &str) -> Result<Vec<Json>> {
        Ok(items(&mut self.get(path)?))
    }

    pub fn create(&self, collection: &str, object: &Json) -> Result<Json> {
        self.json("POST", collection, "application/json", Some(object))
    }

    pub fn replace(&self, path: &str, object: &Json) -> Result<Json> {
        self.json("PUT", path, "application/json", Some(object))
    }

    /// A JSON merge patch.
    pub fn patch(&self, path: &str, patch: &Json) -> Result<Json> {
        self.json("PATCH", path, "application/merge-patch+json", Some(patch))
    }

    /// Starts the deletion, with `options` as its `DeleteOptions`. `None` if there was nothing to delete.
    pub fn delete_with(&self, path: &str, options: &Json) -> Result<Option<Json>> {
        unless_absent(self.json("DELETE", path, "application/json", Some(options)))
    }

    /// Starts the deletion. Dependents follow in the background, as with `kubectl delete`.
    pub fn delete(&self, path: &str) -> Result<Option<Json>> {
        self.delete_with(path, &crate::json!({"propagationPolicy": "Background"}))
    }

    pub fn kind(&self, api_version: &str, kind: &str) -> Result<Kind> {
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(known) = self.kinds.lock().get(&key) {
            return Ok(known.clone());
        }
        let group = self.find(&group_path(api_version))?.unwrap_or_default();
        let found = group["resources"].as_array().into_iter().flatten().find_map(|resource| {
            let plural = resource["name"].as_str().filter(|name| resource["kind"] == kind && !name.contains('/'))?;
            let (api_version, kind) = key.clone();
            Some(Kind { api_version, kind, plural: plural.to_owned(), namespaced: resource["namespaced"] == true })
        });
        let unknown = || Error { code: Some(404), ..Error::new(format!("the cluster has no {kind} in {api_version}")) };
        let found = found.ok_or_else(unknown)?;
        self.kinds.lock().insert(key, found.clone());
        Ok(found)
    }

    /// The kind of `object`, and its own namespace or else `namespace`; empty if the kind has none.
    pub fn locate<'a>(&self, object: &'a Json, namespace: &'a str) -> Result<(Kind, &'a str)> {
        let (Some(api_version), Some(kind)) = (object["apiVersion"].as_str(), object["kind"].as_str()) else {
            return Err(Error::new("an object needs `apiVersion` and `kind`"));
        };
        let kind = self.kind(api_version, kind)?;
        let own = object["metadata"]["namespace"].as_str().filter(|own| !own.is_empty());
        let namespace = if kind.namespaced { own.unwrap_or(namespace) } else { "" };
        Ok((kind, namespace))
    }

    /// Server-side apply, forced; an object with no name is created instead. A CRD is served by the time this returns.
    pub fn apply(&self, object: &Json, namespace: &str) -> Result<Json> {
        let (kind, namespace) = self.locate(object, namespace)?;
        let Some(name) = object["metadata"]["name"].as_str() else {
            return self.create(&kind.collection(namespace), object);
        };
        let path = format!("{}?fieldManager={}&force=true", kind.path(namespace, name), self.agent);
        let applied = self.json("PATCH", &path, "application/apply-patch+yaml", Some(object))?;
        self.await_served(&applied)?;
        Ok(applied)
    }

    /// The API server delays each creation by 2 s while a CRD is under 5 s old, for the sake of replicas that it lacks here.
    pub fn backdate_crd(&self, crd: &str) -> Result<()> {
        let path = self.kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")?.path("", crd) + "/status";
        let mut conditions = self.get(&path)?["status"]["conditions"].take();
        for condition in conditions.as_array_mut().into_iter().flatten() {
            condition["lastTransitionTime"] = "2000-01-01T00:00:00Z".into();
        }
        self.patch(&path, &json!({"status": {"conditions": conditions}})).map(drop)
    }

    /// If `object` is a CRD, waits until discovery lists every version that it serves.
    pub fn await_served(&self, object: &Json) -> Result<()> {
        if object["kind"] != "CustomResourceDefinition" {
            return Ok(());
        }
        let spec = &object["spec"];
        let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
        let kind = text(&spec["names"]["kind"]);
        for version in spec["versions"].as_array().into_iter().flatten().filter(|version| version["served"] == true) {
            let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
            self.kinds.lock().remove(&(api_version.clone(), kind.clone()));
            poll(&format!("{kind} to be served"), || {
                let Some(kind) = unless_absent(self.kind(&api_version, &kind))? else { return Ok(false) };
                // A new kind answers 429 until its cache is filled.
                Ok(self.get(&format!("{}?limit=1", kind.collection(""))).is_ok())
            })?;
        }
        Ok(())
    }

    /// Changes to a collection after `since`, each a type (`ADDED`, ...) and an object. Ends within a minute; with an
    /// `ERROR` event if `since` is too old. An empty `since` begins with what exists now.
    pub fn watch(&self, path: &str, since: &str) -> Result<impl Iterator<Item = (String, Json)> + use<>> {
        let path = with_query(path, &format!("watch=1&resourceVersion={since}&timeoutSeconds={WATCH_SECONDS}"));
        let lines = BufReader::new(self.send("GET", &path, &[], String::new())?).lines();
        Ok(lines.map_while(Result::ok).filter_map(|line| {
            let mut event = parse(&line).ok()?;
            Some((event["type"].as_str()?.to_owned(), event["object"].take()))
        }))
    }
}

pub(crate) fn with_query(path: &str, query: &str) -> String {
    format!("{path}{}{query}", if path.contains('?') { '&' } else { '?' })
}

fn parse(text: &str) -> Result<Json> {
    serde_json::from_str(text).map_err(|err| Error::cannot("read the API server's answer", err))
}

pub(crate) fn items(list: &mut Json) -> Vec<Json> {
    list["items"].as_array_mut().map(std::mem::take).unwrap_or_default()
}

fn unless_absent<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(err) if err.code == Some(404) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Waits for a step of the plane's own start-up, allowing for a very busy machine.
pub(crate) fn poll(what: &str, mut done: impl FnMut() -> Result<bool>) -> Result<()> {
    const LIMIT: Duration = Duration::from_secs(240);
    let start = Instant::now();
    while !done()? {
        if start.elapsed() > LIMIT {
            return Err(Error::new(format!("waited {} s for {what}", LIMIT.as_secs())));
        }
        pause(start);
    }
    Ok(())
}

/// Sleeps between two looks at something awaited since `start`: briefly at first, and never for long.
pub fn pause(start: Instant) {
    std::thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(100)));
}
