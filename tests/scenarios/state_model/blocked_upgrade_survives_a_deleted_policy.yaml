about: >-
  Deleting the policy of a blocked upgrade run must not publish succeeded. The run stays pending and updates CoreDNS when a policy returns.
timing: { clusterUpgrade: 1m, addonTimeout: 5m, addon: [30s, 30s] }
clusters: [{ name: a, version: "1.33", defaults: managed }]
policies: [{ id: default, addons: { coredns: { version: v1.14.3-eksbuild.3 } } }]
events: [upgrade: {to: "1.34"}, {at: 30m, deletePolicy: default}, {at: 150m, putPolicy: {id: default}}]
sweepEvery: 1h
runFor: 4h
expect: { clusters: { a: { addons: { coredns: { addonVersion: v1.12.4-eksbuild.18 } } } } }
