about: A blocked run publishes a second outcome with another message and the same reason, and does not alert again.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", managed: { coredns: {} }, kubernetes: { access: rbac } }]
policies: [{ id: default, addons: { coredns: { version: v9.9.9-eksbuild.9 }, kube-proxy: skip, vpc-cni: skip } }]
events:
  - trigger: {}
  - { at: 5m, putPolicy: { id: default, addons: { coredns: { version: v8.8.8-eksbuild.8 }, kube-proxy: skip, vpc-cni: skip } } }
expect:
  alerts: [[v9.9.9-eksbuild.9]]
  clusters:
    prod: { last: { status: blocked, addons: { coredns: { says: [v8.8.8-eksbuild.8] } } }, writes: [] }
