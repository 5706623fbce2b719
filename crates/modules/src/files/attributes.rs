//! Owner, group and mode.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};

use engine::{Args, Failure, Param, TaskCx};
use value::{Map, Value, value};

use super::Place;
use crate::os::accounts::Accounts;
use crate::os::{self, mode};

pub(crate) const PARAMS: &[Param] = &[
    Param::raw("mode"),
    Param::str("owner"),
    Param::str("group"),
    Param::bool("unsafe_writes").default_bool(false),
    // In a container Ansible sees no SELinux, and then these four do nothing.
    Param::str("seuser"),
    Param::str("serole"),
    Param::str("setype"),
    Param::str("selevel"),
    Param::str("attributes").alias("attr").unsupported(),
];

#[derive(Clone)]
pub(crate) struct Attributes<'a> {
    pub(crate) mode: Value,
    owner: Option<&'a str>,
    group: Option<&'a str>,
    check_mode: bool,
}

/// What has changed, for a result's `diff`.
#[derive(Default)]
pub(crate) struct Changes {
    before: Map,
    after: Map,
}

impl<'a> Attributes<'a> {
    pub(crate) fn new(cx: &TaskCx<'_>, args: &'a Args) -> Self {
        let (owner, group) = (args.opt_str("owner"), args.opt_str("group"));
        Self { mode: args.value("mode"), owner, group, check_mode: cx.check_mode() }
    }

    pub(crate) fn with_mode(&self, mode: Value) -> Self {
        Self { mode, ..self.clone() }
    }

    /// Sets them on `place` itself, even if it is a link, and tells whether any differed.
    pub(crate) fn apply(&self, place: &Place) -> Result<bool, Failure> {
        self.apply_noting(place, &mut Changes::default())
    }

    pub(crate) fn apply_noting(&self, place: &Place, changes: &mut Changes) -> Result<bool, Failure> {
        if self.mode.is_none() && self.owner.is_none() && self.group.is_none() {
            return Ok(false);
        }
        if self.check_mode && !place.exists() {
            return Ok(true);
        }
        let changed =
            self.set_ownership(place, changes).and_then(|changed| Ok(self.set_mode(place, changes)? | changed));
        changed.map_err(|failure| failure.with("path", &place.written))
    }

    fn set_ownership(&self, place: &Place, changes: &mut Changes) -> Result<bool, Failure> {
        let metadata = place.symlink_metadata().map_err(place.cannot("inspect"))?;
        let unknown = |what: String| Failure::new(what);
        let user = |name| {
            Accounts::users().id_of(name).ok_or_else(|| unknown(format!("chown failed: failed to look up user {name}")))
        };
        let group = |name| {
            Accounts::groups()
                .id_of(name)
                .ok_or_else(|| unknown(format!("chgrp failed: failed to look up group {name}")))
        };
        let uid = self.owner.map(user).transpose()?.filter(|uid| changes.note("owner", metadata.uid(), *uid));
        let gid = self.group.map(group).transpose()?.filter(|gid| changes.note("group", metadata.gid(), *gid));
        let differs = uid.is_some() || gid.is_some();
        if differs && !self.check_mode {
            lchown(place, uid, gid).map_err(|error| Failure::new(format!("chown failed: {}", os::errno(&error))))?;
        }
        Ok(differs)
    }

    fn set_mode(&self, place: &Place, changes: &mut Changes) -> Result<bool, Failure> {
        let metadata = place.symlink_metadata().map_err(place.cannot("inspect"))?;
        let current = metadata.mode() & mode::BITS;
        let wanted = match &self.mode {
            Value::None => return Ok(false),
            Value::Int(number) => *number as u32,
            written => mode::parse(&written.to_text(), current, metadata.is_dir()).map_err(|clause| {
                Failure::new("mode must be in octal or symbolic form")
                    .with("details", format!("bad symbolic permission for mode: {clause}"))
            })?,
        } & mode::BITS;
        // A link has no mode of its own.
        let differs =
            !metadata.is_symlink() && changes.note("mode", format!("0{current:03o}"), format!("0{wanted:03o}"));
        if differs && !self.check_mode {
            fs::set_permissions(place, PermissionsExt::from_mode(wanted))
                .map_err(place.cannot("change the mode of"))?;
        }
        Ok(differs)
    }
}

impl Changes {
    pub(crate) fn of(place: &Place) -> Self {
        let start = Map::new().with("path", &place.written);
        Self { before: start.clone(), after: start }
    }

    /// Notes the two values if they differ, and tells whether they do.
    pub(crate) fn note(&mut self, name: &str, before: impl Into<Value>, after: impl Into<Value>) -> bool {
        let (before, after) = (before.into(), after.into());
        let differs = before != after;
        if differs {
            self.before.insert(name, before);
            self.after.insert(name, after);
        }
        differs
    }

    pub(crate) fn into_diff(self) -> Value {
        if self.before.is_empty() { value!({}) } else { value!({"before": self.before, "after": self.after}) }
    }
}
