about: An upgrade's run waits for its window. An earlier run is reverted meanwhile, and the upgrade's run still executes.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [{ id: default, addons: { vpc-cni: skip, coredns: { configuration: { replicaCount: 3 } } } }]
events:
  - trigger: {}
  - { at: 30m, putPolicy: { id: default, windows: { hours: "14:00-15:00", timeZone: UTC }, addons: { vpc-cni: skip, coredns: { version: compatible } } } }
  - { at: 1h, upgrade: { to: "1.34" } }
  - { at: 2h, revert: {} }
expect:
  clusters:
    prod:
      last: { status: succeeded, addons: { kube-proxy: { result: updated } } }
      writes: [UpdateAddon coredns v1.12.1-eksbuild.2, UpdateAddon coredns v1.12.1-eksbuild.2, UpdateAddon kube-proxy v1.34.6-eksbuild.18]
