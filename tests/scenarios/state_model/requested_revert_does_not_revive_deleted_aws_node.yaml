about: Someone deletes aws-node after an update, and a revert is requested. No UpdateAddon brings the workload back.
seed: 4020
timing: { addon: [4s, 14s], addonTimeout: 20s, clusterCreation: 10s, clusterDeletion: 10s, clusterLag: 2s, clusterUpgrade: 10s }
clusters: [{ name: a, version: "1.33", kubernetes: { access: rbac }, managed: { vpc-cni: { version: v1.19.2-eksbuild.1 } } }]
policies: [{ id: default, addons: { coredns: skip, kube-proxy: skip } }]
events:
  - trigger: {}
  - { at: 1m, kubernetes: { delete: [DaemonSet/aws-node] } }
  - { at: 2m, revert: {} }
expect:
  clusters: { a: { writes: [UpdateAddon vpc-cni v1.20.4-eksbuild.2], objects: { DaemonSet/aws-node: null } } }
