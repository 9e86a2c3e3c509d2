about: A clean-up's DeleteAddon is delayed by 200 s. The second attempt waits for it, so that it cannot delete the adopted add-on.
seed: 4037
timing: { addon: [4s, 14s], addonTimeout: 20s, clusterCreation: 10s, clusterDeletion: 10s, clusterLag: 2s, clusterUpgrade: 10s }
clusters: [{ name: a, version: "1.33", kubernetes: { access: rbac, selfManaged: { vpc-cni: v1.19.9-eksbuild.1 } } }]
policies: [{ id: default, order: parallel, addons: { coredns: skip, kube-proxy: skip, vpc-cni: { selfManaged: adopt } } }]
events:
  - upgrade: { to: "1.34" }
  - { at: 11s, fault: { kind: slow, delay: 200s, lasts: 13s, operation: "eks:*", probability: 0.3 } }
  - { at: 19s, sweep: {} }
expect:
  clusters: { a: { addons: { vpc-cni: { status: ACTIVE } } } }
