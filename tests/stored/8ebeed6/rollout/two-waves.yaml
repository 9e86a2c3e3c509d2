about: A rollout updates, soaks and checks one wave, and then a second.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters:
  - { name: first, version: "1.33", managed: { coredns: {} }, kubernetes: { access: rbac } }
  - { name: second, version: "1.33", managed: { coredns: {} }, kubernetes: { access: rbac } }
policies:
  - { id: default, addons: { coredns: { version: latest }, kube-proxy: skip, vpc-cni: skip } }
  - { id: "${second}", wave: 1 }
events: [sweep: {}, { at: 20m, rollout: { soak: 10m } }]
expect:
  alerts: [[started rollout], [finished]]
  clusters:
    first: &updated
      last: { status: succeeded, addons: { coredns: { result: updated } } }
      writes: [UpdateAddon coredns v1.13*]
    second: { <<: *updated, noWriteBefore: 30m }
