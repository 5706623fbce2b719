//! One render: the slots of its variables, the templates that it has pulled in, and whether it has read unsafe text.

mod calls;
mod expressions;
pub(crate) mod globals;
mod includes;
mod lookups;
pub(crate) mod loops;
pub(crate) mod mutation;
mod output;
mod statements;
mod variables;

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use value::{Text, Value};

pub(crate) use self::output::Conversion;
use self::output::Output;
use crate::objects::{Home, InstanceId, SpecialKind};
use crate::syntax::ast::{At, FrameId, Init, ROOT, Slot, Stmt};
use crate::template::{Template, trailing_newlines};
use crate::{Error, Result, Templar, limits};

thread_local! {
    static RENDERS: Cell<u64> = const { Cell::new(0) };
}

/// Renders a whole template.
pub(crate) fn render(templar: &Templar<'_>, template: &Arc<Template>, conversion: Conversion) -> Result<Value> {
    let mut render = Render::new(templar, template, conversion)?;
    let mut output = Output::default();
    render.run_template(&mut output)?;
    finish(output.into_value(conversion, render.tainted)?, template, render.tainted)
}

/// As [`render`], for a template that only prints a path into `root`, a variable that holds no template.
pub(crate) fn render_path(
    templar: &Templar<'_>,
    template: &Arc<Template>,
    root: &Value,
    conversion: Conversion,
) -> Result<Value> {
    let keys = template.lone_path.as_ref().map(|path| &path[1..]);
    match keys.and_then(|keys| keys.iter().try_fold(root, |value, key| value.get(key))) {
        Some(found) if !found.has_objects() && !templar.stock => {
            let tainted = root.has_unsafe();
            let printed = output::finalize(found.clone(), templar)?;
            finish(output::convert_lone(printed, conversion, tainted)?, template, tainted)
        }
        _ => render(templar, template, conversion),
    }
}

/// Whether a parsed expression is true.
pub(crate) fn holds(templar: &Templar<'_>, template: &Arc<Template>) -> Result<bool> {
    let mut render = Render::new(templar, template, Conversion::Literal)?;
    render.enter(ROOT)?;
    match &template.tree.body[..] {
        [Stmt::Print(expression)] => render.test(expression),
        _ => Ok(false),
    }
}

/// Gives back the last newlines that the lexer and `trim_blocks` took.
fn finish(result: Value, template: &Template, tainted: bool) -> Result<Value> {
    let lacking = result.as_str().map_or(0, |text| template.trailing_newlines.saturating_sub(trailing_newlines(text)));
    if lacking == 0 || template.reading.grammar.stock {
        return Ok(result);
    }
    let padded = Value::from(format!("{result}{}", template.syntax.newline.repeat(lacking)));
    Ok(if tainted || result.has_unsafe() { padded.mark_unsafe() } else { padded })
}

pub(crate) struct Render<'r> {
    templar: &'r Templar<'r>,
    /// Tells this render from the others of its thread.
    serial: u64,
    conversion: Conversion,
    /// The slots of every instance, one after the other.
    slots: Vec<Option<Value>>,
    first: &'r Arc<Template>,
    first_links: Links,
    /// Instance `n` is at `n - 1`. The first is kept apart so that most renders never allocate this.
    others: Vec<Instance>,
    current: InstanceId,
    /// Where the current instance's slots start.
    base: usize,
    tainted: bool,
    autoescape: bool,
    /// Present once any of its templates may change a list or a mapping in place.
    changes: Option<Box<mutation::Changes>>,
    /// Emptied when the render ends, since a namespace may hold itself.
    namespaces: Vec<Value>,
    captured: Option<Value>,
}

/// An included, imported or extended template.
struct Instance {
    template: Arc<Template>,
    base: usize,
    links: Links,
}

#[derive(Default)]
struct Links {
    /// What the template that brought it in had set, the most specific last.
    locals: Vec<(Text, Value)>,
    /// Imported without context, so that it sees no variables.
    isolated: bool,
    extends: Option<InstanceId>,
    extended_by: Option<InstanceId>,
}

impl<'r> Render<'r> {
    fn new(templar: &'r Templar<'r>, template: &'r Arc<Template>, conversion: Conversion) -> Result<Self> {
        let mut render = Self {
            templar,
            serial: RENDERS.replace(RENDERS.get() + 1),
            conversion,
            slots: Vec::new(),
            first: template,
            first_links: Links::default(),
            others: Vec::new(),
            current: 0,
            base: 0,
            tainted: false,
            autoescape: false,
            changes: None,
            namespaces: Vec::new(),
            captured: None,
        };
        render.admit(template)?;
        Ok(render)
    }

    /// Checks that a template can run, and makes room for its slots.
    fn admit(&mut self, template: &Arc<Template>) -> Result<()> {
        template.check_syntax()?;
        limits::check_stack()?;
        self.spend(1 + template.tree.slots as u64 / 16)?;
        let host = self.templar.host;
        for name in &template.unknown_overrides {
            host.warn(&format!("Could not find Jinja2 environment setting to override: '{name}'"));
        }
        for foreign in &template.tree.foreign {
            // Ansible refuses an unknown name in any branch. But a collection's plugin, which it would have found,
            // fails here only if it is reached.
            let deferred = if self.templar.stock { foreign.conditional } else { foreign.name.contains('.') };
            if !deferred && !host.has_plugin(foreign.kind, &foreign.name)? {
                return Err(Error::no_such_plugin(foreign.kind, &foreign.name).at(|| template.place(foreign.at)));
            }
        }
        if template.tree.mutates {
            self.changes.get_or_insert_default();
        }
        self.slots.resize(self.slots.len() + template.tree.slots, None);
        Ok(())
    }

    fn spend(&self, steps: u64) -> Result<()> {
        limits::spend(self.templar.host, steps)
    }

    fn template_of(&self, id: InstanceId) -> &Arc<Template> {
        if id == 0 { self.first } else { &self.others[id - 1].template }
    }

    fn template(&self) -> &Arc<Template> {
        self.template_of(self.current)
    }

    fn base_of(&self, id: InstanceId) -> usize {
        if id == 0 { 0 } else { self.others[id - 1].base }
    }

    fn links(&self, id: InstanceId) -> &Links {
        if id == 0 { &self.first_links } else { &self.others[id - 1].links }
    }

    fn links_mut(&mut self, id: InstanceId) -> &mut Links {
        if id == 0 { &mut self.first_links } else { &mut self.others[id - 1].links }
    }

    fn home(&self, instance: InstanceId) -> Home {
        Home { render: self.serial, instance }
    }

    fn instance_at(&self, home: Home) -> Result<InstanceId> {
        let foreign = || Error::new("a macro, loop or block cannot be used by the template of a lookup");
        (home.render == self.serial).then_some(home.instance).ok_or_else(foreign)
    }

    /// Runs code that belongs to another instance.
    fn within<T>(&mut self, id: InstanceId, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        limits::check_stack()?;
        self.spend(1)?;
        let outer = (self.current, self.base);
        (self.current, self.base) = (id, self.base_of(id));
        let result = run(self);
        (self.current, self.base) = outer;
        result
    }

    /// Runs a body that may be running already, and puts its slots back afterwards.
    fn reentering<T>(&mut self, slots: &Range<Slot>, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let slots = self.base + slots.start..self.base + slots.end;
        let mut saved = self.slots[slots.clone()].to_vec();
        let result = run(self);
        self.slots[slots].swap_with_slice(&mut saved);
        result
    }

    fn store(&mut self, slot: Slot, value: Value) {
        self.slots[self.base + slot] = Some(value);
    }

    /// Fills a frame's slots. As in Jinja, every variable that it mentions is evaluated now, used or not.
    fn enter(&mut self, frame: FrameId) -> Result<()> {
        let (first, other);
        let template = if self.current == 0 {
            first = self.first;
            first
        } else {
            other = self.template().clone();
            &other
        };
        for symbol in &template.tree.frames[frame].symbols {
            self.slots[self.base + symbol.slot] = match symbol.init {
                Init::Parameter | Init::Implicit => continue,
                Init::Unset => None,
                Init::Alias(outer) => self.slots[self.base + outer].clone(),
                Init::Resolve => self.resolve(&symbol.name, frame).map_err(|error| self.locate(error, symbol.at))?,
            };
        }
        Ok(())
    }

    /// The slot of a name such as `loop` that the frame provides, if anything reads it.
    fn implicit(&self, frame: FrameId, name: &str) -> Option<Slot> {
        let mut symbols = self.template().tree.frames[frame].symbols.iter();
        symbols
            .find(|symbol| symbol.init == Init::Implicit && symbol.read && symbol.name == name)
            .map(|symbol| symbol.slot)
    }

    #[cold]
    fn locate(&self, error: Error, at: At) -> Error {
        error.at(|| self.template().place(at))
    }
}

impl Drop for Render<'_> {
    fn drop(&mut self) {
        for namespace in &self.namespaces {
            if let Some(SpecialKind::Namespace(map)) = SpecialKind::of(namespace) {
                *map.lock() = value::Map::new();
            }
        }
    }
}
