//! The inventory's lookup, and `add_host` and `group_by`, which describe a change to it that the executor makes.

use value::{Map, Value, value};

use super::BASE;
use crate::{Args, Effect, Failure, LookupSpec, ModuleSpec, Outcome, Param, ParamType, TaskCx};

pub(super) const ADD_HOST: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.add_host",
    summary: "Adds a host to the inventory, or gives localhost groups and variables. No play can run on another host.",
    params: &[
        Param::str("name").alias("host").alias("hostname").required(),
        Param::list("groups").alias("group").alias("groupname").elements(ParamType::Str),
    ],
    open: true,
    run: add_host,
    ..BASE
};

pub(super) const GROUP_BY: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.group_by",
    summary: "Puts localhost into a group.",
    params: &[Param::str("key").required(), Param::list("parents").elements(ParamType::Str).default_str("all")],
    run: group_by,
    ..BASE
};

pub(super) const INVENTORY_HOSTNAMES: LookupSpec = LookupSpec {
    name: "ansible.builtin.inventory_hostnames",
    aliases: &[],
    summary: "The hosts that fit a pattern.",
    effect: Effect::ReadOnly,
    run: |cx, _, terms, _| Ok(cx.around.inventory().select(&terms.to_vec().into()).iter().map(Value::from).collect()),
};

fn add_host(_cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let groups: Vec<_> = args.strs("groups").map(str::trim).filter(|group| !group.is_empty()).collect();
    let variables: Map = args.given().iter().filter(|(key, _)| **key != "name" && **key != "groups").collect();
    Ok(Outcome::unchanged()
        .with("add_host", value!({"host_name": args.str("name"), "groups": groups, "host_vars": variables})))
}

fn group_by(_cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let group = |name: &str| Value::from(name.replace(' ', "-"));
    let parents: Value = if args.has("parents") { args.strs("parents").map(group).collect() } else { value!(["all"]) };
    Ok(Outcome::unchanged().with("add_group", group(args.str("key"))).with("parent_groups", parents))
}
