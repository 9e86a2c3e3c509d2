about: >-
  UpdateAddon is throttled for hours while a rollback is due. A rollback that cannot proceed must alert and show as action required.
timing: { clusterUpgrade: 1m, addonTimeout: 5m, addon: [30s, 30s] }
clusters: [{ name: a, version: "1.33", defaults: managed, kubernetes: { images: { crashing: ["coredns:v1.12.4"] } } }]
policies: [{ id: default, addons: {kube-proxy: skip, vpc-cni: skip} }]
events: [upgrade: {to: "1.34"}, {at: 5m, fault: {kind: throttle, operation: "eks:UpdateAddon"}}]
sweepEvery: 1h
runFor: 90m
expect: { clusters: { a: { sometime: [{ status: failed, addons: { coredns: { result: failed } } }] } } }
