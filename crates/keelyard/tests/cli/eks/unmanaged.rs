//! AWS resources that someone else has created, without keelyard.

use std::rc::Rc;

use keelyard_fakes::aws::{Aws, Item, Options};
use serde_json::{Value, json};

use crate::support::aws::{OnAws, REGION, slow_and_paged};
use crate::support::example;
use crate::support::json::text;

/// A VPC with a private subnet in each of two zones, and one public subnet.
pub(crate) struct Unmanaged {
    aws: Rc<Aws>,
    pub(crate) vpc: String,
    pub(crate) private: [String; 2],
    pub(crate) public: String,
}

/// The example file, in an account that has the IAM role which the example names in `eks.admins`.
pub(crate) fn with_the_example(options: Options) -> OnAws {
    let example = example("eks.yaml").replace("# admins:", "admins:");
    let project = OnAws::with(options, &example);
    project.create_role("platform");
    project
}

impl Unmanaged {
    pub(crate) fn new() -> Self {
        Self::with(slow_and_paged())
    }

    pub(crate) fn with(options: Options) -> Self {
        Self::on(Rc::new(Aws::start(options)))
    }

    pub(crate) fn on(aws: Rc<Aws>) -> Self {
        let call = |action, params| aws.call(REGION, action, params).unwrap();
        let vpc = text(&call("ec2:CreateVpc", json!({"CidrBlock": "10.9.0.0/16"}))["Vpc"]["VpcId"]);
        call(
            "ec2:ModifyVpcAttribute",
            json!({"VpcId": vpc, "EnableDnsHostnames": {"Value": true}}),
        );
        let subnet = |number, zone| {
            let params = json!({
                "VpcId": vpc,
                "CidrBlock": format!("10.9.{number}.0/24"),
                "AvailabilityZone": format!("{REGION}{zone}"),
            });
            text(&call("ec2:CreateSubnet", params)["Subnet"]["SubnetId"])
        };
        let (private, public) = ([subnet(1, 'a'), subnet(2, 'c')], subnet(3, 'a'));
        let on = json!({"SubnetId": public, "MapPublicIpOnLaunch": {"Value": true}});
        call("ec2:ModifySubnetAttribute", on);
        Self { aws, vpc, private, public }
    }

    /// `$vpc`, `$a`, `$c` and `$public` in `file` stand for the ids.
    pub(crate) fn project(&self, file: &str) -> OnAws {
        let [a, c] = &self.private;
        let ids = [("$vpc", &self.vpc), ("$a", a), ("$c", c), ("$public", &self.public)];
        let file = ids.iter().fold(file.to_owned(), |file, (name, id)| file.replace(name, id));
        OnAws::at(Rc::clone(&self.aws), &file)
    }

    #[track_caller]
    pub(crate) fn call(&self, action: &str, params: Value) -> Value {
        let reply = self.aws.call(REGION, action, params).unwrap();
        self.aws.settle();
        reply
    }

    pub(crate) fn inventory(&self) -> Vec<Item> {
        self.aws.inventory()
    }

    /// Creates an IAM role, and returns its ARN.
    pub(crate) fn role(&self, name: &str, service: &str, policies: &[&str]) -> String {
        let principal = json!({"Service": format!("{service}.amazonaws.com")});
        let tagging = (service == "pods.eks").then_some("sts:TagSession");
        let actions: Vec<_> = ["sts:AssumeRole"].into_iter().chain(tagging).collect();
        let statement = json!({"Effect": "Allow", "Principal": principal, "Action": actions});
        let trust = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
        let role = self
            .call("iam:CreateRole", json!({"RoleName": name, "AssumeRolePolicyDocument": trust}));
        for policy in policies {
            let arn = format!("arn:aws:iam::aws:policy/{policy}");
            self.call("iam:AttachRolePolicy", json!({"RoleName": name, "PolicyArn": arn}));
        }
        text(&role["Role"]["Arn"])
    }

    pub(crate) fn node_role(&self, name: &str) -> String {
        self.role(name, "ec2", &["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryReadOnly"])
    }

    pub(crate) fn pod_role(&self, name: &str) -> String {
        self.role(name, "pods.eks", &[])
    }

    pub(crate) fn cluster(self, name: &str, version: &str) -> Self {
        self.cluster_of("ipv4", name, version)
    }

    pub(crate) fn cluster_of(self, family: &str, name: &str, version: &str) -> Self {
        let params = json!({
            "name": name,
            "version": version,
            "roleArn": self.role("their-cluster", "eks", &["AmazonEKSClusterPolicy"]),
            "resourcesVpcConfig": {"subnetIds": self.private},
            "kubernetesNetworkConfig": {"ipFamily": family},
        });
        self.call("eks:CreateCluster", params);
        self
    }

    pub(crate) fn security_group(&self, name: &str) -> String {
        let params = json!({"VpcId": self.vpc, "GroupName": name, "Description": name});
        text(&self.call("ec2:CreateSecurityGroup", params)["GroupId"])
    }

    pub(crate) fn image(&self, name: &str) -> String {
        text(
            &self.call("ec2:RegisterImage", json!({"Name": name, "Architecture": "x86_64"}))["ImageId"],
        )
    }
}
