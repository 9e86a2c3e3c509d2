about: >-
  An upgrade run waits for nodes and its other add-ons are reverted. It must not then publish succeeded with the reverted versions as synced.
timing: { clusterUpgrade: 1m, addonTimeout: 5m, addon: [30s, 30s] }
clusters: [{ name: a, version: "1.33", defaults: managed, kubernetes: { nodes: 0 } }]
policies: [{ id: default }]
events: [upgrade: {to: "1.34"}, {at: 30m, revert: {}}, {at: 3h30m, kubernetes: {nodes: 2}}]
sweepEvery: 1h
runFor: 6h
expect: { clusters: { a: { sometime: [{ status: blocked, addons: { kube-proxy: { reason: version-denied }, coredns: { result: updated } } }] } } }
