//! Calls: their arguments, methods and macros.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use value::{Map, Text, Value};

use super::output::Output;
use super::{Render, mutation};
use crate::objects::{Cause, InstanceId, SpecialKind, Undefined};
use crate::operations;
use crate::plugin::{Args, expected};
use crate::syntax::ast::{Arguments, Expr, Kind, Macro};
use crate::{Error, Result};

/// Evaluated arguments. A single positional one, the usual case, takes no allocation.
#[derive(Default)]
pub(super) struct Evaluated {
    only: Option<Value>,
    positional: Vec<Value>,
    named: Vec<(Text, Value)>,
}

impl Evaluated {
    pub(super) fn as_args(&self) -> Args<'_> {
        Args {
            positional: if self.only.is_some() { self.only.as_slice() } else { &self.positional },
            named: &self.named,
        }
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.only.iter_mut().chain(&mut self.positional).chain(self.named.iter_mut().map(|(_, value)| value))
    }
}

impl Render<'_> {
    pub(super) fn arguments(&mut self, arguments: &Arguments) -> Result<Evaluated> {
        let mut evaluated = Evaluated::default();
        match &arguments.positional[..] {
            [only] if arguments.splat.is_none() => evaluated.only = Some(self.eval(only)?),
            all => evaluated.positional = all.iter().map(|expr| self.eval(expr)).collect::<Result<_>>()?,
        }
        for (name, expr) in &arguments.named {
            evaluated.named.push((name.clone(), self.eval(expr)?));
        }
        if let Some(splat) = &arguments.splat {
            evaluated.positional.extend(operations::iterate(&self.value(splat)?)?);
        }
        if let Some(double_splat) = &arguments.double_splat {
            let more = self.value(double_splat)?;
            for (name, value) in more.as_map().ok_or_else(|| expected("a mapping after **", &more))? {
                let name = name.as_text().ok_or_else(|| Error::new("keywords must be strings"))?;
                if evaluated.as_args().get(name).is_some() {
                    return Err(Error::new(format!("got multiple values for keyword argument '{name}'")));
                }
                evaluated.named.push((name.clone(), value.clone()));
            }
        }
        Ok(evaluated)
    }

    pub(super) fn call(&mut self, callee: &Expr, arguments: &Arguments, caller: Option<Value>) -> Result<Value> {
        self.spend(1)?;
        let callee = match &callee.kind {
            Kind::Attribute(owner, attribute) => {
                let owner = self.eval(owner)?;
                if operations::has_method(&owner, &attribute.name) || (attribute.shadows_key && is_variables(&owner)) {
                    let arguments = self.arguments(arguments)?;
                    return self.call_method(owner, &attribute.name, arguments);
                }
                self.attribute_of(owner, &attribute.name, callee.at)?
            }
            _ => self.eval(callee)?,
        };
        let mut arguments = self.arguments(arguments)?;
        arguments.named.extend(caller.map(|caller| (Text::from("caller"), caller)));
        match SpecialKind::of(operations::defined(&callee)?) {
            Some(SpecialKind::Method(owner, name)) => self.call_method(owner.clone(), name, arguments),
            Some(SpecialKind::Global(global)) => self.call_global(*global, arguments),
            Some(SpecialKind::Macro(definition, home)) => {
                self.call_macro(definition, self.instance_at(*home)?, arguments.as_args())
            }
            Some(SpecialKind::Loop(state)) => self.recurse(state, arguments.as_args()),
            Some(SpecialKind::Block(name, home)) => self.call_block_reference(name, self.instance_at(*home)?),
            Some(SpecialKind::Joiner(separator, used)) => {
                Ok(if used.swap(true, Ordering::Relaxed) { separator.clone() } else { Value::from("") })
            }
            _ => Err(Error::new(format!("'{}' object is not callable", callee.type_name()))),
        }
    }

    fn call_method(&mut self, owner: Value, name: &str, mut arguments: Evaluated) -> Result<Value> {
        match (SpecialKind::of(&owner), name) {
            (Some(SpecialKind::Loop(state)), _) => {
                self.settle_all(&mut Value::None, &mut arguments)?;
                return state.call_method(name, arguments.as_args());
            }
            (Some(SpecialKind::Cycler(items, position)), _) => {
                arguments.as_args().bind([])?;
                let next = if name == "next" { (position.load(Ordering::Relaxed) + 1) % items.len() } else { 0 };
                let last = position.swap(next, Ordering::Relaxed);
                return Ok(if name == "next" { items[last].clone() } else { Value::None });
            }
            (Some(kind), "get") if is_variables(&owner) => {
                let [key, fallback] = arguments.as_args().bind(["key", "default"])?;
                let found = operations::usable(key.required()?)?.as_text().map(|name| self.variable_member(kind, name));
                return Ok(found.transpose()?.flatten().unwrap_or_else(|| fallback.or(Value::None)));
            }
            _ => {}
        }
        let owner = if is_variables(&owner) { self.settle(owner)? } else { owner };
        if mutation::mutates(&owner, name) {
            return self.mutate(&owner, name, arguments.as_args());
        }
        let mut owner = self.latest(owner);
        if matches!(owner, Value::Map(_)) || name == "copy" {
            // These hand out the items themselves.
            let args = arguments.as_args();
            let result = operations::call_method(&owner, name, args.positional, &args.named_map())?;
            return Ok(if name == "copy" { self.distinct(result) } else { result });
        }
        self.settle_all(&mut owner, &mut arguments)?;
        self.spend(crate::limits::cost(&owner))?;
        let args = arguments.as_args();
        self.built(operations::call_method(&owner, name, args.positional, &args.named_map())?)
    }

    pub(super) fn call_block(&mut self, call: &Expr, caller: &Arc<Macro>, out: &mut Output) -> Result<()> {
        let Kind::Call(callee, arguments) = &call.kind else { return Ok(()) };
        let caller = SpecialKind::Macro(caller.clone(), self.home(self.current)).value();
        let result = self.call(callee, arguments, Some(caller)).and_then(|value| self.settle(value));
        result.and_then(|value| out.push(value)).map_err(|error| self.locate(error, call.at))
    }

    fn call_macro(&mut self, definition: &Macro, id: InstanceId, args: Args<'_>) -> Result<Value> {
        self.within(id, |render| {
            render.reentering(&definition.slots, |render| {
                render.pass_arguments(definition, args)?;
                render.enter(definition.scope.frame)?;
                render.fill_defaults(definition)?;
                let mut output = Output::default();
                render.run(&definition.scope.body, &mut output)?;
                render.captured_value(output).map(|value| render.fresh(value))
            })
        })
    }

    fn pass_arguments(&mut self, definition: &Macro, args: Args<'_>) -> Result<()> {
        let (name, frame, count) = (&definition.name, definition.scope.frame, definition.parameters.len());
        let mut named: Map = args.named_map();
        for (index, parameter) in definition.parameters.iter().enumerate() {
            self.slots[self.base + parameter.slot] =
                args.positional.get(index).cloned().or_else(|| named.remove(&parameter.name));
        }
        if let Some(slot) = self.implicit(frame, "caller") {
            let caller = named.remove("caller").unwrap_or_else(|| self.undefined("No caller defined".to_owned()));
            self.store(slot, caller);
        }
        match (self.implicit(frame, "kwargs"), named.keys().next()) {
            (Some(slot), _) => self.store(slot, self.distinct(named.clone().into())),
            (None, Some(key)) => return Err(Error::new(format!("macro '{name}' takes no keyword argument '{key}'"))),
            (None, None) => {}
        }
        match (self.implicit(frame, "varargs"), args.skip(count).positional) {
            (Some(slot), more) => self.store(slot, Value::tuple(more.iter().cloned())),
            (None, []) => {}
            (None, _) => return Err(Error::new(format!("macro '{name}' takes not more than {count} argument(s)"))),
        }
        Ok(())
    }

    fn fill_defaults(&mut self, definition: &Macro) -> Result<()> {
        for parameter in &definition.parameters {
            if self.slots[self.base + parameter.slot].is_none() {
                let value = match &parameter.default {
                    Some(default) => self.eval(default)?,
                    None => self.undefined(format!("parameter '{}' was not provided", parameter.name)),
                };
                self.store(parameter.slot, value);
            }
        }
        Ok(())
    }

    pub(super) fn undefined(&self, why: String) -> Value {
        Undefined::value(Cause::Other(Error::undefined(why)), self.templar.stock, None)
    }
}

pub(super) fn is_variables(value: &Value) -> bool {
    matches!(
        SpecialKind::of(value),
        Some(SpecialKind::Variables | SpecialKind::AllHostVariables | SpecialKind::HostVariables)
    )
}
