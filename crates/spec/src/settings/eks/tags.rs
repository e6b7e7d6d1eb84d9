//! Which AWS tags a cluster file may have, and where those that controllers read would do harm.

/// Whether IAM, the strictest of the services that get the tags, accepts the characters of `text`.
pub fn is_tag_text(text: &str) -> bool {
    text.chars().all(|it| it.is_alphanumeric() || " _.:/=+-@".contains(it))
}

/// A kind of resource that controllers select by its tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagHolder {
    PublicSubnet,
    PrivateSubnet,
    SecurityGroup,
    /// A node group, and all that is launched from it.
    Pool,
}

impl TagHolder {
    /// Whether a tag from the cluster file goes on such a resource.
    pub fn takes(self, key: &str) -> bool {
        let matches = |pattern: &&str| match pattern.strip_suffix('*') {
            Some(prefix) => key.starts_with(prefix),
            None => key == *pattern,
        };
        !self.harmful_tags().iter().any(matches)
    }

    fn harmful_tags(self) -> &'static [&'static str] {
        match self {
            // These would put internal load balancers, pods and Karpenter's nodes in the subnet.
            Self::PublicSubnet => &[
                "kubernetes.io/role/internal-elb",
                "kubernetes.io/role/cni",
                "karpenter.sh/discovery",
            ],
            // An internet-facing load balancer cannot be reached in a private subnet.
            Self::PrivateSubnet => &["kubernetes.io/role/elb"],
            Self::SecurityGroup => &[
                // Load balancer controllers need exactly one group with the cluster's tag on a
                // node, and EKS tags the cluster security group.
                "kubernetes.io/cluster/*",
                "KubernetesCluster",
                // The AWS Load Balancer Controller would change or delete the group as its own.
                "elbv2.k8s.aws/*",
                "ingress.k8s.aws/*",
                "service.k8s.aws/*",
                // Karpenter would open one pool's ports on all of its nodes.
                "karpenter.sh/discovery",
            ],
            // Karpenter terminates an instance that has its tags but no NodeClaim.
            Self::Pool => &[
                "karpenter.sh/nodepool",
                "karpenter.sh/nodeclaim",
                "karpenter.sh/managed-by",
                "karpenter.sh/provisioner-name",
                "karpenter.k8s.aws/*",
            ],
        }
    }
}
