//! Where a name's value comes from, and the two variables that hold all the others: `vars` and `hostvars`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use value::{Map, Text, Value};

use super::Render;
use super::globals::Global;
use crate::objects::SpecialKind;
use crate::syntax::ast::{FrameId, ROOT};
use crate::templar::or_undefined;
use crate::{Host, PluginKind, Result, Templar, TemplateFile, operations};

impl Render<'_> {
    /// The value of a name that the template has not set where it stands.
    pub(super) fn resolve(&mut self, name: &Text, frame: FrameId) -> Result<Option<Value>> {
        if let Some(value) = self.exported(name, frame) {
            return Ok(Some(value));
        }
        let links = self.links(self.current);
        let found = match links.locals.iter().rev().find(|(local, _)| local == name) {
            Some((_, value)) => Some(or_undefined(self.evaluate_again(value, self.templar), name)?),
            None if links.isolated => None,
            None => self.templar.resolve(name)?,
        };
        if let Some(value) = found {
            self.tainted |= value.has_unsafe();
            return Ok(Some(self.fresh(value)));
        }
        let ansible = !self.templar.stock && !links.isolated;
        Ok(match name.as_str() {
            "vars" if ansible => Some(SpecialKind::Variables),
            "hostvars" if ansible => Some(SpecialKind::AllHostVariables),
            "self" => Some(SpecialKind::Blocks(self.home(self.most_derived(self.current)))),
            other => Global::named(other, self.templar.stock).map(SpecialKind::Global),
        }
        .map(SpecialKind::value))
    }

    /// What a block, or a template that is extended, sees of the top-level assignments around it.
    fn exported(&self, name: &Text, frame: FrameId) -> Option<Value> {
        if self.others.is_empty() && self.first.tree.blocks.is_empty() {
            return None;
        }
        let lineage = std::iter::successors(Some(self.most_derived(self.current)), |id| self.links(*id).extends);
        let assigned = lineage.filter(|id| *id != self.current || frame != ROOT).filter_map(|id| {
            let mut symbols = self.template_of(id).tree.frames[ROOT].symbols.iter();
            let symbol = symbols.find(|symbol| symbol.stored && symbol.name == *name)?;
            self.slots[self.base_of(id) + symbol.slot].clone()
        });
        assigned.last()
    }

    /// `vars[name]`, `hostvars[name]` or `hostvars[host][name]`.
    pub(super) fn variable_member(&mut self, owner: &SpecialKind, name: &Text) -> Result<Option<Value>> {
        let found = match owner {
            SpecialKind::Variables => {
                let raw = self.templar.raw_variable(name);
                // In Ansible, reading `vars` taints a render if any variable is unsafe. That shows only here.
                if raw.as_ref().is_some_and(Value::has_templates) {
                    self.tainted |= self.all_variables().has_unsafe();
                }
                raw.or_else(|| (name == "hostvars").then(|| SpecialKind::AllHostVariables.value()))
            }
            SpecialKind::AllHostVariables if is_localhost(name) => Some(SpecialKind::HostVariables.value()),
            SpecialKind::AllHostVariables => {
                let hosts = self.templar.host.other_hosts();
                let own = hosts[name.as_str()].as_map();
                own.map(|own| Templar::new(own, self.templar.settings).template_lenient(&own.into())).transpose()?
            }
            SpecialKind::HostVariables => {
                let host = HostScope(self.templar.host);
                let templar = Templar::new(&host, self.templar.settings);
                host.variable(name).map(|raw| templar.template_lenient(&raw)).transpose()?
            }
            _ => None,
        };
        self.tainted |= found.as_ref().is_some_and(Value::has_unsafe);
        Ok(found.map(|value| self.fresh(value)))
    }

    /// `name in vars` and its kind, without gathering every variable.
    pub(super) fn has_variable(&self, container: &Value, name: &Value) -> Result<Option<bool>> {
        let Some(kind) = SpecialKind::of(container) else { return Ok(None) };
        let Some(name) = operations::usable(name)?.as_str() else { return Ok(None) };
        Ok(match kind {
            SpecialKind::Variables => Some(self.templar.raw_variable(name).is_some() || name == "hostvars"),
            SpecialKind::AllHostVariables => {
                Some(is_localhost(name) || self.templar.host.other_hosts().contains_key(name))
            }
            SpecialKind::HostVariables => Some(self.templar.host.host_variable(name).is_some()),
            _ => None,
        })
    }

    /// `vars` or `hostvars` as an ordinary mapping; `None` for any other object.
    pub(super) fn gather(&mut self, kind: &SpecialKind) -> Result<Option<Value>> {
        let gathered = match kind {
            SpecialKind::Variables => self.all_variables(),
            SpecialKind::AllHostVariables => {
                let others = self.templar.host.other_hosts();
                let others = others.keys().map(|name| Ok((name, self.variable_member(kind, &name.to_text())?)));
                others.collect::<Result<Map>>()?.with("localhost", self.gather(&SpecialKind::HostVariables)?).into()
            }
            SpecialKind::HostVariables => {
                let names = self.templar.host.host_variable_names();
                names.iter().map(|name| Ok((name, self.variable_member(kind, name)?))).collect::<Result<_>>()?
            }
            _ => return Ok(None),
        };
        self.tainted |= gathered.has_unsafe();
        Ok(Some(gathered))
    }

    fn all_variables(&self) -> Value {
        self.templar.variable_names().iter().map(|name| (name, self.templar.raw_variable(name))).collect()
    }
}

fn is_localhost(name: &str) -> bool {
    matches!(name, "localhost" | "127.0.0.1" | "::1")
}

/// A host with only the variables that `hostvars` shows.
struct HostScope<'a>(&'a dyn Host);

impl Host for HostScope<'_> {
    fn variable(&self, name: &str) -> Option<Value> {
        self.0.host_variable(name)
    }

    fn variable_names(&self) -> Vec<Text> {
        self.0.host_variable_names()
    }

    fn lookup(&self, templar: &Templar<'_>, name: &str, terms: &[Value], options: &Map) -> Result<Vec<Value>> {
        self.0.lookup(templar, name, terms, options)
    }

    fn template_file(&self, path: &Path) -> Result<Option<Arc<TemplateFile>>> {
        self.0.template_file(path)
    }

    fn working_dir(&self) -> PathBuf {
        self.0.working_dir()
    }

    fn env(&self, name: &str) -> Option<String> {
        self.0.env(name)
    }

    fn has_plugin(&self, kind: PluginKind, name: &str) -> Result<bool> {
        self.0.has_plugin(kind, name)
    }

    fn call_plugin(&self, kind: PluginKind, name: &str, args: &[Value], kwargs: &Map) -> Result<Value> {
        self.0.call_plugin(kind, name, args, kwargs)
    }

    fn decrypt(&self, ciphertext: &str) -> Result<Text> {
        self.0.decrypt(ciphertext)
    }

    fn cancelled(&self) -> bool {
        self.0.cancelled()
    }
}
