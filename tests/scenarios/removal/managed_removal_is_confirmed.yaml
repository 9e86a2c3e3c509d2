about: A managed add-on is removed through EKS, and the deletion of its workload is confirmed.
clusters: [{ name: prod, version: "1.34", defaults: managed, kubernetes: { nodes: 0 } }]
policies: [{ id: "${prod}", customCni: cilium, addons: { vpc-cni: remove, kube-proxy: remove, coredns: skip } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { vpc-cni: { result: removed, verified: true }, kube-proxy: { result: removed } } }]
      writes: [DeleteAddon vpc-cni preserve, delete DaemonSet/aws-node, delete ServiceAccount/aws-node, DeleteAddon kube-proxy]
      objects: { DaemonSet/aws-node: null, DaemonSet/kube-proxy: null }
