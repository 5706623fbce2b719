//! Other templates: `include`, `import`, `extends` and blocks.

use std::path::PathBuf;
use std::sync::Arc;

use value::{Map, Text, Value};

use super::output::{Conversion, Output};
use super::{Instance, Links, Render};
use crate::objects::{InstanceId, SpecialKind};
use crate::syntax::ast::{Block, Expr, FrameId, Init, Load, ROOT, Slot};
use crate::template::{Form, Template};
use crate::{Error, Result, limits, operations};

impl Render<'_> {
    /// Runs the current instance from the top, and then the template that it extends.
    pub(super) fn run_template(&mut self, out: &mut Output) -> Result<()> {
        self.enter(ROOT)?;
        let (first, muted) = (self.first, out.muted);
        match self.current {
            0 => self.run(&first.tree.body, out)?,
            _ => self.run(&self.template().clone().tree.body, out)?,
        };
        out.muted = muted;
        match self.links(self.current).extends {
            Some(parent) => self.within(parent, |render| render.run_template(out)),
            None => Ok(()),
        }
    }

    pub(super) fn include(&mut self, source: &Load, ignore_missing: bool, out: &mut Output) -> Result<()> {
        let Some(template) = self.load(&source.name, ignore_missing)? else { return Ok(()) };
        let id = self.instantiate(template, source)?;
        self.within(id, |render| render.run_template(out))
    }

    pub(super) fn import(&mut self, source: &Load) -> Result<Value> {
        let Some(template) = self.load(&source.name, false)? else { return Ok(Value::None) };
        let id = self.instantiate(template.clone(), source)?;
        let mut output = Output::default();
        self.within(id, |render| render.run_template(&mut output))?;
        let public =
            template.tree.frames[ROOT].symbols.iter().filter(|symbol| symbol.stored && !symbol.name.starts_with('_'));
        let names: Map = public
            .filter_map(|symbol| Some((&symbol.name, self.slots[self.base_of(id) + symbol.slot].clone()?)))
            .collect();
        let text = output.into_value(Conversion::Text, false)?.to_text();
        SpecialKind::Module(names.clone(), text).holding(&names.into())
    }

    pub(super) fn import_names(&mut self, source: &Load, names: &[(Text, Slot)]) -> Result<()> {
        let module = self.import(source)?;
        for (name, slot) in names {
            let missing = || self.undefined(format!("the template does not export the requested name '{name}'"));
            let value = operations::attribute(&module, name)?.unwrap_or_else(missing);
            self.store(*slot, value);
        }
        Ok(())
    }

    pub(super) fn extend(&mut self, name: &Expr, out: &mut Output) -> Result<()> {
        let child = self.current;
        if self.links(child).extends.is_some() {
            return Err(self.locate(Error::new("extended multiple times"), name.at));
        }
        let Some(template) = self.load(name, false)? else { return Ok(()) };
        let Links { locals, isolated, .. } = self.links(child);
        let links = Links { locals: locals.clone(), isolated: *isolated, extends: None, extended_by: Some(child) };
        self.links_mut(child).extends = Some(self.add_instance(template, links)?);
        out.muted = true;
        Ok(())
    }

    pub(super) fn block_statement(&mut self, block: &Block, frame: FrameId, out: &mut Output) -> Result<()> {
        if out.muted {
            return Ok(());
        }
        let Some((id, found)) = self.find_block(&block.name, self.most_derived(self.current)) else { return Ok(()) };
        if found.required {
            return Err(self.locate(Error::new(format!("Required block '{}' not found", block.name)), block.at));
        }
        let scoped = if block.scoped { self.locals(frame)? } else { Vec::new() };
        let unscoped = self.links(id).locals.len();
        self.links_mut(id).locals.extend(scoped);
        let result = self.run_block(id, &found, out);
        self.links_mut(id).locals.truncate(unscoped);
        result
    }

    /// `self.name`, or `super`.
    pub(super) fn block_reference(&self, name: &Text, from: InstanceId) -> Option<Value> {
        self.find_block(name, from).map(|(id, _)| SpecialKind::Block(name.clone(), self.home(id)).value())
    }

    pub(super) fn call_block_reference(&mut self, name: &str, from: InstanceId) -> Result<Value> {
        let mut output = Output::default();
        if let Some((id, block)) = self.find_block(name, from) {
            self.run_block(id, &block, &mut output)?;
        }
        self.captured_value(output)
    }

    fn run_block(&mut self, id: InstanceId, block: &Block, out: &mut Output) -> Result<()> {
        self.within(id, |render| {
            if let Some(slot) = render.implicit(block.scope.frame, "super") {
                let parent = render.links(id).extends.and_then(|parent| render.block_reference(&block.name, parent));
                let missing = || render.undefined(format!("there is no parent block called '{}'.", block.name));
                let parent = parent.unwrap_or_else(missing);
                render.store(slot, parent);
            }
            render.scope(&block.scope, out).map(drop)
        })
    }

    fn find_block(&self, name: &str, from: InstanceId) -> Option<(InstanceId, Arc<Block>)> {
        std::iter::successors(Some(from), |id| self.links(*id).extends).find_map(|id| {
            Some((id, self.template_of(id).tree.blocks.iter().find(|block| block.name == name)?.clone()))
        })
    }

    pub(super) fn most_derived(&self, id: InstanceId) -> InstanceId {
        std::iter::successors(Some(id), |id| self.links(*id).extended_by).last().unwrap_or(id)
    }

    fn instantiate(&mut self, template: Arc<Template>, source: &Load) -> Result<InstanceId> {
        let mut links = Links { isolated: true, ..Links::default() };
        if source.with_context {
            let own = self.links(self.current);
            (links.isolated, links.locals) = (own.isolated, own.locals.clone());
            let mut lineage = vec![self.most_derived(self.current)];
            lineage.extend(std::iter::successors(self.links(lineage[0]).extends, |id| self.links(*id).extends));
            for id in lineage {
                links.locals.extend(self.within(id, |render| render.locals(ROOT))?);
            }
            if source.frame != ROOT {
                links.locals.extend(self.locals(source.frame)?);
            }
        }
        self.add_instance(template, links)
    }

    fn add_instance(&mut self, template: Arc<Template>, links: Links) -> Result<InstanceId> {
        limits::check_items(self.slots.len() + self.others.len() * 8)?;
        self.spend(links.locals.len() as u64 / 8)?;
        let base = self.slots.len();
        self.admit(&template)?;
        self.others.push(Instance { template, base, links });
        Ok(self.others.len())
    }

    /// What the current template has set in `frame` and the frames around it, the outermost first.
    fn locals(&mut self, frame: FrameId) -> Result<Vec<(Text, Value)>> {
        let template = self.template().clone();
        let frames = &template.tree.frames;
        let symbols = std::iter::successors(Some(frame), |id| frames[*id].parent).flat_map(|id| &frames[id].symbols);
        let mut locals = Vec::new();
        for symbol in symbols.filter(|symbol| symbol.stored || symbol.init == Init::Implicit) {
            if let Some(value) = self.slots[self.base + symbol.slot].clone() {
                locals.push((symbol.name.clone(), self.settle(value)?));
            }
        }
        locals.reverse();
        Ok(locals)
    }

    /// The template that `name` names, or the first of several that exists.
    fn load(&mut self, name: &Expr, ignore_missing: bool) -> Result<Option<Arc<Template>>> {
        let names = self.value(name)?;
        self.search(&names, ignore_missing).map_err(|error| self.locate(error, name.at))
    }

    fn search(&self, names: &Value, ignore_missing: bool) -> Result<Option<Arc<Template>>> {
        let templar = self.templar;
        if templar.stock {
            return Err(Error::new("a template here cannot include, import or extend another"));
        }
        let base_dir = templar.file.is_none().then(|| templar.host.base_dir());
        let directories = templar.file.map_or(base_dir.as_slice(), |file| file.options.search_path);
        let candidates = operations::usable(names)?.as_list().map_or(std::slice::from_ref(names), |names| names);
        for relative in candidates.iter().filter_map(|name| relative_path(name.as_str()?)) {
            for directory in directories {
                if let Some(file) = templar.host.template_file(&directory.join(&relative))? {
                    return Ok(Some(
                        file.template(&self.first.syntax, templar.settings.reading(Form::Headless, false)),
                    ));
                }
            }
        }
        if ignore_missing {
            return Ok(None);
        }
        let searched: Vec<_> = directories.iter().map(|directory| directory.display().to_string()).collect();
        let error = Error::new(format!("template not found: {names}"));
        Err(error.hint(format!("its name is relative to one of these, and cannot hold `..`: {}", searched.join(", "))))
    }
}

/// A template's name as a path that stays below the directory searched.
fn relative_path(name: &str) -> Option<PathBuf> {
    name.split('/').filter(|part| !matches!(*part, "" | ".")).map(|part| (part != "..").then_some(part)).collect()
}
