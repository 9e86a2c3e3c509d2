about: One failed read before a pause and one after it are not a persistent outage, so the removal does not fall back to EKS unverified.
clusters: [{ name: prod, version: "1.34", kubernetes: { access: rbac, nodes: 0 } }]
policies: [{ id: "${prod}", customCni: cilium, addons: { vpc-cni: remove, coredns: skip, kube-proxy: skip } }]
faults: [{ kind: server-error, operation: "kubernetes:*", lasts: 20m20s }]
events: [trigger: {}, { at: 30s, pause: all }, { at: 20m, resume: all }]
expect:
  clusters:
    prod:
      last: { status: succeeded }
      writes: [delete DaemonSet/aws-node, delete ServiceAccount/aws-node, delete ClusterRoleBinding/aws-node, delete ClusterRole/aws-node]
