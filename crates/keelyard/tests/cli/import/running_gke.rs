//! `import gke`, for clusters that keelyard has created. [`foreign`] has those of other tools.

mod foreign;
mod generator;

use keelyard_fakes::Verdict;
use keelyard_fakes::google::Options;
use serde_json::{Value, json};

use crate::gke::{SMALL, unmanaged};
use crate::support::cloud::Fake;
use crate::support::google::OnGoogle;
use crate::support::random::Random;

const IMPORT: &str = "import gke --project demo-project --location us-west1-b --cluster dev";

fn without_delays(file: &str) -> OnGoogle {
    OnGoogle::with(Options::default(), file)
}

/// Runs the command `line`. Returns a project with the imported file, and the notes.
#[track_caller]
fn import(project: &OnGoogle, line: &str) -> (OnGoogle, String) {
    let ran = project.keelyard(line);
    assert_eq!(project.mutations(), [""; 0]);
    let notes = ran.stderr.clone();
    (project.beside(&ran.ok()), notes)
}

fn settings(project: &OnGoogle) -> Value {
    serde_saphyr::from_str(&project.read("keelyard.yaml")).unwrap()
}

#[test]
fn the_import_of_a_random_cluster_plans_no_change() {
    for seed in 0..24 {
        let file = generator::file(&mut Random(seed));
        let project = without_delays(&file.to_string());
        generator::create_what_files_refer_to(&project);
        project.apply();
        let location = file["gke"]["location"].as_str().unwrap();
        let (imported, notes) = import(&project, &IMPORT.replace("us-west1-b", location));
        let context = format!("seed {seed}\n{file}\n{}\n{notes}", imported.read("keelyard.yaml"));
        assert_eq!(imported.plan(), [""; 0], "{context}");
        assert!(!notes.contains("no setting"), "{context}");
    }
}

#[test]
fn a_file_without_defaults_comes_back_as_it_was() {
    let file = "
apiVersion: keelyard/v1
name: dev
kubernetes: '1.34'
tags: {team: games}
gke:
  project: demo-project
  location: us-west1-b
  controlPlaneRange: 172.16.0.0/28
  maintenance: {start: '22:00', end: '04:00', days: [Sat, Sun]}
  serviceAccount: {roles: [roles/artifactregistry.reader]}
  addresses: {edge: {}}
api: {allow: {office: 8.8.8.0/24}}
access: {admins: {principals: ['user:ann@example.com'], level: admin}}
pools:
  games: {public: true, size: {min: 1, max: 5}, gke: {metadata: {a: b}}}
  system: {}
firewall: {ssh: {pools: [games], ports: [22/tcp], from: [iap]}}
namespaces: {shop: {serviceAccounts: {web: {gke: {roles: [roles/storage.objectViewer]}}}}}
addons: {agones: {pool: system}}
";
    let options = Options { added_metadata: &[("added-by-gke", "true")], ..Options::default() };
    let project = OnGoogle::with(options, file);
    project.apply();
    assert_eq!(settings(&import(&project, IMPORT).0), settings(&project));
}

#[test]
fn what_others_have_added_is_named_and_left_out() {
    let project = without_delays(SMALL);
    project.apply();
    let path = format!("/v1/{}", project.cluster_path());
    project.call("POST", &format!("{path}/nodePools"), json!({"nodePool": {"name": "theirs"}}));
    let mut labels = project.cluster()["resourceLabels"].take();
    labels["audited"] = "yes".into();
    project.call("POST", &format!("{path}:setResourceLabels"), json!({"resourceLabels": labels}));
    let (imported, notes) = import(&project, IMPORT);
    assert!(notes.contains("The node pool theirs is left out"), "{notes}");
    assert_eq!((imported.plan().len(), settings(&imported).get("tags")), (0, None));
}

#[test]
fn after_an_interrupted_replacement_the_plan_only_finishes_it() {
    let project = without_delays(SMALL);
    project.apply();
    project.change("e2-standard-4", "e2-standard-8");
    project.cloud.intercept_actions(|it| {
        if it.ends_with("nodePools.delete") { Verdict::Deny } else { Verdict::Proceed }
    });
    project.try_apply().exits(1, "Google denied");
    project.cloud.intercept_actions(|_| Verdict::Proceed);
    let (imported, notes) = import(&project, IMPORT);
    assert!(notes.contains("A change to the pool web was interrupted"), "{notes}");
    imported.apply();
    assert_eq!(imported.pools(), ["web-2"]);
    assert_eq!(import(&project, IMPORT).0.plan(), [""; 0]);
}

#[test]
fn a_pool_that_lags_behind_the_control_plane_is_not_replaced() {
    let file = SMALL.replace("1.34", "1.33").replace("machine:", "public: true, machine:");
    let project = without_delays(&format!("{file}addons: {{agones: {{}}}}"));
    project.apply();
    project.cloud.auto_upgrade(&project.cluster_path(), "1.34.5-gke.1000");
    let (imported, notes) = import(&project, IMPORT);
    assert!(notes.contains("The control plane stays at 1.34"), "{notes}");
    assert_eq!(imported.plan(), [""; 0]);
}

#[test]
fn a_secret_in_the_metadata_is_not_printed() {
    let secret = "gke: {metadata: {api-token: t0ps3cr3tvalue}}, machine:";
    let project = without_delays(&SMALL.replace("machine:", secret));
    project.apply();
    let text = project.keelyard(IMPORT).exits(0, "api-token: !missing");
    assert!(!text.contains("t0ps3cr3tvalue"), "{text}");
}

#[test]
fn a_cluster_that_cannot_be_imported_is_refused_with_the_cause() {
    let project = without_delays(SMALL);
    project.keelyard(IMPORT).exits(1, "no cluster named dev in project demo-project, us-west1-b");
    unmanaged::network(&project, "demo-project", "us-west1");
    unmanaged::enable(&project, "demo-project", "container");
    let cluster = json!({
        "name": "dev",
        "network": "demo-vpc",
        "subnetwork": "demo-subnet",
        "initialNodeCount": 1,
        "autopilot": {"enabled": true},
    });
    let path = "/v1/projects/demo-project/locations/us-west1/clusters";
    project.call("POST", path, json!({"cluster": cluster}));
    for (location, cause) in [
        ("us-west1-b", "there is one in us-west1"),
        ("us-west1", "dev is an Autopilot cluster"),
        ("Oregon", "neither a region"),
    ] {
        project.keelyard(&IMPORT.replace("us-west1-b", location)).exits(1, cause);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_levels_of_access_come_from_the_kubernetes_api() {
    use crate::support::control_plane::ControlPlane;
    use crate::support::sandbox::Sandbox;

    let sandbox = Sandbox::new("");
    let control_plane = ControlPlane::start(&sandbox, |token| token == "dummy");
    let access = "
namespaces: {shop: {}}
access:
  owners: {principals: ['user:ann@example.com'], level: admin}
  shop: {principals: ['user:bob@example.com', 'user:ann@example.com'], level: edit, namespaces: [shop]}
";
    let options = Options { kubernetes: Some(control_plane.kubernetes()), ..Options::default() };
    let project = OnGoogle::with(options, &format!("{SMALL}{access}"));
    for name in ["a", "b"] {
        sandbox.join(name, "cloud.google.com/gke-nodepool", "web-1");
    }
    project.keelyard("apply --yes").exits(0, "is ready");
    assert_eq!(settings(&import(&project, IMPORT).0)["access"], settings(&project)["access"]);
}
