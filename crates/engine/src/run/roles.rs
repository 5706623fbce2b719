//! Running a role, after its dependencies and no more often than Ansible would.

use std::rc::Rc;
use std::sync::Arc;

use value::Map;

use super::frame::{Frame, Kind, RoleRun};
use super::{Flow, Runner, Stop};
use crate::Role;
use crate::plan::RoleUse;

pub(super) fn enter_use(frame: &Rc<Frame>, used: &RoleUse, role: Arc<Role>) -> Result<Rc<Frame>, Stop> {
    let run = RoleRun::new(role, used.params.clone(), false);
    frame.enter(Kind::Role(run), &used.keywords, &used.name.span)
}

impl Runner<'_> {
    /// Makes known the handlers of the role in `frame`, and its variables if they are public.
    pub(super) fn announce_role(&mut self, frame: &Rc<Frame>, is_public: bool) -> Flow {
        let Some(RoleRun { role, .. }) = frame.role() else { return Ok(()) };
        self.announce_role_imports(frame)?;
        self.add_role_handlers(frame)?;
        self.list_role(role, is_public);
        Ok(())
    }

    /// Of the public roles, the one that is listed last wins.
    pub(super) fn list_role(&mut self, role: &Arc<Role>, is_public: bool) {
        self.state.roles.push(role.clone());
        if is_public {
            self.state.public_roles.retain(|known| !Arc::ptr_eq(known, role));
            self.state.public_roles.push(role.clone());
        }
    }

    /// Makes known what the role in `frame` and its dependencies import.
    pub(super) fn announce_role_imports(&mut self, frame: &Rc<Frame>) -> Flow {
        self.dependencies_first(frame, |runner, role, frame| runner.announce_imports(&role.tasks, frame))
    }

    pub(super) fn add_role_handlers(&mut self, frame: &Rc<Frame>) -> Flow {
        self.dependencies_first(frame, |runner, role, frame| runner.add_handlers(&role.handlers, frame))
    }

    fn dependencies_first(&mut self, frame: &Rc<Frame>, visit: fn(&mut Self, &Role, &Rc<Frame>) -> Flow) -> Flow {
        let Some(RoleRun { role, .. }) = frame.role() else { return Ok(()) };
        for (used, dependency) in dependencies(role) {
            self.dependencies_first(&enter_use(frame, used, dependency.clone())?, visit)?;
        }
        visit(self, role, frame)
    }

    /// Runs the role in `frame`. `allow_duplicates` takes the place of the role's own setting.
    pub(super) fn role(&mut self, frame: &Rc<Frame>, allow_duplicates: Option<bool>, validate: bool) -> Flow {
        let Some(run) = frame.role() else { return Ok(()) };
        for (used, dependency) in dependencies(&run.role) {
            self.role(&enter_use(frame, used, dependency.clone())?, None, true)?;
        }
        let may_repeat = allow_duplicates.unwrap_or(run.role.allow_duplicates);
        run.is_repeat.set(!may_repeat && self.state.completed_roles.iter().any(|earlier| is_same_use(earlier, frame)));
        if run.is_repeat.get() && !run.role.tasks.imports_roles {
            return Ok(());
        }
        let validation =
            run.role.validation.iter().filter(|_| validate).try_for_each(|task| self.step_task(task, frame));
        match validation.and_then(|()| self.steps(&run.role.tasks, frame)) {
            Ok(()) | Err(Stop::EndRole) => {
                self.state.completed_roles.extend(run.has_worked.get().then(|| frame.clone()))
            }
            stopped => return stopped,
        }
        Ok(())
    }
}

fn dependencies(role: &Role) -> impl Iterator<Item = (&RoleUse, &Arc<Role>)> {
    role.dependencies.iter().filter_map(|used| Some((used, used.role.as_ref()?)))
}

fn is_same_use(first: &Frame, second: &Frame) -> bool {
    fn identity(frame: &Frame) -> Option<impl PartialEq> {
        let (RoleRun { role, params, is_included, .. }, keywords) = frame.roles().next()?;
        let variables: [&Map; 2] = [params, &keywords.vars];
        Some((&role.path, &role.name, &role.entry_points, is_included, variables, &keywords.when, &keywords.tags))
    }
    identity(first) == identity(second)
}
