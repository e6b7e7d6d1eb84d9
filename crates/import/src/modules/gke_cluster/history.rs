//! The versions of the module: <https://github.com/airasia/terraform-google-gke_cluster/releases>.

use crate::modules::history::{History, before, since};
use crate::terraform::version::v;

pub(in crate::modules) const HISTORY: History = History {
    oldest: v(2, 9, 0),
    reissues: &[],
    inputs: &[
        (&["maintenance_window"], since(v(2, 13, 1))),
        (&["enable_shielded_nodes"], since(v(2, 14, 0))),
        (&["gke_master_version"], before(v(2, 17, 0))),
        (&["min_master_version"], since(v(2, 17, 0))),
        (&["default_max_pods_per_node"], since(v(2, 18, 0))),
        (&["enable_addon_dns_cache_config"], since(v(2, 19, 0))),
        (&["location_policy"], since(v(2, 26, 0))),
        (&["enable_workload_identity"], since(v(2, 28, 0))),
    ],
    defaults: &[
        ("enable_shielded_nodes", v(2, 14, 0), "null"),
        ("enable_shielded_nodes", v(2, 17, 0), "false"),
        ("default_max_pods_per_node", v(2, 18, 0), "110"),
        ("enable_addon_dns_cache_config", v(2, 19, 0), "false"),
        ("sa_name", v(2, 22, 1), r#""gke""#),
    ],
};
