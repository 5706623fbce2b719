//! Imports, which are part of the play from its start, and includes, which are tasks that bring more tasks.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use value::{Map, Value};

use super::frame::{Frame, Kind, RoleRun};
use super::task::Done;
use super::variables::{Sight, View};
use super::{Flow, Runner, Stop};
use crate::load::{LoadError, Loader, naming_args};
use crate::plan::{Imported, Keywords, Step, Steps};
use crate::{Action, Event, Failure, Role, Task, TaskInfo, to_bool};

/// What one turn of an include asks for.
pub(super) struct Request {
    /// Templated, without `apply`.
    pub(super) args: Value,
    pub(super) loop_vars: Map,
    pub(super) label: Option<Value>,
}

impl View<'_, '_> {
    pub(super) fn include_args(&self, task: &Task) -> Result<Value, Failure> {
        let mut args = task.args.to_value();
        if task.apply.is_some() {
            args.make_map().remove("apply");
        }
        let args = template::remove_omit(&self.cx().templar().template(&args)?);
        if matches!(task.action, Action::IncludeTasks) && !args["_raw_params"].is_truthy() {
            return Err(Failure::new("No include file was specified to the include"));
        }
        Ok(args)
    }
}

impl Runner<'_> {
    pub(super) fn imported(&self, task: &Task, frame: &Frame) -> Result<Imported, Stop> {
        if let Some(imported) = &task.imported {
            return Ok(imported.clone());
        }
        let view = View { sight: Sight::Static, ..self.view(frame, Some(task)) };
        let args = view.cx().templar().template(&naming_args(task)).map_err(|error| {
            Stop::invalid(error.diagnostic().note("an import sees no facts and no inventory; an include does"))
        })?;
        Ok(Loader::new(self.shared.plan.library()).named_by(task, &template::remove_omit(&args))?)
    }

    pub(super) fn import(&mut self, task: &Task, frame: &Rc<Frame>) -> Flow {
        let imported = self.imported(task, frame)?;
        if task.imported.is_none() {
            self.announce_import(task, &imported, frame)?;
        }
        let inner = frame.enter(Kind::Block, &task.keywords, task.span())?;
        match imported {
            Imported::Tasks(steps) => self.steps(&steps, &inner),
            Imported::Role(role) => {
                let args = self
                    .view(frame, Some(task))
                    .cx()
                    .templar()
                    .template_lenient(&task.args.value)
                    .map_err(Stop::invalid)?;
                self.included_role(&enter_role(&inner, task, role, &task.keywords.vars)?, &args)
            }
        }
    }

    /// Makes known the variables and handlers of the roles that `steps` import.
    pub(super) fn announce_imports(&mut self, steps: &Steps, frame: &Rc<Frame>) -> Flow {
        steps.list.iter().filter(|_| steps.imports_roles).try_for_each(|step| match step {
            Step::Task(task) => {
                task.imported.iter().try_for_each(|imported| self.announce_import(task, imported, frame))
            }
            Step::Block(block) => {
                let inner = frame.enter(Kind::Block, &block.keywords, &block.span)?;
                block.sections().into_iter().try_for_each(|steps| self.announce_imports(steps, &inner))
            }
        })
    }

    fn announce_import(&mut self, task: &Task, imported: &Imported, frame: &Rc<Frame>) -> Flow {
        let is_public = to_bool(&task.args.value["public"]).unwrap_or(!self.shared.plan.config().private_role_vars);
        let inner = frame.enter(Kind::Block, &task.keywords, task.span())?;
        match imported {
            Imported::Tasks(steps) => self.announce_imports(steps, &inner),
            Imported::Role(role) => {
                self.announce_role(&enter_role(&inner, task, role.clone(), &task.keywords.vars)?, is_public)
            }
        }
    }

    /// Loads what every turn of an include asked for, and only then runs it.
    pub(super) fn include(
        &mut self,
        info: &TaskInfo<'_>,
        frame: &Rc<Frame>,
        requests: Vec<Request>,
        no_log: bool,
    ) -> Flow {
        let (task, secrets) = (info.task, &self.shared.options.secrets);
        let (mut loaded, mut flow) = (Vec::new(), Ok(()));
        for Request { args, loop_vars, label } in requests {
            let imported = match Loader::new(self.shared.plan.library()).named_by(task, &args) {
                Ok(imported) => imported,
                // As in Ansible, this counts as failed even where it is rescued, and cannot be ignored.
                Err(LoadError::Missing(cause)) => {
                    let mut done = Done::from(Failure::from(cause.clone()).with("reason", &cause.message));
                    done.no_log = no_log;
                    self.report.stats.failed += 1;
                    done.explain(task);
                    flow = self.fail(info, &done, Instant::now());
                    continue;
                }
                Err(invalid) => return Err(invalid.into()),
            };
            let mut params = task.keywords.vars.clone();
            params.extend(loop_vars);
            let mut inner = frame.enter(Kind::Include(params.clone()), &task.keywords, task.span())?;
            if let Some(apply) = &task.apply {
                inner = inner.enter(Kind::Block, apply, task.span())?;
            }
            let what = match &imported {
                Imported::Tasks(steps) => {
                    self.announce_imports(steps, &inner)?;
                    steps.file.clone()
                }
                Imported::Role(role) => {
                    inner = enter_role(&inner, task, role.clone(), &params)?;
                    self.announce_role(&inner, to_bool(&args["public"]) == Some(true))?;
                    role.full_name.clone()
                }
            };
            self.report.stats.ok += 1;
            let label = label.filter(|_| !no_log);
            self.emit(&Event::Included {
                what: &secrets.mask(&what),
                item: label.map(|label| secrets.redact(&label)).as_ref(),
            });
            loaded.push((imported, inner, args));
        }
        flow?;
        loaded.iter().try_for_each(|(imported, inner, args)| match imported {
            Imported::Tasks(steps) => self.steps(steps, inner),
            Imported::Role(_) => self.included_role(inner, args),
        })
    }

    fn included_role(&mut self, frame: &Rc<Frame>, args: &Value) -> Flow {
        let is_on = |option| to_bool(&args[option]) != Some(false);
        self.role(frame, Some(is_on("allow_duplicates")), is_on("rolespec_validate"))
    }
}

fn enter_role(frame: &Rc<Frame>, task: &Task, role: Arc<Role>, vars: &Map) -> Result<Rc<Frame>, Stop> {
    let run = RoleRun::new(role, Map::new(), true);
    frame.enter(Kind::Role(run), &Arc::new(Keywords { vars: vars.clone(), ..Keywords::default() }), task.span())
}
