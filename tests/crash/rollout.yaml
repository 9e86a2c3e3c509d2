about: A rollout completes two waves.
clusters:
  - { name: first, version: "1.33", defaults: managed, kubernetes: { access: rbac } }
  - { name: second, version: "1.33", defaults: managed, kubernetes: { access: rbac } }
policies:
  - { id: default, addons: { coredns: { version: latest }, kube-proxy: skip, vpc-cni: skip } }
  - { id: "${second}", wave: 1 }
timing: { clusterUpgrade: 60s, clusterCreation: 60s, addon: [6s, 6s], addonTimeout: 20s }
delivery: { native: false }
events: [sweep: {}, { at: 20m, rollout: { soak: 10m } }]
expect:
  events: [{ detail-type: Fleet Notice, detail: { topic: rollout } }]
  clusters:
    first:
      last: { status: succeeded, addons: { coredns: { result: updated } } }
      writes: [UpdateAddon coredns v1.13*]
    second:
      last: { status: succeeded, addons: { coredns: { result: updated } } }
      writes: [UpdateAddon coredns v1.13*]
      noWriteBefore: 30m
