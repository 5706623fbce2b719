//! The IP address filters of `ansible.utils`. Most give `false` for what is not an address.

mod address;
mod query;

use num_bigint::BigInt;
use value::{Value, python};

use self::address::Network;
use self::query::{Given, ask};
use super::Filter;
use crate::plugin::{Arg, Call, Origin, expected};
use crate::{Error, Result};

const UTILS: Origin = Origin::Moved(&["ansible.utils", "ansible.netcommon"]);

pub(super) const FILTERS: &[Filter] = &[
    UTILS.plugin(&["ipaddr"], "The valid IP addresses, or the answer to a query about each.", |call| {
        let [query, version, _] = call.bind(["query", "version", "alias"])?;
        addresses(
            call,
            query,
            version.optional_int()?.filter(|version| *version != 0).map(|version| if version == 4 { 32 } else { 128 }),
        )
    }),
    UTILS.plugin(&["ipv4"], "As `ipaddr`, for IPv4 only.", |call| addresses(call, call.bind(["query"])?[0], Some(32))),
    UTILS.plugin(&["ipv6"], "As `ipaddr`, for IPv6 only.", |call| addresses(call, call.bind(["query"])?[0], Some(128))),
    UTILS.plugin(&["ipwrap"], "With IPv6 addresses in brackets.", wrap),
    UTILS.plugin(&["ipmath"], "The address so many further on.", add),
    UTILS.plugin(&["ipsubnet"], "The subnets of a network: how many, or one of them.", subnet),
    UTILS.plugin(&["nthhost"], "The address at a place in a network.", nth_host),
    UTILS.plugin(&["next_nth_usable"], "The usable address so many further on.", |call| nth_usable(call, 1)),
    UTILS.plugin(&["previous_nth_usable"], "The usable address so many further back.", |call| nth_usable(call, -1)),
    UTILS.plugin(&["network_in_network"], "Whether the argument lies within this network.", |call| {
        lies_within(call, |outer| (outer.first(), outer.last()))
    }),
    UTILS.plugin(&["network_in_usable"], "Whether the argument lies within this network's usable addresses.", |call| {
        lies_within(call, |outer| outer.usable().unwrap_or((outer.address, outer.address)))
    }),
    UTILS.plugin(&["reduce_on_network"], "The addresses that lie within a network.", |call| {
        let outer = required(call.single("network")?)?;
        Ok(call.items()?.into_iter().filter(|item| network(item).is_some_and(|inner| outer.holds(inner))).collect())
    }),
    UTILS.plugin(&["cidr_merge"], "Networks merged into the fewest, or into one that spans them.", merge),
    UTILS.plugin(&["ip4_hex"], "An IPv4 address in hex.", |call| {
        let bytes = (required(call.input)?.address as u32).to_be_bytes();
        Ok(bytes.map(|byte| format!("{byte:02x}")).join(call.bind(["delimiter"])?[0].str_or("")?).into())
    }),
];

fn or_false(answer: Option<impl Into<Value>>) -> Value {
    answer.map_or(Value::Bool(false), Into::into)
}

fn network(value: &Value) -> Option<Network> {
    Given::read(value, None).map(|given| given.network)
}

fn required(value: &Value) -> Result<Network> {
    network(value).ok_or_else(|| Error::new("You must pass a valid IP address or network"))
}

/// A number, or text that is one.
fn whole(arg: Arg<'_>) -> Result<i128> {
    python::to_int(arg.required()?)?.to_string().parse().map_err(|_| Error::new("the number is too large"))
}

fn addresses(call: Call<'_>, query: Arg<'_>, bits: Option<u32>) -> Result<Value> {
    if !matches!(call.input, Value::Text(_) | Value::List(_)) && call.input.to_bigint().is_none() {
        return Err(expected("text, a number or a list", call.input));
    }
    ask(call.input, &query.given().map(Value::to_text).unwrap_or_default(), bits)
}

fn lies_within(call: Call<'_>, bounds: fn(Network) -> (u128, u128)) -> Result<Value> {
    let both = network(call.input).map(bounds).zip(network(call.single("test")?));
    Ok(both.is_some_and(|((first, last), inner)| first <= inner.first() && inner.last() <= last).into())
}

fn wrap(call: Call<'_>) -> Result<Value> {
    let wrapped = |value: &Value| Given::read(value, None).map_or_else(|| value.clone(), |given| given.wrapped());
    match call.alone()? {
        Value::List(items) => Ok(items.iter().map(wrapped).collect()),
        Value::Text(_) | Value::Bool(_) => Ok(wrapped(
            &Some(ask(call.input, "", None)?).filter(Value::is_truthy).unwrap_or_else(|| call.input.clone()),
        )),
        other => Err(expected("text or a list", other)),
    }
}

fn add(call: Call<'_>) -> Result<Value> {
    let start = Network::parse(call.str()?).ok_or_else(|| Error::new("You must pass a valid IP address"))?;
    let sum = start
        .address
        .checked_add_signed(whole(call.bind(["amount"])?[0])?)
        .filter(|sum| !start.is_v4() || sum >> 32 == 0);
    Ok(start.at(sum.ok_or_else(|| Error::new("result outside valid IP address boundary"))?).ip().into())
}

fn nth_host(call: Call<'_>) -> Result<Value> {
    let (Some(network), Ok(index)) = (network(call.input), whole(call.bind(["query"])?[0])) else {
        return Ok(false.into());
    };
    match network.nth(index) {
        None if index < 0 => Err(Error::new("index out range for address range size")),
        nth => Ok(or_false(nth.map(Network::ip))),
    }
}

fn nth_usable(call: Call<'_>, direction: i128) -> Result<Value> {
    let steps = whole(call.bind(["offset"])?[0])?.saturating_mul(direction);
    Ok(or_false(
        network(call.input).map(|network| network.usable_after(network.address, steps).map(|nth| network.at(nth).ip())),
    ))
}

fn subnet(call: Call<'_>) -> Result<Value> {
    let [query, index] = call.bind(["query", "index"])?;
    let Some(own) = network(call.input) else { return Ok(false.into()) };
    let query = query.given().map(Value::to_text).unwrap_or_default();
    let Ok(prefix) = query.parse::<u32>() else {
        return if query.is_empty() {
            Ok(own.subnet().to_string().into())
        } else {
            place_within(own, required(&query.into())?)
        };
    };
    let Some(sized) = own.subnet().with_prefix(prefix) else { return Ok(false.into()) };
    let index = index.given().map(|_| whole(index)).transpose()?;
    if own.hostmask() == 0 {
        let (index, around) = (index.unwrap_or(0), i128::from(own.bits - prefix));
        if index > (i128::from(own.bits) + 1) / 2 || index < -around {
            return Ok(false.into());
        } else if index >= around {
            return Err(Error::new("list index out of range"));
        }
        return Ok(Network { prefix: prefix + index.rem_euclid(around) as u32, ..own }.subnet().to_string().into());
    }
    if let Some(index) = index.filter(|_| prefix < own.prefix) {
        return Ok(or_false((index == 0).then(|| sized.to_string())));
    }
    let added = prefix
        .checked_sub(own.prefix)
        .ok_or_else(|| Error::new(format!("Requested subnet size of {prefix} is invalid")))?;
    let Some(index) = index else { return Ok((BigInt::from(1) << added).to_string().into()) };
    let offset = sized.hostmask().checked_add(1).and_then(|size| index.checked_mul(size.try_into().ok()?));
    Ok(or_false(offset.and_then(|offset| own.nth(offset)).map(|start| sized.at(start.address).to_string())))
}

/// Which of the subnets of its size `inner` is, counted from 1.
fn place_within(inner: Network, outer: Network) -> Result<Value> {
    if !outer.holds(inner) {
        return Err(Error::new("the address is not in the subnet"));
    }
    Ok(((BigInt::from(inner.first() - outer.first()) >> (inner.bits - inner.prefix)) + 1_u8).to_string().into())
}

fn merge(call: Call<'_>) -> Result<Value> {
    let mut networks = call.items()?.iter().map(required).collect::<Result<Vec<_>>>()?;
    networks.sort_by_key(|network| (network.bits, network.first(), network.prefix));
    let widened = |network: Network| network.prefix.checked_sub(1).map(|prefix| Network { prefix, ..network }.subnet());
    match call.bind(["action"])?[0].str_or("merge")? {
        "merge" => {
            let mut merged: Vec<Network> = Vec::new();
            for mut network in networks {
                if let Some(outer) = merged.pop_if(|last| last.holds(network)) {
                    network = outer.subnet();
                }
                while merged.pop_if(|last| last.bits == network.bits && widened(*last) == widened(network)).is_some() {
                    network = widened(network).unwrap_or(network);
                }
                merged.push(network);
            }
            Ok(merged.iter().map(|network| Value::from(network.to_string())).collect())
        }
        "span" if networks.len() < 2 => Ok(networks.first().map(Network::to_string).into()),
        "span" if networks[0].bits != networks[networks.len() - 1].bits => {
            Err(Error::new("IPv4 and IPv6 cannot be mixed"))
        }
        "span" => {
            // As netaddr does it: the last network is widened until it reaches the start of the first.
            let last = networks[networks.len() - 1];
            let mut around = std::iter::successors(Some(last.at(last.last())), |network| widened(*network));
            Ok(around.find(|span| span.address <= networks[0].first()).map(|span| span.to_string()).into())
        }
        other => Err(Error::new(format!("invalid action '{other}'"))),
    }
}
