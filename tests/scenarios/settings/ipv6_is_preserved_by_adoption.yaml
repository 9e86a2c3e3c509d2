about: The IPv6 settings are not configuration keys; EKS derives them from the cluster. An adoption succeeds and preserves them.
clusters: [{ name: prod, version: "1.33", kubernetes: { ipv6: true } }]
policies: [{ id: default, addons: { vpc-cni: &adopt { selfManaged: adopt }, kube-proxy: *adopt, coredns: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { vpc-cni: { result: updated, to: v1.21.1-eksbuild.7 }, kube-proxy: { result: updated } } }]
      objects:
        DaemonSet/aws-node:
          spec: { template: { spec: { containers: [env: [{ name: ENABLE_IPv6, value: "true" }, { name: ENABLE_PREFIX_DELEGATION, value: "true" }]] } } }
