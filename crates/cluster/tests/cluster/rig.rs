//! A scope on the kind `Widget`, with the test in the place of the operator.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use cluster::{Cache, Cause, Client, Event, Key, Owner, Patch, Resource, Scope, ScopeOptions, Session, Trigger};
use testbed::faults::Proxy;
use testbed::{Json, Sandbox, User, eventually, eventually_some, json, shared};
use value::{Value, value};

pub(crate) struct Rig<'a> {
    pub(crate) sandbox: Sandbox<'a>,
    pub(crate) user: User,
    pub(crate) proxy: Proxy,
    pub(crate) cache: Cache,
    pub(crate) scope: Scope,
    events: Receiver<Event>,
    /// How much of the audit log has been reported.
    audited: Cell<usize>,
}

pub(crate) fn rig() -> Rig<'static> {
    Rig::with(ScopeOptions::default())
}

pub(crate) fn following() -> Rig<'static> {
    Rig::with(ScopeOptions { follow_reads: true, ..ScopeOptions::default() })
}

impl<'a> Rig<'a> {
    pub(crate) fn with(options: ScopeOptions) -> Self {
        let sandbox = shared().sandbox();
        let (user, namespaces) = (sandbox.user(), vec![sandbox.namespace.clone()]);
        Self::start(sandbox, user, namespaces, options)
    }

    pub(crate) fn start(sandbox: Sandbox<'a>, user: User, namespaces: Vec<String>, options: ScopeOptions) -> Self {
        let kind = sandbox.crd("Widget");
        let proxy = Proxy::start(sandbox.plane, &user.kubeconfig).unwrap();
        let cache = Cache::new(Client::from_kubeconfig(proxy.kubeconfig()).unwrap(), namespaces, |_| {});
        let resource = cache.client().resource(&kind.api_version, "Widget").unwrap();
        let (sender, events) = mpsc::channel();
        let scope = cache.scope(resource, options, move |event| drop(sender.send(event))).unwrap();
        let rig = Self { sandbox, user, proxy, cache, scope, events, audited: Cell::new(0) };
        assert!(matches!(rig.event(), Event::Synced));
        rig.await_watch("widgets");
        rig
    }

    pub(crate) fn namespace(&self) -> &str {
        &self.sandbox.namespace
    }

    pub(crate) fn kind(&self, kind: &str) -> Arc<Resource> {
        self.cache.client().resource(&self.sandbox.kind(kind).api_version, kind).unwrap()
    }

    /// Makes a Widget, and takes the run that this starts.
    pub(crate) fn widget(&self, name: &str) -> Owner {
        self.sandbox.apply(&format!("{{apiVersion: $GROUP/v1, kind: Widget, metadata: {{name: {name}}}}}"));
        assert_eq!(self.trigger().cause, Cause::Created);
        self.owner(name)
    }

    pub(crate) fn owner(&self, name: &str) -> Owner {
        self.scope.owner(&Key::new(self.namespace(), name)).unwrap()
    }

    /// The next one that is more than an update.
    #[track_caller]
    pub(crate) fn event(&self) -> Event {
        loop {
            match self.events.recv_timeout(Duration::from_secs(60)).expect("an event comes") {
                Event::Updated(_) => {}
                event => return event,
            }
        }
    }

    /// Whether a run has been asked for since this was last called.
    pub(crate) fn is_due(&self) -> bool {
        self.events.try_iter().filter(|event| matches!(event, Event::Run(..))).count() > 0
    }

    #[track_caller]
    pub(crate) fn trigger(&self) -> Trigger {
        match self.event() {
            Event::Run(_, trigger) => trigger,
            other => panic!("expected a run, not {other:?}"),
        }
    }

    /// Why the next run starts, with the namespace and the writer left out.
    #[track_caller]
    pub(crate) fn reason(&self) -> String {
        Trigger { writer: None, ..self.trigger() }.to_string().replace(&format!("{}/", self.namespace()), "")
    }

    /// The watch request goes out once the list before it has been taken in.
    pub(crate) fn await_watch(&self, plural: &str) {
        eventually("the watch", || self.count("watch", plural) > 0);
    }

    pub(crate) fn count(&self, verb: &str, plural: &str) -> usize {
        self.proxy.journal().iter().filter(|seen| seen.request.verb == verb && seen.request.plural == plural).count()
    }

    /// The requests since this was last asked, sorted, but for watches.
    pub(crate) fn requests(&self) -> Vec<String> {
        let calls = eventually_some("the audit log", || {
            let calls = self.sandbox.calls(&self.user);
            let sent: u64 = self.cache.client().request_counts().iter().map(|counted| counted.count).sum();
            (calls.len() as u64 == sent).then_some(calls)
        });
        let new = calls[self.audited.replace(calls.len())..].iter().filter(|call| call.verb != "watch");
        let mut requests: Vec<_> = new.map(|call| format!("{} {} {}", call.verb, call.resource, call.code)).collect();
        requests.sort();
        requests
    }

    /// The requests that `action` makes.
    pub(crate) fn cost<T>(&self, action: impl FnOnce() -> T) -> Vec<String> {
        self.requests();
        action();
        self.requests()
    }

    /// What the `k8s` module does.
    pub(crate) fn ensure(&self, session: &Session, object: &Value) -> Value {
        let text = |field: &Value| field.as_str().unwrap_or(self.namespace()).to_owned();
        let resource = session.resource(&text(&object["apiVersion"]), &text(&object["kind"])).unwrap();
        let (namespace, name) = (text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]));
        let at = resource.at(&namespace, &name);
        match session.get(at) {
            Ok(_) => session.patch(at, Patch::Strategic, object).or_else(|_| session.patch(at, Patch::Merge, object)),
            Err(_) => session.create(at, object),
        }
        .unwrap()
    }

    /// One run that ensures these objects.
    pub(crate) fn run(&self, owner: &Owner, objects: &[Value]) {
        let session = owner.session();
        objects.iter().for_each(|object| drop(self.ensure(&session, object)));
    }

    /// A Widget `one` that owns the ConfigMap [`settings`], which is being watched.
    pub(crate) fn settled(&self) -> Owner {
        let owner = self.widget("one");
        self.run(&owner, &[settings()]);
        self.await_watch("configmaps");
        owner
    }

    /// Another writer changes the ConfigMap's colour, or makes it.
    pub(crate) fn paint(&self, name: &str, color: &str) -> Json {
        let object = json!({
            "apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": name, "labels": {"color": color}}, "data": {"color": color},
        });
        self.sandbox.api().apply(&object, self.namespace()).unwrap()
    }
}

pub(crate) const NO_CALL: [&str; 0] = [];

pub(crate) fn config_map(name: &str, color: &str) -> Value {
    value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"color": color}})
}

pub(crate) fn settings() -> Value {
    config_map("settings", "green")
}

pub(crate) fn yaml(text: &str) -> Value {
    value::yaml::parse(text, value::TextKind::Plain).unwrap()
}

pub(crate) fn deployment() -> Value {
    yaml(
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1,
          selector: {matchLabels: {app: web}},
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}",
    )
}
