//! A project whose commands call a fake AWS, and may do only what the documented policy allows.

use std::rc::Rc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use keelyard_fakes::Verdict;
use keelyard_fakes::aws::{Aws, Call, Item, Options};
use serde_json::{Value, json};

use super::cloud::{CallSummary, CloudProject, Fake};
use super::json::{list, text};

pub(crate) const POLICY: &str = include_str!("../../../../../docs/eks-policy.json");

pub(crate) const PLAN_POLICY: &str = include_str!("../../../../../docs/eks-plan-policy.json");
const MANUAL: &str = include_str!("../../../../../docs/eks.md");
/// Only a file with an `awsSecret` needs this action, so the manual lists it apart from the policy.
pub(crate) const READ_SECRET: &str = "secretsmanager:GetSecretValue";

pub(crate) const REGION: &str = "us-east-1";

/// Makes the fake slow, eventually consistent and paginated, so that code which assumes otherwise fails.
pub(crate) fn slow_and_paged() -> Options {
    Options {
        operation_time: Duration::from_millis(150),
        iam_lag: Duration::from_millis(200),
        ec2_lag: Duration::from_millis(50),
        page_size: Some(2),
        ..Options::default()
    }
}

impl Fake for Aws {
    type Call = Call;
    type Item = Item;

    fn endpoint(&self) -> (&'static str, String) {
        ("AWS_ENDPOINT_URL", self.url())
    }

    fn take_calls(&self) -> Vec<Call> {
        self.take_calls()
    }

    fn summarize(
        Call { action, region, params, is_mutating, error, .. }: &Call,
    ) -> CallSummary<'_> {
        CallSummary {
            action,
            place: region,
            params,
            is_mutating: *is_mutating,
            has_failed: error.is_some(),
        }
    }

    fn items(&self) -> Vec<Item> {
        self.inventory()
    }

    fn describe(mut item: Item) -> String {
        item.tags.retain(|key, _| key.starts_with("keelyard-"));
        format!("{} {:?}", item.kind, item.tags)
    }

    fn intercept_calls(&self, hook: impl FnMut(&Call) -> Verdict + Send + 'static) {
        self.intercept(hook);
    }

    fn allows(action: &str) -> bool {
        POLICY.contains(&format!("\"{}\"", action.replace("v2:", ":")))
            || action.starts_with("sts:")
            || action == READ_SECRET && MANUAL.contains(READ_SECRET)
    }
}

pub(crate) type OnAws = CloudProject<Aws>;

impl OnAws {
    pub(crate) fn new(file: &str) -> Self {
        Self::with(slow_and_paged(), file)
    }

    pub(crate) fn with(options: Options, file: &str) -> Self {
        Self::at(Rc::new(Aws::start(options)), file)
    }

    fn name(&self) -> &str {
        self.settings["eks"].get("clusterName").unwrap_or(&self.settings["name"]).as_str().unwrap()
    }

    fn region(&self) -> &str {
        self.settings["eks"]["region"].as_str().unwrap()
    }

    /// Calls AWS as another client would, and lets the operations that the call starts finish.
    #[track_caller]
    pub(crate) fn call(&self, action: &str, params: Value) -> Value {
        let reply = self.cloud.call(self.region(), action, params).unwrap();
        self.cloud.settle();
        reply
    }

    /// Creates an IAM role that the account's users may assume, and returns its ARN.
    pub(crate) fn create_role(&self, name: &str) -> String {
        let statement = json!({"Effect": "Allow", "Principal": {"AWS": "123456789012"}, "Action": "sts:AssumeRole"});
        let trust = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
        let params = json!({"RoleName": name, "AssumeRolePolicyDocument": trust});
        text(&self.call("iam:CreateRole", params)["Role"]["Arn"])
    }

    /// Replaces the cluster file with the import of the cluster, and returns the standard error.
    #[track_caller]
    pub(crate) fn import_running(&self, flags: &str) -> String {
        let (region, name) = (self.region(), self.name());
        let ran = self.keelyard(&format!("import eks --region {region} --cluster {name} {flags}"));
        let stderr = ran.stderr.clone();
        self.write("keelyard.yaml", ran.ok());
        stderr
    }

    /// The id of the resource that plans call `name`.
    #[track_caller]
    pub(crate) fn id(&self, kind: &str, name: &str) -> String {
        let matches = |item: &Item| {
            let tag = |key: &str| item.tags.get(key).map(String::as_str);
            (&*item.kind, &*item.region) == (kind, self.region())
                && (tag("keelyard-cluster"), tag("keelyard-name"))
                    == (Some(self.name()), Some(name))
        };
        self.cloud.inventory().into_iter().find(matches).unwrap().id
    }

    /// The inventory without the lock's parameter, whose name changes with each apply.
    pub(crate) fn resources(&self) -> Vec<Item> {
        self.cloud.inventory().into_iter().filter(|it| it.kind != "parameter").collect()
    }

    pub(crate) fn cluster(&self) -> Value {
        self.call("eks:DescribeCluster", json!({"name": self.name()}))["cluster"].take()
    }

    pub(crate) fn groups(&self) -> Vec<String> {
        let reply = self.call("eks:ListNodegroups", json!({"clusterName": self.name()}));
        let mut names: Vec<_> = list(&reply["nodegroups"]).iter().map(text).collect();
        names.sort_unstable();
        names
    }

    #[track_caller]
    pub(crate) fn group(&self, name: &str) -> Value {
        let params = json!({"clusterName": self.name(), "nodegroupName": name});
        self.call("eks:DescribeNodegroup", params)["nodegroup"].take()
    }

    /// The data of the launch template version that the node group `group` uses.
    #[track_caller]
    pub(crate) fn template(&self, group: &str) -> Value {
        let used = &self.group(group)["launchTemplate"];
        let params = json!({"LaunchTemplateId": used["id"], "Versions": [used["version"]]});
        let mut reply = self.call("ec2:DescribeLaunchTemplateVersions", params);
        reply["LaunchTemplateVersions"][0]["LaunchTemplateData"].take()
    }

    #[track_caller]
    pub(crate) fn user_data(&self, group: &str) -> String {
        let encoded = self.template(group)["UserData"].as_str().unwrap_or_default().to_owned();
        String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
    }

    /// A security group's ingress rules, each as `ports/protocol from peer`.
    #[track_caller]
    pub(crate) fn ingress_rules(&self, group: &str) -> Vec<String> {
        let reply = self.call("ec2:DescribeSecurityGroups", json!({"GroupIds": [group]}));
        let mut ingress_rules = Vec::new();
        for rule in list(&reply["SecurityGroups"][0]["IpPermissions"]) {
            let ports = format!("{}-{}/{}", rule["FromPort"], rule["ToPort"], rule["IpProtocol"]);
            let peers = [
                ("IpRanges", "CidrIp"),
                ("Ipv6Ranges", "CidrIpv6"),
                ("UserIdGroupPairs", "GroupId"),
            ];
            for (peers, key) in peers {
                let peers = list(&rule[peers]).into_iter();
                ingress_rules
                    .extend(peers.map(|it| format!("{ports} from {}", it[key]).replace('"', "")));
            }
        }
        ingress_rules.sort_unstable();
        ingress_rules
    }
}
