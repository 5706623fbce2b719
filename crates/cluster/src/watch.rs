//! Lists, watches and recovers, for as long as anyone listens.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};
use value::Value;

use crate::address::Url;
use crate::client::{JSON, Request};
use crate::raw::{Json, Meta};
use crate::task::Task;
use crate::{Client, Error, Key, MAX_RESPONSE_BYTES, Query, Result};

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const PAGE_SIZE: usize = 500;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Watches until it is dropped.
pub struct Watch {
    _task: Task,
}

#[derive(Debug)]
pub enum WatchEvent {
    /// An object exists, or has changed. It may be reported again unchanged.
    Applied(Value),
    Deleted(Key),
    /// Everything that exists has been reported. This comes again after each recovery that needed a list.
    Synced,
    /// The watch goes on trying.
    Failed(Error),
}

impl Client {
    /// Reports whole objects. The callback runs on the runtime, so it must not block or call the cluster.
    pub fn watch(&self, query: Query<'_>, mut report: impl FnMut(WatchEvent) + Send + 'static) -> Result<Watch> {
        let watcher = Watcher::whole(self, query)?;
        let resource = query.resource.clone();
        let (mut present, mut unlisted) = (HashSet::new(), HashSet::new());
        let task = Task::spawn(watcher.run(move |step| {
            match step {
                Step::Listing(_) => unlisted.extend(present.drain()),
                Step::Object(Change::Deleted, object) => {
                    let key = Meta::of(object).key();
                    present.remove(&key);
                    report(WatchEvent::Deleted(key));
                }
                Step::Object(_, object) => {
                    let key = Meta::of(object).key();
                    unlisted.remove(&key);
                    present.insert(key);
                    report(
                        Json(&object.with_kind(&resource)).parse().map_or_else(WatchEvent::Failed, WatchEvent::Applied),
                    );
                }
                Step::Listed => {
                    unlisted.drain().map(WatchEvent::Deleted).for_each(&mut report);
                    report(WatchEvent::Synced);
                }
                Step::Failed(error) => report(WatchEvent::Failed(error)),
                Step::Connected | Step::Expired => {}
            }
            ControlFlow::Continue(())
        }));
        Ok(Watch { _task: task })
    }
}

pub(crate) enum Step<'a> {
    /// A list of the kind as it was at this version begins. Objects that it lacks are gone.
    Listing(u64),
    Object(Change, Json<'a>),
    Listed,
    /// Events flow from where the last one left off.
    Connected,
    /// Events were lost; a list follows.
    Expired,
    Failed(Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Listed,
    Added,
    Modified,
    Deleted,
}

pub(crate) struct Watcher {
    client: Client,
    url: Url,
    accept_list: &'static str,
    accept_event: &'static str,
    page_size: usize,
    /// Where to go on from; empty if a list must come first.
    position: String,
}

impl Watcher {
    pub(crate) fn whole(client: &Client, query: Query<'_>) -> Result<Self> {
        let (client, url) = (client.clone(), query.url()?);
        Ok(Self { client, url, accept_list: JSON, accept_event: JSON, page_size: PAGE_SIZE, position: String::new() })
    }

    pub(crate) fn metadata(client: &Client, query: Query<'_>) -> Result<Self> {
        Ok(Self { accept_list: METADATA_LIST, accept_event: METADATA, ..Self::whole(client, query)? })
    }

    /// Ends only when `report` breaks on a failure.
    pub(crate) async fn run(mut self, mut report: impl FnMut(Step<'_>) -> ControlFlow<()>) {
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            let mut progress = |step: Step<'_>| _ = report(step);
            let result = match self.list(&mut progress).await {
                Ok(()) => self.follow(&mut progress).await,
                failed => failed,
            };
            match result {
                Ok(()) => {}
                Err(error) if has_expired(&error) => {
                    self.position.clear();
                    progress(Step::Expired);
                }
                Err(error) => {
                    if report(Step::Failed(error)).is_break() {
                        return;
                    }
                }
            }
            if started.elapsed() > Duration::from_secs(1) {
                pause = FIRST_PAUSE;
            }
            sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    pub(crate) async fn list(&mut self, report: &mut impl FnMut(Step<'_>)) -> Result<()> {
        let mut token = String::new();
        while self.position.is_empty() {
            let url = self.url.clone().param("limit", &self.page_size.to_string()).param("continue", &token);
            let page = match self.client.call(&Request::get(url).accept(self.accept_list)).await {
                Err(Error::TooLarge) if self.page_size > 1 => {
                    self.page_size = self.page_size.div_ceil(10);
                    continue;
                }
                page => page?,
            };
            let [metadata, items] = Json(&page).pick(["metadata", "items"]);
            let [version, next] = metadata.pick(["resourceVersion", "continue"]);
            if version.text().is_empty() {
                return Err(Error::Malformed("a list has no resourceVersion".into()));
            }
            if token.is_empty() {
                report(Step::Listing(version.number()));
            }
            items.elements().into_iter().for_each(|item| report(Step::Object(Change::Listed, item)));
            token = next.text().into_owned();
            if token.is_empty() {
                self.position = version.text().into_owned();
                report(Step::Listed);
            }
        }
        Ok(())
    }

    async fn follow(&mut self, report: &mut impl FnMut(Step<'_>)) -> Result<()> {
        let url = self.url.clone().param("watch", "true").param("allowWatchBookmarks", "true");
        let url =
            url.param("resourceVersion", &self.position).param("timeoutSeconds", &fastrand::u32(300..600).to_string());
        let request = Request::get(url).accept(self.accept_event);
        let mut body = self.client.open(|| request.build()).await?.into_body();
        report(Step::Connected);
        let mut partial = Vec::new();
        while let Ok(chunk) = timeout(self.client.longest_silence(), self.client.next_chunk(&mut body)).await {
            let Some(chunk) = chunk? else { return Ok(()) };
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                match (piece.ends_with(b"\n"), partial.is_empty()) {
                    (true, true) => self.event(piece, report)?,
                    (true, false) => self.event(&[&std::mem::take(&mut partial), piece].concat(), report)?,
                    (false, _) if partial.len() > MAX_RESPONSE_BYTES => return Err(Error::TooLarge),
                    (false, _) => partial.extend_from_slice(piece),
                }
            }
        }
        self.client.drop_idle_connections();
        Ok(())
    }

    fn event(&mut self, line: &[u8], report: &mut impl FnMut(Step<'_>)) -> Result<()> {
        let line = String::from_utf8_lossy(line);
        let [kind, object] = Json(&line).pick(["type", "object"]);
        match &*kind.text() {
            "ADDED" => report(Step::Object(Change::Added, object)),
            "MODIFIED" => report(Step::Object(Change::Modified, object)),
            "DELETED" => report(Step::Object(Change::Deleted, object)),
            "BOOKMARK" => {}
            "ERROR" => return Err(Error::api(object.get("code").number().try_into().unwrap_or(500), object.0.into())),
            _ if line.trim().is_empty() => return Ok(()),
            _ => {
                self.position.clear();
                return Err(Error::Malformed("a watch event has no type".into()));
            }
        }
        self.position = object.get("metadata").get("resourceVersion").text().into_owned();
        Ok(())
    }
}

fn has_expired(error: &Error) -> bool {
    error.as_api().is_some_and(|error| error.code == 410 || error.body.contains("ResourceVersionTooLarge"))
}
