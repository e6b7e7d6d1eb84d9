//! Everything that a translation or `--set` can write is checked against the cluster file's schema.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::Location;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::modules::fixtures;
use super::state::state_of_call;
use super::{Project, assert_contains, assert_fails, call_with_labels};
use crate::value::Value;
use crate::{Imported, Module, shape};

/// A file's path below `src`, and a line.
type CallSite = (String, usize);

/// A module, the arguments of its call, and the type and attributes of each of its resources in the state.
type Call = (Module, &'static str, Vec<(&'static str, Json)>);

thread_local! {
    static WRITTEN: RefCell<Vec<(CallSite, &'static str, Value)>> = RefCell::default();
}

/// Records the settings that a translation has put into a section.
#[track_caller]
pub(crate) fn record(settings: &[(&'static str, Value)]) {
    let caller = Location::caller();
    let site = (below_src(Path::new(caller.file())), caller.line() as usize);
    let settings = settings.iter().map(|(key, value)| (site.clone(), *key, value.clone()));
    WRITTEN.with_borrow_mut(|written| written.extend(settings));
}

fn below_src(file: &Path) -> String {
    file.to_str().unwrap().rsplit_once("src/").unwrap().1.to_owned()
}

/// Each line below `path` that builds a section.
fn call_sites(path: &Path) -> BTreeSet<CallSite> {
    if path.is_dir() {
        return fs_err::read_dir(path)
            .unwrap()
            .flat_map(|it| call_sites(&it.unwrap().path()))
            .collect();
    }
    let source = fs_err::read_to_string(path).unwrap();
    let lines = source.lines().zip(1..).filter(|(line, _)| line.contains("section("));
    lines.map(|(_, number)| (below_src(path), number)).collect()
}

/// Whether the setting is somewhere in `file`, with a value of the same kind. A section may grow when it is joined.
fn has_setting(file: &Value, key: &str, value: &Value) -> bool {
    file.as_members().iter().any(|(own_key, own)| {
        let both_maps = !own.as_members().is_empty() && !value.as_members().is_empty();
        own_key == key && (own == value || both_maps) || has_setting(own, key, value)
    })
}

/// Imports a call of `module` with these arguments, and a state with these resources.
fn import_call(
    module: Module,
    arguments: &str,
    resources: &[(&str, Json)],
    set: &[&str],
) -> Imported {
    let source = match module {
        Module::EksNodeGroup => "cloudposse/eks-node-group/aws",
        Module::GkeCluster => "airasia/gke_cluster/google",
        Module::GkeNodePools => "github.com/dominodatalab/terraform-gcp-gke",
        Module::IgnitionKubernetes => "github.com/getamis/terraform-ignition-kubernetes",
        Module::AgonesOnEks => super::state::AGONES,
    };
    let providers = r#"provider "aws" {
        region = "us-east-1"
        allowed_account_ids = ["111122223333"]
        default_tags { tags = { team = "games" } }
        assume_role {
          role_arn = "arn:aws:iam::111122223333:role/deploy"
          external_id = "partner"
        }
    }"#;
    let main = format!("{providers}\nmodule \"a\" {{\nsource = \"{source}\"\n{arguments}\n}}");
    Project::with_main(&main).state(&state_of_call(resources)).set(set).import().unwrap()
}

/// Calls that reach the settings which no fixture does, most of which come from the state.
#[rustfmt::skip]
fn further_calls() -> Vec<Call> {
    let release = json!({
        "name": "web", "chart": "web", "repository": "https://charts.example.com", "namespace": "web",
        "metadata": [{"version": "1.0.0", "values": r#"{"replicas": 1}"#}],
    });
    vec![
        (Module::EksNodeGroup, r#"
            kubernetes_version = ["1.30"]
            ec2_ssh_key_name = ["ops"]
            update_config = [{ max_unavailable = 2 }]
            node_group_terraform_timeouts = [{ update = "1h" }]
            disk_size = 30
            disk_type = "gp2"
            placement = [{
              partition_number = 1, host_id = "h-1", host_resource_group_arn = "arn", affinity = "host"
              availability_zone = "us-east-1a", spread_domain = "a"
            }]
            block_device_map = {
              "/dev/xvdb" = { ebs = { throughput = 200, encrypted = false, kms_key_id = "key", snapshot_id = "snap-1" } }
              "/dev/xvdc" = { no_device = true }
            }"#, vec![
            ("aws_eks_node_group", json!({"node_group_name": "group"})),
            ("aws_iam_role", json!({"name": "role", "permissions_boundary": "arn", "managed_policy_arns": ["arn"]})),
            ("aws_security_group", json!({"name": "ssh"})),
        ]),
        (Module::EksNodeGroup, r#"
            version = "0.19.0"
            ec2_ssh_key = "ops""#, vec![]),
        (Module::EksNodeGroup, r#"
            ami_type = "CUSTOM"
            ami_image_id = ["ami-0123456789abcdef0"]
            node_role_arn = ["arn:aws:iam::111122223333:role/nodes"]"#, vec![]),
        (Module::GkeCluster, r#"
            name_suffix = "live"
            security_group_name = "gke-security-groups@example.com"
            enable_workload_identity = true
            vpc_network = "projects/host/global/networks/vpc"
            nginx_ip_names = ["edge"]
            node_pools = [{ node_pool_name = "web", enable_node_integrity = false, enable_gke_metadata_server = false }]"#, vec![
            ("google_container_node_pool", json!({"name": "web"})),
            ("google_compute_address", json!({"name": "nginx-edge-live"})),
            ("google_compute_firewall", json!({"name": "rule", "target_tags": ["web"]})),
            ("helm_release", release.clone()),
        ]),
        (Module::GkeNodePools, r#"
            deploy_id = "lab"
            description = "For trials"
            "#, vec![
            ("google_container_cluster", json!({
                "network": "a/vpc", "subnetwork": "a/nodes",
                "ip_allocation_policy": [{"cluster_secondary_range_name": "pods"}],
            })),
            ("google_container_node_pool", json!({"name": "compute"})),
            ("google_compute_firewall", json!({"name": "lab-iap"})),
            ("google_compute_firewall", json!({"name": "gke-lab-master-to-webhook"})),
        ]),
        (Module::IgnitionKubernetes, r#"
            annotate_pod_ip = true
            external_snat = true
            enable_eni_prefix = false
            enable_network_policy = true
            containers = {
              kube_proxy = { repo = "a", tag = "1" }, vpc_cni = { repo = "b", tag = "1" }
              aws_network_policy_controller = { repo = "c", tag = "1" }
            }"#, vec![]),
        (Module::IgnitionKubernetes, r#"
            network_plugin = "flannel"
            containers = { flannel_cni = { repo = "a", tag = "1" } }"#, vec![]),
        (Module::IgnitionKubernetes, r#"network_plugin = "cilium-vxlan""#, vec![]),
        (Module::AgonesOnEks, "", vec![
            ("helm_release", release),
            ("aws_eks_node_group", json!({"tags_all": {"team": "games"}})),
        ]),
    ]
}

/// An import checks all that it writes. This test makes each translation write all that it can.
#[test]
fn every_key_in_every_translation_is_checked_against_the_schema() {
    let mut checked = BTreeMap::<(CallSite, &str), bool>::new();
    let mut import = |module, arguments: &str, resources: &[_], set: &[_]| {
        let imported = import_call(module, arguments, resources, set);
        assert!(!imported.text.contains("but is given"), "{}", imported.text);
        let file = Value::from(imported.json());
        for (site, key, value) in WRITTEN.take() {
            // A missing value has no type, and `json` shows it as this word.
            let value = if let Value::Unknown(_) = value { "value".into() } else { value };
            *checked.entry((site, key)).or_default() |= has_setting(&file, key, &value);
        }
    };
    for module in Module::ALL {
        for (_, text) in fixtures(module) {
            import(module, &text, &[], &[]);
        }
    }
    for (module, arguments, resources) in further_calls() {
        let set: &[_] = match module {
            Module::EksNodeGroup => &["kubernetes=1.31"],
            Module::GkeCluster => &["gke.project=guest"],
            _ => &[],
        };
        import(module, arguments, &resources, set);
    }

    let reached = checked.keys().map(|(site, _)| site.clone()).collect();
    let sites = call_sites(&PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src/modules"));
    assert_eq!(sites, reached, "add a call to `further_calls` that reaches each section");
    checked.retain(|_, is_checked| !*is_checked);
    assert!(
        checked.is_empty(),
        "add a call to `further_calls` that sets these: {:?}",
        checked.keys()
    );
}

#[test]
fn an_unknown_key_from_a_translation_is_an_error() {
    let mut file = Value::from(json!({"pools": {"a": {"eks": {"amiTyp": "AL2_x86_64"}}}}));
    let result = shape::check(&mut file, |_, _| Ok(Value::Null));
    assert_fails(result, "no key `pools.a.eks.amiTyp`; did you mean `pools.a.eks.amiType`?");
}

#[test]
fn an_input_of_the_wrong_type_is_missing_until_it_is_set() {
    let arguments =
        "min_size = \"few\"\nmax_size = \"3\"\nkubernetes_labels = [1]\ncapacity_type = \"FREE\"";
    let imported = import_call(Module::EksNodeGroup, arguments, &[], &[]);
    for (path, reason) in [
        ("pools.a.size.min", "takes a whole number, but is given a string"),
        ("pools.a.labels", "takes a map, but is given a list"),
        ("pools.a.capacity", "takes one of `on-demand`, `spot`"),
    ] {
        assert_contains(imported.reason_for(path), reason);
    }
    let size = &import_call(Module::EksNodeGroup, arguments, &[], &["pools.a.size.min=1"]).json()["pools"]
        ["a"]["size"];
    assert_eq!([&size["min"], &size["max"]], ["1", "3"]);
}

#[test]
fn set_refuses_an_unknown_key_or_a_wrong_type() {
    for (assignment, error) in [
        (
            "eks.regoin=a",
            "--set eks.regoin: a cluster file has no key `eks.regoin`; did you mean `eks.region`?",
        ),
        ("pool.a.size=1", "did you mean `pools`?"),
        ("pools.a={machien: a}", "did you mean `pools.a.machine`?"),
        ("pools.a.size.minn=1", "did you mean `pools.a.size.min`?"),
        ("addons.agnoes.version=1", "did you mean `addons.agones`?"),
        ("tgas=null", "did you mean `tags`?"),
        ("eks.colour=red", "the keys there are "),
        ("name.first=a", "`name` takes a single value, but is given a map"),
        ("eks.existing=maybe", "`eks.existing` takes `true` or `false`"),
        ("pools.a.size=few", "`pools.a.size` takes a whole number, or a map"),
        ("pools.a.machine=[{a: 1}]", "`pools.a.machine` takes a single value"),
    ] {
        assert_fails(Project::with_main(&call_with_labels("")).set(&[assignment]).import(), error);
    }
}

#[test]
fn set_accepts_free_names_and_every_form_of_a_value() {
    let project = Project::with_main(&call_with_labels("")).set(&[
        "pools.a.machine=m6i.large",
        "pools.b.machine=[a, b]",
        "pools.b.size=2",
        "eks.existing=no",
        "addons.snapshot-controller={}",
        "charts.web.values.any.key=[{a: 1}]",
        "api.allow.office=192.0.2.0/24",
    ]);
    assert_eq!(
        project.import().unwrap().json()["pools"]["b"],
        json!({"machine": ["a", "b"], "size": "2"})
    );
}
