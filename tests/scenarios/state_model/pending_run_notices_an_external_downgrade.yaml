about: >-
  kube-proxy is downgraded while the upgrade run is blocked on CoreDNS. The run must not publish succeeded with kube-proxy at v1.34.
timing: { clusterUpgrade: 1m, addonTimeout: 5m, addon: [30s, 30s] }
clusters: [{ name: a, version: "1.33", defaults: managed }]
policies: [{ id: default, addons: { coredns: { version: v1.14.3-eksbuild.3 } } }]
events: [upgrade: {to: "1.34"}, {at: 90m, updateAddon: {addonName: kube-proxy, addonVersion: v1.33.10-eksbuild.18}}, {at: 210m, putPolicy: {id: default}}]
sweepEvery: 1h
runFor: 3h50m
expect: { clusters: { a: { last: { status: blocked, addons: { kube-proxy: { reason: version-lowered } } } } } }
