//! Image registries, and the mirrors that stand in for them.

use std::fmt;
use std::net::Ipv4Addr;

use url::{Host, Position, Url};

use crate::Diagnostics;
use crate::read::{Setting, parsed};
use crate::shape::Shape;
use crate::yaml::Node;

/// A registry as it starts the name of an image: a host, perhaps with a port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Registry(String);

/// The URL of a registry mirror.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mirror(Url);

/// The address of the host of `url`, if that is on this computer's loopback interface.
pub fn loopback_address(url: &Url) -> Option<Ipv4Addr> {
    match url.host()? {
        Host::Ipv4(address) => address.is_loopback().then_some(address),
        Host::Ipv6(address) => address.is_loopback().then_some(Ipv4Addr::LOCALHOST),
        Host::Domain(name) => match name.parse::<Ipv4Addr>() {
            // The host of a URL with an unusual scheme, such as `socks5`, is left as text.
            Ok(address) => address.is_loopback().then_some(address),
            Err(_) => {
                (name == "localhost" || name.ends_with(".localhost")).then_some(Ipv4Addr::LOCALHOST)
            }
        },
    }
}

impl Registry {
    fn new(text: &str) -> Result<Self, &'static str> {
        let (host, port) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        let is_label = |label: &str| {
            !label.is_empty() && label.chars().all(|it| it.is_ascii_alphanumeric() || it == '-')
        };
        // Without a dot or a port, the first part of an image's name is an account on Docker Hub.
        let is_valid = host.len() <= 240
            && host.split('.').all(is_label)
            && port.map_or(host.contains('.') || host == "localhost", |port| {
                port.bytes().all(|it| it.is_ascii_digit()) && port.parse::<u16>().is_ok()
            });
        match text.to_ascii_lowercase().as_str() {
            "index.docker.io" | "registry-1.docker.io" => Err("write `docker.io` for Docker Hub"),
            name if is_valid => Ok(Self(name.to_owned())),
            _ => Err("write what comes before the first `/` in the names of its images, such as \
                      `docker.io` or `localhost:5000`"),
        }
    }
}

impl Mirror {
    fn new(text: &str) -> Result<Self, &'static str> {
        let url = Url::parse(text).ok().filter(|it| ["http", "https"].contains(&it.scheme()));
        let url = url.ok_or("write a URL that starts with `https://` or `http://`")?;
        if !url[Position::BeforeUsername..Position::BeforeHost].is_empty() {
            return Err("a mirror's URL cannot have a user name or a password");
        }
        if !url[Position::AfterPath..].is_empty() {
            return Err("a mirror's URL cannot have a query or a fragment");
        }
        match (url.scheme(), url.host()) {
            (_, Some(Host::Ipv6(_))) => Err("nodes have no IPv6; use a name or an IPv4 address"),
            ("https", _) if loopback_address(&url).is_some() => {
                Err("nodes reach this computer at another address, which the mirror's certificate \
                 would not cover; use `http://`")
            }
            _ => Ok(Self(url)),
        }
    }

    pub fn url(&self) -> &Url {
        &self.0
    }
}

impl fmt::Display for Registry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Setting for Registry {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, Self::new)
    }

    fn shape() -> Shape {
        Shape::Text("a registry")
    }
}

impl Setting for Mirror {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        parsed(node, report, Self::new)
    }

    fn shape() -> Shape {
        Shape::Text("a mirror's URL")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_is_a_host_that_can_start_an_image_name() {
        for text in ["docker.io", "localhost", "localhost:5000", "registry:5000", "10.0.0.1:443"] {
            assert_eq!(Registry::new(text).unwrap().to_string(), text);
        }
        assert_eq!(Registry::new("GHCR.io").unwrap().to_string(), "ghcr.io");
        let bad = ["", "..", "*", "library", "a.b/c", "https://a.b", "a.b:+1", "index.docker.io"];
        for text in bad {
            assert!(Registry::new(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_mirror_is_a_url_that_nodes_can_use() {
        for text in ["https://mirror.test", "http://localhost:5000", "https://a.test/v2/hub"] {
            assert!(Mirror::new(text).is_ok(), "{text}");
        }
        for text in [
            "localhost:5000",
            "https://127.0.0.1",
            "https://a.localhost",
            "http://[::1]:5000",
            "https://me:secret@a.test",
            "https://a.test/?a",
        ] {
            assert!(Mirror::new(text).is_err(), "{text}");
        }
    }
}
