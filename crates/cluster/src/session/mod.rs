//! One run's calls to the cluster.

mod changes;
mod plan;
mod record;
mod streams;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use http::Method;
use parking_lot::Mutex;
use value::Value;

pub use self::changes::Changes;
use self::plan::Plan;
pub use self::plan::Planned;
pub use self::record::Call;
use self::record::Record;
pub use self::streams::{Exec, ExecOutput};
use crate::cache::{Answer, Intent, Run, Verb, Write};
use crate::client::{FIELD_MANAGER, Request};
use crate::ownership::Identity;
use crate::proxy::{Grant, Pass};
use crate::raw::{Json, Meta};
use crate::task::Cancel;
use crate::watch::{Step, Watcher};
use crate::{At, Client, Error, Key, ObjectRef, Query, Resource, Result};

/// Every call blocks, and fails at once after [`Session::cancel`]. A missing object is an error that
/// [`is_not_found`](Error::is_not_found).
pub struct Session {
    client: Client,
    /// Who owns what is created.
    owner: Option<Identity>,
    run: Option<Arc<Run>>,
    plan: Option<Mutex<Plan>>,
    cancel: Cancel,
    record: Mutex<Record>,
    pass: Mutex<Option<Pass>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Patch<'a> {
    Strategic,
    Merge,
    Json,
    /// Server-side apply.
    Apply {
        manager: &'a str,
        force: bool,
    },
}

impl Client {
    /// A session that adds no owner and remembers nothing.
    pub fn session(&self) -> Session {
        Session {
            client: self.clone(),
            owner: None,
            run: None,
            plan: None,
            cancel: Cancel::default(),
            record: Mutex::default(),
            pass: Mutex::default(),
        }
    }
}

impl Session {
    pub(crate) fn of_run(client: Client, owner: Option<Identity>, run: Run) -> Self {
        Self { owner, run: Some(Arc::new(run)), ..client.session() }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// As [`Client::resource`], but it can be cancelled.
    pub fn resource(&self, api_version: &str, kind: &str) -> Result<Arc<Resource>> {
        match self.client.known_resource(api_version, kind) {
            Some(resource) => Ok(resource),
            None => self.cancel.block_on(self.client.discover(api_version, kind)),
        }
    }

    /// Reads an object in order to write it. Its status may be a moment old, with no rerun to follow.
    pub fn get(&self, at: At<'_>) -> Result<Value> {
        self.fetch(at, Intent::Edit)
    }

    /// Whether a healthy watch knows of no such object. That is no proof: it only makes a create worth trying before
    /// any read, for the server to refuse if the object exists after all.
    pub fn seems_absent(&self, at: At<'_>) -> bool {
        self.run.as_ref().is_some_and(|run| run.seems_absent(at))
    }

    /// Reads an object for the role to look at. With `followReads`, a change to it starts another run.
    pub fn read(&self, at: At<'_>) -> Result<Value> {
        self.fetch(at, Intent::Look)
    }

    /// Reads an object, and has any change but to its status start another run, whoever owns it.
    pub fn depend_on(&self, at: At<'_>) -> Result<Value> {
        self.fetch(at, Intent::Depend)
    }

    /// Items say their `kind` and `apiVersion`. With `followReads`, a change to the list starts another run.
    pub fn list(&self, query: Query<'_>) -> Result<Vec<Value>> {
        let list = self.recorded("list", query.resource.at(query.namespace, ""), || {
            let send = || self.send(&Request::get(query.url()?));
            match &self.run {
                Some(run) => run.list(query, &self.cancel, send),
                None => Json(&list_items(&send()?, query.resource)?.0).parse().map(Answer::live),
            }
        })?;
        Ok(list.items().to_vec())
    }

    /// The objects' names alone, which can be read however deep or large the objects are.
    pub fn keys(&self, query: Query<'_>) -> Result<Vec<Key>> {
        let mut keys = Vec::new();
        let mut collect = |step: Step<'_>| {
            if let Step::Object(_, object) = step {
                keys.push(Meta::of(object).key());
            }
        };
        self.cancel.block_on(Watcher::metadata(&self.client, query)?.list(&mut collect))?;
        Ok(keys)
    }

    /// Adds the owner, except for a subresource, whose object `at` must name.
    pub fn create(&self, at: At<'_>, object: &Value) -> Result<Value> {
        let name = if at.subresource.is_empty() { object["metadata"]["name"].as_str().unwrap_or("") } else { at.name };
        self.write(At { name, ..at }, Verb::Create, object)
    }

    pub fn replace(&self, at: At<'_>, object: &Value) -> Result<Value> {
        self.write(at, Verb::Replace, object)
    }

    pub fn patch(&self, at: At<'_>, kind: Patch<'_>, patch: &Value) -> Result<Value> {
        let refusal = &at.resource.strategic_refusal;
        if let Some(error) = refusal.get().filter(|_| kind == Patch::Strategic && at.is_whole()) {
            return Err(error.clone());
        }
        self.write(at, Verb::Patch(kind), patch).inspect_err(|error| {
            if kind == Patch::Strategic && at.is_whole() && error.code() == Some(415) {
                let _ = refusal.set(error.clone());
            }
        })
    }

    /// `options` are DeleteOptions. The answer is the object or a Status, as the kind has it.
    pub fn delete(&self, at: At<'_>, options: Option<&Value>) -> Result<Value> {
        // Where there is a body, the server ignores the query.
        let mut options = options.cloned().unwrap_or_default();
        if !options.is_none() && (at.dry_run || self.plan.is_some()) {
            options.make_map().insert("dryRun", vec!["All"]);
        }
        self.write(at, Verb::Delete, &options)
    }

    /// A kubeconfig for child processes, good until the session is dropped. What they create gets the owner.
    pub fn kubeconfig(&self) -> Result<PathBuf> {
        self.kubeconfig_noting(|_| {})
    }

    /// The same, with a callback for each Secret or list of Secrets that a child is about to get. The first one holds.
    pub fn kubeconfig_noting(&self, secrets: impl Fn(&Value) + Send + Sync + 'static) -> Result<PathBuf> {
        let mut pass = self.pass.lock();
        let pass = match &mut *pass {
            Some(pass) => pass,
            none => none.insert(Pass::issue(Grant {
                client: self.client.clone(),
                owner: self.owner.clone(),
                run: self.run.as_ref().map(Arc::downgrade),
                read_only: self.plan.is_some(),
                secrets: Box::new(secrets),
            })?),
        };
        Ok(pass.kubeconfig().to_owned())
    }

    /// Ends the calls under way, from any thread, and refuses further ones.
    pub fn cancel(&self) {
        self.cancel.cancel();
        self.pass.lock().take();
    }

    /// The calls since this was last asked.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.record.lock().calls)
    }

    /// The server's warnings since this was last asked.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.record.lock().warnings)
    }

    /// Whether it or one of its child processes has changed something, or may have.
    pub fn wrote(&self) -> bool {
        self.record.lock().wrote || self.run.as_ref().is_some_and(|run| run.is_in_the_dark())
    }

    /// In order, the objects that were written or found as wanted, and not deleted since. The run's own resource is not
    /// among them.
    pub fn applied(&self) -> Vec<ObjectRef> {
        self.record.lock().applied()
    }

    /// Counts an object as applied though the caller saw no need to write it.
    pub fn note_applied(&self, at: At<'_>) {
        self.note_presence(at.to_ref(), true);
    }

    fn note_presence(&self, object: ObjectRef, present: bool) {
        let own = self.run.as_ref().map(|run| run.identity()).or(self.owner.as_ref());
        if own.is_none_or(|own| own.object != object) {
            self.record.lock().presence.push((object, present));
        }
    }

    fn fetch(&self, at: At<'_>, intent: Intent) -> Result<Value> {
        self.recorded("get", at, || {
            if let Some(planned) = self.plan.as_ref().and_then(|plan| plan.lock().object(at)) {
                return planned.map(Answer::live);
            }
            let send = || self.send(&Request::get(at.url()?));
            match self.run.as_ref().filter(|_| at.is_whole()) {
                Some(run) => run.get(at, intent, send),
                None => Json(&send()?).parse().map(Answer::live),
            }
        })
    }

    fn write(&self, at: At<'_>, verb: Verb<'_>, body: &Value) -> Result<Value> {
        let json = if body.is_none() { String::new() } else { value::json::to_string(body) };
        let write = Write { at, verb, body, json: &json };
        let answer = self.recorded(verb_name(verb), at, || match (&self.plan, &self.run) {
            (Some(plan), _) if !at.dry_run => self.plan_write(plan, write).map(Answer::live),
            (None, Some(run)) if !at.dry_run => run.write(write, || self.send(&self.request(write)?)),
            _ => Ok(Answer { changed: !at.dry_run, ..Answer::live(Json(&self.send(&self.request(write)?)?).parse()?) }),
        })?;
        if at.subresource.is_empty() && !at.dry_run {
            let name = if at.name.is_empty() { answer["metadata"]["name"].as_str().unwrap_or("") } else { at.name };
            if !name.is_empty() {
                self.note_presence(At { name, ..at }.to_ref(), !matches!(verb, Verb::Delete));
            }
        }
        Ok(answer)
    }

    fn request(&self, write: Write<'_>) -> Result<Request> {
        let Write { at, verb, .. } = write;
        let creates = matches!(verb, Verb::Create) && at.subresource.is_empty();
        let url = if creates { at.collection()? } else { at.url()? };
        let url = url.param("dryRun", if at.dry_run || self.plan.is_some() { "All" } else { "" });
        let managed = || url.clone().param("fieldManager", FIELD_MANAGER);
        let patch = |content_type, url| Request { content_type, ..Request::new(Method::PATCH, url) };
        let request = match verb {
            Verb::Create => Request::new(Method::POST, managed()),
            Verb::Replace => Request::new(Method::PUT, managed()),
            Verb::Delete => Request::new(Method::DELETE, url),
            Verb::Patch(Patch::Strategic) => patch("application/strategic-merge-patch+json", managed()),
            Verb::Patch(Patch::Merge) => patch("application/merge-patch+json", managed()),
            Verb::Patch(Patch::Json) => patch("application/json-patch+json", managed()),
            Verb::Patch(Patch::Apply { manager, force }) => {
                let url = url.param("fieldManager", manager).param("force", if force { "true" } else { "" });
                patch("application/apply-patch+yaml", url)
            }
        };
        Ok(request.body(
            self.with_owner(write).map_or_else(|| write.json.to_owned(), |object| value::json::to_string(&object)),
        ))
    }

    fn with_owner(&self, Write { at, verb, body, .. }: Write<'_>) -> Option<Value> {
        let owner =
            self.owner.as_ref().filter(|_| matches!(verb, Verb::Create) && at.subresource.is_empty() && !at.unowned)?;
        Some(owner.stamp(at.resource, at.namespace)?.apply(body))
    }

    fn send(&self, request: &Request) -> Result<String> {
        let mut warnings = Vec::new();
        let answer = self.cancel.block_on(self.client.call_noting(request, &mut warnings));
        self.record.lock().warn(warnings);
        answer
    }

    fn recorded(&self, verb: &'static str, at: At<'_>, call: impl FnOnce() -> Result<Answer>) -> Result<Value> {
        self.cancel.check()?;
        let started = Instant::now();
        let answer = call();
        match &answer {
            Ok(answer) if answer.changed => self.client.note_write(at.resource, at.name, verb != "delete"),
            Err(error) => self.client.note_failure(at.resource, error),
            Ok(_) => {}
        }
        self.record.lock().add(
            verb,
            at,
            answer.as_ref().map(|answer| (answer.remembered, answer.changed)),
            started.elapsed(),
        );
        answer.map(|answer| answer.value)
    }
}

fn verb_name(verb: Verb<'_>) -> &'static str {
    match verb {
        Verb::Create => "create",
        Verb::Replace => "update",
        Verb::Patch(_) => "patch",
        Verb::Delete => "delete",
    }
}

/// A list's items as a JSON array, and the list's version.
pub(crate) fn list_items(list: &str, resource: &Resource) -> Result<(String, u64)> {
    let (mut items, mut version) = (Json::default(), 0);
    Json(list).try_members(|key, member| match key {
        "items" => items = member,
        "metadata" => version = member.get("resourceVersion").number(),
        _ => {}
    })?;
    if items.0.is_empty() {
        return Err(Error::Malformed("a list has no items".into()));
    }
    let items: Vec<_> = items.elements().into_iter().map(|item| item.with_kind(resource)).collect();
    Ok((format!("[{}]", items.join(",")), version))
}
