about: A requested rollback sets aside an upgrade's run that waits for its window. That run resumes afterwards.
timing: { clusterLag: 0s, clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.33", managed: { coredns: { configurationValues: '{"replicaCount":4}' }, kube-proxy: {} }, kubernetes: { access: rbac } }]
policies: [{ id: default, addons: { vpc-cni: skip, coredns: { configuration: { replicaCount: 3 } } } }]
faults: [{ kind: server-error, operation: "eks:UpdateAddon", after: 1, times: 1 }]
events:
  - trigger: {}
  - { at: 5m, putPolicy: { id: default, windows: { hours: "10:00-11:00", timeZone: UTC }, addons: { vpc-cni: skip, coredns: { version: compatible } } } }
  - { at: 10m, upgrade: { to: "1.34" } }
  - { at: 20m, revert: {} }
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { kube-proxy: { result: updated } } }
      writes: [UpdateAddon coredns v1.12.1-eksbuild.2, UpdateAddon coredns v1.12.1-eksbuild.2, UpdateAddon kube-proxy v1.34.6-eksbuild.18]
      addons: { coredns: { configuration: { replicaCount: 4 } } }
