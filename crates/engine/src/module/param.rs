//! Parameters as data, so that validation, `check` and the reference share one source.

use value::Value;

/// One parameter, as in `Param::str("state").choices(&["absent", "present"]).default_str("present")`.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub name: &'static str,
    pub kind: ParamType,
    aliases: [&'static str; 4],
    pub required: bool,
    pub default: Option<Literal>,
    pub choices: &'static [&'static str],
    /// The type of a list's items.
    pub elements: ParamType,
    /// The parameters of a dict, or of each dict in a list.
    pub options: &'static [Param],
    /// Its value is masked in all that we compose.
    pub no_log: bool,
    /// Ansible has it and we do not, so giving it is an error that says so.
    pub unsupported: bool,
}

/// Ansible's types. A value is converted to its parameter's type as Ansible would convert it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamType {
    Str,
    /// Text, with `~` and `$NAME` expanded.
    Path,
    Bool,
    Int,
    Float,
    List,
    Dict,
    Raw,
}

/// A default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Str(&'static str),
    Bool(bool),
    Int(i64),
}

/// How parameters depend on each other.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    MutuallyExclusive(&'static [&'static str]),
    RequiredOneOf(&'static [&'static str]),
    RequiredTogether(&'static [&'static str]),
    /// If the first has this value, all the others are required.
    RequiredIf(&'static str, Literal, &'static [&'static str]),
}

impl Param {
    pub const fn new(name: &'static str, kind: ParamType) -> Self {
        Self {
            name,
            kind,
            aliases: [""; 4],
            required: false,
            default: None,
            choices: &[],
            elements: ParamType::Raw,
            options: &[],
            no_log: false,
            unsupported: false,
        }
    }

    pub const fn str(name: &'static str) -> Self {
        Self::new(name, ParamType::Str)
    }

    pub const fn path(name: &'static str) -> Self {
        Self::new(name, ParamType::Path)
    }

    pub const fn bool(name: &'static str) -> Self {
        Self::new(name, ParamType::Bool)
    }

    pub const fn int(name: &'static str) -> Self {
        Self::new(name, ParamType::Int)
    }

    pub const fn float(name: &'static str) -> Self {
        Self::new(name, ParamType::Float)
    }

    pub const fn list(name: &'static str) -> Self {
        Self::new(name, ParamType::List)
    }

    pub const fn dict(name: &'static str) -> Self {
        Self::new(name, ParamType::Dict)
    }

    pub const fn raw(name: &'static str) -> Self {
        Self::new(name, ParamType::Raw)
    }

    /// Up to four times.
    pub const fn alias(mut self, alias: &'static str) -> Self {
        let mut free = 0;
        while !self.aliases[free].is_empty() {
            free += 1;
        }
        self.aliases[free] = alias;
        self
    }

    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub const fn default_str(self, text: &'static str) -> Self {
        Self { default: Some(Literal::Str(text)), ..self }
    }

    pub const fn default_bool(self, flag: bool) -> Self {
        Self { default: Some(Literal::Bool(flag)), ..self }
    }

    pub const fn default_int(self, number: i64) -> Self {
        Self { default: Some(Literal::Int(number)), ..self }
    }

    pub const fn choices(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }

    pub const fn elements(self, elements: ParamType) -> Self {
        Self { elements, ..self }
    }

    pub const fn options(self, options: &'static [Param]) -> Self {
        Self { options, ..self }
    }

    pub const fn no_log(self) -> Self {
        Self { no_log: true, ..self }
    }

    pub const fn unsupported(self) -> Self {
        Self { unsupported: true, ..self }
    }

    pub fn aliases(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.aliases.into_iter().take_while(|alias| !alias.is_empty())
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.aliases().any(|alias| alias == name)
    }
}

impl ParamType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Str => "str",
            Self::Path => "path",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Float => "float",
            Self::List => "list",
            Self::Dict => "dict",
            Self::Raw => "raw",
        }
    }
}

impl From<Literal> for Value {
    fn from(literal: Literal) -> Self {
        match literal {
            Literal::Str(text) => text.into(),
            Literal::Bool(flag) => flag.into(),
            Literal::Int(number) => number.into(),
        }
    }
}
