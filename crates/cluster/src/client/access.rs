//! Asks for leave before anything optional, so that audit logs show no refusals.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use http::Method;
use value::value;

use super::{Client, Request};
use crate::address::Url;
use crate::raw::{Json, digest};
use crate::{Resource, Result, runtime};

/// How long a refusal is believed. Rights may be granted while we run.
pub(crate) const REFUSAL_LASTS: Duration = Duration::from_secs(300);

/// When each right was refused; `None` if it was granted. Locked while asking, so that each is asked once.
pub(super) type Rights = tokio::sync::Mutex<HashMap<u64, Option<Instant>>>;

impl Client {
    /// Whether we may do this in the namespace, or in all if it is empty. False too if the server cannot be asked.
    pub fn allowed(&self, verb: &str, resource: &Resource, namespace: &str) -> bool {
        runtime().block_on(self.review(verb, resource, namespace)).unwrap_or(false)
    }

    pub(crate) async fn may_watch(&self, resource: &Resource, namespace: &str) -> Result<bool> {
        Ok(resource.has_verb("watch")
            && self.review("watch", resource, namespace).await?
            && self.review("list", resource, namespace).await?)
    }

    /// For when the server has refused what it once allowed.
    pub(crate) async fn forget_rights(&self) {
        self.shared.rights.lock().await.clear();
    }

    async fn review(&self, verb: &str, resource: &Resource, namespace: &str) -> Result<bool> {
        let right = digest((verb, resource.id, namespace));
        let mut rights = self.shared.rights.lock().await;
        match rights.get(&right) {
            Some(None) => return Ok(true),
            Some(Some(refused)) if refused.elapsed() < REFUSAL_LASTS => return Ok(false),
            _ => {}
        }
        let (group, plural) = (resource.group.as_str(), resource.plural.as_str());
        let review = value!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {"verb": verb, "group": group, "resource": plural, "namespace": namespace}}
        });
        let url = Url::new("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews");
        let request = Request::new(Method::POST, url).body(value::json::to_string(&review));
        let allowed = match self.unfenced().call(&request).await {
            Ok(answer) => Json(&answer).get("status").get("allowed").0 == "true",
            Err(error) if matches!(error.code(), Some(403 | 404)) => false,
            Err(error) => return Err(error),
        };
        rights.insert(right, (!allowed).then(Instant::now));
        Ok(allowed)
    }
}
