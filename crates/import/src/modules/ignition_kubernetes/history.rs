//! The versions of the module: <https://github.com/getamis/terraform-ignition-kubernetes/releases>. Those
//! after 1.5.0 have a Kubernetes version and a fourth number.

use crate::modules::history::{History, before, since};
use crate::terraform::version::{Version, v};

pub(in crate::modules) const HISTORY: History = History {
    oldest: Version::OLDEST,
    reissues: &[],
    inputs: &[
        (&["enable_eni_prefix"], since(v(1, 4, 8))),
        (&["cloud_config"], before(Version([1, 27, 2, 2]))),
        (&["cloud_provider", "ccm_config"], since(Version([1, 27, 2, 2]))),
        (&["log_level"], since(Version([1, 27, 4, 4]))),
        (&["enable_network_policy"], since(Version([1, 27, 7, 1]))),
    ],
    defaults: &[
        ("enable_eni_prefix", v(1, 4, 8), "false"),
        ("kubernetes_version", v(1, 4, 5), r#""v1.19.3""#),
        ("kubernetes_version", v(1, 4, 12), r#""v1.19.15""#),
        ("kubernetes_version", v(1, 23, 10), r#""v1.19.16""#),
        ("kubernetes_version", v(1, 27, 2), r#""v1.23.10""#),
        ("kubernetes_version", v(1, 27, 4), r#""v1.27.2""#),
        ("kubernetes_version", v(1, 27, 7), r#""v1.27.4""#),
        ("kubernetes_version", v(1, 31, 0), r#""v1.27.7""#),
        ("kubernetes_version", v(1, 31, 1), r#""v1.31.0""#),
    ],
};
