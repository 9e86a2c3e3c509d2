//! Names and versions of the default add-ons in the sandbox's built-in catalog.

/// Test data for one add-on on a 1.33 cluster.
pub struct AddonFixture {
    pub name: &'static str,
    pub workload: &'static str,
    pub service_account: &'static str,
    pub repository: &'static str,
    /// An offered version below the default for 1.33.
    pub old_version: &'static str,
    /// A version that EKS does not offer, so that an adoption moves to the default for 1.33.
    pub unoffered_version: &'static str,
    /// The defaults for Kubernetes 1.33, 1.34 and 1.35.
    pub default_versions: [&'static str; 3],
}

pub static ADDONS: [AddonFixture; 3] = [
    AddonFixture {
        name: "vpc-cni",
        workload: "DaemonSet/aws-node",
        service_account: "ServiceAccount/aws-node",
        repository: "amazon-k8s-cni",
        old_version: "v1.19.2-eksbuild.1",
        unoffered_version: "v1.19.9-eksbuild.1",
        default_versions: ["v1.20.4-eksbuild.2", "v1.21.1-eksbuild.7", "v1.22.4-eksbuild.3"],
    },
    AddonFixture {
        name: "coredns",
        workload: "Deployment/coredns",
        service_account: "ServiceAccount/coredns",
        repository: "coredns",
        old_version: "v1.11.4-eksbuild.51",
        unoffered_version: "v1.12.0-eksbuild.1",
        default_versions: ["v1.12.1-eksbuild.2", "v1.12.4-eksbuild.18", "v1.13.2-eksbuild.11"],
    },
    AddonFixture {
        name: "kube-proxy",
        workload: "DaemonSet/kube-proxy",
        service_account: "ServiceAccount/kube-proxy",
        repository: "kube-proxy",
        old_version: "v1.32.13-eksbuild.21",
        unoffered_version: "v1.33.5-eksbuild.2",
        default_versions: ["v1.33.10-eksbuild.18", "v1.34.6-eksbuild.18", "v1.35.3-eksbuild.18"],
    },
];

/// A node pool that no node is in. An affinity for it takes a workload off every node.
pub const MISSING_POOL: &str = "missing-pool";

/// A pod label in a managed add-on's initial configuration, which every update must keep.
pub const USER_LABEL: &str = "user-label";

/// `v1.20.4` for `v1.20.4-eksbuild.2`.
pub fn strip_build(version: &str) -> &str {
    version.split('-').next().unwrap_or(version)
}
