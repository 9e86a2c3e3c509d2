about: >-
  Both rollback attempts fail and CoreDNS still crashes. The next sweep must not publish succeeded and up-to-date.
timing: { clusterUpgrade: 1m, addonTimeout: 5m, addon: [30s, 30s] }
clusters: [{ name: a, version: "1.33", defaults: managed, kubernetes: { images: { crashing: ["coredns:v1.12.4"] } } }]
policies: [{ id: default, applyOn: [upgrade, schedule], addons: {kube-proxy: skip, vpc-cni: skip} }]
mishaps: [{ addon: coredns, version: v1.12.1-eksbuild.2, ends: fails, times: 2 }]
events: [upgrade: {to: "1.34"}]
sweepEvery: 1h
runFor: 90m
expect: { clusters: { a: { last: { status: failed, addons: { coredns: { result: failed } } } } } }
