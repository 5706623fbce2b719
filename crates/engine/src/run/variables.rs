//! Variable precedence.

use std::cell::Cell;
use std::collections::HashSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::{Path, PathBuf};

use value::{Map, Text, Value};

use super::frame::{Frame, Kind};
use super::{Runner, Surroundings, magic};
use crate::inventory::Inventory;
use crate::{Event, Role, Task, TaskCx};

/// The run as one task sees it.
#[derive(Clone, Copy)]
pub(super) struct View<'a, 'r> {
    pub(super) runner: &'a Runner<'r>,
    pub(super) frame: &'a Frame,
    pub(super) task: Option<&'a Task>,
    /// The loop's variables, and what earlier turns have set.
    pub(super) locals: Option<&'a Map>,
    pub(super) sight: Sight,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sight {
    All,
    /// What Ansible knows as it loads a playbook: nothing of the host. The name of an import sees this.
    Static,
    /// `hostvars`.
    Host,
}

/// Even under `hash_behaviour = merge`, the layers of one tier hide each other.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tier {
    Include,
    Task,
    /// A layer that shares its tier with no other.
    Own,
}

impl<'r> Runner<'r> {
    pub(super) fn view<'a>(&'a self, frame: &'a Frame, task: Option<&'a Task>) -> View<'a, 'r> {
        View { runner: self, frame, task, locals: None, sight: Sight::All }
    }
}

impl<'a> View<'a, '_> {
    pub(super) fn cx(&self) -> TaskCx<'_> {
        let shared = self.runner.shared;
        let options = &shared.options;
        TaskCx {
            shared,
            around: self,
            task: self.task,
            cancel: &options.cancel,
            check_mode: options.check_mode,
            diff_mode: options.diff_mode,
            no_log: false,
            task_env: Vec::new(),
        }
    }

    /// Visits each layer that is in sight, from the one that wins down to role defaults.
    fn layers<B>(&self, mut visit: impl FnMut(&'a Map, Tier) -> ControlFlow<B>) -> ControlFlow<B> {
        let Runner { shared, host, state, play, .. } = self.runner;
        let (of_play, of_host) = (self.sight != Sight::Host, self.sight != Sight::Static);
        let role = self.frame.roles().next().filter(|_| of_play);

        visit(&shared.options.extra_vars, Tier::Own)?;
        if of_play {
            self.task
                .filter(|task| task.is_dynamic_include())
                .map_or(Continue(()), |task| visit(&task.keywords.vars, Tier::Include))?;
            for frame in self.frame.outwards() {
                if let Kind::Include(params) = &frame.kind {
                    visit(params, Tier::Include)?;
                }
            }
            self.frame.roles().try_for_each(|(run, _)| visit(&run.params, Tier::Own))?;
        }
        if of_host {
            visit(&host.set_facts, Tier::Own)?;
            visit(&host.included_vars, Tier::Own)?;
        }
        if of_play {
            self.task.map_or(Continue(()), |task| visit(&task.keywords.vars, Tier::Task))?;
            let mut blocks = self.frame.outwards().filter(|frame| matches!(frame.kind, Kind::Block));
            blocks.try_for_each(|frame| visit(&frame.keywords.vars, Tier::Task))?;
            if let Some((run, keywords)) = role {
                visit(&keywords.vars, Tier::Own)?;
                visit(&run.role.exported_vars, Tier::Own)?;
                for (outer, keywords) in self.frame.roles().skip(1) {
                    visit(&outer.role.vars, Tier::Own)?;
                    visit(&keywords.vars, Tier::Own)?;
                }
            }
            state.public_roles.iter().rev().try_for_each(|role| visit(&role.exported_vars, Tier::Own))?;
            visit(&state.file_vars, Tier::Own)?;
            visit(&play.keywords.vars, Tier::Own)?;
        }
        if of_host {
            if !shared.plan.config().facts_only_in_namespace {
                visit(&host.facts, Tier::Own)?;
            }
            visit(&state.inventory_vars, Tier::Own)?;
        }
        visit(&shared.options.weak_vars, Tier::Own)?;
        if let Some((run, _)) = role {
            self.frame.roles().try_for_each(|(run, _)| visit(&run.role.defaults, Tier::Own))?;
            visit(&run.role.exported_defaults, Tier::Own)?;
        }
        state
            .public_roles
            .iter()
            .rev()
            .filter(|_| of_play)
            .try_for_each(|role| visit(&role.exported_defaults, Tier::Own))
    }

    fn winner(&self, name: &str) -> Option<&'a Value> {
        let mut weak = None;
        let found = self.layers(|layer, _| match layer.get(name) {
            Some(value) if std::ptr::eq(layer, &self.runner.shared.options.weak_vars) => {
                weak = Some(value);
                Continue(())
            }
            found => found.map_or(Continue(()), Break),
        });
        let is_covered = |default: &Map, weak: &Map| default.keys().all(|key| weak.contains_key(key));
        match (found.break_value(), weak) {
            (Some(Value::Map(default)), Some(Value::Map(fields))) if is_covered(default, fields) => weak,
            (found, _) => found.or(weak),
        }
    }

    /// Under `hash_behaviour = merge`: the maps of this name in all layers, down to the first value that is no map.
    fn merged(&self, name: &str) -> Option<Value> {
        let mut maps = Vec::new();
        let mut last_tier = Tier::Own;
        let other = self.layers(|layer, tier| {
            match layer.get(name).filter(|_| tier == Tier::Own || tier != last_tier) {
                Some(Value::Map(map)) => maps.push(map),
                Some(other) => return Break(other),
                None => return Continue(()),
            }
            last_tier = tier;
            Continue(())
        });
        let mut merged = maps.pop().cloned();
        if let Some(merged) = &mut merged {
            maps.iter().rev().for_each(|map| self.runner.shared.plan.config().combine(merged, map));
        }
        merged.map(Value::from).or_else(|| other.break_value().cloned())
    }

    fn of_host(&self) -> Self {
        Self { locals: None, sight: Sight::Host, ..*self }
    }
}

impl Surroundings for View<'_, '_> {
    fn variable(&self, name: &str) -> Option<Value> {
        if let Some(value) = self.locals.and_then(|locals| locals.get(name)).cloned().or_else(|| self.magic(name)) {
            return Some(value);
        }
        let found = match self.runner.shared.plan.config().merge_maps {
            true => self.merged(name),
            false => self.winner(name).cloned(),
        };
        found.or_else(|| self.connection_default(name))
    }

    fn variable_names(&self) -> Vec<Text> {
        let mut layers = Vec::from_iter(self.locals);
        let _ = self.layers::<()>(|layer, _| {
            layers.push(layer);
            Continue(())
        });
        let written = layers.iter().rev().flat_map(|layer| layer.keys()).filter_map(Value::as_text).cloned();
        let magic =
            magic::names().filter(|name| *name == "playbook_dir" || self.variable(name).is_some()).map(Text::from);
        let mut seen = HashSet::with_hasher(foldhash::fast::FixedState::default());
        written.chain(magic).filter(|name| seen.insert(name.clone())).collect()
    }

    fn host_variable(&self, name: &str) -> Option<Value> {
        self.of_host().variable(name)
    }

    fn host_variable_names(&self) -> Vec<Text> {
        self.of_host().variable_names()
    }

    fn inventory(&self) -> &Inventory {
        &self.runner.host.inventory
    }

    fn work_dir(&self) -> &Path {
        self.runner.shared.options.work_dir.as_deref().unwrap_or(&self.runner.play.place.playbook_dir)
    }

    fn search_path(&self) -> Vec<PathBuf> {
        let roles = self.frame.roles().map(|(run, _)| &*run.role);
        self.task.map_or_else(|| vec![self.work_dir().to_owned()], |task| task.search_path(roles, self.work_dir()))
    }

    fn role(&self) -> Option<&Role> {
        self.frame.role().map(|run| &*run.role)
    }

    fn emit(&self, event: &Event<'_>) {
        self.runner.emit(event);
    }

    fn waits(&self) -> Option<&Cell<usize>> {
        Some(&self.runner.waits)
    }
}
