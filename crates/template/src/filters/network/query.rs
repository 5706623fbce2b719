//! The `ipaddr` filter and its queries.

use num_bigint::BigInt;
use value::Value;

use super::address::Network;
use crate::{Error, Result};

/// IANA's special-purpose blocks that are not globally reachable, and the addresses within them that are.
const NOT_GLOBAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
    ::1 :: ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
const GLOBAL_ANYWAY: &str =
    "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28";
const LOOPBACK: &str = "127.0.0.0/8 ::1";
const MULTICAST: &str = "224.0.0.0/4 ff00::/8";

/// An address as the user gave it.
pub(super) struct Given {
    pub(super) network: Network,
    has_prefix: bool,
    written: Value,
}

impl Given {
    /// `bits` says how to read a number.
    pub(super) fn read(value: &Value, bits: Option<u32>) -> Option<Self> {
        let text = (value.is_truthy() && value.as_bool().is_none()).then(|| value.to_text())?;
        let has_prefix = text.contains('/');
        if let Some(network) = Network::parse(&text) {
            return Some(Self { network, has_prefix, written: value.clone() });
        }
        let network = match text.split_once('/') {
            Some((number, prefix)) => {
                let (number, prefix) = (number.parse().ok()?, prefix.parse().ok()?);
                Network::of_number(number)
                    .with_prefix(prefix)
                    .or_else(|| Network::host(number, 128).with_prefix(prefix))?
            }
            None if bits == Some(128) => Network::host(text.parse().ok()?, 128),
            None => Network::of_number(text.parse().ok()?),
        };
        Some(Self { network, has_prefix, written: network.to_string().into() })
    }

    fn plain(&self) -> String {
        if self.has_prefix { self.network.to_string() } else { self.network.ip() }
    }

    pub(super) fn wrapped(&self) -> Value {
        match self.network {
            network if network.is_v4() => self.written.clone(),
            network if self.has_prefix => format!("[{}]/{}", network.ip(), network.prefix).into(),
            network => format!("[{}]", network.ip()).into(),
        }
    }

    fn answer(&self, query: &str) -> Result<Value> {
        let net = self.network;
        let (span, is_start) = (net.hostmask(), net.address == net.first());
        let ip = |address| net.at(address).ip();
        let kept_if = |holds: bool| Value::from(holds.then_some(&self.written));
        let is_global = || !net.is_in(NOT_GLOBAL) || net.is_in(GLOBAL_ANYWAY);
        let is_public = || is_global() && !net.is_in(MULTICAST) && net.as_mask().is_none();
        let is_host = span == 1 || (span > 1 && !is_start);
        Ok(match query {
            "" => self.plain().into(),
            "bool" => true.into(),
            "cidr" => net.to_string().into(),
            "address" | "ip" => (span <= 1 || !is_start || !net.is_v4()).then(|| net.ip()).into(),
            "host" => (span == 0 || is_host).then(|| net.to_string()).into(),
            "address/prefix" | "host/prefix" | "gateway" | "gw" | "hostnet" | "router" => {
                if span > 1 && (is_start || net.address == net.last()) { false.into() } else { net.to_string().into() }
            }
            "ip/prefix" => is_host.then(|| net.to_string()).into(),
            "ip_netmask" => is_host.then(|| format!("{} {}", net.ip(), ip(net.netmask()))).into(),
            "net" => (span > 0 && is_start).then(|| net.to_string()).into(),
            "network" | "network_id" => ip(net.first()).into(),
            "subnet" | "network/prefix" => net.subnet().to_string().into(),
            "network_netmask" => format!("{} {}", ip(net.first()), ip(net.netmask())).into(),
            "network_wildcard" => format!("{} {}", ip(net.first()), ip(span)).into(),
            "netmask" => ip(net.netmask()).into(),
            "hostmask" | "wildcard" => ip(span).into(),
            "broadcast" => (span > 1).then(|| ip(net.last())).into(),
            "prefix" => net.prefix.into(),
            "size" => (BigInt::from(span) + 1_u8).into(),
            "size_usable" => BigInt::from(net.usable().map_or(0, |(first, last)| last - first + 1)).into(),
            "type" => if span > 0 && is_start { "network" } else { "address" }.into(),
            "version" => if net.is_v4() { 4 } else { 6 }.into(),
            "int" if self.has_prefix => format!("{}/{}", net.address, net.prefix).into(),
            "int" => BigInt::from(net.address).into(),
            "wrap" => self.wrapped(),
            "revdns" => reverse_name(net).into(),
            "private" => kept_if(!is_global()),
            "public" => kept_if(is_public()),
            "lo" | "loopback" => kept_if(net.is_in(LOOPBACK)),
            "link-local" => kept_if(net.is_in("169.254.0.0/16 fe80::/10")),
            "multicast" => kept_if(net.is_in(MULTICAST)),
            "unicast" => kept_if(!net.is_in(MULTICAST)),
            "ipv4" | "v4" if net.is_v4() => self.written.clone(),
            "ipv4" | "v4" if net.is_in("::/96 ::ffff:0:0/96") && net.prefix >= 96 => {
                Network { address: net.address & 0xffff_ffff, prefix: net.prefix - 96, bits: 32 }.to_string().into()
            }
            "ipv4" | "v4" => false.into(),
            "ipv6" | "v6" if net.is_v4() => {
                Network { address: 0xffff << 32 | net.address, prefix: net.prefix + 96, bits: 128 }.to_string().into()
            }
            "ipv6" | "v6" => self.written.clone(),
            "6to4" if net.is_v4() && (span == 0 || !is_start) && (is_public() || !is_global()) => {
                format!("2002:{:04x}:{:04x}::1/48", net.address >> 16, net.address & 0xffff).into()
            }
            "6to4" if net.is_in("2002::/16") && !(self.has_prefix && is_start) => self.written.clone(),
            "6to4" => false.into(),
            "first_usable" | "last_usable" | "range_usable" | "next_usable" | "previous_usable" | "peer"
                if !self.has_prefix =>
            {
                return Err(Error::new("Not a network address"));
            }
            "first_usable" => net.usable().map(|(first, _)| ip(first)).into(),
            "last_usable" => net.usable().map(|(_, last)| ip(last)).into(),
            "range_usable" => net.usable().map(|(first, last)| format!("{}-{}", ip(first), ip(last))).into(),
            "next_usable" => net.usable_after(net.address, 1).map(ip).into(),
            "previous_usable" => net.usable_after(net.address, -1).map(ip).into(),
            "peer" if span == 1 || (span == 3 && !is_start && net.address != net.last()) => {
                ip(net.address ^ span).into()
            }
            "peer" => return Err(Error::new("Not a host of a point-to-point network")),
            _ => match (query.parse::<i128>(), Network::parse(query)) {
                (Ok(_), _) if span == 0 => self.plain().into(),
                (Ok(index), _) => super::or_false(net.nth(index).map(|nth| nth.to_string())),
                (_, Some(range)) => kept_if(range.holds(net)),
                _ => return Err(Error::new(format!("unknown filter type: {query}"))),
            },
        })
    }
}

/// The answer for one address, or the true answers for a list. `bits` admits only one version.
pub(super) fn ask(value: &Value, query: &str, bits: Option<u32>) -> Result<Value> {
    if let Some(items) = value.as_list() {
        let answers = items.iter().map(|item| ask(item, query, bits));
        return answers.filter(|answer| answer.as_ref().map_or(true, Value::is_truthy)).collect();
    }
    let given = Given::read(value, bits).filter(|given| bits.is_none_or(|bits| bits == given.network.bits));
    given.map_or(Ok(false.into()), |given| given.answer(query))
}

fn reverse_name(network: Network) -> String {
    if network.is_v4() {
        return (network.address as u32).to_le_bytes().map(|byte| format!("{byte}.")).concat() + "in-addr.arpa.";
    }
    format!("{:032x}", network.address).chars().rev().flat_map(|digit| [digit, '.']).collect::<String>() + "ip6.arpa."
}
