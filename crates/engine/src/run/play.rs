//! One play, from its variables to its last handlers.

use std::rc::Rc;
use std::sync::Arc;

use value::{Diagnostic, Map, Text, Value};

use super::frame::Frame;
use super::handlers::Handlers;
use super::variables::{Sight, View};
use super::{Flow, Runner, Stop};
use crate::inventory::LOCALHOST;
use crate::load::Loader;
use crate::plan::{EntryPoints, Play};
use crate::{Event, Gathering, Role};

/// What lasts for one play.
#[derive(Default)]
pub(super) struct PlayState {
    pub(super) name: Text,
    pub(super) inventory_vars: Map,
    /// From `vars_files`.
    pub(super) file_vars: Map,
    /// Each role that the play names, imports or has included.
    pub(super) roles: Vec<Arc<Role>>,
    /// Those whose variables all tasks see. The last wins.
    pub(super) public_roles: Vec<Arc<Role>>,
    /// The frames of the roles that have run to their end.
    pub(super) completed_roles: Vec<Rc<Frame>>,
    pub(super) handlers: Handlers,
    /// How many blocks around the task have a `rescue` that its failure would reach.
    pub(super) rescuers: usize,
}

impl<'r> Runner<'r> {
    pub(super) fn play(&mut self, play: &'r Play) -> Flow {
        self.play = play;
        self.state = PlayState::default();
        self.refresh_inventory_vars();
        let frame = Frame::of_play(&play.keywords);
        self.read_vars_files(&frame, false)?;
        if !self.starts(&frame)? {
            return Ok(());
        }
        match self.sections(&frame) {
            Err(Stop::EndPlay) if !self.host.has_failed => Ok(()),
            flow => flow,
        }
    }

    pub(super) fn refresh_inventory_vars(&mut self) {
        self.state.inventory_vars = self.host.inventory.variables(&self.play.vars_dir, self.shared.plan.config());
    }

    /// Announces the play, and tells whether it is for localhost.
    fn starts(&mut self, frame: &Frame) -> Result<bool, Stop> {
        let (play, view) = (self.play, View { sight: Sight::Static, ..self.view(frame, None) });
        let cx = view.cx();
        let pattern = cx.templar().template(&play.hosts.value).map_err(Stop::invalid)?;
        let name = match (&play.name, pattern.as_list()) {
            (Some(name), _) => cx.templar().template_lenient(name).unwrap_or_else(|_| name.clone()).to_text(),
            (None, Some(patterns)) => patterns.iter().map(Value::to_string).collect::<Vec<_>>().join(",").into(),
            (None, None) => pattern.to_text(),
        };
        self.emit(&Event::PlayStart { name: &self.shared.options.secrets.mask(&name) });
        self.state.name = name;
        if pattern == LOCALHOST {
            return Ok(true);
        }
        let hosts = self.host.inventory.select(&pattern);
        if let Some(other) = hosts.iter().find(|host| *host != LOCALHOST) {
            let error = Diagnostic::error(format!(
                "rolecall runs tasks only on localhost, but this play is also for `{other}`"
            ));
            return Err(Stop::abort(error.at(&play.hosts.span).hint("to run a command in a Pod, use `k8s_exec`")));
        }
        if hosts.is_empty() {
            self.emit(&Event::NoHostsMatched);
        }
        Ok(!hosts.is_empty())
    }

    fn sections(&mut self, frame: &Rc<Frame>) -> Flow {
        let play = self.play;
        let roles = self.announce_play(frame)?;
        self.gather_facts(frame)?;
        let force = self.view(frame, None).own_flag(play.force_handlers.as_ref()).map_err(Stop::invalid)?;
        let force = force.unwrap_or(self.shared.options.force_handlers || self.shared.plan.config().force_handlers);
        for (roles, steps) in [(&[][..], &play.pre_tasks), (&roles[..], &play.tasks), (&[][..], &play.post_tasks)] {
            let flow =
                roles.iter().try_for_each(|role| self.role(role, None, true)).and_then(|()| self.steps(steps, frame));
            if flow.is_ok() || force && matches!(flow, Err(Stop::Failed)) {
                self.flush_handlers()?;
            }
            flow?;
        }
        Ok(())
    }

    /// Makes known the variables and handlers of all that the play names or imports. Gives the frames of its `roles`.
    fn announce_play(&mut self, frame: &Rc<Frame>) -> Result<Vec<Rc<Frame>>, Stop> {
        let (play, mut frames) = (self.play, Vec::new());
        for used in &play.roles {
            let role = match &used.role {
                Some(role) => role.clone(),
                None => {
                    let view = View { sight: Sight::Static, ..self.view(frame, None) };
                    let name = view.cx().templar().template(&used.name.value).map_err(Stop::abort)?.to_text();
                    let role = Loader::new(self.shared.plan.library()).role(&name, &play.place, EntryPoints::default());
                    role.map_err(|error| error.at(&used.name.span))?
                }
            };
            self.list_role(&role, !self.shared.plan.config().private_role_vars);
            frames.push(super::roles::enter_use(frame, used, role)?);
        }
        frames.iter().try_for_each(|inner| self.add_role_handlers(inner))?;
        self.add_handlers(&play.handlers, frame)?;
        // Only now, since an imported role's variables and handlers win over all of those.
        frames.iter().try_for_each(|inner| self.announce_role_imports(inner))?;
        [&play.pre_tasks, &play.post_tasks, &play.tasks]
            .into_iter()
            .try_for_each(|steps| self.announce_imports(steps, frame))?;
        Ok(frames)
    }

    fn gather_facts(&mut self, frame: &Rc<Frame>) -> Flow {
        let asked = self.view(frame, None).own_flag(self.play.gather_facts.as_ref()).map_err(Stop::invalid)?;
        let wanted = match self.shared.plan.config().gathering {
            Gathering::Implicit => asked != Some(false),
            Gathering::Explicit => asked == Some(true),
            Gathering::Smart => asked != Some(false) && !self.host.has_gathered,
        };
        if let Some(task) = self.play.gathering_task.as_ref().filter(|_| wanted) {
            self.step_task(task, frame)?;
            self.host.has_gathered = true;
        }
        self.read_vars_files(frame, true)
    }

    /// A name may use facts, so the files are read again once those are gathered.
    fn read_vars_files(&mut self, frame: &Frame, is_final: bool) -> Flow {
        let (play, plan) = (self.play, &self.shared.plan);
        self.state.file_vars = Map::new();
        for entry in &play.vars_files {
            let mut found = None;
            for choice in entry.as_list().unwrap_or(std::slice::from_ref(entry)) {
                let name = match self.view(frame, None).cx().templar().template(&choice.value) {
                    Err(error) if error.is_undefined() => break,
                    name => name.map_err(Stop::abort)?,
                };
                found = plan.library().vars_file(play, &name.to_text()).map_err(|error| error.at(&choice.span))?;
                if found.is_some() {
                    break;
                }
            }
            match found {
                Some(variables) => plan.config().combine(&mut self.state.file_vars, &variables),
                None if is_final => {
                    self.warn(Diagnostic::warning("this entry of `vars_files` names no file").at(&entry.span))
                }
                None => {}
            }
        }
        Ok(())
    }
}
