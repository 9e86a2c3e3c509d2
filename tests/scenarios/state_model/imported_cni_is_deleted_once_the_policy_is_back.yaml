about: Without Kubernetes access, the policy is deleted just after vpc-cni was imported into EKS for deletion. The removal resumes when the policy is back.
seed: 4101
timing: { addon: [4s, 14s] }
stack: { KubernetesAccess: none }
clusters: [{ name: a, version: "1.33", kubernetes: { nodes: 0 } }]
policies: [&policy { id: default, customCni: cilium, addons: { coredns: skip, kube-proxy: skip, vpc-cni: remove } }]
events:
  - trigger: {}
  - { at: 3s, deletePolicy: default }
  - { at: 585s, putPolicy: *policy }
  - { at: 1h, sweep: {} }
expect:
  clusters: { a: { addons: { vpc-cni: null }, objects: { DaemonSet/aws-node: null } } }
