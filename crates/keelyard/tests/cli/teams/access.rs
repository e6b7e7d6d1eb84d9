//! The clouds' part of `access`.

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::aws::OnAws;
use crate::support::cloud::APPLY;
use crate::support::google::OnGoogle;
use crate::support::json::{list, text};
use crate::{eks, gke};

const ROLE: &str = "arn:aws:iam::123456789012:role/developer";

/// The groups of the role's access entry, followed by its access policies with their scopes.
fn rights(project: &OnAws) -> Vec<String> {
    let params = json!({"clusterName": "dev", "principalArn": ROLE});
    let entry = project.call("eks:DescribeAccessEntry", params.clone());
    let policies = project.call("eks:ListAssociatedAccessPolicies", params);
    let policy = |it: &Value| {
        let name = text(&it["policyArn"]).rsplit('/').next().unwrap().to_owned();
        let namespaces = list(&it["accessScope"]["namespaces"]);
        [vec![name], namespaces.iter().map(text).collect()].concat().join(" ")
    };
    let groups = list(&entry["accessEntry"]["kubernetesGroups"]);
    groups
        .iter()
        .map(text)
        .chain(list(&policies["associatedAccessPolicies"]).iter().map(policy))
        .collect()
}

#[test]
fn an_access_entry_follows_the_file_and_is_revoked_when_it_leaves() {
    let entry = format!("access: {{dev: {{principals: ['{ROLE}'], level: admin}}}}");
    let project = OnAws::new(&format!("{}namespaces: {{a: {{}}, b: {{}}}}\n{entry}", eks::SMALL));
    project.create_role("developer");
    project.apply();
    assert_eq!(rights(&project), ["AmazonEKSClusterAdminPolicy"]);
    for (from, to, expected) in [
        (
            "admin",
            "edit, namespaces: [a, b]",
            &["keelyard:dev:edit", "AmazonEKSEditPolicy a b"][..],
        ),
        ("[a, b]", "[b]", &["keelyard:dev:edit", "AmazonEKSEditPolicy b"]),
        ("edit, namespaces: [b]", "view", &["keelyard:dev:view", "AmazonEKSViewPolicy"]),
        ("view", "plan", &["keelyard:dev:plan"]),
    ] {
        project.change(from, to);
        project.apply();
        assert_eq!(rights(&project), expected, "{to}");
    }
    project.change("access:", "# access:");
    assert_eq!(project.plan(), [format!("delete access {ROLE}")]);
    project.apply();
    assert_eq!(project.mutations(), ["eks:DeleteAccessEntry"]);
}

#[test]
fn an_administrator_moves_from_eks_admins_to_access_without_a_change() {
    let project =
        OnAws::new(&eks::SMALL.replace("us-east-1", &format!("us-east-1, admins: ['{ROLE}']")));
    project.create_role("developer");
    project.apply();
    project.write(
        "keelyard.yaml",
        format!("{}access: {{a: {{principals: ['{ROLE}'], level: admin}}}}", eks::SMALL),
    );
    assert_eq!(project.plan(), [""; 0]);
}

#[test]
fn apply_does_not_lock_its_caller_out_of_eks() {
    let entry = format!("access: {{a: {{principals: ['{ROLE}'], level: admin}}}}");
    let project = OnAws::new(&format!("{}{entry}", eks::SMALL));
    project.create_role("developer");
    project.apply();
    let as_role =
        eks::SMALL.replace("us-east-1", &format!("us-east-1, assumeRole: {{arn: '{ROLE}'}}"));
    for rest in [entry.replace("admin", "edit"), String::new()] {
        project.write("keelyard.yaml", format!("{as_role}{rest}"));
        project.keelyard("plan --cloud-only").exits(0, "apply would be refused");
        project.try_apply().exits(1, ROLE);
        assert_eq!(project.mutations(), [""; 0]);
    }
    // Another administrator may revoke it.
    project.write("keelyard.yaml", eks::SMALL);
    project.apply();
    assert_eq!(project.mutations(), ["eks:DeleteAccessEntry"]);
}

#[test]
fn a_gke_user_keeps_the_role_to_connect_while_any_cluster_names_the_user() {
    let file =
        format!("{}access: {{a: {{principals: ['user:a@example.com'], level: view}}}}", gke::SMALL);
    let project = OnGoogle::new(&file);
    let other = project.beside(&file.replace("name: dev", "name: prod"));
    project.apply();
    other.apply();
    project.change("access:", "# access:");
    assert_eq!(project.plan(), ["delete access user:a@example.com"]);
    project.apply();
    assert_eq!(project.roles("user:a@example.com"), ["roles/container.clusterViewer"]);
    other.destroy();
    assert_eq!(project.roles("user:a@example.com"), [""; 0]);
}

#[test]
fn apply_does_not_lock_its_caller_out_of_gke() {
    const CALLER: &str = "deployer@demo-project.iam.gserviceaccount.com";
    let entry = format!("access: {{a: {{principals: ['serviceAccount:{CALLER}'], level: admin}}}}");
    let project = OnGoogle::new(&format!("{}{entry}", gke::SMALL));
    project.call(
        "POST",
        "/v1/projects/demo-project/serviceAccounts",
        json!({"accountId": "deployer"}),
    );
    project.apply();
    let demote = || {
        project.change("level: admin", "level: view");
        project.run(&mut project.command_with_key(APPLY, CALLER))
    };
    // With every permission in IAM, the caller is an administrator without RBAC.
    demote().exits(0, "is ready");
    project.change("level: view", "level: admin");
    project.apply();
    project.cloud.revoke("demo-project", &["container.clusterRoleBindings.create"]);
    demote().exits(1, CALLER);
    assert_eq!(project.mutations(), [""; 0]);
}

#[test]
fn a_plan_made_as_one_role_is_applied_as_another() {
    let reader = ROLE.replace("developer", "reader");
    let roles = format!("us-east-1, assumeRole: {{arn: '{ROLE}', planArn: '{reader}'}}");
    let project = OnAws::new(&eks::SMALL.replace("us-east-1", &roles));
    for (name, arn, line) in [
        ("reader", &*reader, "plan --cloud-only --out plan.json"),
        ("developer", ROLE, "apply --plan plan.json"),
    ] {
        project.create_role(name);
        project.keelyard(line).ok();
        assert_eq!(project.sent("sts:AssumeRole")[0]["RoleArn"], arn);
    }
}

#[test]
fn two_stacks_of_a_cluster_cannot_share_an_access_entry() {
    let entry = format!("access: {{a: {{principals: ['{ROLE}'], level: view}}}}");
    let project = Project::with_file(format!("{}{entry}", eks::SMALL));
    project.write("stack.yaml", "{extends: keelyard.yaml, stack: a, eks: {existing: true}}");
    let check = || project.keelyard("check keelyard.yaml stack.yaml");
    check().exits(1, &format!("keelyard.yaml also gives {ROLE} access"));
    project.edit("stack.yaml", "stack: a", "stack: a, access: !reset ");
    check().ok();
}

#[test]
fn gke_is_given_the_security_group_of_a_new_or_a_running_cluster() {
    const GROUP: &str = "gke-security-groups@example.com";
    let file = gke::SMALL.replace("-b}", &format!("-b, securityGroup: {GROUP}}}"));
    let running = OnGoogle::new(gke::SMALL);
    running.apply();
    running.write("keelyard.yaml", &file);
    for project in [running, OnGoogle::new(&file)] {
        project.apply();
        let config = project.cluster()["authenticatorGroupsConfig"].take();
        assert_eq!(config, json!({"enabled": true, "securityGroup": GROUP}));
    }
}
