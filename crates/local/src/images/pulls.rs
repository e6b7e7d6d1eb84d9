//! The registry mirrors and the proxy through which nodes pull images.

use std::collections::BTreeMap;
use std::net::SocketAddrV4;
use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;
use keelyard_engine::{Diff, Effect};
use keelyard_spec::{Local, loopback_address};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use crate::layout::Layout;
use crate::state::{self, State, if_present};

const PROXIES: [&str; 2] = ["HTTP_PROXY", "HTTPS_PROXY"];
const NO_PROXY: &str = "NO_PROXY";

/// It has no `Debug`, because a proxy's URL may have a password.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ImagePulls {
    /// The URLs of each registry's mirrors.
    mirrors: BTreeMap<String, Vec<String>>,
    /// The proxy variables, by their upper-case names.
    proxy: BTreeMap<String, String>,
}

/// The files through which every node's containerd gets the settings.
pub(crate) struct PullFiles(PathBuf);

impl PullFiles {
    pub(crate) fn of(state: &State) -> Self {
        Self(state.folder().join("pulls"))
    }

    /// containerd reads this directory at each pull.
    pub(crate) fn registries(&self) -> PathBuf {
        self.0.join("registries")
    }

    /// A node restarts its containerd when these variables change.
    pub(crate) fn environment(&self) -> PathBuf {
        self.0.join("environment.json")
    }
}

impl ImagePulls {
    /// `variable` reads this process's environment.
    pub(crate) fn new(settings: &Local, variable: impl Fn(&str) -> Option<String>) -> Self {
        let mirrors = settings.registry_mirrors.iter().map(|(registry, mirrors)| {
            (registry.to_string(), mirrors.iter().map(|it| it.url().to_string()).collect())
        });
        // Go, in which containerd is written, prefers the upper-case name.
        let read = |name: &str| {
            let mut values = [name, &name.to_lowercase()].map(&variable).into_iter().flatten();
            Some((name.to_owned(), values.find(|it| !it.trim().is_empty())?.trim().to_owned()))
        };
        let mut proxy: BTreeMap<_, _> =
            PROXIES.into_iter().filter(|_| settings.egress).filter_map(read).collect();
        if !proxy.is_empty() {
            proxy.extend(read(NO_PROXY));
        }
        Self { mirrors: mirrors.collect(), proxy }
    }

    pub(crate) fn diff(&self, current: Option<&Self>, diff: &mut Diff) {
        let mirrors = current.map(|it| &it.mirrors);
        diff.entries("registryMirrors", mirrors, &self.mirrors, &Effect::InPlace);
        let proxy = current.map(|it| &it.proxy);
        for name in PROXIES.into_iter().chain([NO_PROXY]) {
            let sides = [proxy.and_then(|it| it.get(name)), self.proxy.get(name)];
            if sides[0] != sides[1] {
                let [from, to] = sides.map(|it| Value::from(it.map(|it| without_login(it))));
                let [from, to] = [from, to].map(keelyard_engine::DisplayValue::Plain);
                diff.changed(format!("environment.{name}"), from, to, Effect::InPlace);
            }
        }
    }

    /// The mirrors and proxies that listen on the host's loopback interface. A node has a loopback
    /// interface of its own, so it reaches them at the same port of the bridge's address.
    pub(crate) fn on_loopback(&self) -> Vec<SocketAddrV4> {
        let proxies = PROXIES.iter().filter_map(|name| self.proxy.get(*name));
        let urls = self.mirrors.values().flatten().chain(proxies).filter_map(|it| parse(it));
        urls.filter_map(|url| Some(SocketAddrV4::new(loopback_address(&url)?, port(&url))))
            .collect()
    }

    pub(crate) fn write(&self, files: &PullFiles, layout: &Layout) -> Result<()> {
        for (registry, mirrors) in &self.mirrors {
            let hosts = toml::to_string(&hosts_file(mirrors, layout))?;
            state::replace(
                &files.registries().join(registry).join("hosts.toml"),
                hosts.as_bytes(),
            )?;
        }
        for entry in if_present(fs::read_dir(files.registries()))?.into_iter().flatten() {
            let entry = entry?;
            if !self.mirrors.contains_key(&*entry.file_name().to_string_lossy()) {
                fs::remove_dir_all(entry.path())?;
            }
        }
        state::write(&files.environment(), &self.environment(layout))
    }

    fn environment(&self, layout: &Layout) -> BTreeMap<&str, String> {
        let proxies = PROXIES.into_iter().filter_map(|name| {
            let text = self.proxy.get(name)?;
            Some((name, parse(text).map_or(text.clone(), |it| seen_from_node(it, layout).into())))
        });
        let mut environment: BTreeMap<_, _> = proxies.collect();
        if !environment.is_empty() {
            let own = [layout.nodes, layout.pods, layout.services].map(|it| it.to_string());
            let direct: Vec<_> = self.proxy.get(NO_PROXY).cloned().into_iter().chain(own).collect();
            environment.insert(NO_PROXY, direct.join(","));
        }
        environment
    }
}

/// See <https://github.com/containerd/containerd/blob/main/docs/hosts.md>.
fn hosts_file(mirrors: &[String], layout: &Layout) -> Value {
    let hosts = mirrors.iter().filter_map(|it| parse(it)).map(|url| {
        // containerd appends `/v2` to a path, which some mirrors have at its start instead.
        let has_version = url.path().starts_with("/v2/");
        let host = json!({"capabilities": ["pull", "resolve"], "override_path": has_version});
        (seen_from_node(url, layout).as_str().trim_end_matches('/').to_owned(), host)
    });
    json!({"host": hosts.collect::<Map<_, _>>()})
}

/// A proxy variable often lacks its scheme.
fn parse(text: &str) -> Option<Url> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    Url::parse(&format!("{scheme}{text}")).ok()
}

fn port(url: &Url) -> u16 {
    const SOCKS_PORT: u16 = 1080;
    url.port_or_known_default().unwrap_or(SOCKS_PORT)
}

fn seen_from_node(mut url: Url, layout: &Layout) -> Url {
    if loopback_address(&url).is_some() {
        // This fails only for a URL that can have no host.
        let _ = url.set_ip_host(layout.gateway().into());
    }
    url
}

/// Masks everything up to the last `@`, which also covers a password that is not properly escaped.
fn without_login(text: &str) -> String {
    let scheme = text.find("://").map_or("", |end| &text[..end + "://".len()]);
    match text.rsplit_once('@') {
        Some((_, host)) => format!("{scheme}{}@{host}", keelyard_redact::MASK),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pulls(egress: bool, variables: &[(&str, &str)]) -> ImagePulls {
        let settings = Local {
            egress,
            registry_mirrors: keelyard_spec::Map::default(),
            deletion_protection: false,
        };
        let variables: BTreeMap<_, _> = variables.iter().copied().collect();
        ImagePulls::new(&settings, |name| variables.get(name).map(|it| (*it).to_owned()))
    }

    #[test]
    fn a_proxy_on_loopback_is_reached_through_the_bridge() {
        let variables = [
            ("HTTP_PROXY", ""),
            ("http_proxy", "me:pw@localhost:3128"),
            ("HTTPS_PROXY", "socks5://127.0.0.2"),
            ("https_proxy", "http://unused.test"),
            ("no_proxy", ".corp.test"),
        ];
        let pulls = pulls(true, &variables);
        assert_eq!(json!(pulls.on_loopback()), json!(["127.0.0.1:3128", "127.0.0.2:1080"]));
        assert_eq!(
            json!(pulls.environment(&Layout::example("10.9.0.0/24"))),
            json!({
                "HTTP_PROXY": "http://me:pw@10.9.0.1:3128/",
                "HTTPS_PROXY": "socks5://10.9.0.1",
                "NO_PROXY": ".corp.test,10.9.0.0/24,10.9.128.0/17,10.96.0.0/16",
            })
        );
    }

    #[test]
    fn a_cluster_without_egress_gets_no_proxy() {
        assert!(pulls(false, &[("HTTPS_PROXY", "localhost:3128")]).proxy.is_empty());
        assert!(pulls(true, &[("NO_PROXY", "localhost")]).proxy.is_empty());
    }

    #[test]
    fn mirrors_keep_their_order_and_their_paths() {
        let mirrors = ["https://z.test/v2/hub", "http://localhost:5000/"].map(str::to_owned);
        let text = toml::to_string(&hosts_file(&mirrors, &Layout::example("10.9.0.0/24"))).unwrap();
        let lines: Vec<_> = text.lines().filter(|it| it.starts_with(['[', 'o'])).collect();
        assert_eq!(
            lines,
            [
                r#"[host."https://z.test/v2/hub"]"#,
                "override_path = true",
                r#"[host."http://10.9.0.1:5000"]"#,
                "override_path = false",
            ]
        );
    }

    #[test]
    fn a_plan_shows_no_part_of_a_login() {
        for text in ["http://me:a/b@c#d@proxy:3128", "http://token@proxy:3128"] {
            assert_eq!(without_login(text), "http://(secret)@proxy:3128");
        }
        assert_eq!(without_login("me:pw@proxy"), "(secret)@proxy");
    }
}
