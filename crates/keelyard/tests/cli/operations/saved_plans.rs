//! Plans that are reviewed first, and applied later.

use keelyard_fakes::aws::Aws;
use keelyard_fakes::google::Google;
use serde_json::json;

use super::{Cloud, Rig};
use crate::support::Run;

#[test]
fn a_saved_plan_is_applied_only_while_the_work_is_the_same() {
    let rig = Rig::<Aws>::new("");
    rig.join("web-2");
    rig.change("maxPods: 20", "maxPods: 21");
    rig.change(
        "pools:",
        "namespaces: {shop: {secrets: {db: {typed: hunter2, given: {env: PASSWORD}}}}}\npools:",
    );
    let run =
        |line: &str, password: &str| rig.run(rig.keelyard_command(line).env("PASSWORD", password));
    let stops = |password, saying| {
        run("apply --plan plan.json", password).exits(1, saying);
        assert_eq!(rig.mutations(), [""; 0]);
    };
    run("plan --out plan.json", "hunter3").exits(0, "± pool web");
    assert!(
        !["hunter", "aHVudGVy", "68756e746572"].iter().any(|it| rig.read("plan.json").contains(it))
    );
    stops("another", "the file, or something that it names, has changed");

    let arn = rig.cluster()["arn"].take();
    rig.call("eks:UntagResource", json!({"resourceArn": arn, "tagKeys": ["keelyard-cluster"]}));
    stops("hunter3", "the work on cluster dev is no longer as in the saved plan");
    rig.call("eks:TagResource", json!({"resourceArn": arn, "tags": {"keelyard-cluster": "dev"}}));

    // As another checkout may have it.
    rig.write(
        "keelyard.yaml",
        format!("# Reviewed.\n{}", rig.read("keelyard.yaml")).replace('\n', "\r\n"),
    );
    run("apply --plan plan.json", "hunter3").exits(0, "is ready");
    assert_eq!(rig.groups(), ["web-2"]);
    stops("hunter3", "the work on pool web is no longer as in the saved plan");
}

/// Plans of this format are in people's pipelines, so every release must take it.
#[test]
fn format_1_is_read_with_its_flags() {
    let project = Aws::project(None, &Aws::file("1.34", ""));
    project.apply();
    project.change("max: 5", "max: 6");
    project.write("plan.json", include_str!("plan-format-1.json"));
    let other = project.beside(&Aws::file("1.34", "").replace("us-east-1", "eu-west-1"));
    other
        .run(other.keelyard_command("apply --plan").arg(project.path("plan.json")))
        .exits(1, "for another cluster");
    project.keelyard("apply --plan plan.json").exits(0, "size.max: 5 → 6");

    project
        .keelyard("apply --plan keelyard.yaml")
        .exits(1, "keelyard.yaml is not from `plan --out`");
    project.edit("plan.json", r#""format": 1"#, r#""format": 4"#);
    project.keelyard("apply --plan plan.json").exits(1, "from a newer keelyard");
}

#[test]
fn markdown_has_the_hazards_first_and_text_stays_text() {
    let project = Aws::project(None, &Aws::file("1.32", ""));
    project.apply();
    let markdown = || project.keelyard_command("plan --cloud-only --output markdown").run().ok();
    assert!(markdown().starts_with("### dev in account 123456789012, us-east-1: no changes\n"));
    project.change("1.32", "1.34");
    project.change("pools:", "addons: {coredns: {values: {corefile: '```'}}}\npools:");
    insta::assert_snapshot!(markdown());
}

#[test]
fn it_covers_what_gke_lets_the_cluster_do_only_after_its_pools() {
    let project = Google::project(None, &Google::file("1.34", ""));
    project.apply();
    project.change("channel:", "workloadIdentity: false, channel:");
    let comment =
        project.keelyard("plan --cloud-only --no-drain --out plan.json --output markdown").ok();
    assert!(comment.contains("nodes go undrained, because of `--no-drain`"), "{comment}");
    project.keelyard("apply --plan plan.json").exits(0, "is ready");
    assert_eq!(project.plan(), [""; 0]);
}
