//! Tests of a value's type, and comparisons.

use value::{Value, python};

use super::Test;
use crate::objects::{SpecialKind, Undefined};
use crate::operations::{self, is_undefined, truthy, usable};
use crate::plugin::Accepts::{Anything, UndefinedItems};
use crate::plugin::Call;
use crate::plugin::Origin::{Ansible, Jinja};
use crate::syntax::ast::{Arithmetic, Comparison};
use crate::{PluginKind, Result, filters};

/// A test that only looks at what kind of thing the value is, and so never fails for an undefined one.
const fn kind(names: &'static [&'static str], summary: &'static str, run: fn(Call<'_>) -> Result<bool>) -> Test {
    Jinja.plugin(names, summary, run).accepting(Anything)
}

pub(super) const TESTS: &[Test] = &[
    kind(&["defined"], "The value exists.", |call| Ok(!is_undefined(call.alone()?))),
    kind(&["undefined"], "The value does not exist.", |call| Ok(is_undefined(call.alone()?))),
    kind(&["none"], "It is null.", |call| Ok(call.alone()?.is_none())),
    kind(&["boolean"], "It is a boolean.", |call| Ok(call.alone()?.as_bool().is_some())),
    kind(&["true"], "It is the boolean true.", |call| Ok(call.alone()?.as_bool() == Some(true))),
    kind(&["false"], "It is the boolean false.", |call| Ok(call.alone()?.as_bool() == Some(false))),
    kind(&["integer"], "It is an integer.", |call| Ok(matches!(call.alone()?, Value::Int(_) | Value::BigInt(_)))),
    kind(&["float"], "It is a float.", |call| Ok(matches!(call.alone()?, Value::Float(_)))),
    kind(&["number"], "It is a number or a boolean.", |call| Ok(call.alone()?.is_number())),
    kind(&["string"], "It is text.", |call| Ok(call.alone()?.as_str().is_some())),
    kind(&["mapping"], "It is a mapping.", |call| Ok(call.alone()?.as_map().is_some())),
    kind(&["sequence"], "It has a length and items: text, a list or a mapping.", sequence),
    kind(&["iterable"], "A loop can go over it.", |call| Ok(operations::is_iterable(usable(call.alone()?)?))),
    kind(&["callable"], "It can be called.", callable),
    kind(&["escaped"], "It is escaped for HTML already.", escaped),
    kind(&["sameas"], "It is the very same object.", same_as),
    kind(&["in"], "It is in the argument.", |call| operations::contains(call.single("seq")?, call.input)),
    kind(&["eq", "==", "equalto"], "It equals the argument.", |call| compare(call, Comparison::Equal)),
    kind(&["ne", "!="], "It differs from the argument.", |call| compare(call, Comparison::NotEqual)),
    kind(&["lt", "<", "lessthan"], "It is less than the argument.", |call| compare(call, Comparison::Less)),
    kind(&["le", "<="], "It is at most the argument.", |call| compare(call, Comparison::LessOrEqual)),
    kind(&["gt", ">", "greaterthan"], "It is more than the argument.", |call| compare(call, Comparison::Greater)),
    kind(&["ge", ">="], "It is at least the argument.", |call| compare(call, Comparison::GreaterOrEqual)),
    Jinja.plugin(&["odd"], "It is an odd number.", |call| leaves(call.alone()?, &Value::Int(2), 1)),
    Jinja.plugin(&["even"], "It is an even number.", |call| leaves(call.alone()?, &Value::Int(2), 0)),
    Jinja.plugin(&["divisibleby"], "The argument divides it.", |call| leaves(call.input, call.single("num")?, 0)),
    Jinja.plugin(&["lower"], "Its letters are all lower case.", |call| has_case(call, "islower")),
    Jinja.plugin(&["upper"], "Its letters are all upper case.", |call| has_case(call, "isupper")),
    Jinja.plugin(&["filter"], "A filter has this name.", |call| exists(call, PluginKind::Filter)),
    Jinja.plugin(&["test"], "A test has this name.", |call| exists(call, PluginKind::Test)),
    Ansible.plugin(&["truthy"], "Python counts it as true.", is_truthy).accepting(UndefinedItems),
    Ansible.plugin(&["falsy"], "Python counts it as false.", |call| Ok(!is_truthy(call)?)).accepting(UndefinedItems),
    Ansible.plugin(&["any"], "Some item is true.", |call| has_item(call, true)).accepting(UndefinedItems),
    Ansible.plugin(&["all"], "Every item is true.", |call| Ok(!has_item(call, false)?)).accepting(UndefinedItems),
    Ansible.plugin(&["contains"], "It holds the argument.", contains).accepting(UndefinedItems),
    Ansible.plugin(&["subset", "issubset"], "The argument has all its items.", |call| {
        subset(call.input, call.single("b")?)
    }),
    Ansible.plugin(&["superset", "issuperset"], "It has all the argument's items.", |call| {
        subset(call.single("b")?, call.input)
    }),
    Ansible.plugin(&["nan", "isnan"], "It is the float that is not a number.", |call| {
        Ok(call.alone()?.as_f64().is_some_and(f64::is_nan))
    }),
];

fn sequence(call: Call<'_>) -> Result<bool> {
    let value = call.alone()?;
    let lenient = value.downcast::<Undefined>().is_some_and(|undefined| undefined.lenient);
    Ok(lenient || python::len(value).is_ok() || matches!(SpecialKind::of(value), Some(SpecialKind::Range(_))))
}

fn callable(call: Call<'_>) -> Result<bool> {
    use SpecialKind::{Block, Class, Global, Joiner, Loop, Macro, Method};
    let kind = SpecialKind::of(call.alone()?);
    Ok(is_undefined(call.input)
        || matches!(kind, Some(Method(..) | Class(_) | Global(_) | Joiner(..) | Loop(_) | Macro(..) | Block(..))))
}

fn escaped(call: Call<'_>) -> Result<bool> {
    Ok(usable(call.alone()?).is_err() || operations::is_markup(call.input))
}

fn same_as(call: Call<'_>) -> Result<bool> {
    Ok(match (call.input, call.single("other")?) {
        (Value::List(a), Value::List(b)) => a.ptr_eq(b),
        (Value::Map(a), Value::Map(b)) => a.ptr_eq(b),
        (a, b) => a.type_name() == b.type_name() && a == b,
    })
}

fn compare(call: Call<'_>, comparison: Comparison) -> Result<bool> {
    operations::compare(call.input, comparison, call.single("other")?)
}

fn leaves(value: &Value, divisor: &Value, remainder: i64) -> Result<bool> {
    Ok(operations::arithmetic(Arithmetic::Modulo, value, divisor)? == Value::Int(remainder))
}

fn has_case(call: Call<'_>, method: &str) -> Result<bool> {
    let text = operations::text(call.alone()?)?.into();
    Ok(python::call_method(&text, method, &[], &call.args.named_map())?.is_truthy())
}

fn exists(call: Call<'_>, kind: PluginKind) -> Result<bool> {
    let (name, stock) = (call.str()?, call.templar.stock);
    let builtin = if kind == PluginKind::Filter {
        filters::find(name, stock).is_some()
    } else {
        super::find(name, stock).is_some()
    };
    Ok(builtin || call.templar.host.has_plugin(kind, name)?)
}

fn is_truthy(call: Call<'_>) -> Result<bool> {
    let [convert] = call.bind(["convert_bool"])?;
    let word = call.input.as_str().map(|text| text.trim().to_lowercase());
    let is_no = word.is_some_and(|word| matches!(&*word, "n" | "no" | "off" | "0" | "false" | "f"));
    Ok(!(convert.flag()? && is_no) && truthy(call.input)?)
}

fn has_item(call: Call<'_>, wanted: bool) -> Result<bool> {
    operations::iterate(call.alone()?)?.iter().try_fold(false, |found, item| Ok(found || truthy(item)? == wanted))
}

fn contains(call: Call<'_>) -> Result<bool> {
    operations::contains(call.input, call.single("value")?)
}

fn subset(small: &Value, large: &Value) -> Result<bool> {
    let (small, large) = (operations::iterate(small)?, operations::iterate(large)?);
    small.iter().chain(&large).try_for_each(|item| operations::hashable(item).map(drop))?;
    Ok(filters::sets::keep(&small, &large, false).next().is_none())
}
