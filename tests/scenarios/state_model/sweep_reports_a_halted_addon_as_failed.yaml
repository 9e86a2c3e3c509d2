about: >-
  vpc-cni crashes under onFailure halt. The sweep must not update CoreDNS and publish succeeded, and status must not show in-line.
timing: { clusterUpgrade: 1m, addonTimeout: 5m, addon: [30s, 30s] }
clusters: [{ name: a, version: "1.33", defaults: managed, kubernetes: { images: { crashing: ["cni:v1.21"] } } }]
policies: [{ id: default, applyOn: [upgrade, schedule], addons: {vpc-cni: {onFailure: halt}} }]
events: [upgrade: {to: "1.34"}]
sweepEvery: 1h
runFor: 90m
expect: { clusters: { a: { writes: [UpdateAddon kube-proxy *, UpdateAddon vpc-cni *], last: { status: failed } } } }
