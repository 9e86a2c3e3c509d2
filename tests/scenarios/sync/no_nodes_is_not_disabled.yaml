about: A DaemonSet that has zero desired pods only because there are no nodes is synced.
clusters: [{ name: prod, version: "1.33", kubernetes: { nodes: 0 } }]
policies: [{ id: default, addons: { coredns: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { kube-proxy: { result: updated }, vpc-cni: { result: updated } } }]
      writes: [patch DaemonSet/kube-proxy, patch DaemonSet/aws-node]
