//! Installing, upgrading and uninstalling a package's Helm releases.

use cluster::ObjectRef;
use value::{Diagnostic, Value, json, value};

use super::{Change, Operation, Progress, Result};
use crate::helm::{Install, Release, Step};
use crate::record::{Entry, Id, State};
use crate::strategy::Cleanup;
use crate::{api_error, digest, found, revision};

const NOT_OURS: &str = "already exists, and is not this keg's";

impl Operation<'_> {
    pub(super) fn install(&mut self, install: &Install, cleanup: Cleanup) -> Result<Change> {
        let id = install.id();
        if self.is_repeated && self.is_intact(install, cleanup)? {
            return Ok(Change::Unchanged);
        }
        self.releases.retain(|release| !is_of(release, &id));
        let current = self.helm.get(&id)?;
        let is_foreign = current.as_ref().is_some_and(|release| !self.owns_release(self.before.find(&id), release));
        let is_ours = current.is_some() && !is_foreign;
        self.record.entry(&id).state = if is_ours { State::UpdatePending } else { State::CreatePending };
        if is_foreign {
            return Err(Diagnostic::error(format!("Helm install failed: the release {} {NOT_OURS}", id.name))
                .hint("uninstall it, or deploy under another name"));
        }
        if self.cx.session.is_plan() {
            return Ok(Change::Withheld);
        }
        // A note says that the release bears our label, which one from the driver does only after an upgrade.
        if current.as_ref().is_none_or(|release| release.keg.is_some()) {
            self.record.notes.insert(id.to_string(), value!({}));
        }
        self.save()?;
        let step = current.map_or(Ok(Step::Install), |release| self.prepare(install, &release))?;
        if install.wait {
            (self.cx.report)(Progress::Waiting(&format!("Helm waits for the objects of {}", id.name)));
        }
        self.helm.deploy(install, &self.plan.keg_name, step)?;
        // Helm reports an install as done even if it could not record that.
        if self.release(&id)?.is_none_or(|release| release.info["status"] != "deployed") {
            return Err(Diagnostic::error(format!("Helm could not record the release {} as deployed", id.name)));
        }
        let note = if self.is_repeated { self.note_of(install, cleanup, true)? } else { value!({}) };
        self.record.notes.insert(id.to_string(), note);
        Ok(if step == Step::Upgrade { Change::Updated } else { Change::Created })
    }

    pub(super) fn uninstall(&self, entry: &Entry) -> Result<Change> {
        match self.helm.get(&entry.id) {
            // Helm cannot have made a release under a name that it refuses.
            Err(error) if error.message.contains("release name is invalid") => Ok(Change::Unchanged),
            Err(error) => Err(error),
            Ok(None) => Ok(Change::Unchanged),
            Ok(Some(release)) if !self.owns_release(Some(entry), &release) => Ok(Change::Spared),
            Ok(Some(_)) if self.cx.session.is_plan() => Ok(Change::Withheld),
            Ok(Some(_)) => self.helm.uninstall(&entry.id).map(|()| Change::Deleted),
        }
    }

    /// The release as scripts see it, and its objects.
    pub(super) fn describe(&mut self, id: &Id) -> Result<Option<(Release, Vec<ObjectRef>)>> {
        let Some(mut release) = self.release(id)? else { return Ok(None) };
        if self.plan.ready.is_some() || self.plan.outputs.is_some() {
            self.helm.add_values(id, &mut release)?;
        }
        let objects = self.manifest(&release)?.into_iter().map(|(object, _)| object).collect();
        Ok(Some((release, objects)))
    }

    fn release(&mut self, id: &Id) -> Result<Option<Release>> {
        if let Some(known) = self.releases.iter().find(|release| is_of(release, id)) {
            return Ok(Some(known.clone()));
        }
        let release = self.helm.get(id)?;
        self.releases.extend(release.clone());
        Ok(release)
    }

    fn owns_release(&self, entry: Option<&Entry>, release: &Release) -> bool {
        let entry = entry.filter(|entry| entry.error.as_ref().is_none_or(|error| !error.contains(NOT_OURS)));
        if release.keg.is_some() {
            return self.is_our_label(release.keg.as_deref(), &release.info["namespace"].to_text(), entry.is_some());
        }
        // The driver labels nothing, so its record is all there is to go by.
        let is_failed_install = release.info["revision"].as_int() == Some(1) && release.info["status"] != "deployed";
        let from_driver =
            entry.filter(|entry| self.plan.trusts_record && !self.record.notes.contains_key(&entry.id.to_string()));
        from_driver
            .is_some_and(|entry| entry.state.was_created() || (entry.state == State::CreateFailed && is_failed_install))
    }

    /// Chooses what Helm does with a release that exists. It refuses to touch one on which it was cut short.
    fn prepare(&self, install: &Install, release: &Release) -> Result<Step> {
        let (id, number) = (install.id(), &release.info["revision"]);
        let status = release.info["status"].as_str().unwrap_or_default();
        let is_pending = status.starts_with("pending-");
        let is_unlocked = is_pending
            && revision::mark_failed(&self.cx.session.client().session(), &id, number)
                .map_err(|error| api_error(format_args!("unlock {id}"), &error))?;
        // An upgrade would skip the install hooks. Only it removes what the manifest has dropped, though, and only it
        // keeps the history short.
        let is_install_again = number.as_int() == Some(1) && release.wanted == install.digest();
        match status {
            _ if is_install_again && (is_unlocked || (self.is_repeated && status == "failed")) => Ok(Step::Reinstall),
            _ if is_unlocked => Ok(Step::Upgrade),
            "pending-install" | "uninstalling" | "uninstalled" => self.helm.uninstall(&id).map(|()| Step::Install),
            _ if is_pending => self.helm.roll_back(&id).map(|()| Step::Upgrade),
            _ => Ok(Step::Upgrade),
        }
    }

    /// Whether an upgrade would only add a revision.
    fn is_intact(&mut self, install: &Install, cleanup: Cleanup) -> Result<bool> {
        let id = install.id();
        let noted = self.record.notes[&*id.to_string()].clone();
        let is_settled = self.record.find(&id).is_some_and(|entry| entry.state.is_settled());
        Ok(is_settled && noted["wanted"] == *install.digest() && noted == self.note_of(install, cleanup, false)?)
    }

    /// Digests of what was asked for and of what the cluster has.
    fn note_of(&mut self, install: &Install, cleanup: Cleanup, just_deployed: bool) -> Result<Value> {
        let Some(release) = self.release(&install.id())? else { return Ok(Value::None) };
        let mut live = Vec::new();
        for (object, wanted) in self.manifest(&release)? {
            let at = if just_deployed { object.at().live() } else { object.at() };
            let current =
                self.look_at(at, cleanup).map_err(|error| api_error(format_args!("read {object}"), &error))?;
            let mut wanted = wanted.clone();
            if let Some(texts) = wanted.make_map().remove("stringData").as_ref().and_then(Value::as_map) {
                wanted.entry(&["data"]).make_map().extend(texts);
            }
            wanted.make_map().remove("status");
            live.push(current.map(|current| project(&current, &wanted)));
        }
        Ok(value!({"wanted": (install.digest()), "live": (digest(json::to_vec(&live.into())))}))
    }

    /// The objects of a release whose kinds the cluster has.
    fn manifest<'r>(&self, release: &'r Release) -> Result<Vec<(ObjectRef, &'r Value)>> {
        let documents = release.info["manifest"].items().iter();
        let objects =
            documents.flat_map(|it| if it["kind"] == "List" { it["items"].items() } else { std::slice::from_ref(it) });
        let mut known = Vec::new();
        for object in objects {
            let (metadata, kind) = (&object["metadata"], object["kind"].to_text());
            let resource = found(self.cx.session.resource(&object["apiVersion"].to_text(), &kind));
            let resource = resource.map_err(|error| api_error(format_args!("look up the kind {kind}"), &error))?;
            let namespace =
                Some(&metadata["namespace"]).filter(|it| it.is_truthy()).unwrap_or(&release.info["namespace"]);
            known
                .extend(resource.map(|it| (it.at(&namespace.to_text(), &metadata["name"].to_text()).to_ref(), object)));
        }
        Ok(known)
    }
}

fn is_of(release: &Release, id: &Id) -> bool {
    release.info["name"] == *id.name && release.info["namespace"] == *id.namespace
}

/// The live values of the fields that `wanted` sets, so that what other writers add does not count as drift.
fn project(live: &Value, wanted: &Value) -> Value {
    match wanted {
        Value::Map(fields) => fields.iter().map(|(key, wanted)| project(&live[&*key.to_text()], wanted)).collect(),
        Value::List(items) => items.iter().enumerate().map(|(index, wanted)| project(&live[index], wanted)).collect(),
        Value::None => Value::None,
        _ => live.clone(),
    }
}
