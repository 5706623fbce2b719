//! Who wants another run when something that they read changes, and telling their own writes from others'.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use super::owner::OwnerState;
use super::table::{Effect, Effects};
use crate::Key;
use crate::raw::{Meta, digest};

/// Beyond this, the oldest write is taken for another's, which costs one needless run.
const REMEMBERED_WRITES: usize = 1024;

/// One run of one resource.
#[derive(Clone, Copy)]
pub(super) struct Visitor<'a> {
    pub(super) owner: &'a Arc<OwnerState>,
    pub(super) run: u64,
}

/// A follower is woken once and then dropped; its next run follows again. So an event costs nothing for those who are
/// already due.
#[derive(Default)]
pub(super) struct Followers(HashMap<u64, Follower>);

struct Follower {
    owner: Weak<OwnerState>,
    run: u64,
    /// The oldest version that the run saw; 0 if it saw that there was none.
    version: u64,
    status_too: bool,
}

/// A change, as far as followers care.
#[derive(Clone, Default)]
pub(super) struct News {
    pub(super) key: Option<Key>,
    pub(super) version: u64,
    /// What its author would know it by; neither for a change found by listing, which may hide several.
    pub(super) marks: [Option<u64>; 2],
    pub(super) writer: Option<String>,
    pub(super) status_only: bool,
    pub(super) gone: bool,
}

impl Followers {
    pub(super) fn add(&mut self, visitor: Visitor<'_>, version: u64, status_too: bool) {
        let new = || Follower { owner: Arc::downgrade(visitor.owner), run: visitor.run, version, status_too };
        let follower = self.0.entry(visitor.owner.id).or_insert_with(new);
        if follower.run == visitor.run {
            follower.version = follower.version.min(version);
            follower.status_too |= status_too;
        } else {
            (follower.run, follower.version, follower.status_too) = (visitor.run, version, status_too);
        }
    }

    pub(super) fn remove(&mut self, owner: u64) {
        self.0.remove(&owner);
    }

    pub(super) fn has(&self, owner: u64) -> bool {
        self.0.contains_key(&owner)
    }

    pub(super) fn wake(&mut self, news: &News, authors: &mut Authors, effects: &mut Effects) {
        if self.0.is_empty() {
            return;
        }
        let author = authors.of(news);
        self.0.retain(|id, follower| {
            let seen = news.version <= follower.version || (news.gone && follower.version == 0);
            if seen || (news.status_only && !follower.status_too) || author == Some(*id) {
                return true;
            }
            if authors.writing.contains(id) {
                authors.held.push((*id, follower.owner.clone(), news.clone()));
                return true;
            }
            effects.push(Effect::Follower(follower.owner.clone(), news.clone()));
            false
        });
        if self.0.is_empty() {
            self.0.shrink_to_fit();
        }
    }
}

/// An event may come before the answer to the write that caused it, so news for a writer waits until it has its answer.
#[derive(Default)]
pub(super) struct Authors {
    writing: Vec<u64>,
    held: Vec<(u64, Weak<OwnerState>, News)>,
    written: VecDeque<(u64, u64)>,
}

impl Authors {
    pub(super) fn marks(meta: &Meta<'_>, deleted: bool) -> [Option<u64>; 2] {
        [Some(meta.version), deleted.then(|| Self::deletion_mark(&meta.uid))]
    }

    /// The answer to a delete may have no version.
    pub(super) fn deletion_mark(uid: &str) -> u64 {
        digest(uid)
    }

    pub(super) fn begin(&mut self, owner: u64) {
        self.writing.push(owner);
    }

    pub(super) fn finish(&mut self, owner: u64, mark: Option<u64>, effects: &mut Effects) {
        if let Some(mark) = mark {
            self.written.truncate(REMEMBERED_WRITES - 1);
            self.written.push_front((mark, owner));
        }
        if let Some(index) = self.writing.iter().position(|id| *id == owner) {
            self.writing.swap_remove(index);
        }
        if !self.writing.contains(&owner) {
            for (_, follower, news) in self.held.extract_if(.., |(id, ..)| *id == owner).collect::<Vec<_>>() {
                if self.of(&news) != Some(owner) {
                    effects.push(Effect::Follower(follower, news));
                }
            }
        }
    }

    fn of(&self, news: &News) -> Option<u64> {
        self.written.iter().find(|(mark, _)| news.marks.contains(&Some(*mark))).map(|(_, owner)| *owner)
    }
}
