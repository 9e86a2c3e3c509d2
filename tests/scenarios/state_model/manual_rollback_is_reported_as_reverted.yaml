about: >-
  The operator follows the manual rollback instructions. The product must not alert that CoreDNS keeps crashing and was not reverted.
timing: { clusterUpgrade: 1m, addonTimeout: 5m, addon: [30s, 30s] }
clusters: [{ name: a, version: "1.33", defaults: managed, kubernetes: { images: { crashing: ["coredns:v1.12.4"] } } }]
policies: [{ id: default }]
events: [upgrade: {to: "1.34"}, {at: 5m, putPolicy: {id: default, addons: {coredns: skip}}}, {at: 30m, updateAddon: {addonName: coredns, addonVersion: v1.12.1-eksbuild.2}}]
sweepEvery: 12h
runFor: 13h
expect: { clusters: { a: { sometime: [{ addons: { coredns: { result: reverted } } }] } } }
