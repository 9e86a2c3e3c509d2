about: The policy skips vpc-cni between DeleteAddon (preserve) and the deletion of its objects. The removal resumes when the policy asks for it again.
seed: 193
timing: { addon: [4s, 14s], addonTimeout: 20s, clusterCreation: 10s, clusterDeletion: 10s, clusterLag: 2s, clusterUpgrade: 10s }
clusters: [{ name: a, version: "1.33", managed: { vpc-cni: { version: v1.20.4-eksbuild.2 } } }]
policies: [&policy { id: "${a}", addons: { coredns: skip, vpc-cni: { action: remove, force: true } } }]
events:
  - trigger: {}
  - { at: 7s, putPolicy: { id: "${a}", addons: { coredns: skip, vpc-cni: skip } } }
  - { at: 35s, putPolicy: *policy }
  - { at: 1h, sweep: {} }
expect:
  clusters: { a: { addons: { vpc-cni: null }, objects: { DaemonSet/aws-node: null, ServiceAccount/aws-node: null } } }
