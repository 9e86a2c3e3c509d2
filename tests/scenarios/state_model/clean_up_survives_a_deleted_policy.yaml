about: The policy is deleted for a minute while an adoption's creation fails. The clean-up and the second attempt follow once it is back.
seed: 153
timing: { addon: [4s, 14s], addonTimeout: 20s, clusterCreation: 10s, clusterDeletion: 10s, clusterLag: 2s, clusterUpgrade: 10s }
delivery: { cloudTrail: false, native: false }
clusters: [{ name: a, version: "1.33", kubernetes: { access: rbac, selfManaged: { kube-proxy: v1.33.5-eksbuild.2 } } }]
policies: [&policy { id: default, addons: { coredns: skip, vpc-cni: skip, kube-proxy: { selfManaged: adopt } } }]
events:
  - trigger: {}
  - { at: 4s, deletePolicy: default }
  - { at: 60s, putPolicy: *policy }
  - { at: 1h, sweep: {} }
expect:
  clusters: { a: { addons: { kube-proxy: { status: ACTIVE } } } }
