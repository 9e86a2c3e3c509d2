about: A `sync` with its own policy exits after its first write. The stack waits for that step, and starts no other.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", managed: { kube-proxy: { version: v1.33.10-eksbuild.18 }, coredns: { version: v1.12.1-eksbuild.2 } }, kubernetes: { access: rbac } }]
policies: [id: default]
mishaps: [{ addon: kube-proxy, takes: 3m }]
expect:
  clusters:
    prod:
      last: { addons: { kube-proxy: { result: updated } } }
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18]
