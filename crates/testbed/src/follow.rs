use std::collections::BTreeMap;
use std::time::Duration;

use crate::api::items;
use crate::{Api, Json};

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

    fn follow_once(&self, path: &str, tell: &mut impl FnMut(Change) -> bool) -> bool {
        let version = |object: &Json| object["metadata"]["resourceVersion"].as_str().unwrap_or_default().to_owned();
        let Ok(mut list) = self.get(path) else { return true };
        let mut since = version(&list);
        if !tell(Change::Listed(items(&mut list))) {
            return false;
        }
        while let Ok(events) = self.watch(path, &since) {
            for (event, object) in events {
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
