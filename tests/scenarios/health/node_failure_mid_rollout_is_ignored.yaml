about: A node that the rollout has not reached stops. The version runs on every other node, so it is not rolled back.
clusters:
  - { name: prod, version: "1.34", kubernetes: { nodes: 30, selfManaged: { kube-proxy: v1.33.10-minimal-eksbuild.18 } } }
policies: [{ id: default, addons: { vpc-cni: skip, coredns: skip } }]
events: [trigger: {}, { at: 30s, kubernetes: { stopNodes: [30] } }]
expect:
  clusters:
    prod: { outcomes: [{ status: succeeded, addons: { kube-proxy: { result: updated } } }], writes: [patch DaemonSet/kube-proxy] }
