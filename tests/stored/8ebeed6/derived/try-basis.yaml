about: A conflict is retried by two sweeps and then no more, by the stored basis. It alerts once.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", managed: { coredns: { version: v1.12.1-eksbuild.2 } }, kubernetes: { access: rbac } }]
policies: [{ id: default, addons: { coredns: { configuration: { replicaCount: 3 } }, kube-proxy: skip, vpc-cni: skip } }]
mishaps: [{ addon: coredns, conflict: "Service kube-dns - .spec.clusterIP" }]
events: [trigger: {}, { at: 20m, sweep: {} }, { at: 40m, sweep: {} }, { at: 60m, sweep: {} }]
expect:
  alerts: [[conflict]]
  clusters:
    prod:
      last: { status: blocked, addons: { coredns: { reason: conflict } } }
      writes: [&update UpdateAddon coredns v1.12.4-eksbuild.18, *update, *update]
