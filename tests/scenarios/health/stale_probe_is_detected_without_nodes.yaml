about: EKS keeps the old probes while the node group is at zero. The update is rolled back before a node joins.
clusters:
  - { name: prod, version: "1.35", nodeGroups: { workers: "1.35" }, kubernetes: { nodes: 0, coOwnedFields: stay } }
policies: [{ id: default, addons: { kube-proxy: skip, coredns: skip, vpc-cni: { selfManaged: adopt, version: latest } } }]
events: [trigger: {}, { at: 6h, kubernetes: { nodes: 3 } }, { at: 7h, sweep: {} }]
expect: { clusters: { prod: { objects: { DaemonSet/aws-node: { status: { numberReady: 3 } } } } } }
