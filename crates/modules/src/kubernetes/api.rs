//! One task's calls to the cluster.

use std::sync::Arc;

use cluster::{At, Error, Patch, Query, Resource, Session};
use engine::{Args, Failure, OnCancel, TaskCx};
use value::Value;

use super::{Kubernetes, connection, failure};

pub(super) struct Api<'a> {
    pub(super) cx: &'a TaskCx<'a>,
    pub(super) session: Arc<Session>,
    _ends_with_task: Option<OnCancel>,
}

/// An object by its name, or else a list.
#[derive(Clone, Copy)]
pub(super) struct Selection<'a> {
    pub(super) query: Query<'a>,
    pub(super) name: &'a str,
}

impl<'a> Api<'a> {
    pub(super) fn open(cx: &'a TaskCx<'a>, args: &Args) -> Result<Self, Failure> {
        let (session, guard) = connection::session(cx, args)?;
        Ok(Self { cx, session, _ends_with_task: guard })
    }

    /// For a task that writes. A connection of its own passes by the operator's session, which is what holds writes back
    /// in a plan, so it needs leave to change anything.
    pub(super) fn open_to_write(cx: &'a TaskCx<'a>, args: &Args) -> Result<Self, Failure> {
        let api = Self::open(cx, args)?;
        if cx.extension::<Kubernetes>().is_some_and(|operator| !Arc::ptr_eq(&operator.session, &api.session)) {
            cx.permit(engine::Effect::External)?;
        }
        Ok(api)
    }

    pub(super) fn resource(&self, api_version: &str, kind: &str) -> Result<Arc<Resource>, Failure> {
        self.find_resource(api_version, kind)?.ok_or_else(|| failure::unknown_kind(api_version, kind))
    }

    pub(super) fn find_resource(&self, api_version: &str, kind: &str) -> Result<Option<Arc<Resource>>, Failure> {
        match self.session.resource(api_version, kind) {
            Ok(resource) => Ok(Some(resource)),
            Err(Error::UnknownKind { .. }) => Ok(None),
            Err(error) => Err(failure::of("Failed to discover the cluster's kinds", &error)),
        }
    }

    /// Reads an object in order to write it.
    pub(super) fn get(&self, at: At<'_>) -> cluster::Result<Value> {
        self.session.get(at).inspect(|object| self.cx.secrets().add_object(object))
    }

    /// As [`Api::get`], where a missing object is no error.
    pub(super) fn find(&self, at: At<'_>) -> cluster::Result<Option<Value>> {
        self.get(at).map(Some).or_else(|error| if is_absence(&error) { Ok(None) } else { Err(error) })
    }

    /// Reads for the role to look at. Nothing is found where an object is missing.
    pub(super) fn read(&self, selection: Selection<'_>, live: bool) -> cluster::Result<Vec<Value>> {
        let (query, at) = (selection.query, selection.at());
        let found = match selection.name {
            "" => self.session.list(if live { query.live() } else { query }),
            _ => self.session.read(if live { at.live() } else { at }).map(|object| vec![object]),
        };
        let found = found.or_else(|error| if is_absence(&error) { Ok(Vec::new()) } else { Err(error) })?;
        found.iter().for_each(|object| self.cx.secrets().add_object(object));
        Ok(found)
    }

    pub(super) fn create(&self, at: At<'_>, object: &Value) -> cluster::Result<Value> {
        self.write(at, object, |at| self.session.create(at, object))
    }

    pub(super) fn replace(&self, at: At<'_>, object: &Value) -> cluster::Result<Value> {
        self.write(at, object, |at| self.session.replace(at, object))
    }

    pub(super) fn patch(&self, at: At<'_>, kind: Patch<'_>, patch: &Value) -> cluster::Result<Value> {
        self.write(at, patch, |at| self.session.patch(at, kind, patch))
    }

    pub(super) fn delete(&self, at: At<'_>, options: Option<&Value>) -> cluster::Result<Value> {
        self.write(at, &Value::None, |at| self.session.delete(at, options))
    }

    fn write(
        &self,
        at: At<'_>,
        body: &Value,
        send: impl FnOnce(At<'_>) -> cluster::Result<Value>,
    ) -> cluster::Result<Value> {
        let answer = send(at.dry_run(self.cx.check_mode()));
        if at.resource.kind != "Secret" {
            return answer;
        }
        let secrets = self.cx.secrets();
        secrets
            .add_object(&value::value!({"kind": "Secret", "data": &body["data"], "stringData": &body["stringData"]}));
        body.items().iter().for_each(|operation| secrets.add(&operation["value"]));
        answer.inspect(|secret| secrets.add_object(secret)).map_err(failure::without_echo)
    }
}

impl<'a> Selection<'a> {
    pub(super) fn of(at: At<'a>) -> Self {
        Self { query: at.resource.all(at.namespace), name: at.name }
    }

    pub(super) fn at(self) -> At<'a> {
        self.query.resource.at(self.query.namespace, self.name)
    }
}

/// Python's client asks for what it cannot address, and is told that there is no such thing.
fn is_absence(error: &Error) -> bool {
    error.is_not_found() || matches!(error, Error::NamespaceRequired { .. } | Error::Invalid(_))
}
