//! Holds contestants to the same result.

use testbed::{Json, json};

use crate::contestant::Who;
use crate::round::Round;

/// What the first contestant made for its first resource.
#[derive(Default)]
pub(super) struct Referee(Option<(Who, Vec<Json>)>);

impl Referee {
    pub(super) fn compare(&mut self, round: &Round) {
        let made = objects(round);
        let (first, expected) = self.0.get_or_insert_with(|| (round.who, made.clone()));
        assert_eq!(made.len(), expected.len(), "{:?} and {first:?} made different numbers of objects", round.who);
        for (made, expected) in made.iter().zip(expected) {
            assert!(made == expected, "{:?} made {made:#}\nbut {first:?} made {expected:#}", round.who);
        }
    }
}

fn objects(round: &Round) -> Vec<Json> {
    let plurals = [&round.plural(), "deployments", "services", "configmaps", "secrets"];
    let all = plurals.into_iter().flat_map(|plural| round.api.list(&round.collection(plural)).unwrap());
    let first = |object: &Json| object["metadata"]["name"].as_str().unwrap().split('-').nth(1) == Some("0");
    all.filter(first).map(|object| essence(round, object)).collect()
}

/// Leaves out what the server chooses, and what a framework notes on the resource for itself.
fn essence(round: &Round, mut object: Json) -> Json {
    let metadata = object["metadata"].take();
    if let Some(spec) = object.get_mut("spec").and_then(Json::as_object_mut) {
        spec.retain(|key, _| !key.starts_with("clusterIP"));
    }
    if let Some(status) = object.get_mut("status").and_then(Json::as_object_mut) {
        status.retain(|key, _| key != "kopf");
    }
    // ansible-runner alone has nothing that could add an owner.
    if round.who != Who::Runner && object["kind"] != round.role.kind() {
        assert_eq!(metadata["ownerReferences"][0]["name"], "example-0", "{:?} left {metadata} unowned", round.who);
    }
    object["metadata"] = json!({"name": metadata["name"], "labels": metadata["labels"]});
    object
}
