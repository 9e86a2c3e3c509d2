about: With `onFailure` set to halt, a stalled template is not rolled back. A later sweep must not report it as up to date.
clusters: [{ name: prod, version: "1.33", kubernetes: { nodes: [{ count: 3 }, { ready: false }] } }]
policies: [{ id: default, addons: { vpc-cni: skip, coredns: skip, kube-proxy: { onFailure: halt } } }]
timing: { clusterUpgrade: 1m }
events: [upgrade: { to: "1.34" }, { at: 2h, sweep: {} }]
expect:
  clusters:
    prod: { last: { status: blocked, addons: { kube-proxy: { reason: nodes-not-ready } } }, writes: [patch DaemonSet/kube-proxy] }
