//! The versions of the module: <https://github.com/cloudposse/terraform-aws-eks-node-group/releases>.

use crate::modules::history::{History, before, since};
use crate::terraform::version::{Version, v};

/// This version renamed most inputs, and began to give every node group a launch template.
pub(super) const REWRITE: Version = v(0, 25, 0);

#[rustfmt::skip]
pub(in crate::modules) const HISTORY: History = History {
    oldest: v(0, 11, 0),
    reissues: &[
        (v(1, 0, 0)..v(2, 0, 0), v(0, 20, 0)),
        (v(2, 0, 0)..v(2, 1, 0), REWRITE),
        (v(2, 1, 0)..v(2, 2, 0), v(0, 27, 1)),
        (v(2, 2, 0)..v(2, 3, 0), v(0, 27, 3)),
        (v(2, 3, 0)..v(2, 4, 0), v(0, 28, 0)),
    ],
    inputs: &[
        (&["source_security_group_ids"], before(v(0, 21, 0))),
        (&[
            "disk_size", "ec2_ssh_key", "enable_cluster_autoscaler", "existing_workers_role_policy_arns",
            "existing_workers_role_policy_arns_count", "launch_template_name",
        ], before(REWRITE)),
        (&["worker_role_autoscale_iam_enabled"], v(0, 11, 3)..REWRITE),
        (&["launch_template_disk_encryption_enabled"], v(0, 13, 0)..REWRITE),
        (&["permissions_boundary"], v(0, 14, 0)..REWRITE),
        (&["disk_type", "launch_template_disk_encryption_kms_key_id"], v(0, 15, 2)..REWRITE),
        (&["metadata_http_put_response_hop_limit"], since(v(0, 20, 0))),
        (&["metadata_http_endpoint", "metadata_http_tokens"], v(0, 20, 0)..REWRITE),
        (&["remote_access_enabled", "security_group_rules", "security_groups"], v(0, 21, 0)..REWRITE),
        (&["create_timeout", "update_timeout", "delete_timeout"], v(0, 22, 0)..REWRITE),
        (&["worker_role_cni_iam_enabled"], v(0, 23, 0)..REWRITE),
        (&[
            "associated_security_group_ids", "block_device_mappings", "ec2_ssh_key_name", "enclave_enabled",
            "launch_template_id", "metadata_http_endpoint_enabled", "metadata_http_tokens_required",
            "node_group_terraform_timeouts", "node_role_arn", "node_role_cni_policy_enabled",
            "node_role_permissions_boundary", "node_role_policy_arns", "placement",
            "ssh_access_security_group_ids", "update_config",
        ], since(REWRITE)),
        (&["ebs_optimized"], since(v(0, 27, 2))),
        (&["detailed_monitoring_enabled"], since(v(2, 6, 0))),
        (&["associate_cluster_security_group"], since(v(2, 7, 0))),
        (&["block_device_map", "cpu_options"], since(v(2, 11, 0))),
        (&["force_update_version", "replace_node_group_on_version_update"], since(v(2, 12, 0))),
        (&["immediately_apply_lt_changes", "random_pet_length"], since(v(3, 0, 0))),
        (&["node_repair_enabled"], since(v(3, 2, 0))),
    ],
    defaults: &[
        ("disk_size", REWRITE, "20"),
        ("metadata_http_tokens", REWRITE, r#""optional""#),
        ("remote_access_enabled", v(0, 21, 0), "true"),
        ("remote_access_enabled", REWRITE, "false"),
        ("block_device_mappings", REWRITE, "null"),
        ("block_device_mappings", v(2, 11, 0), r#"[
            {"device_name": "/dev/xvda", "volume_size": 20, "volume_type": "gp2", "encrypted": true}
        ]"#),
        ("ebs_optimized", v(2, 4, 0), "false"),
        ("resources_to_tag", v(2, 6, 1), "[]"),
        ("create_before_destroy", v(3, 0, 0), "false"),
        ("immediately_apply_lt_changes", v(3, 0, 0), "false"),
    ],
};
