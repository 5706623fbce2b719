//! Notifying handlers, and running those that were notified.

use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::Arc;

use value::{Diagnostic, Span, Text};

use super::frame::{Frame, Kind};
use super::{Flow, Runner, Stop};
use crate::plan::{Imported, Step, Steps};
use crate::{Action, Task};

#[derive(Default)]
pub(super) struct Handlers {
    /// In the order in which they run.
    defined: Vec<Handler>,
    /// Matched to handlers only at a flush, since a later include may bring a handler of the same name.
    notifications: Vec<Text>,
    is_flushing: bool,
}

struct Handler {
    task: Arc<Task>,
    frame: Rc<Frame>,
    /// Of handlers with one name, the first of the last list wins.
    list: usize,
    is_notified: bool,
}

impl Runner<'_> {
    pub(super) fn add_handlers(&mut self, steps: &Steps, frame: &Rc<Frame>) -> Flow {
        self.add_to_list(steps, frame, self.state.handlers.defined.len())
    }

    fn add_to_list(&mut self, steps: &Steps, frame: &Rc<Frame>, list: usize) -> Flow {
        for step in steps.list.iter() {
            match step {
                Step::Block(block) => {
                    self.add_handlers(&block.body, &frame.enter(Kind::Block, &block.keywords, &block.span)?)?
                }
                Step::Task(task) if matches!(task.action, Action::ImportTasks) => {
                    if let Imported::Tasks(steps) = self.imported(task, frame)? {
                        self.add_to_list(&steps, &frame.enter(Kind::Block, &task.keywords, task.span())?, list)?;
                    }
                }
                Step::Task(task) => {
                    self.state.handlers.defined.push(Handler {
                        task: task.clone(),
                        frame: frame.clone(),
                        list,
                        is_notified: false,
                    });
                }
            }
        }
        Ok(())
    }

    pub(super) fn notify(&mut self, name: &Text, at: &Span) -> Flow {
        if self.state.handlers.notifications.contains(name) {
            return Ok(());
        }
        let listeners = self.listeners(name);
        if listeners.is_empty() {
            return self.missing_handler(name, at);
        }
        let handlers = &mut self.state.handlers;
        if handlers.is_flushing {
            listeners.into_iter().for_each(|index| handlers.defined[index].is_notified = true);
        } else {
            handlers.notifications.push(name.clone());
        }
        Ok(())
    }

    fn missing_handler(&self, name: &str, at: &Span) -> Flow {
        let message = format!(
            "The requested handler '{name}' was not found in either the main handlers list nor in the listening handlers list"
        );
        if self.shared.plan.config().allow_missing_handler {
            self.warn(Diagnostic::warning(message).at(at));
            return Ok(());
        }
        let error = Diagnostic::error(message).at(at);
        let known = self.state.handlers.defined.iter().filter_map(|handler| self.handler_name(handler));
        Err(Stop::abort(match value::nearest(name, known) {
            Some(nearest) => error.hint(format!("did you mean `{nearest}`?")),
            None => error,
        }))
    }

    fn handler_name(&self, handler: &Handler) -> Option<Text> {
        let view = self.view(&handler.frame, Some(&handler.task));
        view.cx().templar().template(handler.task.name.as_ref()?).ok().map(|name| name.to_text())
    }

    /// The handler of that name, and those that listen to it.
    fn listeners(&self, topic: &str) -> Vec<usize> {
        let defined = &self.state.handlers.defined;
        let mut named: Vec<_> = defined.iter().map(|handler| self.handler_name(handler)).enumerate().collect();
        named.sort_by_key(|(index, _)| Reverse(defined[*index].list));
        let answers = |(index, name): &&(usize, Option<Text>)| {
            let Some(name) = name else { return false };
            let prefix = topic.strip_suffix(name.as_str()).and_then(|rest| rest.strip_suffix(" : "));
            let role = defined[*index].frame.role().map(|run| &run.role);
            name == topic
                || prefix.zip(role).is_some_and(|(prefix, role)| role.name == prefix || role.full_name == prefix)
        };
        let mut found: Vec<_> = named.iter().find(answers).map(|(index, _)| *index).into_iter().collect();
        let mut seen = Vec::new();
        for (index, name) in
            named.iter().filter(|(index, _)| defined[*index].task.listen.iter().any(|heard| *heard == topic))
        {
            if name.is_none() || !seen.contains(&name) {
                seen.push(name);
                found.push(*index);
            }
        }
        found
    }

    pub(super) fn flush_handlers(&mut self) -> Flow {
        for topic in std::mem::take(&mut self.state.handlers.notifications) {
            for index in self.listeners(&topic) {
                self.state.handlers.defined[index].is_notified = true;
            }
        }
        self.state.handlers.is_flushing = true;
        let flow = (0..self.state.handlers.defined.len()).try_for_each(|index| {
            let handler = &mut self.state.handlers.defined[index];
            if !std::mem::take(&mut handler.is_notified) {
                return Ok(());
            }
            let (task, frame) = (handler.task.clone(), handler.frame.clone());
            self.step_task(&task, &frame)
        });
        self.state.handlers.is_flushing = false;
        flow
    }
}
