about: Two managed add-ons are removed in turn. The recorded DeleteAddon of vpc-cni has no `preserve`.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", managed: { vpc-cni: {}, coredns: {} }, kubernetes: { nodes: 0, access: rbac } }]
policies: [{ id: default, customCni: cilium, addons: { vpc-cni: remove, coredns: remove, kube-proxy: skip } }]
events: [trigger: {}]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { vpc-cni: { result: removed }, coredns: { result: removed } } }
      writes: [DeleteAddon vpc-cni, DeleteAddon coredns]
      addons: { vpc-cni: null, coredns: null }
      objects: { DaemonSet/aws-node: null, Deployment/coredns: null }
