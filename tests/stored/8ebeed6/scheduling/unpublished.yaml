about: EventBridge fails, so a blocked outcome and its alert are stored as unpublished.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", managed: { coredns: {} }, kubernetes: { access: rbac } }]
policies: [{ id: default, addons: { coredns: { version: v9.9.9-eksbuild.9 }, kube-proxy: skip, vpc-cni: skip } }]
faults: [{ kind: server-error, operation: "events:PutEvents", times: 3 }]
events: [trigger: {}]
expect:
  alerts: [[v9.9.9-eksbuild.9]]
  clusters:
    prod: { last: { status: blocked }, writes: [] }
