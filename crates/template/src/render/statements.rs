//! Runs statements.

use value::{Text, TextKind, Value};

use super::Render;
use super::output::{Output, finalize};
use crate::objects::SpecialKind;
use crate::operations;
use crate::syntax::ast::{Expr, Scope, Stmt, Target};
use crate::{Error, Result};

/// How a body ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Onward,
    Break,
    Continue,
}

impl Render<'_> {
    pub(super) fn run(&mut self, body: &[Stmt], out: &mut Output) -> Result<Flow> {
        for statement in body {
            match statement {
                Stmt::Text(_) | Stmt::Print(_) if out.muted => {}
                Stmt::Text(text) => out.push_str(text)?,
                Stmt::Print(expr) => self.print(expr, out)?,
                other => match self.statement(other, out)? {
                    Flow::Onward => {}
                    flow => return Ok(flow),
                },
            }
        }
        Ok(Flow::Onward)
    }

    fn statement(&mut self, statement: &Stmt, out: &mut Output) -> Result<Flow> {
        let done = match statement {
            Stmt::If { branches, otherwise } => return self.branch(branches, otherwise, out),
            Stmt::Capture { target, scope, value } => return self.capture(target.as_ref(), scope, value, out),
            Stmt::With { bindings, scope } => return self.with(bindings, scope, out),
            Stmt::Autoescape { enabled, scope } => return self.autoescape(enabled, scope, out),
            Stmt::For(definition) => return self.for_statement(definition, out),
            Stmt::Break => return Ok(Flow::Break),
            Stmt::Continue => return Ok(Flow::Continue),
            Stmt::Set { target, value } => self.set(target, value),
            Stmt::Do(expr) => self.eval(expr).map(drop),
            Stmt::Macro { slot, definition } => {
                self.store(*slot, SpecialKind::Macro(definition.clone(), self.home(self.current)).value());
                Ok(())
            }
            Stmt::CallBlock { call, caller } => self.call_block(call, caller, out),
            Stmt::Block { block, frame } => self.block_statement(block, *frame, out),
            Stmt::Extends(name) => self.extend(name, out),
            Stmt::Include { source, ignore_missing } => self.include(source, *ignore_missing, out),
            Stmt::Import { source, slot } => self.import(source).map(|module| self.store(*slot, module)),
            Stmt::FromImport { source, names } => self.import_names(source, names),
            Stmt::Text(_) | Stmt::Print(_) => Ok(()),
        };
        done.map(|()| Flow::Onward)
    }

    fn print(&mut self, expr: &Expr, out: &mut Output) -> Result<()> {
        let value = self.value(expr)?;
        let mut printed = finalize(value, self.templar);
        // Ansible's environment never escapes what it prints, even inside an `autoescape` block.
        if self.autoescape && self.templar.stock {
            printed = printed.and_then(|value| operations::escape(&value)).map(Value::from);
        }
        printed.and_then(|value| out.push(value)).map_err(|error| self.locate(error, expr.at))
    }

    fn branch(&mut self, branches: &[(Expr, Vec<Stmt>)], otherwise: &[Stmt], out: &mut Output) -> Result<Flow> {
        for (test, body) in branches {
            if self.test(test)? {
                return self.run(body, out);
            }
        }
        self.run(otherwise, out)
    }

    pub(super) fn scope(&mut self, scope: &Scope, out: &mut Output) -> Result<Flow> {
        self.enter(scope.frame)?;
        self.run(&scope.body, out)
    }

    /// What a macro or a block gives for its output. Ansible converts it like a whole template's.
    pub(super) fn captured_value(&self, output: Output) -> Result<Value> {
        Ok(match output.into_value(self.conversion, false)? {
            Value::Text(text) if self.autoescape && !text.is_unsafe() => text.with_kind(TextKind::Markup).into(),
            other => other,
        })
    }

    fn capture(&mut self, target: Option<&Target>, scope: &Scope, filters: &Expr, out: &mut Output) -> Result<Flow> {
        let mut inner = Output::default();
        let flow = self.scope(scope, &mut inner)?;
        if flow == Flow::Onward {
            self.captured = Some(self.captured_value(inner)?);
            let value = self.eval(filters)?;
            match target {
                Some(target) => self.assign(target, self.fresh(value))?,
                None => out.push(operations::fully_usable(&value)?.clone())?,
            }
        }
        Ok(flow)
    }

    fn with(&mut self, bindings: &[(Target, Expr)], scope: &Scope, out: &mut Output) -> Result<Flow> {
        bindings.iter().try_for_each(|(target, value)| self.set(target, value))?;
        self.scope(scope, out)
    }

    fn autoescape(&mut self, enabled: &Expr, scope: &Scope, out: &mut Output) -> Result<Flow> {
        let enabled = self.test(enabled)?;
        let outer = std::mem::replace(&mut self.autoescape, enabled);
        let flow = self.scope(scope, out);
        self.autoescape = outer;
        flow
    }

    fn set(&mut self, target: &Target, value: &Expr) -> Result<()> {
        let value = self.eval(value)?;
        self.assign(target, value)
    }

    pub(super) fn assign(&mut self, target: &Target, value: Value) -> Result<()> {
        match target {
            Target::Slot(slot) => self.store(*slot, value),
            Target::Unpack(targets, at) => self.unpack(targets, value).map_err(|error| self.locate(error, *at))?,
            Target::Attribute { namespace, name, at } => {
                self.set_attribute(*namespace, name, value).map_err(|error| self.locate(error, *at))?;
            }
        }
        Ok(())
    }

    fn unpack(&mut self, targets: &[Target], value: Value) -> Result<()> {
        let (items, wanted) = (operations::iterate(&self.latest(value))?, targets.len());
        if items.len() > wanted {
            return Err(Error::new(format!("too many values to unpack (expected {wanted})")));
        } else if items.len() < wanted {
            return Err(Error::new(format!("not enough values to unpack (expected {wanted}, got {})", items.len())));
        }
        targets.iter().zip(&items).try_for_each(|(target, item)| self.assign(target, item.clone()))
    }

    fn set_attribute(&mut self, namespace: usize, name: &Text, value: Value) -> Result<()> {
        let Some(SpecialKind::Namespace(map)) = self.slots[self.base + namespace].as_ref().and_then(SpecialKind::of)
        else {
            return Err(Error::new("cannot assign attribute on non-namespace object"));
        };
        map.lock().insert(name, value);
        Ok(())
    }
}
