//! The closed sets and the limits of AWS's APIs.

use crate::eks::{EKS, NODES, POOL, TOP};
use crate::support::assert_severities;

#[test]
fn volumes() {
    let file = NODES.replace('$', "blockDevices: {/dev/xvdb: {$}}");
    assert_severities(
        &file,
        "ebs-volume-limit",
        &[
            "size: 65537",
            "type: gp2, size: 16385",
            "type: standard, size: 1025",
            "type: io1, iops: 100, size: 3",
        ],
        &[],
        &["size: 65536", "type: sc1, size: 125", "type: st1, snapshot: snap-1"],
    );
    assert_severities(
        &file,
        "ebs-iops-type",
        &[
            "type: io1, iops: 1001",
            "type: io1, size: 9999, iops: 64001",
            "type: io2, iops: 99",
            "type: io2a",
            "iops: 10001",
        ],
        &[],
        &[
            "type: io1, iops: 1000",
            "type: io2, iops: 20000",
            "type: gp3a, iops: 1000",
            "size: 1, iops: 3000",
        ],
    );
    assert_severities(
        &file,
        "unknown-disk-type",
        &["type: GP3", "type: pd-ssd", "type: ssd"],
        &["type: io3"],
        &[],
    );
    assert_severities(
        &file,
        "invalid-value",
        &["virtualName: scratch"],
        &[],
        &["virtualName: ephemeral1"],
    );
    let file = NODES.replace('$', "blockDevices: {'$': {}}");
    assert_severities(
        &file,
        "invalid-value",
        &["data", "/dev/sd", "/dev/vdb"],
        &[],
        &["xvdh", "/dev/sdf", "/dev/xvdba"],
    );
    assert_severities(
        POOL,
        "ebs-volume-limit",
        &["disk: {size: 70000}", "disk: {type: st1, size: 500}"],
        &[],
        &["disk: {type: st1, size: 500}, eks: {os: bottlerocket}"],
    );
}

#[test]
fn ami_types() {
    let file = NODES.replace('$', "amiType: $");
    assert_severities(
        &file,
        "unknown-ami-type",
        &["AL2023_X86_64_STANDARD", "BOTTLEROCKET", "AL2_x86_64_NVIDIA"],
        &["BOTTLEROCKET_x86_64_NEURON"],
        &["BOTTLEROCKET_x86_64_FIPS"],
    );
}

#[test]
fn placement_and_processors() {
    let file = NODES.replace('$', "placement: {$}");
    assert_severities(
        &file,
        "unsupported-setting",
        &["zone: us-east-1a", "hostId: h-1", "affinity: host", "spreadDomain: a"],
        &[],
        &[],
    );
    assert_severities(
        &file,
        "launch-option",
        &["partition: 1", "group: a, partition: 8", "tenancy: host"],
        &[],
        &[
            "group: a, partition: 7",
            "hostResourceGroup: 'arn:aws:resource-groups:us-east-1:123456789012:group/a'",
            "tenancy: host, hostResourceGroup: 'arn:aws:resource-groups:us-east-1:123456789012:group/a'",
        ],
    );
    assert_severities(
        &file,
        "conflicting-settings",
        &[
            "tenancy: dedicated, hostResourceGroup: 'arn:aws:resource-groups:us-east-1:123456789012:group/a'",
            "group: a, hostResourceGroup: 'arn:aws:resource-groups:us-east-1:123456789012:group/a'",
        ],
        &[],
        &[],
    );
    assert_severities(
        POOL,
        "launch-option",
        &[
            "eks: {cpu: {threadsPerCore: 1}}",
            "machine: m7g.large, eks: {cpu: {cores: 1, threadsPerCore: 2}}",
            "machine: [m6i.xlarge, m6i.large], eks: {enclave: true}",
        ],
        &[],
        &["machine: m6i.xlarge, eks: {enclave: true, cpu: {cores: 2, threadsPerCore: 1}}"],
    );
    assert_severities(
        NODES,
        "invalid-value",
        &["ssh: {key: ''}", "launchTemplate: {id: lt-1, version: 0}"],
        &[],
        &["launchTemplate: {id: lt-1, version: 1}"],
    );
}

#[test]
fn principals() {
    let file = EKS.replace('$', "admins: ['arn:aws:$']");
    assert_severities(
        &file,
        "invalid-principal",
        &[
            "iam::123456789012:group/a",
            "iam::123456789012:instance-profile/a",
            "iam::123456789012:role/aws-service-role/a/b",
            "iam::123456789012:role/AWSServiceRoleForSupport",
            "iam::123456789012:role/sso/AWSReservedSSO_A_1",
            "sts::123456789012:federated-user/a",
        ],
        &[],
        &[
            "iam::123456789012:root",
            "iam::123456789012:user/a@b.example",
            "iam::123456789012:role/team/a",
            "iam::123456789012:role/aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_A_1",
        ],
    );
    assert_severities(
        &file,
        "invalid-value",
        &[
            "iam::*:role/a",
            "iam::123456789012:role/*",
            "iam::123456789012:role/",
            "iam::123456789012:rooted",
            "iam::12345678901:role/a",
            "iam::aws:role/a",
            "iam:us-east-1:123456789012:role/a",
            "iam::123456789012:role/<name>",
        ],
        &[],
        &[],
    );
    assert_severities(
        EKS,
        "invalid-value",
        &[
            "kmsKey: 'arn:aws:kms:eu-west-1:123456789012:key/a'",
            "assumeRole: {arn: 'arn:aws:iam::123456789012:role/a', externalId: a b}",
        ],
        &[],
        &["nodeRole: {policies: ['arn:aws:iam::aws:policy/service-role/A']}"],
    );
    let file =
        EKS.replace('$', "account: '$', nodeRole: {arn: 'arn:aws:iam::123456789012:role/a'}");
    assert_severities(&file, "invalid-principal", &["210987654321"], &[], &["123456789012"]);
}

#[test]
fn each_partition_has_its_own_arns() {
    for (region, partition) in [
        ("cn-north-1", "aws-cn"),
        ("eusc-de-east-1", "aws-eusc"),
        ("us-gov-west-1", "aws-us-gov"),
        ("us-iso-east-1", "aws-iso"),
        ("us-isob-east-1", "aws-iso-b"),
        ("eu-isoe-west-1", "aws-iso-e"),
        ("us-isof-south-1", "aws-iso-f"),
    ] {
        let file = EKS.replace("us-east-1", region);
        let file = file.replace('$', "admins: ['arn:$:iam::123456789012:role/a']");
        assert_severities(&file, "invalid-value", &["aws"], &[], &[partition]);
    }
}

#[test]
fn api_ranges() {
    let file = TOP.replace('$', "api: {$}");
    assert_severities(
        &file,
        "reserved-api-range",
        &[
            "allow: [192.0.2.7/32]",
            "allow: {a: 127.0.0.1/32}",
            "allow: [1.2.3.4/32, 198.19.0.0/16]",
        ],
        &[],
        &[
            "allow: [0.0.0.0/0]",
            "allow: [1.2.3.4/32, 10.0.0.0/8, 100.64.0.0/10]",
            "public: false, allow: [198.18.0.0/15]",
        ],
    );
    let many = |count| {
        let ranges: Vec<_> = (0..count).map(|it| format!("1.2.3.{it}/32")).collect();
        format!("allow: [{}]", ranges.join(", "))
    };
    assert_severities(&file, "invalid-value", &[&many(41)], &[], &[&many(40)]);
}

#[test]
fn the_key_of_an_addon_is_free_if_it_has_an_addon_name() {
    let file = TOP.replace('$', "addons: {ours: {addonName: $}}");
    assert_severities(&file, "unknown-addon", &["karpentr"], &[], &["metrics-server"]);
}

#[test]
fn addon_names() {
    let file = TOP.replace('$', "addons: {$: {}}");
    assert_severities(
        &file,
        "unknown-addon",
        &[
            "argocd",
            "karpentr",
            "prometheus",
            "external-dsn",
            "pod-identity-agent",
            "aws_efs_csi_driver",
            "autoscaler",
        ],
        &["aws-backup-agent", "acme_agent"],
        &["adot", "external-dns", "kubecost_kubecost"],
    );
}

#[test]
fn the_autoscaler_keeps_its_tag() {
    let file = TOP.replace('$', "api: {public: true}, addons: {cluster-autoscaler: {}}, tags: {k8s.io/cluster-autoscaler/dev: $}");
    assert_severities(&file, "reserved-tag", &["'true'"], &[], &["owned"]);
}

#[test]
fn public_keys() {
    const ED25519: &str =
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIE5nzdwC1uBSyoJzALNdniPsiMJTmyFogWMhfBwJtndK";
    const RSA: &str = "ssh-rsa \
        AAAAB3NzaC1yc2EAAAADAQABAAAAgQDURQji4kgKGrxLU7D1Nx7yKTs48u1d7R5ZEqppeDaRiHBKVDvC\
        vHf1DwuN4u6wX9bNOxXt3kXNQIEQtL9JVOq9Jdj1fd1dQ+GmnR+i08l9OwvEDjTXCJG+1Ni042Mta83b\
        TrT1bwF6BfKI5OLIBQ7iQv4HV2VrdAi+Egq1jlSmXw==";
    let file = NODES.replace('$', "ssh: {publicKey: \"$\"}");
    let (two, mislabelled) = (format!("{RSA}\\n{ED25519}"), ED25519.replace("ed25519", "rsa"));
    assert_severities(
        &file,
        "invalid-value",
        &[
            "~/.ssh/id_rsa.pub",
            "ecdsa-sha2-nistp256 AAAA",
            &RSA[..96],
            &two,
            &mislabelled,
            "ssh-rsa",
        ],
        &[],
        &[ED25519, &format!(" {RSA}  Ann Lee\\r\\n")],
    );
    let file = NODES.replace('$', "os: windows-2022-core, ssh: {publicKey: $}");
    let file =
        file.replace("pools:", "silence: [windows-ipam], pools: ").replace("{a:", "{b: {}, a:");
    assert_severities(&file, "launch-option", &[ED25519], &[], &[RSA]);
    let file = NODES.replace('$', &format!("ssh: {{publicKey: {RSA}, $}}"));
    assert_severities(&file, "conflicting-settings", &["key: ops"], &[], &["from: [10.0.0.0/8]"]);
}

#[test]
fn without_nat_every_pool_is_public() {
    let file = POOL.replace("us-east-1", "us-east-1, nat: none");
    let private = ["size: 1", "public: false"];
    assert_severities(&file, "conflicting-settings", &private, &[], &["public: true"]);
}
