about: A reconcile sends its update and fails to requeue, so it leaves a lease, an intent with no receipt, and its own message.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", managed: { coredns: { version: v1.12.1-eksbuild.2 } }, kubernetes: { access: rbac } }]
policies: [{ id: default, addons: { kube-proxy: skip, vpc-cni: skip } }]
faults: [{ kind: server-error, operation: "sqs:SendMessage", times: 3 }]
events: [trigger: {}]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { coredns: { result: updated } } }
      writes: [UpdateAddon coredns v1.12.4-eksbuild.18]
