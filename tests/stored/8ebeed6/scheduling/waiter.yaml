about: One cluster waits for the only slot, and a second request for the other is pending.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
stack: { MaxChanging: 1 }
clusters:
  - { name: first, version: "1.34", managed: &old { coredns: { version: v1.12.1-eksbuild.2 } }, kubernetes: { access: rbac } }
  - { name: second, version: "1.34", managed: *old, kubernetes: { access: rbac } }
policies: [{ id: default, addons: { kube-proxy: skip, vpc-cni: skip } }]
events: [{ cluster: first, trigger: {} }, { at: 1s, cluster: second, trigger: {} }, { at: 2s, cluster: first, trigger: {} }]
expect:
  alerts: []
  clusters:
    first: { last: { status: succeeded, addons: { coredns: { result: unchanged } } }, writes: &update [UpdateAddon coredns v1.12.4-eksbuild.18] }
    second: { last: { status: succeeded, addons: { coredns: { result: updated } } }, writes: *update }
