//! Several cluster files in one run, and `list`.

use std::rc::Rc;

use keelyard_fakes::Verdict;
use serde_json::{Value, json};

use crate::eks::unmanaged::Unmanaged;
use crate::support::aws::OnAws;
use crate::support::cloud::APPLY;
use crate::support::google::OnGoogle;
use crate::support::json::{list, text};
use crate::{eks, gke};

const FILES: &str = "dev.yaml east.yaml west.yaml";

/// Three cluster files that extend `keelyard.yaml`. Two of them differ only in their region.
fn project() -> OnAws {
    let project = OnAws::new(eks::SMALL);
    project.write("dev.yaml", "extends: keelyard.yaml");
    project.write("east.yaml", "{extends: keelyard.yaml, name: prod}");
    project.write("west.yaml", "{extends: east.yaml, eks: {region: us-west-2}}");
    project
}

fn created_clusters(project: &OnAws) -> Vec<String> {
    let calls = project
        .calls()
        .into_iter()
        .filter(|it| it.action == "eks:CreateCluster" && it.error.is_none());
    calls.map(|it| format!("{} {}", text(&it.params["name"]), it.region)).collect()
}

#[test]
fn one_saved_plan_is_reviewed_in_one_comment_and_applied_in_the_order_given() {
    let project = project();
    project
        .keelyard(&format!("plan {FILES} --cloud-only --out plan.json --exit-code"))
        .exits(3, "");
    project.keelyard("apply west.yaml dev.yaml east.yaml --plan plan.json").ok();
    assert_eq!(created_clusters(&project), ["prod us-west-2", "dev us-east-1", "prod us-east-1"]);
    project.keelyard(&format!("plan {FILES} --cloud-only --exit-code")).ok();

    project.edit("east.yaml", "name: prod", "name: prod, pools: {web: {size: {max: 9}}}");
    let plan = |flags: &str| project.keelyard(&format!("plan {FILES} --cloud-only {flags}"));
    insta::assert_snapshot!("text", plan("--out plan.json").ok());
    insta::assert_snapshot!("markdown", plan("--output markdown").ok());
    let clusters = list(&plan("--output json").json()["clusters"]);
    let counts = clusters.iter().map(|it| json!([it["file"], list(&it["changes"]).len()]));
    assert_eq!(
        counts.collect::<Value>(),
        json!([["dev.yaml", 0], ["east.yaml", 1], ["west.yaml", 1]])
    );

    // The saved plan covers each file that was read, and all are compared before the first change.
    for (file, from, to) in
        [("keelyard.yaml", "initial: 2", "initial: 3"), ("west.yaml", "}}", ", zones: 2}}")]
    {
        project.edit(file, from, to);
        project
            .keelyard(&format!("apply {FILES} --plan plan.json"))
            .exits(1, "has changed since the plan");
        assert_eq!(project.mutations(), [""; 0]);
        project.edit(file, to, from);
    }

    let statuses =
        list(&project.keelyard(&format!("status {FILES} --output json")).json()["clusters"]);
    assert_eq!(
        statuses.iter().map(|it| text(&it["name"])).collect::<Vec<_>>(),
        ["dev", "prod", "prod"]
    );
    Unmanaged::on(Rc::clone(&project.cloud)).cluster("theirs", "1.34");
    insta::assert_snapshot!("list", project.keelyard("list eks --region us-west-2,us-east-1").ok());
}

#[test]
fn a_failure_stops_an_apply_but_not_the_other_plans() {
    let project = project();
    project.cloud.intercept(|call| {
        if call.region == "us-west-2" { Verdict::Deny } else { Verdict::Proceed }
    });
    let plan =
        project.keelyard("plan west.yaml dev.yaml --cloud-only --out plan.json --output markdown");
    assert!(
        plan.code == Some(1)
            && plan.stdout.contains("AWS denied")
            && plan.stdout.contains("cluster dev"),
        "{}",
        plan.text()
    );
    assert!(!project.path("plan.json").exists());

    project.keelyard(&format!("{APPLY} dev.yaml west.yaml east.yaml")).exits(1, "not applied");
    assert_eq!(created_clusters(&project), ["dev us-east-1"]);
}

#[test]
fn a_mistake_in_any_file_or_a_cluster_that_is_given_twice_stops_the_run_before_any_call() {
    let project = project();
    project.write("typo.yaml", "{extends: keelyard.yaml, name: other, pols: {}}");
    project.keelyard(&format!("{APPLY} dev.yaml typo.yaml")).exits(1, "typo.yaml:1:39");
    assert!(project.calls().is_empty());
    for command in ["check", "plan", "status", APPLY] {
        let output = project.keelyard(&format!("{command} east.yaml dev.yaml keelyard.yaml"));
        output.exits(1, "dev.yaml describes the same cluster");
        assert!(project.calls().is_empty());
    }
}

#[test]
fn two_regions_of_one_cluster_cannot_share_a_rehearsal() {
    project()
        .keelyard("rehearse plan east.yaml west.yaml")
        .exits(1, "the same cluster, prod-rehearsal");
}

#[test]
fn settings_move_to_a_base_file_without_a_change() {
    let project = project();
    project.apply();
    assert_eq!(project.keelyard("plan dev.yaml --cloud-only --output json").changes(), [""; 0]);
    project.keelyard("show west.yaml").exits(0, "region: us-west-2");
}

#[test]
fn list_finds_the_clusters_of_a_google_project() {
    let project = OnGoogle::new(gke::SMALL);
    let list = || project.keelyard("list gke --project demo-project --output json").json();
    assert_eq!(list()["clusters"], json!([]));
    project.apply();
    insta::assert_snapshot!(format!("{:#}", list()));
}
