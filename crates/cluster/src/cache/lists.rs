//! Remembered lists of one kind, indexed so that an event visits only those that it may change.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::body::Body;
use super::followers::{Authors, Followers, News, Visitor};
use super::selector::{NAME, Selector};
use super::table::{Effect, Effects};
use crate::Query;
use crate::raw::{Meta, digest};

#[derive(Default)]
pub(super) struct Lists {
    lists: HashMap<u64, List>,
    /// By a namespace and a label that all of their objects have.
    by_label: Index,
    by_member: Index,
    /// Those being fetched. Their members are not known yet, so they note every change.
    fetching: Vec<u64>,
}

struct List {
    namespace: String,
    selector: Selector,
    label: u64,
    holders: u32,
    turn: Arc<tokio::sync::Mutex<()>>,
    answer: Option<Answer>,
    /// With the version of the last answer that had each. Only an event removes one, since it must reach those who
    /// followed an earlier answer.
    members: HashMap<u64, u64>,
    followers: Followers,
    meanwhile: Vec<Meanwhile>,
}

pub(super) struct Answer {
    pub(super) body: Arc<Body>,
    pub(super) version: u64,
    pub(super) asked: Instant,
    pub(super) empty: bool,
    pub(super) stale: bool,
    /// An event that followers of this answer have missed.
    pub(super) overtaken: Option<News>,
}

struct Meanwhile {
    member: u64,
    matches: bool,
    version: u64,
    news: Option<News>,
}

#[derive(Default)]
struct Index(HashMap<u64, Vec<u64>>);

impl Index {
    fn get(&self, key: u64) -> &[u64] {
        self.0.get(&key).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, key: u64, list: u64) {
        self.0.entry(key).or_default().push(list);
    }

    fn remove(&mut self, key: u64, list: u64) {
        if let Some(lists) = self.0.get_mut(&key) {
            lists.retain(|other| *other != list);
            if lists.is_empty() {
                self.0.remove(&key);
            }
        }
    }
}

pub(super) fn list_id(query: Query<'_>) -> u64 {
    digest((query.resource.id, query.namespace, query.labels, query.fields))
}

pub(super) fn member_id(namespace: &str, name: &str) -> u64 {
    digest((namespace, name))
}

fn label_id(namespace: &str, label: Option<(&str, &str)>) -> u64 {
    digest((namespace, label))
}

impl Lists {
    pub(super) fn hold(&mut self, id: u64, query: Query<'_>) {
        let list = self.lists.entry(id).or_insert_with(|| {
            let selector = Selector::parse(query.labels, query.fields);
            let labels = selector.required().map(|label| label_id(query.namespace, Some(label)));
            let rarest = labels.min_by_key(|label| self.by_label.get(*label).len());
            let label = rarest.unwrap_or_else(|| label_id(query.namespace, None));
            self.by_label.add(label, id);
            List {
                namespace: query.namespace.into(),
                selector,
                label,
                holders: 0,
                turn: Arc::default(),
                answer: None,
                members: HashMap::new(),
                followers: Followers::default(),
                meanwhile: Vec::new(),
            }
        });
        list.holders += 1;
    }

    pub(super) fn release(&mut self, id: u64, owner: u64) {
        let Some(list) = self.lists.get_mut(&id) else { return };
        list.followers.remove(owner);
        list.holders -= 1;
        if list.holders == 0 {
            self.by_label.remove(list.label, id);
            list.members.keys().for_each(|member| self.by_member.remove(*member, id));
            self.lists.remove(&id);
        }
    }

    /// Held while fetching, so that all who wait share one answer.
    pub(super) fn turn(&self, id: u64) -> Arc<tokio::sync::Mutex<()>> {
        self.lists.get(&id).map(|list| list.turn.clone()).unwrap_or_default()
    }

    pub(super) fn holders(&self, id: u64) -> u32 {
        self.lists.get(&id).map_or(0, |list| list.holders)
    }

    /// Follows the answer, if there is one that will do.
    pub(super) fn follow(
        &mut self,
        id: u64,
        visitor: Visitor<'_>,
        will_do: impl FnOnce(&Answer) -> bool,
        effects: &mut Effects,
    ) -> Option<Arc<Body>> {
        let list = self.lists.get_mut(&id)?;
        let answer = list.answer.as_ref().filter(|answer| will_do(answer))?;
        match &answer.overtaken {
            Some(news) => effects.push(Effect::Follower(Arc::downgrade(visitor.owner), news.clone())),
            None => list.followers.add(visitor, answer.version, true),
        }
        Some(answer.body.clone())
    }

    pub(super) fn begin(&mut self, id: u64) {
        self.fetching.push(id);
    }

    pub(super) fn finish(&mut self, id: u64, fetched: Option<(Answer, Vec<u64>)>) {
        self.fetching.retain(|other| *other != id);
        let Some(list) = self.lists.get_mut(&id) else { return };
        let meanwhile = std::mem::take(&mut list.meanwhile);
        let Some((mut answer, members)) = fetched else { return };
        for member in members {
            if list.members.insert(member, answer.version).is_none() {
                self.by_member.add(member, id);
            }
        }
        for change in meanwhile.into_iter().filter(|change| change.version > answer.version) {
            if change.matches || list.members.contains_key(&change.member) {
                answer.stale = true;
                answer.overtaken = answer.overtaken.or(change.news);
            }
            if !change.matches && change.version != u64::MAX && list.members.remove(&change.member).is_some() {
                self.by_member.remove(change.member, id);
            }
        }
        list.answer = Some(answer);
    }

    /// One of our own writes, which a later list must show. Its event will wake the followers.
    pub(super) fn written(&mut self, meta: &Meta<'_>) {
        self.touch(meta, if meta.version == 0 { u64::MAX } else { meta.version }, None, |_, _, _| false);
    }

    pub(super) fn reported(&mut self, meta: &Meta<'_>, deleted: bool, authors: &mut Authors, effects: &mut Effects) {
        if self.lists.is_empty() {
            return;
        }
        let (key, marks) = (Some(meta.key()), Authors::marks(meta, deleted));
        let writer = if deleted { None } else { meta.other_writer() };
        let news = News { key, version: meta.version, marks, writer, ..News::default() };
        self.touch(meta, meta.version, Some(&news), |followers, matches, included| {
            followers.wake(&news, authors, effects);
            (deleted || !matches) && included < meta.version
        });
    }

    /// `visit` gets each list that the change bears on, and says whether the object has left it.
    fn touch(
        &mut self,
        meta: &Meta<'_>,
        version: u64,
        news: Option<&News>,
        mut visit: impl FnMut(&mut Followers, bool, u64) -> bool,
    ) {
        if self.lists.is_empty() {
            return;
        }
        let member = member_id(&meta.namespace, &meta.name);
        let mut candidates = [self.by_member.get(member), &self.fetching].concat();
        let mut add = |label: Option<(&str, &str)>| {
            for namespace in [&*meta.namespace, ""] {
                candidates.extend(self.by_label.get(label_id(namespace, label)));
            }
        };
        add(None);
        add(Some((NAME, &meta.name)));
        meta.labels.members(|key, label| add(Some((key, &label.text()))));
        candidates.sort_unstable();
        candidates.dedup();
        for id in candidates {
            let Some(list) = self.lists.get_mut(&id) else { continue };
            let matches =
                (list.namespace.is_empty() || list.namespace == meta.namespace) && list.selector.may_match(meta);
            if self.fetching.contains(&id) {
                list.meanwhile.push(Meanwhile { member, matches, version, news: news.cloned() });
            }
            let included = list.members.get(&member).copied();
            if !matches && included.is_none() {
                continue;
            }
            if let Some(answer) = list.answer.as_mut().filter(|answer| answer.version < version) {
                answer.stale = true;
                answer.overtaken = answer.overtaken.take().or_else(|| news.cloned());
            }
            if visit(&mut list.followers, matches, included.unwrap_or(u64::MAX)) {
                list.members.remove(&member);
                self.by_member.remove(member, id);
            }
        }
    }

    /// The watch starts over from this version, so whatever is older may have missed a change.
    pub(super) fn restart(&mut self, version: u64, authors: &mut Authors, effects: &mut Effects) {
        let news = News { version, ..News::default() };
        for (id, list) in &mut self.lists {
            list.answer.take_if(|answer| answer.version < version);
            list.followers.wake(&news, authors, effects);
            list.members
                .extract_if(|_, included| *included < version)
                .for_each(|(member, _)| self.by_member.remove(member, *id));
            if self.fetching.contains(id) {
                list.meanwhile.push(Meanwhile { member: 0, matches: true, version, news: Some(news.clone()) });
            }
        }
    }
}
