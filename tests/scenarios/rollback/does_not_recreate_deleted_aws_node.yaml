about: During the update, a user declares Cilium and deletes aws-node. The rollback must not recreate it.
clusters: [{ name: prod, version: "1.33", defaults: managed, kubernetes: { cilium: {}, images: { crashing: ["amazon-k8s-cni:v1.21"] } } }]
policies: [{ id: default, addons: { kube-proxy: skip, coredns: skip } }]
timing: { clusterUpgrade: 1m }
events:
  - upgrade: { to: "1.34" }
  - { at: 10m, putPolicy: { id: "${prod}", customCni: cilium } }
  - { at: 11m, kubernetes: { delete: [DaemonSet/aws-node] } }
expect:
  clusters: { prod: { noWriteAfter: 10m, objects: { DaemonSet/aws-node: null } } }
