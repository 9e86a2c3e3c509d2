about: A patch of kube-proxy is throttled, then conflicts, and is then applied with its reply lost.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", kubernetes: { access: rbac, selfManaged: { kube-proxy: v1.33.10-eksbuild.18 } } }]
policies: [{ id: default, addons: { coredns: skip, vpc-cni: skip } }]
faults:
  - { kind: throttle, operation: "kubernetes:patch", times: 1 }
  - { kind: conflict, operation: "kubernetes:patch", times: 1 }
  - { kind: lost-reply, operation: "kubernetes:patch", times: 1 }
events: [trigger: {}]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { kube-proxy: { result: updated, to: v1.34.6-eksbuild.18 } } }
      writes: [patch DaemonSet/kube-proxy]
