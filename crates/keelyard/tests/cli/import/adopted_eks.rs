//! Imports and adopts a node group like the one that Cloud Posse's module creates.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use keelyard_fakes::aws::Item;
use serde_json::{Value, json};

use super::state::State;
use crate::eks::unmanaged::Unmanaged;
use crate::support::aws::OnAws;
use crate::support::cloud::{ADOPT, DESTROY};
use crate::support::json::text;
use crate::support::recovery;

const GROUP: &str = "acme-workers-otter";
const ROLE: &str = "acme-workers";

const MAIN: &str = r#"
provider "aws" { region = "us-east-1" }

module "workers" {
  source = "cloudposse/eks-node-group/aws"

  name                       = "acme"
  cluster_name               = module.somewhere.name
  subnet_ids                 = module.somewhere.subnets
  ami_type                   = "AL2023_x86_64_STANDARD"
  instance_types             = ["m6i.large"]
  min_size                   = 1
  desired_size               = 2
  max_size                   = 5
  kubernetes_labels          = { role = "game" }
  kubelet_additional_options = ["--max-pods=25 --v=4"]
  ec2_ssh_key_name           = ["ops"]
}
"#;

const USER_DATA: &str = r#"Content-Type: multipart/mixed; boundary="theirs"
MIME-Version: 1.0

--theirs
Content-Type: application/node.eks.aws

{"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": {"kubelet": {"flags": ["--max-pods=25", "--v=4"]}}}
--theirs--
"#;

fn tags() -> Value {
    json!({"Name": "acme-workers", "Attributes": "workers"})
}

/// Creates the node role, and returns its ARN.
fn role(unmanaged: &Unmanaged, state: &mut State) -> String {
    let arn = unmanaged.node_role(ROLE);
    let statement = json!({"Effect": "Allow", "Action": "ec2:*", "Resource": "*"});
    let document = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
    let policy = json!({"PolicyName": "acme-CNI_Policy", "PolicyDocument": document});
    let own = text(&unmanaged.call("iam:CreatePolicy", policy)["Policy"]["Arn"]);
    unmanaged.call("iam:AttachRolePolicy", json!({"RoleName": ROLE, "PolicyArn": own}));
    state.add("aws_iam_role", [json!({"name": ROLE, "arn": arn, "permissions_boundary": ""})]);
    state.add("aws_iam_policy", [json!({"arn": own})]);
    let managed = ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryReadOnly"];
    let all = managed.map(|it| format!("arn:aws:iam::aws:policy/{it}")).into_iter().chain([own]);
    state.add("aws_iam_role_policy_attachment", all.map(|it| json!({"policy_arn": it})));
    arn
}

/// Creates the launch template, and returns its ID.
fn template(unmanaged: &Unmanaged, cluster_group: &Value, state: &mut State) -> Value {
    let ssh = unmanaged.security_group("acme-ssh-2025");
    let open = json!({"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]});
    unmanaged.call(
        "ec2:AuthorizeSecurityGroupIngress",
        json!({"GroupId": ssh, "IpPermissions": [open]}),
    );
    state.add("aws_security_group", [json!({"id": ssh, "name": "acme-ssh-2025"})]);
    let tags = json!([{"Key": "Name", "Value": "acme-workers"}, {"Key": "Attributes", "Value": "workers"}]);
    let tagged = ["instance", "volume", "network-interface"];
    let disk = json!({"DeleteOnTermination": true, "Encrypted": true, "VolumeSize": 20, "VolumeType": "gp3"});
    let data = json!({
        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": disk}],
        "EbsOptimized": true,
        "KeyName": "ops",
        "MetadataOptions": {"HttpEndpoint": "enabled", "HttpPutResponseHopLimit": 2, "HttpTokens": "required"},
        "Monitoring": {"Enabled": false},
        "SecurityGroupIds": [cluster_group, ssh],
        "TagSpecifications": tagged.map(|it| json!({"ResourceType": it, "Tags": tags})),
        "UserData": BASE64_STANDARD.encode(USER_DATA),
    });
    let template = json!({"LaunchTemplateName": "acme-workers2025", "LaunchTemplateData": data});
    let mut reply = unmanaged.call("ec2:CreateLaunchTemplate", template);
    let id = reply["LaunchTemplate"]["LaunchTemplateId"].take();
    state.add("aws_launch_template", [json!({"id": id})]);
    id
}

struct Imported {
    project: OnAws,
    stderr: String,
    /// The resources that existed before the module was applied.
    before: Vec<Item>,
}

fn imported() -> Imported {
    let (unmanaged, mut state) = (Unmanaged::new().cluster("arena", "1.34"), State::default());
    for key in ["ops", "spare"] {
        unmanaged.call("ec2:CreateKeyPair", json!({"KeyName": key}));
    }
    let cluster = unmanaged.call("eks:DescribeCluster", json!({"name": "arena"}));
    let role = role(&unmanaged, &mut state);
    let mut before = unmanaged.inventory();
    before.retain(|it| it.kind != "role" || !it.id.ends_with(ROLE));
    let cluster_group = &cluster["cluster"]["resourcesVpcConfig"]["clusterSecurityGroupId"];
    let group = json!({
        "clusterName": "arena",
        "nodegroupName": GROUP,
        "nodeRole": role,
        "amiType": "AL2023_x86_64_STANDARD",
        "instanceTypes": ["m6i.large"],
        "labels": {"role": "game"},
        "launchTemplate": {"id": template(&unmanaged, cluster_group, &mut state), "version": "1"},
        "nodeRepairConfig": {"enabled": false},
        // The autoscaler has raised the desired size above the module's input.
        "scalingConfig": {"minSize": 1, "desiredSize": 4, "maxSize": 5},
        "subnets": unmanaged.private,
        "tags": tags(),
    });
    unmanaged.call("eks:CreateNodegroup", group);
    let group = json!({"node_group_name": GROUP, "cluster_name": "arena", "version": "1.34", "subnet_ids": unmanaged.private,
        "tags": tags(), "tags_all": {"Name": "acme-workers", "CostCenter": "42"}});
    state.add("aws_eks_node_group", [group]);
    let (file, stderr) = state.import(MAIN);
    Imported { project: unmanaged.project(&file), stderr, before }
}

fn adopted() -> Imported {
    let imported = imported();
    imported.project.adopt();
    imported
}

fn ids(project: &OnAws) -> Vec<String> {
    project.resources().into_iter().map(|it| it.id).collect()
}

#[test]
fn adoption_only_marks_and_destroy_deletes_what_the_module_created() {
    let Imported { project, stderr, before } = imported();
    assert!(
        stderr.contains(
            "will not manage these resources of module.workers: aws_iam_policy.default\n"
        ),
        "{stderr}"
    );
    project.refuses("pass `--adopt` to take it over");
    let (all, template) = (ids(&project), project.template(GROUP));
    project.call("iam:UpdateRole", json!({"RoleName": ROLE, "MaxSessionDuration": 7200}));
    project.adopt();
    let role = project.call("iam:GetRole", json!({"RoleName": ROLE}));
    assert_eq!(role["Role"]["MaxSessionDuration"], 7200);
    let marking = [
        "autoscaling:CreateOrUpdateTags",
        "ec2:CreateTags",
        "eks:TagResource",
        "eks:UpdateNodegroupConfig",
        "iam:TagRole",
        "iam:UpdateRole",
    ];
    assert_eq!(BTreeSet::from_iter(project.mutations()), marking.map(str::to_owned).into());
    assert_eq!((ids(&project), project.template(GROUP)), (all, template));
    assert_eq!(project.group(GROUP)["scalingConfig"]["desiredSize"], 4);
    project.destroy_leaving(&before);
}

#[test]
fn the_launch_template_is_kept_until_its_settings_change() {
    let Imported { project, before, .. } = adopted();
    project.change("role: game", "role: match");
    project.change(&format!("    cloudName: {GROUP}\n"), "");
    project.apply();
    assert_eq!((project.groups(), &*project.user_data(GROUP)), (vec![GROUP.to_owned()], USER_DATA));

    project.change("v: \"4\"", "v: \"5\"");
    project.apply();
    assert_eq!(project.groups(), ["workers-2"]);
    assert!(project.user_data("workers-2").contains("--v=5"));
    assert_eq!(project.group("workers-2")["scalingConfig"]["desiredSize"], 4);
    assert_eq!(project.group("workers-2")["tags"]["CostCenter"], "42");
    assert!(text(&project.group("workers-2")["nodeRole"]).ends_with(ROLE));
    project.destroy_leaving(&before);
}

#[test]
fn a_file_that_would_restart_nodes_is_refused_with_the_differing_fields() {
    let project = imported().project;
    let file = project.read("keelyard.yaml");
    for (from, to, fragment) in [
        ("m6i.large", "m5.large", r#"`machine` is ["m6i.large"] and would be ["m5.large"]"#),
        (
            "v: \"4\"",
            "v: \"4\", pod-max-pids: \"99\"",
            "`kubelet.flags.pod-max-pids` is (not in its",
        ),
        ("key: ops", "key: spare", "`eks.ssh.key` is ops and would be spare"),
    ] {
        project.change(from, to);
        project.keelyard(ADOPT).exits(1, fragment);
        assert_eq!(project.mutations(), [""; 0]);
        project.write("keelyard.yaml", &file);
    }
}

#[test]
fn the_plan_shows_in_place_changes_and_a_cloud_name_that_matches_nothing() {
    let project = imported().project;
    project.change("max: 5", "max: 6");
    project.keelyard("plan --adopt --cloud-only").exits(0, "size.max: 5 → 6");
    project.change(&format!("cloudName: {ROLE}\n"), "cloudName: slip\n");
    project.change(GROUP, "slip");
    project.keelyard("plan --adopt --cloud-only").exits(0, "there is no node group slip to adopt");
}

#[test]
fn a_launch_template_that_another_node_group_uses_is_not_adopted() {
    let project = imported().project;
    let group = project.group(GROUP);
    let other = json!({
        "clusterName": "arena",
        "nodegroupName": "twin",
        "nodeRole": group["nodeRole"],
        "subnets": group["subnets"],
        "launchTemplate": {"id": group["launchTemplate"]["id"]},
    });
    project.call("eks:CreateNodegroup", other);
    project.adopt();
    let template = text(&group["launchTemplate"]["id"]);
    let shared = project.resources().into_iter().find(|it| it.id == template).unwrap();
    assert!(!shared.tags.contains_key("keelyard-owner"), "{shared:?}");
}

#[test]
fn adoption_removes_no_policy_or_ingress_rule_from_running_nodes() {
    let project = imported().project;
    let more = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore";
    project.call("iam:AttachRolePolicy", json!({"RoleName": ROLE, "PolicyArn": more}));
    project.change("0.0.0.0/0", "10.0.0.0/8");
    let stderr =
        project.keelyard(ADOPT).exits(1, &format!("`policies` is {more} and would be (none)"));
    assert!(
        stderr.contains("0.0.0.0/0 and would be (none)") && !stderr.contains(" pool workers"),
        "{stderr}"
    );
    assert_eq!(project.mutations(), [""; 0]);
}

#[test]
fn a_role_that_another_node_group_uses_is_not_deleted() {
    let project = adopted().project;
    let group = project.group(GROUP);
    let other = json!({"clusterName": "arena", "nodegroupName": "twin", "nodeRole": group["nodeRole"], "subnets": group["subnets"]});
    project.call("eks:CreateNodegroup", other);
    project.keelyard(DESTROY).exits(1, "the node group twin still has this role");
    assert!(project.mutations().iter().all(|it| !it.starts_with("iam:")));
}

#[test]
fn an_adoption_that_is_killed_after_any_call_is_finished_by_the_next() {
    recovery::a_killed_adoption_is_finished(|| imported().project);
}

/// The launch template that each older version of the module creates if only the required inputs are set.
/// None of them names a security group, and the node group of version 0.19.0 has no template at all.
fn default_templates() -> [(&'static str, Value); 4] {
    let metadata = |tokens| json!({"HttpEndpoint": "enabled", "HttpPutResponseHopLimit": 2, "HttpTokens": tokens});
    let disks = |volume| json!([{"DeviceName": "/dev/xvda", "Ebs": volume}]);
    let encrypted = |r#type| {
        disks(
            json!({"DeleteOnTermination": true, "Encrypted": true, "VolumeSize": 20, "VolumeType": r#type}),
        )
    };
    let tags = json!([{"Key": "Name", "Value": "acme-workers"}]);
    let tagged = ["instance", "volume", "network-interface"];
    let of_2_12 = json!({
        "BlockDeviceMappings": encrypted("gp3"),
        "EbsOptimized": true,
        "MetadataOptions": metadata("required"),
        "Monitoring": {"Enabled": false},
        "TagSpecifications": tagged.map(|it| json!({"ResourceType": it, "Tags": tags})),
    });
    let of_0_27 =
        json!({"BlockDeviceMappings": encrypted("gp2"), "MetadataOptions": metadata("required")});
    let plain = disks(json!({"Encrypted": false, "VolumeSize": 20}));
    let of_0_24 = json!({"BlockDeviceMappings": plain, "MetadataOptions": metadata("optional")});
    [("2.12.0", of_2_12), ("0.27.1", of_0_27), ("0.24.0", of_0_24), ("0.19.0", Value::Null)]
}

#[test]
fn the_default_node_group_of_an_older_version_is_adopted_as_imported() {
    for (version, data) in default_templates() {
        let (unmanaged, mut state) = (Unmanaged::new().cluster("arena", "1.32"), State::default());
        let mut group = json!({
            "clusterName": "arena",
            "nodegroupName": ROLE,
            "nodeRole": role(&unmanaged, &mut state),
            "amiType": "AL2_x86_64",
            "instanceTypes": ["t3.medium"],
            "scalingConfig": {"minSize": 1, "desiredSize": 1, "maxSize": 2},
            "subnets": unmanaged.private,
            "tags": {"Name": ROLE, "Attributes": "workers", "kubernetes.io/cluster/arena": "owned"},
        });
        if data.is_null() {
            group["diskSize"] = 20.into();
        } else {
            let template = json!({"LaunchTemplateName": ROLE, "LaunchTemplateData": data});
            let reply = unmanaged.call("ec2:CreateLaunchTemplate", template);
            let id = &reply["LaunchTemplate"]["LaunchTemplateId"];
            state.add("aws_launch_template", [json!({"id": id})]);
            group["launchTemplate"] = json!({"id": id, "version": "1"});
        }
        unmanaged.call("eks:CreateNodegroup", group);
        let live =
            json!({"node_group_name": ROLE, "version": "1.32", "subnet_ids": unmanaged.private});
        state.add("aws_eks_node_group", [live]);
        let (file, _) = state.import(&format!(
            r#"
            provider "aws" {{ region = "us-east-1" }}
            module "workers" {{
              source       = "cloudposse/eks-node-group/aws"
              version      = "{version}"
              name         = "acme"
              cluster_name = "arena"
              subnet_ids   = module.somewhere.subnets
              min_size     = 1
              desired_size = 1
              max_size     = 2
            }}"#
        ));
        let project = unmanaged.project(&file);
        let before = ids(&project);
        project.adopt();
        assert_eq!(ids(&project), before, "{version}");
    }
}
