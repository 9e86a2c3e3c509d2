about: A managed update crash-loops and is rolled back. The rollback's first request fails.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", managed: { coredns: { version: v1.12.1-eksbuild.2 } }, kubernetes: { access: rbac, images: { crashing: ["coredns:v1.12.4"] } } }]
policies: [{ id: default, addons: { kube-proxy: skip, vpc-cni: skip } }]
faults: [{ kind: server-error, operation: "eks:UpdateAddon", after: 1, times: 1 }]
events: [trigger: {}]
expect:
  alerts: [[crash-loop]]
  clusters:
    prod:
      last: { status: failed, addons: { coredns: { result: reverted, reason: crash-loop } } }
      writes: [UpdateAddon coredns v1.12.4-eksbuild.18, UpdateAddon coredns v1.12.1-eksbuild.2]
      addons: { coredns: { status: ACTIVE, addonVersion: v1.12.1-eksbuild.2 } }
