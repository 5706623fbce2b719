//! Helm keeps a Secret for each attempt at a release. They tell how a state was reached, so only the newest counts.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::{Json, json};

const RECORD_PREFIX: &str = "sh.helm.release.v1.";

/// A create has the name only in its body, which may be JSON or protobuf.
pub(super) fn is_for_record(request: &http::Request<Bytes>) -> bool {
    request.uri().path().contains(RECORD_PREFIX) || String::from_utf8_lossy(request.body()).contains(RECORD_PREFIX)
}

/// Puts the status of each release in place of its records.
pub(super) fn without_history(objects: Vec<Json>) -> Vec<Json> {
    let (mut records, others): (Vec<_>, Vec<_>) = objects.into_iter().partition(is_record);
    records.sort_by_key(|record| label(record, "version").parse::<u64>().ok());
    let newest: BTreeMap<_, _> = records.iter().map(|it| (label(it, "name"), label(it, "status"))).collect();
    let releases = newest.iter().map(
        |(name, status)| json!({"metadata": {"name": format!("{RECORD_PREFIX}{name}"), "labels": {"status": status}}}),
    );
    others.into_iter().chain(releases).collect()
}

fn is_record(object: &Json) -> bool {
    object["metadata"]["name"].as_str().is_some_and(|name| name.starts_with(RECORD_PREFIX))
}

fn label<'a>(record: &'a Json, key: &str) -> &'a str {
    record["metadata"]["labels"][key].as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(revisions: &[(u32, &str)]) -> Vec<Json> {
        let record = |(version, status): &(u32, &str)| {
            let labels = json!({"name": "app", "version": version.to_string(), "status": status});
            json!({"metadata": {"name": format!("sh.helm.release.v1.app.v{version}"), "labels": labels}})
        };
        without_history(revisions.iter().map(record).collect())
    }

    #[test]
    fn a_release_is_as_its_newest_revision_left_it() {
        assert_eq!(history(&[(10, "deployed"), (9, "failed")]), history(&[(1, "deployed")]));
        assert_ne!(history(&[(1, "deployed"), (2, "pending-upgrade")]), history(&[(1, "deployed")]));
        assert_ne!(history(&[]), history(&[(1, "deployed")]));
    }
}
