//! IP network functions.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::invalid;
use crate::budget::Budget;
use crate::terraform::convert::{EvalError, EvalResult, integer, string};
use crate::value::Value;

pub(super) fn call(name: &str, arguments: &[Value], _: &Budget) -> EvalResult<Option<Value>> {
    let outside = || invalid(name, "gives an address outside the CIDR range");
    Ok(Some(match (name, arguments) {
        ("cidrsubnet", [network, bits, index]) => Network::of(network)?
            .subnet(integer(bits)?, integer(index)?)
            .ok_or_else(outside)?
            .into(),
        ("cidrsubnets", [network, bits @ ..]) => {
            let bits = bits.iter().map(integer).collect::<EvalResult<Vec<_>>>()?;
            Network::of(network)?.subnets(&bits).ok_or_else(outside)?.into()
        }
        ("cidrhost", [network, index]) => {
            Network::of(network)?.host(integer(index)?).ok_or_else(outside)?.into()
        }
        ("cidrnetmask", [network]) => match Network::of(network)? {
            Network { width: Ipv4Addr::BITS, host_bits, .. } => {
                Ipv4Addr::from_bits(u32::MAX.unbounded_shl(host_bits)).to_string().into()
            }
            _ => return Err(invalid(name, "is given an IPv6 range")),
        },
        ("cidrcontains", [network, inner]) => {
            let (network, text) = (Network::of(network)?, string(inner)?);
            let whole = format!("{text}/{}", network.width);
            let inner = Network::parse(if text.contains('/') { &text } else { &whole })
                .filter(|it| it.width == network.width)
                .ok_or_else(|| invalid(name, "needs two addresses of the same family"))?;
            let starts_inside = inner.first & !ones(network.host_bits) == network.first;
            (starts_inside && inner.host_bits <= network.host_bits).into()
        }
        _ => return Ok(None),
    }))
}

struct Network {
    first: u128,
    /// The number of bits in an address: 32 or 128.
    width: u32,
    host_bits: u32,
}

/// The largest number that fits in `bits` bits. `bits` is at most 128.
fn ones(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

/// Unlike Rust, Terraform allows leading zeros in an IPv4 address, and reads them as decimal.
fn parse_address(text: &str) -> Option<IpAddr> {
    let octet = |it: &str| it.parse().ok().filter(|_| !it.starts_with('+'));
    let octets = text.split('.').map(octet).collect::<Option<Vec<u8>>>();
    let octets = octets.and_then(|it| <[u8; 4]>::try_from(it).ok());
    octets.map(IpAddr::from).or_else(|| text.parse().ok())
}

impl Network {
    fn of(value: &Value) -> EvalResult<Self> {
        Self::parse(&string(value)?).ok_or_else(|| EvalError::expected("a CIDR range", value))
    }

    fn parse(text: &str) -> Option<Self> {
        let (address, prefix) = text.split_once('/')?;
        let (address, width) = match parse_address(address)? {
            IpAddr::V4(it) => (u128::from(it.to_bits()), Ipv4Addr::BITS),
            IpAddr::V6(it) => (it.to_bits(), Ipv6Addr::BITS),
        };
        let host_bits = width.checked_sub(prefix.parse().ok()?)?;
        Some(Self { first: address & !ones(host_bits), width, host_bits })
    }

    fn subnet(&self, bits: u32, index: u128) -> Option<String> {
        let host_bits = self.host_bits.checked_sub(bits).filter(|_| index <= ones(bits))?;
        let first = self.address(index.checked_shl(host_bits).unwrap_or(0));
        Some(format!("{first}/{}", self.width - host_bits))
    }

    /// Consecutive subnets, each of which starts at a multiple of its own size.
    fn subnets(&self, all_bits: &[u32]) -> Option<Vec<String>> {
        let mut last_used: Option<u128> = None;
        let next = |&bits: &u32| {
            let host_bits = self.host_bits.checked_sub(bits).filter(|_| bits > 0)?;
            let index = last_used.map_or(Some(0), |it| (it >> host_bits).checked_add(1))?;
            last_used = Some(index << host_bits | ones(host_bits));
            self.subnet(bits, index)
        };
        all_bits.iter().map(next).collect()
    }

    /// A negative index counts from the end.
    fn host(&self, index: i128) -> Option<String> {
        let last = ones(self.host_bits);
        let offset = u128::try_from(index).ok().or_else(|| last.checked_add_signed(index + 1))?;
        (offset <= last).then(|| self.address(offset).to_string())
    }

    fn address(&self, offset: u128) -> IpAddr {
        let bits = self.first | offset;
        match u32::try_from(bits) {
            Ok(bits) if self.width == Ipv4Addr::BITS => Ipv4Addr::from_bits(bits).into(),
            _ => Ipv6Addr::from_bits(bits).into(),
        }
    }
}
