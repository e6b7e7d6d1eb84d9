//! Imports of eksctl config files.

use anyhow::Result;
use keelyard_facts::Date;
use serde_json::json;

use super::{Project, assert_contains, assert_fails, read};
use crate::{EksctlFile, Imported, import_eksctl};

const TODAY: Date = Date::new(2026, 1, 1);
const HEAD: &str = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\n\
    metadata: {name: dev, region: us-east-1, version: '1.34'}\n";
const PUBLIC_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIE5nzdwC1uBSyoJzALNdniPsiMJTmyFogWMhfBwJtndK";

impl Project {
    fn import_eksctl(&self, text: &str, environment: &[(&str, &str)]) -> Result<Imported> {
        let home = self.folder.path().display().to_string();
        let environment = &|name: &str| {
            let mut all = environment.iter().copied().chain([("HOME", home.as_str())]);
            all.find(|(it, _)| *it == name).map(|(_, value)| value.to_owned())
        };
        let path = &self.write("cluster.yaml", text);
        let file = EksctlFile { path, variables: &self.arguments.variables, environment };
        import_eksctl(&file, &self.assignments, TODAY, &self.budget())
    }
}

/// A file with one managed node group, `a`, which has `keys`.
pub(super) fn with_group(keys: &str) -> String {
    format!("{HEAD}managedNodeGroups: [{{name: a, {keys}}}]\n")
}

pub(super) fn import(text: &str) -> Imported {
    Project::new().import_eksctl(text, &[]).unwrap()
}

/// The notes, without the last one, which every import has.
pub(super) fn notes(imported: &Imported) -> String {
    imported.notes[..imported.notes.len() - 1].join("\n")
}

#[test]
fn whole_files_however_they_are_saved() {
    for name in ["eksctl-new-vpc", "eksctl-existing-vpc"] {
        let (project, text) = (Project::new(), read(&format!("fixtures/{name}.yaml")));
        let transcript =
            |text: &str| project.transcript(&project.import_eksctl(text, &[]).unwrap());
        let clean = transcript(&text);
        assert_eq!(transcript(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), clean);
        insta::assert_snapshot!(name, clean);
    }
}

#[test]
fn an_unknown_key_is_named_at_any_depth() {
    for name in ["eksctl-new-vpc", "eksctl-existing-vpc"] {
        let text = read(&format!("fixtures/{name}.yaml"));
        let before = import(&text);
        // Each flow map gets one more key in turn, unless a note names that map as a whole.
        for (at, _) in text.match_indices(": {") {
            let line = text[..at].rsplit('\n').next().unwrap_or_default();
            let key = line.trim().split(':').next().unwrap_or_default();
            let is_skipped_policy =
                text[at..].lines().next().is_some_and(|it| it.contains("dev-*"));
            if ["karpenter", "autoModeConfig", "instance"].contains(&key) || is_skipped_policy {
                continue;
            }
            let after = import(&format!("{}: {{surprise: 1, {}", &text[..at], &text[at + 3..]));
            let is_named = |it: &Imported| (it.text.clone() + &notes(it)).contains("surprise");
            assert!(is_named(&after) && !is_named(&before), "{line}");
        }
    }
}

#[test]
fn keys_that_restate_what_keelyard_does_have_no_note() {
    let group = "spot: false, efaEnabled: false, propagateASGTags: true, volumeType: gp3, \
        volumeEncrypted: true, ami: auto, ssh: {allow: false}, securityGroups: {withShared: true}";
    let cluster = "autoModeConfig: {enabled: false}\nfargateProfiles: []\ngitops:\n\
        privateCluster: {enabled: false}\nkubernetesNetworkConfig: {ipFamily: IPv4}\n\
        vpc: {nat: {gateway: Single}}\naddons: [{name: coredns}, {name: vpc-cni}]\n";
    let imported = import(&(with_group(group) + cluster));
    assert_eq!(notes(&imported), "");
    assert_eq!(imported.text, import(&with_group("")).text);
}

#[test]
fn old_spellings_mean_the_same() {
    let old = "allowSSH: true, sshPublicKeyName: ops, securityGroups: [sg-0a], \
        preBootstrapCommand: [date], iam: {withAddonsPolicies: {ebsCSI: true}}";
    let new = "ssh: {allow: true, publicKeyName: ops}, securityGroups: {attachIDs: [sg-0a]}, \
        preBootstrapCommands: [date], iam: {withAddonPolicies: {ebs: true}}";
    let old =
        with_group(old) + "vpc: {natGateway: HighlyAvailable, publicAccessCidrs: [1.2.3.4/32]}";
    let new =
        with_group(new) + "vpc: {nat: {gateway: HighlyAvailable}, publicAccessCIDRs: [1.2.3.4/32]}";
    let (old, new) = (import(&old.replace("v1alpha5", "v1alpha3")).json(), import(&new).json());
    assert_eq!(old["eks"]["nat"], "per-zone");
    assert_eq!(old["pools"]["a"]["eks"]["ssh"]["key"], "ops");
    let policies = |file: &serde_json::Value| {
        let mut all = file["eks"]["nodeRole"]["policies"].as_array().unwrap().clone();
        all.sort_by_key(ToString::to_string);
        all
    };
    assert_eq!(policies(&old), policies(&new));
    assert_eq!((&old["pools"], &old["api"]), (&new["pools"], &new["api"]));
}

#[test]
fn variables_come_from_flags_the_environment_and_defaults() {
    let text = with_group(
        "instanceType: ${TYPE:-m6i.large}, minSize: $COUNT, maxSize: 9, spot: ${SPOT}, \
         availabilityZones: [${REGION}a], labels: {${KEY}: {{ team }}}, tags: {note: ${ODD}}",
    ) + "availabilityZones: ${ZONES}";
    let environment = [
        ("COUNT", "1"),
        ("SPOT", "true"),
        ("REGION", "us-east-1"),
        ("KEY", "owner"),
        ("ODD", "a: b"),
        ("ZONES", "[us-east-1a, us-east-1c]"),
    ];
    let project = Project::new().var(&["COUNT=3", "team=shop", "KEY=owner", "TYPO=1"]);
    let imported = project.import_eksctl(&text, &environment).unwrap();
    let file = imported.json();
    let pool = &file["pools"]["a"];
    assert_eq!(file["eks"]["zones"], json!(["us-east-1a", "us-east-1c"]));
    assert_eq!(pool["size"], json!({"min": 3, "max": 9}));
    assert_eq!([&pool["machine"], &pool["capacity"]], ["m6i.large", "spot"]);
    assert_eq!([&pool["zones"][0], &pool["labels"]["owner"]], ["us-east-1a", "shop"]);
    assert_eq!(pool["eks"]["tags"]["note"], "a: b");
    assert_contains(&notes(&imported), "does not use the variable `TYPO`");
}

#[test]
fn an_unset_variable_is_missing_and_opens_nothing() {
    let group = "instanceType: ${TYPE}, privateNetworking: $PRIVATE, desiredCapacity: ${EMPTY}, \
        ssh: {allow: $SSH, publicKeyName: ops}";
    let text = with_group(group) + "vpc: {publicAccessCIDRs: [$OFFICE]}";
    let imported = Project::new().import_eksctl(&text, &[("EMPTY", "")]).unwrap();
    for (path, name) in [
        ("pools.a.machine", "TYPE"),
        ("pools.a.public", "PRIVATE"),
        ("pools.a.size", "EMPTY"),
        ("api.allow", "OFFICE"),
    ] {
        assert_contains(imported.reason_for(path), &format!("`{name}` is not set"));
    }
    assert_eq!(imported.json()["pools"]["a"]["eks"]["ssh"], json!({"key": "ops"}));
    assert_contains(&notes(&imported), "ssh.allow` is not imported: the variable `SSH`");
}

#[test]
fn a_script_keeps_the_variables_of_its_shell() {
    let text = with_group(
        "labels: {a: $STAGE}, preBootstrapCommands: ['N=1; echo $N ${USER} $STAGE $GIVEN']",
    );
    let environment = [("N", "2"), ("USER", "ann"), ("STAGE", "test")];
    let imported = Project::new().var(&["GIVEN=yes"]).import_eksctl(&text, &environment).unwrap();
    assert_eq!(imported.json()["pools"]["a"]["eks"]["beforeJoin"], "N=1; echo $N ${USER} test yes");
    assert_contains(&notes(&imported), "leaves `USER` to the node's shell");
}

#[test]
fn secrets_stay_out_of_the_output() {
    let (password, token) = ("tiger-lily-77", "ghp_4fT9qLx2Zr8VbN1mKc7HsW3yUe6PdA0jGoXi");
    let key = "arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab";
    let group = "tags: {a: $DB_PASSWORD, b: $PAT}, preBootstrapCommands: [login $DB_PASSWORD], \
        securityGroups: {attachIDs: [$GROUP]}, ssh: {publicKeyPath: private.pem}";
    let text = with_group(group)
        + "secretsEncryption: {keyARN: $KMS_KEY}\n\
           addons: [{name: adot, configurationValues: '{\"password\": \"written-in-file-9\"}'}]";
    let project = Project::new();
    project.write("private.pem", "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1r\n");
    let environment = [
        ("DB_PASSWORD", password),
        ("PAT", token),
        ("KMS_KEY", key),
        ("GROUP", "sg-0123456789abcdef0"),
    ];
    let imported = project.import_eksctl(&text, &environment).unwrap();
    let transcript = project.transcript(&imported);
    for secret in [password, token, "b3BlbnNzaC1r", "written-in-file-9"] {
        assert!(!transcript.contains(secret), "{transcript}");
    }
    assert_contains(imported.reason_for("pools.a.eks.tags.a"), "may hold a secret");
    assert_contains(&transcript, key);
    assert_contains(&transcript, "sg-0123456789abcdef0");
}

#[test]
fn the_default_public_key_is_read_from_the_home_directory() {
    let (project, text) =
        (Project::new(), with_group("privateNetworking: true, ssh: {allow: true}"));
    let imported = project.import_eksctl(&text, &[]).unwrap();
    assert_contains(imported.reason_for("pools.a.eks.ssh.publicKey"), "~/.ssh/id_rsa.pub");
    project.write(".ssh/id_rsa.pub", format!("{PUBLIC_KEY} ann@laptop\r\n"));
    assert_eq!(
        project.import_eksctl(&text, &[]).unwrap().json()["pools"]["a"]["eks"]["ssh"],
        json!({"publicKey": PUBLIC_KEY, "from": ["192.168.0.0/16"]})
    );
}

#[test]
fn a_retired_version_is_kept_until_it_is_moved() {
    let text = with_group("amiFamily: AmazonLinux2, releaseVersion: 1.21.5-20220123");
    let text = text.replace("1.34", "1.21");
    let kept = import(&text);
    assert_eq!(kept.json()["kubernetes"], "1.21");
    assert_eq!(kept.json()["pools"]["a"]["eks"]["os"], "al2");
    assert_contains(&notes(&kept), "--set kubernetes=");

    let moved = Project::new().set(&["kubernetes=1.34"]).import_eksctl(&text, &[]).unwrap();
    assert_eq!(moved.text, import(&with_group("")).text);
    assert_contains(&notes(&moved), "gets AL2023");
    assert_contains(&notes(&moved), "releaseVersion` is not imported");
}

#[test]
fn what_check_would_refuse_is_missing() {
    let long = "a-name-that-eksctl-takes-but-keelyard-does-not";
    let text = with_group("iam: {instanceRoleARN: 'arn:aws:iam::<account>:role/a'}");
    assert_contains(import(&text).reason_for("eks.nodeRole.arn"), "account ID");
    let imported = import(&with_group("").replace("name: a", &format!("name: {long}")));
    assert!(imported.missing.is_empty() && !notes(&imported).contains("will refuse"));
    let imported = import(&with_group("amiFamily: Ubuntu2204"));
    assert_contains(imported.reason_for("pools.a.eks.os"), "Ubuntu2204");
}

#[test]
fn other_documents_are_named_and_bad_input_is_refused() {
    let imported = import(&format!("kind: ConfigMap\n---\n{HEAD}---\n{HEAD}"));
    assert_eq!(notes(&imported).matches("this document is not imported").count(), 2);
    let project = Project::new();
    assert_fails(
        project.import_eksctl("kind: Deployment", &[]),
        "has no eksctl `kind: ClusterConfig`",
    );
    assert_fails(project.import_eksctl(&format!("{HEAD}vpc: [a"), &[]), "line 4: not valid YAML");
    assert_fails(project.var(&["NAME"]).import_eksctl(HEAD, &[]), "--var takes");
}

/// The file that `text` gives, which `check` accepts.
#[track_caller]
fn valid(text: &str) -> serde_json::Value {
    let imported = import(text);
    assert!(imported.missing.is_empty(), "{}", imported.text);
    assert!(!notes(&imported).contains("will refuse"), "{}", notes(&imported));
    imported.json()
}

#[test]
fn a_cluster_keeps_its_name_in_eks() {
    let file = valid(&HEAD.replace("dev", "Dev_Cluster"));
    assert_eq!([&file["name"], &file["eks"]["clusterName"]], ["dev-cluster", "Dev_Cluster"]);
    assert_eq!(valid(HEAD)["eks"].get("clusterName"), None);
}

#[test]
fn the_control_plane_gets_the_subnets_that_eksctl_gives_it() {
    let subnets = |keys: &str| {
        let file = valid(&format!("{HEAD}vpc: {{id: vpc-0a, {keys}}}"));
        file["eks"]["vpc"]["controlPlaneSubnets"].clone()
    };
    let one_each = "subnets: {private: {a: {id: subnet-0a}}, public: {b: {id: subnet-0b}}}";
    assert_eq!(subnets(one_each), json!(["subnet-0b", "subnet-0a"]));
    let listed = format!("{one_each}, controlPlaneSubnetIDs: [subnet-0c, subnet-0d]");
    assert_eq!(subnets(&listed), json!(["subnet-0c", "subnet-0d"]));
    let two_private = one_each.replace("{a:", "{c: {id: subnet-0c}, a:");
    assert_eq!(subnets(&format!("{two_private}, controlPlaneOnPrivateSubnets: true")), json!(null));
    let imported = import(&format!("{HEAD}vpc: {{id: vpc-0a}}"));
    assert_contains(imported.reason_for("eks.vpc.controlPlaneSubnets"), "two zones");
}

#[test]
fn logs_never_expire_unless_the_file_says_so() {
    let logging = |keys: &str| format!("{HEAD}cloudWatch: {{clusterLogging: {{{keys}}}}}");
    assert_eq!(valid(&logging("enableTypes: ['*']"))["eks"]["logRetention"], 0);
    let weekly = valid(&logging("enableTypes: [api], logRetentionInDays: 7"));
    assert_eq!(weekly["eks"]["logRetention"], 7);
    assert_contains(&notes(&import(&logging("logRetentionInDays: 7"))), "turns on no logs");
}

#[test]
fn a_plugin_gets_its_permissions_as_it_does_from_eksctl() {
    let addons = |group: &str, cluster: &str| {
        let listed = "addons: [{name: aws-ebs-csi-driver}, \
            {name: vpc-cni, configurationValues: 'enableNetworkPolicy: \"true\"'}]\n";
        let addons = &valid(&(with_group(group) + listed + cluster))["addons"];
        [addons["vpc-cni"].clone(), addons["ebs-csi"].clone()]
    };
    let (values, irsa) = (json!({"enableNetworkPolicy": "true"}), json!({"identity": "irsa"}));
    let with_policy = "iam: {withAddonPolicies: {ebs: true}}";
    assert_eq!(
        addons(with_policy, ""),
        [
            json!({"values": values, "useNodeRole": true}),
            json!({"useNodeRole": true, "storageClass": false})
        ]
    );
    assert_eq!(addons("", "")[1], json!({"storageClass": false}));
    assert_eq!(
        addons(with_policy, "iam: {withOIDC: true}"),
        [json!({"values": values, "role": irsa}), json!({"storageClass": false, "role": irsa})]
    );
    let automatic = "addonsConfig: {autoApplyPodIdentityAssociations: true}\niam: {withOIDC: true}";
    assert_eq!(
        addons(with_policy, automatic),
        [json!({"values": values}), json!({"storageClass": false})]
    );
    assert_eq!(valid(&(with_group("") + automatic))["addons"]["vpc-cni"], json!({}));
}

#[test]
fn an_eks_addon_with_the_name_of_a_chart_stays_an_eks_addon() {
    let listed = "addons: [{name: metrics-server, version: v0.7.2-eksbuild.1, \
        configurationValues: 'replicas: 1'}]";
    let addon = json!({
        "addonName": "metrics-server", "version": "v0.7.2-eksbuild.1", "values": {"replicas": 1}
    });
    assert_eq!(valid(&(with_group("") + listed))["addons"], json!({"eks-metrics-server": addon}));
}

#[test]
fn an_access_entry_grants_only_its_policy_and_an_administrator_is_listed_once() {
    let [ann, bob] = ["ann", "bob"].map(|it| format!("arn:aws:iam::123456789012:user/{it}"));
    let entry = |arn: &str, policy: &str| {
        format!(
            "{{principalARN: '{arn}', accessPolicies: [{{accessScope: {{type: cluster}}, \
             policyARN: 'arn:aws:eks::aws:cluster-access-policy/AmazonEKS{policy}Policy'}}]}}"
        )
    };
    let file = valid(&format!(
        "{HEAD}iamIdentityMappings: [{{arn: '{ann}', groups: ['system:masters']}}, \
         {{arn: '{bob}', groups: ['system:masters']}}]\naccessConfig: {{accessEntries: [{}, {}]}}",
        entry(&ann, "ClusterAdmin"),
        entry(&bob, "View"),
    ));
    assert_eq!(file["eks"]["admins"], json!([ann, bob]));
    let view = json!({"principals": [bob], "level": "view", "rbac": false});
    assert_eq!(file["access"], json!({"bob-view": view}));
}

#[test]
fn the_autoscaler_gets_a_pool_if_all_have_taints() {
    let text = format!(
        "{HEAD}nodeGroups:\n\
         - {{name: idle, minSize: 0, maxSize: 2, taints: {{a: NoSchedule}}}}\n\
         - {{name: busy, taints: {{b: NoSchedule}}, iam: {{withAddonPolicies: {{autoScaler: true}}}}}}"
    );
    assert_eq!(valid(&text)["addons"]["cluster-autoscaler"], json!({"pool": "busy"}));
    let untainted = text.replace("taints: {b: NoSchedule}, ", "");
    assert_eq!(valid(&untainted)["addons"]["cluster-autoscaler"], json!({}));
}

#[test]
fn the_id_of_a_kms_key_needs_the_account() {
    let id = "1234abcd-12ab-34cd-56ef-1234567890ab";
    let text = with_group(&format!("volumeEncrypted: true, volumeKmsKeyID: {id}"));
    let path = "pools.a.eks.blockDevices./dev/xvda.kmsKey";
    assert_contains(import(&text).reason_for(path), "`eks.account`");
    let project = Project::new().set(&["eks.account=012345678901"]);
    let file = project.import_eksctl(&text, &[]).unwrap().json();
    assert_eq!(
        file["pools"]["a"]["eks"]["blockDevices"]["/dev/xvda"]["kmsKey"],
        format!("arn:aws:kms:us-east-1:012345678901:key/{id}")
    );
}

#[test]
fn an_ami_of_another_version_has_a_note() {
    let text = with_group("ami: ami-0a, amiFamily: AmazonLinux2023");
    assert_eq!(notes(&import(&text)), "");
    let moved = Project::new().set(&["kubernetes=1.33"]).import_eksctl(&text, &[]).unwrap();
    assert_contains(&notes(&moved), "ami` is kept");
}
