//! Lists of steps, blocks, and `meta`.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use value::{Diagnostic, Map};

use super::frame::{Frame, Kind};
use super::task::Done;
use super::{Flow, Runner, Stop};
use crate::plan::{Block, Step, Steps};
use crate::{Action, Event, Status, Task};

const META_ACTIONS: [&str; 10] = [
    "clear_facts",
    "clear_host_errors",
    "end_batch",
    "end_host",
    "end_play",
    "end_role",
    "flush_handlers",
    "noop",
    "refresh_inventory",
    "reset_connection",
];

impl Runner<'_> {
    pub(super) fn steps(&mut self, steps: &Steps, frame: &Rc<Frame>) -> Flow {
        steps.list.iter().try_for_each(|step| match step {
            Step::Task(task) => self.step_task(task, frame),
            Step::Block(block) => self.block(block, frame),
        })
    }

    pub(super) fn step_task(&mut self, task: &Arc<Task>, frame: &Rc<Frame>) -> Flow {
        self.check_cancelled()?;
        match task.action {
            Action::ImportTasks | Action::ImportRole => self.import(task, frame),
            _ if !self.is_selected(task, frame)? => Ok(()),
            Action::Meta => self.meta(task, frame),
            _ => self.task(task, frame),
        }
    }

    fn is_selected(&self, task: &Task, frame: &Frame) -> Result<bool, Stop> {
        let is_repeat = || frame.role().is_some_and(|run| run.is_repeat.get());
        Ok(task.place.in_handlers || !is_repeat() && self.view(frame, Some(task)).is_selected().map_err(Stop::abort)?)
    }

    fn block(&mut self, block: &Block, frame: &Rc<Frame>) -> Flow {
        let frame = &frame.enter(Kind::Block, &block.keywords, &block.span)?;
        let rescues = self.selects_any(&block.rescue, frame)?;
        self.state.rescuers += usize::from(rescues);
        let mut flow = self.steps(&block.body, frame);
        self.state.rescuers -= usize::from(rescues);
        if rescues && matches!(flow, Err(Stop::Failed)) {
            flow = self.steps(&block.rescue, frame);
        }
        if matches!(flow, Ok(()) | Err(Stop::Failed)) {
            self.steps(&block.always, frame)?;
        }
        let was_cleared = matches!(flow, Err(Stop::Failed)) && self.state.rescuers == 0 && !self.host.has_failed;
        if was_cleared { Ok(()) } else { flow }
    }

    /// A `rescue` whose tasks are all left out by tags rescues nothing.
    fn selects_any(&self, steps: &Steps, frame: &Rc<Frame>) -> Result<bool, Stop> {
        for step in steps.list.iter() {
            let selected = match step {
                Step::Task(task) => {
                    matches!(task.action, Action::ImportTasks | Action::ImportRole) || self.is_selected(task, frame)?
                }
                Step::Block(block) => {
                    let inner = frame.enter(Kind::Block, &block.keywords, &block.span)?;
                    block
                        .sections()
                        .iter()
                        .try_fold(false, |any, steps| Ok::<_, Stop>(any || self.selects_any(steps, &inner)?))?
                }
            };
            if selected {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn meta(&mut self, task: &Arc<Task>, frame: &Rc<Frame>) -> Flow {
        let (view, started) = (self.view(frame, Some(task)), Instant::now());
        let name = view.task_name(task);
        let info = self.info(task, frame, &name);
        self.emit(&Event::TaskStart(&info));
        let action = task.args.value["_raw_params"].to_text();
        if !META_ACTIONS.contains(&&*action) {
            let error = Diagnostic::error(format!("invalid meta action requested: {action}")).at(&task.args.span);
            return Err(Stop::abort(error.hint(format!("the actions are {}", META_ACTIONS.join(", ")))));
        }
        let is_unconditional = matches!(&*action, "noop" | "refresh_inventory" | "reset_connection");
        let holds = is_unconditional || view.false_condition(&view.cx()).map_err(Stop::abort)?.is_none();
        let done = Done::new(Map::new().with("changed", false).with("msg", &action));
        self.emit(&Event::TaskEnd(&done.told(&info, if holds { Status::Ok } else { Status::Skipped }, started)));
        match &*action {
            _ if !holds => {}
            "end_batch" | "end_host" | "end_play" => return Err(Stop::EndPlay),
            "end_role" => return Err(Stop::EndRole),
            "flush_handlers" if task.place.in_handlers => {
                return Err(Stop::abort(
                    Diagnostic::error("flush_handlers cannot be used as a handler").at(task.span()),
                ));
            }
            "flush_handlers" => return self.flush_handlers(),
            "clear_facts" => (self.host.facts, self.host.has_gathered) = Default::default(),
            "clear_host_errors" => (self.host.has_failed, self.report.failures) = Default::default(),
            _ => {}
        }
        Ok(())
    }
}
