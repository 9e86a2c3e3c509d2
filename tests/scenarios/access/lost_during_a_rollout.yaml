about: Access is lost just after a patch. The rollout cannot be observed, so it is never reported as a success.
runFor: 3h
stack: { KubernetesAccess: provided }
clusters: [{ name: prod, version: "1.33", kubernetes: { access: rbac, nodes: 4, selfManaged: { kube-proxy: v1.33.0-minimal-eksbuild.2 } } }]
policies: [{ id: default, addons: { vpc-cni: skip, coredns: skip } }]
events:
  - trigger: {}
  - { at: 10s, kubernetes: { access: none } }
expect:
  fleet: [{ last: { status: succeeded }, clusters: { atMost: 0 } }]
  clusters: { prod: { writes: [patch DaemonSet/kube-proxy] } }
