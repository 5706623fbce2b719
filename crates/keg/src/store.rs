//! The ConfigMap that holds a keg's record, and the lock on it that keeps two operations apart.
//!
//! The lock is an annotation, so it needs no further rights, and each write of the record is conditional on it. Its
//! holder changes it every few seconds. One that stays the same for [`LOCK_LASTS`] belongs to a process that has died.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use cluster::{Patch, Resource, Session};
use parking_lot::Mutex;
use value::{Diagnostic, Value, json, value};

use crate::record::Record;
use crate::{Context, Plan, Progress, api_error, found};

const LOCK: &str = "rolecall.dev/keg-lock";
const NOTES: &str = "rolecall.dev/keg-notes";
const LOCK_LASTS: Duration = Duration::from_secs(10);
const RENEW_AFTER: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(200);

type Result<T> = std::result::Result<T, Diagnostic>;

/// Takes the lock with its first write, and gives it up when dropped.
pub(crate) struct Store {
    place: Arc<Mutex<Place>>,
    saved: Record,
    dry_run: bool,
    /// Dropping it ends the thread that renews the lock.
    renewals: Option<mpsc::Sender<()>>,
}

struct Place {
    session: Session,
    config_maps: Arc<Resource>,
    namespace: String,
    name: String,
    /// `None` while there is no ConfigMap.
    version: Option<Value>,
    /// The operation, and a number that is ours alone.
    holder: String,
    writes: u64,
    renewed: Option<Instant>,
}

impl Store {
    /// Waits until no other operation is under way. With `lock_now`, a keg that exists or will is locked at once.
    pub(crate) fn open(cx: &Context<'_>, plan: &Plan, lock_now: bool) -> Result<Self> {
        let session = cx.session.client().session();
        let config_maps = session.resource("v1", "ConfigMap").map_err(|error| api_error("read the keg", &error))?;
        let mut place = Place {
            session,
            config_maps,
            namespace: plan.location.driver_namespace.clone(),
            name: plan.keg_name.clone(),
            version: None,
            holder: format!("{} {}", plan.operation, uuid::Uuid::new_v4()),
            writes: 0,
            renewed: None,
        };
        let saved = loop {
            let current = place.await_turn(cx)?;
            let record = current.as_ref().map_or_else(|| Ok(Record::default()), |current| place.parse(current))?;
            if !lock_now || cx.session.is_plan() || (current.is_none() && plan.items.is_empty()) {
                break record;
            }
            match place.write(Some(&record)) {
                Ok(()) => break record,
                Err(error) if error.is_conflict() || (error.is_not_found() && current.is_some()) => {}
                Err(error) => return Err(place.failed("write", &error)),
            }
        };
        let mut store =
            Self { place: Arc::new(Mutex::new(place)), saved, dry_run: cx.session.is_plan(), renewals: None };
        store.keep_renewing()?;
        Ok(store)
    }

    pub(crate) fn saved(&self) -> &Record {
        &self.saved
    }

    pub(crate) fn exists(&self) -> bool {
        self.place.lock().version.is_some()
    }

    /// Writes the record if it has changed.
    pub(crate) fn save(&mut self, record: &Record) -> Result<()> {
        if self.dry_run || *record == self.saved {
            return Ok(());
        }
        let mut place = self.place.lock();
        place.write(Some(record)).map_err(|error| place.failed("write", &error))?;
        drop(place);
        self.saved.clone_from(record);
        self.keep_renewing()
    }

    /// Fails if we had the lock and may have lost it.
    pub(crate) fn confirm(&self) -> Result<()> {
        let mut place = self.place.lock();
        place.renew().map_err(|error| place.failed("write", &error))
    }

    pub(crate) fn delete(&mut self) -> Result<()> {
        let mut place = self.place.lock();
        if place.version.is_some() && !self.dry_run {
            let deleted = place.write(None).and_then(|()| {
                place
                    .session
                    .delete(place.at(), Some(&value!({"preconditions": {"resourceVersion": (place.version.clone())}})))
            });
            found(deleted).map_err(|error| place.failed("delete", &error))?;
            (place.version, place.renewed) = (None, None);
        }
        Ok(())
    }

    fn keep_renewing(&mut self) -> Result<()> {
        if self.renewals.is_none() && self.place.lock().renewed.is_some() {
            let (place, (alive, stop)) = (self.place.clone(), mpsc::channel());
            let renew = move || {
                while stop.recv_timeout(RENEW_AFTER / 2) == Err(mpsc::RecvTimeoutError::Timeout) {
                    // The operation meets the same error at its next step.
                    let _ = place.lock().renew();
                }
            };
            let started = std::thread::Builder::new().name("keg-lock".into()).spawn(renew);
            started.map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))?;
            self.renewals = Some(alive);
        }
        Ok(())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let mut place = self.place.lock();
        if place.renewed.is_some() {
            // A lock that is left behind runs out.
            let _ = place.patch(value!({"metadata": {"annotations": {(LOCK): null}}}));
            place.renewed = None;
        }
    }
}

impl Place {
    fn at(&self) -> cluster::At<'_> {
        self.config_maps.at(&self.namespace, &self.name)
    }

    /// The ConfigMap, once it has no lock or a dead one.
    fn await_turn(&mut self, cx: &Context<'_>) -> Result<Option<Value>> {
        let mut seen: Option<(Value, Instant)> = None;
        loop {
            let current = found(self.session.get(self.at())).map_err(|error| self.failed("read", &error))?;
            let lock = current.as_ref().and_then(|current| current.at(&["metadata", "annotations", LOCK])).cloned();
            match (lock.filter(|_| !cx.session.is_plan()), &seen) {
                (Some(lock), Some((last, since))) if lock == *last && since.elapsed() < LOCK_LASTS => {}
                (Some(lock), last) if last.as_ref().is_none_or(|(last, _)| lock != *last) => {
                    if last.is_none() {
                        let operation = lock.to_text().rsplitn(3, ' ').last().unwrap_or_default().to_owned();
                        (cx.report)(Progress::Waiting(&format!(
                            "another operation ({operation}) has locked {}",
                            self.name
                        )));
                    }
                    seen = Some((lock, Instant::now()));
                }
                _ => {
                    self.version = current.as_ref().map(|current| current["metadata"]["resourceVersion"].clone());
                    return Ok(current);
                }
            }
            cx.pause(POLL)?;
        }
    }

    fn parse(&self, config_map: &Value) -> Result<Record> {
        let notes = config_map["metadata"]["annotations"][NOTES].as_str().and_then(|notes| json::parse(notes).ok());
        let notes = notes.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
        let text = config_map["data"]["record"].as_str().ok_or_else(|| "it has no key `record`".to_owned());
        text.and_then(|text| Record::parse(text, notes)).map_err(|cause| {
            Diagnostic::error(format!("ConfigMap {}/{} is not a keg's record: {cause}", self.namespace, self.name))
        })
    }

    fn renew(&mut self) -> cluster::Result<()> {
        if self.renewed.is_some_and(|renewed| renewed.elapsed() >= RENEW_AFTER) { self.write(None) } else { Ok(()) }
    }

    /// Takes or renews the lock, and stores the record if one is given.
    fn write(&mut self, record: Option<&Record>) -> cluster::Result<()> {
        let began = Instant::now();
        self.writes += 1;
        let mut body = value!({"metadata": {"annotations": {(LOCK): format!("{} {}", self.holder, self.writes)}}});
        if let Some(record) = record {
            *body.entry(&["data", "record"]) = record.to_yaml().into();
            *body.entry(&["metadata", "annotations", NOTES]) = json::to_string(&(&record.notes).into()).into();
        }
        if self.version.is_some() {
            self.patch(body)?;
        } else {
            body.make_map().extend([("apiVersion", "v1"), ("kind", "ConfigMap")]);
            *body.entry(&["metadata", "name"]) = (&self.name).into();
            self.version = Some(self.session.create(self.at(), &body)?["metadata"]["resourceVersion"].clone());
        }
        self.renewed = Some(began);
        Ok(())
    }

    /// Fails with a conflict if someone else has taken the lock since we last looked.
    fn patch(&mut self, mut body: Value) -> cluster::Result<()> {
        loop {
            *body.entry(&["metadata", "resourceVersion"]) = self.version.clone().into();
            let (answer, is_done) = match self.session.patch(self.at(), Patch::Merge, &body) {
                Err(conflict) if conflict.is_conflict() => {
                    let current = self.session.get(self.at())?;
                    let is_ours = current["metadata"]["annotations"][LOCK].to_text().starts_with(&self.holder);
                    (is_ours.then_some(current).ok_or(conflict)?, false)
                }
                answer => (answer?, true),
            };
            self.version = Some(answer["metadata"]["resourceVersion"].clone());
            if is_done {
                return Ok(());
            }
        }
    }

    fn failed(&self, action: &str, error: &cluster::Error) -> Diagnostic {
        if error.is_conflict() {
            return Diagnostic::error(format!("another operation has taken over {}", self.name));
        }
        api_error(format_args!("{action} the keg's record, ConfigMap {}/{}", self.namespace, self.name), error)
    }
}
