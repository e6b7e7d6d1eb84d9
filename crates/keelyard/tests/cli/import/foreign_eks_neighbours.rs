//! What an adopted EKS cluster shares with other things, or has no setting for, survives an upgrade
//! and a destroy.

use serde_json::json;

use super::foreign_eks::{Foreign, adopt};
use crate::eks::unmanaged::Unmanaged;
use crate::support::aws::OnAws;
use crate::support::json::text;

fn upgrade(project: &OnAws) {
    project.change("\"1.33\"", "\"1.34\"");
    project.apply();
}

#[test]
fn a_template_that_another_cluster_uses_is_not_adopted() {
    let foreign = Foreign::new("API");
    let mut shared = foreign.template("shared", &json!({"EbsOptimized": true}));
    foreign.group("web", &shared);
    let account = &foreign.account;
    let role = account.role("green", "eks", &["AmazonEKSClusterPolicy"]);
    let network = json!({"subnetIds": account.private});
    account.call(
        "eks:CreateCluster",
        json!({"name": "green", "roleArn": role, "resourcesVpcConfig": network}),
    );
    json_patch::merge(
        &mut shared,
        &json!({"clusterName": "green", "nodegroupName": "a", "nodeRole": foreign.node_role, "subnets": account.private}),
    );
    account.call("eks:CreateNodegroup", shared);
    let templates =
        || account.call("ec2:DescribeLaunchTemplates", json!({"LaunchTemplateNames": ["shared"]}));
    let before = templates();
    let (project, _) = foreign.import();
    adopt(&project);
    upgrade(&project);
    project.destroy();
    assert_eq!(templates(), before);
}

#[test]
fn a_role_that_a_cluster_in_another_region_could_have_is_not_adopted() {
    for (name, is_adopted) in [("their", false), ("their-us-east-1", true)] {
        let account = Unmanaged::new();
        let role = account.role(name, "eks", &["AmazonEKSClusterPolicy"]);
        let network = json!({"subnetIds": account.private});
        account.call(
            "eks:CreateCluster",
            json!({"name": "their", "roleArn": role, "resourcesVpcConfig": network}),
        );
        let project = account.project("{name: their, eks: {region: us-east-1}}");
        project.import_running("");
        assert_eq!(!project.read("keelyard.yaml").contains(&role), is_adopted, "{name}");
    }
}

#[test]
fn a_destroy_keeps_the_cluster_security_group_that_a_foreign_rule_refers_to() {
    let foreign = Foreign::new("API");
    let of_cluster =
        text(&foreign.project().cluster()["resourcesVpcConfig"]["clusterSecurityGroupId"]);
    let database = foreign.account.security_group("database");
    let rule = json!({"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": of_cluster}]});
    foreign.account.call(
        "ec2:AuthorizeSecurityGroupIngress",
        json!({"GroupId": database, "IpPermissions": [rule]}),
    );
    let (project, _) = foreign.import();
    adopt(&project);
    let kept = format!("{of_cluster} is kept, because a rule of {database} refers to it");
    project.keelyard("destroy --yes --cloud-only").exits(0, &kept);
    assert_eq!(project.ingress_rules(&database).len(), 1);
}

#[test]
fn an_identity_provider_is_named() {
    let foreign = Foreign::new("API");
    let oidc = json!({"identityProviderConfigName": "staff", "issuerUrl": "https://login.example.com", "clientId": "k8s"});
    foreign.create("AssociateIdentityProviderConfig", json!({"oidc": oidc}));
    let (_, notes) = foreign.import();
    assert!(notes.contains("the OIDC identity provider staff"), "{notes}");
}

#[test]
fn a_template_is_only_referred_to_if_the_next_nodes_would_differ() {
    let foreign = Foreign::new("API");
    let account = &foreign.account;
    let tagged = |kind: &str, value: &str| json!({"ResourceType": kind, "Tags": [{"Key": "backup", "Value": value}]});
    let groups: Vec<_> = (0..5).map(|it| account.security_group(&format!("group-{it}"))).collect();
    let examples = [
        ("lone", json!({"SecurityGroupIds": groups[..1]}), "security group could not be added"),
        ("five", json!({"SecurityGroupIds": groups}), "security group could not be added"),
        (
            "mixed",
            json!({"TagSpecifications": [tagged("instance", "no"), tagged("volume", "daily")]}),
            "its tags",
        ),
        ("odd", json!({"TagSpecifications": [tagged("instance", "R&D (EU)")]}), "its tags"),
        (
            "zonal",
            json!({"Placement": {"AvailabilityZone": "us-east-1a"}}),
            "Placement.AvailabilityZone",
        ),
        (
            "image",
            json!({"ImageId": account.image("own")}),
            "leaves the metadata options to its AMI",
        ),
    ];
    for (name, data, _) in &examples {
        foreign.group(name, &foreign.template(name, data));
    }
    let (project, notes) = foreign.import();
    for (name, _, reason) in examples {
        let start = format!("of the pool {name} is only referred to");
        assert!(
            notes.lines().any(|it| it.contains(&start) && it.contains(reason)),
            "{name}: {notes}"
        );
    }
    assert!(!project.read("keelyard.yaml").contains("backup"));
    assert!(notes.contains("the pool image has an AMI of its own"), "{notes}");
    adopt(&project);
    project.change("\"1.33\"", "\"1.34\"");
    project.keelyard("plan --cloud-only").exits(0, "give the pool an AMI for 1.34");
}
