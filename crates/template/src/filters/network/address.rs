//! An IP address with the length of its network's prefix.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Network {
    pub(super) address: u128,
    pub(super) prefix: u32,
    /// 32 or 128.
    pub(super) bits: u32,
}

impl Network {
    /// An address, with a prefix length, a netmask or a hostmask after a slash if it has one.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (address, mask) = text.split_once('/').map_or((text, None), |(address, mask)| (address, Some(mask)));
        let host = match address.parse().ok()? {
            IpAddr::V4(address) => Self::host(address.to_bits().into(), 32),
            IpAddr::V6(address) => Self::host(address.to_bits(), 128),
        };
        let Some(mask) = mask else { return Some(host) };
        if mask.contains('/') {
            return None;
        }
        let of_mask = || Self::parse(mask).filter(|parsed| parsed.bits == host.bits)?.as_mask();
        host.with_prefix(mask.trim().parse().ok().or_else(of_mask)?)
    }

    pub(super) fn host(address: u128, bits: u32) -> Self {
        Self { address, prefix: bits, bits }
    }

    /// A number is an IPv4 address if it is small enough.
    pub(super) fn of_number(address: u128) -> Self {
        Self::host(address, if address >> 32 == 0 { 32 } else { 128 })
    }

    pub(super) fn with_prefix(self, prefix: u32) -> Option<Self> {
        (prefix <= self.bits).then_some(Self { prefix, ..self })
    }

    pub(super) fn at(self, address: u128) -> Self {
        Self { address, ..self }
    }

    /// The prefix length that the address stands for, if it is a netmask or a hostmask.
    pub(super) fn as_mask(self) -> Option<u32> {
        let prefix_where = |mask: fn(Self) -> u128| {
            (0..=self.bits).find(|prefix| mask(Self { prefix: *prefix, ..self }) == self.address)
        };
        prefix_where(Self::netmask).or_else(|| prefix_where(Self::hostmask))
    }

    pub(super) fn is_v4(self) -> bool {
        self.bits == 32
    }

    /// Also one less than the number of addresses.
    pub(super) fn hostmask(self) -> u128 {
        u128::MAX.checked_shr(128 - self.bits + self.prefix).unwrap_or(0)
    }

    pub(super) fn netmask(self) -> u128 {
        u128::MAX >> (128 - self.bits) ^ self.hostmask()
    }

    pub(super) fn first(self) -> u128 {
        self.address & self.netmask()
    }

    pub(super) fn last(self) -> u128 {
        self.address | self.hostmask()
    }

    pub(super) fn subnet(self) -> Self {
        self.at(self.first())
    }

    /// The first and last address that a host may have.
    pub(super) fn usable(self) -> Option<(u128, u128)> {
        let reserved = u128::from(self.hostmask() > 1);
        (self.hostmask() > 0).then(|| (self.first() + reserved, self.last() - reserved))
    }

    pub(super) fn usable_after(self, start: u128, steps: i128) -> Option<u128> {
        let (first, last) = self.usable()?;
        start.checked_add_signed(steps).filter(|address| (first..=last).contains(address))
    }

    /// Counted from the end if negative.
    pub(super) fn nth(self, index: i128) -> Option<Self> {
        let address =
            if index < 0 { self.last().checked_add_signed(index + 1) } else { self.first().checked_add_signed(index) };
        address.filter(|address| (self.first()..=self.last()).contains(address)).map(|address| self.at(address))
    }

    pub(super) fn holds(self, other: Self) -> bool {
        self.bits == other.bits && self.first() <= other.first() && other.last() <= self.last()
    }

    /// Whether the address is in one of these networks, which have spaces between them.
    pub(super) fn is_in(self, networks: &str) -> bool {
        networks
            .split_whitespace()
            .filter_map(Self::parse)
            .any(|network| network.holds(Self::host(self.address, self.bits)))
    }

    /// The address alone.
    pub(super) fn ip(self) -> String {
        match self.address {
            address if self.is_v4() => Ipv4Addr::from_bits(address as u32).to_string(),
            address @ 0x1_0000..=0xffff_ffff => format!("::{}", Ipv4Addr::from_bits(address as u32)),
            address => Ipv6Addr::from_bits(address).to_string(),
        }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.ip(), self.prefix)
    }
}
