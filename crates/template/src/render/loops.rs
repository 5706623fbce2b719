//! `for`, and the `loop` variable.

use std::sync::Arc;

use parking_lot::Mutex;
use value::Value;

use super::Render;
use super::output::Output;
use super::statements::Flow;
use crate::objects::{Home, SpecialKind};
use crate::plugin::Args;
use crate::syntax::ast::{For, LoopFilter};
use crate::{Error, Result, operations};

/// A loop under way. Its `if` is applied as late as possible, since the body may change what the test reads.
pub(crate) struct Loop {
    definition: Arc<For>,
    home: Home,
    depth: usize,
    /// A list. As in Python, the loop sees what its body adds to it or removes.
    source: Value,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    index: usize,
    /// How many of the source's items have been tested, and those that passed.
    tested: usize,
    passed: Vec<Value>,
    last_changed: Option<Vec<Value>>,
}

impl Loop {
    pub(super) fn call_method(&self, name: &str, args: Args<'_>) -> Result<Value> {
        args.keywords([])?;
        let (mut progress, given) = (self.progress.lock(), args.positional);
        if name == "changed" {
            // An object might be this very loop, which must not come to hold itself.
            let given: Vec<_> =
                given.iter().map(|item| if item.has_objects() { item.repr().into() } else { item.clone() }).collect();
            return Ok((progress.last_changed.replace(given.clone()) != Some(given)).into());
        }
        let turn = progress.index.checked_rem(given.len());
        turn.map(|turn| given[turn].clone()).ok_or_else(|| Error::new("no items for cycling given"))
    }
}

impl Render<'_> {
    pub(super) fn for_statement(&mut self, definition: &Arc<For>, out: &mut Output) -> Result<Flow> {
        let items = self.eval(&definition.items)?;
        let source = self.items_of(items).map_err(|error| self.locate(error, definition.items.at))?;
        if !definition.recursive {
            return self.run_loop(definition, source, 0, out);
        }
        let result = self.recursive_loop(definition, source, 0)?;
        out.push(result).map(|()| Flow::Onward)
    }

    fn items_of(&mut self, items: Value) -> Result<Value> {
        if matches!(items, Value::List(_)) {
            return Ok(items);
        }
        let items = if super::calls::is_variables(&items) { self.settle(items)? } else { self.latest(items) };
        operations::iterate(&items).map(Value::List)
    }

    /// `loop(items)`.
    pub(super) fn recurse(&mut self, state: &Loop, args: Args<'_>) -> Result<Value> {
        if !state.definition.recursive {
            return Err(Error::new("The loop must have the 'recursive' marker to be called recursively."));
        }
        let [items] = args.bind(["iterable"])?;
        let source = self.items_of(items.required()?.clone())?;
        self.within(self.instance_at(state.home)?, |render| {
            render.recursive_loop(&state.definition, source, state.depth + 1)
        })
    }

    fn recursive_loop(&mut self, definition: &Arc<For>, source: Value, depth: usize) -> Result<Value> {
        let mut output = Output::default();
        self.reentering(&definition.slots, |render| render.run_loop(definition, source, depth, &mut output))?;
        self.captured_value(output)
    }

    fn run_loop(&mut self, definition: &Arc<For>, source: Value, depth: usize, out: &mut Output) -> Result<Flow> {
        let held = source.clone();
        let state = Loop {
            definition: definition.clone(),
            home: self.home(self.current),
            depth,
            source,
            progress: Mutex::default(),
        };
        let object = SpecialKind::Loop(state).holding(&held)?;
        let Some(SpecialKind::Loop(state)) = SpecialKind::of(&object) else { return Ok(Flow::Onward) };
        if let Some(slot) = self.implicit(definition.scope.frame, "loop") {
            self.store(slot, object.clone());
        }
        if let Some(filter) = &definition.filter {
            self.enter(filter.frame)?;
        }
        // Jinja counts only the turns that reach the end of the body.
        let mut completed = false;
        for index in 0.. {
            let Some(item) = self.loop_item(state, index)? else { break };
            self.spend(1)?;
            state.progress.lock().index = index;
            self.assign(&definition.target, item)?;
            match self.scope(&definition.scope, out)? {
                Flow::Break => break,
                Flow::Continue => {}
                Flow::Onward => completed = true,
            }
        }
        match &definition.otherwise {
            Some(otherwise) if !completed => self.scope(otherwise, out),
            _ => Ok(Flow::Onward),
        }
    }

    /// The item at `index` among those that pass the loop's `if`.
    fn loop_item(&mut self, state: &Loop, index: usize) -> Result<Option<Value>> {
        let Some(filter) = &state.definition.filter else { return Ok(self.source_of(state).get(index).cloned()) };
        loop {
            let item = {
                let mut progress = state.progress.lock();
                if let Some(item) = progress.passed.get(index) {
                    return Ok(Some(item.clone()));
                }
                let Some(item) = self.source_of(state).get(progress.tested) else { return Ok(None) };
                progress.tested += 1;
                item.clone()
            };
            if self.within(self.instance_at(state.home)?, |render| render.passes(filter, &item))? {
                state.progress.lock().passed.push(item);
            }
        }
    }

    fn source_of<'a>(&'a self, state: &'a Loop) -> &'a [Value] {
        self.content_of(&state.source).unwrap_or(&state.source).items()
    }

    fn passes(&mut self, filter: &LoopFilter, item: &Value) -> Result<bool> {
        self.assign(&filter.target, item.clone())?;
        self.test(&filter.test)
    }

    fn loop_length(&mut self, state: &Loop) -> Result<usize> {
        self.loop_item(state, usize::MAX)?;
        Ok(if state.definition.filter.is_some() {
            state.progress.lock().passed.len()
        } else {
            self.source_of(state).len()
        })
    }

    pub(super) fn loop_attribute(&mut self, state: &Loop, name: &str) -> Result<Option<Value>> {
        let index = state.progress.lock().index;
        Ok(Some(match name {
            "index" => (index + 1).into(),
            "index0" => index.into(),
            "first" => (index == 0).into(),
            "last" => self.loop_item(state, index + 1)?.is_none().into(),
            "length" => self.loop_length(state)?.into(),
            "revindex" => self.loop_length(state)?.saturating_sub(index).into(),
            "revindex0" => self.loop_length(state)?.saturating_sub(index + 1).into(),
            "depth" => (state.depth + 1).into(),
            "depth0" => state.depth.into(),
            "previtem" if index == 0 => self.undefined("there is no previous item".to_owned()),
            "previtem" => self.loop_item(state, index - 1)?.unwrap_or_default(),
            "nextitem" => match self.loop_item(state, index + 1)? {
                Some(item) => item,
                None => self.undefined("there is no next item".to_owned()),
            },
            _ => return Ok(None),
        }))
    }
}
