about: The removal of vpc-cni from a new cluster fails after the DaemonSet, and is resumed. Edit access cannot delete the cluster role.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
runFor: 10m
clusters: [{ name: prod, version: "1.34", exists: false, kubernetes: { nodes: 0 } }]
policies: [{ id: default, customCni: cilium, addons: { vpc-cni: remove, kube-proxy: skip, coredns: skip } }]
faults: [{ kind: server-error, operation: "kubernetes:delete", after: 1, times: 2 }]
events: [create: {}]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, findings: [objects-left], addons: { vpc-cni: { result: removed } } }
      writes: [delete DaemonSet/aws-node, delete ServiceAccount/aws-node]
      objects: { DaemonSet/aws-node: null, ServiceAccount/aws-node: null }
