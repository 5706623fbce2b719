//! Gives each name a slot, by Jinja's scoping rules.

use std::collections::HashMap;

use value::Text;

use super::ast::{At, Frame, FrameId, Init, ROOT, Slot, Symbol};

pub(super) struct Scopes {
    frames: Vec<Frame>,
    index: HashMap<(FrameId, Text), usize>,
    pub(super) current: FrameId,
    /// Whether the statement being read is inside an `if` of the current frame.
    pub(super) conditional: bool,
    pub(super) slots: usize,
}

/// What [`Scopes::leave`] goes back to.
pub(super) struct Outer(FrameId, bool);

impl Scopes {
    pub(super) fn new() -> Self {
        Self { frames: vec![Frame::default()], index: HashMap::new(), current: ROOT, conditional: false, slots: 0 }
    }

    pub(super) fn enter(&mut self) -> Outer {
        self.enter_below(Some(self.current))
    }

    /// Enters a frame that sees no enclosing one, as a `block` does.
    pub(super) fn enter_isolated(&mut self) -> Outer {
        self.enter_below(None)
    }

    fn enter_below(&mut self, parent: Option<FrameId>) -> Outer {
        let outer = Outer(self.current, self.conditional);
        self.frames.push(Frame { parent, symbols: Vec::new() });
        (self.current, self.conditional) = (self.frames.len() - 1, false);
        outer
    }

    /// Leaves the current frame and returns it.
    pub(super) fn leave(&mut self, outer: Outer) -> FrameId {
        self.conditional = outer.1;
        std::mem::replace(&mut self.current, outer.0)
    }

    pub(super) fn load(&mut self, name: &Text, at: At) -> Slot {
        let symbol = self.symbol(name, Init::Resolve, at);
        symbol.read = true;
        symbol.slot
    }

    pub(super) fn store(&mut self, name: &Text, at: At) -> Slot {
        // A branch may not run, and then the variable from outside shows through.
        let symbol = self.symbol(name, if self.conditional { Init::Resolve } else { Init::Unset }, at);
        symbol.stored = true;
        symbol.slot
    }

    pub(super) fn parameter(&mut self, name: &Text, at: At) -> Slot {
        let symbol = self.symbol(name, Init::Parameter, at);
        (symbol.init, symbol.stored) = (Init::Parameter, true);
        symbol.slot
    }

    /// Whether a `set` that has been read so far gives `name` its value here.
    pub(super) fn is_assigned(&self, name: &Text) -> bool {
        let frames = std::iter::successors(Some(self.current), |&id| self.frames[id].parent);
        let mut symbols = frames.filter_map(|id| Some(&self.frames[id].symbols[*self.index.get(&(id, name.clone()))?]));
        symbols.any(|symbol| symbol.stored && symbol.init != Init::Parameter)
    }

    pub(super) fn implicit(&mut self, name: &str) {
        self.symbol(&Text::from(name), Init::Implicit, At::default());
    }

    fn symbol(&mut self, name: &Text, init: Init, at: At) -> &mut Symbol {
        let symbols = &mut self.frames[self.current].symbols;
        let index = *self.index.entry((self.current, name.clone())).or_insert_with(|| {
            symbols.push(Symbol { name: name.clone(), slot: self.slots, init, stored: false, read: false, at });
            self.slots += 1;
            symbols.len() - 1
        });
        &mut symbols[index]
    }

    /// Points each name at the nearest enclosing frame that mentions it anywhere, before or after.
    pub(super) fn finish(mut self) -> Vec<Frame> {
        for frame in (0..self.frames.len()).rev() {
            for position in 0..self.frames[frame].symbols.len() {
                let symbol = &self.frames[frame].symbols[position];
                if matches!(symbol.init, Init::Parameter | Init::Implicit) {
                    continue;
                }
                let mut enclosing = std::iter::successors(self.frames[frame].parent, |&id| self.frames[id].parent);
                let found = enclosing.find_map(|id| Some((id, *self.index.get(&(id, symbol.name.clone()))?)));
                if let Some((id, index)) = found {
                    let read = symbol.read;
                    let outer = &mut self.frames[id].symbols[index];
                    outer.read |= read;
                    self.frames[frame].symbols[position].init = Init::Alias(outer.slot);
                }
            }
        }
        self.frames
    }
}
