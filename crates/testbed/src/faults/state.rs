//! What a namespace holds, in a form that two runs of one scenario agree on.

use std::collections::{BTreeMap, BTreeSet};

use super::{Exchange, Request, helm};
use crate::{Api, Json, Result};

/// Fields that tell how a state was reached, and not what it is.
const HISTORY: &[&str] =
    &["uid", "resourceVersion", "generation", "managedFields", "ansibleResult", "deployment.kubernetes.io/revision"];

/// What the operator asked of the server in one run of the scenario.
#[derive(Default)]
pub(super) struct Traffic {
    pub(super) requests: BTreeMap<Request, usize>,
    /// The creates and deletes that took effect in the run's own namespace.
    pub(super) turnover: BTreeMap<Request, usize>,
}

impl Traffic {
    pub(super) fn of(journal: Vec<Exchange>, namespace: &str) -> Self {
        let mut traffic = Self::default();
        // Events report the faults themselves.
        for Exchange { request, namespace: place, code, is_helm_record } in
            journal.into_iter().filter(|seen| seen.request.plural != "events")
        {
            let took_effect = (200..300).contains(&code) && place == namespace;
            if matches!(request.verb, "create" | "delete") && took_effect && !is_helm_record {
                *traffic.turnover.entry(request.clone()).or_default() += 1;
            }
            *traffic.requests.entry(request).or_default() += 1;
        }
        traffic
    }

    /// The kinds that were written, which are the ones that the operator can get wrong.
    pub(super) fn kinds(&self) -> BTreeSet<Collection> {
        let writes_status = |plural: &str| {
            self.requests
                .keys()
                .any(|other| other.plural == plural && other.subresource == "status" && other.is_write())
        };
        let written = self.requests.keys().filter(|request| request.is_write());
        written
            .map(|Request { api_version, plural, .. }| Collection {
                api_version: api_version.clone(),
                plural: plural.clone(),
                with_status: writes_status(plural),
            })
            .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Collection {
    api_version: String,
    pub(super) plural: String,
    /// Otherwise the status is another controller's business.
    with_status: bool,
}

impl Collection {
    pub(super) fn path(&self, namespace: &str) -> String {
        format!("{}/namespaces/{namespace}/{}", crate::api::group_path(&self.api_version), self.plural)
    }

    /// A cluster-scoped kind has none.
    pub(super) fn objects(&self, api: &Api, namespace: &str) -> Result<Vec<Json>> {
        let objects = api.find(&self.path(namespace))?.as_mut().map(crate::api::items);
        Ok(helm::without_history(objects.unwrap_or_default()))
    }
}

/// Each object's fields by their paths, under its plural and name.
#[derive(Default, PartialEq)]
pub(super) struct State(BTreeMap<(String, String), Fields>);

type Fields = BTreeMap<String, String>;

impl State {
    pub(super) fn read(api: &Api, kinds: &BTreeSet<Collection>, namespace: &str) -> Result<Self> {
        let mut state = Self::default();
        for kind in kinds {
            for object in kind.objects(api, namespace)? {
                state.add(kind, object, namespace);
            }
        }
        Ok(state)
    }

    fn add(&mut self, kind: &Collection, mut object: Json, namespace: &str) {
        if !kind.with_status {
            object["status"] = Json::Null;
        }
        if let Some(prefix) = object["metadata"]["generateName"].as_str() {
            object["metadata"]["name"] = format!("{prefix}*").into();
        }
        let name = anonymous(object["metadata"]["name"].as_str().unwrap_or_default(), namespace);
        flatten(&object, "", namespace, self.0.entry((kind.plural.clone(), name)).or_default());
    }
}

pub(super) const NAMESPACE: &str = "$NAMESPACE";

pub(super) fn anonymous(text: &str, namespace: &str) -> String {
    text.replace(namespace, NAMESPACE)
}

fn flatten(value: &Json, path: &str, namespace: &str, fields: &mut Fields) {
    match value {
        Json::Null => {}
        Json::Object(members) => {
            for (key, member) in members.iter().filter(|(key, _)| !HISTORY.contains(&key.as_str())) {
                flatten(member, &format!("{path}.{key}"), namespace, fields);
            }
        }
        Json::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                // The order of conditions is history too.
                let by_type = item["type"].as_str().filter(|_| path.ends_with(".conditions"));
                let place = by_type.map_or_else(|| index.to_string(), str::to_owned);
                flatten(item, &format!("{path}[{place}]"), namespace, fields);
            }
        }
        Json::String(text) if text.parse::<jiff::Timestamp>().is_ok() => {
            drop(fields.insert(path.into(), "a time".into()))
        }
        leaf => drop(fields.insert(anonymous(path, namespace), anonymous(&leaf.to_string(), namespace))),
    }
}

/// Two states that were reached without faults. Whatever they disagree on may be anything.
pub(super) struct Expected(pub(super) State, pub(super) State);

impl Expected {
    pub(super) fn differences(&self, found: &State) -> Vec<String> {
        let (first, second) = (&self.0.0, &self.1.0);
        let in_one =
            first.keys().chain(second.keys()).filter(|key| first.contains_key(key) != second.contains_key(key));
        let randomly_named: BTreeSet<&String> = in_one.map(|(plural, _)| plural).collect();
        let mut differences = Vec::new();
        for key @ (plural, name) in first.keys().chain(found.0.keys()).collect::<BTreeSet<_>>() {
            match (first.get(key).zip(second.get(key)), found.0.get(key)) {
                (Some((first, second)), Some(found)) => {
                    let paths: BTreeSet<&String> = first.keys().chain(found.keys()).collect();
                    let wrong =
                        |path: &&String| first.get(*path) == second.get(*path) && first.get(*path) != found.get(*path);
                    for path in paths.into_iter().filter(wrong) {
                        let [found, expected] = [found, first].map(|fields| match fields.get(path) {
                            None => "unset",
                            Some(_) if plural == "secrets" && path.starts_with(".data") => "(hidden)",
                            Some(value) => value,
                        });
                        differences.push(format!(
                            "{plural}/{name}: {} is {found}, and {expected} without the fault",
                            &path[1..]
                        ));
                    }
                }
                (Some(_), None) => differences.push(format!("{plural}/{name} is missing")),
                (None, _) if randomly_named.contains(plural) => {}
                (None, _) => differences.push(format!("{plural}/{name} does not exist without the fault")),
            }
        }
        differences
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    fn state(namespace: &str, objects: &[(&str, Json)]) -> State {
        let kind = Collection { api_version: "v1".into(), plural: "secrets".into(), with_status: false };
        let mut state = State::default();
        for (name, data) in objects {
            let metadata = json!({"name": name, "namespace": namespace, "uid": name.len() + namespace.len()});
            state.add(&kind, json!({"metadata": metadata, "data": data, "status": {"at": data}}), namespace);
        }
        state
    }

    #[test]
    fn only_what_two_clean_runs_agree_on_counts() {
        let clean = |namespace, key| state(namespace, &[("db", json!({"user": "admin", "key": key}))]);
        let expected = Expected(clean("ns-1", "x"), clean("ns-2", "y"));
        assert!(expected.differences(&clean("ns-33", "z")).is_empty());
        let found = state("ns-3", &[("db", json!({"key": "z"})), ("db-2", json!({}))]);
        let differences = [
            "secrets/db: data.user is unset, and (hidden) without the fault",
            "secrets/db-2 does not exist without the fault",
        ];
        assert_eq!(expected.differences(&found), differences);
        assert_eq!(expected.differences(&State::default()), ["secrets/db is missing"]);
    }
}
