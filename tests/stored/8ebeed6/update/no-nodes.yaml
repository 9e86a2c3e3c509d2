about: An installation of coredns is idle until nodes join.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", kubernetes: { access: rbac, nodes: 0, selfManaged: { coredns: absent } } }]
policies: [{ id: default, addons: { coredns: ensure, kube-proxy: skip, vpc-cni: skip } }]
events: [trigger: {}, { at: 10m, kubernetes: { nodes: 2 } }]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { coredns: { result: installed } } }
      writes: [CreateAddon coredns v1.12.4-eksbuild.18]
