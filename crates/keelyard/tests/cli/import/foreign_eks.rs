//! Imports and adopts a whole EKS cluster that something else has created.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use json_patch::merge;
use keelyard_fakes::aws::Options;
use serde_json::{Value, json};

use crate::eks::unmanaged::Unmanaged;
use crate::support::aws::OnAws;
use crate::support::cloud::{ADOPT, APPLY};
use crate::support::json::text;
use crate::support::recovery;

pub(super) const CLUSTER: &str = "Arena_Prod";
const GENERATED: &str = "app-20250101120000000100000001";
/// What Terraform appends to a `name_prefix`.
const SUFFIX: &str = "20250101120000000100000002";
const USER_DATA: &str = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"b\"\n\n--b\n\
    Content-Type: application/node.eks.aws\n\napiVersion: node.eks.aws/v1alpha1\n\
    kind: NodeConfig\nspec: {kubelet: {config: {maxPods: 20}}}\n--b--\n";
/// The calls that only tag or label a resource.
const MARKING: [&str; 7] = [
    "autoscaling:CreateOrUpdateTags",
    "ec2:CreateTags",
    "eks:TagResource",
    "eks:UpdateNodegroupConfig",
    "iam:TagRole",
    "iam:UpdateRole",
    "logs:TagResource",
];

pub(super) struct Foreign {
    pub(super) account: Unmanaged,
    pub(super) node_role: String,
}

impl Foreign {
    pub(super) fn new(mode: &str) -> Self {
        let account = Unmanaged::with(Options::default());
        let cluster = json!({
            "name": CLUSTER,
            "version": "1.33",
            "roleArn": account.role(&format!("{CLUSTER}-cluster-{SUFFIX}"), "eks", &["AmazonEKSClusterPolicy"]),
            "resourcesVpcConfig": {
                "subnetIds": [account.private[0], account.private[1], account.public],
                "securityGroupIds": [account.security_group("control-plane")],
            },
            "accessConfig": {"authenticationMode": mode},
            "logging": {"clusterLogging": [{"types": ["audit"], "enabled": true}]},
            "zonalShiftConfig": {"enabled": true},
            "tags": {"team": "games", "alpha.eksctl.io/cluster-name": CLUSTER},
        });
        account.call(
            "logs:CreateLogGroup",
            json!({"logGroupName": format!("/aws/eks/{CLUSTER}/cluster")}),
        );
        account.call("eks:CreateCluster", cluster);
        Self { node_role: account.node_role("nodes"), account }
    }

    pub(super) fn create(&self, what: &str, mut params: Value) -> Value {
        params["clusterName"] = CLUSTER.into();
        self.account.call(&format!("eks:{what}"), params)
    }

    pub(super) fn group(&self, name: &str, more: &Value) {
        let mut group = json!({"nodegroupName": name, "nodeRole": self.node_role, "subnets": self.account.private});
        merge(&mut group, more);
        self.create("CreateNodegroup", group);
    }

    /// Creates a launch template, and returns the members with which a node group uses it.
    pub(super) fn template(&self, name: &str, data: &Value) -> Value {
        let params = json!({"LaunchTemplateName": name, "LaunchTemplateData": data});
        let id = &self.account.call("ec2:CreateLaunchTemplate", params)["LaunchTemplate"]["LaunchTemplateId"];
        json!({"launchTemplate": {"id": id, "version": "1"}})
    }

    pub(super) fn project(&self) -> OnAws {
        self.account
            .project(&format!("{{name: a, eks: {{region: us-east-1, clusterName: {CLUSTER}}}}}"))
    }

    /// Returns the project with the imported file, and the notes.
    pub(super) fn import(&self) -> (OnAws, String) {
        let project = self.project();
        let notes = project.import_running("");
        (project, notes)
    }

    fn with_everything() -> Self {
        let foreign = Self::new("API_AND_CONFIG_MAP");
        let account = &foreign.account;
        account.call("ec2:CreateKeyPair", json!({"KeyName": "ops"}));
        let remote = json!({"ec2SshKey": "ops", "sourceSecurityGroups": [account.security_group("bastion")]});
        let update = json!({"maxUnavailable": 2, "updateStrategy": "MINIMAL"});
        foreign.group(
            "plain",
            &json!({"diskSize": 50, "remoteAccess": remote, "updateConfig": update}),
        );
        let shared =
            foreign.template("shared", &json!({"UserData": BASE64_STANDARD.encode(USER_DATA)}));
        foreign.group("ng-1", &shared);
        foreign.group("ng-2", &shared);
        let tags =
            json!([{"ResourceType": "instance", "Tags": [{"Key": "backup", "Value": "no"}]}]);
        let nodes = account.security_group("nodes");
        let owned = json!([{"Key": format!("kubernetes.io/cluster/{CLUSTER}"), "Value": "owned"}]);
        account.call("ec2:CreateTags", json!({"Resources": [nodes], "Tags": owned}));
        let own = json!({
            "SecurityGroupIds": [nodes],
            "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 80}}],
            "TagSpecifications": tags,
        });
        foreign.group(GENERATED, &foreign.template("own", &own));
        let credits = json!({"CreditSpecification": {"CpuCredits": "standard"}});
        foreign.group("burst", &foreign.template("burst", &credits));

        let pods = account.pod_role(&format!("{CLUSTER}-shop-{SUFFIX}"));
        foreign.create(
            "CreatePodIdentityAssociation",
            json!({"namespace": "shop", "serviceAccount": "web", "roleArn": pods}),
        );
        let issuer = &foreign.project().cluster()["identity"]["oidc"]["issuer"];
        let provider = json!({"Url": issuer, "ClientIDList": ["sts.amazonaws.com"]});
        account.call("iam:CreateOpenIDConnectProvider", provider);
        let values = json!({"env": {"WARM_IP_TARGET": "5"}}).to_string();
        foreign.create("CreateAddon", json!({"addonName": "vpc-cni", "configurationValues": values, "resolveConflicts": "OVERWRITE"}));
        for name in ["coredns", "eks-pod-identity-agent", "aws-ebs-csi-driver", "metrics-server"] {
            foreign
                .create("CreateAddon", json!({"addonName": name, "resolveConflicts": "OVERWRITE"}));
        }
        for (name, policy) in [("dev", Some("AmazonEKSViewPolicy")), ("mapped", None)] {
            let principal = foreign.project().create_role(name);
            foreign.create(
                "CreateAccessEntry",
                json!({"principalArn": principal, "kubernetesGroups": ["theirs"]}),
            );
            if let Some(policy) = policy {
                let scope = json!({"type": "namespace", "namespaces": ["shop"]});
                let policy = format!("arn:aws:eks::aws:cluster-access-policy/{policy}");
                foreign.create(
                    "AssociateAccessPolicy",
                    json!({"principalArn": principal, "policyArn": policy, "accessScope": scope}),
                );
            }
        }
        foreign
    }
}

fn ids(project: &OnAws) -> Vec<String> {
    project.resources().into_iter().map(|it| it.id).collect()
}

/// Adopts, and asserts that nothing but marks has changed.
#[track_caller]
pub(super) fn adopt(project: &OnAws) {
    let before = ids(project);
    project.adopt();
    let calls = BTreeSet::from_iter(project.mutations());
    assert!(calls.iter().all(|it| MARKING.contains(&&**it)), "{calls:?}");
    assert_eq!(ids(project), before);
}

#[test]
fn a_whole_cluster_is_adopted_by_marks_and_then_upgraded_and_destroyed() {
    let foreign = Foreign::with_everything();
    let (project, notes) = foreign.import();
    let stable = |text: &str| {
        regex::Regex::new(r"\b((?:vpc|subnet|sg|lt)-|id/)[0-9a-fA-F]{8,}")
            .unwrap()
            .replace_all(text, "${1}ID")
            .into_owned()
    };
    let notes: Vec<_> = notes.lines().filter(|it| !it.contains("Kubernetes API")).collect();
    insta::assert_snapshot!(stable(&format!(
        "{}\n{}",
        project.read("keelyard.yaml"),
        notes.join("\n")
    )));
    project.refuses("pass `--adopt` to take it over");
    let plan = project.keelyard("plan --cloud-only --adopt").ok();
    assert!(plan.contains("a month") && !plan.contains("a change of"), "{plan}");
    adopt(&project);
    let (file, network) =
        (project.read("keelyard.yaml"), project.cluster()["resourcesVpcConfig"].take());
    project.import_running("");
    assert_eq!(project.plan(), [""; 0]);
    project.write("keelyard.yaml", file);

    project.change("\"1.33\"", "\"1.34\"");
    project.apply();
    let updates = project.sent("eks:UpdateAddon");
    assert!(updates.iter().any(|it| it["addonName"] == "coredns"), "{updates:?}");
    assert!(updates.iter().all(|it| it["resolveConflicts"] == "PRESERVE"), "{updates:?}");
    assert_eq!(project.groups(), ["app-2", "burst-2", "ng-1-2", "ng-2-2", "plain-2"]);
    assert_eq!(project.cluster()["resourcesVpcConfig"], network);
    assert_eq!(project.user_data("ng-1-2"), USER_DATA);
    assert_eq!(project.template("burst-2")["CreditSpecification"]["CpuCredits"], "standard");
    assert_eq!(project.group("app-2")["tags"]["backup"], "no");
    assert_eq!(project.group("plain-2")["updateConfig"]["updateStrategy"], "MINIMAL");
    let launched = project.template("plain-2");
    assert_eq!(
        (&launched["KeyName"], &launched["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"]),
        (&json!("ops"), &json!("50"))
    );
    let rules = project.ingress_rules(&project.id("security-group", "pool-plain"));
    assert!(rules.len() == 1 && rules[0].starts_with("22-22/tcp from sg-"), "{rules:?}");

    project.destroy();
    let left = project.resources();
    let count = |kind: &str| left.iter().filter(|it| it.kind == kind).count();
    assert_eq!(
        ["cluster", "subnet", "launch-template", "role", "oidc-provider"].map(count),
        [0, 3, 2, 2, 1],
        "{left:#?}"
    );
    let filter = json!({"Filters": [{"Name": "group-name", "Values": ["nodes"]}]});
    assert!(project.call("ec2:DescribeSecurityGroups", filter)["SecurityGroups"][0].is_object());
}

#[test]
fn an_adoption_that_is_killed_after_any_call_is_finished_by_the_next() {
    recovery::a_killed_adoption_is_finished(|| {
        let foreign = Foreign::new("API");
        foreign.group("plain", &json!({}));
        foreign.create(
            "CreateAddon",
            json!({"addonName": "coredns", "resolveConflicts": "OVERWRITE"}),
        );
        foreign.import().0
    });
}

#[test]
fn every_setting_of_a_pool_without_a_template_is_checked_and_then_takes_effect() {
    let foreign = Foreign::new("API");
    foreign.group("plain", &json!({"amiType": "BOTTLEROCKET_x86_64"}));
    let (project, _) = foreign.import();
    let file = project.read("keelyard.yaml");
    let edits = [
        ("hopLimit: 2", "hopLimit: 1", "`eks.metadata.hopLimit` is 2 and would be 1"),
        (
            "cloudName: plain",
            "cloudName: plain\n    disk: {size: 99}",
            "size` is 20 and would be 99",
        ),
        (
            "cloudName: plain",
            "cloudName: plain\n    maxPods: 20",
            "`maxPods` is (not in its user data)",
        ),
    ];
    for (from, to, refusal) in edits {
        project.change(from, to);
        project.keelyard(ADOPT).exits(1, refusal);
        project.write("keelyard.yaml", &file);
    }
    project.change("\"1.33\"", "\"1.34\"");
    project.keelyard(ADOPT).exits(1, "adopt the cluster at `1.33` first");
    project.write("keelyard.yaml", &file);
    adopt(&project);
    for (from, to, _) in edits {
        project.change(from, to);
        project.change("cloudName: plain", "cloudName: plain\n    rollout: {strategy: cloud}");
        let plan = project.plan();
        let steps: Vec<_> = plan.iter().filter_map(|it| it.split(';').next()).collect();
        assert_eq!(steps, ["create security-group pool-plain", "replace pool plain"]);
        project.write("keelyard.yaml", &file);
    }
}

#[test]
fn a_template_with_a_secret_or_an_unknown_member_is_only_referred_to() {
    let foreign = Foreign::new("API");
    let script = USER_DATA.replace("application/node.eks.aws", "text/x-shellscript");
    for (name, data) in [
        ("agent", script.replace("kind: NodeConfig", "#!/bin/sh\nenrol hunter2")),
        ("named", USER_DATA.replace("kind: NodeConfig", "token: hunter2-hunter2")),
    ] {
        foreign.group(
            name,
            &foreign.template(name, &json!({"UserData": BASE64_STANDARD.encode(data)})),
        );
    }
    foreign.group("typed", &foreign.template("typed", &json!({"InstanceType": "m6i.large"})));
    let (project, notes) = foreign.import();
    let file = project.read("keelyard.yaml");
    assert!(
        !format!("{file}{notes}").contains("hunter2") && notes.contains("may hold a secret"),
        "{file}{notes}"
    );
    project.import_running("--set pools.typed.eks.launchTemplate=null");
    project.keelyard(ADOPT).exits(1, "keelyard has no setting for its InstanceType");
    project.write("keelyard.yaml", file);
    adopt(&project);
}

#[test]
fn a_role_that_another_cluster_uses_is_not_adopted() {
    let foreign = Foreign::new("API");
    foreign.group("plain", &json!({}));
    let role = text(&foreign.project().cluster()["roleArn"]);
    let network = json!({"subnetIds": foreign.account.private});
    foreign.account.call(
        "eks:CreateCluster",
        json!({"name": "other", "roleArn": role, "resourcesVpcConfig": network}),
    );
    let group = json!({"clusterName": "other", "nodegroupName": "a", "nodeRole": foreign.node_role, "subnets": foreign.account.private});
    foreign.account.call("eks:CreateNodegroup", group);
    let (project, notes) = foreign.import();
    assert_eq!(
        notes.matches("is only referred to, because something else may use it too").count(),
        2,
        "{notes}"
    );
    adopt(&project);
    project.destroy();
    assert!(project.mutations().iter().all(|it| !it.starts_with("iam:")));
}

#[test]
fn an_adopted_cluster_gets_access_entries_and_a_security_group_when_the_file_asks() {
    let foreign = Foreign::new("CONFIG_MAP");
    let (project, notes) = foreign.import();
    assert!(notes.contains("the mappings in the ConfigMap aws-auth"), "{notes}");
    adopt(&project);
    let admin = project.create_role("ops");
    let settings = format!(
        "--set eks.admins={admin} --set api.private=null --set api.allow=[0.0.0.0/0,172.30.0.0/16]"
    );
    project.import_running(&settings);
    project.keelyard(APPLY).exits(0, "is ready");
    let cluster = project.cluster();
    assert_eq!(cluster["accessConfig"]["authenticationMode"], "API_AND_CONFIG_MAP");
    assert_eq!(cluster["resourcesVpcConfig"]["securityGroupIds"].as_array().unwrap().len(), 2);
    assert_eq!(project.plan(), [""; 0]);
}
