//! The IPv4 routes of this process's network namespace.

use std::net::Ipv4Addr;

use anyhow::Result;
use ipnet::Ipv4Net;

pub(crate) struct Route {
    pub(crate) interface: String,
    pub(crate) to: Ipv4Net,
    /// The next hop, which is `0.0.0.0` for a directly connected range.
    pub(crate) via: Ipv4Addr,
}

pub(crate) fn all() -> Result<Vec<Route>> {
    let table = fs_err::read_to_string("/proc/self/net/route")?;
    let routes = table.lines().skip(1).filter_map(|line| {
        let column = |index| line.split_whitespace().nth(index);
        let address = |index| {
            Some(Ipv4Addr::from(u32::from_str_radix(column(index)?, 16).ok()?.to_ne_bytes()))
        };
        Some(Route {
            interface: column(0)?.to_owned(),
            to: Ipv4Net::with_netmask(address(1)?, address(7)?).ok()?,
            via: address(2)?,
        })
    });
    Ok(routes.collect())
}

pub(crate) fn destinations() -> Result<Vec<Ipv4Net>> {
    Ok(all()?.into_iter().map(|it| it.to).collect())
}
