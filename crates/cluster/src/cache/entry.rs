//! What is known of one object, from two sources that may overtake each other: answers and watch events.
//!
//! Owners are woken by comparing versions of the object, whichever source brought the newer one. Followers are woken by
//! events alone, so a change that is hidden inside a later answer still reaches them.

use std::sync::Arc;

use super::body::Body;
use super::followers::{Authors, Followers, News};
use super::table::{Effect, Effects};
use crate::ownership::Link;
use crate::raw::Meta;
use crate::watch::Change;
use crate::{Cause, Key};

const REMEMBERED_REQUESTS: usize = 32;

#[derive(Default)]
pub(super) struct Entry {
    pub(super) seen: Seen,
    pub(super) known: Option<Known>,
    pub(super) claims: Vec<Claim>,
    /// Owners have heard of every change up to this version.
    accounted: u64,
    /// The version of an event that may be more than a change of status, until that is settled.
    doubt: Option<u64>,
    /// Requests on their way. One of their answers may settle the doubt.
    pub(super) busy: u32,
    pub(super) holders: u32,
    /// The last list that had it, or that had begun when the entry was made.
    pub(super) epoch: u32,
    pub(super) followers: Followers,
    pub(super) subscribers: Vec<Arc<dyn Fn() + Send + Sync>>,
}

/// The watch's last word.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    pub(super) version: u64,
    pub(super) gone: bool,
    metadata: u64,
    shape: u64,
}

/// The newest answer.
pub(super) struct Known {
    pub(super) version: u64,
    /// Of all but status and what every write changes.
    pub(super) digest: u64,
    pub(super) body: Option<Arc<Body>>,
    /// False once a call has hinted at a version that we have not seen.
    pub(super) trusted: bool,
    /// Digests of the requests that would leave it as it is.
    pub(super) harmless: Vec<u64>,
}

/// An object's word that a resource of one scope owns it.
#[derive(Clone, PartialEq)]
pub(super) struct Claim {
    pub(super) scope: u64,
    pub(super) key: Key,
    pub(super) link: Link,
}

/// An object in an answer.
pub(super) struct Sighting<'a> {
    pub(super) meta: Meta<'a>,
    pub(super) digest: u64,
    pub(super) body: Option<Arc<Body>>,
    pub(super) claims: Vec<Claim>,
    /// Whether the run that asked is one of its owners'.
    pub(super) by_owner: bool,
    /// The resource whose run wrote this version.
    pub(super) written_by: Option<u64>,
}

/// An object in a watch event or in the watch's list.
pub(super) struct Report<'a> {
    pub(super) change: Change,
    pub(super) meta: &'a Meta<'a>,
    pub(super) claims: Vec<Claim>,
    /// Whether the kind's generation moves with everything but metadata and status.
    pub(super) has_generation: bool,
    pub(super) has_status: bool,
}

/// A change to tell owners of.
pub(super) struct Drift {
    pub(super) key: Key,
    pub(super) cause: Cause,
    pub(super) claims: Vec<Claim>,
    pub(super) bodies: Option<(Arc<Body>, Arc<Body>)>,
    pub(super) writer: Option<String>,
    pub(super) written_by: Option<u64>,
    /// Status has gained or lost a field, and nothing else has changed.
    pub(super) status_shape: bool,
}

impl Drift {
    fn new(key: &Key, cause: Cause, claims: Vec<Claim>) -> Self {
        Self { key: key.clone(), cause, claims, bodies: None, writer: None, written_by: None, status_shape: false }
    }

    fn send(self, effects: &mut Effects) {
        if !self.claims.is_empty() {
            effects.push(Effect::Drift(self));
        }
    }
}

impl Known {
    pub(super) fn remember(&mut self, request: u64) {
        remember(&mut self.harmless, request);
    }
}

pub(super) fn remember(requests: &mut Vec<u64>, request: u64) {
    if !requests.contains(&request) {
        requests.truncate(REMEMBERED_REQUESTS - 1);
        requests.insert(0, request);
    }
}

impl Entry {
    pub(super) fn new(epoch: u32) -> Self {
        Self { epoch, ..Self::default() }
    }

    /// The remembered object, if no event says that there is a newer one.
    pub(super) fn current(&self) -> Option<(Arc<Body>, u64)> {
        let known = self.known.as_ref().filter(|known| known.trusted && known.version >= self.seen.version)?;
        Some((known.body.clone()?, known.version))
    }

    /// Whether the watch has reported something newer than this version.
    pub(super) fn is_past(&self, version: u64) -> bool {
        self.seen.version > version || (self.seen.gone && self.seen.version == version)
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.holders > 0 || self.busy > 0
    }

    pub(super) fn is_dependent(&self) -> bool {
        !self.claims.is_empty() && self.seen.version > 0 && !self.seen.gone
    }

    pub(super) fn distrust(&mut self) {
        if let Some(known) = &mut self.known {
            known.trusted = false;
        }
    }

    pub(super) fn answered(&mut self, key: &Key, new: Sighting<'_>, effects: &mut Effects) {
        let version = new.meta.version;
        if self.seen.gone && self.is_past(version) {
            return Drift::new(key, Cause::DependentDeleted, new.claims).send(effects);
        }
        let mut harmless = Vec::new();
        match self.known.take() {
            Some(mut known) if known.version >= version => {
                if known.version == version {
                    known.trusted = true;
                    known.body = known.body.or(new.body);
                }
                self.known = Some(known);
                return;
            }
            Some(known) => {
                self.accounted = version;
                if known.digest == new.digest {
                    harmless = known.harmless;
                } else {
                    let former = self.claims.iter().filter(|claim| !new.claims.contains(claim));
                    let drift = Drift::new(key, Cause::DependentChanged, former.chain(&new.claims).cloned().collect());
                    let (bodies, writer) = (known.body.zip(new.body.clone()), new.meta.other_writer());
                    Drift { bodies, writer, written_by: new.written_by, ..drift }.send(effects);
                }
            }
            None => {
                if new.by_owner {
                    self.accounted = version;
                }
                if self.is_past(version) {
                    self.doubt = self.doubt.or(Some(self.seen.version));
                }
            }
        }
        if version >= self.seen.version {
            self.claims = new.claims;
        }
        self.known = Some(Known { version, digest: new.digest, body: new.body, trusted: true, harmless });
    }

    pub(super) fn reported(&mut self, key: &Key, report: Report<'_>, authors: &mut Authors, effects: &mut Effects) {
        let Report { change, meta, claims, .. } = report;
        let (before, version) = (self.seen, meta.version);
        if version <= before.version && change != Change::Deleted {
            return;
        }
        let marks = if change == Change::Listed { [None; 2] } else { Authors::marks(meta, change == Change::Deleted) };
        let news = News { key: Some(key.clone()), version, marks, ..News::default() };
        if change == Change::Deleted {
            return self.vanished(key, claims, news, authors, effects);
        }
        self.seen = Seen { version, gone: false, metadata: meta.digest(), shape: meta.shape() };
        let known_version = self.known.as_ref().map_or(0, |known| known.version);
        let same_metadata = !before.gone && before.version >= known_version && before.metadata == self.seen.metadata;
        let status_only = same_metadata && report.has_generation && meta.generation > 0;
        let writer = meta.other_writer();
        let drift = |claims| Drift { writer: writer.clone(), ..Drift::new(key, Cause::DependentChanged, claims) };

        let is_update = change == Change::Modified || known_version > 0 || (before.version > 0 && !before.gone);
        if is_update && version > self.accounted {
            drift(self.claims.iter().filter(|claim| !claims.contains(claim)).cloned().collect()).send(effects);
            if !status_only {
                self.doubt = Some(version);
            }
            if same_metadata && report.has_status && before.shape != self.seen.shape {
                Drift { status_shape: true, ..drift(claims.clone()) }.send(effects);
            }
        }
        if version >= known_version {
            self.claims = claims;
        }
        self.announce(&News { writer, status_only, ..news }, authors, effects);
    }

    /// A list made at this version lacks it.
    pub(super) fn unlisted(&mut self, key: &Key, version: u64, authors: &mut Authors, effects: &mut Effects) {
        let present = match &self.known {
            Some(known) if known.version > version => return,
            Some(_) => true,
            None => self.seen.version > 0 && !self.seen.gone,
        };
        let claims = if present { self.claims.clone() } else { Vec::new() };
        self.vanished(key, claims, News { key: Some(key.clone()), version, ..News::default() }, authors, effects);
    }

    fn vanished(&mut self, key: &Key, claims: Vec<Claim>, news: News, authors: &mut Authors, effects: &mut Effects) {
        self.seen = Seen { version: news.version, gone: true, ..Seen::default() };
        if self.known.as_ref().is_none_or(|known| known.version <= news.version) {
            (self.known, self.claims, self.doubt) = (None, Vec::new(), None);
        }
        Drift::new(key, Cause::DependentDeleted, claims).send(effects);
        self.announce(&News { gone: true, ..news }, authors, effects);
    }

    fn announce(&mut self, news: &News, authors: &mut Authors, effects: &mut Effects) {
        self.followers.wake(news, authors, effects);
        effects.extend(self.subscribers.iter().cloned().map(Effect::Subscriber));
    }

    /// Metadata alone does not show what changed, so the object is fetched and compared. Failing that, owners are woken.
    pub(super) fn settle(&mut self, key: &Key, heeded: bool, may_fetch: bool, effects: &mut Effects) {
        let Some(version) = self.doubt.filter(|_| self.busy == 0) else { return };
        if heeded && version > self.accounted {
            if may_fetch && self.known.as_ref().is_some_and(|known| known.version < version) {
                self.busy += 1;
                return effects.push(Effect::Fetch(key.clone()));
            }
            Drift::new(key, Cause::DependentChanged, self.claims.clone()).send(effects);
        }
        self.doubt = None;
    }
}
