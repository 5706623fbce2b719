//! Evaluates expressions.

use value::{List, Map, Text, Value, python};

use super::Render;
use crate::filters::{self, Filter};
use crate::objects::{Cause, SpecialKind, Undefined};
use crate::operations::{self, Miss};
use crate::plugin::{self, Accepts, Call};
use crate::predicates::Test;
use crate::syntax::ast::{Apply, Arithmetic, At, Attribute, Comparison, Expr, Kind};
use crate::{Error, PluginKind, Result, limits};

impl Render<'_> {
    /// The expression's value. A list or a mapping stands for an object that may have changed since: see
    /// [`super::mutation`]. To look inside it, use [`Render::value`].
    pub(super) fn eval(&mut self, expr: &Expr) -> Result<Value> {
        let result = match &expr.kind {
            Kind::Const(value) => return Ok(self.fresh(value.clone())),
            Kind::Name(name, slot) => return Ok(self.name(name, *slot, expr.at)),
            Kind::Attribute(owner, attribute) => self.attribute(owner, attribute, expr.at),
            Kind::Item(pair) => self.item(pair, expr.at),
            Kind::Filter(apply) => self.filter(apply),
            Kind::Call(callee, arguments) => self.call(callee, arguments, None),
            Kind::Test(_) | Kind::Not(_) | Kind::Compare(..) => self.test(expr).map(Value::Bool),
            Kind::And(pair) => self.short_circuit(pair, false),
            Kind::Or(pair) => self.short_circuit(pair, true),
            Kind::Choice(pair, otherwise) => self.choice(pair, otherwise.as_deref(), expr.at),
            Kind::Concat(parts) => self.concat(parts),
            Kind::Arithmetic(operator, pair) => self.arithmetic(*operator, pair),
            Kind::Negative(operand) => self.sign(operand, python::neg),
            Kind::Positive(operand) => self.sign(operand, python::pos),
            Kind::List(items) => self.sequence(items, Value::List),
            Kind::Tuple(items) => self.sequence(items, Value::Tuple),
            Kind::Dict(pairs) => self.dictionary(pairs),
            Kind::Slice(owner, bounds) => self.slice(owner, bounds),
            Kind::Captured => Ok(self.captured.take().unwrap_or_default()),
        };
        result.map_err(|error| self.locate(error, expr.at))
    }

    /// The expression's value as it is now, all the way down.
    #[inline]
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value> {
        let value = self.eval(expr)?;
        self.settle(value)
    }

    /// Whether the expression is true.
    pub(super) fn test(&mut self, expr: &Expr) -> Result<bool> {
        let result = match &expr.kind {
            Kind::Not(operand) => self.test(operand).map(|holds| !holds),
            Kind::And(pair) => Ok(self.test(&pair[0])? && self.test(&pair[1])?),
            Kind::Or(pair) => Ok(self.test(&pair[0])? || self.test(&pair[1])?),
            Kind::Compare(first, chain) => self.compare(first, chain),
            Kind::Test(apply) => self.apply_test(apply),
            _ => self.eval(expr).and_then(|value| operations::truthy(&self.latest(value))),
        };
        result.map_err(|error| self.locate(error, expr.at))
    }

    fn name(&self, name: &Text, slot: usize, at: At) -> Value {
        match &self.slots[self.base + slot] {
            Some(value) => value.clone(),
            None => {
                Undefined::value(Cause::Variable(name.clone()), self.templar.stock, Some(self.template().place(at)))
            }
        }
    }

    fn attribute(&mut self, owner: &Expr, attribute: &Attribute, at: At) -> Result<Value> {
        let owner = self.eval(owner)?;
        if let Value::Map(map) = &owner
            && !attribute.shadows_key
            && self.changes.is_none()
            && let Some(found) = map.get(&attribute.name)
        {
            return Ok(found.clone());
        }
        self.attribute_of(owner, &attribute.name, at)
    }

    pub(super) fn attribute_of(&mut self, owner: Value, name: &Text, at: At) -> Result<Value> {
        if operations::has_method(&owner, name) {
            return SpecialKind::Method(owner.clone(), name.clone()).holding(&owner);
        }
        if let Some(found) = self.member(&owner, &name.into())? {
            return Ok(found);
        }
        let place = || Some(self.template().place(at));
        operations::attribute_or_item(&self.latest(owner), name, Miss { lenient: self.templar.stock, place: &place })
    }

    fn item(&mut self, [owner, key]: &[Expr; 2], at: At) -> Result<Value> {
        let (owner, key) = (self.eval(owner)?, self.value(key)?);
        if owner.as_text().is_some() {
            self.spend(limits::cost(&owner))?;
        }
        if let Some(found) = self.member(&owner, &key)? {
            return Ok(found);
        }
        let place = || Some(self.template().place(at));
        operations::item_or_attribute(&self.latest(owner), &key, Miss { lenient: self.templar.stock, place: &place })
    }

    /// A member of one of the objects that only the render can look into.
    fn member(&mut self, owner: &Value, key: &Value) -> Result<Option<Value>> {
        let Some(kind) = SpecialKind::of(owner) else { return Ok(None) };
        let Value::Text(name) = operations::usable(key)? else { return Ok(None) };
        match kind {
            SpecialKind::Loop(state) => self.loop_attribute(state, name),
            SpecialKind::Blocks(home) => Ok(self.block_reference(name, self.instance_at(*home)?)),
            other => self.variable_member(other, name),
        }
    }

    fn slice(&mut self, owner: &Expr, bounds: &[Option<Expr>; 3]) -> Result<Value> {
        let owner = self.eval(owner)?;
        let mut values: [Value; 3] = Default::default();
        for (value, bound) in values.iter_mut().zip(bounds) {
            if let Some(bound) = bound {
                *value = self.eval(bound)?;
            }
        }
        self.spend(limits::cost(&owner))?;
        operations::slice(&self.latest(owner), &values).map(|sliced| self.distinct(sliced))
    }

    fn short_circuit(&mut self, [left, right]: &[Expr; 2], stop_on: bool) -> Result<Value> {
        let value = self.eval(left)?;
        if operations::truthy(&self.latest(value.clone()))? == stop_on { Ok(value) } else { self.eval(right) }
    }

    fn choice(&mut self, [test, then]: &[Expr; 2], otherwise: Option<&Expr>, at: At) -> Result<Value> {
        match (self.test(test)?, otherwise) {
            (true, _) => self.eval(then),
            (false, Some(otherwise)) => self.eval(otherwise),
            (false, None) => {
                let why =
                    Error::undefined("the inline if-expression evaluated to false and no else section was defined.");
                Ok(Undefined::value(Cause::Other(why), true, Some(self.template().place(at))))
            }
        }
    }

    fn compare(&mut self, first: &Expr, chain: &[(Comparison, Expr)]) -> Result<bool> {
        let mut left = self.value(first)?;
        for (comparison, right) in chain {
            let right = self.eval(right)?;
            let is_membership = matches!(comparison, Comparison::In | Comparison::NotIn);
            if is_membership && let Some(found) = self.has_variable(&right, &left)? {
                if found != (*comparison == Comparison::In) {
                    return Ok(false);
                }
                continue;
            }
            // No list or mapping inside `right` can be what is looked for, so none needs to be brought up to date.
            let is_shallow =
                is_membership && (right.as_map().is_some() || right.as_list().is_some() && is_scalar(&left));
            let right = if is_shallow { self.latest(right) } else { self.settle(right)? };
            self.spend(1 + if is_membership && right.as_map().is_some() { 0 } else { limits::cost(&right) })?;
            if !operations::compare(&left, *comparison, &right)? {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    fn concat(&mut self, parts: &[Expr]) -> Result<Value> {
        let mut text = String::with_capacity(64);
        for part in parts {
            let value = self.value(part)?;
            operations::push_text(&mut text, &value).map_err(|error| self.locate(error, part.at))?;
        }
        self.built(text.into())
    }

    fn arithmetic(&mut self, operator: Arithmetic, [left, right]: &[Expr; 2]) -> Result<Value> {
        let (left, right) = (self.eval(left)?, self.eval(right)?);
        let right = if matches!(left, Value::Text(_)) { self.settle(right)? } else { self.latest(right) };
        let result = operations::arithmetic(operator, &self.latest(left), &right)?;
        self.built(self.distinct(result))
    }

    fn sign(&mut self, operand: &Expr, apply: fn(&Value) -> Result<Value, python::Error>) -> Result<Value> {
        Ok(apply(operations::defined(&self.eval(operand)?)?)?)
    }

    fn sequence(&mut self, items: &[Expr], make: fn(List) -> Value) -> Result<Value> {
        let items = items.iter().map(|item| self.eval(item)).collect::<Result<Vec<_>>>()?;
        self.built(make(items.into()))
    }

    fn dictionary(&mut self, pairs: &[(Expr, Expr)]) -> Result<Value> {
        let mut map = Map::with_capacity(pairs.len());
        for (key, value) in pairs {
            let (key, value) = (self.eval(key)?, self.eval(value)?);
            operations::hashable(&key)?;
            map.insert(key, value);
        }
        self.built(map.into())
    }

    pub(super) fn built(&self, value: Value) -> Result<Value> {
        limits::admit(self.templar.host, value)
    }

    fn filter(&mut self, apply: &Apply<Filter>) -> Result<Value> {
        let mut input = self.eval(&apply.input)?;
        let mut arguments = self.arguments(&apply.arguments)?;
        // Counting a list that a loop is filling must not go through all that it holds each time.
        if let Some(content) = self.content_of(&input)
            && apply.builtin.is_some_and(|filter| filter.names[0] == "length")
        {
            return operations::length(content).map(Value::from);
        }
        // A filter that only picks one of its arguments is given the objects themselves.
        let picks = apply.builtin.is_some_and(|filter| filter.accepts == Accepts::Anything);
        let originals = self.settle_all(&mut input, &mut arguments)?;
        self.spend(if picks { 1 } else { limits::cost(&input) })?;
        let call = Call {
            templar: self.templar,
            input: &input,
            args: arguments.as_args(),
            knows_identity: self.changes.is_some(),
        };
        let mut result =
            filters::apply(&apply.name, apply.builtin, call).map_err(|error| self.locate(error, apply.name_at))?;
        let is_argument =
            std::iter::once(&input).chain(call.args.values()).any(|given| super::mutation::same_object(given, &result));
        if apply.builtin.is_none() {
            result = self.fresh(result);
        } else if self.changes.is_some() {
            result = originals.restore(if is_argument && !picks { self.distinct(result) } else { result });
        }
        // What is handed back as it came has been paid for.
        if picks && (is_argument || result.as_text().is_some()) { Ok(result) } else { self.built(result) }
    }

    fn apply_test(&mut self, apply: &Apply<Test>) -> Result<bool> {
        let mut input = match (&apply.input.kind, apply.builtin) {
            // Variables are decrypted as they are read, and this one test asks what they were before.
            (Kind::Name(name, _), Some(test)) if test.names[0] == "vault_encrypted" => {
                self.templar.raw_variable(name).unwrap_or_default()
            }
            _ => self.eval(&apply.input)?,
        };
        let mut arguments = self.arguments(&apply.arguments)?;
        self.settle_all(&mut input, &mut arguments)?;
        self.spend(1 + input.as_text().map_or(0, |_| limits::cost(&input)))?;
        let call = Call {
            templar: self.templar,
            input: &input,
            args: arguments.as_args(),
            knows_identity: self.changes.is_some(),
        };
        plugin::apply(PluginKind::Test, &apply.name, apply.builtin, call, |value| value.is_truthy())
            .map_err(|error| self.locate(error, apply.name_at))
    }
}

fn is_scalar(value: &Value) -> bool {
    value.as_text().is_some() || value.is_number() || value.is_none()
}
