about: Either a declared replacement or a deleted workload ends the rollback of vpc-cni, also where only EKS reports the deletion.
clusters:
  - { name: declared, version: "1.33", defaults: managed, kubernetes: &crashing { images: { crashing: ["amazon-k8s-cni:v1.21"] } } }
  - { name: deleted, version: "1.33", defaults: managed, kubernetes: *crashing }
  - { name: deleted-unseen, version: "1.33", defaults: managed, authenticationMode: CONFIG_MAP, kubernetes: { <<: *crashing, access: none } }
policies: [{ id: default, addons: { kube-proxy: skip, coredns: skip } }]
timing: { clusterUpgrade: 1m, addonTimeout: 5m }
events:
  - upgrade: { to: "1.34" }
  - { at: 4m, putPolicy: { id: "${declared}", customCni: cilium } }
  - { at: 4m, cluster: deleted*, kubernetes: { delete: [DaemonSet/aws-node] } }
expect:
  clusters:
    "*": { sometime: [{ status: failed, addons: { vpc-cni: { says: [It was not reverted] } } }], writes: [UpdateAddon vpc-cni v1.21.1-eksbuild.7] }
