//! What a module or lookup is made of: its declaration, its arguments, its context and its result.

mod args;
mod coerce;
mod context;
mod outcome;
mod param;

use template::Templar;
use value::{Map, Value};

pub use args::Args;
pub use coerce::to_bool;
pub(crate) use coerce::{convert, unmatched_choice};
pub use context::{TaskCx, Waiting};
pub(crate) use outcome::FailureKind;
pub use outcome::{Failure, Outcome};
pub use param::{Literal, Param, ParamType, Rule};

/// A module. Fill in what it needs and end with `..ModuleSpec::DEFAULT`.
#[derive(Debug)]
pub struct ModuleSpec {
    /// The full name, such as `ansible.builtin.slurp`.
    pub name: &'static str,
    /// Other full names, retired ones included.
    pub aliases: &'static [&'static str],
    /// One sentence for the reference.
    pub summary: &'static str,
    pub params: &'static [Param],
    pub rules: &'static [Rule],
    /// It takes a command line, which arrives as the parameter `_raw_params`.
    pub free_form: bool,
    /// It takes parameters besides those declared; see [`Args::given`].
    pub open: bool,
    /// If not, the task is skipped in check mode. If so, the module must heed [`TaskCx::check_mode`].
    pub supports_check_mode: bool,
    /// The `module_defaults` groups that it is in, such as `kubernetes.core.k8s`.
    pub groups: &'static [&'static str],
    /// The least that it does. For more, depending on its arguments, it asks [`TaskCx::permit`].
    pub effect: Effect,
    pub run: fn(&mut TaskCx<'_>, &Args) -> Result<Outcome, Failure>,
}

/// A lookup plugin. It gets its terms and options; [`Args::validate`] can check the latter.
#[derive(Debug)]
pub struct LookupSpec {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub summary: &'static str,
    pub effect: Effect,
    pub run: Lookup,
}

type Lookup = fn(&TaskCx<'_>, &Templar<'_>, &[Value], &Map) -> Result<Vec<Value>, template::Error>;

/// What running something may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    ReadOnly,
    /// Objects in the cluster, by requests that can be sent as a dry run.
    Cluster,
    /// Files on this machine.
    Files,
    /// Anything: it runs a program, or sends a request that may write.
    External,
}

impl ModuleSpec {
    pub const DEFAULT: Self = Self {
        name: "",
        aliases: &[],
        summary: "",
        params: &[],
        rules: &[],
        free_form: false,
        open: false,
        supports_check_mode: true,
        groups: &[],
        effect: Effect::External,
        run: |_, _| Ok(Outcome::unchanged()),
    };

    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    /// The parameter of this name or alias.
    pub fn param(&self, name: &str) -> Option<&'static Param> {
        self.params.iter().find(|param| param.answers_to(name))
    }
}
