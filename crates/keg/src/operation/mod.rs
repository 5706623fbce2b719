//! Carrying out a plan: removals, deploys, the ready check, outputs, and the two cleanups.

mod objects;
mod once;
mod releases;
mod repeated;

use std::path::Path;
use std::time::Duration;

use cluster::{Resource, Session};
use engine::{Cancel, Secrets};
use value::{Diagnostic, Span};

pub use self::once::{Outcome, run};
pub use self::repeated::{Converged, converge, finish, sweep};
use crate::helm::{Helm, Release};
use crate::plan::{Item, Thing};
use crate::record::{Entry, Id, Record, State};
use crate::store::Store;
use crate::{Contents, Plan, api_error, found};

type Result<T, E = Diagnostic> = std::result::Result<T, E>;
/// Every item of a group is tried, so a group can fail in several ways.
type Errors = Vec<Diagnostic>;

/// A record must stay far below the megabyte that a ConfigMap holds.
const MAX_RECORDED_ERROR_BYTES: usize = 1024;

/// How an operation reaches the world.
pub struct Context<'a> {
    pub session: &'a Session,
    pub helm: Option<&'a Path>,
    pub cancel: &'a Cancel,
    /// Learns the Secrets that the operation meets. Errors and progress are masked with it.
    pub secrets: &'a Secrets,
    pub report: &'a dyn Fn(Progress<'_>),
    /// Whether a change to an object of this kind should start another run of the session's owner.
    pub follows: &'a dyn Fn(&Resource) -> bool,
}

pub enum Progress<'a> {
    /// A step begins. `action` is `deploy`, `remove`, `checkReady` or `getOutputs`.
    Started { action: &'static str, subject: &'a str, span: Option<&'a Span> },
    /// What is awaited.
    Waiting(&'a str),
    /// The step that began last is over.
    Ended(Result<Change, &'a Diagnostic>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Created,
    Updated,
    Deleted,
    Unchanged,
    /// Something of that name exists, but is not this keg's to delete.
    Spared,
    /// Helm would have run, but this is a dry run.
    Withheld,
}

impl Context<'_> {
    pub(crate) fn pause(&self, duration: Duration) -> Result<()> {
        self.cancel.sleep(duration).map_err(|_| Diagnostic::error("the operation was cancelled"))
    }

    fn step(
        &self,
        action: &'static str,
        subject: &str,
        span: Option<&Span>,
        work: impl FnOnce() -> Result<Change>,
    ) -> Result<Change> {
        (self.report)(Progress::Started { action, subject, span });
        let result = work().map_err(|error| self.secrets.redact_diagnostic(error.at(span)));
        (self.report)(Progress::Ended(result.as_ref().copied()));
        result
    }
}

struct Operation<'a> {
    cx: &'a Context<'a>,
    plan: &'a Plan,
    store: Store,
    /// The record as it was found, which tells what may be ours.
    before: Record,
    record: Record,
    helm: Helm<'a>,
    /// What Helm last said of each release.
    releases: Vec<Release>,
    /// Leave alone what is as it should be, where the driver would write it again.
    is_repeated: bool,
}

impl<'a> Operation<'a> {
    fn begin(cx: &'a Context<'a>, plan: &'a Plan, is_repeated: bool) -> Result<Self> {
        plan.objects().for_each(|object| cx.secrets.add_object(object));
        plan.props.values().for_each(|property| cx.secrets.add(&property["privateKey"]));
        let helm = Helm::new(cx);
        let mut may_define_kinds = false;
        for item in &plan.items {
            match &item.thing {
                Thing::Release(_) => drop(helm.program().map_err(|error| error.at(&item.span))?),
                Thing::Object(_) if may_define_kinds => {}
                Thing::Object(_) => drop(identify(cx, plan, item)?),
            }
            may_define_kinds |= !matches!(&item.thing, Thing::Object(it) if it["kind"] != "CustomResourceDefinition");
        }
        let store = Store::open(cx, plan, !is_repeated)?;
        let (before, record) = (store.saved().clone(), store.saved().clone());
        Ok(Self { cx, plan, store, before, record, helm, releases: Vec::new(), is_repeated })
    }

    /// The removals, and then these items.
    fn change(&mut self, items: &[&Item]) -> Result<(), Errors> {
        for group in &self.plan.removals {
            self.remove(&self.record.select(|entry| entry.is_in(group)))?;
        }
        // The kinds that an earlier item defines are entered when their turn comes.
        for id in items.iter().filter_map(|item| identify(self.cx, self.plan, item).ok()) {
            self.enter(&id);
        }
        self.each(items, |this, item| this.deploy(item))
    }

    fn deploy(&mut self, item: &Item) -> Result<()> {
        let id = identify(self.cx, self.plan, item)?;
        if self.record.find(&id).is_none_or(|entry| !entry.is_in(&self.plan.group)) {
            self.enter(&id);
            self.save()?;
        }
        let result = self.cx.step("deploy", &id.to_string(), Some(&item.span), || match &item.thing {
            Thing::Object(object) => self.apply(&id, object, item.cleanup),
            Thing::Release(install) => self.install(install, item.cleanup),
        });
        let entry = self.record.entry(&id);
        entry.error = result.as_ref().err().map(recorded);
        entry.state = match (&result, entry.state) {
            (Ok(Change::Unchanged), state) if state.is_settled() => state,
            (Ok(Change::Created), _) | (Ok(_), State::CreatePending) => State::Created,
            (Ok(_), _) => State::Updated,
            (Err(_), state) if state.was_created() => State::UpdateFailed,
            (Err(_), _) => State::CreateFailed,
        };
        result.map(drop)
    }

    fn enter(&mut self, id: &Id) {
        let entry = self.record.entry(id);
        entry.id = id.clone();
        entry.add_to(&self.plan.group);
        if !(self.is_repeated && entry.state.is_settled()) {
            entry.state = if entry.state.was_created() { State::UpdatePending } else { State::CreatePending };
        }
    }

    fn remove(&mut self, ids: &[Id]) -> Result<(), Errors> {
        for entry in &mut self.record.entries {
            // What was never created keeps saying so, in case we are cut short.
            if entry.state.was_created() && ids.iter().any(|id| id.is(&entry.id)) {
                entry.state = State::DeletePending;
            }
        }
        self.each(ids, |this, id| {
            let result = this.delete(&this.record.find(id).cloned().unwrap_or_else(|| Entry::new(id.clone())));
            match &result {
                Ok(()) => this.record.forget(id),
                Err(_) if !this.record.entry(id).state.was_created() => {}
                Err(error) => {
                    let entry = this.record.entry(id);
                    (entry.state, entry.error) = (State::DeleteFailed, Some(recorded(error)));
                }
            }
            result
        })
    }

    fn delete(&mut self, entry: &Entry) -> Result<()> {
        let work = || if entry.id.kind.is_some() { self.delete_object(entry) } else { self.uninstall(entry) };
        self.cx.step("remove", &entry.id.to_string(), None, work).map(drop)
    }

    /// One group: the record is written before and after, and a failure does not stop the rest.
    fn each<T>(&mut self, things: &[T], work: impl Fn(&mut Self, &T) -> Result<()>) -> Result<(), Errors> {
        if things.is_empty() {
            return Ok(());
        }
        self.save().map_err(|error| vec![error])?;
        let mut errors = Vec::new();
        for thing in things {
            if let Err(error) = self.cx.pause(Duration::ZERO).and_then(|()| self.store.confirm()) {
                errors.push(error);
                break;
            }
            errors.extend(work(self, thing).err());
        }
        errors.extend(self.save().err().filter(|error| !errors.contains(error)));
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn save(&mut self) -> Result<()> {
        self.store.save(&self.record)
    }

    /// What `immediateCleanupOn` removes after this outcome. An operation that is cancelled has none.
    fn short_lived(&self, succeeded: bool) -> Vec<Id> {
        let items =
            self.plan.items.iter().filter(|item| item.cleanup.applies(succeeded) && !self.cx.cancel.is_cancelled());
        let ids: Vec<_> = items.filter_map(|item| identify(self.cx, self.plan, item).ok()).collect();
        self.record.select(|entry| ids.iter().any(|id| id.is(&entry.id)))
    }

    fn remove_keg(&mut self) -> Result<(), Errors> {
        self.remove(&self.record.select(|_| true))?;
        self.store.delete().map_err(|error| vec![error])
    }

    /// All that the keg has, from earlier operations too.
    fn contents(&mut self) -> Result<Contents> {
        let mut contents = Contents::default();
        for id in self.record.select(|entry| entry.state.was_created()) {
            match &id.kind {
                Some((api_version, kind)) => {
                    let resource = found(self.cx.session.resource(api_version, kind));
                    let resource = resource.map_err(|error| api_error(format_args!("read {id}"), &error))?;
                    contents.objects.extend(resource.map(|resource| resource.at(&id.namespace, &id.name).to_ref()));
                }
                None => contents.releases.extend(self.describe(&id)?),
            }
        }
        Ok(contents)
    }
}

/// Only the cluster knows whether a kind has a namespace.
fn identify(cx: &Context<'_>, plan: &Plan, item: &Item) -> Result<Id> {
    let object = match &item.thing {
        Thing::Release(install) => return Ok(install.id()),
        Thing::Object(object) => object,
    };
    let [api_version, kind, name] =
        [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]].map(|it| it.to_string());
    let resource = cx.session.resource(&api_version, &kind);
    let resource = resource.map_err(|error| api_error(format_args!("deploy {kind} {name}"), &error).at(&item.span))?;
    let own = Some(&object["metadata"]["namespace"]).filter(|it| it.is_truthy()).map(ToString::to_string);
    let namespace =
        if resource.namespaced { own.unwrap_or_else(|| plan.location.namespace.clone()) } else { String::new() };
    Ok(Id { kind: Some((api_version, kind)), namespace, name })
}

fn recorded(error: &Diagnostic) -> String {
    error.message[..error.message.floor_char_boundary(MAX_RECORDED_ERROR_BYTES)].into()
}
