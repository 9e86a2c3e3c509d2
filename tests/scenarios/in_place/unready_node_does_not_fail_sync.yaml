about: One node of twelve was not ready before the sync. Its pod never becomes ready, which does not count against the new version.
clusters: [{ name: prod, version: "1.33", kubernetes: { selfManaged: { vpc-cni: absent, coredns: absent }, nodes: [{ count: 11 }, { ready: false }] } }]
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { kube-proxy: { result: updated } } }]
      writes: [patch DaemonSet/kube-proxy]
