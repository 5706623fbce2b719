//! The modules that act on the run itself.

mod argument_spec;
mod checks;
mod hosts;
mod variables;
mod waits;

use crate::ModuleSpec;

pub(crate) static ALL: [ModuleSpec; 11] = [
    variables::SET_FACT,
    variables::INCLUDE_VARS,
    variables::SET_STATS,
    checks::DEBUG,
    checks::ASSERT,
    checks::FAIL,
    argument_spec::VALIDATE_ARGUMENT_SPEC,
    waits::PAUSE,
    waits::ASYNC_STATUS,
    hosts::ADD_HOST,
    hosts::GROUP_BY,
];

pub(crate) static LOOKUPS: [crate::LookupSpec; 1] = [hosts::INVENTORY_HOSTNAMES];

/// What all of the modules have in common.
const BASE: ModuleSpec = ModuleSpec { effect: crate::Effect::ReadOnly, ..ModuleSpec::DEFAULT };

/// These need no connection, so `delegate_to` and `become` mean nothing to them.
pub(crate) fn is_own(module: &ModuleSpec) -> bool {
    ALL.as_ptr_range().contains(&std::ptr::from_ref(module))
}

/// What these give is the project's own text, in which templates stay live.
pub(crate) fn sets_variables(module: &ModuleSpec) -> bool {
    [variables::SET_FACT.name, variables::INCLUDE_VARS.name].contains(&module.name)
}
