use std::collections::BTreeMap;
use std::time::Duration;

use crate::api::{items, with_query};
use crate::{Api, Json};

pub const COLUMNS: &str = "rolecall.dev/columns";

/// News about a collection that is being followed.
pub enum Change {
    /// All that it holds now. Comes first, and again after any gap.
    Listed(Vec<Json>),
    Written(Json),
    Deleted(Json),
    /// The server cannot be reached, or does not serve the collection. Following goes on.
    Lost,
}

impl Api {
    /// Lists and watches `path` on a thread of its own, until `tell` returns false.
    pub fn follow(&self, path: String, mut tell: impl FnMut(Change) -> bool + Send + 'static) {
        let api = self.clone();
        std::thread::spawn(move || {
            while api.follow_once(&path, &mut tell) && tell(Change::Lost) {
                std::thread::sleep(Duration::from_millis(250));
            }
        });
    }

    /// As [`Api::follow`], with what `kubectl get` would print. Each object gains [`COLUMNS`]: the definitions of its
    /// kind's columns, each with this object's `value`.
    pub fn follow_table(&self, path: &str, tell: impl FnMut(Change) -> bool + Send + 'static) {
        let api = self.accepting("application/json;as=Table;v=v1;g=meta.k8s.io");
        api.follow(with_query(path, "includeObject=Object"), tell);
    }

    fn follow_once(&self, path: &str, tell: &mut impl FnMut(Change) -> bool) -> bool {
        let version = |object: &Json| object["metadata"]["resourceVersion"].as_str().unwrap_or_default().to_owned();
        let Ok(mut list) = self.get(path) else { return true };
        let mut since = version(&list);
        let mut columns = Vec::new();
        if !tell(Change::Listed(rows(&mut list, &mut columns).unwrap_or_else(|| items(&mut list)))) {
            return false;
        }
        while let Ok(events) = self.watch(path, &since) {
            for (event, mut object) in events {
                let object = rows(&mut object, &mut columns).and_then(|mut rows| rows.pop()).unwrap_or(object);
                since = version(&object);
                let change = match &*event {
                    "ADDED" | "MODIFIED" => Change::Written(object),
                    "DELETED" => Change::Deleted(object),
                    _ => return true,
                };
                if !tell(change) {
                    return false;
                }
            }
        }
        true
    }
}

/// The objects in `table`, if it is one. A watch defines the columns only in its first event.
fn rows(table: &mut Json, columns: &mut Vec<Json>) -> Option<Vec<Json>> {
    if table["kind"] != "Table" || table["apiVersion"] != "meta.k8s.io/v1" {
        return None;
    }
    if let Json::Array(defined) = table["columnDefinitions"].take() {
        *columns = defined;
    }
    let object = |row: &mut Json| {
        let mut cells = columns.clone();
        cells.iter_mut().enumerate().for_each(|(index, cell)| cell["value"] = row["cells"][index].clone());
        let mut object = row["object"].take();
        object[COLUMNS] = cells.into();
        object
    };
    Some(table["rows"].as_array_mut().into_iter().flatten().map(object).collect())
}

/// What a followed collection holds, by namespace and name.
#[derive(Default)]
pub struct Mirror(pub BTreeMap<(String, String), Json>);

impl Mirror {
    pub fn key(object: &Json) -> (String, String) {
        let field = |name: &str| object["metadata"][name].as_str().unwrap_or_default().to_owned();
        (field("namespace"), field("name"))
    }

    pub fn update(&mut self, change: Change) {
        match change {
            Change::Listed(objects) => {
                self.0 = objects.into_iter().map(|object| (Self::key(&object), object)).collect()
            }
            Change::Written(object) => drop(self.0.insert(Self::key(&object), object)),
            Change::Deleted(object) => drop(self.0.remove(&Self::key(&object))),
            Change::Lost => {}
        }
    }
}
