//! An operator's watches, and the answers that they let it remember.
//!
//! A [`Scope`] watches one kind of resource in full, and each of those is an [`Owner`]. What their runs touch goes into
//! one table per kind and watched namespace, which a metadata watch keeps true.

mod body;
mod entry;
mod followers;
mod hold;
mod lists;
mod own_writes;
mod owner;
mod reads;
mod scope;
mod selector;
mod subscription;
mod table;
mod trigger;
mod writes;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::RwLock;

use self::entry::{Claim, Drift};
pub(crate) use self::own_writes::OwnWrite;
pub use self::owner::Owner;
pub(crate) use self::reads::{Answer, Intent, Run};
use self::scope::ScopeState;
pub use self::scope::{Event, Scope, ScopeOptions};
pub use self::selector::would_select;
pub use self::subscription::Subscription;
use self::table::Table;
pub use self::trigger::{Cause, Trigger};
pub(crate) use self::writes::{Verb, Write};
use crate::raw::Meta;
use crate::watch::Step;
use crate::{Client, Error, ObjectRef, Resource, ownership};

/// Cheap to clone. Its watches end when the last clone, scope and session are dropped.
#[derive(Clone)]
pub struct Cache(Arc<Shared>);

/// Something for the operator's log.
#[derive(Clone, Debug)]
pub struct Notice {
    pub warning: bool,
    pub message: String,
}

struct Shared {
    client: Client,
    /// One empty name stands for all.
    namespaces: Vec<String>,
    log: Box<dyn Fn(Notice) + Send + Sync>,
    scopes: RwLock<Vec<Arc<ScopeState>>>,
    tables: RwLock<HashMap<TableId, Arc<Table>>>,
}

/// The kind's id and the namespace's index.
type TableId = (u64, Option<usize>);

impl Cache {
    /// Watches stay inside these namespaces; none means all.
    pub fn new(client: Client, mut namespaces: Vec<String>, log: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        namespaces.sort();
        namespaces.dedup();
        if namespaces.first().is_none_or(String::is_empty) {
            namespaces = vec![String::new()];
        }
        Self(Arc::new(Shared {
            client,
            namespaces,
            log: Box::new(log),
            scopes: RwLock::default(),
            tables: RwLock::default(),
        }))
    }

    pub fn client(&self) -> &Client {
        &self.0.client
    }

    /// One line for each watch that has been failing for at least this long.
    pub fn broken_watches(&self, at_least: Duration) -> Vec<String> {
        let mut broken = Vec::new();
        let mut add = |name: String, health: &Health| {
            if let Some((_, error)) = health.0.as_ref().filter(|(since, _)| since.elapsed() >= at_least) {
                broken.push(format!("{name} is failing: {error}"));
            }
        };
        for scope in self.0.scopes.read().iter() {
            scope.parts.iter().for_each(|part| add(watch_name(&scope.resource, &part.namespace), &part.health.lock()));
        }
        let tables: Vec<_> = self.0.tables.read().values().cloned().collect();
        tables.iter().for_each(|table| table.with(|state, _| add(table.name(), &state.health)));
        broken
    }
}

impl Shared {
    /// With no namespace, or one that is not watched, the kind's table that has no watch.
    fn table(self: &Arc<Self>, resource: &Arc<Resource>, namespace: Option<&str>) -> Arc<Table> {
        let index = namespace.and_then(|namespace| self.index(namespace));
        if let Some(table) = self.tables.read().get(&(resource.id, index)) {
            return table.clone();
        }
        let namespace = index.map(|index| self.namespaces[index].as_str());
        self.tables.write().entry((resource.id, index)).or_insert_with(|| Table::new(self, resource, namespace)).clone()
    }

    fn existing_table(&self, resource: &Resource, namespace: &str) -> Option<Arc<Table>> {
        self.tables.read().get(&(resource.id, self.index(namespace))).cloned()
    }

    fn index(&self, namespace: &str) -> Option<usize> {
        self.namespaces.iter().position(|watched| watched.is_empty() || watched == namespace)
    }

    fn claims(&self, meta: &Meta<'_>) -> Vec<Claim> {
        let mut claims = Vec::new();
        for scope in self.scopes.read().iter() {
            let owners = ownership::owners(meta, &scope.resource).into_iter();
            claims.extend(owners.map(|(key, link)| Claim { scope: scope.id, key, link }));
        }
        claims.shrink_to_fit();
        claims
    }

    fn tell_owners(&self, resource: &Arc<Resource>, drift: &Drift) {
        let changed_field = |(before, after): &(Arc<body::Body>, Arc<body::Body>)| {
            trigger::changed_field(&before.value_once().ok()?, &after.value_once().ok()?)
        };
        for claim in &drift.claims {
            let scope = self.scopes.read().iter().find(|scope| scope.id == claim.scope).cloned();
            let Some(owner) = scope.and_then(|scope| scope.owner(&claim.key)) else { continue };
            // To `ansible-operator` a new field in status is a change of `managedFields`, and roles that look at that
            // status advance by it. Others would only repeat themselves.
            if drift.status_shape && !owner.looks_at(resource) {
                continue;
            }
            // The garbage collector's work may be reported before the deletion that caused it.
            if drift.cause == Cause::DependentDeleted {
                owner.distrust();
            }
            owner.run(Trigger {
                cause: drift.cause,
                object: Some(ObjectRef { resource: resource.clone(), key: drift.key.clone() }),
                field: if drift.status_shape {
                    Some("status".into())
                } else {
                    drift.bodies.as_ref().and_then(changed_field)
                },
                writer: drift.writer.clone(),
                own: drift.written_by == Some(owner.id),
            });
        }
    }

    fn notify(&self, warning: bool, message: String) {
        (self.log)(Notice { warning, message });
    }
}

/// Since when a watch has been failing, and its last error.
#[derive(Default)]
struct Health(Option<(Instant, Error)>);

impl Health {
    /// What to log, if this step starts or ends a failure, and whether that is a warning.
    fn note(&mut self, step: &Step<'_>) -> Option<(bool, String)> {
        match step {
            Step::Failed(error) => {
                let since = self.0.take().map(|(since, _)| since);
                self.0 = Some((since.unwrap_or_else(Instant::now), error.clone()));
                since.is_none().then(|| (true, format!("is failing: {error}")))
            }
            Step::Connected => self.0.take().map(|_| (false, "works again".into())),
            _ => None,
        }
    }
}

fn watch_name(resource: &Resource, namespace: &str) -> String {
    let place = if namespace.is_empty() { String::new() } else { format!(" in namespace {namespace}") };
    format!("the watch on {} ({}){place}", resource.plural, resource.api_version)
}

/// Never 0, and never given twice.
fn next_id() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}
