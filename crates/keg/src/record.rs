//! What a keg has deployed, in the YAML that IBM's driver reads and writes.

use std::fmt;

use value::{Map, TextKind, Value, value, yaml};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Record {
    /// In the order of deployment.
    pub(crate) entries: Vec<Entry>,
    /// What the driver's shape has no place for.
    pub(crate) notes: Map,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub(crate) id: Id,
    pub(crate) uid: Option<String>,
    pub(crate) state: State,
    pub(crate) error: Option<String>,
    tags: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Id {
    /// An object's `apiVersion` and kind. A Helm release has none.
    pub(crate) kind: Option<(String, String)>,
    /// Empty for a cluster-scoped object.
    pub(crate) namespace: String,
    pub(crate) name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    CreatePending,
    Created,
    CreateFailed,
    UpdatePending,
    Updated,
    UpdateFailed,
    DeletePending,
    DeleteFailed,
}

const SPELLINGS: [(State, &str); 8] = [
    (State::CreatePending, "Create Pending"),
    (State::Created, "Created"),
    (State::CreateFailed, "Create Failed"),
    (State::UpdatePending, "Update Pending"),
    (State::Updated, "Updated"),
    (State::UpdateFailed, "Updated Failed"),
    (State::DeletePending, "Delete Pending"),
    (State::DeleteFailed, "Deleted Failed"),
];

impl State {
    pub(crate) fn was_created(self) -> bool {
        !matches!(self, Self::CreatePending | Self::CreateFailed)
    }

    pub(crate) fn is_settled(self) -> bool {
        matches!(self, Self::Created | Self::Updated)
    }
}

impl Id {
    /// An object stays the same when its API version changes.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.name == other.name && self.namespace == other.namespace && self.group_kind() == other.group_kind()
    }

    fn group_kind(&self) -> Option<(&str, &str)> {
        let (api_version, kind) = self.kind.as_ref()?;
        Some((api_version.split_once('/').map_or("", |(group, _)| group), kind))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.kind.as_ref().map_or("Helm release", |(_, kind)| kind);
        write!(out, "{kind} {}", cluster::Key::new(&self.namespace, &self.name))
    }
}

impl Entry {
    pub(crate) fn new(id: Id) -> Self {
        Self { id, uid: None, state: State::CreatePending, error: None, tags: Value::None }
    }

    pub(crate) fn is_in(&self, group: &str) -> bool {
        self.tags["DeployedOn"].items().iter().any(|other| other == group)
    }

    pub(crate) fn add_to(&mut self, group: &str) {
        if !self.is_in(group) {
            let groups = self.tags.entry(&["DeployedOn"]);
            *groups = groups.items().iter().cloned().chain([group.into()]).collect();
        }
    }

    fn parse(entry: &Value, is_object: bool) -> Option<Self> {
        let text = |key: &str| entry.get(key).filter(|value| !value.is_none()).map(Value::to_string);
        let kind = if is_object { Some((text("group")?, text("kind")?)) } else { None };
        let state = SPELLINGS.iter().find(|(_, spelling)| entry["state"] == *spelling);
        Some(Self {
            id: Id { kind, namespace: text("namespace").unwrap_or_default(), name: text("name")? },
            uid: text("uid"),
            state: state.map_or(State::CreatePending, |(state, _)| *state),
            error: text("error"),
            tags: entry["tags"].clone(),
        })
    }

    fn to_value(&self) -> Value {
        let (group, kind) = self.id.kind.clone().unzip();
        let state = SPELLINGS.iter().find(|(state, _)| *state == self.state).map(|(_, spelling)| *spelling);
        let mut entry = value!({
            "group": group,
            "kind": kind,
            "name": (&self.id.name),
            "namespace": (&self.id.namespace),
            "uid": (self.uid.clone()),
            "state": state,
            "error": (self.error.clone()),
            "tags": (&self.tags)
        });
        entry.make_map().retain(|_, field| field.is_truthy());
        entry
    }
}

impl Record {
    pub(crate) fn parse(text: &str, notes: Map) -> Result<Self, String> {
        let record = yaml::parse(text, TextKind::Yaml).map_err(|error| error.message.clone())?;
        record.as_map().ok_or("it is not a map")?;
        let entries =
            |key: &str, is_object| record["composition"][key].items().iter().map(move |it| Entry::parse(it, is_object));
        let entries = entries("objects", true).chain(entries("helmReleases", false)).collect::<Option<_>>();
        Ok(Self { entries: entries.ok_or("an entry has no name, group or kind")?, notes })
    }

    pub(crate) fn to_yaml(&self) -> String {
        let (objects, releases): (Vec<_>, Vec<_>) = self.entries.iter().partition(|entry| entry.id.kind.is_some());
        let [objects, releases] = [objects, releases].map(|it| it.into_iter().map(Entry::to_value).collect::<Value>());
        yaml::to_string(&value!({"composition": {"objects": objects, "helmReleases": releases}}))
    }

    pub(crate) fn find(&self, id: &Id) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.id.is(id))
    }

    /// Adds the entry if there is none.
    pub(crate) fn entry(&mut self, id: &Id) -> &mut Entry {
        let index = self.entries.iter().position(|entry| entry.id.is(id)).unwrap_or_else(|| {
            self.entries.push(Entry::new(id.clone()));
            self.entries.len() - 1
        });
        &mut self.entries[index]
    }

    pub(crate) fn forget(&mut self, id: &Id) {
        self.entries.retain(|entry| !entry.id.is(id));
        self.notes.remove(&id.to_string());
    }

    /// Objects in the order of deployment, and then releases.
    pub(crate) fn select(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<Id> {
        let mut ids: Vec<_> = self.entries.iter().filter(|entry| wanted(entry)).map(|entry| entry.id.clone()).collect();
        ids.sort_by_key(|id| id.kind.is_none());
        ids
    }
}
