about: A policy edit starts a run during a pause, and the run continues after the resume.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", managed: { coredns: {} }, kubernetes: { access: rbac } }]
policies: [{ id: default, applyOn: [policy-change], addons: { kube-proxy: skip, vpc-cni: skip } }]
events:
  - sweep: {}
  - { at: 1m, pause: all }
  - { at: 2m, putPolicy: { id: "account:111122223333", addons: { coredns: { configuration: { replicaCount: 3 } } } } }
  - { at: 5m, resume: all }
expect:
  clusters:
    prod:
      last: { status: succeeded, addons: { coredns: { result: updated } } }
      writes: [UpdateAddon coredns v1.12.4-eksbuild.18]
      noWriteBefore: 5m
