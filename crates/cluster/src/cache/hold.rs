//! Keeps an object or a list in its table for as long as someone has a use for it.

use std::sync::Arc;

use super::lists::list_id;
use super::table::Table;
use crate::{Key, ObjectRef, Query};

pub(super) struct Hold {
    pub(super) table: Arc<Table>,
    target: Target,
    /// Who stops following when this is dropped; 0 for nobody.
    owner: u64,
}

enum Target {
    Object(Key),
    List(u64),
}

impl Hold {
    pub(super) fn object(table: &Arc<Table>, key: &Key, owner: u64) -> Self {
        table.with(|state, _| state.entry(key).holders += 1);
        Self { table: table.clone(), target: Target::Object(key.clone()), owner }
    }

    pub(super) fn list(table: &Arc<Table>, query: Query<'_>, owner: u64) -> Self {
        let id = list_id(query);
        table.with(|state, _| state.lists.hold(id, query));
        Self { table: table.clone(), target: Target::List(id), owner }
    }

    pub(super) fn to_ref(&self) -> Option<ObjectRef> {
        match &self.target {
            Target::Object(key) => Some(ObjectRef { resource: self.table.resource.clone(), key: key.clone() }),
            Target::List(_) => None,
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.table.with(|state, effects| match &self.target {
            Target::Object(key) => {
                let entry = state.entry(key);
                entry.holders -= 1;
                entry.followers.remove(self.owner);
                state.tidy(key, true, effects);
            }
            Target::List(id) => state.lists.release(*id, self.owner),
        });
    }
}
