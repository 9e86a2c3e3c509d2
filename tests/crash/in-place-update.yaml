about: A self-managed add-on is patched, with Edit granted for the write and revoked after it.
clusters: [{ name: prod, version: "1.33" }]
policies: [{ id: default, addons: { coredns: skip, vpc-cni: skip } }]
timing: { clusterUpgrade: 60s, clusterCreation: 60s, addon: [6s, 6s], addonTimeout: 20s }
delivery: { native: false }
events: [upgrade: { to: "1.34" }]
expect:
  alerts: []
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { kube-proxy: { result: updated, to: v1.34.6-eksbuild.18 } } }]
      writes: [patch DaemonSet/kube-proxy]
