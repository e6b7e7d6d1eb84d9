//! The import of a cluster that keelyard has created plans no change.

use json_patch::merge;
use keelyard_fakes::aws::Options;
use serde_json::{Value, json};

use crate::eks::SMALL;
use crate::eks::unmanaged::Unmanaged;
use crate::support::aws::OnAws;
use crate::support::json::{list, text};
use crate::support::random::Random;

const CHOICES: &str = include_str!("eks-choices.yaml");
const POOLS: [&str; 3] = ["a", "b", "c"];

/// An account with all that the choices refer to, and the choices with its ids in place.
fn account() -> (Unmanaged, Value) {
    let account = Unmanaged::with(Options::default());
    account.call("ec2:CreateKeyPair", json!({"KeyName": "ops"}));
    let people = account.project(SMALL);
    let ids = [
        ("$cluster-role", account.role("theirs", "eks", &["AmazonEKSClusterPolicy"])),
        ("$node-role", account.node_role("nodes")),
        ("$other-node-role", account.node_role("other-nodes")),
        ("$pod-role", account.pod_role("pods")),
        ("$policy", "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore".to_owned()),
        ("$image", account.image("custom")),
        ("$ops", people.create_role("ops")),
        ("$dev", people.create_role("dev")),
    ];
    let choices = serde_saphyr::from_str::<Value>(CHOICES).unwrap().to_string();
    let choices = ids.iter().fold(choices, |choices, (name, id)| choices.replace(name, id));
    (account, serde_json::from_str(&choices).unwrap())
}

/// Applies one patch or none from each line of `choices`. As `turn` counts up, each line goes through
/// all of its patches, from a start that `random` picks.
fn patch(settings: &mut Value, choices: &Value, turn: usize, random: &mut Random) {
    for line in list(choices).iter().map(list) {
        if let Some(chosen) = line.get((turn + random.below(100)) % (line.len() + 1)) {
            merge(settings, chosen);
        }
    }
}

fn round_trip(seed: u64) {
    for turn in 0..6 {
        let (account, choices) = account();
        let mut file = json!({
            "name": "arena",
            "kubernetes": "1.32",
            "eks": {"region": "us-east-1"},
            "pools": {"main": {"machine": "m6i.2xlarge", "size": 4, "disk": {"size": 100}}},
        });
        patch(&mut file, &choices["cluster"], turn, &mut Random(seed));
        for (index, name) in POOLS.iter().enumerate() {
            file["pools"][name] = json!({"machine": "m5.large"});
            let turn = turn * POOLS.len() + index;
            patch(&mut file["pools"][name], &choices["pool"], turn, &mut Random(seed));
        }
        let project = account.project(&file.to_string());
        project.apply();
        // With a role of someone else's, no name in the cloud spells the stack.
        let hidden_stack = file.get("stack").filter(|_| file["eks"]["role"]["arn"].is_string());
        let notes = project.import_running(
            &hidden_stack.map(|it| format!("--stack {}", text(it))).unwrap_or_default(),
        );
        let imported = project.read("keelyard.yaml");
        let context = format!("seed {seed}, turn {turn}: {file}\n{notes}\n{imported}");
        let ran = project.keelyard("plan --cloud-only --exit-code");
        assert_eq!(ran.code, Some(0), "{context}\n{}", ran.text());
        let written = ["userData:", "imageId:"].map(|it| imported.matches(it).count());
        assert_eq!(
            written,
            ["\"userData\"", "\"imageId\""].map(|it| file.to_string().matches(it).count()),
            "{context}"
        );
    }
}

#[test]
fn random_files_survive_the_round_trip() {
    round_trip(1);
}

#[test]
fn other_random_files_survive_the_round_trip() {
    round_trip(2);
}

#[test]
fn the_file_spells_out_no_default_and_leaves_out_what_others_have_added() {
    let project = OnAws::new(SMALL);
    project.apply();
    let group = project.group("web-1");
    let theirs = json!({"clusterName": "dev", "nodegroupName": "theirs", "nodeRole": group["nodeRole"], "subnets": group["subnets"]});
    project.call("eks:CreateNodegroup", theirs);
    project.call(
        "eks:TagResource",
        json!({"resourceArn": project.cluster()["arn"], "tags": {"by": "hand"}}),
    );
    let notes = project.import_running("");
    let expected = r#"apiVersion: keelyard/v1
name: dev
kubernetes: "1.34"
eks: {region: us-east-1, account: "123456789012"}

pools:
  web:
    size: {min: 1, max: 5, initial: 2}
    machine: m6i.large
"#;
    assert_eq!(project.read("keelyard.yaml"), expected);
    assert!(
        notes.contains("the node group theirs is left out, because keelyard did not create it"),
        "{notes}"
    );
    assert!(notes.contains("an apply without `--cloud-only` would delete that"), "{notes}");
    assert_eq!(project.plan(), [""; 0]);
}

#[test]
fn each_stack_of_a_cluster_has_its_own_import() {
    let project = OnAws::with(Options::default(), SMALL);
    project.apply();
    let guest = project.beside(
        "{name: dev, stack: guest, kubernetes: '1.34', eks: {region: us-east-1, existing: true}, tags: {a: b}, pools: {batch: {}}}",
    );
    guest.apply();
    guest.import_running("--stack guest");
    let notes = project.import_running("");
    assert!(
        notes.contains("batch-1 is left out, because it belongs to another `stack`"),
        "{notes}"
    );
    assert_eq!((project.plan(), guest.plan()), (vec![], vec![]));
    assert!(!guest.read("keelyard.yaml").contains("web"));
    project
        .keelyard("import eks --region us-east-1 --cluster prod")
        .exits(1, "us-east-1 has no cluster prod");
}
