about: The policy starts to skip vpc-cni while its installation is failing. The clean-up's DeleteAddon waits until the policy enforces the add-on again.
seed: 829
timing: { addon: [4s, 14s], addonTimeout: 20s, clusterCreation: 10s, clusterDeletion: 10s, clusterLag: 2s, clusterUpgrade: 10s }
clusters: [{ name: a, version: "1.33", kubernetes: { selfManaged: { vpc-cni: absent } } }]
policies: [{ id: default, addons: { coredns: skip, kube-proxy: skip, vpc-cni: ensure } }]
mishaps: [{ addon: vpc-cni, ends: fails, times: 2 }]
events:
  - trigger: {}
  - { at: 13s, putPolicy: { id: default, addons: { coredns: skip, kube-proxy: skip, vpc-cni: skip } } }
expect:
  clusters: { a: { writes: [CreateAddon vpc-cni v1.20.4-eksbuild.2] } }
