//! What filters and tests have in common: their tables, their names and their arguments.

use std::collections::HashMap;

use value::{List, Map, Text, Value, python};

use crate::objects::Undefined;
use crate::operations::{self, Miss, fully_usable, usable};
use crate::{Error, PluginKind, Result, Templar, filters, predicates};

/// A built-in filter or test.
#[derive(Debug)]
pub(crate) struct Plugin<T> {
    /// Its name, then its aliases.
    pub(crate) names: &'static [&'static str],
    pub(crate) origin: Origin,
    pub(crate) summary: &'static str,
    pub(crate) accepts: Accepts,
    pub(crate) run: fn(Call<'_>) -> Result<T>,
}

/// Who defines it, which decides how it may be spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Jinja,
    /// Jinja has it, and Ansible replaces it with its own.
    JinjaAndAnsible,
    Ansible,
    /// Ansible still finds it by its short name; the collections that have held it follow.
    Moved(&'static [&'static str]),
    Collection(&'static str),
}

/// How much may be undefined when it is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Accepts {
    Defined,
    /// It only moves items about, so those and its arguments may be undefined.
    UndefinedItems,
    Anything,
}

impl Origin {
    pub(crate) const fn plugin<T>(
        self,
        names: &'static [&'static str],
        summary: &'static str,
        run: fn(Call<'_>) -> Result<T>,
    ) -> Plugin<T> {
        Plugin { names, origin: self, summary, accepts: Accepts::Defined, run }
    }

    /// What may stand before the name, the preferred spelling first.
    pub(crate) fn prefixes(self) -> Vec<&'static str> {
        const CORE: [&str; 3] = ["", "ansible.builtin", "ansible.legacy"];
        match self {
            Self::Jinja => vec![""],
            Self::JinjaAndAnsible | Self::Ansible => CORE.to_vec(),
            Self::Moved(collections) => collections.iter().copied().chain(CORE).collect(),
            Self::Collection(collection) => vec![collection],
        }
    }
}

impl<T> Plugin<T> {
    pub(crate) const fn accepting(mut self, accepts: Accepts) -> Self {
        self.accepts = accepts;
        self
    }

    pub(crate) fn spellings(&self) -> impl Iterator<Item = String> {
        let spell =
            |prefix: &str, name: &str| if prefix.is_empty() { name.to_owned() } else { format!("{prefix}.{name}") };
        self.origin
            .prefixes()
            .into_iter()
            .flat_map(move |prefix| self.names.iter().map(move |name| spell(prefix, name)))
    }

    #[inline]
    pub(crate) fn call(&self, call: Call<'_>) -> Result<T> {
        match self.accepts {
            Accepts::Anything => {}
            Accepts::UndefinedItems => drop(usable(call.input)?),
            Accepts::Defined => call.check_defined()?,
        }
        (self.run)(call).map_err(|error| error.in_plugin(self.names[0]))
    }
}

/// Every spelling of every plugin of one kind.
pub(crate) struct Index<T: 'static>(HashMap<String, &'static Plugin<T>, foldhash::fast::RandomState>);

impl<T> Index<T> {
    pub(crate) fn new(plugins: impl Iterator<Item = &'static Plugin<T>>) -> Self {
        Self(plugins.flat_map(|plugin| plugin.spellings().map(move |spelling| (spelling, plugin))).collect())
    }

    pub(crate) fn find(&self, name: &str, stock: bool) -> Option<&'static Plugin<T>> {
        let in_jinja = |plugin: &&Plugin<T>| matches!(plugin.origin, Origin::Jinja | Origin::JinjaAndAnsible);
        self.0.get(name).copied().filter(|plugin| !stock || (in_jinja(plugin) && !name.contains('.')))
    }
}

pub(crate) fn nearest_name(kind: PluginKind, name: &str) -> Option<String> {
    let spellings: Vec<String> = match kind {
        PluginKind::Filter => filters::all().flat_map(Plugin::spellings).collect(),
        PluginKind::Test => predicates::all().flat_map(Plugin::spellings).collect(),
    };
    let short = |spelling: &str| spelling.rsplit('.').next().unwrap_or_default().to_owned();
    let same_name = spellings.iter().find(|spelling| short(spelling) == short(name));
    same_name.or_else(|| value::nearest(name, &spellings)).filter(|nearest| *nearest != name).cloned()
}

/// Calls the filter or test of that name: the project's own, or else `builtin`.
#[inline]
pub(crate) fn apply<T>(
    kind: PluginKind,
    name: &str,
    builtin: Option<&Plugin<T>>,
    call: Call<'_>,
    convert: fn(Value) -> T,
) -> Result<T> {
    let host = call.templar.host;
    match builtin {
        Some(builtin) if !host.shadows_builtin(kind, name) => builtin.call(call),
        _ if !host.has_plugin(kind, name)? => Err(Error::no_such_plugin(kind, name)),
        _ => {
            call.check_defined()?;
            crate::limits::note_changeable_read();
            let values = std::iter::once(call.input).chain(call.args.positional).cloned();
            let args = values.map(operations::unroll).collect::<Result<Vec<_>>>()?;
            host.call_plugin(kind, name, &args, &call.args.named_map()).map(convert)
        }
    }
}

/// One use of a filter or test.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) templar: &'a Templar<'a>,
    pub(crate) input: &'a Value,
    pub(crate) args: Args<'a>,
    /// Whether two lists or mappings share an address only where Python would have one object.
    pub(crate) knows_identity: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Args<'a> {
    pub(crate) positional: &'a [Value],
    pub(crate) named: &'a [(Text, Value)],
}

/// A parameter, and what was given for it.
#[derive(Clone, Copy)]
pub(crate) struct Arg<'a> {
    name: &'static str,
    pub(crate) value: Option<&'a Value>,
}

impl<'a> Call<'a> {
    pub(crate) fn bind<const N: usize>(self, names: [&'static str; N]) -> Result<[Arg<'a>; N]> {
        self.args.bind(names)
    }

    /// The input, for a plugin that takes no arguments.
    pub(crate) fn alone(self) -> Result<&'a Value> {
        self.bind([]).map(|[]| self.input)
    }

    /// The one argument, which is required.
    pub(crate) fn single(self, name: &'static str) -> Result<&'a Value> {
        self.bind([name]).and_then(|[arg]| arg.required())
    }

    /// The input as Python prints it.
    pub(crate) fn text(self) -> Result<Text> {
        operations::text(self.input)
    }

    /// The input, which must be text already.
    pub(crate) fn str(self) -> Result<&'a str> {
        self.input.as_str().ok_or_else(|| expected("a string", self.input))
    }

    pub(crate) fn map(self) -> Result<&'a Map> {
        self.input.as_map().ok_or_else(|| expected("a dictionary", self.input))
    }

    pub(crate) fn items(self) -> Result<List> {
        operations::iterate(self.input)
    }

    pub(crate) fn miss(self) -> Miss<'static> {
        Miss { lenient: self.templar.stock, place: &|| None }
    }

    pub(crate) fn undefined(self, why: &str) -> Value {
        Undefined::value(crate::objects::Cause::Other(Error::undefined(why)), self.templar.stock, None)
    }

    fn check_defined(self) -> Result<()> {
        fully_usable(self.input)?;
        self.args.values().try_for_each(|value| fully_usable(value).map(drop))
    }
}

pub(crate) fn expected(what: &str, got: &Value) -> Error {
    match operations::defined(got) {
        Ok(got) => Error::new(format!("expected {what}, got {}", got.type_name())),
        Err(undefined) => undefined,
    }
}

impl<'a> Args<'a> {
    /// Matches arguments to parameters, as Python does.
    #[inline]
    pub(crate) fn bind<const N: usize>(self, names: [&'static str; N]) -> Result<[Arg<'a>; N]> {
        if self.positional.len() > N {
            return Err(Error::new(format!("takes at most {N} argument(s), {} given", self.positional.len())));
        }
        let mut bound = std::array::from_fn(|index| Arg { name: names[index], value: self.positional.get(index) });
        for (name, value) in self.named {
            match bound.iter_mut().find(|arg: &&mut Arg<'_>| arg.name == name.as_str()) {
                Some(Arg { value: slot @ None, .. }) => *slot = Some(value),
                Some(_) => return Err(Error::new(format!("got multiple values for argument '{name}'"))),
                None => return Err(Error::new(format!("got an unexpected keyword argument '{name}'"))),
            }
        }
        Ok(bound)
    }

    /// As [`Args::bind`], where any number of positional arguments come first.
    pub(crate) fn keywords<const N: usize>(self, names: [&'static str; N]) -> Result<[Arg<'a>; N]> {
        Self { positional: &[], ..self }.bind(names)
    }

    pub(crate) fn get(self, name: &str) -> Option<&'a Value> {
        self.named.iter().find(|(given, _)| given == name).map(|(_, value)| value)
    }

    pub(crate) fn skip(self, count: usize) -> Self {
        Self { positional: self.positional.get(count..).unwrap_or_default(), ..self }
    }

    pub(crate) fn named_map(self) -> Map {
        static EMPTY: std::sync::LazyLock<Map> = std::sync::LazyLock::new(Map::new);
        if self.named.is_empty() { EMPTY.clone() } else { self.named.iter().cloned().collect() }
    }

    pub(crate) fn values(self) -> impl Iterator<Item = &'a Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }
}

impl<'a> Arg<'a> {
    pub(crate) fn required(self) -> Result<&'a Value> {
        self.value.ok_or_else(|| Error::new(format!("missing required argument '{}'", self.name)))
    }

    /// The argument, unless it is missing or `None`.
    pub(crate) fn given(self) -> Option<&'a Value> {
        self.value.filter(|value| !value.is_none())
    }

    pub(crate) fn or(self, default: impl Into<Value>) -> Value {
        self.value.map_or_else(|| default.into(), Value::clone)
    }

    pub(crate) fn flag(self) -> Result<bool> {
        self.flag_or(false)
    }

    pub(crate) fn flag_or(self, default: bool) -> Result<bool> {
        self.value.map_or(Ok(default), operations::truthy)
    }

    pub(crate) fn int(self) -> Result<i64> {
        self.required().and_then(|value| value.as_index().ok_or_else(|| self.wrong("an integer", value)))
    }

    pub(crate) fn int_or(self, default: i64) -> Result<i64> {
        self.value.map_or(Ok(default), |_| self.int())
    }

    /// The argument as an integer, unless it is missing or `None`.
    pub(crate) fn optional_int(self) -> Result<Option<i64>> {
        self.given().map(|_| self.int()).transpose()
    }

    pub(crate) fn float_or(self, default: f64) -> Result<f64> {
        match self.value {
            Some(value) if !value.is_number() => Err(self.wrong("a number", value)),
            value => Ok(value.map(python::to_float).transpose()?.unwrap_or(default)),
        }
    }

    pub(crate) fn str(self) -> Result<&'a str> {
        self.required().and_then(|value| value.as_str().ok_or_else(|| self.wrong("a string", value)))
    }

    pub(crate) fn str_or(self, default: &'a str) -> Result<&'a str> {
        self.value.map_or(Ok(default), |_| self.str())
    }

    pub(crate) fn optional_str(self) -> Result<Option<&'a str>> {
        self.given().map(|_| self.str()).transpose()
    }

    fn wrong(self, wanted: &str, got: &Value) -> Error {
        expected(&format!("{wanted} for '{}'", self.name), got)
    }
}
