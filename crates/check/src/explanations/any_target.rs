//! The explanations of the rules that apply to every target.

explanations! {
    ALL_POOLS_TAINTED:
        "Cluster DNS and the add-ons cannot start unless at least one node is untainted, or has \
         only taints that their pods tolerate.",
        "Leave one pool untainted with at least one node, or set the add-on's `pool`.";
    CIDR_OVERLAP:
        "When two networks use the same addresses, one of them is unreachable.",
        "Use separate CIDR ranges for nodes, pods, Services and the networks that the cluster \
         talks to.";
    CONFLICTING_SETTINGS:
        "Two settings contradict each other, so one of them would be ignored.",
        "Remove one of the two settings.";
    DUPLICATE_TAINT:
        "A node can have only one taint with a given key and effect.",
        "Remove one of the two taints.";
    INVALID_FLAG:
        "keelyard cannot pass this command-line flag to the component or bootstrap script. Its \
         name or its value is malformed, or keelyard already passes the same flag to the bootstrap \
         script.",
        "Write the name without leading dashes, and the value on one line. Remove a flag that \
         keelyard already passes.";
    INVALID_LABEL:
        "Kubernetes or the cloud would refuse the label.",
        "Use up to 63 letters, digits, `-`, `_` and `.`.";
    INVALID_SECRET:
        "Kubernetes would refuse the Secret's name or one of its keys.",
        "Use lower-case letters, digits, `-` and `.` in the name. A key may also have capitals \
         and `_`.";
    INVALID_TAG:
        "The cloud would refuse the tag.",
        "Use the format that the message gives.";
    INVALID_TAINT:
        "Kubernetes or the cloud would refuse the taint.",
        "Write its key and its value in the same format as a label's.";
    MIN_ABOVE_DESIRED:
        "A pool's `initial` size must lie between its `min` and its `max`. Once the pool is \
         running, keelyard keeps its size within those bounds. EKS also refuses a node group \
         whose `max` is 0.",
        "Keep `min` <= `initial` <= `max`. On EKS, set `max` to at least 1.";
    NAME_TOO_LONG:
        "Nodes are named after their pool, and a host name can have only 63 characters.",
        "Shorten the pool's name.";
    NETWORK_POLICY_NOT_ENFORCED:
        "The API server accepts a NetworkPolicy even if the cluster's CNI plugin does not enforce \
         it. The traffic that the policy should block is then allowed, and nothing reports that.",
        "On EKS, give `addons.vpc-cni` the value `enableNetworkPolicy: \"true\"`. On GKE, set \
         `gke.dataplaneV2`. On `ignition`, use `cni: cilium`, or set \
         `amazonVpc.networkPolicy`. A local cluster enforces no NetworkPolicy. If you install an \
         enforcer in some other way, silence this rule.";
    NO_AUTOSCALER:
        "No autoscaler adds nodes to the pool, so its `max` has no effect.",
        "On EKS, add `cluster-autoscaler` to `addons`. Otherwise, give the pool a fixed size.";
    NO_ROOM_TO_REPLACE:
        "While a pool is replaced, its old and new nodes run at the same time, so it needs twice \
         as many IP addresses.",
        "Enlarge the CIDR range that the message names, or set the pool's `rollout.order` to \
         `delete-first`.";
    NODE_RANGE_TOO_SMALL:
        "A node that gets no IP address cannot join the cluster. On EKS, pods get their IP \
         addresses from the same CIDR range as the nodes, and cannot start without one.",
        "Use a larger `network.nodes`, or smaller pools.";
    POD_RANGE_TOO_SMALL:
        "Each node is allocated its own CIDR block from the cluster's pod range, so the size of \
         the pod range limits the number of nodes.",
        "Use a larger pod range, or a lower `maxPods`.";
    PREFLIGHT:
        "`check --online` could not look something up in the cloud, or could not make a plan.",
        "Fix the cause that the message gives.";
    PRIVATE_API_UNREACHABLE:
        "keelyard applies namespaces, manifests and charts through the Kubernetes API, but only \
         the cluster's own network can reach that API.",
        "Add the public CIDR range from which you run keelyard to `api.allow`, or run keelyard \
         from inside that network.";
    PRIVATE_NODES_NO_NAT:
        "Private nodes in an existing network need a route to the internet to pull images. This \
         rule queries the cloud.",
        "Add a NAT gateway, or mirror every image in a registry that the nodes can reach.";
    RANGE_SIZE:
        "The target does not accept a CIDR range of this size.",
        "Use a prefix length within the limits that the message gives.";
    REMOVED_FLAG:
        "A Kubernetes component exits if it is given a flag that its version does not have.",
        "Remove the flag, or correct its spelling.";
    REMOVED_KUBELET_FLAG:
        "The kubelet exits if it is given a flag that its version does not have, so the node \
         never joins.",
        "Remove the flag, or correct its spelling.";
    REMOVED_OR_LOCKED_GATE:
        "A Kubernetes component exits if it is given a feature gate that has been removed, or \
         that is locked to the other value.",
        "Remove the feature gate.";
    RESERVED_KUBELET_SETTING:
        "keelyard sets this kubelet flag or field itself, or derives it from another setting.",
        "Remove it, or use the setting that the message names.";
    RESERVED_LABEL:
        "This node label is reserved. Either the kubelet refuses to start with it, or it is set \
         automatically by Kubernetes, the cloud or keelyard.",
        "Use a label key of your own.";
    MISINDENTED_KEY:
        "A key that is indented too far becomes one of a chart's values, and Helm ignores values \
         that the chart does not use.",
        "Correct the indentation. If the chart does have such a value, add this rule to \
         `silence`.";
    NODE_PORT_EXPOSED:
        "A `firewall` rule that is open to everyone includes a port of the node itself, such as \
         the kubelet's or SSH. It is an error if a range of ports does so on a `public` pool.",
        "Narrow `ports` or `from`. To open such a port on purpose, list it alone, and add this \
         rule to `silence`.";
    RESERVED_API_RANGE:
        "No caller on the internet has a reserved address, such as those in 203.0.113.0/24 that \
         examples use. EKS refuses such a range in `api.allow`. GKE accepts it, but it admits \
         nobody.",
        "Replace it with your own public IP range.";
    RESERVED_TAG:
        "The cloud, a controller or keelyard sets this tag itself.",
        "Use another tag key.";
    RESERVED_TAINT:
        "Kubernetes adds and removes this taint automatically, according to the node's condition.",
        "Use another taint key.";
    SKIP_MINOR_OR_SKEW:
        "A kubelet may not be newer than the control plane, or more than three minor versions \
         older. You can still raise the cluster's version by several minor versions at once, \
         because keelyard upgrades it one minor version at a time.",
        "Change the pool's `kubernetes` to a version within those limits.";
    TOO_MANY_NODES:
        "A `local` cluster has IP addresses for a limited number of nodes.",
        "Use smaller pools.";
    UNKNOWN_MACHINE:
        "The instance type or machine type is not in keelyard's built-in data, so keelyard cannot \
         run the rules that depend on the type, or estimate what the type costs. `plan` asks the \
         cloud whether the type exists.",
        "Check the spelling.";
    UNKNOWN_POOL:
        "The file has no pool with this name.",
        "Use the name of an entry in `pools`.";
    UNKNOWN_VERSION:
        "This Kubernetes version is newer than any that this release of keelyard knows.",
        "Try it on a test cluster first.";
    UNSUPPORTED_SETTING:
        "This setting would be ignored. Either the file's target does not support it, or it \
         cannot be combined with another setting in the file.",
        "Remove the setting.";
    UNSUPPORTED_VERSION:
        "keelyard cannot configure the components of a Kubernetes version this old.",
        "Use a later version.";
    VERSION_NOT_OFFERED:
        "The cloud does not create clusters of this version, or does not offer it in this release \
         channel. Without `--online`, `check` only warns, because an existing cluster can keep \
         running this version.",
        "Use a supported version.";
}
