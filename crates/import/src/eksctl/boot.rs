//! The operating system of a node group, and what its nodes run when they boot.

use keelyard_facts::Architecture;
use keelyard_spec::eks::Family;

use super::cluster::Cluster;
use super::machines;
use super::reader::Key;
use crate::value::Value;

const LAST_AL2_MINOR: u64 = 32;
const COMMANDS: [&str; 2] = ["preBootstrapCommands", "preBootstrapCommand"];
const OVERRIDE: &str = "overrideBootstrapCommand";
/// These values of `ami` tell eksctl how to look up the EKS-optimized AMI.
const RESOLVERS: [&str; 3] = ["auto", "auto-ssm", "static"];
const AL2_SCRIPT: &str = "/etc/eks/bootstrap.sh";
const BOUNDARY: &str = "==SCRIPTS==";

/// Each `amiFamily` that keelyard has, with its `os`.
const FAMILIES: [(&str, &str, Family); 10] = [
    ("AmazonLinux2023", "al2023", Family::Al2023),
    ("AmazonLinux2", "al2", Family::Al2),
    ("Bottlerocket", "bottlerocket", Family::Bottlerocket),
    ("BottlerocketFips", "fips", Family::Bottlerocket),
    ("WindowsServer2019CoreContainer", "windows-2019-core", Family::Windows),
    ("WindowsServer2019FullContainer", "windows-2019-full", Family::Windows),
    ("WindowsServer2022CoreContainer", "windows-2022-core", Family::Windows),
    ("WindowsServer2022FullContainer", "windows-2022-full", Family::Windows),
    ("WindowsServer2025CoreContainer", "windows-2025-core", Family::Windows),
    ("WindowsServer2025FullContainer", "windows-2025-full", Family::Windows),
];

pub(super) fn is_script_key(key: &str) -> bool {
    COMMANDS.iter().chain([&OVERRIDE]).any(|it| it.eq_ignore_ascii_case(key))
}

pub(super) struct Image {
    pub(super) family: Family,
    has_own_ami: bool,
    /// The keys under the pool's `eks`.
    pub(super) settings: Vec<(&'static str, Value)>,
}

impl Image {
    pub(super) fn read(group: Key<'_>, types: &[Value], cluster: &Cluster) -> Self {
        let (key, ami) = (group.get("amiFamily"), group.get("ami"));
        let id = Some(ami.value()).filter(|id| !RESOLVERS.iter().any(|it| id.is(it)));
        let id = Value::from(id);
        let has_own_ami = id != Value::Null;
        if has_own_ami && cluster.is_moved {
            ami.note("is kept, although it was chosen for another version of Kubernetes");
        }
        // AL2 used to be the default, and a script in place of a NodeConfig works only there.
        let has_script = group.get(OVERRIDE).raw().is_some_and(|it| !is_node_config(it));
        let written = key.value().or(if has_script { "AmazonLinux2" } else { "AmazonLinux2023" });
        let name = written.string().unwrap_or_default();
        let is_al2_gone = !has_own_ami && cluster.minor.is_some_and(|it| it > LAST_AL2_MINOR);
        let mut release = cluster.pinned(group.get("releaseVersion"));
        let (os, family) = match FAMILIES.iter().find(|(it, ..)| it.eq_ignore_ascii_case(&name)) {
            Some((_, _, Family::Al2)) if is_al2_gone => {
                key.note("gets AL2023, because AL2 has no AMI for this version of Kubernetes");
                release = release.when_known(|_| key.missing("this is a release of AL2"));
                (("os", Value::Null), Family::Al2023)
            }
            Some((_, "fips", family)) => {
                let is_arm =
                    machines::facts(types).any(|it| it.architecture == Architecture::Arm64);
                let architecture = if is_arm { "ARM_64" } else { "x86_64" };
                (("amiType", format!("BOTTLEROCKET_{architecture}_FIPS").into()), *family)
            }
            Some((_, os, family)) => (("os", Value::from(*os).unless("al2023")), *family),
            None => {
                let reason = format!("keelyard does not support the AMI family `{name}`");
                (("os", written.when_known(|_| key.missing(reason))), Family::Al2023)
            }
        };
        Self { family, has_own_ami, settings: vec![os, ("release", release), ("imageId", id)] }
    }
}

#[derive(Default)]
pub(super) struct Boot {
    pub(super) max_pods: Value,
    pub(super) kubelet: Value,
    /// The labels and the taints that the kubelet's flags register.
    pub(super) labels: Vec<(String, Value)>,
    pub(super) taints: Vec<Value>,
    /// The keys under the pool's `eks`.
    pub(super) eks: Vec<(&'static str, Value)>,
}

pub(super) fn read(group: Key<'_>, image: &Image, is_managed: bool, has_ssh: bool) -> Boot {
    let [commands, older] = COMMANDS.map(|key| group.get(key));
    let (commands, replacement) = (commands.or(older), group.get(OVERRIDE));
    let scripts = || commands.items().into_iter().map(Key::script).collect::<Vec<_>>();
    // For such a group, eksctl sends only the user's scripts, and these join the node.
    if is_managed && image.has_own_ami && image.family == Family::Al2 && replacement.is_set() {
        let all = [scripts(), vec![replacement.script()]].concat();
        return Boot { eks: vec![("userData", joined(all, multipart))], ..Boot::default() };
    }
    let mut boot =
        Boot { max_pods: group.get("maxPodsPerNode").number().unless("0"), ..Boot::default() };
    let dns = group.get("clusterDNS");
    match image.family {
        Family::Bottlerocket => {
            boot.eks.push(("bottlerocket", bottlerocket(group.get("bottlerocket"), has_ssh)));
        }
        Family::Windows => boot.eks.push(("beforeJoin", joined(scripts(), |it| it.join("\n")))),
        Family::Al2 => {
            let flags = Value::map([("dns-cluster-ip", dns.value())]);
            boot.eks.extend([("beforeJoin", joined(scripts(), bash)), ("bootstrapFlags", flags)]);
        }
        Family::Al2023 | Family::Custom => {
            boot.eks.push(("beforeJoin", joined(scripts(), bash)));
            read_kubelet(group, &mut boot);
            if commands.items().iter().filter_map(|it| it.raw()).any(|it| it.contains(AL2_SCRIPT)) {
                commands.note(format_args!(
                    "refers to {AL2_SCRIPT}, which does nothing on AL2023; move its options to the pool's settings"
                ));
            }
        }
    }
    if image.family != Family::Al2023 {
        group.get("kubeletExtraConfig").skip("only AL2023 takes `kubelet.config`");
    }
    if image.family != Family::Al2023 || replacement.raw().is_some_and(|it| !is_node_config(it)) {
        replacement.skip(
            "keelyard joins the node itself; move the script's options to `kubelet`, and its other \
             commands to `beforeJoin`",
        );
    }
    boot
}

fn is_node_config(text: &str) -> bool {
    text.contains("NodeConfig") && !text.trim_start().starts_with("#!")
}

fn joined(scripts: Vec<Value>, join: impl FnOnce(Vec<String>) -> String) -> Value {
    let texts: Vec<_> = scripts.iter().filter_map(Value::string).collect();
    Value::List(scripts).when_known(|_| (!texts.is_empty()).then(|| join(texts)))
}

/// eksctl runs each command in a shell of its own. One that would affect the next gets a subshell.
fn bash(commands: Vec<String>) -> String {
    let is_alone = commands.len() == 1;
    let each = commands.into_iter().map(|command| {
        let command = command.trim_end();
        let mut words = command.split(|it: char| it.is_whitespace() || ";&|".contains(it));
        let has_effect = words.any(|it| ["cd", "exec", "exit", "set"].contains(&it));
        if has_effect && !is_alone { format!("(\n{command}\n)") } else { command.to_owned() }
    });
    each.collect::<Vec<_>>().join("\n")
}

fn multipart(scripts: Vec<String>) -> String {
    let parts = scripts.into_iter().map(|script| {
        format!("--{BOUNDARY}\nContent-Type: text/x-shellscript\n\n{}\n", script.trim_end())
    });
    format!(
        "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{BOUNDARY}\"\n\n{}--{BOUNDARY}--\n",
        parts.collect::<Vec<_>>().concat()
    )
}

/// On AL2023, `overrideBootstrapCommand` is a `NodeConfig` that is merged over eksctl's own.
fn read_kubelet(group: Key<'_>, boot: &mut Boot) {
    let mut config = group.get("kubeletExtraConfig").each(Key::document);
    let dns = group.get("clusterDNS").values();
    config.extend((!dns.is_empty()).then(|| ("clusterDNS".to_owned(), dns.into())));
    let (mut flags, mut max_pods) = (Vec::new(), Value::Null);
    let replacement = Some(group.get(OVERRIDE)).filter(|it| it.raw().is_some_and(is_node_config));
    if let Some(node_config) = replacement.and_then(Key::embedded) {
        // keelyard gives the node the details of the new cluster.
        for key in ["apiVersion", "kind", "spec.cluster"] {
            node_config.get(key).ignore();
        }
        config.extend(node_config.get("spec.kubelet.config").each(Key::document));
        for flag in node_config.get("spec.kubelet.flags").items().into_iter().filter_map(Key::text)
        {
            let (name, value) = flag.split_once(['=', ' ']).unwrap_or((&flag, "true"));
            let items = value.trim_matches('"').split(',').filter(|it| !it.is_empty());
            match name.trim_start_matches('-') {
                "node-labels" => boot.labels.extend(items.map(|it| {
                    let (key, value) = it.split_once('=').unwrap_or((it, ""));
                    (key.to_owned(), value.into())
                })),
                "register-with-taints" => {
                    boot.taints.extend(items.map(|it| Value::from(it.replacen("=:", ":", 1))));
                }
                "max-pods" => {
                    max_pods = value.parse::<i32>().map_or_else(|_| value.into(), Value::from);
                }
                name => flags.push((name.to_owned(), value.into())),
            }
        }
    }
    let in_config = config.extract_if(.., |(key, _)| key == "maxPods").map(|(_, it)| it).last();
    boot.max_pods = max_pods.or(in_config).or(std::mem::take(&mut boot.max_pods));
    boot.kubelet = Value::map([("flags", Value::object(flags)), ("config", Value::object(config))]);
}

/// SSH needs the admin container, so eksctl turns that on unless the file says otherwise.
fn bottlerocket(key: Key<'_>, has_ssh: bool) -> Value {
    let mut settings = key.get("settings").settings();
    let mut containers = settings.take("host-containers");
    let mut admin = containers.take("admin");
    let enabled = key.get("enableAdminContainer").boolean().or(admin.take("enabled"));
    let with = |map: Value, name: &str, value| {
        Value::map(map.members().into_iter().chain([(name.to_owned(), value)]))
    };
    let admin = with(admin, "enabled", enabled.or(has_ssh.then_some(true)));
    with(settings, "host-containers", with(containers, "admin", admin))
}
