about: EKS waits 25 minutes for an unready node. A shorter `timeout` does not fail an update that every ready node runs.
clusters: [{ name: prod, version: "1.33", defaults: managed, kubernetes: { nodes: [{ count: 19 }, { ready: false }] } }]
policies: [{ id: default, addons: { vpc-cni: skip, coredns: skip, kube-proxy: { timeout: 10m } } }]
timing: { clusterUpgrade: 1m }
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod: { outcomes: [{ status: succeeded }], writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18] }
