about: The policy goes from remove to sync after DeleteAddon (preserve). aws-node stays as a self-managed workload, and the outcome does not say removed.
seed: 1044
timing: { addon: [4s, 14s], addonTimeout: 20s, clusterCreation: 10s, clusterDeletion: 10s, clusterLag: 2s, clusterUpgrade: 10s }
clusters: [{ name: a, version: "1.33", exists: false, kubernetes: { nodes: 0 }, managed: { vpc-cni: { version: v1.20.4-eksbuild.2 } } }]
policies: [{ id: default, customCni: cilium, addons: { coredns: skip, kube-proxy: skip, vpc-cni: remove } }]
interruptions: [{ call: 73, how: kill-before }]
events:
  - create: {}
  - { at: 36s, putPolicy: { id: default, addons: { coredns: skip, kube-proxy: skip } } }
expect:
  clusters: { a: { last: { addons: { vpc-cni: { result: unchanged } } }, objects: { DaemonSet/aws-node: {} } } }
